use std::fs;
use std::os::unix::fs::PermissionsExt;

use howdah_agent::{AgentError, running_pid, state_dir, stop_everything};
use howdah_protocol::link::{Outcome, ToAgent};
use howdah_protocol::role::RoleState;
use rustix::process::Signal;

use crate::lab::{AWAIT_GO, Lab, SERVE, eventually, is_alive, parent, signal};

#[test]
fn only_one_agent_runs_under_a_root() {
    let mut lab = Lab::start();
    assert_eq!(running_pid(lab.root()), Some(lab.agent_pid()));
    let mode = fs::metadata(state_dir(lab.root()))
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o700);
    let second = lab.agent_command().output().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("AlreadyRunning"));
    assert!(matches!(
        stop_everything(lab.root()),
        Err(AgentError::AlreadyRunning { .. })
    ));
    lab.kill_agent();
    assert_eq!(running_pid(lab.root()), None);
}

#[test]
fn the_greeting_tells_the_facts() {
    let told = Lab::start().reconnect().facts.unwrap();
    assert!(told.platform.is_some());
    assert_eq!(told.platform, howdah_agent::gather_facts().platform);
}

#[test]
fn an_outcome_and_its_log_are_kept_until_stored() {
    let mut lab = Lab::start();
    let order = lab.begin([lab.script("echo ran | tee -a runs")]);
    let log = lab.finish(&order).succeeded();
    for recover in [Lab::reconnect, Lab::restart_agent] {
        assert_eq!(
            recover(&mut lab).attempts,
            std::slice::from_ref(&order.attempt)
        );
        assert_eq!(lab.carry_out(&order).succeeded(), log);
    }
    assert_eq!(lab.read("runs"), "ran\n");

    lab.send(ToAgent::Stored {
        attempt: order.attempt,
    });
    for folder in ["attempts", "commands"] {
        let folder = state_dir(lab.root()).join(folder);
        eventually("the clean-up", || {
            fs::read_dir(&folder).unwrap().count() == 0
        });
    }
    assert_eq!(lab.reconnect().attempts, []);
}

#[test]
fn an_order_that_was_cancelled_before_it_came_does_nothing() {
    let mut lab = Lab::start();
    let order = lab.order([lab.script("touch ran")]);
    lab.cancel(&order);
    assert_eq!(lab.carry_out(&order).outcome, Outcome::Cancelled);
    assert!(!lab.path("ran").exists());
}

#[test]
fn a_new_order_of_a_lower_generation_is_refused_but_a_resumed_one_is_not() {
    let mut lab = Lab::start();
    let old = lab.begin([lab.script(&format!("echo waiting; {AWAIT_GO}"))]);
    lab.await_log(&old, "waiting");
    let mut new = lab.order([lab.script("true")]);
    new.generation = 5;
    lab.carry_out(&new).succeeded();
    lab.restart_agent();
    lab.run([lab.script("touch ran")])
        .failed_with(&["generation 1", "reached 5"]);
    assert!(!lab.path("ran").exists());
    lab.write("go", "");
    lab.carry_out(&old).succeeded();
}

#[test]
fn a_silent_server_is_given_up_and_dialled_again() {
    let mut lab = Lab::start();
    assert_eq!(lab.accept().pid, lab.agent_pid());
}

#[test]
fn a_shutdown_stops_tasks_and_roles_for_good() {
    let mut lab = Lab::start();
    let role = lab.start_role(SERVE);
    let supervisor = parent(role);
    let order = lab.begin([lab.script("echo $$ > pid; exec sleep 600")]);
    let command = lab.await_pid("pid");
    lab.send(ToAgent::Shutdown);
    assert_eq!(lab.finish(&order).outcome, Outcome::Cancelled);
    lab.await_role(|role| role.state == RoleState::Stopped);
    assert!(lab.await_agent_exit().success());
    assert!(!is_alive(role) && !is_alive(command));
    eventually("the supervisor's end", || !is_alive(supervisor));
    assert_eq!(lab.start_agent().roles[0].state, RoleState::Stopped);
}

#[test]
fn a_signal_leaves_processes_running_until_everything_is_stopped() {
    let mut lab = Lab::start();
    let role = lab.start_role(SERVE);
    lab.begin([lab.script("echo $$ > pid; exec sleep 600")]);
    let command = lab.await_pid("pid");
    signal(lab.agent_pid(), Signal::TERM);
    assert!(lab.await_agent_exit().success());
    assert!(is_alive(role) && is_alive(command));

    // An orphan is stopped too.
    signal(parent(role), Signal::KILL);
    stop_everything(lab.root()).unwrap();
    assert!(!is_alive(role) && !is_alive(command));
    assert_eq!(lab.start_agent().roles[0].state, RoleState::Stopped);
}

#[test]
fn supervisors_start_after_the_program_on_disk_was_replaced() {
    let mut lab = Lab::start();
    lab.run([lab.script(r#"cp "$FIXTURE" howdah"#)]).succeeded();
    lab.program = lab.path("howdah");
    lab.restart_agent();
    fs::remove_file(&lab.program).unwrap();
    lab.write("howdah", "half a build");
    lab.start_role(SERVE);
}
