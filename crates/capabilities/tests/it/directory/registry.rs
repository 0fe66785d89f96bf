//! Outside types, and publishing their resources.

use serde_json::{Value, json};

use super::{Server, namespace, read, viewer};
use crate::dictionary::{admin, assert_refused, operator};

fn one(resource: Value) -> Value {
    json!({"resources": [resource]})
}

#[tokio::test]
async fn only_administrators_register_types_and_only_sound_ones() {
    let server = Server::new().await;
    let by_operator = server
        .directory
        .register_outside(&operator("ours"), read(json!({"name": "x"})))
        .await;
    assert_refused(by_operator, "access: user `ada` may not manage");
    server
        .publish(&admin(), one(json!({"id": "a"})))
        .await
        .unwrap();
    let source = |settings: Value| json!({"name": "image", "source": settings});
    for (definition, why) in [
        (
            json!({"name": "a/b"}),
            "invalid-request: `a/b` cannot be the name of a type",
        ),
        (
            json!({"name": "App"}),
            "conflict: type `app` is Howdah's own",
        ),
        (
            json!({"name": "Flavor"}),
            "conflict: there is already a type `flavor`",
        ),
        (
            json!({"name": "flavor", "source": {"url": "http://127.0.0.1"}}),
            "conflict: type `flavor` has published",
        ),
        (
            source(json!({"url": "http://192.0.2.1"})),
            "invalid-request: no token is sent over plain http",
        ),
        (
            source(json!({"url": "http://me:pw@127.0.0.1"})),
            "invalid-request: the URL is not valid",
        ),
        (
            source(json!({"url": "http://127.0.0.1", "timeoutSeconds": 31})),
            "invalid-request: a search waits for 1 to 30",
        ),
    ] {
        assert_refused(server.register(definition).await, why);
    }

    server.set("flavor/a", json!({"fast": null})).await.unwrap();
    server
        .directory
        .remove_type(&admin(), "flavor")
        .await
        .unwrap();
    assert_eq!(server.found(admin(), "").await, "");
    server.register(json!({"name": "flavor"})).await.unwrap();
    assert_eq!(server.found(admin(), "").await, "");
    server
        .publish(&admin(), one(json!({"id": "a"})))
        .await
        .unwrap();
    assert_eq!(server.tags("flavor/a").await, json!({}));
}

#[tokio::test]
async fn text_that_becomes_too_deep_a_list_is_not_stored() {
    let server = Server::new().await;
    let list = json!({"list": {"title": "List", "type": "array"}});
    server.define(namespace("N", None, list)).await;
    let deep = "[".repeat(126) + &"]".repeat(126);
    let resource = json!({"id": "a", "capabilities": {"hw:list": deep}});
    let published = server.publish(&admin(), one(resource)).await;
    assert_refused(published, "invalid-request: resource `a`");
}

#[tokio::test]
async fn a_dictionary_type_that_two_types_share_names_neither() {
    let server = Server::new().await;
    let removed = server
        .directory
        .remove_type(&admin(), "OS::Nova::Flavor")
        .await;
    assert_refused(removed, "not-found");
    let second = json!({"name": "aaa", "dictionaryTypes": ["OS::Nova::Flavor"]});
    server.register(second).await.unwrap();
    let found = server.search(admin(), "type:OS::Nova::Flavor").await;
    assert_refused(found, "invalid-request: there is no type");
}

#[tokio::test]
async fn neither_an_operator_nor_a_mistyped_query_tags_a_public_resource() {
    let server = Server::new().await;
    let resource =
        json!({"id": "a", "project": "ours", "public": true, "capabilities": {"zone": "x"}});
    server.publish(&admin(), one(resource)).await.unwrap();
    let by_name = json!({"resources": ["flavor/a"], "set": {"scrap": null}});
    assert_refused(server.tag(&operator("ours"), by_name).await, "access");
    let by_query = json!({"query": "-zonee=x", "set": {"scrap": null}});
    let why = "invalid-request: the query may find the wrong ones";
    assert_refused(server.tag(&admin(), by_query).await, why);
    assert_eq!(server.tags("flavor/a").await, json!({}));
}

#[tokio::test]
async fn a_batch_is_stored_whole_or_not_at_all() {
    let server = Server::new().await;
    server
        .define(namespace(
            "CPU",
            None,
            json!({"cores": {"title": "C", "type": "integer"}}),
        ))
        .await;
    let (ours, good) = (operator("ours"), json!({"id": "good", "project": "ours"}));
    server
        .publish(&admin(), one(json!({"id": "taken", "project": "theirs"})))
        .await
        .unwrap();
    for (bad, why) in [
        (
            json!({"id": "b", "capabilities": {"hw:cores": "x"}}),
            "invalid-request: resource `b`: `hw:cores` cannot be `x`",
        ),
        (
            json!({"id": "b", "capabilities": {"type": "host"}}),
            "invalid-request: resource `b`: `type` has a meaning",
        ),
        (
            json!({"id": "good"}),
            "invalid-request: the id `good` is there twice",
        ),
        (json!({"id": ""}), "invalid-request: `` cannot be an id"),
        (json!({"id": "b", "project": "theirs"}), "access: "),
        (json!({"id": "b", "public": true}), "access: "),
        (json!({"id": "taken"}), "conflict: the id `taken` is taken"),
    ] {
        let publication = json!({"project": "ours", "resources": [good, bad]});
        assert_refused(server.publish(&ours, publication).await, why);
    }
    let nowhere = json!({"resources": [good, {"id": "b", "project": "none"}]});
    assert_refused(
        server.publish(&admin(), nowhere).await,
        "store: there is no project `none`",
    );
    assert_refused(
        server.publish(&viewer("ours"), one(good.clone())).await,
        "access: ",
    );
    let withdrawn = server
        .publish(&ours, json!({"withdraw": [{"id": "taken"}]}))
        .await;
    assert_eq!(withdrawn.unwrap().unknown, ["taken"]);
    assert_eq!(server.found(admin(), "").await, "taken");

    // An update that names no project does not open it to everyone.
    server
        .publish(&admin(), one(json!({"id": "taken", "name": "new"})))
        .await
        .unwrap();
    assert_eq!(
        server.found(admin(), "name=new project=theirs").await,
        "taken"
    );
    let deleted = server
        .access
        .delete_project(&admin(), &"theirs".parse().unwrap())
        .await;
    assert!(
        deleted
            .unwrap_err()
            .to_string()
            .ends_with("resource `flavor/taken`")
    );
}

#[tokio::test]
async fn a_late_notification_overwrites_nothing() {
    let (server, ours) = (Server::new().await, operator("ours"));
    let put = |id: &str, version: i64| json!({"project": "ours", "resources": [{"id": id, "name": format!("v{version}"), "version": version}]});
    let withdraw = |project: &str, id: &str, version: i64| json!({"project": project, "withdraw": [{"id": id, "version": version}]});
    server.publish(&ours, put("a", 5)).await.unwrap();
    server
        .publish(&ours, withdraw("ours", "b", 5))
        .await
        .unwrap();
    let server = server.restart().await;
    for late in [
        put("a", 4),
        put("a", 5),
        withdraw("ours", "a", 4),
        put("b", 4),
    ] {
        assert_eq!(server.publish(&ours, late).await.unwrap().late.len(), 1);
    }
    assert_eq!(server.found(admin(), "name=v5").await, "a");

    // Nor can one project bar another's ids.
    server
        .publish(&operator("theirs"), withdraw("theirs", "c", 99))
        .await
        .unwrap();
    for newer in [
        withdraw("ours", "a", 6),
        put("a", 5),
        put("b", 6),
        put("c", 1),
    ] {
        server.publish(&ours, newer).await.unwrap();
    }
    assert_eq!(server.found(admin(), "").await, "b c");
}

#[tokio::test]
async fn more_than_a_batch_of_the_index_comes_back_after_a_restart() {
    let server = Server::new().await;
    let resources = (0..1100).map(|number| json!({"id": format!("f{number}")}));
    let publication = json!({"resources": Value::from_iter(resources)});
    assert_eq!(
        server.publish(&admin(), publication).await.unwrap().created,
        1100
    );
    assert_eq!(server.search(admin(), "").await.unwrap().total, 1100);
    // The list of changes has been trimmed by now.
    let server = server.restart().await;
    server
        .publish(&admin(), json!({"withdraw": [{"id": "f7"}]}))
        .await
        .unwrap();
    assert_eq!(server.search(admin(), "").await.unwrap().total, 1099);
}
