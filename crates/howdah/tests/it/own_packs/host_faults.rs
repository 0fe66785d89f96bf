//! What goes wrong on machines: a full disk, and clocks that are wrong.

use std::ffi::OsString;
use std::io::{BufRead as _, BufReader};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use howdah_protocol::data::DataState;
use howdah_protocol::host::HostState;

use super::joined::Leaving;
use super::quarantine::{VAULT, VAULT_ITEMS};
use super::support::{Background, IDLE, assert_mentions};
use crate::site::{Ran, Site, wait_for};

/// A mount namespace of the test's own, which ends with it.
struct Mounts(Child);

impl Mounts {
    fn new() -> Self {
        let mut holder = Command::new("unshare");
        holder.args(["--user", "--map-root-user", "--mount"]);
        holder.args(["sh", "-c", "echo ready; read -r _"]);
        let holder = holder.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut holder = holder.spawn().unwrap();
        let mut lines = BufReader::new(holder.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "ready");
        Self(holder)
    }

    fn entrance(&self) -> Vec<OsString> {
        let target = format!("--target={}", self.0.id());
        let words = [
            "nsenter",
            &target,
            "--user",
            "--mount",
            "--preserve-credentials",
            "--wd=.",
        ];
        words.map(OsString::from).into()
    }
}

impl Drop for Mounts {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        let _ = self.0.wait();
    }
}

#[test]
fn o9_on_a_full_disk_a_change_fails_with_the_old_files_intact_and_works_on_retry() {
    let mounts = Mounts::new();
    let site = Site::behind(mounts.entrance());
    let shell = |script: &str| {
        let script = format!("cd \"$HOWDAH_HOME\"/hosts/demo/a && {script}");
        Ran::of(site.program("sh").args(["-c", &script]))
    };
    site.pack("WEB", IDLE, "[{name: greeting, recommendExpression: old}]");
    site.template("WEB", "web.cfg", "${service.greeting}\n");
    site.cluster("a", "web1: {pack: WEB}");
    site.succeed("plan demo.yaml");
    fs::create_dir_all(site.path("home/hosts/demo/a")).unwrap();
    shell("mount -t tmpfs -o size=2m full \"$PWD\"").expect_exit(0);
    site.up();
    let (agents, roles) = (site.agent_pids(), site.pids());

    assert_mentions(&shell("cat /dev/zero > filler").stderr, ["No space left"]);
    site.cluster("a", "web1: {pack: WEB, config: {greeting: new}}");
    let failure = site.fail("up demo.yaml");
    assert_mentions(&failure, ["cannot write", "No space left on device"]);
    assert_eq!(
        shell("ls -A etc/web1/conf; cat etc/web1/conf/*").stdout,
        "web.cfg\nold\n"
    );
    assert_eq!(site.pids(), roles);
    site.succeed("status --check");

    shell("rm filler").expect_exit(0);
    site.succeed("job retry");
    assert_eq!(shell("cat etc/web1/conf/web.cfg").stdout, "new\n");
    assert_eq!(site.agent_pids(), agents);
    site.succeed("plan demo.yaml --check");
    site.succeed("down");
    shell("here=$PWD; cd /; umount \"$here\"").expect_exit(0);
}

#[test]
fn a_quarantine_stays_on_its_disk_spares_other_mounts_and_waits_for_a_disk_that_is_away() {
    let mounts = Mounts::new();
    let site = Site::behind(mounts.entrance());
    let shell = |script: &str| {
        // The working directory that it inherits lies outside the namespace.
        let script = format!("cd \"${{HOWDAH_HOME%/*}}\"; {script}");
        let ran = Ran::of(site.program("sh").args(["-ec", &script]));
        ran.expect_exit(0).stdout
    };
    shell("mkdir disk data; mount -t tmpfs -o size=1m disk disk; mount --bind disk data");
    // Before Linux 6.6, a tmpfs takes no label.
    let marker = "deleteOpCleanDirs: {fromConfig: [{key: dir, featureFile: data}]}";
    let pack = VAULT.replace("settleSeconds", &format!("{marker}\n      settleSeconds"));
    site.pack("VAULT", &pack, VAULT_ITEMS);
    let dir = site.path("data");
    let vault = format!(
        "vault1: {{pack: VAULT, roles: {{VAULT: a}}, config: {{dir: '{}'}}}}",
        dir.display()
    );
    site.cluster("a", &vault);
    site.up();

    // Nor is a disk that is away copied as if it were empty.
    site.succeed("service stop vault1");
    shell("umount data");
    site.cluster("a, b", "vault1: {pack: VAULT, roles: {VAULT: b}}");
    assert_mentions(&site.fail("up demo.yaml --yes"), ["disk may be missing"]);
    shell("mount --bind disk data");
    site.cluster("a", &vault);
    site.succeed("up demo.yaml --yes");

    // Nor does it pass for deleted.
    site.cluster("a", "{}");
    site.succeed("up demo.yaml --yes");
    shell("umount data");
    let ran = site.run("data delete vault1 --host a --yes").expect_exit(3);
    assert_mentions(&ran.stderr, ["data is missing, so nothing was deleted"]);
    shell("mount --bind disk data");

    shell("mkdir -p data/sub/other; mount -t tmpfs -o size=1m other data/sub/other");
    shell("echo theirs > data/sub/other/file; echo ours > data/sub/file");
    site.succeed("data delete vault1 --host a --yes");
    assert_eq!(
        shell("ls data/sub; cat data/sub/other/file"),
        "other\ntheirs\n"
    );
    assert_eq!(shell("cat disk/.howdah-quarantine-1/sub/file"), "ours\n");

    shell("umount -R data");
    assert_mentions(
        &site.fail("data purge vault1 --yes"),
        ["disk", "is missing"],
    );
    assert_mentions(&site.fail("restore vault1"), ["nothing was restored"]);
    let records = shell("cat \"$HOWDAH_HOME\"/hosts/demo/a/var/lib/howdah-agent/quarantine/*");
    assert!(
        !records.contains(r#""held""#),
        "its time runs on: {records}"
    );
    shell("mount --bind disk data");
    site.succeed("job retry");
    assert_eq!(shell("cat data/data data/sub/file"), "formatted\nours\n");
}

/// Lets the site's file `NAME.clock` move the date that a command sees, at any time.
fn with_clock(site: &Site, name: &str, arguments: &str) -> Command {
    let library = env::var_os("HOWDAH_FAKETIME").expect("cargo xtask test sets HOWDAH_FAKETIME");
    let mut command = site.command(arguments);
    command
        .env("LD_PRELOAD", library)
        .env(
            "FAKETIME_TIMESTAMP_FILE",
            site.path(&format!("{name}.clock")),
        )
        .envs([("FAKETIME_NO_CACHE", "1"), ("DONT_FAKE_MONOTONIC", "1")]);
    command
}

fn set_clock(site: &Site, name: &str, offset: &str) {
    site.write("next.clock", offset);
    fs::rename(site.path("next.clock"), site.path(&format!("{name}.clock"))).unwrap();
}

/// Waits until hosts `a` and `b` are so many minutes ahead of the server.
#[track_caller]
fn await_skews(site: &Site, minutes: [Option<i64>; 2]) {
    wait_for("the skews", || {
        let hosts = site.status().hosts.into_iter();
        let skews = hosts.map(|host| Some((host.clock_skew_seconds? + 30).div_euclid(60)));
        skews.eq(minutes).then_some(())
    });
}

#[test]
fn o12_clocks_that_jump_or_lag_give_a_warning_and_end_nothing() {
    const YEAR: i64 = 366 * 24 * 60;
    let site = Site::new();
    for (name, offset) in [("server", "+0"), ("a", "+0"), ("b", "-10m")] {
        set_clock(&site, name, offset);
    }
    let server = Background::of(&mut with_clock(
        &site,
        "server",
        "server --listen 127.0.0.1:0",
    ));
    server.wait_for_text("listening at");
    let _leaving = Leaving(&site);
    let _agents = [("a", "127.0.0.2"), ("b", "127.0.0.3")].map(|(name, address)| {
        site.token(name);
        Ran::of(&mut site.joining(name, &format!("--address {address}"))).expect_exit(0);
        let agent = Background::of(&mut with_clock(
            &site,
            name,
            &format!("agent --root {name}"),
        ));
        site.wait_until(name, HostState::Connected);
        agent
    });
    site.pack("IDLE", IDLE, "[]");
    let idle = "idle1: {pack: IDLE, roles: {IDLE: [a, b]}}";
    site.cluster(
        "a, b",
        &format!("{idle}\nold: {{pack: IDLE, roles: {{IDLE: a}}}}"),
    );
    site.up();
    site.write("a/var/lib/old/data", "precious");
    site.cluster("a, b", idle);
    site.succeed("up demo.yaml --yes");
    site.succeed("data delete old --yes");
    let roles = site.pids();

    await_skews(&site, [None, Some(-10)]);
    assert_mentions(
        &site.succeed("status --check"),
        ["b: its clock is", "behind the server's"],
    );
    assert_mentions(&site.run("host check b").stdout, ["behind the server's"]);

    set_clock(&site, "server", "+366d");
    await_skews(&site, [Some(-YEAR), Some(-YEAR - 10)]);
    site.succeed("status --check");
    site.succeed("plan demo.yaml --check");
    set_clock(&site, "server", "+0");
    await_skews(&site, [None, Some(-10)]);

    // Nor does a week's quarantine end when its own host's clock jumps.
    set_clock(&site, "a", "+30d");
    assert_eq!(site.data_states(), [DataState::Quarantined]);
    assert_mentions(&site.succeed("data list"), ["erased in 6 days"]);
    site.succeed("status --check");
    assert_eq!(site.pids(), roles);
    site.succeed("restore old");
    assert_eq!(site.read("a/var/lib/old/data"), "precious");
}
