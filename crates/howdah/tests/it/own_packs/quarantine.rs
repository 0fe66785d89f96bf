//! Deleting data, and undoing that.

use std::fs;
use std::path::{Path, PathBuf};

use howdah_protocol::data::{DataState, KeptData, LABEL};
use rustix::fs::removexattr;

use super::access::User;
use super::support::{IDLE, assert_mentions, files_under};
use crate::site::{Site, kill, wait_for};

/// It formats its store once, and holds a file of Howdah's there too.
pub(super) const VAULT: &str = r#"
    roles:
    - name: VAULT
      command: [sleep, "3600"]
      dataDirs: ["${service.dir}"]
      settleSeconds: 0
    stages:
    - type: Bootstrap
      taskGroups:
      - !<Run-Once>
        name: format
        roleType: VAULT
        node: Each
        dirs: ["${service.dir}"]
        proof: ["${service.dir}/data"]
        command: echo run >> ${site?shell}/format.runs; echo formatted > ${service.dir?shell}/data"#;
pub(super) const VAULT_ITEMS: &str = r#"
    - {name: dir, recommendExpression: "${paths.data}/store", valueType: ABSOLUTE_PATH, isNodeSpecific: true}
    - {name: password, recommendExpression: '<@randomstring len=20/>', visibility: PASSWORD}
    - {name: colour, recommendExpression: grey}"#;

impl Site {
    /// Writes `demo.yaml` with hosts `a` and `b`, `idle1`, and whatever follows it.
    fn idle_and(&self, services: &str, rest: &str) {
        self.cluster("a, b", &format!("idle1: {{pack: IDLE}}\n{services}"));
        self.write("demo.yaml", self.read("demo.yaml") + rest);
    }

    fn with_vault() -> Self {
        let site = Self::new();
        site.pack("IDLE", IDLE, "[]");
        site.pack("VAULT", VAULT, VAULT_ITEMS);
        site.idle_and(BOTH, "");
        site.up();
        site
    }

    pub(super) fn data_states(&self) -> Vec<DataState> {
        let kept: Vec<KeptData> = self.json("data list");
        kept.iter().map(|kept| kept.state).collect()
    }

    fn vault_on(&self, host: &str) -> PathBuf {
        self.root_of(host).join("var/lib/vault1/store")
    }
}

const BOTH: &str = "vault1: {pack: VAULT, roles: {VAULT: [a, b]}, config: {colour: red}}";

/// Whether a file below `directory` has this content.
pub(super) fn holds(directory: &Path, content: &str) -> bool {
    let mut files = files_under(directory).into_iter();
    files.any(|file| fs::read(file).is_ok_and(|bytes| bytes == content.as_bytes()))
}

#[test]
fn a_deleted_service_comes_back_with_its_ids_settings_secrets_and_data() {
    let site = Site::with_vault();
    site.succeed("config set vault1 colour=blue");
    let identity = || {
        let ids = ["a", "b"].map(|host| site.role("VAULT", host).id);
        let read = ["secret get vault1 password", "config get vault1 colour"];
        (ids, read.map(|command| site.succeed(command)))
    };
    let before = identity();
    let (data, shared) = (
        site.vault_on("b").join("data"),
        site.vault_on("b").with_file_name("notes"),
    );
    fs::write(&data, "precious").unwrap();
    fs::write(&shared, "shared").unwrap();
    assert_mentions(&site.fail("data delete vault1"), ["no removed role"]);

    site.idle_and("", "deleteData: {vault1: 3d}\n");
    let question = site.fail("up demo.yaml");
    assert_mentions(
        &question,
        ["quarantine for 3 days", "deletes data of vault1"],
    );
    site.succeed("up demo.yaml --yes");
    assert!(!data.exists() && !shared.exists());
    assert_eq!(site.data_states(), [DataState::Quarantined; 4]);
    assert_mentions(&site.succeed("data list"), ["erased in 2 days"]);
    site.succeed("plan demo.yaml --check");

    // The quarantine outlasts every process of Howdah's.
    site.succeed("down");
    site.up();
    site.succeed("restore vault1");
    assert_eq!(identity(), before);
    assert_eq!(
        [site.read(&data), site.read(&shared)],
        ["precious", "shared"]
    );
    assert_eq!(fs::read_dir(site.vault_on("b")).unwrap().count(), 1);
    assert_eq!((site.runs("format"), site.data_states()), (2, vec![]));
    site.succeed("status --check");
    assert_mentions(&site.fail("up demo.yaml --yes"), ["restored it"]);
}

#[test]
fn data_is_erased_when_its_time_is_up_even_with_no_server_and_the_name_is_free_again() {
    let site = Site::with_vault();
    let (store, password) = (
        site.vault_on("b"),
        site.succeed("secret get vault1 password"),
    );
    site.idle_and("", "");
    site.succeed("up demo.yaml --yes");
    assert_eq!(site.data_states(), [DataState::Kept; 4]);
    assert_mentions(&site.fail("data purge vault1 --yes"), ["data delete"]);

    let operator = User::with_role(&site, "otto", "default", "operator");
    assert_eq!(operator.outcome("data list"), "ok");
    assert_eq!(operator.outcome("data delete vault1 --yes"), "denied");
    site.succeed("data delete vault1 --host a --yes");
    assert_mentions(&site.fail("data purge --all"), ["for good", "--yes"]);
    site.succeed("data purge --all --yes");
    assert!(!site.root_of("a").join("var/lib/vault1").exists());
    assert!(store.join("data").exists());

    site.succeed("data delete vault1 --after 3s --yes");
    kill(site.status().server_pid);
    wait_for("the erasure", || (!store.parent()?.exists()).then_some(()));
    site.succeed("plan demo.yaml --check");
    wait_for("its record", || site.data_states().is_empty().then_some(()));
    assert_mentions(&site.fail("restore vault1"), ["has been erased"]);

    site.idle_and(BOTH, "");
    site.up();
    assert_eq!(site.runs("format"), 4);
    assert_ne!(site.succeed("secret get vault1 password"), password);
}

#[test]
fn a_restore_overwrites_nothing_and_goes_on_once_the_way_is_clear() {
    let site = Site::with_vault();
    let data = site.vault_on("b").join("data");
    site.idle_and("", "deleteData: {vault1: 1h}\n");
    site.succeed("up demo.yaml --yes");
    fs::write(&data, "newer").unwrap();
    assert_mentions(&site.fail("restore vault1"), ["store/data was made while"]);
    assert_eq!(site.read(&data), "newer");
    fs::remove_file(&data).unwrap();
    site.succeed("job retry");
    assert_eq!(site.read(&data), "formatted\n");
}

#[test]
fn a_deletion_after_a_failed_restore_overwrites_nothing_in_the_quarantine() {
    let site = Site::with_vault();
    let data = site.vault_on("b").join("data");
    site.idle_and("", "deleteData: {vault1: 1h}\n");
    site.succeed("up demo.yaml --yes");
    fs::write(&data, "newer").unwrap();
    site.fail("restore vault1");
    let warning = site.run("up demo.yaml --yes --overwrite").expect_exit(3);
    assert_mentions(&warning.stderr, ["store/data was made while"]);
    fs::remove_file(&data).unwrap();
    site.succeed("restore vault1");
    assert_eq!(site.read(&data), "formatted\n");
}

#[test]
fn an_agent_that_dies_while_it_moves_data_in_or_out_loses_none() {
    const FILES: usize = 3000;
    let site = Site::with_vault();
    let store = site.vault_on("b");
    for name in (0..FILES).map(|number| number.to_string()) {
        fs::write(store.join(&name), name).unwrap();
    }
    site.idle_and("", "");
    site.succeed("up demo.yaml --yes");
    let in_place = || fs::read_dir(&store).unwrap().count();
    for (command, in_the_end) in [
        ("data delete vault1 --yes", 1),
        ("restore vault1", FILES + 1),
    ] {
        let (agent, before) = (site.agent_pids()[1], in_place());
        let running = site.background(command);
        wait_for("some renames", || {
            (in_place().abs_diff(before) > 1).then_some(())
        });
        kill(agent);
        running.end().expect_exit(0);
        assert_eq!(in_place(), in_the_end);
    }
    for name in (0..FILES).map(|number| number.to_string()) {
        assert_eq!(site.read(store.join(&name)), name);
    }
}

#[test]
fn a_removed_services_data_that_is_out_of_sight_stays_pending_until_it_is_given_up() {
    let site = Site::with_vault();
    let store = site.vault_on("b");
    assert_mentions(&site.fail("service remove vault1"), ["--yes"]);
    site.succeed("service remove vault1 --yes");
    assert_eq!(site.data_states(), [DataState::Kept; 4]);
    fs::rename(store.parent().unwrap(), site.path("unmounted")).unwrap();

    let warning = site.run("data delete vault1 --yes").expect_exit(3).stderr;
    assert_mentions(&warning, ["store is missing", "--forget-missing"]);
    site.succeed("data purge vault1 --yes");
    assert_eq!(site.data_states(), [DataState::Pending; 2]);

    site.succeed("data delete vault1 --forget-missing --yes");
    site.succeed("data purge vault1 --yes");
    assert_eq!(site.data_states(), []);
    assert_eq!(site.read("unmounted/store/data"), "formatted\n");

    // Its name is free, although the last file still lists it.
    site.succeed("pack add packs");
    site.succeed("service add vault1=VAULT --role VAULT=a");
    assert_eq!(site.runs("format"), 3);
}

/// So it is with the data of an earlier release, and on a file system that takes no label.
#[test]
fn data_with_no_label_goes_only_from_a_local_hosts_root_and_else_stays_listed() {
    let site = Site::new();
    site.pack("IDLE", IDLE, "[]");
    site.pack("VAULT", VAULT, VAULT_ITEMS);
    let outside = site.path("outside");
    let on_b = format!("hostConfig: {{b: {{dir: '{}'}}}}", outside.display());
    site.idle_and(&BOTH.replace("config: {colour: red}", &on_b), "");
    site.up();
    let inside = site.vault_on("a");
    for dir in [&inside, inside.parent().unwrap(), &outside] {
        // The test's own file system may be one that has taken none.
        let _ = removexattr(dir, LABEL);
    }

    site.idle_and("", "deleteData: {vault1: 1h}\n");
    let why = ["outside stays: it has no label"];
    assert_mentions(&site.run("up demo.yaml --yes").expect_exit(3).stderr, why);
    site.succeed("data purge vault1 --yes");
    assert_eq!(files_under(&inside), [] as [PathBuf; 0]);
    assert_eq!(site.read("outside/data"), "formatted\n");

    site.succeed("plan demo.yaml --check");
    assert_eq!(site.data_states(), [DataState::Kept]);
    assert_mentions(&site.succeed("data list"), why);

    site.idle_and(
        &BOTH.replace("[a, b]}, config: {colour: red}", &format!("b}}, {on_b}")),
        "",
    );
    site.succeed("up demo.yaml --yes");
    assert_eq!((site.runs("format"), site.data_states()), (2, vec![]));
}

#[test]
fn a_quarantine_can_be_given_more_time_and_a_host_that_has_left_is_passed_over() {
    let site = Site::with_vault();
    site.cluster("a", "{}");
    site.succeed("up demo.yaml --yes");
    let ran = site
        .run("data delete vault1 --after 1h --yes")
        .expect_exit(3);
    assert_mentions(&ran.stderr, ["b is out of reach"]);
    site.succeed("data delete vault1 --host a --after 30d --yes");
    site.succeed("data delete vault1 --host a --yes");
    assert_mentions(
        &site.succeed("data purge --all --dry-run"),
        ["erased in 29 days"],
    );

    site.cluster("a, b", "{}");
    site.up();
    assert_eq!(site.read(site.vault_on("b").join("data")), "formatted\n");
    assert!(holds(&site.vault_on("a"), "formatted\n"));
}

#[test]
fn only_what_a_label_or_the_packs_marker_proves_is_deleted() {
    let site = Site::new();
    site.pack("IDLE", IDLE, "[]");
    let role = r#"
        roles:
        - name: DB
          command: [sleep, "3600"]
          settleSeconds: 0
          dataDirs: ["${service.inherited}"]
          deleteOpCleanDirs:
            fromConfig: [{key: disks, featureFile: "${service.sid}.lock"}]
            fromPath:
            - {key: "${paths.log}", featureFile: db.log}
            - {key: "${paths.data}/flags/formatted", featureFile: formatted}"#;
    let items = "[{name: inherited, valueType: ABSOLUTE_PATH}, {name: disks, valueType: COMMA_SEPARATED_ABSOLUTE_PATH}]";
    site.pack("DB", role, items);
    let [inherited, marked, unmarked] = ["inherited", "marked", "unmarked"].map(|name| {
        site.write(&format!("{name}/file"), name);
        site.path(name).display().to_string()
    });
    site.write("marked/db1.lock", "");
    let config = format!("{{inherited: '{inherited}', disks: '{marked},{unmarked}'}}");
    site.idle_and(
        &format!("db1: {{pack: DB, roles: {{DB: a}}, config: {config}}}"),
        "",
    );
    site.up();
    let root = site.root_of("a");
    site.write(
        root.join("var/lib/db1/flags/formatted").to_str().unwrap(),
        "",
    );

    site.idle_and("", "deleteData: {db1: 1h}\n");
    let warnings = site.run("up demo.yaml --yes").expect_exit(3).stderr;
    let reasons = [
        "inherited stays: it held files before it got its label",
        "unmarked stays: it lacks the marker db1.lock",
    ];
    assert_mentions(&warnings, reasons);
    assert_mentions(&site.succeed("data list"), reasons);
    site.succeed("plan demo.yaml --check");
    assert!(
        !site
            .succeed("data purge db1 --dry-run")
            .contains("unmarked")
    );
    site.succeed("data purge db1 --yes");
    assert_mentions(&site.succeed("data list"), reasons);
    assert_eq!(site.read("inherited/file"), "inherited");
    assert_eq!(site.read("unmarked/file"), "unmarked");
    for gone in [
        site.path("marked"),
        root.join("var/log/db1"),
        root.join("var/lib/db1"),
    ] {
        assert_eq!(files_under(&gone), [] as [PathBuf; 0]);
    }
}
