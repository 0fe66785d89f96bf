//! `howdah dictionary`, and a proxy between two servers.

use serde_json::{Value, json};

use super::support::assert_mentions;
use crate::site::Site;

pub(super) fn cpu() -> Value {
    json!({
        "namespace": "Acme::CPU", "visibility": "public", "protected": true,
        "resource_type_associations": [{"name": "Flavor", "prefix": "hw:"}],
        "properties": {"cores": {"title": "Cores", "type": "integer", "minimum": 1}},
        "objects": [{"name": "Pinned / fast", "required": ["policy"],
            "properties": {"policy": {"title": "Policy", "type": "string", "enum": ["shared"]}}}],
        "tags": [{"name": "fast"}],
    })
}

pub(super) fn names(list: &Value, key: &str) -> Vec<String> {
    let items = list.as_array().unwrap().iter();
    (items.map(|item| item[key].as_str().unwrap().to_owned())).collect()
}

#[test]
fn definitions_travel_between_installations() {
    let (here, there) = (Site::new(), Site::new());
    here.write(
        "defs/cpu.json",
        format!("\u{FEFF}{:#}", cpu()).replace('\n', "\r\n"),
    );
    here.write("defs/own.json", r#"{"namespace": "Acme/CPU", "tgas": []}"#);
    here.write("defs/wrong.json", "{\n\"namespace\" 1}");
    assert_mentions(
        &here.fail("dictionary import defs"),
        ["defs/wrong.json:2:13"],
    );
    let listed = |site: &Site, provider: &str| {
        names(
            &site.json(&format!("dictionary list --provider {provider}")),
            "namespace",
        )
    };
    assert_eq!(listed(&here, "database"), [""; 0]);
    let imported = here.run("dictionary import defs/cpu.json defs/own.json");
    assert_mentions(&imported.expect_exit(0).stderr, ["did you mean `tags`?"]);
    insta::assert_snapshot!(here.succeed("dictionary show Acme::CPU --resource-type Flavor"));
    assert_eq!(here.json::<Value>("dictionary export Acme::CPU"), cpu());
    here.succeed("registry add size --dictionary-type Flavor");
    assert_mentions(
        &here.succeed("dictionary show Acme::CPU --resource-type size"),
        ["hw:cores"],
    );
    here.write("out/Acme-CPU.json", "a file of the user's");
    for _ in 0..2 {
        let written = names(&here.json("dictionary export --out out"), "file");
        assert_eq!(written, ["out/Acme-CPU-2.json", "out/Acme-CPU-3.json"]);
    }

    there.write(
        "theirs.json",
        r#"{"namespace": "Theirs", "visibility": "public"}"#,
    );
    there.succeed("dictionary import theirs.json");
    for (site, peer) in [(&here, there.api()), (&there, here.api())] {
        site.write("token", peer.token.unwrap());
        let url = peer.url;
        site.succeed(&format!(
            "dictionary provider add peer {url}/glance --token-file token"
        ));
    }
    assert_eq!(there.json::<Value>("dictionary export Acme::CPU"), cpu());
    assert_eq!(listed(&there, "peer"), ["Acme::CPU"]);
    assert_mentions(
        &there.fail("dictionary delete Acme::CPU --force"),
        ["read-only"],
    );
    here.succeed("dictionary provider refresh peer");
    assert_mentions(&here.fail("dictionary delete Acme::CPU"), ["protected"]);
    here.succeed("dictionary delete Acme::CPU --force --yes");
    for site in [&here, &there] {
        site.succeed("dictionary provider refresh peer");
    }
    assert_eq!(listed(&there, "peer"), [""; 0]);

    there.succeed("down");
    here.run("dictionary provider refresh peer").expect_exit(1);
    assert_mentions(&here.succeed("dictionary provider list"), ["failing"]);
    assert_eq!(listed(&here, "peer"), ["Theirs"]);
    here.succeed("dictionary provider remove peer");
    here.run("dictionary provider add files defs")
        .expect_exit(3);
    assert_eq!(listed(&here, "files"), ["Acme::CPU"]);
}
