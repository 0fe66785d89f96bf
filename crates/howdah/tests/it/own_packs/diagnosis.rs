//! Searching logs, `doctor` and its support bundle.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::read_to_string;

use flate2::read::GzDecoder;
use howdah_protocol::doctor::Diagnosis;
use howdah_protocol::log::RoleLine;

use super::support::assert_mentions;
use crate::site::{Ran, Site, kill, wait_for};

/// Logs the site's file `HOST.words`, and whatever is added to it.
const TALKER: &str = r#"
    roles:
    - name: TALKER
      command: [tail, -n, '+1', -f, "${site}/${localhostname}.words"]
      settleSeconds: 0"#;

#[test]
fn a_search_merges_the_hosts_by_time_and_can_be_followed() {
    let site = Site::new();
    let chatter = "2026-01-01 10:00:09,000 INFO chatter\n".repeat(500);
    let on_a =
        "2026-01-01 10:00:01,000 WARN Disk slow\n2026-01-01 10:00:03,000 ERROR disk (sda) lost\n";
    let on_b = "2026-01-01 10:00:02,000 ERROR no quorum\n\tat disk.Sync\n";
    site.write("a.words", [on_a, &chatter].concat());
    site.write("b.words", [on_b, &chatter].concat());
    site.pack("TALK", TALKER, "[]");
    site.cluster("a, b", "talk1: {pack: TALK, roles: {TALKER: [a, b]}}");
    site.up();
    let found = |options: &str| {
        let lines: Vec<RoleLine> = site.json(&format!("logs {options}"));
        let last_word = |line: &RoleLine| line.text.rsplit(' ').next().unwrap().to_owned();
        Vec::from_iter(
            lines
                .iter()
                .map(|line| format!("{} {}", line.host, last_word(line))),
        )
    };
    wait_for("the logs", || {
        (found("--grep chatter -n 500").len() == 1000).then_some(())
    });

    assert_eq!(found("--level warning"), ["a slow", "b quorum", "a lost"]);
    assert_eq!(found("talk1 --level error --grep DISK"), ["a lost"]);
    assert_eq!(found("--grep (sda"), ["a lost"]);
    assert_eq!(
        found("-E --grep slow|quorum|sync$"),
        ["a slow", "b quorum", "b disk.Sync"]
    );
    assert_eq!(found("--host A --grep disk -n 1"), ["a lost"]);
    for (options, mention) in [
        ("-E --grep (sda", "unclosed group"),
        ("talk", "did you mean `talk1`?"),
        ("talk1 --role TALKR", "did you mean `TALKER`?"),
        ("--host z", "no role on `z`"),
    ] {
        assert_mentions(&site.fail(&format!("logs {options}")), [mention]);
    }

    let following = site.background("logs --level error --follow");
    following.wait_for_text("b talk1 TALKER | 2026-01-01 10:00:02,000 ERROR no quorum");
    site.write(
        "b.words",
        [on_b, &chatter, "INFO aside\nFATAL the end\n"].concat(),
    );
    following.wait_for_text("the end");
    assert!(!following.read("stdout").contains("INFO"));
}

#[test]
fn a_flood_of_logs_comes_in_pages_and_loses_no_role() {
    let site = Site::new();
    site.write("a.words", ("x".repeat(999) + "\n").repeat(500));
    site.pack("TALK", TALKER, "[]");
    site.cluster(
        "a",
        &String::from_iter((0..18).map(|n| format!("talk{n}: {{pack: TALK}}\n"))),
    );
    site.up();
    wait_for("every line", || {
        let lines = site.succeed("logs --grep xxx -n 500").lines().count();
        assert!(lines <= 18 * 500);
        (lines == 18 * 500).then_some(())
    });
    let (_, page) = site.api().send("POST /api/v1/logs", r#"{"tail": 500}"#);
    assert_eq!((&page["more"], &page["roles"]), (&true.into(), &18.into()));
}

#[test]
fn the_doctor_names_causes_first_and_its_bundle_holds_no_secret() {
    let site = Site::new();
    let fragile = |name: &str| {
        format!(
            r#"
            env: {{KEY: "${{service.key}}", SITE: "${{site}}"}}
            roles:
            - name: {name}
              command: [sh, -c, 'echo "using $KEY"; echo "token=tusks"; test -e "$SITE/broken" && echo "out of luck" && exit 7; exec sleep 3600']
              settleSeconds: 0"#
        )
    };
    let items = "[{name: key, visibility: PASSWORD}]";
    site.pack("BASE", &fragile("BASE"), items);
    site.template("BASE", "base.conf", "key=${service.key}\n");
    let needs = "\n            dependencies: [{name: BASE}]";
    site.pack("APP", &(fragile("APP") + needs), items);
    site.cluster(
        "a, b",
        "app1: {pack: APP, roles: {APP: [a]}, config: {key: {env: KEY}}}
base1: {pack: BASE, roles: {BASE: [a]}, config: {key: narwhal}}",
    );
    Ran::of(site.command("up demo.yaml").env("KEY", "walrus")).expect_exit(0);
    site.ignore_the_machine();
    assert_eq!(site.succeed("doctor --check"), "Found nothing wrong.\n");

    site.write("broken", "");
    let edited = site.root_of("a").join("etc/base1/conf/base.conf");
    fs::write(edited, "key=horns\n").unwrap();
    site.pids().into_iter().for_each(kill);
    kill(site.agent_pids()[1]);
    let diagnosis = wait_for("both roles to have failed", || {
        let diagnosis: Diagnosis = site.json("doctor");
        let failed = diagnosis
            .ailments
            .iter()
            .filter(|it| it.problem.contains("status 7"));
        (failed.count() == 2).then_some(diagnosis)
    });
    let [host, base, app, drift] = &diagnosis.ailments[..] else {
        panic!("{diagnosis:#?}");
    };
    assert_eq!(host.problem, "host b is not connected");
    assert_mentions(&base.evidence.join("\n"), ["out of luck"]);
    assert_mentions(&base.fix, ["howdah logs base1 --role BASE --host a"]);
    assert_mentions(&app.fix, ["first repair base1"]);
    assert_mentions(&drift.evidence[0], ["base.conf on a"]);
    assert_eq!(site.agent_pids().len(), 1, "the doctor starts nothing");

    site.run("doctor --check --out support.tgz").expect_exit(4);
    let files = unpacked(&site, "support.tgz");
    for (path, text) in &files {
        for secret in ["walrus", "narwhal", "tusks", "horns"] {
            assert!(!text.contains(secret), "{secret} is in {path}:\n{text}");
        }
        if path.ends_with(".json") {
            serde_json::from_str::<serde_json::Value>(text).unwrap();
        }
    }
    assert_mentions(&files["diagnosis.txt"], ["host b is not connected"]);
    assert_mentions(&files["clusters/demo/cluster.yaml"], ["pack: BASE"]);
    let log = files
        .iter()
        .find(|(path, _)| path.contains("logs/base1/a/"));
    assert_mentions(log.unwrap().1, ["using ********", "out of luck"]);
    assert_mentions(
        &site.fail("doctor --out demo.yaml"),
        ["is not a support bundle"],
    );

    kill(site.status().server_pid);
    assert_mentions(
        &site.succeed("doctor --out support.tgz"),
        ["no server runs"],
    );
    let files = unpacked(&site, "support.tgz");
    assert_eq!(
        Vec::from_iter(files.keys()),
        ["diagnosis.txt", "server.log"]
    );
}

fn unpacked(site: &Site, archive: &str) -> BTreeMap<String, String> {
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(site.path(archive)).unwrap()));
    let files = archive.entries().unwrap().map(|entry| {
        let entry = entry.unwrap();
        let path = entry.path().unwrap().display().to_string();
        (
            path.replace("howdah-support/", ""),
            read_to_string(entry).unwrap(),
        )
    });
    files.collect()
}
