//! Decides whether a service may get the version that is asked for, and by which course.

use howdah_model::cluster_file::ServiceEntry;
use howdah_model::{Diagnostics, Version};
use howdah_pack::{FINALIZE, Pack, ROLLBACK};
use howdah_protocol::upgrade::{UpgradeAction, UpgradeState};

use super::{Course, Mark, Progress, Terms, Transition};
use crate::{PackRef, Service, Snapshot, arrival};

/// The key of `Service::rounds` that counts transitions, including those that were dropped.
const COUNTER: &str = "(transition)";

pub(crate) struct Steering<'a> {
    pub entry: &'a ServiceEntry,
    /// Of the version that is asked for.
    pub pack: &'a Pack,
    pub last: &'a Service,
    pub snapshot: &'a Snapshot,
}

struct Refusal {
    code: &'static str,
    message: String,
    hint: String,
}

type Steered<T = Option<Transition>> = Result<T, Refusal>;

impl Steering<'_> {
    pub(crate) fn steer(&self, service: &mut Service, diagnostics: &mut Diagnostics) {
        let place = &self
            .entry
            .version
            .as_ref()
            .unwrap_or(&self.entry.pack)
            .place;
        match self.transition() {
            Ok(transition) => service.transition = transition,
            Err(refusal) => {
                (diagnostics.error(place, refusal.code, refusal.message)).hint(refusal.hint);
                return;
            }
        }
        if let Some(transition) = &service.transition {
            let stages = transition.course.stages().iter();
            (service.rounds).extend(stages.map(|stage| (stage.to_string(), transition.number)));
            let count = self.count().max(transition.number);
            service.rounds.insert(COUNTER.to_owned(), count);
        }
        self.check_finalize(diagnostics);
    }

    fn transition(&self) -> Steered {
        let progress = self.last.progress(&self.snapshot.milestones);
        let ordered = (self.snapshot.order_for(&self.last.sid)).map(|order| order.action);
        let changes = self.pack.version != self.last.pack.version;
        if changes && !self.holds_data() {
            return Ok(None);
        } else if changes && !self.is_present() {
            return Err(self.must_return_first());
        }
        let mut next = match (progress, ordered) {
            (Some(progress), _) => self.go_on(progress, ordered)?,
            (None, Some(action)) if action != UpgradeAction::Upgrade => {
                return Err(self.nothing_open());
            }
            (None, _) if changes => Some(self.upgrade_from(&self.last.pack)?),
            (None, _) => self.last.transition.clone(),
        };
        if let Some(next) = next.as_mut().filter(|next| next.course == Course::Upgrade) {
            let declared = self.entry.finalize.as_ref();
            next.finalize |= ordered == Some(UpgradeAction::Finalize)
                || declared.is_some_and(|version| version.value == self.pack.version.as_str());
        }
        Ok(next)
    }

    fn go_on(&self, progress: Progress<'_>, ordered: Option<UpgradeAction>) -> Steered {
        let (open, version) = (progress.transition, &self.pack.version);
        let [older, newer] = progress.ends();
        let action = match ordered {
            Some(UpgradeAction::Finalize) => UpgradeAction::Finalize,
            Some(action @ (UpgradeAction::Downgrade | UpgradeAction::Rollback)) => action,
            None if *version == self.last.pack.version => return Ok(Some(self.carried(progress))),
            _ if *version == older.version => UpgradeAction::Downgrade,
            _ if *version == newer.version => UpgradeAction::Upgrade,
            _ if progress.is_untouched() => return self.upgrade_from(older).map(Some),
            _ if self.needs_no_finalizing(progress) => return self.upgrade_from(newer).map(Some),
            _ => return Err(self.not_over(progress)),
        };
        let course = match action {
            _ if action == open.course.action() => return Ok(Some(self.carried(progress))),
            _ if !progress.actions().contains(&action) => return Err(self.barred(progress, action)),
            UpgradeAction::Finalize => return Ok(Some(self.carried(progress))),
            UpgradeAction::Downgrade if progress.is_untouched() => return Ok(None),
            UpgradeAction::Upgrade => Course::Upgrade,
            UpgradeAction::Downgrade => Course::Downgrade,
            UpgradeAction::Rollback => Course::Rollback,
        };
        let upgrade = match open.course {
            Course::Upgrade => Some(open.number),
            _ => open.interrupts.filter(|_| !progress.has(Mark::Begun)),
        };
        let mut next = Transition {
            mixed: true,
            ..self.begin(course, newer, open.terms.clone())
        };
        if course == Course::Upgrade {
            next.from = older.clone();
            // To prepare it again would replace what a rollback goes back to.
            next.number = upgrade.unwrap_or(next.number);
        } else {
            next.interrupts = upgrade;
        }
        Ok(Some(next))
    }

    /// The pack may have been mended, and a wish to finalize lapses unless that has begun.
    fn carried(&self, progress: Progress<'_>) -> Transition {
        let open = progress.transition;
        let terms = (self.terms(&open.from)).filter(|_| open.course == Course::Upgrade);
        Transition {
            terms: terms.unwrap_or_else(|| open.terms.clone()),
            finalize: progress.has(Mark::Finalizing),
            ..open.clone()
        }
    }

    fn upgrade_from(&self, from: &PackRef) -> Steered<Transition> {
        let terms = self
            .terms(from)
            .ok_or_else(|| self.no_path(&from.version))?;
        Ok(self.begin(Course::Upgrade, from, terms))
    }

    fn begin(&self, course: Course, from: &PackRef, terms: Terms) -> Transition {
        Transition {
            course,
            from: from.clone(),
            terms,
            number: self.count() + 1,
            mixed: false,
            interrupts: None,
            finalize: false,
        }
    }

    fn count(&self) -> u64 {
        self.last.rounds.get(COUNTER).copied().unwrap_or(0)
    }

    /// Absent if the pack names no upgrade from that version.
    fn terms(&self, from: &PackRef) -> Option<Terms> {
        let mut upgrades = self.pack.upgrades().into_iter();
        let upgrade = upgrades.find(|upgrade| upgrade.from == from.version)?;
        let restores = self.snapshot.packs[&from.digest].jobs.declares(ROLLBACK);
        let has_rollback = upgrade.rollbackable && (restores || self.pack.prepares_rollback());
        let unstated = || "what was written since the upgrade began".to_owned();
        Some(Terms {
            rolling: upgrade.rolling,
            downgradable: upgrade.downgradable,
            rollback_loses: has_rollback.then(|| upgrade.rollback_loses.unwrap_or_else(unstated)),
        })
    }

    fn needs_no_finalizing(&self, progress: Progress<'_>) -> bool {
        let pack = &self.snapshot.packs[&self.last.pack.digest];
        progress.state() == Some(UpgradeState::Unfinalized) && !pack.jobs.declares(FINALIZE)
    }

    fn holds_data(&self) -> bool {
        let (last, snapshot) = (self.last, self.snapshot);
        snapshot.milestones.contains(&last.served_milestone())
            || arrival::is_deployed(last, &snapshot.packs[&last.pack.digest], snapshot)
    }

    fn is_present(&self) -> bool {
        let state = self.snapshot.state.as_ref();
        state.is_some_and(|state| state.service(self.last.sid.as_str()).is_some())
    }

    /// `finalize: true` must not pass for a wish that is heard.
    fn check_finalize(&self, diagnostics: &mut Diagnostics) {
        let Some(named) = &self.entry.finalize else {
            return;
        };
        let earlier = self.last.transition.iter().map(|it| &it.from.version);
        let mut known = earlier.chain([&self.pack.version, &self.last.pack.version]);
        if !known.any(|version| version.as_str() == named.value) {
            let (sid, version) = (&self.last.sid, &self.pack.version);
            let message = format!("this has no effect, because the version of {sid} is {version}");
            diagnostics
                .warning(&named.place, "unused-setting", message)
                .hint(format!("write `finalize: \"{version}\"`, or remove it"));
        }
    }

    fn no_path(&self, from: &Version) -> Refusal {
        let (sid, to) = (&self.last.sid, &self.pack.version);
        let sources = self.pack.upgrades();
        let sources = Vec::from_iter(sources.iter().map(|upgrade| upgrade.from.as_str()));
        let file = format!("upgrade/from_{from}.yaml with `fromVersion: \"{from}\"`");
        let (message, hint) = if to.family() == from.family() && to < from {
            (
                format!("{sid} cannot go back from {from} to {to}, which may not read its data"),
                "only an upgrade that is not finalized can be undone".to_owned(),
            )
        } else if let Some(fault) = self.pack.unreadable_upgrade() {
            (
                format!("pack {} has an upgrade that cannot be read", self.pack.id()),
                format!("{}:{}: {}", fault.file, fault.line, fault.message),
            )
        } else {
            let first = match sources.join(" or ") {
                none if none.is_empty() => none,
                others => format!("go by way of {others}; or, "),
            };
            (
                format!("pack {} names no upgrade from {from}", self.pack.id()),
                format!("{first}if it can take over that version's data, give it {file}"),
            )
        };
        Refusal {
            code: "no-upgrade",
            message,
            hint,
        }
    }

    fn must_return_first(&self) -> Refusal {
        let (sid, version) = (&self.last.sid, &self.last.pack.version);
        Refusal {
            code: "no-upgrade",
            message: format!("{sid} was removed at version {version}, and its data is still there"),
            hint: format!("bring it back with `version: \"{version}\"`, and upgrade it then"),
        }
    }

    fn nothing_open(&self) -> Refusal {
        Refusal {
            code: "no-upgrade",
            message: format!("{} has no upgrade that is not finalized", self.last.sid),
            hint: "`howdah status` shows those that are open".to_owned(),
        }
    }

    fn not_over(&self, progress: Progress<'_>) -> Refusal {
        let [older, newer] = progress.ends().map(|pack| &pack.version);
        let sid = &self.last.sid;
        Refusal {
            code: "upgrade-open",
            message: format!("{sid} is still between {older} and {newer}"),
            hint: progress.ways_on(),
        }
    }

    fn barred(&self, progress: Progress<'_>, action: UpgradeAction) -> Refusal {
        let [older, newer] = progress.ends().map(|pack| &pack.version);
        let reason = match (progress.state(), action) {
            (Some(UpgradeState::Finalizing), _) => "it is being finalized".to_owned(),
            (Some(UpgradeState::RollingBack), _) if progress.has(Mark::Begun) => {
                "its rollback has begun".to_owned()
            }
            (_, UpgradeAction::Finalize) => format!("not every role is known to run {newer}"),
            _ if progress.is_untouched() => "its upgrade has not touched its data".to_owned(),
            (_, UpgradeAction::Downgrade) => format!("{older} cannot take over from {newer}"),
            _ => format!("its pack has no rollback from {newer} to {older}"),
        };
        let done = match action {
            UpgradeAction::Upgrade => "upgraded",
            UpgradeAction::Downgrade => "downgraded",
            UpgradeAction::Finalize => "finalized",
            UpgradeAction::Rollback => "rolled back",
        };
        Refusal {
            code: "upgrade-open",
            message: format!("{} cannot be {done}, because {reason}", self.last.sid),
            hint: progress.ways_on(),
        }
    }
}
