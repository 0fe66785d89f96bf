//! Roles move, drain and rest, and hosts come and go.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _, symlink};
use std::path::{Path, PathBuf};

use howdah_model::Health;
use howdah_protocol::job::RunState;
use howdah_protocol::status::Decommission;

use super::quarantine::holds;
use super::support::{assert_mentions, files_under};
use crate::site::{Site, freeze, is_alive, kill, wait_for};

/// It writes a last file as it stops, and its Stop can be held up.
const DB: &str = r#"
    roles:
    - name: DB
      command: [sh, -c, "trap 'echo $$ > db/last; rm -f db/lock; exit' TERM; touch db/lock; sleep 3600 & wait"]
      dataDirs: ["${paths.data}/db"]
      readinessProbe: {probe: !<exec> {command: [test, -e, db/lock]}}
      settleSeconds: 0
      operations: [{type: Stop, directives: [directive: !<shell> {script: "${hold} stop"}]}]"#;

const DISK: &str = r#"
    roles:
    - name: DISK
      command: [sleep, '3600']
      category: SLAVE
      summaryPolicy: SOME
      settleSeconds: 0
      operations:
      - {type: Decommission, command: [sh, -c, 'echo "out $HOWDAH_SUBJECTS" >> "$0/told"', "${site}"]}
      - {type: Drained, command: [test, -e, "${site}/drained"]}
      - {type: Recommission, command: [sh, -c, 'echo "in $HOWDAH_SUBJECTS" >> "$0/told"', "${site}"]}"#;

const MEBIBYTE: usize = 1 << 20;

impl Site {
    /// Pack DB on host `a`, with `b` to move to. Gives the data directory of each.
    fn with_db() -> (Self, [PathBuf; 2]) {
        let site = Self::new();
        site.pack("DB", DB, "[]");
        site.cluster("a, b", "db1: {pack: DB, roles: {DB: a}}");
        site.up();
        let dirs = ["a", "b"].map(|host| site.root_of(host).join("var/lib/db1/db"));
        (site, dirs)
    }

    fn with_disks() -> Self {
        let site = Self::new();
        site.pack("DISK", DISK, "[{name: size, recommendExpression: 1}]");
        site.template("DISK", "size", "${service.size}");
        site.cluster("a, b", "disk1: {pack: DISK, roles: {DISK: [a, b]}}");
        site.up();
        site
    }
}

/// Each file's name, mode, time and bytes.
fn contents(dir: &Path) -> Vec<(PathBuf, u32, i64, Vec<u8>)> {
    let describe = |path: PathBuf| {
        let (metadata, name) = (path.metadata().unwrap(), path.strip_prefix(dir).unwrap());
        (
            name.into(),
            metadata.mode(),
            metadata.mtime(),
            fs::read(&path).unwrap(),
        )
    };
    let mut files = Vec::from_iter(files_under(dir).into_iter().map(describe));
    files.retain(|(name, ..)| name != Path::new("lock"));
    files.sort();
    files
}

#[test]
fn a_moved_role_finds_its_data_though_the_server_and_both_agents_die() {
    let (site, [old, new]) = Site::with_db();
    let mut large = Vec::from_iter((0..3 * MEBIBYTE + 7).map(|index| (index % 251) as u8));
    fs::create_dir_all(old.join("deep/empty")).unwrap();
    fs::write(old.join("deep/large"), &large).unwrap();
    fs::write(old.join("doomed"), "gone before the end").unwrap();
    fs::write(old.join("private"), "kept close").unwrap();
    fs::set_permissions(old.join("private"), Permissions::from_mode(0o400)).unwrap();
    symlink("deep/large", old.join("link")).unwrap();
    let pid = site.role("DB", "a").pid.unwrap();

    let moving = site.background("role move db1 DB a b --yes");
    site.wait_until_held("stop");
    // The first pass is over, and the role goes on writing.
    large[MEBIBYTE + 1] ^= 1;
    fs::write(old.join("deep/large"), &large).unwrap();
    fs::remove_file(old.join("doomed")).unwrap();
    let agents = site.agent_pids();
    kill(site.status().server_pid);
    agents.into_iter().for_each(kill);
    drop(moving);
    site.release("stop");
    site.cluster("a, b", "db1: {pack: DB, roles: {DB: b}}");
    site.up();

    assert!(!is_alive(pid) && site.role("DB", "b").health == Health::Healthy);
    assert_eq!(site.read(new.join("last")), format!("{pid}\n"));
    assert!(contents(&old) == contents(&new) && fs::read(new.join("link")).unwrap() == large);
    assert!(new.join("link").is_symlink() && new.join("deep/empty").is_dir());
    assert!(!new.join("lost+found").exists());
    let sent = MEBIBYTE + format!("{pid}\n").len();
    assert_mentions(
        &site.succeed("job logs 2"),
        [&format!("sent {sent} of"), "verified"],
    );

    // What it left on its old host is set aside.
    fs::write(new.join("deep/large"), "newer").unwrap();
    site.succeed("role move db1 DB b a --yes");
    assert_eq!(site.read(old.join("deep/large")), "newer");
    let mut kept = files_under(old.parent().unwrap()).into_iter();
    assert!(kept.any(|path| fs::read(path).unwrap() == large));
}

#[test]
fn what_a_host_loses_with_its_power_in_the_middle_of_a_copy_is_sent_again() {
    let (site, [old, new]) = Site::with_db();
    let agent = site.agent_pids()[1];
    let moving = site.background("role move db1 DB a b --yes");
    site.wait_until_held("stop");
    fs::write(old.join("small"), "precious").unwrap();
    fs::write(old.join("large"), vec![1; 8 * MEBIBYTE]).unwrap();
    site.release("stop");

    let small = new.join("lost+found/howdah-incoming/small");
    let time_of = |file: &Path| file.metadata().and_then(|found| found.modified()).ok();
    let is_verified = || time_of(&small) == time_of(&old.join("small"));
    wait_for("the first file", || is_verified().then_some(()));
    freeze(agent);
    fs::write(&small, [0; 8]).unwrap();
    kill(agent);
    moving.end().expect_exit(0);
    assert_eq!(site.read(new.join("small")), "precious");
    assert!(contents(&old) == contents(&new));
}

#[test]
fn the_copy_of_a_move_that_was_given_up_is_erased_with_the_rest() {
    let (site, [old, new]) = Site::with_db();
    fs::write(old.join("table"), "confidential").unwrap();
    let moving = site.background("role move db1 DB a b --yes");
    site.wait_until_held("stop");
    site.succeed("job cancel");
    moving.end();
    site.release("stop");
    site.succeed("role move db1 DB b a --yes");
    assert!(holds(&new, "confidential"));
    site.succeed("data delete db1 --yes");
    site.succeed("data purge db1 --yes");
    assert!(!new.exists() && holds(&old, "confidential"));
}

#[test]
fn an_unfinished_move_is_shown_and_can_be_stopped_and_resumed() {
    let (site, [old, new]) = Site::with_db();
    fs::write(old.join("table"), "precious").unwrap();
    assert_mentions(
        &site.succeed("role move db1 DB a b --dry-run"),
        ["a -> b", "1 role with data to copy"],
    );
    // The copy fails while the source serves.
    symlink(site.path("elsewhere"), old.join("journal")).unwrap();
    site.release("stop");
    site.fail("role move db1 DB a b --yes");
    assert_mentions(&site.fail("job skip"), ["a copy cannot be skipped"]);
    assert_mentions(&site.succeed("audit"), ["job.skip"]);
    fs::remove_file(old.join("journal")).unwrap();

    let source = site.role("DB", "a");
    assert!(source.leaving && source.health == Health::Healthy);
    assert_eq!(site.status().services[0].health, Health::Warning);
    let ways = ["role move db1 DB a b", "role move db1 DB b a"];
    assert_mentions(&site.succeed("status"), ways);
    assert_mentions(&site.fail("role remove db1 DB b --yes"), ways);
    assert_mentions(&site.succeed("data list"), ["No removed role has data"]);
    site.succeed("logs db1 --host a");

    site.succeed("service stop db1");
    assert!(!is_alive(source.pid.unwrap()));
    assert_mentions(&site.fail("service start db1"), ways);
    site.succeed("role move db1 DB a b --yes");
    assert_eq!(site.read(new.join("table")), "precious");
    site.succeed("status --check");
    assert_eq!(site.roles().len(), 1);

    site.succeed("role remove db1 DB b --yes");
    assert_eq!(site.status().services[0].health, Health::Down);
    site.cluster("a, b", "db1: {pack: DB, roles: {DB: []}}");
    site.run("up demo.yaml").expect_exit(3);
}

#[test]
fn a_service_is_shown_until_its_removal_has_finished() {
    let (site, _) = Site::with_db();
    site.cluster("a, b", "{}");
    let removal = site.background("up demo.yaml --yes");
    site.wait_until_held("stop");
    site.succeed("job cancel");
    removal.end();
    site.release("stop");

    assert!(site.role("DB", "a").leaving);
    assert_mentions(&site.succeed("status"), ["howdah restore db1"]);
    site.succeed("up demo.yaml --yes");
    assert!(site.status().services.is_empty());
}

#[test]
fn a_copy_that_cannot_be_made_fails_while_the_role_still_runs() {
    let (site, [old, new]) = Site::with_db();
    site.release("stop");
    let pid = site.role("DB", "a").pid.unwrap();
    fs::create_dir_all(&new).unwrap();
    fs::write(new.join("theirs"), "not ours").unwrap();
    symlink(site.path("elsewhere"), old.join("journal")).unwrap();

    assert_mentions(
        &site.fail("role move db1 DB a b --yes"),
        ["theirs", "move that away"],
    );
    assert_eq!(site.read(new.join("theirs")), "not ours");
    fs::remove_file(new.join("theirs")).unwrap();
    assert_mentions(&site.fail("job retry"), ["journal", "would stay behind"]);

    site.succeed("role move db1 DB b a --yes");
    assert_eq!(site.role("DB", "a").pid, Some(pid));
}

#[test]
fn a_role_is_removed_only_once_its_data_has_moved() {
    let site = Site::with_disks();
    site.succeed("host attach c");
    let leaver = site.role("DISK", "c");
    let pids = site.pids();

    assert_mentions(
        &site.succeed("role decommission disk1 DISK c --dry-run"),
        ["1 role to drain"],
    );
    let draining = site.background("role decommission disk1 DISK c");
    let waits = || {
        site.tasks(RunState::Running)
            .iter()
            .any(|task| task.title.contains("data to leave"))
    };
    wait_for("the drain", || waits().then_some(()));
    assert_eq!(
        site.role("DISK", "c").decommission,
        Some(Decommission::Draining)
    );
    site.write("drained", "");
    draining.end().expect_exit(0);
    assert_eq!(
        site.role("DISK", "c").decommission,
        Some(Decommission::Drained)
    );
    assert_mentions(
        &site.fail("up demo.yaml --yes"),
        ["attached host c", "--overwrite"],
    );
    site.succeed("host recommission c");
    assert_eq!(site.pids(), pids);

    fs::remove_file(site.path("drained")).unwrap();
    assert_mentions(&site.fail("host remove c"), ["removes 1 host", "--yes"]);
    let removal = site.background("host remove c --yes");
    wait_for("the drain", || waits().then_some(()));
    assert!(is_alive(leaver.pid.unwrap()) && site.role("DISK", "c").leaving);
    site.write("drained", "");
    removal.end().expect_exit(0);
    assert!(!is_alive(leaver.pid.unwrap()));
    let id = leaver.id;
    assert_eq!(site.read("told"), format!("out {id}\nin {id}\nout {id}\n"));
    assert_eq!(site.status().hosts.len(), 2);
}

#[test]
fn a_host_in_maintenance_misses_changes_and_raises_no_warning() {
    let site = Site::with_disks();
    let size_on = |host| site.read(site.root_of(host).join("etc/disk1/conf/size"));
    let request =
        r#"{"change": {"action": "setMaintenance", "hosts": ["b"], "maintenance": "stopped"}}"#;
    let (status, plan) = site.api().send("POST /api/v1/topology/plans", request);
    assert_eq!(status, 200, "{plan}");
    let apply = format!("POST /api/v1/plans/{}/apply", plan["id"].as_str().unwrap());
    assert_eq!(site.api().send(&apply, "").0, 200);
    site.succeed("job watch");

    site.succeed("config set disk1 size=2");
    site.succeed("status --check");
    assert_eq!(
        (site.pids().len(), size_on("a"), size_on("b")),
        (1, "2".into(), "1".into())
    );

    assert_mentions(
        &site.succeed("host maintenance off b --dry-run"),
        ["maintenance ends", "1 host out of maintenance"],
    );
    site.succeed("host maintenance off b --yes");
    assert_eq!((site.pids().len(), size_on("b")), (2, "2".into()));
}
