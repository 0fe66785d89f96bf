//! A service's way from one version to another.
//!
//! The state names the version that a service should run, and a [`Transition`] the way there.
//! Both are stored before any host changes, so only milestones tell how far it has come.

mod obstacles;
mod order;
mod steering;

use std::collections::BTreeSet;

use howdah_model::Version;
use howdah_pack::{DOWNGRADE, FINALIZE, PRE_ROLLBACK, PRE_UPGRADE, ROLLBACK};
use howdah_protocol::upgrade::{PlannedUpgrade, UpgradeAction, UpgradeState, UpgradeStatus};
use serde::{Deserialize, Serialize};

pub(crate) use self::obstacles::check;
pub use self::order::{Order, plan_upgrade};
pub(crate) use self::steering::Steering;
use crate::{ClusterState, PackRef, Packs, Service};

/// A service's latest change of version. This is stored data: see docs/architecture.md.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Transition {
    pub course: Course,
    /// The pack that the service leaves.
    pub from: PackRef,
    pub terms: Terms,
    /// Counts the service's transitions.
    pub number: u64,
    /// Whether both versions may have touched the data, whatever its milestones say. So it is
    /// when it turns back another.
    pub mixed: bool,
    /// The number of the upgrade that it turns back, which can go on until this has begun.
    #[serde(default)]
    pub interrupts: Option<u64>,
    /// Whether the upgrade is to be finalized once it is done.
    pub finalize: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Course {
    Upgrade,
    Downgrade,
    Rollback,
}

/// What the two packs allow.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub rolling: bool,
    pub downgradable: bool,
    /// Absent if there is no rollback.
    pub rollback_loses: Option<String>,
}

/// The milestones of a transition.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Mark {
    /// From here on, the version that it leads to may have touched the data.
    Begun,
    /// Every role runs that version.
    Done,
    /// From here on, the way back may be gone.
    Finalizing,
    Finalized,
}

/// A transition, and how far it has come.
#[derive(Clone, Copy)]
pub(crate) struct Progress<'a> {
    pub service: &'a Service,
    pub transition: &'a Transition,
    milestones: &'a BTreeSet<String>,
}

impl Course {
    pub(crate) fn action(self) -> UpgradeAction {
        match self {
            Self::Upgrade => UpgradeAction::Upgrade,
            Self::Downgrade => UpgradeAction::Downgrade,
            Self::Rollback => UpgradeAction::Rollback,
        }
    }

    pub(crate) fn stages(self) -> &'static [&'static str] {
        match self {
            Self::Upgrade => &[PRE_UPGRADE, FINALIZE],
            Self::Downgrade => &[DOWNGRADE],
            Self::Rollback => &[PRE_ROLLBACK, ROLLBACK],
        }
    }
}

impl Transition {
    pub(crate) fn is_rolling(&self) -> bool {
        self.terms.rolling && self.course != Course::Rollback
    }
}

impl Mark {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Begun => "begun",
            Self::Done => "done",
            Self::Finalizing => "finalizing",
            Self::Finalized => "finalized",
        }
    }
}

impl Service {
    /// Absent if no change of its version is under way or waits to be finalized.
    pub fn upgrade_status(&self, milestones: &BTreeSet<String>) -> Option<UpgradeStatus> {
        let progress = self.progress(milestones)?;
        Some(UpgradeStatus {
            state: progress.state()?,
            from: progress.transition.from.version.clone(),
            to: self.pack.version.clone(),
            actions: progress.actions(),
        })
    }

    /// One whose software every host has. An upgrade may have failed before it got that far.
    pub(crate) fn installed_pack<'a>(&'a self, milestones: &'a BTreeSet<String>) -> &'a PackRef {
        let pending = self.under_way(milestones).filter(Progress::is_untouched);
        pending.map_or(&self.pack, |progress| &progress.transition.from)
    }

    /// Absent once every role runs its version.
    pub(crate) fn under_way<'a>(
        &'a self,
        milestones: &'a BTreeSet<String>,
    ) -> Option<Progress<'a>> {
        self.progress(milestones).filter(|it| !it.has(Mark::Done))
    }

    /// Absent once its latest transition is over.
    pub(crate) fn progress<'a>(&'a self, milestones: &'a BTreeSet<String>) -> Option<Progress<'a>> {
        let progress = Progress {
            service: self,
            transition: self.transition.as_ref()?,
            milestones,
        };
        progress.state().map(|_| progress)
    }
}

impl Progress<'_> {
    pub(crate) fn milestone(&self, mark: Mark) -> String {
        let (id, number) = (self.service.id, self.transition.number);
        format!("{id}/transition/{number}/{}", mark.name())
    }

    pub(crate) fn has(&self, mark: Mark) -> bool {
        self.milestones.contains(&self.milestone(mark))
    }

    fn state(&self) -> Option<UpgradeState> {
        match (self.transition.course, self.has(Mark::Done)) {
            (Course::Upgrade, false) => Some(UpgradeState::Upgrading),
            (Course::Downgrade, false) => Some(UpgradeState::Downgrading),
            (Course::Rollback, false) => Some(UpgradeState::RollingBack),
            (Course::Downgrade | Course::Rollback, true) => None,
            (Course::Upgrade, true) if self.has(Mark::Finalized) => None,
            (Course::Upgrade, true) if self.has(Mark::Finalizing) => Some(UpgradeState::Finalizing),
            (Course::Upgrade, true) => Some(UpgradeState::Unfinalized),
        }
    }

    /// Whether it is an upgrade that has changed no more than files, and can simply be dropped.
    fn is_untouched(&self) -> bool {
        let Transition { course, .. } = self.transition;
        *course == Course::Upgrade && !self.transition.mixed && !self.has(Mark::Begun)
    }

    /// Each way on from here. A finalization or a rollback that may have begun has only one.
    fn actions(&self) -> Vec<UpgradeAction> {
        use UpgradeAction::{Downgrade, Finalize, Rollback, Upgrade};
        let forward = match self.state() {
            None => return Vec::new(),
            Some(UpgradeState::Finalizing) => return vec![Finalize],
            Some(UpgradeState::RollingBack) if self.has(Mark::Begun) => return vec![Rollback],
            Some(_) if self.is_untouched() => return vec![Upgrade, Downgrade],
            Some(UpgradeState::Unfinalized) => Finalize,
            Some(_) => Upgrade,
        };
        let terms = &self.transition.terms;
        let downgrade = terms.downgradable.then_some(Downgrade);
        let rollback = terms.rollback_loses.is_some().then_some(Rollback);
        let actions = [Some(forward), downgrade, rollback];
        actions.into_iter().flatten().collect()
    }

    fn ways_on(&self) -> String {
        let command = |action: UpgradeAction| {
            let verb = action.name().to_lowercase();
            format!("`howdah service {verb} {}`", self.service.sid)
        };
        let commands = Vec::from_iter(self.actions().into_iter().map(command));
        format!("run {}", commands.join(" or "))
    }

    /// The version before the upgrade, and that after it.
    fn ends(&self) -> [&PackRef; 2] {
        let (from, to) = (&self.transition.from, &self.service.pack);
        match self.transition.course {
            Course::Upgrade => [from, to],
            Course::Downgrade | Course::Rollback => [to, from],
        }
    }

    fn planned(&self, state: &ClusterState) -> Vec<PlannedUpgrade> {
        let Self {
            service,
            transition,
            ..
        } = *self;
        let from: &Version = &transition.from.version;
        let planned = |action, rolling, loss| PlannedUpgrade {
            service: service.sid.clone(),
            action,
            from: from.clone(),
            to: service.pack.version.clone(),
            rolling,
            loss,
        };
        let terms = &transition.terms;
        let way_back = (terms.downgradable || terms.rollback_loses.is_some())
            .then(|| format!("the way back to {from}"));
        let loss = match transition.course {
            Course::Upgrade => way_back
                .is_none()
                .then(|| format!("the way back to {from}")),
            Course::Downgrade => None,
            Course::Rollback => (terms.rollback_loses.as_ref())
                .map(|loss| loss.clone() + &left_behind(service, state)),
        };
        let action = transition.course.action();
        let change =
            (!self.has(Mark::Done)).then(|| planned(action, transition.is_rolling(), loss));
        let end = (transition.finalize).then(|| planned(UpgradeAction::Finalize, true, way_back));
        change.into_iter().chain(end).collect()
    }
}

/// A start or a restart asks no one, so it must not give up a way back that is still open.
pub(crate) fn drop_wishes_to_finalize(state: &mut ClusterState, milestones: &BTreeSet<String>) {
    for service in &mut state.services {
        let progress = service.progress(milestones);
        let is_open = progress.is_some_and(|it| !it.has(Mark::Finalizing));
        if let Some(transition) = service.transition.as_mut().filter(|_| is_open) {
            transition.finalize = false;
        }
    }
}

/// The state with the pack that a rollback leaves, if that has anything to prepare.
pub(crate) fn before_rollback(
    state: &ClusterState,
    service: &Service,
    packs: &Packs,
) -> Option<ClusterState> {
    let transition = service.transition.as_ref()?;
    let newer = &packs[&transition.from.digest];
    if transition.course != Course::Rollback || !newer.prepares_rollback() {
        return None;
    }
    let mut state = state.clone();
    let same = state.services.iter_mut().find(|it| it.id == service.id)?;
    same.pack = transition.from.clone();
    (same.instances).retain(|one| newer.role(one.role_type.as_str()).is_some());
    Some(state)
}

/// Dependants keep what they know of the data that a rollback discards.
fn left_behind(service: &Service, state: &ClusterState) -> String {
    let uses_it = |other: &&Service| {
        let mut chosen = other.dependencies.values();
        chosen.any(|dependency| dependency.local() == Some(&service.sid))
    };
    let dependants = state.services.iter().filter(uses_it);
    match Vec::from_iter(dependants.map(|other| other.sid.as_str())).join(", ") {
        none if none.is_empty() => none,
        names => format!(", also for {names}"),
    }
}

/// For a plan's outline.
pub(crate) fn planned(state: &ClusterState, milestones: &BTreeSet<String>) -> Vec<PlannedUpgrade> {
    let open = (state.services.iter()).filter_map(|service| service.progress(milestones));
    open.flat_map(|progress| progress.planned(state)).collect()
}
