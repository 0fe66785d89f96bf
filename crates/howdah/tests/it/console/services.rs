//! The wizards and the pages of services, in Chromium.

use std::fs::File;

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::site::{Ran, Site, tdh_packs};

/// As much like ZooKeeper as the wizard can tell.
const VOTE: &str = r#"
    friendlyName: Ballot box
    product: Hadoop
    firstWizardConfigs: [clientPort]
    rollingRestart: true
    roles:
    - name: VOTER
      command: [sleep, '3600']
      settleSeconds: 0
      quorum: true
      summaryPolicy: MAJOR
      autoAssign: [advice: !<NumSeq> {numSeq: [3, 1]}]
      validation: [criteria: !<Range> {min: 1}]
      suggestion: [criteria: !<Range> {oddity: true}]"#;
const VOTE_ITEMS: &str = "
    - {name: clientPort, recommendExpression: 2181, valueType: PORT}
    - {name: maxClientCnxns, recommendExpression: 60}
    - {name: password, recommendExpression: swordfish, visibility: PASSWORD}";

const APP: &str = "
    dependencies: [{name: VOTE, optional: true}]
    roles: [{name: APP, command: [sleep, '3600'], settleSeconds: 0, category: SLAVE}]";

fn with_library() -> Site {
    let site = Site::new();
    site.pack("VOTE", VOTE, VOTE_ITEMS);
    site.template(
        "VOTE",
        "vote.cfg",
        "maxClientCnxns=${service.maxClientCnxns}\n",
    );
    site.pack("APP", APP, "[]");
    site.write(
        "packs/APP/1/i18n/service_en_US.properties",
        "dependency.title.VOTE=Keep its locks in",
    );
    site.succeed("pack add packs");
    site
}

#[test]
fn a_quorum_is_installed_changed_and_watched() {
    with_library().browse("first_install", &["Ballot box", "vote1"]);
}

#[test]
fn a_running_cluster_is_changed_from_its_pages() {
    let site = with_library();
    site.succeed("service add VOTE --cluster demo --hosts a,b,c");
    site.browse("service_pages", &[]);

    let download = File::open(site.path("client.tar.gz")).unwrap();
    let mut archive = tar::Archive::new(GzDecoder::new(download));
    let entry = archive.entries().unwrap().next().unwrap().unwrap();
    assert_eq!(entry.path().unwrap().to_str(), Some("vote1/vote.cfg"));
}

#[test]
fn a_tdh_pack_shows_with_its_icon_and_its_chinese_texts() {
    let Some(packs) = tdh_packs() else { return };
    let site = Site::new();
    let mut command = site.command("pack add");
    Ran::of(command.arg(packs.join("SLIPSTREAM")));
    let pack: Value = site.json("pack show SLIPSTREAM --lang zh_CN");
    let items = pack["items"].as_array().unwrap().iter();
    let is_chinese = |text: &&str| text.chars().any(|it| ('一'..='鿿').contains(&it));
    let mut texts = items.filter_map(|item| item["description"].as_str());
    let item = texts.find(is_chinese).unwrap();
    let description = pack["description"].as_str().filter(is_chinese).unwrap();
    let version = pack["version"].as_str().unwrap();
    let icon = packs.join(format!(
        "SLIPSTREAM/{version}/resources/images/icon-app.png"
    ));
    let icon = icon.to_str().unwrap();
    site.browse(
        "tdh_pack",
        &["SLIPSTREAM", version, description, item, icon],
    );
}
