//! Requirements: how they are read, which values they look at, and how hosts are refused.

use howdah_model::requirement::{Candidate, Refusal, Requirement};
use howdah_model::{Capabilities, Diagnostics, Severity, yaml};
use serde_json::{Value, json};

fn map(value: Value) -> Capabilities {
    serde_json::from_value(value).unwrap()
}

fn host(name: &str, own: Value, of_groups: Value) -> Candidate {
    let (own, of_groups) = (map(own), map(of_groups));
    Candidate {
        name: name.parse().unwrap(),
        project: "default".parse().ok(),
        capabilities: of_groups.clone().into_iter().chain(own.clone()).collect(),
        own,
        of_groups,
    }
}

fn node() -> Candidate {
    let own = json!({
        "disk": "hdd", "cores": 8, "fast": null,
        "cpu_info": {"features": ["fpu", "sse2", "aes", "avx", "avx2", "fma"]},
    });
    host("node1", own, json!({"disk": "ssd", "zone": ["a, b", "c"]}))
}

fn read(text: &str) -> (Option<Requirement>, String) {
    let mut diagnostics = Diagnostics::default();
    let read = yaml::read_public(
        "f",
        text,
        Severity::Error,
        &mut diagnostics,
        Requirement::read,
    );
    let found = diagnostics.into_sorted();
    (
        read,
        Vec::from_iter(found.iter().map(ToString::to_string)).join("\n"),
    )
}

fn reason(requirement: &Requirement) -> String {
    requirement.judge([&node()])[0].reason()
}

#[test]
fn each_failed_demand_is_told_with_what_the_host_has() {
    for (text, expected) in [
        ("type:host name=node1 id=node1 project=default has:fast", ""),
        ("disk=ssd cores>=4", "needs disk=ssd, has disk=hdd"),
        (
            "gpus>0 OR cores>8 -has:fast",
            "needs gpus>0 OR (cores>8 -has:fast), has cores=8 and fast and no gpus",
        ),
        ("{cores: '= 8', 'cpu_info:features': <all-in> sse aes}", ""),
        (
            "{'cpu_info:features': <all-in> aes amx, cores: '= 9'}",
            "needs cpu_info:features~\"<in> amx\", has cpu_info:features=fpu,sse2,aes,avx and 2 more; \
             needs cores>=9, has cores=8",
        ),
        ("'hw:pinned': yes", "needs hw:pinned=yes, has no hw:pinned"),
    ] {
        let (requirement, said) = read(text);
        assert_eq!(
            (&*reason(&requirement.unwrap()), &*said),
            (expected, ""),
            "{text}"
        );
    }
}

#[test]
fn the_scope_of_an_extra_spec_says_whose_values_count() {
    for (specs, expected) in [
        (json!({"hw:cores": "99", "cpu_info:features": "amx"}), ""),
        (json!({"cores": 8, "fast": null, "zone": "b"}), ""),
        (
            json!({"capabilities:cpu_info:features": ["aes", "<or> x <or> avx"]}),
            "",
        ),
        (json!({"aggregate_instance_extra_specs:disk": "ssd"}), ""),
        (json!({"aggregate_instance_extra_specs:zone": "s== b"}), ""),
        (json!({"disk": "ssd"}), "needs disk=ssd, has disk=hdd"),
        (json!({"slow": null}), "needs has:slow, has no slow"),
        (json!({"cores": ">="}), "needs cores~\">=\""),
        (
            json!({"capabilities:zone": "c"}),
            "needs zone=c of its own, has no zone",
        ),
        (
            json!({"aggregate_instance_extra_specs:cores": "8"}),
            "needs cores=8 from a group, has no cores",
        ),
        (
            json!({"aggregate_instance_extra_specs:zone": "<all-in> a b"}),
            "needs zone~\"<in> a\" zone~\"<in> b\" from a group, has zone=a,b,c",
        ),
    ] {
        let requirement = Requirement::from_extra_specs(&map(specs.clone())).unwrap();
        assert_eq!(reason(&requirement), expected, "{specs}");
    }
    let mistake = Requirement::from_extra_specs(&map(json!({"cores": ">= many"}))).unwrap_err();
    assert!(
        mistake
            .to_string()
            .contains("on `cores`, `>=` compares numbers")
    );
}

#[test]
fn mistakes_and_doubts_name_their_place() {
    let many = String::from_iter((0..200).map(|number| format!("k{number}: v\n")));
    for (text, is_read, start) in [
        (
            "\"disk=ssd cores>=many\"",
            false,
            "f:1:18: error: at column 17 of the query: `cores>=` takes a number",
        ),
        ("''", false, "f:1:1: error: this has no condition"),
        ("'*'", false, "f:1:1: error: this has no condition"),
        ("{}", false, "f:1:1: error: this has no condition"),
        (
            "[disk=ssd]",
            false,
            "f:1:1: error: this must be a query such as",
        ),
        (
            "a: b\ndisk: [ssd]",
            false,
            "f:2:7: error: `disk` must be a value, or an operator",
        ),
        (
            "disk: <or>",
            false,
            "f:1:7: error: in the requirement on `disk`, `<or>` needs a value",
        ),
        (&many, false, "f:101:7: error: `k100` is past the limit"),
        (
            "cores: '>=4'",
            true,
            "f:1:8: warning: `>=4` starts with no operator",
        ),
        (
            "cores: '> 4'",
            true,
            "f:1:8: warning: `> 4` starts with no operator",
        ),
        (
            "os: s==debian",
            true,
            "f:1:5: warning: `s==debian` starts with no operator",
        ),
        (
            "a: b\nos: s==",
            true,
            "f:2:5: warning: `s==` has no operand",
        ),
        (
            "disk: <or> ssd nvme",
            true,
            "f:1:7: warning: in `<or> ssd nvme`, `nvme` is passed over",
        ),
        ("gpu", true, "f:1:1: warning: `gpu` is free text"),
    ] {
        let (requirement, said) = read(text);
        assert!(said.starts_with(start) && !said.contains("\nf:"), "{said}");
        assert_eq!(requirement.is_some(), is_read, "{text}");
    }
}

#[test]
fn refusals_of_a_thousand_hosts_stay_short_and_leave_none_out() {
    let hosts = Vec::from_iter((0..1000_u32).map(|number| {
        let mut own = json!({"cores": number});
        for bit in 0..5 {
            own[format!("bit{bit}")] = json!((number >> bit) & 1);
        }
        host(&format!("n{number:03}"), own, json!({}))
    }));
    let refusals =
        |text: &str| Refusal::all_in(&text.parse::<Requirement>().unwrap().judge(&hosts));
    let lines = |text| Vec::from_iter(refusals(text).iter().map(ToString::to_string));
    assert_eq!(lines("cores>=900"), ["n[000-899]: needs cores>=900"]);
    assert_eq!(
        lines("bit0=0"),
        ["n001, n003, n005, n007, n009, n011, n013, n015, … (500 hosts): needs bit0=0, has bit0=1"]
    );
    let scattered = refusals("bit0=0 bit1=0 bit2=0 bit3=0 bit4=0");
    let refused: usize = scattered.iter().map(|refusal| refusal.hosts.len()).sum();
    assert_eq!((scattered.len(), refused), (10, 1000 - 32));
}
