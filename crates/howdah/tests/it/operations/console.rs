//! The console's first day, with the real ZooKeeper.

use crate::site::Site;

#[test]
#[ignore = "slow: run by cargo xtask operations"]
fn zookeeper_is_installed_changed_and_watched_in_chromium() {
    Site::new().browse("first_install", &["Apache ZooKeeper", "zookeeper1"]);
}
