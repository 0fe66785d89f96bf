//! What every provider must do, and what is special to folders and proxies.

use std::fs;
use std::time::{Duration, Instant};

use howdah_capabilities::Result;
use howdah_protocol::account::Credential;
use howdah_protocol::dictionary::{
    NamespaceEdit, NewProvider, Part, ProviderKind, ProviderSettings, ProviderStatus,
    ProxySettings, Tag,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::scripted_glance::{ScriptedGlance, TOKEN};
use super::{Server, admin, assert_refused, operator, read, refusal};

impl Server {
    async fn add(&self, name: &str, settings: ProviderSettings) -> Result<ProviderStatus> {
        let new = NewProvider {
            name: name.parse().unwrap(),
            settings,
            replace: false,
        };
        self.dictionary.add_provider(&admin(), new).await
    }

    async fn refresh(&self, name: &str) -> ProviderStatus {
        let name = name.parse().unwrap();
        (self.dictionary.refresh_provider(&admin(), &name).await).unwrap()
    }
}

fn public(name: &str) -> Value {
    json!({"namespace": name, "visibility": "public"})
}

fn folder_of(files: &[Value]) -> (TempDir, ProviderSettings) {
    let folder = tempfile::tempdir().unwrap();
    for (index, file) in files.iter().enumerate() {
        fs::write(
            folder.path().join(format!("{index}.json")),
            file.to_string(),
        )
        .unwrap();
    }
    let settings = ProviderSettings::Folder(folder.path().display().to_string());
    (folder, settings)
}

fn proxy_to(glance: &ScriptedGlance) -> ProxySettings {
    ProxySettings {
        url: format!("{}/image/v2/", glance.origin),
        token: Some(Credential::new(TOKEN)),
        ..ProxySettings::default()
    }
}

async fn eventually(is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_so() {
        assert!(Instant::now() < deadline, "gave up waiting");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Each is given the bundled namespace of hosts under a name of its own, and must serve it alike.
#[tokio::test]
async fn every_provider_conforms() {
    let mut server = Server::new().await;
    let original = server.export("Howdah::Host");
    let copy = |name: &str| {
        let mut copy = original.clone();
        copy["namespace"] = name.into();
        copy["resource_type_associations"] = json!([{"name": name}]);
        copy
    };
    server
        .import(&admin(), &[copy("Stored")], false)
        .await
        .unwrap();
    let (_folder, settings) = folder_of(&[copy("Filed")]);
    server.add("files", settings).await.unwrap();
    let glance = ScriptedGlance::start(&[copy("Proxied")]).await;
    let settings = ProviderSettings::Proxy(proxy_to(&glance));
    server.add("glance", settings).await.unwrap();

    for (provider, kind, expected) in [
        ("bundled", ProviderKind::Bundled, original.clone()),
        ("database", ProviderKind::Database, copy("Stored")),
        ("files", ProviderKind::Folder, copy("Filed")),
        ("glance", ProviderKind::Proxy, copy("Proxied")),
    ] {
        let name = expected["namespace"].as_str().unwrap();
        server = server.restart().await;
        let (dictionary, anyone) = (&server.dictionary, operator("theirs"));
        eventually(|| dictionary.namespace(&anyone, name).is_ok()).await;
        let entry = dictionary.namespace(&anyone, name).unwrap();
        assert_eq!(entry.provider.as_str(), provider);
        assert_eq!(server.export(name), expected);
        let vocabulary = dictionary.vocabulary(&[name], None);
        assert!(vocabulary.check("disk", &"ssd".into()).is_ok());
        assert!(vocabulary.check("disk", &"tape".into()).is_err());

        let status = server.refresh(provider).await;
        assert_eq!(
            (status.kind, status.failure, status.problems),
            (kind, None, vec![])
        );
        assert_eq!(dictionary.namespace(&anyone, name).unwrap(), entry);
        assert_refused(
            dictionary.create(&admin(), read(public(name))).await,
            "conflict",
        );
        let edits = vec![NamespaceEdit::Add(Part::Tag(Tag::new("new")))];
        let edited = dictionary.edit(&admin(), name, edits).await;
        assert_eq!(edited.is_ok(), kind == ProviderKind::Database);
        assert_eq!(server.export(name) != expected, edited.is_ok());
    }
}

#[tokio::test]
async fn a_name_belongs_to_the_first_provider_that_has_it() {
    let server = Server::new().await;
    let (dictionary, admin) = (&server.dictionary, &admin());
    let provider = || {
        dictionary
            .namespace(admin, "N")
            .unwrap()
            .provider
            .to_string()
    };
    let (_folder, settings) = folder_of(&[public("N"), public("Howdah::Host")]);
    server.add("b", settings.clone()).await.unwrap();
    server.add("a", settings.clone()).await.unwrap();
    assert_eq!(provider(), "a");
    assert_eq!(
        server.refresh("b").await.problems,
        [
            "`Howdah::Host` is hidden by that of `bundled`",
            "`N` is hidden by that of `a`"
        ]
    );
    server.import(admin, &[public("N")], true).await.unwrap();
    assert_eq!(provider(), "database");
    dictionary.delete(admin, "N").await.unwrap();
    let a = "a".parse().unwrap();
    assert_refused(
        dictionary.remove_provider(&operator("default"), &a).await,
        "access",
    );
    assert_refused(dictionary.providers(&operator("default")).await, "access");
    dictionary.remove_provider(admin, &a).await.unwrap();
    assert_eq!(provider(), "b");
    assert_refused(
        server.add("b", settings.clone()).await,
        "store: there is already",
    );
    assert_refused(server.add("database", settings).await, "conflict");
    let absent = ProviderSettings::Folder(server.directory.path().join("no").display().to_string());
    assert_refused(server.add("c", absent).await, "unavailable");
    assert_eq!(dictionary.providers(admin).await.unwrap().len(), 3);
}

#[tokio::test]
async fn no_project_hides_a_public_namespace() {
    let server = Server::new().await;
    let private = json!({"namespace": "N"});
    let owner = operator("default");
    server.import(&owner, &[private], false).await.unwrap();
    let (_folder, settings) = folder_of(&[public("N")]);
    server.add("a", settings).await.unwrap();
    let seen = server.dictionary.namespace(&operator("other"), "N");
    assert_eq!(seen.unwrap().provider.as_str(), "a");
}

#[tokio::test]
async fn a_folder_is_followed_and_a_bad_file_hides_no_other() {
    let server = Server::new().await;
    let (folder, settings) = folder_of(&[public("A"), json!({"namespace": "B", "owner": "ours"})]);
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    write("README", "no JSON");
    write(".0.json", "an editor's draft");
    assert_eq!(
        server.add("files", settings).await.unwrap().problems,
        [""; 0]
    );
    assert_eq!(server.names(&operator("theirs")), ["A"]);

    write("2.json", "{\n  oops");
    write("0.json", &format!("\u{FEFF}{}\r\n", public("C")));
    eventually(|| server.names(&operator("ours")) == ["B", "C"]).await;
    let problems = server.refresh("files").await.problems;
    assert!(matches!(&problems[..], [one] if one.contains("2.json:2:3: this is not JSON")));

    drop(folder);
    assert!(server.refresh("files").await.failure.is_some());
    assert_eq!(server.names(&admin()), ["B", "C"]);
}

#[tokio::test]
async fn a_proxy_takes_what_is_public_unless_told_otherwise() {
    let private = json!({"namespace": "P", "visibility": "private", "owner": "theirs"});
    let bad = json!({"namespace": "Bad", "visibility": "public", "tags": 1});
    let glance = ScriptedGlance::start(&[public("A"), private, bad, public("B")]).await;
    let server = Server::new().await;
    let status = server
        .add("g", ProviderSettings::Proxy(proxy_to(&glance)))
        .await
        .unwrap();
    assert!(matches!(&status.problems[..], [one] if one.starts_with("Bad: `tags` must be")));
    assert_eq!(server.names(&admin()), ["A", "B"]);
    let entry = server.dictionary.namespace(&admin(), "A").unwrap();
    assert_eq!(entry.times.updated_at, 1_409_245_986_000);
    assert!(server.dictionary.own_namespaces(&admin()).is_empty());

    let settings = ProxySettings {
        private_to: "ours".parse().ok(),
        ..proxy_to(&glance)
    };
    server
        .add("h", ProviderSettings::Proxy(settings))
        .await
        .unwrap();
    assert_eq!(server.names(&operator("ours")), ["A", "B", "P"]);
    assert_eq!(server.names(&operator("theirs")), ["A", "B"]);

    let shown = format!("{:?}", server.dictionary.providers(&admin()).await.unwrap());
    let files = fs::read_dir(&server.directory).unwrap();
    let stored = files.map(|file| fs::read(file.unwrap().path()).unwrap());
    for bytes in stored.chain([shown.into_bytes()]) {
        assert!(!String::from_utf8_lossy(&bytes).contains(TOKEN));
    }
}

#[tokio::test]
async fn a_proxy_outlasts_faults_and_stays_at_its_host() {
    let glance = ScriptedGlance::start(&[public("A"), public("B"), public("C")]).await;
    let elsewhere = ScriptedGlance::start(&[]).await;
    let script = || glance.script.lock().unwrap();
    let server = Server::new().await;
    let anonymous = ProxySettings {
        token: None,
        ..proxy_to(&glance)
    };
    let refused = refusal(server.add("g", ProviderSettings::Proxy(anonymous)).await);
    assert!(refused.contains("status 401"), "{refused}");

    script().next_origin = elsewhere.origin.clone();
    let settings = ProxySettings {
        cache_seconds: Some(1),
        ..proxy_to(&glance)
    };
    server
        .add("g", ProviderSettings::Proxy(settings))
        .await
        .unwrap();
    let redirect = format!("302 Found\r\nlocation: {}/", elsewhere.origin);
    for (fault, failure) in [
        (Some(redirect), "it answered with status 302 Found"),
        (
            Some("503 Busy".to_owned()),
            "it answered with status 503 Service Unavailable",
        ),
        (None, "its pages repeat"),
    ] {
        script().ignores_markers = true;
        script().fault = fault;
        assert_eq!(server.refresh("g").await.failure.as_deref(), Some(failure));
        assert_eq!(server.names(&admin()), ["A", "B", "C"]);
    }
    assert_eq!(elsewhere.script.lock().unwrap().requests, 0);

    script().namespaces = vec![public("D")];
    eventually(|| server.names(&admin()) == ["D"]).await;
    script().is_silent = true;
    let before = script().requests;
    eventually(|| script().requests > before).await;
    server
        .import(&admin(), &[public("E")], false)
        .await
        .unwrap();
    let statuses = server.dictionary.providers(&admin()).await.unwrap();
    assert_eq!(statuses[2].failure, None, "it has not been waited for");
    assert_eq!(server.names(&admin()), ["D", "E"]);
}
