//! Changes of version, with two archives of a small program.

use std::collections::BTreeSet;

use howdah_model::Digest;
use howdah_protocol::job::{Job, RunState};
use howdah_protocol::plan::Plan;
use howdah_protocol::upgrade::UpgradeState;

use super::lost_server::{await_ledger, lose_server};
use super::support::assert_mentions;
use crate::site::{Site, kill, wait_for};

const HOSTS: [&str; 5] = ["a", "b", "c", "d", "e"];

/// A broker notes its version at each launch. The data is one file, which a rollback replaces
/// with a copy from before the upgrade.
const METAINFO: &str = r#"name: BROKER
version: "1"
rollingRestart: true
client: {env: {PROGRAM: "${paths.software}/broker/run"}}
roles:
- name: BROKER
  command: ["${paths.software}/broker/run", "${site}", "${localhostname}"]
  settleSeconds: 1
  operations:
  - type: Start
    directives: [directive: !<shell> {script: "[ ! -e ${site?shell}/${localhostname}.held ] || ${hold} ${localhostname}"}]
    command: &works [test, "!", -e, "${site}/${localhostname}.broken"]
  - {type: Stop, command: *works}
stages:
- {type: Stop, taskGroups: [!<Role> {roleType: BROKER, operation: Stop, summaryPolicy: SOME}]}
- {type: PreUpgrade, taskGroups: [!<Run> {name: save, roleType: BROKER, command: "cd ${site?shell}; echo >> save.runs; cp records saved"}]}
- {type: Finalize, taskGroups: [!<Run> {name: forget, roleType: BROKER, command: [rm, "${site}/saved"]}]}
- {type: Rollback, taskGroups: [!<Run> {name: restore, roleType: BROKER, command: [mv, "${site}/saved", "${site}/records"]}]}
"#;

struct Brokers {
    site: Site,
    hosts: &'static [&'static str],
}

impl Brokers {
    /// Version 1 runs, and version 2 is at hand.
    fn on(hosts: &'static [&'static str]) -> Self {
        let site = Site::new();
        let brokers = Self { site, hosts };
        let site = &brokers.site;
        let metainfo = METAINFO.to_owned() + &brokers.software(1, brokers.publish(1));
        site.write("packs/BROKER/1/metainfo.yaml", metainfo);
        site.write("packs/BROKER/1/configuration.yaml", "[]");
        let upgrade = "{fromVersion: 1, rolling: true, rollbackLoses: the later records}";
        site.write("packs/BROKER/2/upgrade/from_1.yaml", upgrade);
        brokers.describe_version_2(brokers.publish(2));
        site.write("records", "early\n");
        brokers.declare("version: 1");
        site.up();
        brokers
    }

    fn publish(&self, version: u8) -> Digest {
        let program =
            format!("#!/bin/sh\ncd \"$1\"\nprintf {version} >> $2.launches\nexec sleep 3600\n");
        let mut header = tar::Header::new_gnu();
        header.set_size(program.len() as u64);
        header.set_mode(0o755);
        let mut archive = tar::Builder::new(Vec::new());
        (archive.append_data(&mut header, "run", program.as_bytes())).unwrap();
        let archive = archive.into_inner().unwrap();
        self.site.write(&format!("broker-{version}.tar"), &archive);
        Digest::of(archive)
    }

    fn software(&self, version: u8, sha256: Digest) -> String {
        let path = self.site.path(&format!("broker-{version}.tar"));
        let url = reqwest::Url::from_file_path(path).unwrap();
        format!("software: [{{name: broker, archive: {{url: \"{url}\", sha256: \"{sha256}\"}}}}]\n")
    }

    fn describe_version_2(&self, sha256: Digest) {
        let software = self.software(2, sha256);
        let metainfo = format!("name: BROKER\nversion: 2\nextends: 1\n{software}");
        self.site.write("packs/BROKER/2/metainfo.yaml", metainfo);
    }

    fn declare(&self, keys: &str) {
        let hosts = self.hosts.join(", ");
        let service = format!("broker1: {{pack: BROKER, {keys}, roles: {{BROKER: [{hosts}]}}}}");
        self.site.cluster(&hosts, &service);
    }

    /// For each host, the version of each launch so far.
    fn launches(&self) -> Vec<String> {
        let of_host = |host| self.site.read(format!("{host}.launches"));
        self.hosts.iter().map(of_host).collect()
    }

    #[track_caller]
    fn expect_launches(&self, expected: &[&str]) {
        wait_for("the launches", || {
            (self.launches() == expected).then_some(())
        });
    }

    /// The versions that have a folder on the first host, and the number of its parcels.
    fn software_held(&self) -> (String, usize) {
        let names = |folder: &str| {
            let folder = self.site.root_of("a").join("opt/howdah").join(folder);
            let entries = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
            BTreeSet::from_iter(entries.map(|entry| entry.file_name().into_string().unwrap()))
        };
        (String::from_iter(names("broker1")), names(".parcels").len())
    }

    fn state(&self) -> Option<UpgradeState> {
        Some(self.site.status().services[0].upgrade.as_ref()?.state)
    }
}

#[test]
fn o2_an_archive_that_is_wrong_or_missing_fails_the_job_before_anything_stops() {
    let brokers = Brokers::on(&HOSTS[..2]);
    let (site, pids) = (&brokers.site, brokers.site.pids());
    brokers.describe_version_2(Digest::of("another archive"));
    brokers.declare("version: 2");
    assert_mentions(&site.fail("up demo.yaml"), ["checksum", "broker-2.tar"]);
    std::fs::remove_file(site.path("broker-2.tar")).unwrap();
    assert_mentions(&site.fail("up demo.yaml"), ["broker-2.tar"]);
    assert_eq!(site.tasks(RunState::Successful), []);
    assert_eq!(brokers.state(), Some(UpgradeState::Upgrading));
    let program = || site.succeed("exec broker1 -- printenv PROGRAM");
    assert_mentions(&program(), ["/broker1/1/broker/run"]);

    brokers.declare("version: 1");
    site.up();
    assert_eq!((brokers.state(), site.runs("save")), (None, 0));
    assert_eq!(site.pids(), pids);

    brokers.describe_version_2(brokers.publish(2));
    brokers.declare("version: 2");
    site.up();
    brokers.expect_launches(&["12", "12"]);
    assert_mentions(&program(), ["/broker1/2/broker/run"]);
}

#[test]
fn a_host_that_cannot_take_the_software_fails_the_job_before_anything_stops() {
    let brokers = Brokers::on(&HOSTS[..2]);
    let (site, pids) = (&brokers.site, brokers.site.pids());
    let in_the_way = site.root_of("b").join("opt/howdah/broker1/2");
    std::fs::write(&in_the_way, "").unwrap();
    brokers.declare("version: 2");
    assert_mentions(&site.fail("up demo.yaml"), ["Install BROKER 2"]);
    assert_eq!((site.pids(), site.runs("save")), (pids, 0));

    std::fs::remove_file(in_the_way).unwrap();
    site.succeed("job retry");
    brokers.expect_launches(&["12", "12"]);
    assert_eq!(brokers.state(), Some(UpgradeState::Unfinalized));
}

#[test]
fn o3_an_upgrade_goes_on_from_the_third_broker_when_the_server_is_killed() {
    let brokers = Brokers::on(&HOSTS);
    let site = &brokers.site;
    site.write("c.held", "");
    brokers.declare("version: 2");
    let up = site.background("up demo.yaml");
    site.wait_until_held("c");
    brokers.expect_launches(&["12", "12", "1", "1", "1"]);
    let upgraded = site.pids()[..2].to_vec();

    // One that has not had its turn comes back from a crash with the software that it had.
    kill(site.role("BROKER", "e").pid.unwrap());
    brokers.expect_launches(&["12", "12", "1", "1", "11"]);

    drop(up);
    kill(site.status().server_pid);
    site.release("c");
    site.up();
    brokers.expect_launches(&["12", "12", "12", "12", "112"]);
    assert_eq!(site.pids()[..2], upgraded);
    assert_eq!((site.job_count(), site.runs("save")), (2, 1));
    assert_eq!(
        site.json::<Job>("job show").summary.state,
        RunState::Successful
    );
    assert_eq!(brokers.state(), Some(UpgradeState::Unfinalized));
}

#[test]
fn a_downgrade_keeps_writes_and_a_rollback_discards_them_once_confirmed() {
    let brokers = Brokers::on(&HOSTS[..2]);
    let site = &brokers.site;
    assert_eq!(site.problem("service upgrade broker1 2").code, "not-found");
    site.succeed("pack add packs/BROKER/2");
    site.succeed("service upgrade broker1");
    let remark = "its upgrade from 1 is not finalized";
    assert_mentions(&site.succeed("status --check"), ["BROKER 2", remark]);
    assert_eq!(site.problem("up demo.yaml").code, "conflict");

    assert_eq!(brokers.software_held(), ("12".into(), 2));
    site.write("records", "early\nkept\n");
    site.succeed("service downgrade broker1");
    assert_eq!(brokers.software_held(), ("1".into(), 1));
    brokers.expect_launches(&["121", "121"]);
    assert_eq!(
        (brokers.state(), site.read("records")),
        (None, "early\nkept\n".into())
    );

    site.succeed("service upgrade broker1 2");
    site.write("records", "early\nkept\nlost\n");
    let plan: Plan = site.json("service rollback broker1 --dry-run");
    assert_eq!(plan.upgrades[0].loss.as_deref(), Some("the later records"));
    let refusal = site.problem("service rollback broker1");
    assert_eq!(refusal.code, "confirmation-needed");
    assert_mentions(&refusal.message, ["makes broker1 lose the later records"]);
    site.succeed("service rollback broker1 --yes");
    brokers.expect_launches(&["12121", "12121"]);
    assert_eq!(
        (brokers.state(), site.read("records")),
        (None, "early\nkept\n".into())
    );

    brokers.declare("version: 2, finalize: 2");
    assert_eq!(site.problem("up demo.yaml --yes").code, "conflict");
    site.succeed("up demo.yaml --yes --overwrite");
    assert_eq!(
        (brokers.state(), site.path("saved").exists()),
        (None, false)
    );
    assert_eq!(brokers.software_held(), ("2".into(), 1));
    assert_mentions(&site.fail("service downgrade broker1"), ["no upgrade"]);
    site.succeed("plan demo.yaml --check");
}

#[test]
fn a_skipped_restart_neither_completes_an_upgrade_nor_takes_its_software_away() {
    let brokers = Brokers::on(&HOSTS[..1]);
    let (site, pids) = (&brokers.site, brokers.site.pids());
    site.write("a.broken", "");
    brokers.declare("version: 2, finalize: 2");
    site.fail("up demo.yaml --yes");
    let behind = "BROKER on a does not run version 2 yet";
    assert_mentions(&site.fail("job skip"), [behind]);
    assert_mentions(&site.fail("job skip"), [behind]);
    assert_eq!(brokers.state(), Some(UpgradeState::Upgrading));
    assert!(site.path("saved").exists());

    assert_mentions(&site.fail("job skip"), ["still runs from"]);
    assert_eq!(
        (site.pids(), brokers.software_held()),
        (pids, ("12".into(), 2))
    );
}

#[test]
fn a_rollback_discards_nothing_while_a_role_runs_on_or_by_way_of_a_start() {
    let brokers = Brokers::on(&HOSTS[..2]);
    let site = &brokers.site;
    brokers.declare("version: 2");
    site.up();
    site.write("records", "early\nlate\n");
    site.write("b.broken", "");
    assert_mentions(
        &site.fail("service rollback broker1 --yes"),
        ["Stop BROKER on b"],
    );

    std::fs::remove_file(site.path("b.broken")).unwrap();
    assert_mentions(
        &site.fail("service start broker1"),
        ["has discarded nothing yet"],
    );
    site.succeed("service upgrade broker1 --yes");
    brokers.expect_launches(&["122", "12"]);
    assert_eq!(site.read("records"), "early\nlate\n");
    assert_eq!(site.read("saved"), "early\n");
}

#[test]
fn a_paused_upgrade_can_be_resumed_or_cancelled_and_turned_back() {
    let brokers = Brokers::on(&HOSTS[..3]);
    let site = &brokers.site;
    let pause_after = |host: &str, command: &str| {
        site.write(&format!("{host}.held"), "");
        let follower = site.background(command);
        site.wait_until_held(host);
        assert_eq!(site.api().send("POST /api/v1/jobs/2/pause", "").0, 200);
        site.release(host);
        follower.end();
        assert_eq!(site.json::<Job>("job show").summary.state, RunState::Paused);
    };
    brokers.declare("version: 2");
    pause_after("a", "up demo.yaml");
    brokers.expect_launches(&["12", "1", "1"]);
    pause_after("b", "job resume");
    brokers.expect_launches(&["12", "12", "1"]);

    site.succeed("job cancel");
    site.succeed("service downgrade broker1");
    brokers.expect_launches(&["121", "121", "1"]);
    assert_eq!(brokers.state(), None);
}

#[test]
fn the_way_back_outlives_the_server() {
    let brokers = Brokers::on(&HOSTS[..1]);
    let site = &brokers.site;
    brokers.declare("version: 2");
    site.up();
    await_ledger(&site.root_of("a"), "transition/1/done");
    lose_server(site);
    site.succeed("recover demo.yaml");
    assert_eq!(brokers.state(), Some(UpgradeState::Unfinalized));
    site.succeed("service downgrade broker1");
    brokers.expect_launches(&["121"]);
}
