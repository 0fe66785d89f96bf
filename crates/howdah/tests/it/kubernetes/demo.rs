//! A cluster of one small service, which reads the same on either runtime.

use std::ops::Deref;

use howdah_protocol::job::RunState;
use howdah_protocol::status::RoleStatus;
use serde_json::{Value, json};

use super::lab::{Kubernetes, REGISTRY};
use crate::site::{Ran, Site, wait_for};

pub(super) const PASSWORD: &str = "narwhal 'horns";

/// It counts its runs, and crashes on a file `crash`. It is not ready while there is a file
/// `held`, which a new run makes of `held-next`.
const APP: &str = r#"
    dockerImage: busybox:lab
    rollingRestart: true
    env: {PASSWORD: "${service.password}", MOOD: "${service.mood}"}
    client: {path: ["${paths.conf}"], env: {DATA: "${paths.data}", PASSWORD: "${service.password}"}}
    roles:
    - name: APP
      dataDirs: ["${paths.data}"]
      command:
      - sh
      - -c
      - |
        trap 'exit 0' TERM
        trap 'rm -f up' EXIT
        [ ! -e held-next ] || mv held-next held
        echo "$MOOD" >> runs
        echo "run $(wc -l < runs) is $MOOD, with $PASSWORD"
        [ "$MOOD" != broken ] || exit 9
        touch up
        until rm crash 2> /dev/null; do sleep 0.2; done
        echo crashing >&2
        exit 3
      readinessProbe:
        probe: !<exec> {command: [sh, -c, 'cd "$0" && test -e up && test ! -e held', "${paths.data}"]}
        periodSeconds: 1
        timeoutSeconds: 10
        failureThreshold: 1
      resources: {requestsMemoryKey: memory}
      settleSeconds: 1"#;
const ITEMS: &str = "[{name: password}, {name: mood, recommendExpression: fine}, \
                     {name: memory, recommendExpression: '-1'}]";

pub(super) struct Demo<'a> {
    site: &'a Site,
    /// The cluster file down to its services.
    header: String,
}

impl<'a> Demo<'a> {
    pub(super) fn as_processes(site: &'a Site, hosts: &[&str]) -> Self {
        Self::new(site, hosts, "process")
    }

    pub(super) fn as_pods(lab: &'a Kubernetes, nodes: &[&str]) -> Self {
        lab.install();
        let runtime = format!("kubernetes\nkubernetes: {{registry: '{REGISTRY}'}}");
        Self::new(lab, nodes, &runtime)
    }

    fn new(site: &'a Site, hosts: &[&str], runtime: &str) -> Self {
        site.pack("APP", APP, ITEMS);
        site.write("packs/APP/1/templates/greet.raw", "#!/bin/sh\necho hello");
        site.write("password", PASSWORD);
        let hosts = Value::from_iter(hosts.iter().map(|host| json!({"name": host})));
        let header = format!("name: demo\npacks: [packs]\nruntime: {runtime}\nhosts: {hosts}\n");
        Self { site, header }
    }

    pub(super) fn declare(&self, services: &Value) {
        let header = &self.header;
        self.write("demo.yaml", format!("{header}services: {services}\n"));
    }

    pub(super) fn apply(&self, services: &Value) -> Ran {
        self.declare(services);
        self.run("up demo.yaml --yes")
    }

    /// The one service `sid`, healthy on these hosts.
    #[track_caller]
    pub(super) fn deploy(&self, sid: &str, hosts: &[&str]) {
        self.apply(&app(sid, hosts)).expect_exit(0);
        self.succeed("status --check");
    }

    /// Runs a script where the role does, in its data directory.
    pub(super) fn shell(&self, sid: &str, host: &str, script: &str) -> Ran {
        let mut command = self.command(&format!("exec {sid} --host {host} -- sh -c"));
        Ran::of(command.arg(format!("cd \"$DATA\" && {script}")))
    }

    /// The mood of each run so far.
    #[track_caller]
    pub(super) fn runs_on(&self, sid: &str, host: &str) -> Vec<String> {
        let runs = self.shell(sid, host, "cat runs").expect_exit(0).stdout;
        runs.lines().map(String::from).collect()
    }

    #[track_caller]
    pub(super) fn await_run(&self, sid: &str, host: &str, number: usize) {
        wait_for("another run", || {
            let runs = self.shell(sid, host, "cat runs").stdout;
            (runs.lines().count() == number).then_some(())
        });
    }

    #[track_caller]
    pub(super) fn await_role(&self, host: &str, is_so: impl Fn(&RoleStatus) -> bool) -> RoleStatus {
        wait_for("the role's status to change", || {
            Some(self.role("APP", host)).filter(&is_so)
        })
    }

    #[track_caller]
    pub(super) fn await_health(&self) {
        wait_for("the cluster to be healthy", || {
            (self.run("status --check").exit == Some(0)).then_some(())
        });
    }

    /// The message of the latest job's first failed task.
    #[track_caller]
    pub(super) fn failure(&self) -> String {
        self.tasks(RunState::Failed)[0].message.clone().unwrap()
    }

    /// For a process of the site, whose ids may not be those that the test sees.
    #[track_caller]
    pub(super) fn signal(&self, pid: u32, signal: &str) {
        let mut kill = self.program("sh");
        Ran::of(kill.args(["-c", &format!("kill -s {signal} {pid}")])).expect_exit(0);
    }
}

impl Deref for Demo<'_> {
    type Target = Site;

    fn deref(&self) -> &Site {
        self.site
    }
}

/// The `services` of a cluster file.
pub(super) fn app(sid: &str, hosts: &[&str]) -> Value {
    let config = json!({"password": {"file": "password"}});
    json!({sid: {"pack": "APP", "roles": {"APP": hosts}, "config": config}})
}
