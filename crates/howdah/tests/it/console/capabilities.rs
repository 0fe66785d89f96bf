//! The dictionary, tags, search and the wizards' filters, in Chromium.

use crate::site::Site;

#[test]
fn a_definition_is_written_used_found_and_placed_by() {
    let site = Site::new();
    let role = "command: [sleep, '3600'], settleSeconds: 0";
    let picky =
        format!("roles: [{{name: PICKY, {role}, category: SLAVE, requires: 'acme:shelves>=2'}}]");
    site.pack("IDLE", &format!("roles: [{{name: IDLE, {role}}}]"), "[]");
    site.pack("PICKY", &picky, "[]");
    site.succeed("pack add packs");
    site.succeed("service add IDLE --cluster demo --hosts a,b,c");
    site.browse("capabilities", &[]);
}
