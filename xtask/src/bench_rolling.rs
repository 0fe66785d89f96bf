//! Times rolling restarts against what the roles themselves take.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context as _, Result};
use serde_json::Value;

use crate::bench::{Home, report};
use crate::shell::Run as _;

const CLUSTERS: [(&str, &[&str]); 2] = [
    ("examples/hadoop.yaml", &["zookeeper1", "hdfs1"]),
    ("examples/kafka.yaml", &["kafka1"]),
];
const REPEATS: usize = 3;
const TARGET: f64 = 1.1;

/// One `howdah service restart`, in seconds.
#[derive(Default)]
struct Timing {
    command: f64,
    /// The stages after the last turn, which wait for health and run the smoke test.
    verification: f64,
    /// From the order to stop a process to its end, and from its launch until it has settled.
    stops_and_starts: f64,
    /// Until the check begins that finds a role in step with its peers.
    catching_up: f64,
    /// That check, during which the role may still be catching up.
    last_checks: f64,
    /// The tasks that pass a role's work on, which other programs do as part of their stop.
    hand_overs: f64,
}

impl Timing {
    fn ratio(&self) -> f64 {
        let own = self.stops_and_starts + self.catching_up + self.last_checks + self.hand_overs;
        (self.command - self.verification) / own
    }

    /// Whatever is in doubt counts against Howdah.
    fn strictest_ratio(&self) -> f64 {
        self.command / (self.stops_and_starts + self.catching_up)
    }

    fn add_task(&mut self, task: &Value, log: &[&Value]) -> Result<()> {
        let (start, end) = (seconds(&task["startedAt"])?, seconds(&task["finishedAt"])?);
        let title = task["title"].as_str().unwrap_or_default();
        let position = |prefix: &str| {
            let says_so = |line: &&Value| {
                line["text"]
                    .as_str()
                    .is_some_and(|it| it.starts_with(prefix))
            };
            let found = log.iter().position(says_so);
            found.with_context(|| format!("`{title}` has not logged `{prefix}`"))
        };
        let time = |position: usize| seconds(&log[position]["at"]);
        if title.starts_with("Restart ") {
            let (stop, launch, ready) = (
                position("Stopping ")?,
                position("Starting ")?,
                position("Ready")?,
            );
            self.stops_and_starts += time(stop + 1)? - time(stop)? + time(ready)? - time(launch)?;
        } else if title.ends_with(" to catch up") {
            // A gate keeps only the log of its last try.
            let last_try = time(position("Running ")?)?;
            self.catching_up += last_try - start;
            self.last_checks += end - last_try;
        } else if title.starts_with("Hand over ") {
            self.hand_overs += end - start;
        }
        Ok(())
    }

    fn print(&self) {
        for (what, seconds) in [
            ("  The whole command", self.command),
            ("  Health and smoke test", self.verification),
            ("  Stop, start and settle", self.stops_and_starts),
            ("  Catching up", self.catching_up),
            ("  The checks that passed", self.last_checks),
            ("  Hand-overs", self.hand_overs),
        ] {
            report(what, seconds, "s", None);
        }
        report(
            "  Restart to roles' own time",
            self.ratio(),
            "x",
            Some(TARGET),
        );
        report(
            "  The same, at its strictest",
            self.strictest_ratio(),
            "x",
            None,
        );
    }
}

pub(crate) fn run(binary: PathBuf) -> Result<()> {
    for (file, services) in CLUSTERS {
        eprintln!("Deploying {file}, then restarting each service {REPEATS} times");
        let home = Home::new(binary.clone())?;
        home.command(&["up", file]).read()?;
        for service in services {
            let timings = (0..REPEATS).map(|_| time_restart(&home, service));
            let mut timings = timings.collect::<Result<Vec<_>>>()?;
            timings.sort_by(|one, other| one.ratio().total_cmp(&other.ratio()));
            println!("{service}, the run with the median ratio");
            timings[REPEATS / 2].print();
        }
    }
    Ok(())
}

fn time_restart(home: &Home, service: &str) -> Result<Timing> {
    let start = Instant::now();
    home.command(&["service", "restart", service]).read()?;
    let command = start.elapsed().as_secs_f64();
    let job = home.command(&["job", "show"]).read_json()?;
    let log = home.command(&["job", "logs"]).read_json()?;

    let groups = || list(&job["stages"]).flat_map(|stage| list(&stage["taskGroups"]));
    let turns = groups().filter(|group| group["roll"].is_string());
    let tasks = Vec::from_iter(turns.flat_map(|turn| list(&turn["tasks"])));
    let last = tasks.last().context("the job has no turn")?;
    let mut timing = Timing {
        command,
        verification: seconds(&job["finishedAt"])? - seconds(&last["finishedAt"])?,
        ..Timing::default()
    };
    for task in tasks {
        let own = list(&log).filter(|line| line["task"] == task["id"]);
        timing.add_task(task, &Vec::from_iter(own))?;
    }
    Ok(timing)
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn seconds(milliseconds: &Value) -> Result<f64> {
    Ok(milliseconds.as_f64().context("a task has no time")? / 1000.0)
}
