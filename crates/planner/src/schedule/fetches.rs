//! The software that a job installs.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::{Digest, HostName};
use howdah_protocol::job::StageSpec;
use howdah_protocol::software::Software;

use super::groups::{own_group, task};
use crate::{Task, Work};

const TIMEOUT_SECONDS: u64 = 3600;

/// By source, so that what several packs use is fetched once.
#[derive(Default)]
pub(super) struct Fetches(BTreeMap<Digest, Fetch>);

struct Fetch {
    software: Software,
    hosts: BTreeSet<HostName>,
}

impl Fetches {
    pub(super) fn add(&mut self, software: &Software, host: &HostName) {
        let new = || Fetch {
            software: software.clone(),
            hosts: BTreeSet::new(),
        };
        let fetch = self.0.entry(software.source.key()).or_insert_with(new);
        // A program that does for one pack may not do for another.
        if fetch.software.unless_found != software.unless_found {
            fetch.software.unless_found = None;
        }
        fetch.hosts.insert(host.clone());
    }

    pub(super) fn into_stage(self) -> Option<StageSpec<Task>> {
        let mut tasks = Vec::new();
        for Fetch { software, hosts } in self.0.into_values() {
            let title = format!("Fetch {}", software.name);
            let hosts = Vec::from_iter(hosts);
            tasks.push(task(&title, None, Work::Fetch { software, hosts }));
        }
        tasks.sort_by(|left, right| left.title.cmp(&right.title));
        let mut group = own_group("Fetch", None, "Fetch software", tasks)?;
        group.timeout_seconds = TIMEOUT_SECONDS;
        Some(StageSpec {
            name: "Fetch".to_owned(),
            service: None,
            job: None,
            skip_refusal: None,
            groups: vec![group],
        })
    }
}
