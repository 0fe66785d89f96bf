//! Flaws that real packs have. None may refuse a pack.

use howdah_ftl::{Hash, Options};
use howdah_model::Diagnostics;

use crate::{load, report};

const METAINFO: &str = "name: P
version: 1
namePrefix: p_q
dockerImage: image
pages: {roles: true}
dependencies: [{name: HDFS, optional: yes}]
firstWizardConfigs: [data.dirs]
modules: [{name: LOG, editions: [{name: NONE, excludedRoles: [LOGGER]}]}]
roles:
- {name: a-role}
- name: a-role
  category: WORKER
  env: [{name: EMPTY, value: }]
  resources: {limitsCpuKey: cpu}
  nodeSpecificMounts:
  - {configKey: data.dir}
  - {configKey: theirs, type: DEPENDENCY_DIR_CONF, dependencyType: HDFS}
  mountPaths: [&mount {name: a-b, mountPath: /a, hostPath: /a}, *mount]
  deleteOpCleanDirs: {fromConfig: [{key: old.dir}]}
  operations:
  - type: install
  - type: Config
    directives:
    - directive: !<resource> {templateType: FreeMarker, templatePath: ./sub//a, targetPath: /a}
healthChecks:
- {category: DAEMON_CHECK, method: !<DockerPsAndSystemctl> {imageMap: {GONE: {Initd: [x]}}}}
- {category: DAEMON_CHECK, method: !<Ping> {}}
- category: VITAL_SIGN_CHECK
  method: !<Probe>
    roles:
    - {roleType: a-role, from: !<master> {roleType: a-rol, command: x}}
    - {roleType: a-role, from: !<dependency> {depType: HFDS, roleType: THEIRS, command: x}}
";

const CONFIGURATION: &str = "- {name: data.dir, recommendExpression: null, defaultValue: 1}
- {name: each, isNodeSpecific: true, onDeps: [HDSF, HDFS]}
- name: indirect
  recommendExpression: >-
    <#if dependencies.TOS??>a
    <#else> b </#if>
  onDeps: [TOS]
";

const FILES: &[(&str, &[u8])] = &[
    ("metainfo.yaml", METAINFO.as_bytes()),
    ("configuration.yaml", CONFIGURATION.as_bytes()),
    ("configuration.yml", b"[]"),
    ("templates/sub/a", b"\n# caf\xE9"),
    ("modelVersion", b"five"),
    ("i18n/service_en_US.properties", b"a=b\nc=C:\\users"),
    ("resources/features_en_US.txt", b"caf\xE9"),
    ("resources/images/icon-app.svg", b"<svg/>"),
    ("resources/images/icon-default.png", b"no image"),
    ("resources/summary.json", b"\n"),
    ("upgrade/from_0.yaml", b"rolling: perhaps"),
];

#[test]
fn flaws_are_warnings_and_most_wait_for_a_review() {
    let (pack, on_loading) = load(FILES);
    let mut diagnostics = Diagnostics::default();
    pack.unwrap().review(&mut diagnostics);
    let both = format!("{on_loading}\n\n{}", report(diagnostics));
    assert!(!both.contains(": error: "), "{both}");
    insta::assert_snapshot!(both);
}

#[test]
fn odd_values_mean_what_they_do_in_tdh() {
    let pack = load(FILES).0.unwrap();
    assert!(pack.dependencies[0].optional);
    assert_eq!(pack.roles.len(), 1);
    assert_eq!(pack.roles[0].env[0].value.source(), "");
    assert!(pack.item("data.dir").unwrap().recommendation.is_none());
    let folded = pack.item("indirect").unwrap().recommendation.as_ref();
    let model = Hash::from_iter([("dependencies", Hash::new())]);
    let value = folded.unwrap().render(&model, &Options::default());
    assert_eq!(value.unwrap(), "b");
}

#[test]
fn a_summary_page_is_checked_as_json_and_then_for_its_shape() {
    let reviewed = |summary| {
        let (pack, _) = load(&[
            ("metainfo.yaml", "{name: P, version: 1, roles: []}"),
            ("configuration.yaml", ""),
            ("resources/summary.json", summary),
        ]);
        let mut diagnostics = Diagnostics::default();
        pack.unwrap().review(&mut diagnostics);
        let found = diagnostics.into_sorted().into_iter();
        let own = found.filter(|found| found.file.ends_with("summary.json"));
        Vec::from_iter(own.map(|found| format!("{} {}", found.line, found.code)))
    };
    assert_eq!(reviewed("{\n\"summary\": [,]}"), ["2 json-syntax"]);
    let escaped = r#"{"statistics": [{"metricName": "m", "title": "\ud83d\udd27"}]}"#;
    assert_eq!(reviewed(escaped), [""; 0]);
    assert_eq!(
        reviewed("{\n\t\"sumary\": [],\n\t\"summary\": [{\"tabType\": \"PIE\"}]\n}"),
        ["2 unknown-key", "3 invalid-value"]
    );
}
