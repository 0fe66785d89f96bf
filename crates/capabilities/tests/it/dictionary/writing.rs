//! Who may write what, and what comes of it.

use futures_util::future::join_all;
use howdah_protocol::account::ProjectRole;
use howdah_protocol::dictionary::NamespaceEdit::{self, Add, Remove, RemoveAll, Replace};
use howdah_protocol::dictionary::{ImportOutcome, Part, PartKind, Tag};
use serde_json::{Value, json};

use super::{Server, admin, assert_refused, member, operator, read, refusal};

fn tag(name: &str) -> Part {
    Part::Tag(Tag::new(name))
}

fn describe(fields: Value) -> Vec<NamespaceEdit> {
    vec![NamespaceEdit::Describe(Box::new(read(fields)))]
}

#[tokio::test]
async fn a_private_namespace_is_its_projects_alone() {
    let server = Server::new().await;
    let dictionary = &server.dictionary;
    let (ada, stranger) = (operator("ours"), operator("theirs"));
    let viewer = member(ProjectRole::Viewer, &["ours"]);
    let file = json!({"namespace": "N", "resource_type_associations": [{"name": "T"}], "tags": [{"name": "t"}]});
    let applies_in = |project: Option<&str>| {
        let project = project.map(|name| name.parse().unwrap());
        let vocabulary = dictionary.vocabulary(&["T"], project.as_ref());
        !vocabulary.namespaces().is_empty()
    };
    assert!(!applies_in(Some("ours")));
    assert_refused(
        dictionary.create(&viewer, read(file.clone())).await,
        "access",
    );
    dictionary.create(&ada, read(file.clone())).await.unwrap();
    assert_eq!(
        [Some("ours"), Some("theirs"), None].map(applies_in),
        [true, false, false]
    );

    assert_eq!(server.names(&viewer), ["N"]);
    assert_eq!(server.names(&stranger), [""; 0]);
    assert_refused(dictionary.namespace(&stranger, "N"), "not-found");
    assert_refused(dictionary.edit(&stranger, "N", vec![]).await, "not-found");
    assert_refused(dictionary.delete(&stranger, "N").await, "not-found");
    assert_refused(server.import(&stranger, &[file], true).await, "conflict");
    let ours = "ours".parse().unwrap();
    assert_refused(
        dictionary
            .show_vocabulary(&stranger, &["T"], Some(&ours))
            .await,
        "access",
    );
    assert_refused(dictionary.delete(&viewer, "N").await, "access");
    for elsewhere in [
        json!({"namespace": "N", "visibility": "public"}),
        json!({"namespace": "N", "owner": "theirs"}),
    ] {
        assert_refused(
            dictionary
                .edit(&ada, "N", describe(elsewhere.clone()))
                .await,
            "access",
        );
        assert_refused(
            server.import(&ada, &[elsewhere], true).await,
            "denied: 0.json",
        );
    }

    let deletion = server.access.delete_project(&admin(), &ours).await;
    assert!(deletion.unwrap_err().to_string().contains("namespace `N`"));
    let publishing = describe(json!({"namespace": "N", "visibility": "public"}));
    dictionary.edit(&admin(), "N", publishing).await.unwrap();
    assert_eq!(server.export("N")["owner"], "ours");
    assert!(applies_in(None));
    assert_refused(
        server
            .import(&ada, &[json!({"namespace": "N"})], true)
            .await,
        "denied",
    );

    let records = server.access.audit_records(&admin(), None, 100).await;
    let lines = Vec::from_iter(records.unwrap().into_iter().map(|record| {
        let event = record.event;
        format!(
            "{} {} {} {}",
            event.outcome, event.action, event.resource, event.detail
        )
    }));
    for expected in [
        "done namespace.create project ours N",
        "denied namespace.delete project ours N",
        "done namespace.edit project ours N; describe as N, public",
    ] {
        assert!(lines.iter().any(|line| line == expected), "{lines:#?}");
    }
}

#[tokio::test]
async fn the_owner_is_the_named_one_or_the_only_one_or_default() {
    let server = Server::new().await;
    let of = |projects| member(ProjectRole::Operator, projects);
    for (name, principal, owner, expected) in [
        ("a", admin(), None, "default"),
        ("b", of(&["ours"]), None, "ours"),
        ("c", of(&["ours", "default"]), None, "default"),
        ("d", of(&["ours", "theirs"]), Some("theirs"), "theirs"),
        ("e", admin(), Some("A Tenant"), "A Tenant"),
    ] {
        let namespace = read(json!({"namespace": name, "owner": owner}));
        server
            .dictionary
            .create(&principal, namespace)
            .await
            .unwrap();
        assert_eq!(server.export(name)["owner"], expected);
    }
    assert_eq!(server.names(&of(&["default"])), ["a", "c"]);
    let unnamed = [json!({"namespace": "f"})];
    assert_refused(
        server
            .import(&of(&["ours", "theirs"]), &unnamed, false)
            .await,
        "ambiguous",
    );
}

#[tokio::test]
async fn protection_blocks_deleting_but_not_updating() {
    let server = Server::new().await;
    let (dictionary, admin) = (&server.dictionary, &admin());
    let file = |tag: &str| [json!({"namespace": "N", "protected": true, "tags": [{"name": tag}]})];
    server.import(admin, &file("a"), false).await.unwrap();
    let replaced = server.import(admin, &file("b"), true).await.unwrap();
    assert_eq!(replaced[0].outcome, ImportOutcome::Replaced);
    let (kind, name) = (PartKind::Tag, "b".to_owned());
    for removal in [Remove { kind, name }, RemoveAll(PartKind::Object)] {
        assert_refused(dictionary.edit(admin, "N", vec![removal]).await, "denied");
    }
    assert_refused(dictionary.delete(admin, "N").await, "denied");
    let renaming = describe(json!({"namespace": "M"}));
    dictionary.edit(admin, "N", renaming).await.unwrap();
    let server = server.restart().await;
    assert_eq!(server.names(admin), ["M"]);
    assert_eq!(server.export("M")["tags"], json!([{"name": "b"}]));
    server.dictionary.delete(admin, "M").await.unwrap();
    assert_eq!(server.restart().await.names(admin), [""; 0]);
}

#[tokio::test]
async fn edits_are_made_whole_and_none_is_lost() {
    let server = Server::new().await;
    let (dictionary, admin) = (&server.dictionary, &admin());
    let file = json!({"namespace": "N", "tags": [{"name": "a"}, {"name": "b"}]});
    let created = dictionary.create(admin, read(file)).await.unwrap();
    let rename = |name: &str, to| Replace {
        name: name.to_owned(),
        with: tag(to),
    };
    for (bad, expected) in [
        (Add(tag("a")), "conflict: `tags` cannot have `a` twice"),
        (rename("a", "b"), "conflict: `tags` cannot have `b` twice"),
        (rename("z", "y"), "not-found: namespace `N` has no tag `z`"),
        (
            describe(json!({"namespace": "Howdah::Host"})).remove(0),
            "conflict: there is already a namespace `Howdah::Host`",
        ),
    ] {
        let outcome = dictionary.edit(admin, "N", vec![Add(tag("c")), bad]).await;
        assert_eq!(refusal(outcome), expected);
    }
    assert_eq!(dictionary.namespace(admin, "N").unwrap(), created);

    let add = |number: usize| dictionary.edit(admin, "N", vec![Add(tag(&number.to_string()))]);
    assert!(join_all((0..20).map(add)).await.iter().all(Result::is_ok));
    dictionary
        .edit(admin, "N", vec![rename("a", "first")])
        .await
        .unwrap();
    let entry = server
        .restart()
        .await
        .dictionary
        .namespace(admin, "N")
        .unwrap();
    let tags = &entry.definition.tags;
    assert_eq!((tags.len(), &*tags[0].name), (22, "first"));
    assert_eq!(entry.times_of(&tag("b")), created.times);
    assert_eq!(
        entry.times_of(&tag("first")).created_at,
        entry.times.updated_at
    );
}

#[tokio::test]
async fn a_project_cannot_fill_the_dictionary() {
    let server = Server::new().await;
    let property = json!({"title": "", "type": "string", "pattern": "a"});
    let file = |name: &str| {
        let properties = (0..300).map(|number| (number.to_string(), property.clone()));
        [json!({"namespace": name, "properties": Value::from_iter(properties)})]
    };
    server
        .import(&operator("ours"), &file("a"), false)
        .await
        .unwrap();
    assert_eq!(
        refusal(server.import(&operator("ours"), &file("b"), false).await),
        "too-large: project `ours` holds at most 500 properties with a pattern"
    );
    server
        .import(&operator("theirs"), &file("b"), false)
        .await
        .unwrap();
}
