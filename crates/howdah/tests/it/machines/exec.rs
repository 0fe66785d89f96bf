//! `howdah exec` on a host that is another machine.

use std::fs::{self, File};
use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::small_packs::Demo;
use crate::own_packs::support::assert_mentions;
use crate::site::{Ran, wait_for};

const CLIENT: &str =
    "client: {path: ['${paths.conf}'], env: {GREETING: hello}}\nroles: [name: FILES]";

fn with_services() -> Demo {
    let demo = Demo::on_hosts(&["node1"]);
    demo.pack("OWNED", &format!("user: keeper\n{CLIENT}"), "[]");
    demo.write_template(
        "OWNED",
        "greet.raw",
        "#!/bin/sh\necho $GREETING $(id -un) $(hostname)",
    );
    demo.pack("ROOTED", CLIENT, "[]");
    (demo.apply("owned: {pack: OWNED}, rooted: {pack: ROOTED}")).expect_exit(0);
    demo
}

fn shell(demo: &Demo, script: &str) -> Command {
    let mut command = demo.command("exec owned -- sh -c");
    command.arg(script);
    command
}

#[test]
#[ignore = "needs root: run by cargo xtask lab"]
fn a_command_runs_there_with_this_sides_streams_and_terminal() {
    let demo = with_services();
    assert_eq!(demo.succeed("exec owned -- greet"), "hello keeper node1\n");
    let unknown = demo.run("exec owned -- great").expect_exit(1).stderr;
    assert_mentions(&unknown, ["node1", "`great`", "has greet"]);
    let failed = Ran::of(&mut shell(&demo, "echo out; echo err >&2; exit 7")).expect_exit(7);
    assert_eq!((&*failed.stdout, &*failed.stderr), ("out\n", "err\n"));

    let bytes = Vec::from_iter((0..5_000_000_u32).map(|position| (position % 251) as u8));
    demo.write("bytes", &bytes);
    let mut cat = demo.command("exec owned -- cat /dev/stdin");
    let copy = cat.stdin(File::open(demo.path("bytes")).unwrap()).output();
    assert!(copy.unwrap().stdout == bytes);

    let line = format!(
        "stty rows 31 columns 97; '{}' exec owned -- sh -c 'stty size </dev/tty; exit 5'",
        env!("CARGO_BIN_EXE_howdah")
    );
    let mut on_terminal = demo.program("script");
    on_terminal.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
    assert_mentions(&Ran::of(&mut on_terminal).expect_exit(5).stdout, ["31 97"]);

    demo.succeed("user create ana --no-password");
    demo.succeed("project grant default ana admin");
    let token = demo.succeed("token create --user ana");
    let as_ana = |arguments| Ran::of(demo.command(arguments).env("HOWDAH_TOKEN", token.trim()));
    as_ana("exec owned -- true").expect_exit(0);
    assert_mentions(
        &as_ana("exec rooted -- true").expect_exit(1).stderr,
        ["ana"],
    );
    assert_eq!(demo.succeed("exec rooted -- id -un"), "root\n");
    assert_mentions(&demo.succeed("audit"), ["greet for owned on node1"]);
}

#[test]
#[ignore = "needs root: run by cargo xtask lab"]
fn an_interrupted_command_never_sees_the_end_of_its_input() {
    let demo = with_services();
    let status = interrupted_upload(&demo, |upload| {
        // The process that enters the office is the parent of the real one.
        let children = fs::read_to_string(format!("/proc/{upload}/task/{upload}/children"));
        let pid = Pid::from_raw(children.unwrap().trim().parse().unwrap());
        kill_process(pid.unwrap(), Signal::TERM).unwrap();
    });
    assert_eq!(status, Some(143));

    let agent = demo.status().hosts[0].agent_pid.unwrap();
    let status = interrupted_upload(&demo, |_| drop(demo.there(&format!("kill -9 {agent}"))));
    assert_eq!(status, Some(1));
}

/// The reader stands behind a wrapper, and holds out against SIGTERM.
#[track_caller]
fn interrupted_upload(demo: &Demo, interrupt: impl FnOnce(u32)) -> Option<i32> {
    let script = r#"sh -c 'trap "" TERM; echo $$; cat >/dev/null; touch /tmp/complete'; :"#;
    let mut command = shell(demo, script);
    let mut upload = (command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
    let mut input = upload.stdin.take().unwrap();
    input.write_all(b"the first half").unwrap();
    let mut output = BufReader::new(upload.stdout.take().unwrap()).lines();
    let reader = output.next().unwrap().unwrap();

    interrupt(upload.id());
    let status = upload.wait().unwrap().code();
    wait_for("the command to end", || {
        (demo.there(&format!("ls -d /proc/{reader} || :")).is_empty()).then_some(())
    });
    assert!(!demo.disk("node1", "tmp/complete").exists());
    status
}

#[test]
#[ignore = "needs root: run by cargo xtask lab"]
fn a_host_that_is_away_is_passed_over() {
    let hosts = ["node1", "node2"];
    let demo = Demo::on_hosts(&hosts);
    demo.pack("BOTH", CLIENT, "[]");
    let services = "both: {pack: BOTH, roles: {FILES: [node1, node2]}}";
    demo.apply_to(&hosts, services).expect_exit(0);
    assert_eq!(demo.succeed("exec both -- hostname"), "node1\n");
    demo.cut_power("node1");
    wait_for("the other host to answer", || {
        (demo.run("exec both -- hostname").stdout == "node2\n").then_some(())
    });
}
