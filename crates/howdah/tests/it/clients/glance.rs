//! `glance` and `openstack image metadef`.

use std::fs;

use serde_json::{Value, json};

use super::run;
use crate::own_packs::support::assert_mentions;
use crate::site::{Site, test_data};

#[test]
#[ignore = "needs OpenStack's clients: cargo xtask clients"]
fn the_real_clients_manage_definitions() {
    let Some(stock) = test_data("glance-metadefs") else {
        return;
    };
    let site = Site::new();
    for entry in fs::read_dir(stock).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let folder = if name == "software-databases.json" {
            "."
        } else {
            "stock"
        };
        site.write(&format!("{folder}/{name}"), fs::read(entry.path()).unwrap());
    }
    site.succeed("dictionary import stock");
    let api = site.api();
    let (url, token) = (format!("{}/glance", api.url), api.token.unwrap());
    let try_glance = |line: &str| {
        run(
            &site,
            &format!("glance --os-image-url {url} --os-auth-token {token} {line}"),
        )
    };
    let glance = |line: &str| try_glance(line).expect_exit(0).stdout;
    let openstack = |line: &str| {
        let login = format!("--os-auth-type admin_token --os-endpoint {url}/v2 --os-token {token}");
        let ran = run(&site, &format!("openstack {login} image metadef {line}"));
        ran.expect_exit(0).stdout
    };

    assert_mentions(
        &glance("md-namespace-import --file software-databases.json"),
        ["PostgreSQL"],
    );
    let listed = glance("md-namespace-list --resource-types OS::Nova::Flavor --visibility public");
    assert!(
        listed.contains("OS::Compute::Quota") && !listed.contains("DBMS"),
        "{listed}"
    );
    let shown =
        glance("md-namespace-show OS::Compute::VirtCPUTopology --resource-type OS::Nova::Flavor");
    assert_mentions(&shown, ["hw:cpu_cores"]);
    for line in [
        "md-namespace-create X --protected false",
        r#"md-object-create X --name o --schema {"properties":{}}"#,
        "md-property-create X --name p --title P --type string --schema {}",
        "md-tag-create-multiple X --names a,b",
        "md-resource-type-associate X --name OS::Nova::Flavor --prefix hw:",
        "md-namespace-update X --description y",
        "md-object-update X o --name q",
        "md-property-update X p --title Q",
        "md-tag-update X a --name c",
    ] {
        glance(line);
    }
    let expected = json!({
        "namespace": "X", "description": "y", "visibility": "private", "protected": false,
        "resource_type_associations": [{"name": "OS::Nova::Flavor", "prefix": "hw:"}],
        "properties": {"p": {"title": "Q", "type": "string"}},
        "objects": [{"name": "q", "properties": {}}],
        "tags": [{"name": "c"}, {"name": "b"}],
    });
    assert_eq!(site.json::<Value>("dictionary export X"), expected);
    glance("md-namespace-delete X");
    let refused = try_glance("md-namespace-delete OS::Software::DBMS").expect_exit(1);
    assert_mentions(&refused.stderr, ["403", "is protected"]);

    // More than either client gets in one page.
    let all: Vec<Value> = site.json("dictionary list");
    for listed in [glance("md-namespace-list"), openstack("namespace list")] {
        let rows = listed.lines().filter(|line| line.contains("::"));
        assert_eq!(rows.count(), all.len(), "{listed}");
    }
}
