//! The resources and the searches, both from fixed seeds.

use fastrand::Rng;
use howdah_capabilities::index::Audience;
use howdah_model::ProjectName;
use howdah_protocol::search::{Document, SearchRequest};
use serde_json::json;

const TYPES: &[&str] = &["host", "host", "host", "image", "flavor", "volume"];
const ROLES: &[&str] = &["web", "db", "cache", "worker", "broker", "gateway", "store"];
const DISKS: &[&str] = &["hdd", "ssd", "nvme"];
const SYSTEMS: &[&str] = &["debian", "ubuntu", "rocky", "openeuler", "suse"];
const FLAGS: &[&str] = &["sse4_2", "avx", "avx2", "avx512f", "aes", "vmx", "sha_ni"];
const TAGS: &[&str] = &["spot", "reserved", "canary", "legacy"];
const WORDS: &[&str] = &[
    "storage",
    "compute",
    "serving",
    "analytics",
    "staging",
    "backup",
    "streaming",
    "training",
    "reports",
    "billing",
    "archive",
    "dataNode",
    "分布式存储",
    "数据仓库",
    "实时计算",
    "日志分析",
];
const FACETS: [&str; 5] = ["type", "disk", "cores", "rack", "has"];
const CREATED: std::ops::Range<u64> = 1_600_000_000..1_800_000_000;

/// It has 20 capabilities. Four of them, its id and its name are its own.
pub(crate) fn resource(number: usize) -> Document {
    let random = &mut Rng::with_seed(number as u64);
    let (name, cluster) = (name(number), format!("c{:03}", random.u16(..300)));
    let [_, a, b, c] = (number as u32).to_be_bytes();
    let uuid = [8, 4, 4, 4, 12].map(|digits| hexadecimal(random, digits));
    let capabilities = json!({
        "address": format!("10.{a}.{b}.{c}"),
        "serial": format!("SN{}", hexadecimal(random, 10).to_uppercase()),
        "uuid": uuid.join("-"),
        "created": random.u64(CREATED),
        "owner": format!("user{}", random.u16(..5000)),
        "cluster": cluster,
        "rack": format!("/r{}", random.u16(..2000)),
        "zone": format!("zone-{}", random.u8(..12)),
        "cores": 2 << random.u8(..7),
        "memory_gib": 8 * random.u32(1..=128),
        "gpus": random.u8(..16).saturating_sub(11),
        "price": f64::from(random.u16(1..4000)) / 4.0,
        "ecc": random.bool(),
        "os": pick(random, SYSTEMS),
        "os_version": format!("{}.{}", random.u8(8..25), random.u8(..12)),
        "kernel": format!("6.{}.0-{}-amd64", random.u8(..12), random.u8(..40)),
        "cpu_info:model": format!("Xeon Gold {}", 6100 + random.u16(..60)),
        "cpu_info:features": some_of(random, FLAGS, 5),
        "disk": some_of(random, DISKS, 2),
        (pick(random, TAGS)): null,
    });
    let words = [(); 4].map(|()| pick(random, WORDS)).join(" ");
    Document {
        resource_type: pick(random, TYPES).to_owned(),
        id: format!("{cluster}/{name}"),
        name,
        description: format!("For {words}"),
        project: (random.u8(..10) > 0).then(|| project(random)),
        public: random.u8(..50) == 0,
        capabilities: serde_json::from_value(capabilities).expect("it is an object"),
    }
}

pub(crate) struct Case {
    pub(crate) name: &'static str,
    /// It also gets the number of a resource.
    query: fn(&mut Rng, usize) -> String,
    sort: &'static str,
    facets: [&'static str; 5],
}

pub(crate) const CASES: &[Case] = &[
    case("Everything", |_, _| String::new()),
    Case {
        sort: "-cores,name",
        facets: ["name", "created", "owner", "cpu_info:features", "os"],
        ..case("Sorted, with unique facets", |_, _| String::new())
    },
    case("One by name", |_, number| format!("name={}", name(number))),
    case("Values, a range, a negation", |random, _| {
        let (disk, cores, rack) = (pick(random, DISKS), 2 << random.u8(..6), random.u16(..2000));
        format!("type:host disk={disk} cores>={cores} -rack:/r{rack}")
    }),
    Case {
        sort: "-created",
        ..case("Wide ranges, sorted", |random, _| {
            format!(
                "created>={} price<{}",
                random.u64(CREATED),
                random.u16(500..1000)
            )
        })
    },
    case("Only negations", |random, _| {
        let (system, zone, tag) = (pick(random, SYSTEMS), random.u8(..12), pick(random, TAGS));
        format!("-(os={system} OR zone=zone-{zone}) -has:{tag}")
    }),
    case("Wildcards in unique values", |random, _| {
        format!(
            "name:{}-* serial:*{}*",
            pick(random, ROLES),
            hexadecimal(random, 2)
        )
    }),
    case("Free text, Chinese too", |random, _| {
        let start = String::from_iter(pick(random, WORDS).chars().take(4));
        format!(
            "{start} ({} OR {})",
            pick(random, ROLES),
            pick(random, WORDS)
        )
    }),
    case("Wildcards in free text", |random, _| {
        format!("*f{}*", hexadecimal(random, 3))
    }),
];

const fn case(name: &'static str, query: fn(&mut Rng, usize) -> String) -> Case {
    Case {
        name,
        query,
        sort: "",
        facets: FACETS,
    }
}

impl Case {
    /// An administrator takes turns with the users of a few projects.
    pub(crate) fn request(&self, round: usize, resources: usize) -> (SearchRequest, Audience) {
        let random = &mut Rng::with_seed(!(round as u64));
        let number = random.usize(..resources.max(1));
        let request = SearchRequest {
            query: (self.query)(random, number),
            sort: self.sort.to_owned(),
            offset: if round % 3 == 2 {
                25 * random.usize(..40)
            } else {
                0
            },
            facets: self.facets.map(String::from).into(),
            ..SearchRequest::default()
        };
        let audience = match round % 2 {
            0 => Audience::Everything,
            _ => Audience::Projects((0..3).map(|_| project(random)).collect()),
        };
        (request, audience)
    }
}

fn name(number: usize) -> String {
    format!("{}-{number:06}", ROLES[number % ROLES.len()])
}

fn project(random: &mut Rng) -> ProjectName {
    let name = format!("team{}", random.u8(..20));
    name.try_into().expect("it is a valid name")
}

fn hexadecimal(random: &mut Rng, digits: usize) -> String {
    (0..digits).map(|_| random.digit(16)).collect()
}

fn pick(random: &mut Rng, texts: &[&'static str]) -> &'static str {
    texts[random.usize(..texts.len())]
}

fn some_of(random: &mut Rng, texts: &[&'static str], most: usize) -> Vec<&'static str> {
    let count = random.usize(1..=most);
    random.choose_multiple(texts.iter().copied(), count)
}
