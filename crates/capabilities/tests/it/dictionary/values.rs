//! Checking capabilities against a vocabulary.

use howdah_capabilities::dictionary::Vocabulary;
use howdah_protocol::dictionary::Namespace;
use serde_json::{Value, json};

use super::read;

/// Public, for the type `T`, with these further fields.
fn namespace(name: &str, mut fields: Value) -> Namespace {
    fields["namespace"] = name.into();
    let fields = fields.as_object_mut().unwrap();
    fields.entry("visibility").or_insert("public".into());
    (fields.entry("resource_type_associations")).or_insert(json!([{"name": "T"}]));
    read(fields.clone().into())
}

fn titled(mut property: Value) -> Value {
    property["title"] = "".into();
    property
}

fn defining(property: &Value) -> Vocabulary {
    let fields = json!({"properties": {"k": titled(property.clone())}});
    Vocabulary::new([&namespace("N", fields)], &["T"])
}

#[test]
fn each_rule_types_what_it_allows_and_says_what_that_is() {
    let big = 9_007_199_254_740_992_u64;
    for (property, typed, refused, allowed) in [
        (
            json!({"type": "integer", "minimum": 1, "maximum": big}),
            json!([[" 16 ", 16], ["+007", 7], [1, 1], [big, big]]),
            json!([0, big + 1, "1.5", 2.0, "", "ten", true, [1], null]),
            "an integer (1 to 9007199254740992)",
        ),
        (
            json!({"type": "number", "maximum": 1.5}),
            json!([["1.5", 1.5], ["-3", -3], ["1e-2", 0.01]]),
            json!([1.51, "NaN", "-inf", "1,5"]),
            "a number (at most 1.5)",
        ),
        (
            json!({"type": "boolean"}),
            json!([
                ["True", true],
                ["false", false],
                [false, false],
                [null, true]
            ]),
            json!(["maybe", 1, "1"]),
            "`true` or `false`",
        ),
        (
            json!({"type": "string", "minLength": 2, "maxLength": 3, "pattern": "^[^x]"}),
            json!([["象象象", "象象象"], ["007", "007"]]),
            json!(["a", "abcd", "xa", 12, null]),
            "text (2 to 3 characters, matching `^[^x]`)",
        ),
        (
            json!({"type": "string", "enum": ["a", 1], "default": "z"}),
            json!([["a", "a"], ["1", "1"]]),
            json!(["A", "z"]),
            "one of `a`, `1`",
        ),
        (
            json!({"type": "number", "enum": [1, "2.5"]}),
            json!([["1.0", 1.0], [2.5, 2.5]]),
            json!([2]),
            "one of `1`, `2.5`",
        ),
        (
            json!({"type": "array", "items": {"type": "integer", "enum": [1, 2, 3]},
                "minItems": 1, "maxItems": 2, "uniqueItems": true, "additionalItems": false}),
            json!([
                ["1, 2", [1, 2]],
                ["3", [3]],
                ["[2,1]", [2, 1]],
                [["1"], [1]]
            ]),
            json!(["", "1,1", "1,2,3", "4", "a", 1]),
            "a list, each item one of `1`, `2`, `3` (1 to 2 items, no item twice)",
        ),
        (
            json!({"type": "array"}),
            json!([["a,b,", ["a", "b"]], [r#"["a,b"]"#, ["a,b"]], ["", []]]),
            json!([{}]),
            "a list",
        ),
        (
            json!({"type": "object", "required": ["a"]}),
            json!([[r#"{"a": 1}"#, {"a": 1}]]),
            json!([{"b": 1}, "a", "[]"]),
            "a JSON object (with `a`)",
        ),
    ] {
        let vocabulary = defining(&property);
        for pair in typed.as_array().unwrap() {
            assert_eq!(vocabulary.check("k", &pair[0]).as_ref(), Ok(&pair[1]));
        }
        for value in refused.as_array().unwrap() {
            let message = vocabulary.check("k", value).unwrap_err().message;
            let ending = format!(": namespace `N` allows {allowed}");
            assert!(
                message.starts_with("`k` ") && message.ends_with(&ending),
                "{message}"
            );
        }
        assert_eq!(vocabulary.check("free", &"16".into()), Ok("16".into()));
    }
}

#[test]
fn only_a_publisher_sets_what_is_read_only() {
    let vocabulary = defining(&json!({"type": "integer", "readonly": true}));
    assert_eq!(
        vocabulary.check("k", &json!(1)).unwrap_err().message,
        "`k` cannot be set: namespace `N` makes it read-only"
    );
    assert_eq!(vocabulary.check_published("k", &"1".into()), Ok(json!(1)));
    assert!(vocabulary.check_published("k", &"one".into()).is_err());
}

#[test]
fn public_definitions_add_up_and_a_private_one_only_narrows() {
    let choosing = |name, visibility: &str, choices: &[&str]| {
        let property = titled(json!({"type": "string", "enum": choices}));
        namespace(
            name,
            json!({"visibility": visibility, "properties": {"k": property}}),
        )
    };
    let all = [
        choosing("A", "public", &["a", "b"]),
        choosing("B", "public", &["c"]),
        choosing("P", "private", &["b", "c", "d"]),
    ];
    let vocabulary = Vocabulary::new(&all, &["T"]);
    let check = |text: &str| vocabulary.check("k", &text.into()).map_err(|it| it.message);
    assert!(check("b").is_ok() && check("c").is_ok());
    assert_eq!(
        check("a").unwrap_err(),
        "`k` cannot be `a`: namespace `P` allows one of `b`, `c`, `d`"
    );
    assert_eq!(
        check("d").unwrap_err(),
        "`k` cannot be `d`: namespace `A` allows one of `a`, `b`, and namespace `B` allows only `c`"
    );
}

#[test]
fn each_type_has_its_prefix_and_its_target() {
    let namespace = namespace(
        "N",
        json!({
            "resource_type_associations": [
                {"name": "Flavor", "prefix": "hw:"}, {"name": "Aggregate", "prefix": "hw:"},
                {"name": "Volume", "prefix": "hw_", "properties_target": "image"},
            ],
            "properties": {"cores": titled(json!({"type": "integer"}))},
            "tags": [{"name": "fast"}],
        }),
    );
    let defined = |vocabulary: &Vocabulary| {
        let keys = ["cores", "hw:cores", "hw_cores", "fast"].into_iter();
        Vec::from_iter(keys.filter(|key| vocabulary.check(key, &"x".into()).is_err()))
    };
    let of = |types: &[&str]| Vocabulary::new([&namespace], types);
    assert_eq!(defined(&of(&["Image"])), [""; 0]);
    assert_eq!(defined(&of(&["Flavor"])), ["hw:cores", "fast"]);
    let all = of(&["Flavor", "Aggregate", "Volume"]);
    assert_eq!(all.namespaces().len(), 2);
    assert_eq!(
        defined(&all.for_target(Some("image"))),
        ["hw_cores", "fast"]
    );
    assert_eq!(all.check("fast", &Value::Null), Ok(Value::Null));
}

#[test]
fn an_object_in_use_needs_all_that_it_requires() {
    let text = titled(json!({"type": "string"}));
    let marked = titled(json!({"type": "integer", "required": true}));
    let namespace = namespace(
        "N",
        json!({
            "resource_type_associations": [{"name": "T", "prefix": "x:"}],
            "objects": [
                {"name": "Pinned", "required": ["policy"], "properties": {"policy": text, "note": text, "set": text}},
                {"name": "Paged", "properties": {"size": marked, "note": text}},
            ],
        }),
    );
    let vocabulary = Vocabulary::new([&namespace], &["T"]);
    let check = |keys: &[&str]| {
        let capabilities = keys.iter().map(|key| (key.to_string(), json!(1)));
        vocabulary.check_required(&capabilities.collect())
    };
    for whole in [&["set"][..], &["x:set", "x:policy"], &["x:note", "x:size"]] {
        assert_eq!(check(whole), Ok(()));
    }
    assert_eq!(check(&["x:note"]).unwrap_err().key, "x:policy");
    assert_eq!(
        check(&["x:set", "x:size"]).unwrap_err().message,
        "`x:policy` is missing: object `Pinned` of namespace `N` requires it with `x:set`, and allows text"
    );
}
