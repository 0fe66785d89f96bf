//! Tasks that make each host's quarantine match the state's disposals.

use howdah_model::{HostName, Redactor, Sid, SummaryPolicy};
use howdah_protocol::data::{DataAction, DataChange, Lot, Phase, Seizure};
use howdah_protocol::task::{Directive, HostTask, Step};

use super::Scheduler;
use super::groups::{Group, Tasks, own_group, task};
use crate::data::Estate;
use crate::render::model::Paths;
use crate::{Instance, Service, Work};

/// Each reads a whole disk's directories.
const TIMEOUT_SECONDS: u64 = 6 * 3600;

impl<'a> Scheduler<'a> {
    /// Comes right after an instance's directories are made, while they are still empty.
    pub(super) fn claims(&self, service: &Service, instance: &Instance) -> [Step; 2] {
        let host = &self.state.hosts[&instance.host];
        let shared = Paths::new(host, service, self.pack(service), instance).data;
        let mut own = instance.data_dirs.clone();
        own.retain(|dir| *dir != shared);
        [(None, vec![shared]), (Some(instance), own)].map(|(instance, dirs)| {
            let owner = self.state.owner(service, instance);
            Directive::ClaimDirs { owner, dirs }.into()
        })
    }

    /// The time of a quarantine runs on, so nothing that could fail or last may come before this.
    pub(super) fn restore_data(&mut self, is_meant: impl Fn(&Sid) -> bool) {
        if (self.snapshot.inventories.values()).all(|held| held.quarantine.is_empty()) {
            return;
        }
        let first = self.stages.len();
        self.act_on_data(DataAction::Restore, |this, estate, lot, neighbours| {
            let lot = lot.filter(|_| is_meant(&estate.service.sid))?;
            // A service that was deleted in the middle of a move has its data on the old host.
            let is_wanted = estate.disposal.is_none()
                || (estate.users(neighbours)).any(|one| this.is_source_of_move(one.id));
            // A role whose data has just been erased must fail here, not start with none.
            let awaited = estate.in_use && estate.instance.is_some();
            (is_wanted && (awaited || !lot.phase.is_past_recall()))
                .then(|| Directive::RestoreData(lot.owner.clone()))
        });
        self.restoration = self.stages.split_off(first);
    }

    /// After all else, since a role that leaves may first have its data drained or copied.
    pub(super) fn quarantine_data(&mut self, forgets_missing: impl Fn(&Estate<'a>) -> bool) {
        self.act_on_data(DataAction::Delete, |this, estate, lot, neighbours| {
            let forget_missing = forgets_missing(estate);
            // A disk can be lost with the quarantine on it, even while that is being erased.
            let is_given_up = forget_missing
                && lot.is_some_and(|lot| matches!(lot.phase, Phase::Held | Phase::Erasing));
            let disposal = (estate.disposal).filter(|disposal| !disposal.erased || is_given_up)?;
            if !this.focus.covers(&estate.service.sid)
                || (estate.users(neighbours)).any(|one| this.still_hands_over(one.id))
            {
                return None;
            }
            let is_due = |lot: &Lot| {
                lot.asked_at != disposal.asked_at || lot.phase == Phase::Entering || is_given_up
            };
            lot.is_none_or(is_due).then(|| {
                Directive::QuarantineData(Seizure {
                    forget_missing,
                    ..estate.seizure(disposal, this.pack(estate.service), neighbours)
                })
            })
        });
    }

    pub(super) fn purge_data(&mut self, sid: &Sid, host: Option<&HostName>) {
        self.act_on_data(DataAction::Purge, |_, estate, lot, _| {
            let is_meant = estate.is_of(sid, host) && estate.disposal.is_some();
            (is_meant && matches!(lot?.phase, Phase::Held | Phase::Erasing))
                .then(|| Directive::PurgeData(estate.owner.clone()))
        });
    }

    /// A local host's agent is ended when the host is released, and could then erase nothing.
    pub(super) fn guards_quarantine(&self, host: &HostName) -> bool {
        let is_local = (self.state.former_hosts.get(host)).is_some_and(|host| host.local);
        let mut lots = self.snapshot.inventories[host].quarantine.iter();
        let mut changes = self.data.iter();
        is_local
            && (lots.any(|lot| !matches!(lot.phase, Phase::Erased | Phase::Spared))
                || changes.any(|it| it.action == DataAction::Delete && it.remains.host == *host))
    }

    fn act_on_data(
        &mut self,
        action: DataAction,
        due: impl Fn(&Self, &Estate<'a>, Option<&Lot>, &[Estate<'a>]) -> Option<Directive>,
    ) {
        let (name, verb) = match action {
            DataAction::Delete => ("Quarantine", "Quarantine"),
            DataAction::Restore => ("Restore-Data", "Restore"),
            DataAction::Purge => ("Purge", "Erase"),
        };
        let (mut of_roles, mut shared) = (Tasks::new(), Tasks::new());
        for (host, estates) in Estate::all(self.state, self.packs) {
            let Some(inventory) = self.snapshot.inventories.get(host) else {
                continue;
            };
            for estate in &estates {
                let lot = estate.lot(&inventory.quarantine);
                let Some(directive) = due(self, estate, lot, &estates) else {
                    continue;
                };
                let remains = estate.remains(lot.filter(|_| action != DataAction::Delete));
                let sid = &estate.service.sid;
                let (tasks, title) = match &remains.role_type {
                    Some(role) => (&mut of_roles, format!("{verb} the data of {sid} {role}")),
                    None => (&mut shared, format!("{verb} the shared data of {sid}")),
                };
                let work = Work::OnHost(HostTask {
                    steps: vec![directive.into()],
                    secrets: Redactor::default(),
                });
                tasks.push(task(&title, Some(host), work));
                let disposal = estate.disposal.filter(|_| action == DataAction::Delete);
                self.data.push(DataChange {
                    action,
                    remains,
                    seconds: disposal.map(|disposal| disposal.seconds),
                });
            }
        }
        let group = |(whose, tasks)| {
            Some(Group {
                timeout_seconds: TIMEOUT_SECONDS,
                // Data that has to stay is no reason to hold up the rest of a change.
                policy: match action {
                    DataAction::Delete => SummaryPolicy::None,
                    DataAction::Restore | DataAction::Purge => SummaryPolicy::All,
                },
                ..own_group(name, None, &format!("{verb} {whose} data"), tasks)?
            })
        };
        let groups = match action {
            // One that fails must not leave the time of the others running.
            DataAction::Restore => vec![("the", [of_roles, shared].concat())],
            DataAction::Delete | DataAction::Purge => {
                vec![("roles'", of_roles), ("shared", shared)]
            }
        };
        self.push_stage(name, None, groups.into_iter().filter_map(group));
    }
}
