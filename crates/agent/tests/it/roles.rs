use std::fs;
use std::process::Command;

use howdah_agent::state_dir;
use howdah_model::{Digest, MASK};
use howdah_protocol::link::{Answer, Question, RoleLog, ToAgent};
use howdah_protocol::role::RoleState;
use howdah_protocol::runtime::LogRequest;
use howdah_protocol::task::Directive;
use rustix::process::Signal;
use serde_json::Value;

use crate::lab::{
    AWAIT_GO, Lab, ROLE, SECRET, SERVE, eventually, is_alive, limit_file_size, parent, signal,
    status_field,
};

const STRAY: &str = r#"(setsid sh -c 'trap "" TERM; echo $$ > stray; exec sleep 600' &)"#;

fn role_log(lab: &mut Lab, tail: usize, cursor: Option<String>) -> RoleLog {
    match lab.ask(Question::RoleLog {
        role: ROLE,
        request: LogRequest {
            tail,
            cursor,
            patterns: Vec::new(),
        },
    }) {
        Answer::RoleLog(log) => log,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_role_is_started_kept_replaced_stopped_and_removed() {
    let mut lab = Lab::start();
    let first = lab.start_role(SERVE);
    assert_eq!(lab.start_role(SERVE), first);
    assert_eq!(lab.role().launched, Some(lab.launch(SERVE).revision));

    let second = lab.start_role(&format!("{STRAY}; {SERVE}"));
    assert!(!is_alive(first) && is_alive(second));
    let stray = lab.await_pid("stray");
    lab.run([Directive::StopRole { role: ROLE }]).succeeded();
    let report = lab.role();
    assert_eq!(
        (report.state, report.pid, report.launched),
        (RoleState::Stopped, None, None)
    );
    assert!(!is_alive(second) && !is_alive(stray));

    lab.run([Directive::StartLastGood {
        role: ROLE,
        except: None,
    }])
    .succeeded();
    let third = lab.role().pid.unwrap();
    let remove = Directive::RemoveRole { role: ROLE };
    lab.run([remove.clone(), remove]).succeeded();
    assert!(lab.roles.is_empty() && !is_alive(third) && lab.path("log/web.log").exists());
    assert_eq!(lab.restart_agent().roles, []);
}

#[test]
fn a_role_that_answers_and_exits_before_it_settles_fails_its_start() {
    let mut lab = Lab::start();
    let good = lab.start_role(SERVE);
    let script =
        format!(r#"({SERVE}) & echo $! > stray; {AWAIT_GO}; echo "bad $PASSWORD"; exit 7"#);
    let mut launch = lab.launch(&script);
    launch.settle_seconds = 600;
    let order = lab.begin(lab.start_steps(launch));
    lab.await_log(&order, "not settled");
    lab.write("go", "");
    lab.finish(&order)
        .failed_with(&["WEB of web1", "status 7", &format!("bad {MASK}")]);
    assert!(!is_alive(good) && !is_alive(lab.await_pid("stray")));
    assert!(!lab.read("log/web.log").contains(SECRET));
    for report in [lab.role(), lab.restart_agent().roles.remove(0)] {
        assert_eq!(
            (report.state, report.pid, report.launched),
            (RoleState::Failed, None, None)
        );
    }

    lab.run([Directive::StartLastGood {
        role: ROLE,
        except: None,
    }])
    .succeeded();
    assert_eq!(lab.role().launched, Some(lab.launch(SERVE).revision));
}

#[test]
fn a_killed_role_returns_with_growing_pauses_and_no_strays_even_without_an_agent() {
    let mut lab = Lab::start();
    let first = lab.start_role(&format!("{STRAY}; echo $$ > pid; {SERVE}"));
    let stray = lab.await_pid("stray");
    signal(first, Signal::KILL);
    lab.await_role(|role| role.state == RoleState::Failed && !role.ready && role.pid.is_none());
    let second = lab.await_role(|role| role.ready);
    assert_eq!(second.restarts, 1);
    assert!(!is_alive(stray));

    lab.kill_agent();
    fs::remove_file(lab.path("pid")).unwrap();
    signal(second.pid.unwrap(), Signal::KILL);
    let third = lab.await_pid("pid");
    lab.start_agent();
    let report = lab.await_role(|role| role.ready);
    assert_eq!((report.pid, report.restarts), (Some(third), 2));
    let log = lab.read("log/web.log");
    for note in [
        "SIGKILL",
        "restarting in 1s",
        "restarting in 2s",
        &format!("launched process {third}"),
    ] {
        assert!(log.contains(note), "{note} in {log}");
    }
}

#[test]
fn a_restarted_agent_adopts_a_role_and_probes_it_before_its_hello() {
    let mut lab = Lab::start();
    lab.start_role(SERVE);
    let before = lab.role();
    assert_eq!(lab.restart_agent().roles, std::slice::from_ref(&before));
    lab.kill_agent();
    lab.write("ill", "");
    let report = lab.start_agent().roles.remove(0);
    assert_eq!(
        (report.state, report.ready, report.pid),
        (RoleState::Running, false, before.pid)
    );
    assert!(report.reason.unwrap().contains("503"));
}

#[test]
fn an_agent_killed_during_a_start_goes_on_with_the_same_process() {
    for (ending, succeeds) in [(SERVE, true), ("exit 9", false)] {
        let mut lab = Lab::start();
        let launch = lab.launch(&format!("echo $$ >> pid; {AWAIT_GO}; {ending}"));
        let order = lab.begin(lab.start_steps(launch));
        let pid = lab.await_pid("pid");
        let supervisor = parent(pid);
        lab.kill_agent();
        if !succeeds {
            lab.write("go", "");
            eventually("the supervisor's end", || !is_alive(supervisor));
        }
        lab.start_agent();
        lab.send(ToAgent::Run(order.clone()));
        lab.await_log(&order, "restarted");
        lab.write("go", "");
        if succeeds {
            lab.finish(&order).succeeded();
            assert_eq!(lab.role().pid, Some(pid));
        } else {
            lab.finish(&order).failed_with(&["status 9"]);
        }
        assert_eq!(lab.await_pid("pid"), pid);
    }
}

#[test]
fn a_cancelled_start_leaves_the_role_to_come_up() {
    let mut lab = Lab::start();
    let order = lab.begin(lab.start_steps(lab.launch(&format!("{AWAIT_GO}; {SERVE}"))));
    lab.await_log(&order, &format!("nothing listens on {}", lab.address));
    lab.cancel(&order);
    let pid = lab.role().pid;
    assert_eq!(lab.role().state, RoleState::Starting);
    lab.write("go", "");
    assert_eq!(lab.await_role(|role| role.ready).pid, pid);
}

#[test]
fn a_role_whose_supervisor_is_killed_is_stopped_before_it_is_started_again() {
    for agent_is_away in [false, true] {
        let mut lab = Lab::start();
        lab.write("pid", "none");
        // Each launch tells whether the one before it is still there.
        let check = r#"grep -s 'State:.[^Z]' "/proc/$(cat pid)/status" >> overlaps; echo $$ > pid"#;
        let first = lab.start_role(&format!("{check}; {STRAY}; {SERVE}"));
        let stray = lab.await_pid("stray");
        if agent_is_away {
            lab.kill_agent();
        }
        signal(parent(first), Signal::KILL);
        if agent_is_away {
            lab.start_agent();
        }
        let report = lab.await_role(|role| role.ready && role.pid != Some(first));
        assert_eq!(report.restarts, 1);
        assert!(!is_alive(first) && !is_alive(stray));
        assert_eq!(lab.read("overlaps"), "");
    }
}

const STATUS: &str = "supervisors/1/status.json";

fn saved_status(lab: &Lab) -> Value {
    serde_json::from_slice(&fs::read(state_dir(lab.root()).join(STATUS)).unwrap()).unwrap()
}

/// Saves `status` with the pid of a new process, which began later or in another boot.
fn hand_pids_to_a_stranger(lab: &Lab, mut status: Value, same_boot: bool) -> std::process::Child {
    let stranger = Command::new("sleep").arg("60").spawn().unwrap();
    let stat = fs::read_to_string(format!("/proc/{}/stat", stranger.id())).unwrap();
    let started: u64 = stat.split(' ').nth(21).unwrap().parse().unwrap();
    for process in ["supervisor", "child"] {
        status[process]["pid"] = stranger.id().into();
        status[process]["started"] = (started - u64::from(same_boot)).into();
        if !same_boot {
            status[process]["boot"] = "an earlier boot".into();
        }
    }
    fs::write(state_dir(lab.root()).join(STATUS), status.to_string()).unwrap();
    stranger
}

#[test]
fn o13_after_a_reboot_the_role_returns_and_the_new_owner_of_its_pid_is_left_alone() {
    for same_boot in [false, true] {
        let mut lab = Lab::start();
        let role = lab.start_role(SERVE);
        lab.kill_agent();
        signal(parent(role), Signal::KILL);
        signal(role, Signal::KILL);
        eventually("the role's end", || !is_alive(role));

        let mut stranger = hand_pids_to_a_stranger(&lab, saved_status(&lab), same_boot);

        assert_ne!(lab.start_agent().roles[0].pid, Some(stranger.id()));
        lab.await_role(|role| role.ready);
        lab.run([Directive::StopRole { role: ROLE }]).succeeded();
        assert_eq!(stranger.try_wait().unwrap(), None);
        stranger.kill().unwrap();
        stranger.wait().unwrap();
    }
}

#[test]
fn o13_a_stopped_role_whose_pid_is_reused_reads_as_stopped_and_signals_nobody() {
    let mut lab = Lab::start();
    lab.start_role(SERVE);
    let status = saved_status(&lab);
    lab.run([Directive::StopRole { role: ROLE }]).succeeded();
    lab.kill_agent();
    let mut stranger = hand_pids_to_a_stranger(&lab, status, false);

    let report = lab.start_agent().roles.remove(0);
    assert_eq!((report.state, report.pid), (RoleState::Stopped, None));
    lab.run([Directive::RemoveRole { role: ROLE }]).succeeded();
    assert_eq!(stranger.try_wait().unwrap(), None);
    stranger.kill().unwrap();
    stranger.wait().unwrap();
}

#[test]
fn a_log_is_rotated_within_bounds_by_a_small_supervisor_and_can_be_followed() {
    let mut lab = Lab::start();
    lab.write("mebibyte", &format!("{}\n", "x".repeat(8191)).repeat(128));
    let flood = |count| {
        format!(
            "{AWAIT_GO}; rm go; for n in $(seq {count}); do cat mebibyte; done; echo done {count}"
        )
    };
    let role = lab.start_role(&format!("({}; {}) & {SERVE}", flood(12), flood(55)));
    let mut cursor = role_log(&mut lab, 0, None).cursor;
    lab.write("go", "");
    let mut lines = Vec::new();
    eventually("the first flood", || {
        let more = role_log(&mut lab, 0, Some(cursor.clone()));
        cursor = more.cursor;
        lines.extend(more.lines);
        lines.last().is_some_and(|line| line == "done 12")
    });
    assert_eq!(
        lines.iter().filter(|line| line.len() == 8191).count(),
        12 * 128
    );

    lab.write("go", "");
    eventually("the second flood", || {
        role_log(&mut lab, 1, None).lines == ["done 55"]
    });
    let files = fs::read_dir(lab.path("log")).unwrap();
    let sizes = Vec::from_iter(files.map(|file| file.unwrap().metadata().unwrap().len()));
    assert!(
        sizes.len() == 5 && sizes.iter().all(|&size| size < 11 << 20),
        "{sizes:?}"
    );
    let own_kilobytes: u64 = status_field(parent(role), "RssAnon")
        .unwrap()
        .parse()
        .unwrap();
    assert!(own_kilobytes < 2000, "{own_kilobytes}");
}

#[test]
fn a_log_that_cannot_be_written_does_not_end_the_role() {
    let mut lab = Lab::start();
    let chatter =
        format!("({AWAIT_GO}; seq 100000; touch flooded; while echo tick; do sleep 0.05; done) &");
    let role = lab.start_role(&format!("{chatter} {SERVE}"));
    limit_file_size(parent(role), Some(1000));
    lab.write("go", "");
    eventually("the flood", || lab.path("flooded").exists());
    limit_file_size(parent(role), None);
    eventually("the log to go on", || {
        lab.read("log/web.log").contains("\ntick\n")
    });
    assert!(lab.read("log/web.log").contains("could not be written") && is_alive(role));
}

#[test]
fn a_role_that_crashes_when_no_file_can_be_created_returns_and_is_reported() {
    let mut lab = Lab::start();
    let first = lab.start_role(SERVE);
    // Directories take the places of the drafts through which these records are replaced.
    for record in ["status.json", "came-up.json"] {
        let draft = format!("supervisors/1/.howdah-draft-{}", Digest::of(record).short());
        fs::create_dir(state_dir(lab.root()).join(draft)).unwrap();
    }
    signal(first, Signal::KILL);
    let report = lab.await_role(|role| role.ready && role.pid != Some(first));
    assert_eq!(report.restarts, 1);
}

#[test]
fn a_stop_that_a_killed_agent_began_is_reported_and_finished() {
    let mut lab = Lab::start();
    let mut launch = lab.launch(&format!("trap 'touch asked' TERM; ({SERVE}) & {AWAIT_GO}"));
    launch.stop_seconds = 600;
    lab.run(lab.start_steps(launch)).succeeded();
    lab.begin([Directive::StopRole { role: ROLE }]);
    eventually("SIGTERM", || lab.path("asked").exists());
    let state = lab.restart_agent().roles[0].state;
    lab.write("go", "");
    assert_eq!(state, RoleState::Stopping);
    lab.await_role(|role| role.state == RoleState::Stopped);
}
