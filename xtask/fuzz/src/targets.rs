//! What is fuzzed, and what must hold besides the absence of panics.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use howdah_ftl::{Error, Hash, Limits, Loader, Options, Template, Value};
use howdah_model::cluster_file::ClusterFile;
use howdah_model::query::Query;
use howdah_model::yaml::{self, Yaml};
use howdah_model::{Diagnostics, Severity, properties, text};
use howdah_pack::Pack;
use howdah_protocol::Bytes;
use howdah_protocol::plan::PackFiles;

use crate::damage::{damaged, with_value};
use crate::grammar::Grammar;

pub(crate) struct Target {
    pub name: &'static str,
    pub generate: fn(&mut Rng) -> Vec<u8>,
    pub accepts: fn(&[u8]) -> bool,
}

pub(crate) const TARGETS: [Target; 6] = [
    Target {
        name: "template",
        generate: |random| damaged(TEMPLATE.generate("file", random), random),
        accepts: renders,
    },
    Target {
        name: "yaml",
        generate: |random| damaged(YAML.generate("file", random), random),
        accepts: is_yaml,
    },
    Target {
        name: "properties",
        generate: |random| damaged(PROPERTIES.generate("file", random), random),
        accepts: is_properties,
    },
    Target {
        name: "pack",
        generate: |random| altered(METAINFO, random),
        accepts: is_metainfo,
    },
    Target {
        name: "cluster-file",
        generate: |random| altered(CLUSTER_FILE, random),
        accepts: is_cluster_file,
    },
    Target {
        name: "query",
        generate: |random| damaged(QUERY.generate("query", random), random),
        accepts: is_query,
    },
];

static TEMPLATE: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(include_str!("../grammars/template.txt")));
static YAML: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(include_str!("../grammars/yaml.txt")));
static PROPERTIES: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(include_str!("../grammars/properties.txt")));
static QUERY: LazyLock<Grammar> =
    LazyLock::new(|| Grammar::new(include_str!("../grammars/query.txt")));

const METAINFO: &str = include_str!("../../../schemas/samples/metainfo.yaml");
const CONFIGURATION: &str = include_str!("../../../schemas/samples/configuration.yaml");
const CLUSTER_FILE: &str = include_str!("../../../schemas/samples/cluster.yaml");

fn altered(file: &str, random: &mut Rng) -> Vec<u8> {
    let value = YAML.generate("flow", random);
    match random.u8(..4) {
        0 => damaged(file.to_owned(), random),
        _ => with_value(file, &value, random).into_bytes(),
    }
}

/// Serves a template to itself, so that it can include and import itself without end.
struct Itself(Arc<Template>);

impl Loader for Itself {
    fn load(&self, path: &str) -> Option<Result<Arc<Template>, Error>> {
        (path == self.0.name()).then(|| Ok(self.0.clone()))
    }
}

fn renders(input: &[u8]) -> bool {
    let model = Hash::from_iter([
        ("s", Value::from("a é😀,b")),
        ("n", Value::from(3_i64)),
        ("q", Value::from_iter(["b", "a"])),
        ("h", Value::from(Hash::from_iter([("k", "1")]))),
    ]);
    let limits = Limits {
        steps: 20_000,
        output_bytes: 100_000,
        memory_bytes: 1_000_000,
        ..Limits::default()
    };
    let source = text::decode_keeping_line_ends(input).unwrap_or_default();
    let output = Template::parse("self.ftl", &source).and_then(|template| {
        let itself = Itself(Arc::new(template));
        let options = Options {
            limits,
            loader: Some(&itself),
            now_millis: i64::MAX,
        };
        itself.0.render(&model, &options)
    });
    match &output {
        Ok(output) => assert!(output.len() <= limits.output_bytes),
        Err(error) => {
            assert!(error.template_text().is_char_boundary(error.offset()));
            assert!(error.column() as usize <= error.offset() + 1);
            assert!(!error.to_string().contains('\n'));
        }
    }
    output.is_ok()
}

fn is_yaml(input: &[u8]) -> bool {
    let Ok(text) = text::decode(input) else {
        return false;
    };
    let read = |text: &str| {
        let mut diagnostics = Diagnostics::default();
        let tree = yaml::read_public("f", text, Severity::Warning, &mut diagnostics, spelled_out);
        assert_eq!(tree.is_none(), diagnostics.has_errors());
        tree
    };
    let tree = read(&text);
    if !text.ends_with('\n') {
        assert_eq!(tree, read(&format!("{text}\n")), "a final newline matters");
    }
    tree.is_some()
}

fn spelled_out(value: Yaml<'_>) -> Option<String> {
    let content = if value.is_mapping() {
        let entries =
            value.entries(|key, value| Some(format!("{}: {}", key.value, spelled_out(value)?)));
        format!("{{{}}}", entries.join(", "))
    } else if value.is_list() || value.is_null() {
        format!("[{}]", value.each(spelled_out).join(", "))
    } else {
        let text = value.text()?;
        assert!(value.place().follow(&text).line >= value.place().line);
        text
    };
    Some(format!("{} {content}", value.tag().unwrap_or_default()))
}

fn is_properties(input: &[u8]) -> bool {
    let parsed = properties::parse(input);
    assert!((parsed.iter().flatten()).is_sorted_by(|first, next| first.line < next.line));
    parsed.iter().all(Result::is_ok)
}

fn is_query(input: &[u8]) -> bool {
    let text = text::decode_lossy(input);
    let parsed = text.parse::<Query>();
    if let Err(mistake) = &parsed {
        assert!((1..=text.chars().count() + 1).contains(&mistake.column));
    }
    parsed.is_ok()
}

fn is_metainfo(input: &[u8]) -> bool {
    let files = [
        ("metainfo.yaml", input),
        ("configuration.yaml", CONFIGURATION.as_bytes()),
        ("templates/file", b""),
        ("jars.lock", b""),
    ];
    let source = PackFiles {
        origin: "P".to_owned(),
        files: (files.map(|(path, bytes)| (path.to_owned(), Bytes::new(bytes)))).into(),
    };
    let mut diagnostics = Diagnostics::default();
    match Pack::load(source, &mut diagnostics) {
        Some(pack) => pack.review(&mut diagnostics),
        None => assert!(diagnostics.has_errors(), "refused with no reason"),
    }
    !diagnostics.has_errors()
}

fn is_cluster_file(input: &[u8]) -> bool {
    let mut diagnostics = Diagnostics::default();
    let file = ClusterFile::parse("f", &text::decode_lossy(input), &mut diagnostics);
    assert!(
        file.is_some() || diagnostics.has_errors(),
        "refused with no reason"
    );
    !diagnostics.has_errors()
}
