//! Vital signs that another role reports, as a master does of its workers.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::{ClusterName, Digest, RoleId, RoleType, Sid};
use howdah_planner::{ClusterState, Host, RollCall};
use howdah_protocol::measure::Roll;
use howdah_protocol::role::RoleReport;
use howdah_protocol::runtime::Heard;

use crate::{Monitor, presentable};

/// A role that has just come up may not have reached its master yet.
const MISSES_TO_FAIL: u32 = 2;

#[derive(Default)]
pub(crate) struct Rolls {
    misses: BTreeMap<RoleId, Miss>,
    /// Why the last call gave no verdict.
    failures: BTreeMap<(Sid, RoleType), String>,
}

impl Rolls {
    /// A change to a cluster must not make a missing worker pass for healthy until the next calls.
    pub(crate) fn keep_only(mut self, state: &ClusterState, calls: &[RollCall]) -> Self {
        let is_called = |sid: &Sid, role: &RoleType| {
            (calls.iter()).any(|call| call.service == *sid && call.checked == *role)
        };
        let called = (state.instances())
            .filter(|(service, instance)| is_called(&service.sid, &instance.role_type));
        let called = BTreeSet::from_iter(called.map(|(_, instance)| instance.id));
        self.misses.retain(|id, _| called.contains(id));
        self.failures.retain(|(sid, role), _| is_called(sid, role));
        self
    }
}

struct Miss {
    /// A verdict on one process says nothing of the next.
    run: Run,
    in_a_row: u32,
    reason: String,
}

type Run = (Option<u32>, u32, Option<Digest>);

fn run_of(report: &RoleReport) -> Run {
    (report.pid, report.restarts, report.launched)
}

impl Monitor {
    /// Takes in the callers' answers about `ready`, the instances that passed their own probes.
    /// An instance is well if any caller says so. If none has named any host, no one is judged.
    pub fn record_roll(
        &self,
        state: &ClusterState,
        call: &RollCall,
        ready: &[(&Host, &RoleReport)],
        answers: &[Result<Roll, String>],
    ) {
        let mut clusters = self.clusters();
        let Some(watched) = clusters.get_mut(&state.name) else {
            return;
        };
        let Rolls { misses, failures } = &mut watched.rolls;
        let mut said = BTreeMap::<String, bool>::new();
        for (host, is_well) in answers.iter().flatten().flatten() {
            *said.entry(host.to_ascii_lowercase()).or_default() |= *is_well;
        }
        let key = (call.service.clone(), call.checked.clone());
        match answers.iter().find_map(|answer| answer.as_ref().err()) {
            Some(why) if said.is_empty() => {
                failures.insert(key, presentable(why, &watched.secrets))
            }
            _ => failures.remove(&key),
        };
        let caller = call.callers.first().map(|it| &it.instance.role_type);
        for (host, report) in ready {
            let earlier = misses.remove(&report.key.id);
            let Some(caller) = caller.filter(|_| !said.is_empty()) else {
                continue;
            };
            let reason = match verdict(&said, host) {
                Some(true) => continue,
                Some(false) => format!("{caller} reports that it has failed"),
                None => format!("{caller} does not know of it"),
            };
            let run = run_of(report);
            let earlier = earlier.filter(|miss| miss.run == run);
            let in_a_row = earlier.map_or(1, |miss| miss.in_a_row.saturating_add(1));
            misses.insert(
                report.key.id,
                Miss {
                    run,
                    in_a_row,
                    reason,
                },
            );
        }
    }

    /// Takes their readiness from the instances that have missed their roll calls.
    pub fn apply_rolls(&self, cluster: &ClusterName, heard: &mut BTreeMap<RoleId, Heard>) {
        let clusters = self.clusters();
        let misses = clusters.get(cluster).into_iter();
        for (id, miss) in misses.flat_map(|watched| &watched.rolls.misses) {
            if let Some(report) = heard.get_mut(id).and_then(|heard| heard.report.as_mut())
                && report.ready
                && miss.run == run_of(report)
                && miss.in_a_row >= MISSES_TO_FAIL
            {
                (report.ready, report.reason) = (false, Some(miss.reason.clone()));
            }
        }
    }

    /// One for each of a service's roll calls that cannot be made.
    pub fn roll_warnings(&self, cluster: &ClusterName, service: &Sid) -> Vec<String> {
        let clusters = self.clusters();
        let failures = clusters.get(cluster).into_iter();
        (failures.flat_map(|watched| &watched.rolls.failures))
            .filter(|((sid, _), _)| sid == service)
            .map(|((_, role), why)| format!("the vital-sign check of {role} cannot be made: {why}"))
            .collect()
    }
}

/// A service may know a host by its address, or by either of its names with or without a domain.
fn verdict(said: &BTreeMap<String, bool>, host: &Host) -> Option<bool> {
    let names = [host.name.folded(), host.address.to_string()];
    // Local hosts all share one machine.
    let machine = (!host.local).then(|| host.facts.machine_name.to_ascii_lowercase());
    let verdicts = names.into_iter().chain(machine).flat_map(|name| {
        let short = name.split('.').next().and_then(|short| said.get(short));
        // `/` follows `.`, so these are the names with a domain added.
        let long = said.range(format!("{name}.")..format!("{name}/"));
        let exact = said.get(&name).into_iter().chain(short);
        exact.chain(long.map(|(_, is_well)| is_well))
    });
    verdicts.copied().max()
}

#[cfg(test)]
mod tests {
    use howdah_pack::Catalog;
    use howdah_planner::{Plan, RollCaller, Snapshot, Watchlist, plan_file};
    use howdah_protocol::Bytes;
    use howdah_protocol::plan::{PackFiles, PlanRequest};
    use serde_json::{from_value, json};

    use super::*;

    /// A MASTER on `a` calls the roll of a WORKER on `b`.
    fn cluster(hosts: &str) -> (Plan, Watchlist) {
        let roles = "roles: [{name: MASTER, command: [run]}, {name: WORKER, command: [run]}]";
        let files = [
            ("metainfo.yaml", format!("name: P\nversion: 1\n{roles}")),
            ("configuration.yaml", "[]".to_owned()),
        ];
        let catalog = Catalog::load([PackFiles {
            origin: "P/1".to_owned(),
            files: (files.map(|(name, text)| (name.to_owned(), Bytes::new(text)))).into(),
        }]);
        let services = "services: {p: {pack: P, roles: {MASTER: a, WORKER: b}}}";
        let request = PlanRequest {
            text: format!("name: c\nhosts: [{hosts}]\n{services}"),
            ..PlanRequest::default()
        };
        let plan = plan_file(&request, &catalog, &Snapshot::default()).unwrap();
        let service = &plan.state.services[0];
        let master = service.instances.iter().find(|it| it.host.matches("a"));
        let call = RollCall {
            service: service.sid.clone(),
            checked: "WORKER".parse().unwrap(),
            interval_seconds: 1,
            callers: vec![RollCaller {
                service: service.sid.clone(),
                instance: master.unwrap().clone(),
                command: Err("it is never run".to_owned()),
            }],
        };
        let list = Watchlist {
            roll_calls: vec![call],
            ..Watchlist::default()
        };
        (plan, list)
    }

    /// What is held against the worker and its service after two such answers, then after a host is
    /// added, and then once the roll is no longer called.
    fn complaints(answer: Result<Roll, String>) -> [Vec<String>; 3] {
        let (monitor, (Plan { state, packs, .. }, list)) = (Monitor::default(), cluster("a, b"));
        let (service, worker) = (state.instances().find(|(_, it)| it.host.matches("b"))).unwrap();
        let report: RoleReport = from_value(json!({
            "key": {"id": worker.id, "service": "p", "roleType": "WORKER"},
            "state": "running", "ready": true, "restarts": 0, "installed": Digest::of(""),
        }))
        .unwrap();
        let complaints = || {
            let (report, silence) = (Some(report.clone()), None);
            let mut heard = BTreeMap::from([(worker.id, Heard { report, silence })]);
            monitor.apply_rolls(&state.name, &mut heard);
            let reasons = heard.into_values().filter_map(|it| it.report?.reason);
            Vec::from_iter(reasons.chain(monitor.roll_warnings(&state.name, &service.sid)))
        };

        monitor.watch(&state, &packs, &list);
        let (ready, answers) = ([(&state.hosts[&worker.host], &report)], [answer]);
        for _ in 0..MISSES_TO_FAIL {
            monitor.record_roll(&state, &list.roll_calls[0], &ready, &answers);
        }
        let (at_first, (grown, list)) = (complaints(), cluster("a, b, c"));
        monitor.watch(&grown.state, &grown.packs, &list);
        let after_change = complaints();
        monitor.watch(&grown.state, &grown.packs, &Watchlist::default());
        [at_first, after_change, complaints()]
    }

    #[test]
    fn a_result_outlasts_a_change_of_the_cluster_while_its_roll_is_called() {
        for (answer, complaint) in [
            (
                Ok(Roll::from_iter([("b".to_owned(), false)])),
                "MASTER reports that it has failed",
            ),
            (
                Err("no answer".to_owned()),
                "the vital-sign check of WORKER cannot be made: no answer",
            ),
        ] {
            let expected = [vec![complaint], vec![complaint], vec![]];
            assert_eq!(complaints(answer), expected);
        }
    }
}
