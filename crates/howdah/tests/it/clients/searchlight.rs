//! `openstack search`.

use super::run;
use crate::own_packs::support::assert_mentions;
use crate::site::Site;

#[test]
#[ignore = "needs OpenStack's clients: cargo xtask clients"]
fn the_real_client_searches() {
    let site = Site::with_images();
    let api = site.api();
    let (url, token) = (api.url, api.token.unwrap());
    let search = |line: &str| {
        let login = format!("--os-auth-type admin_token --os-endpoint {url} --os-token {token}");
        let ran = run(&site, &format!("openstack {login} search {line}"));
        ran.expect_exit(0).stdout
    };
    assert_eq!(
        search("query name:debian --all-projects -f value -c ID"),
        "b\nc\nd\n"
    );
    assert_mentions(
        &search("facet list --type OS::Glance::Image -f value"),
        ["status active(2), inactive(1)"],
    );
    assert_mentions(&search("resource type list"), ["host-group"]);
}
