//! What each role's processes use together.

use std::collections::BTreeMap;
use std::time::Duration;

use howdah_model::RoleId;
use howdah_protocol::measure::{BuiltIn, Reading};

use crate::process::{self, Process, ProcessId};

#[derive(Default)]
pub(super) struct ProcessMeter {
    last: BTreeMap<RoleId, Mark>,
}

struct Mark {
    founder: ProcessId,
    age: Duration,
    ticks: u64,
}

impl ProcessMeter {
    /// A role's processes are its founder and all that descend from it.
    pub(super) fn read(&mut self, founders: &[(RoleId, ProcessId)]) -> Vec<(RoleId, Vec<Reading>)> {
        let last = std::mem::take(&mut self.last);
        if founders.is_empty() {
            return Vec::new();
        }
        let is_founder = |process: &Process| founders.iter().any(|(_, id)| *id == process.id);
        let all = process::family(process::living(), is_founder);
        let mut found = Vec::new();
        for (role, founder) in founders {
            let family = process::family(all.clone(), |process| process.id == *founder);
            if family.is_empty() {
                continue;
            }
            let total = |part: fn(&Process) -> u64| family.iter().map(part).sum::<u64>();
            let mark = Mark {
                founder: founder.clone(),
                age: founder.age(),
                ticks: total(|process| process.usage.ticks),
            };
            let bytes = total(|process| process.usage.pages) * rustix::param::page_size() as u64;
            let mut readings = vec![
                BuiltIn::PROCESS_CPU.reading(mark.percent_since(last.get(role))),
                BuiltIn::PROCESS_MEMORY.reading(bytes as f64),
                BuiltIn::PROCESS_FILES.reading(total(Process::open_file_count) as f64),
                BuiltIn::PROCESS_THREADS.reading(total(|process| process.usage.threads) as f64),
            ];
            readings.retain(|reading| reading.value.is_finite());
            self.last.insert(*role, mark);
            found.push((*role, readings));
        }
        found
    }
}

impl Mark {
    /// Of one core. With no earlier mark, since the founder's start.
    fn percent_since(&self, earlier: Option<&Self>) -> f64 {
        let earlier = earlier.filter(|earlier| earlier.founder == self.founder);
        let (age, ticks) = earlier.map_or((Duration::ZERO, 0), |mark| (mark.age, mark.ticks));
        let ticks = self.ticks.saturating_sub(ticks) as f64;
        let seconds = ticks / rustix::param::clock_ticks_per_second() as f64;
        100.0 * seconds / self.age.saturating_sub(age).as_secs_f64()
    }
}
