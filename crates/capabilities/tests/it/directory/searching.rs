//! What a search says of mistakes.

use serde_json::json;

use super::{Server, namespace, read, viewer};
use crate::dictionary::{admin, assert_refused};

#[tokio::test]
async fn mistakes_are_named_from_what_the_caller_may_see() {
    let server = Server::new().await;
    let vendor = json!({"vendor": {"title": "V", "type": "string", "enum": ["AMD", "Intel"]}});
    server.define(namespace("CPU", None, vendor)).await;
    server
        .define(namespace(
            "Theirs",
            Some("theirs"),
            json!({"plans": {"title": "P", "type": "string"}}),
        ))
        .await;
    let resources = json!([
        {"id": "a", "project": "ours", "capabilities": {"vcpus": 2}},
        {"id": "b", "project": "theirs", "capabilities": {"merger": "yes"}},
    ]);
    server
        .publish(&admin(), json!({"resources": resources}))
        .await
        .unwrap();
    let warnings = async |query: &str| server.search(viewer("ours"), query).await.unwrap().warnings;

    for sound in [
        "vcpus=3",
        "hw:vendor=AMD",
        "\"hw:vendor\":intel",
        "-has:vcpus",
        "type:app",
    ] {
        assert_eq!(warnings(sound).await, [""; 0], "{sound}");
    }
    assert_eq!(
        warnings("vcpu>1").await,
        ["no resource has the key `vcpu`; did you mean `vcpus`?"]
    );
    let wrong = "`hw:vendor` cannot be `amd`: namespace `CPU` allows one of `AMD`, `Intel`";
    assert_eq!(warnings("hw:vendor=amd").await, [wrong]);
    let hidden = warnings("merge=yes OR hw:plan=x OR merger=yes").await;
    assert_eq!(hidden.len(), 3);
    assert!(
        hidden
            .iter()
            .all(|it| !it.contains("`merger`?") && !it.contains("plans")),
        "{hidden:?}"
    );

    let seeker = viewer("ours").into();
    let sorted = read(json!({"sort": "-vcpsu", "facets": ["has"]}));
    let warnings = server
        .directory
        .search(&seeker, &sorted)
        .await
        .unwrap()
        .warnings;
    assert_eq!(
        warnings,
        ["no resource has the key `vcpsu`; did you mean `vcpus`?"]
    );
    let keys = server.directory.keys(&seeker, Vec::new()).await.unwrap();
    assert_eq!(
        Vec::from_iter(keys.iter().map(|it| &it.key)),
        ["id", "name", "project", "type", "vcpus"]
    );

    assert_eq!(
        server.found(admin(), "type:OS::Nova::Flavor -id=a").await,
        "b"
    );
    let unknown = "invalid-request: there is no type `flavour`: the types are app, flavor";
    assert_refused(server.search(admin(), "a OR type:flavour").await, unknown);
    assert_refused(
        server
            .directory
            .search(&seeker, &read(json!({"types": ["flavour"]})))
            .await,
        unknown,
    );
    assert_refused(
        server.search(admin(), "vcpus>many").await,
        "invalid-request: at column 7",
    );
}
