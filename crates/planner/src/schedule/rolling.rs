//! Restarts the instances that serve, turn by turn, by the rules of their pack.
//!
//! A turn is one task group. Who leads is known only while the job runs, so each turn begins by
//! asking, and the engine postpones the leader's.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::{RoleId, RoleType, SummaryPolicy};
use howdah_pack::{Duty, TaskGroup};
use howdah_protocol::job::TaskSpec;

use super::Scheduler;
use super::availability::{AVAILABILITY, hosts_of};
use super::groups::{Group, Tasks, gate, group, own_group, task, with_detail};
use super::start::{Start, instances_of, tasks_of};
use crate::absence::Peers;
use crate::{Absence, Availability, Instance, Service, Task, Work};

/// The steps of a turn, in order.
#[derive(Clone, Copy)]
enum Phase {
    /// The new files are written before the roll begins.
    Prepared,
    Ask,
    AwaitConsent,
    CountPeers,
    HandOver,
    Restart,
    CatchUp,
}

/// What the turns of one role have in common.
struct Roll<'r, 'a> {
    service: &'a Service,
    declared: &'r TaskGroup,
    serving: BTreeSet<RoleId>,
    /// By role group.
    peers: BTreeMap<&'a Option<String>, Peers<'a>>,
    has_several_turns: bool,
    /// A pack's checks cannot pass while old and new instances do not reach each other.
    is_split: bool,
}

impl<'a> Roll<'_, 'a> {
    /// As [`Absence::availability`] gives it.
    fn availability(&self, going: &[&Instance]) -> Option<Availability<'a>> {
        let serving = going.iter().filter(|one| self.serving.contains(&one.id));
        let group = &serving.min_by_key(|one| one.identity())?.group;
        let going = Vec::from_iter(going.iter().copied().filter(|one| one.group == *group));
        Some(self.peers.get(group)?.without(&going))
    }
}

impl<'a> Scheduler<'a> {
    pub(super) fn order_by_rack(&self, starts: &mut [Start<'a>]) {
        starts.sort_by_key(|start| self.rack_of(start.instance));
    }

    fn rack_of(&self, instance: &Instance) -> i64 {
        self.state.hosts[&instance.host].rack_id
    }

    /// All of `restarts` are of one role type.
    pub(super) fn turns(
        &mut self,
        service: &'a Service,
        restarts: &[Start<'a>],
        declared: &TaskGroup,
    ) -> Vec<Group> {
        let batches = self.batches(service, restarts);
        if batches.is_empty() {
            return Vec::new();
        }
        let serving = self.serving(service);
        let members =
            BTreeMap::from_iter(restarts.iter().map(|it| (&it.instance.group, it.instance)));
        let peers = members.into_iter().filter_map(|(group, member)| {
            let serves = |one: &Instance| serving.contains(&one.id);
            Some((
                group,
                Peers::of(member, self.state, service, self.pack(service), serves)?,
            ))
        });
        let roll = Roll {
            service,
            declared,
            peers: peers.collect(),
            serving,
            has_several_turns: batches.len() > 1,
            is_split: (service.instances.iter()).any(|one| self.moves_out_of_reach(service, one)),
        };
        let catch_up = self.await_others(&roll, restarts);
        let turns = batches
            .into_iter()
            .filter_map(|batch| self.turn_of(&roll, batch));
        catch_up.into_iter().chain(turns).collect()
    }

    /// A peer that has just started, in this job or in one that was cut short, may still lag.
    /// A role with a rule of its own before a stop sees to that itself.
    fn await_others(&self, roll: &Roll<'_, 'a>, restarts: &[Start<'a>]) -> Option<Group> {
        let (service, going) = (roll.service, instances_of(restarts));
        let role = self.declaration(service, going.first()?)?;
        if role.has_duty(Duty::CanStop)
            || role.has_duty(Duty::HandOver)
            || roll.is_split
            || !self.pack(service).rolling_restart
            || self.is_outage_allowed(service, &role.name)
        {
            return None;
        }
        let going = BTreeSet::from_iter(going.iter().map(|one| one.id));
        let stays = |one: &&Instance| {
            roll.serving.contains(&one.id) && !one.left_alone && !going.contains(&one.id)
        };
        let title = catch_up_title(&role.name);
        let others = service.instances_of(&role.name).filter(stays);
        let gates = others.filter_map(|one| self.duty_gate(&title, one, Duty::InSync));
        let group = own_group(
            Duty::InSync.name(),
            Some(&role.name),
            &title,
            gates.collect(),
        )?;
        Some(Group {
            timeout_seconds: roll.declared.timeout_seconds,
            ..group
        })
    }

    /// The first instance goes alone, as a canary. No batch spans two racks.
    fn batches<'s>(&self, service: &Service, restarts: &'s [Start<'a>]) -> Vec<&'s [Start<'a>]> {
        let pack = self.pack(service);
        let Some((canary, rest)) = restarts.split_at_checked(1) else {
            return Vec::new();
        };
        if !pack.rolling_restart {
            return vec![restarts];
        }
        let role = self.declaration(service, canary[0].instance);
        // A leader is postponed with all of its batch.
        let role = role.filter(|role| !role.has_duty(Duty::Leads));
        let size =
            role.and_then(|role| service.count(pack, role.redundancy.restart_batch.as_ref()));
        let place = |start: &Start<'a>| (self.rack_of(start.instance), &start.instance.group);
        let racks = rest.chunk_by(|one, next| place(one) == place(next));
        let batches = racks.flat_map(|rack| rack.chunks(size.unwrap_or(1).max(1)));
        [canary].into_iter().chain(batches).collect()
    }

    fn turn_of(&mut self, roll: &Roll<'_, 'a>, batch: &[Start<'a>]) -> Option<Group> {
        let (service, going) = (roll.service, instances_of(batch));
        let role_type = &going.first()?.role_type;
        let availability = roll.availability(&going)?;
        self.rehearse_restart(service, &going, &availability);

        let is_rolling = self.pack(service).rolling_restart;
        let waits = is_rolling && !self.is_outage_allowed(service, role_type);
        let keeps_up = waits && availability.holds;
        let gates = |duty, title: String| -> Tasks {
            let checked = going.iter().filter(|_| !roll.is_split);
            checked
                .filter_map(|one| self.duty_gate(&title, one, duty))
                .collect()
        };
        let mut tasks = Tasks::new();
        if roll.has_several_turns {
            tasks.extend(during(Phase::Ask, self.ask_if_leader(going[0])));
        }
        if keeps_up {
            let consent = gates(Duty::CanStop, format!("Wait for leave to stop {role_type}"));
            tasks.extend(during(Phase::AwaitConsent, consent));
            tasks.extend(during(
                Phase::CountPeers,
                [count_peers(self.absence(service, &going), &going)],
            ));
            let hand_over = gates(Duty::HandOver, format!("Hand over the work of {role_type}"));
            tasks.extend(during(Phase::HandOver, hand_over));
        }
        tasks.extend(during(Phase::Restart, tasks_of(batch, roll.declared)));
        if waits {
            let catch_up = gates(Duty::InSync, catch_up_title(role_type));
            tasks.extend(during(Phase::CatchUp, catch_up));
        }

        let files = going.iter().filter_map(|one| self.put_files_back(one));
        let starts = going.iter().filter(|_| !self.has_no_way_back(service));
        let starts = starts.filter_map(|one| self.start_as_before(one));
        let undoing = during(Phase::Prepared, files).chain(during(Phase::Restart, starts));
        let title = match is_rolling || going.len() == 1 {
            true => format!("{} on {}", batch[0].task.title, hosts_of(&going)),
            false => batch[0].task.title.clone(),
        };
        let turn = Group {
            policy: SummaryPolicy::All,
            compensation: undoing.collect(),
            roll: Some(role_type.to_string()),
            ..group(&title, roll.declared, tasks)?
        };
        let caveat = match roll.is_split && availability.holds {
            true => ", but a new port or TLS setting keeps old and new instances apart",
            false => "",
        };
        Some(with_detail(
            turn,
            AVAILABILITY,
            availability.statement + caveat,
        ))
    }

    fn ask_if_leader(&self, instance: &Instance) -> Option<TaskSpec<Task>> {
        let title = format!("Ask whether {} leads", instance.role_type);
        let mut question = self.duty_task(&title, instance, Duty::Leads)?;
        if let Work::OnHost(command) = question.work.work {
            question.work.work = Work::AskIfLeader(command);
        }
        Some(question)
    }
}

fn catch_up_title(role_type: &RoleType) -> String {
    format!("Wait for {role_type} to catch up")
}

/// A peer may have gone down since the plan was made.
fn count_peers(absence: Absence, going: &[&Instance]) -> TaskSpec<Task> {
    let title = format!("Wait for peers to cover {}", hosts_of(going));
    gate(task(&title, None, Work::Spare(absence)))
}

fn during(
    phase: Phase,
    tasks: impl IntoIterator<Item = TaskSpec<Task>>,
) -> impl Iterator<Item = TaskSpec<Task>> {
    let step = phase as u32;
    tasks.into_iter().map(move |task| TaskSpec { step, ..task })
}
