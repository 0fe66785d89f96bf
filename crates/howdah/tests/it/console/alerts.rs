//! The pages of alerts and logs, in Chromium.

use super::MARKUP;
use crate::site::Site;

#[test]
fn an_alert_is_watched_and_silenced_and_logs_are_searched() {
    let site = Site::new();
    let role = "roles: [{name: TALKER, command: [tail, -f, '${site}/said'], settleSeconds: 0}]";
    site.pack("TALK", role, "[]");
    site.cluster("a, b", "talk1: {pack: TALK, roles: {TALKER: [a, b]}}");
    site.write("said", format!("ERROR {MARKUP}\n"));
    site.succeed("up demo.yaml");
    site.ignore_the_machine();
    site.browse("alerts", &[MARKUP]);
}
