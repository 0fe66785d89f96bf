//! Writing tags, reading them back, and how long they last.

use futures_util::future::join_all;
use howdah_protocol::directory::Origin;
use serde_json::{Map, Value, json};

use super::{Server, namespace, viewer};
use crate::dictionary::{admin, assert_refused, operator, refusal};

async fn with_apps() -> Server {
    let server = Server::new().await;
    server.put_app("blog", Some("ours")).await;
    server.put_app("shop", Some("theirs")).await;
    server
}

#[tokio::test]
async fn a_type_that_registers_itself_is_tagged_shown_and_found() {
    let server = with_apps().await;
    let tags = json!({"audience": "team", "stateless": null, "language": "go"});
    let request = json!({"resources": ["Howdah::App/blog"], "set": tags});
    let tagged = server.tag(&operator("ours"), request).await.unwrap();
    assert_eq!(
        json!([tagged.changed, tagged.warnings]),
        json!([["app/blog"], []])
    );
    assert_eq!(
        server.found(admin(), "has:stateless language=go").await,
        "blog"
    );

    let shown = server.view(&operator("ours"), "app/blog").await.unwrap();
    let rows = (shown.capabilities.iter()).map(|it| (it.key.as_str(), it.origin, it.editable));
    let expected = [
        ("audience", Origin::Tag, true),
        ("gears", Origin::Howdah, false),
        ("language", Origin::Tag, true),
        ("stateless", Origin::Tag, true),
        ("tier", Origin::File, false),
    ];
    assert_eq!(Vec::from_iter(rows), expected);
    let namespaces = shown
        .vocabulary
        .iter()
        .map(|it| it.definition.name.as_str());
    assert_eq!(
        Vec::from_iter(namespaces),
        ["Howdah::App", "Howdah::Operations"]
    );
    let seen = server.view(&viewer("ours"), "app/blog").await.unwrap();
    assert!(!seen.may_tag && seen.capabilities.iter().all(|it| !it.editable));

    let request = json!({"resources": ["app/blog"], "set": {"team": "a"}, "replace": true});
    server.tag(&admin(), request).await.unwrap();
    assert_eq!(server.tags("app/blog").await, json!({"team": "a"}));
    assert_eq!(server.found(admin(), "language=rust").await, "blog shop");
    let records = server
        .access
        .audit_records(&admin(), None, 1)
        .await
        .unwrap();
    let detail = r#"set team="a", unset the rest on app/blog"#;
    assert_eq!(
        [&*records[0].event.resource, &*records[0].event.detail],
        ["project ours", detail]
    );
}

#[tokio::test]
async fn a_refusal_names_the_cause_and_changes_no_resource() {
    let server = with_apps().await;
    let many = Map::from_iter((0..501).map(|number| (format!("k{number}"), Value::Null)));
    for (tags, why) in [
        (
            json!({"audience": "all"}),
            "app/blog: `audience` cannot be `all`: namespace `Howdah::App` allows one of `team`",
        ),
        (
            json!({"on_call_hours": "always"}),
            "app/blog: `on_call_contact` is missing",
        ),
        (
            json!({"gears": 3}),
            "app/blog: `gears` is set by Howdah: run `howdah app scale`",
        ),
        (
            json!({"tier": "db"}),
            "app/blog: `tier` is set by the cluster file",
        ),
        (
            json!({"project": "x"}),
            "app/blog: `project` has a meaning of its own",
        ),
        (json!({"a\nb": "x"}), "`a\\nb` cannot be a key"),
        (
            json!({"deep": [[[[[[[[[1]]]]]]]]]}),
            "`deep` nests more than 8",
        ),
        (
            json!({"long": "x".repeat(65 << 10)}),
            "that makes 1 keys in 66 KiB",
        ),
        (many.into(), "that makes 501 keys"),
        (json!({}), "name a tag"),
    ] {
        assert_refused(
            server.set("app/blog", tags).await,
            &format!("invalid-request: {why}"),
        );
    }
    let unset = json!({"resources": ["app/blog"], "unset": ["tier"]});
    assert_refused(
        server.tag(&admin(), unset).await,
        "invalid-request: app/blog: `tier` is set",
    );

    server
        .set("app/blog", json!({"on_call_contact": "ada"}))
        .await
        .unwrap();
    let both = json!({"query": "type:app", "set": {"on_call_hours": "always"}});
    assert_refused(
        server.tag(&admin(), both).await,
        "invalid-request: app/shop:",
    );
    assert_eq!(
        server.tags("app/blog").await,
        json!({"on_call_contact": "ada"})
    );
}

#[tokio::test]
async fn a_slip_of_the_finger_is_a_warning() {
    let server = with_apps().await;
    let tags = json!({"enviroment": "test", "Team": "a", "term": "b", "owner": "c",
        "team:a": null, "other:a": null});
    let warnings = server.set("app/blog", tags).await.unwrap().warnings;
    let expected = [
        ("Team", "team"),
        ("enviroment", "environment"),
        ("team:a", "team=a"),
        ("term", "team"),
    ];
    let expected = expected.map(|(key, nearest)| {
        format!("the dictionary does not define `{key}`; did you mean `{nearest}`?")
    });
    assert_eq!(warnings, expected);
    let unset = json!({"resources": ["app/blog"], "unset": ["ownr", "language", "other"]});
    let expected = [
        "app/blog has no tag `ownr`; did you mean `owner`?",
        "app/blog keeps `language`, whose origin is `fact`",
    ];
    assert_eq!(
        server.tag(&admin(), unset).await.unwrap().warnings,
        expected
    );
}

#[tokio::test]
async fn what_cannot_be_read_does_not_exist() {
    let server = with_apps().await;
    let request = json!({"resources": ["app/shop"], "set": {"a": null}});
    let refusals = async || {
        let ours = operator("ours");
        let shown = refusal(server.view(&ours, "app/shop").await);
        [
            shown,
            format!("{:?}", server.tag(&ours, request.clone()).await),
        ]
    };
    assert_refused(
        server.tag(&viewer("theirs"), request.clone()).await,
        "access: user `ada` may not",
    );
    let hidden = refusals().await;
    server.put_app("shop", None).await;
    assert_eq!(hidden, refusals().await);
    assert_eq!(hidden[0], "not-found: there is no resource `app/shop`");
    assert!(hidden[1].contains("choose from blog\""), "{}", hidden[1]);
}

#[tokio::test]
async fn concurrent_writers_lose_nothing() {
    let server = with_apps().await;
    let writes = (0..20).map(|number| server.set("app/blog", json!({format!("k{number}"): null})));
    assert!(join_all(writes).await.iter().all(Result::is_ok));
    assert_eq!(server.tags("app/blog").await.as_object().unwrap().len(), 20);
}

#[tokio::test]
async fn tags_last_exactly_as_long_as_their_resource() {
    let (server, tags) = (with_apps().await, json!({"mine": null}));
    server.set("app/blog", tags.clone()).await.unwrap();

    *server.apps.is_broken.lock().unwrap() = true;
    let server = server.restart().await;
    let warnings = server.search(admin(), "").await.unwrap().warnings;
    assert!(warnings[0].starts_with("resources of type `app` may be out of date"));
    *server.apps.is_broken.lock().unwrap() = false;
    assert_eq!(server.found(admin(), "has:mine").await, "blog");

    // While it is away, another project uses its name.
    *server.apps.absent.lock().unwrap() = vec![("blog".to_owned(), "ours".to_owned())];
    server.put_app("blog", Some("theirs")).await;
    server
        .set("app/blog", json!({"yours": null}))
        .await
        .unwrap();
    assert_eq!(server.tags("app/blog").await, json!({"yours": null}));
    server.put_app("blog", Some("ours")).await;
    assert_eq!(server.tags("app/blog").await, tags);

    // It goes for good with no word of it.
    server.apps.absent.lock().unwrap().clear();
    assert_eq!(server.found(admin(), "has:mine").await, "blog");
    server.apps.present.lock().unwrap().remove("blog");
    let server = server.restart().await;
    assert_eq!(server.found(admin(), "type:app").await, "shop");
    server.put_app("blog", Some("ours")).await;
    assert_eq!(server.tags("app/blog").await, json!({}));
}

#[tokio::test]
async fn values_take_their_types_and_a_project_its_own_definitions() {
    let server = Server::new().await;
    let cores = json!({"title": "Cores", "type": "integer"});
    let sealed = json!({"title": "Sealed", "type": "boolean", "readonly": true});
    server
        .define(namespace(
            "All",
            None,
            json!({"cores": cores, "sealed": sealed}),
        ))
        .await;
    let few = json!({"cores": {"title": "Cores", "type": "integer", "maximum": 8}});
    server.define(namespace("Ours", Some("ours"), few)).await;
    let resources = json!([
        {"id": "a", "project": "ours", "public": true, "capabilities": {"hw:sealed": "true"}},
        {"id": "b", "project": "theirs"},
    ]);
    server
        .publish(&admin(), json!({"resources": resources}))
        .await
        .unwrap();
    server
        .set("flavor/b", json!({"hw:cores": "16"}))
        .await
        .unwrap();
    assert_eq!(server.tags("flavor/b").await, json!({"hw:cores": 16}));
    let bare = server.set("flavor/b", json!({"cores": "4"})).await.unwrap();
    assert_eq!(
        bare.warnings,
        ["the dictionary does not define `cores`; did you mean `hw:cores`?"]
    );
    for (tags, why) in [
        (
            json!({"hw:cores": "16"}),
            "`hw:cores` cannot be `16`: namespace `Ours`",
        ),
        (json!({"hw:sealed": false}), "`hw:sealed` cannot be set"),
    ] {
        assert_refused(
            server.set("flavor/a", tags).await,
            &format!("invalid-request: flavor/a: {why}"),
        );
    }
    let shown = server.view(&admin(), "flavor/a").await.unwrap();
    let sealed = &shown.capabilities[0];
    assert!(sealed.value == true && !sealed.editable && shown.vocabulary.len() == 2);
    let outsiders = server.view(&viewer("theirs"), "flavor/a").await.unwrap();
    assert_eq!(outsiders.vocabulary.len(), 1);
}

#[tokio::test]
async fn a_type_says_which_metadata_it_holds() {
    let server = Server::new().await;
    let mut of_images = namespace(
        "Cores",
        None,
        json!({"cores": {"title": "C", "type": "integer"}}),
    );
    of_images["resource_type_associations"][0]["properties_target"] = json!("image");
    server.define(of_images).await;
    server
        .publish(&admin(), json!({"resources": [{"id": "a"}]}))
        .await
        .unwrap();
    let mut definition = json!({"name": "flavor", "dictionaryTypes": ["OS::Nova::Flavor"], "metadataSets": ["image"]});
    server.register(definition.clone()).await.unwrap();
    server
        .set(
            "flavor/a",
            json!({"image:hw:cores": "4", "hw:cores": "many"}),
        )
        .await
        .unwrap();
    assert_eq!(
        server.tags("flavor/a").await,
        json!({"image:hw:cores": 4, "hw:cores": "many"})
    );

    definition["onlyPlainTags"] = json!(true);
    server.register(definition).await.unwrap();
    server.set("flavor/a", json!({"fast": null})).await.unwrap();
    let valued = server.set("flavor/a", json!({"speed": 1})).await;
    assert_refused(
        valued,
        "invalid-request: flavor/a: `speed` cannot have a value",
    );
}
