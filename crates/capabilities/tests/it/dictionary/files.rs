//! Reading definition files, and giving them back.

use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use howdah_protocol::dictionary::{ImportOutcome, read_file};
use serde_json::{Value, json};

use super::{Server, admin, assert_refused, refusal};

fn in_repository(relative: &str) -> PathBuf {
    (Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).join(relative)
}

fn files_in(folder: &Path) -> Vec<Value> {
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let files = paths.filter(|path| path.extension().is_some_and(|it| it == "json"));
    (files.map(|path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap())).collect()
}

/// The files that come with Glance. Without them a test says that it is skipped.
fn stock_files() -> Option<Vec<Value>> {
    let data = std::env::var_os("HOWDAH_TEST_DATA").map(PathBuf::from);
    let data = data.or_else(|| in_repository("../shared/data").canonicalize().ok());
    if data.is_none() {
        // The test runner hides what `eprintln!` prints.
        let note = b"skipped: no glance-metadefs folder; set HOWDAH_TEST_DATA\n";
        std::io::stderr().write_all(note).unwrap();
    }
    Some(files_in(&data?.join("glance-metadefs")))
}

/// With its defaults said, and without its empty collections.
fn spelled_out(file: &Value) -> Value {
    let mut fields = file.as_object().unwrap().clone();
    fields.retain(|_, value| *value != json!([]) && *value != json!({}));
    fields.entry("visibility").or_insert("private".into());
    fields.entry("protected").or_insert(false.into());
    fields.entry("owner").or_insert("default".into());
    fields.into()
}

#[tokio::test]
async fn the_stock_files_come_back_unchanged_in_meaning() {
    let Some(files) = stock_files() else { return };
    assert_eq!(files.len(), 33);
    let server = Server::new().await;
    let imported = server.import(&admin(), &files, false).await.unwrap();
    assert!(imported.iter().all(|it| it.notes.is_empty()));
    let server = server.restart().await;
    let exports = Vec::from_iter(imported.iter().map(|it| server.export(&it.namespace)));
    assert_eq!(exports, Vec::from_iter(files.iter().map(spelled_out)));
    let again = server.import(&admin(), &exports, false).await.unwrap();
    assert!(
        again
            .iter()
            .all(|it| it.outcome == ImportOutcome::Unchanged)
    );

    let images = server.dictionary.vocabulary(&["OS::Glance::Image"], None);
    for of_just_one_driver in ["virtio", "VirtualE1000"] {
        assert!(
            images
                .check("hw_vif_model", &of_just_one_driver.into())
                .is_ok()
        );
    }
    assert!(images.check("hw_vif_model", &"wifi".into()).is_err());
    assert_eq!(images.check("hw_cpu_cores", &"4".into()), Ok(json!(4)));
}

#[tokio::test]
async fn every_file_of_the_vocabulary_is_bundled_and_cannot_be_changed() {
    let server = Server::new().await;
    let files = files_in(&in_repository("vocabulary"));
    assert_eq!(server.dictionary.namespaces(&admin()).len(), files.len());
    let imported = server.import(&admin(), &files, true).await.unwrap();
    for namespace in &imported {
        assert_eq!(namespace.outcome, ImportOutcome::Unchanged);
        assert_eq!(namespace.notes, [""; 0]);
    }
    let other = json!({"namespace": "Howdah::Host"});
    assert_refused(server.import(&admin(), &[other], true).await, "conflict");
    let hosts = server.dictionary.vocabulary(&["Howdah::Host"], None);
    assert_eq!(
        hosts.check("disk", &"tape".into()).unwrap_err().message,
        "`disk` cannot be `tape`: namespace `Howdah::Host` allows one of `hdd`, `ssd`, `nvme`"
    );
}

#[tokio::test]
async fn exports_of_glance_and_files_of_vendors_are_read() {
    let stamp = "2014-08-28T17:13:06Z";
    let file = json!({
        "namespace": "Acme::Storage::block1@fast", "display_name": null, "protected": 1,
        "owner": "admin", "self": "/v2/x", "schema": "/v2/y", "created_at": stamp,
        "driver_version": {"major": 2}, "propertes": null,
        "resource_type_associations": [{"name": "T", "prefix": null, "updated_at": stamp}],
        "properties": {
            "acme:iops": {"title": "", "type": "integer", "minimum": "1", "maximum": 9007199254740993_u64,
                "default": "20", "confidential": false, "readonly": "False"},
            "ratio": {"name": "ratio", "title": "R", "type": "number", "maximum": 1.0, "default": null},
            "kinds": {"title": "K", "type": "array", "items": {"enum": [1, "a"], "x-ui": 1},
                "maxItems": " 2", "minItems": 1.0, "operators": ["<or>"], "required": []},
        },
        "objects": [
            {"name": "Bare", "description": null, "properties": null, "self": "/v2/z"},
            {"name": "Old", "properties": {"p": {"title": "P", "type": "string", "required": true,
                "pattern": r"^(?!-)[\w-.]+$"}}},
        ],
        "tags": [],
    });
    let server = Server::new().await;
    let imported = server.import(&admin(), &[file], false).await.unwrap();
    assert_eq!(
        imported[0].notes,
        [
            "`properties.acme:iops.confidential` is kept, but has no effect",
            "`properties.kinds.items.x-ui` is kept, but has no effect",
            "`driver_version` is kept, but has no effect",
            "`propertes` is kept, but has no effect; did you mean `properties`?",
            "it is private, and there is no project `admin`, so it applies to nothing and only administrators see it",
        ]
    );
    let expected = json!({
        "namespace": "Acme::Storage::block1@fast", "protected": true, "visibility": "private",
        "owner": "admin", "driver_version": {"major": 2}, "propertes": null,
        "resource_type_associations": [{"name": "T"}],
        "properties": {
            "acme:iops": {"title": "", "type": "integer", "minimum": 1, "maximum": 9007199254740993_u64,
                "default": "20", "confidential": false, "readonly": false},
            "ratio": {"name": "ratio", "title": "R", "type": "number", "maximum": 1.0, "default": null},
            "kinds": {"title": "K", "type": "array", "items": {"enum": [1, "a"], "x-ui": 1},
                "maxItems": 2, "minItems": 1, "operators": ["<or>"], "required": []},
        },
        "objects": [
            {"name": "Bare", "properties": {}},
            {"name": "Old", "properties": {"p": {"title": "P", "type": "string", "required": true,
                "pattern": r"^(?!-)[\w-.]+$"}}},
        ],
    });
    let server = server.restart().await;
    assert_eq!(server.export(&imported[0].namespace), expected);
}

#[test]
fn a_mistake_is_told_with_its_place_and_what_is_allowed() {
    let deep = format!(
        r#"{{"namespace": "a", "x": {}{}}}"#,
        "[".repeat(40),
        "]".repeat(40)
    );
    let long = json!({"namespace": "a", "description": "é".repeat(501)}).to_string();
    for (text, expected) in [
        (
            "{\n \"namespace\": \"a\",\n}",
            "f:3:1: this is not JSON: trailing comma",
        ),
        (
            "7",
            "f: a definition must be an object with `namespace`, not 7",
        ),
        (
            r#"[{"namespace": "a"}, {"namespace": ".."}]"#,
            "f: `[1].namespace` must be a name of 1 to 80 characters on one line, other than `.` and `..`, not \"..\"",
        ),
        (
            r#"{"namespace": "a", "visibility": "shared", "protected": "maybe"}"#,
            "f: `visibility` must be one of `public`, `private`, not \"shared\"\n\
             f: `protected` must be true or false, not \"maybe\"",
        ),
        (
            r#"{"namespace": "a", "objects": [{"name": "o", "properties": {"p": {"type": "int", "minLength": -1}}}]}"#,
            "f: `objects[0].properties.p.title` is missing, and must be text\n\
             f: `objects[0].properties.p.type` must be one of `string`, `integer`, `number`, `boolean`, `array`, `object`, not \"int\"\n\
             f: `objects[0].properties.p.minLength` must be a whole number of 0 or more, not -1",
        ),
        (
            r#"{"namespace": "a", "tags": [{"name": "t"}, "u", {"name": "t"}]}"#,
            "f: `tags[1]` must be an object with `name`, not \"u\"\nf: `tags` cannot have `t` twice",
        ),
        (
            &long,
            "f: `description` must be text of at most 500 characters, not text of 501 characters",
        ),
        (&deep, "f: a definition nests at most 32 levels deep"),
    ] {
        assert_eq!(read_file("f", text).unwrap_err().message, expected);
    }
}

#[tokio::test]
async fn a_failed_import_stores_nothing() {
    let server = Server::new().await;
    let named = |name: &str| json!({"namespace": name});
    server
        .import(&admin(), &[named("old")], false)
        .await
        .unwrap();
    let pattern = json!({"title": "P", "type": "string", "pattern": "[a"});
    for (bad, expected) in [
        (
            json!({"namespace": "b", "tags": 1}),
            "invalid-file: 1.json: `tags` must be a list of objects, each with `name`, not 1",
        ),
        (
            named("new"),
            "conflict: 1.json: namespace `new` is in 0.json too",
        ),
        (
            json!({"namespace": "old", "protected": true}),
            "conflict: 1.json: there is already a namespace `old`",
        ),
        (
            json!({"namespace": "b", "x": "y".repeat(1 << 20)}),
            "too-large: 1.json: a namespace holds at most 1 MiB: split it",
        ),
        (
            json!({"namespace": "b", "properties": {"p": pattern}}),
            "invalid-file: 1.json: the `pattern` of property `p` must be a regular expression, and `[a` is none: a `[` has no `]`",
        ),
    ] {
        let outcome = server.import(&admin(), &[named("new"), bad], false).await;
        assert_eq!(refusal(outcome), expected);
    }
    assert_eq!(server.names(&admin()), ["old"]);
    assert_eq!(server.restart().await.names(&admin()), ["old"]);
}
