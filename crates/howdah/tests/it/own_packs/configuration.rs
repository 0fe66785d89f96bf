//! Versions of settings, `explain`, `drift`, `export`, restarts that are put off, and `client`.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::Write as _;
use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _};
use std::path::PathBuf;

use howdah_protocol::config::{ConfigDiff, ConfigVersion, Explanation};
use howdah_protocol::drift::Drift;
use howdah_protocol::plan::Plan;
use serde_json::{Value, json};

use super::access::User;
use super::joined::Leaving;
use super::support::{IDLE, assert_mentions, files_under};
use crate::site::{Ran, Site};

const ITEMS: &str = "
    - {name: size, recommendExpression: '1', valueType: MB}
    - {name: password, recommendExpression: walrus, visibility: PASSWORD}";

/// `app1` on `a` and `b`, of which `b` is in group `big`, and its dependant `user1` on `a`.
fn site_with(settings: &str) -> Site {
    let site = Site::new();
    let client = "client: {env: {SIZE: '${service.size} MB', WORD: '${service.password}'}}";
    site.pack(
        "APP",
        &format!("{IDLE}\n{client}\ncustomConfigFiles: [extra]"),
        ITEMS,
    );
    site.template("APP", "app", "size=${service.size}\n");
    site.template("APP", "login", "user=ada\npassword=${service.password}\n");
    site.pack("USER", &format!("{IDLE}\ndependencies: [name: APP]"), "[]");
    site.template("USER", "user", "${dependencies.APP.size}");
    write_file(&site, settings);
    site
}

fn write_file(site: &Site, settings: &str) {
    site.write(
        "demo.yaml",
        format!(
            "name: demo
packs: [packs]
hosts: [a, {{name: b, groups: [big]}}]
services:
  app1: {{pack: APP, roles: {{IDLE: [a, b]}}, {settings}}}
  user1: {{pack: USER, roles: {{IDLE: [a]}}}}"
        ),
    );
}

fn conf(site: &Site, host: &str, name: &str) -> PathBuf {
    site.path(&format!("home/hosts/demo/{host}/etc/app1/conf/{name}"))
}

fn sizes(site: &Site) -> [String; 2] {
    ["a", "b"].map(|host| {
        site.read(conf(site, host, "app"))
            .replace("size=", "")
            .trim()
            .to_owned()
    })
}

fn stale(site: &Site) -> Vec<bool> {
    site.roles().iter().map(|role| role.stale).collect()
}

#[test]
fn settings_have_versions_that_can_be_compared_explained_and_taken_back() {
    let site = site_with("config: {size: 2, password: narwhal}");
    site.succeed("up demo.yaml --note=first");
    let ada = User::with_role(&site, "ada", "default", "admin");
    let viewer = User::with_role(&site, "vic", "default", "viewer");
    site.succeed("plan demo.yaml --out before");
    assert_mentions(&site.fail("up before"), ["is a saved plan"]);
    ada.succeed("config set app1 size=3 --group big --note=a&b");
    assert_eq!(site.problem("apply before").code, "outdated-plan");
    site.succeed("config set app1 size=4 password=dugong");
    site.succeed("service restart app1");
    assert_eq!(sizes(&site), ["4", "3"]);

    let history: Vec<ConfigVersion> = site.json("config history app1");
    let headings = (history.iter()).map(|it| {
        (
            it.number,
            it.user.as_str(),
            it.note.as_deref(),
            it.job.unwrap().0,
        )
    });
    assert_eq!(
        Vec::from_iter(headings),
        [
            (3, "admin", None, 3),
            (2, "ada", Some("a&b"), 2),
            (1, "admin", Some("first"), 1)
        ]
    );
    let page: Vec<ConfigVersion> = site.json("config history app1 --limit 1 --before 3");
    assert_eq!(page, history[1..2]);
    assert_eq!(
        site.json::<Vec<ConfigVersion>>("config history user1")
            .len(),
        1
    );
    assert_eq!(
        site.json::<ConfigDiff>("config diff app1").changes,
        history[0].changes
    );
    let diff = site.succeed("config diff app1 1");
    assert_mentions(
        &diff,
        ["2 -> 4", "+ size on group big", "******** -> ********"],
    );
    assert_mentions(
        &site.fail("config diff app1 1 9"),
        ["no version 9; the newest is 3"],
    );
    assert_mentions(
        &site.fail("config set app1 size=1 --group bog"),
        ["did you mean `big`"],
    );

    let explained = viewer.succeed("explain app1 size");
    assert_mentions(
        &explained,
        [
            "host group big  edited by ada",
            "user1 IDLE on a",
            "/etc/app1/conf/app",
            "Version 3",
        ],
    );
    let on_a: Explanation = site.json("explain app1 size --host a");
    assert_eq!((on_a.layers.len(), &*on_a.values[0].value), (1, "4"));
    assert_eq!(viewer.outcome("explain app1 password"), "not-found");
    assert_eq!(viewer.outcome("config revert app1 1"), "denied");
    assert!(!viewer.succeed("config history app1").contains("password"));
    let seen = [
        "config history app1",
        "explain app1 password",
        "config revert app1 1 --dry-run",
    ];
    let seen = seen.map(|command| site.succeed(command)).concat();
    assert!(
        !seen.contains("narwhal") && !seen.contains("dugong"),
        "{seen}"
    );

    site.succeed("config revert app1 1");
    assert_eq!(sizes(&site), ["2", "2"]);
    assert_eq!(site.succeed("secret get app1 password"), "narwhal\n");
    assert_mentions(
        &site.succeed("config history app1"),
        ["Version 4", "Back to version 1"],
    );
    site.succeed("plan demo.yaml --check");
}

#[test]
fn the_first_change_to_a_service_that_has_no_versions_yet_can_be_taken_back() {
    let site = site_with("config: {size: 2}");
    site.up();
    let as_migrated = "import sqlite3
with sqlite3.connect('home/howdah.db') as store: store.execute('DELETE FROM config_versions')";
    Ran::of(site.program("python3").args(["-c", as_migrated])).expect_exit(0);
    site.succeed("config set app1 size=3");
    site.succeed("config revert app1 1");
    assert_eq!(sizes(&site), ["2", "2"]);
}

#[test]
fn a_restart_that_is_put_off_leaves_roles_and_dependants_stale() {
    let site = site_with("");
    site.up();
    site.cluster_named(
        "far",
        "x",
        "user2: {pack: USER, dependencies: {APP: demo/app1}}",
    );
    site.succeed("up far.yaml");
    let pids = site.pids();

    write_file(&site, "config: {size: 2}");
    let said = site.run("up demo.yaml --no-restart").expect_exit(0).stderr;
    assert_mentions(&site.succeed("explain app1 size"), ["Stale on a"]);
    assert_mentions(&said, ["Roles left stale"]);
    assert_eq!(sizes(&site), ["2", "2"]);
    site.succeed("plan demo.yaml --check");
    assert_eq!((site.pids(), stale(&site)), (pids, vec![true; 4]));

    site.succeed("service restart app1");
    assert_eq!(stale(&site), [false, false, true, true]);
    site.succeed("config set app1 size=3 --no-restart=user1,app1 --dry-run");
    site.succeed("config set app1 size=3 --no-restart=user1");
    assert_eq!(stale(&site), [false, false, true, true]);
    let pids = site.pids();
    site.succeed("service restart app1 --stale");
    assert_eq!(site.pids(), pids);
    site.succeed("service restart user1 --stale");
    site.succeed("up far.yaml");
    assert_eq!(stale(&site), [false; 4]);
}

#[test]
fn a_change_of_roles_can_put_off_the_restart_of_a_dependant() {
    let site = site_with("");
    site.template("USER", "user", "${dependencies.APP.roles.IDLE?size}");
    site.up();
    let user = || site.status().services.pop().unwrap().roles.remove(0);
    let before = user().pid;
    site.succeed("role remove app1 IDLE b --yes --no-restart");
    assert_eq!((user().pid, user().stale), (before, true));
}

#[test]
fn a_start_or_restart_asks_before_it_overwrites_a_hand_edit_on_a_real_host() {
    let site = Site::listening();
    let _leaving = Leaving(&site);
    let _agent = site.machine("a", "127.0.0.2");
    site.pack("APP", IDLE, "[]");
    site.template("APP", "app", "ours");
    site.cluster("a", "app1: {pack: APP}");
    site.up();
    site.succeed("service restart app1");

    let file = "a/etc/app1/conf/app";
    site.write(file, "theirs");
    for action in ["start", "restart"] {
        let refusal = site.fail(&format!("service {action} app1"));
        assert_mentions(&refusal, ["+theirs", "overwrites 1 edited file", "--yes"]);
    }
    assert_eq!(site.read(file), "theirs");
    site.succeed("service restart app1 --yes");
    assert_eq!(site.read(file), "ours");
}

#[test]
fn o8_a_hand_edit_is_shown_before_it_is_overwritten_and_a_copy_is_kept() {
    let site = site_with("");
    site.up();
    assert_eq!(site.json::<Value>("drift --check"), json!([]));
    write_file(&site, "hostConfig: {b: {size: 5}}");
    site.succeed("plan demo.yaml --out unaware");

    let (app, login) = (conf(&site, "b", "app"), conf(&site, "a", "login"));
    writeln!(File::options().append(true).open(&app).unwrap(), "by=hand").unwrap();
    fs::write(&login, "user=bob\npassword=dugong\n").unwrap();
    fs::remove_file(conf(&site, "a", "app")).unwrap();
    assert_mentions(&site.fail("apply unaware"), ["was edited on host b"]);
    site.run("drift --check").expect_exit(4);
    site.succeed("drift user1 --check");
    let found: Value = site.json("drift");
    let path = app.to_str().unwrap();
    let diff = format!("--- {path}\n+++ {path}\n@@ -1 +1,2 @@\n size=1\n+by=hand\n");
    assert_eq!(
        found[2],
        json!({"host": "b", "service": "app1", "path": path, "diff": diff})
    );
    let found: Vec<Drift> = serde_json::from_value(found).unwrap();
    assert_mentions(found[0].note.as_ref().unwrap(), ["gone"]);
    assert_mentions(&found[1].diff, ["+user=bob", "+password=********"]);
    let viewed = User::with_role(&site, "vic", "default", "viewer").succeed("drift");
    assert!(
        viewed.contains("+by=hand") && !viewed.contains("bob"),
        "{viewed}"
    );

    assert_eq!(site.json::<Plan>("plan demo.yaml").drift, found);
    let said = site.up().stderr;
    assert_mentions(&said, ["Drift that is overwritten", "+by=hand"]);
    assert!(
        !said.contains("walrus") && !said.contains("dugong"),
        "{said}"
    );
    assert_eq!(sizes(&site), ["1", "5"]);
    site.succeed("drift --check");
    let log = site.succeed("job logs");
    let copies = (log.lines()).filter_map(|line| line.split_once("A copy is kept at "));
    assert_eq!(
        BTreeSet::from_iter(copies.map(|(_, copy)| site.read(copy))),
        ["size=1\nby=hand\n", "user=bob\npassword=dugong\n"]
            .map(String::from)
            .into()
    );

    // An operation writes files too.
    fs::write(&app, "again\n").unwrap();
    assert_mentions(
        &site.run("service restart app1").expect_exit(0).stderr,
        ["+again"],
    );
}

#[test]
fn a_mode_that_was_changed_by_hand_is_drift_and_one_that_the_pack_changes_is_not() {
    let site = Site::new();
    let closing = r#"operations: [{type: Start, command: [chmod, '600', "${paths.conf}/app"]}]"#;
    let role = IDLE.replace("settleSeconds", &format!("{closing}, settleSeconds"));
    site.pack("APP", &role, ITEMS);
    site.template("APP", "app", "size=${service.size}\n");
    site.template("APP", "login", "password=${service.password}\n");
    site.pack("IDLE", IDLE, "[]");
    site.cluster("a", "app1: {pack: APP}\nidle1: {pack: IDLE}");
    site.up();
    site.succeed("drift --check");
    site.succeed("plan demo.yaml --check");

    let login = conf(&site, "a", "login");
    let mode = || login.metadata().unwrap().mode() & 0o777;
    let closed = mode();
    fs::set_permissions(&login, Permissions::from_mode(0o666)).unwrap();
    // A task that has nothing to do with the file does not make that right.
    site.succeed("service restart idle1");
    let (note, pids) = (format!("its mode is 666, not {closed:o}"), site.pids());
    assert_mentions(&site.run("drift --check").expect_exit(4).stdout, [&note]);
    assert_mentions(&site.up().stderr, [&note]);
    assert_eq!((mode(), site.pids()), (closed, pids));
    site.succeed("drift --check");

    fs::write(conf(&site, "a", "app"), "key=typed\n").unwrap();
    let viewed = User::with_role(&site, "vic", "default", "viewer").succeed("drift");
    assert!(
        viewed.contains("closed") && !viewed.contains("typed"),
        "{viewed}"
    );
}

#[test]
fn drift_names_a_host_that_does_not_answer_and_checks_the_others() {
    let site = Site::listening();
    let _leaving = Leaving(&site);
    let (_a, b) = (
        site.machine("a", "127.0.0.2"),
        site.machine("b", "127.0.0.3"),
    );
    site.pack("APP", IDLE, ITEMS);
    site.template("APP", "app", "size=${service.size}\n");
    site.cluster("a, b", "app1: {pack: APP, roles: {IDLE: [a, b]}}");
    site.up();
    drop(b);
    site.write("a/etc/app1/conf/app", "size=9\n");
    let ran = site.run("drift").expect_exit(3);
    assert_mentions(&ran.stdout, ["+size=9"]);
    assert_mentions(
        &ran.stderr,
        ["files of b were not checked", "not connected"],
    );
}

#[test]
fn an_exported_file_has_no_secret_and_plans_nothing_from_any_folder() {
    let site = site_with("config: {password: narwhal}, files: {extra: {key: {env: KEY}}}");
    Ran::of(site.command("up demo.yaml").env("KEY", "manatee")).expect_exit(0);
    site.succeed("config set app1 size=7 --host b");
    let pids = site.pids();

    let file = site.succeed("export");
    assert_mentions(
        &file,
        [
            "size: 7",
            "key: {secret: kept}  # from {env: KEY}",
            "APP: app1",
        ],
    );
    assert!(
        !file.contains("narwhal") && !file.contains("manatee"),
        "{file}"
    );
    site.write("elsewhere/demo.yaml", &file);
    assert_mentions(
        &site.succeed("plan elsewhere/demo.yaml --check"),
        ["takes over 1 edit"],
    );
    assert_eq!(
        site.json::<Value>("up elsewhere/demo.yaml")["job"],
        Value::Null
    );

    // The edit is the file's now, and the secrets are still there.
    site.write("elsewhere/demo.yaml", file.replace("size: 7", "size: 8"));
    site.succeed("up elsewhere/demo.yaml");
    assert_eq!(sizes(&site), ["1", "8"]);
    assert_eq!(site.pids()[0], pids[0]);
    assert_eq!(site.succeed("secret get app1 password"), "narwhal\n");

    site.succeed("export --out elsewhere/demo.yaml");
    assert_eq!(site.problem("export --out demo.yaml").code, "exists");
    let operator = User::with_role(&site, "otto", "default", "operator");
    assert_eq!(operator.outcome("export"), "denied");
}

#[test]
fn client_settings_come_as_a_folder_or_an_archive_with_no_secret() {
    let site = site_with("hostConfig: {b: {size: 2}}");
    site.up();
    let viewer = User::with_role(&site, "vic", "default", "viewer");
    let contents = |folder: &str| {
        let files = BTreeSet::from_iter(files_under(&site.path(folder)));
        Vec::from_iter(files.into_iter().map(|file| site.read(file)))
    };
    let expected = ["size=2\n", "export SIZE='2 MB'\n"];

    let report = viewer.succeed("client app1 --host b --out folder --output json");
    assert_mentions(&report, ["login", "it holds a secret"]);
    assert_eq!(contents("folder")[1..], expected);
    site.succeed("client app1 --host a --out folder");
    assert_ne!(contents("folder")[1..], expected);
    site.write("mine/client.env", "my own");
    assert_eq!(site.problem("client app1 --out mine").code, "exists");
    assert_eq!(contents("mine"), ["my own"]);
    for _ in 0..2 {
        viewer.succeed("client app1 --host b --out app1.tar.gz");
        viewer.succeed("client app1 --host b --out app1.zip");
    }
    Ran::of(site.program("tar").args(["xzf", "app1.tar.gz"])).expect_exit(0);
    assert_eq!(contents("app1"), expected);
    let mut zip = zip::ZipArchive::new(File::open(site.path("app1.zip")).unwrap()).unwrap();
    zip.extract(site.path("unzipped")).unwrap();
    assert_eq!(contents("unzipped/app1"), expected);

    Ran::of(site.program("tar").args(["czf", "mine.tgz", "demo.yaml"])).expect_exit(0);
    assert_eq!(site.problem("client app1 --out mine.tgz").code, "exists");
}

#[test]
fn o10_a_hook_that_prints_secrets_and_fails_gives_none_away() {
    let site = Site::new();
    let hook = "{roleType: IDLE, command: [sh, '${paths.conf}/create']}";
    let own = "[{name: root, recommendExpression: narwhal, visibility: PASSWORD}]";
    site.pack(
        "SQL",
        &format!("{IDLE}\nhooks: {{Create-Database: {hook}}}"),
        own,
    );
    let script = "echo \"as ${service.root} for $HOWDAH_PASSWORD\"
        printf 'denied: %s %s' \"$HOWDAH_PASSWORD\" ${service.root} >&2
        exit 7";
    site.template("SQL", "create", script);
    site.pack(
        "APP",
        "dependencies: [name: SQL]
roles: [name: FILES]
stages:
- type: Bootstrap
  taskGroups: [!<Create-Database> {dbPrefix: meta, dbUserConfig: user, dbPasswordConfig: word}]",
        "[{name: user, recommendExpression: ann}, {name: word, recommendExpression: ''}]",
    );
    site.write("word", "dugong");
    site.cluster(
        "a, b",
        "app1: {pack: APP, config: {word: {file: word}}}\nsql1: {pack: SQL}",
    );

    let mut seen = vec![
        site.run("plan demo.yaml --full --out plan"),
        site.run("up demo.yaml"),
    ];
    assert_mentions(&seen[1].stderr, ["status 7", "denied: ******** ********"]);
    for command in [
        "job retry",
        "job show",
        "job logs",
        "audit",
        "status",
        "config history app1",
        "export",
    ] {
        seen.extend([command, &format!("{command} --output json")].map(|it| site.run(it)));
    }
    let seen = format!(
        "{seen:?}{}{}",
        site.read("plan"),
        site.read("home/server.log")
    );
    assert_mentions(&seen, ["as ******** for ********", "cluster.apply"]);
    let database =
        ["home/howdah.db", "home/howdah.db-wal"].map(|it| fs::read(site.path(it)).unwrap());
    let seen = seen + &String::from_utf8_lossy(&database.concat());
    assert!(!seen.contains("narwhal") && !seen.contains("dugong"));
}
