//! Tells what came of a [`Choice`] that fell short, and why each host was refused.

use howdah_model::requirement::{Refusal, Verdict, in_brief};
use howdah_model::{Diagnostic, Diagnostics, FACT_KEYS, HostName, Severity};

use super::choice::Choice;

impl Choice<'_> {
    /// For a role that the file places by `count` or `where`.
    pub(super) fn report_too_few(
        &self,
        needed: usize,
        taken: &[&HostName],
        is_counted: bool,
        diagnostics: &mut Diagnostics,
    ) {
        let message = format!(
            "{} needs {}",
            self.slot.role.name,
            self.tally(needed, taken.len())
        );
        let advice = match (self.unfit.is_empty(), is_counted) {
            (true, true) => "add hosts, or lower `count`",
            (true, false) => "add hosts",
            (false, true) => "add or tag hosts, or lower `count`",
            (false, false) => "add or tag hosts, or change `where`",
        };
        let found = self.add(Severity::Error, "too-few-hosts", message, diagnostics);
        found.refuse(&self.with_caveat(advice), self.refusals(taken));
    }

    /// For a role that requirements keep from what its pack advises.
    pub(super) fn report_unadvised(
        &self,
        advised: usize,
        is_fatal: bool,
        diagnostics: &mut Diagnostics,
    ) {
        let (role, all) = (&self.slot.role.name, &self.placer.hosts.listed);
        let eligible = all.iter().filter(|it| self.is_eligible(&it.name)).count();
        let (severity, message, advice) = match is_fatal {
            true => (
                Severity::Error,
                format!("{role} needs {}", self.tally(1, eligible)),
                format!("add or tag hosts, or do without it by writing `{role}: []` under `roles`"),
            ),
            false => (
                Severity::Warning,
                format!("{role} should be on {}", self.tally(advised, eligible)),
                "add or tag hosts, and give it a `count` under `roles`".to_owned(),
            ),
        };
        let found = self.add(severity, "too-few-hosts", message, diagnostics);
        found.refuse(&self.with_caveat(&advice), self.refusals(&[]));
    }

    /// A host that does not fit keeps its instance, and gets no new one.
    pub(super) fn report_unfit(&self, chosen: &[&HostName], diagnostics: &mut Diagnostics) {
        let own = self.requirements.without_companions();
        let doubtful = chosen.iter().filter(|host| self.unfit.contains_key(**host));
        let unfit = doubtful.filter_map(|host| self.placer.candidates().objection(host, &own));
        let (staying, new): (Vec<_>, Vec<_>) = unfit.partition(|it| self.runs_on(&it.host));
        let (role, sid) = (&self.slot.role.name, &self.wanted.entry.sid.value);
        if !new.is_empty() {
            let message = format!("{role} of {sid} cannot go on {}", hosts_of(&new));
            let advice = match (own.stated, own.of_pack) {
                (Some(_), _) => "choose hosts that fit, tag these, or change `where`".to_owned(),
                _ => format!(
                    "choose hosts that have what pack {} requires",
                    self.wanted.pack.name
                ),
            };
            let found = self.add(Severity::Error, "unfit-host", message, diagnostics);
            found.refuse(&self.with_caveat(&advice), Refusal::all_in(&new));
        }
        if let Some(Verdict { host: first, .. }) = staying.first() {
            let hosts = hosts_of(&staying);
            let message = format!("{role} of {sid} stays on {hosts}, where it no longer fits");
            let group = (self.slot.group.iter()).map(|name| format!(" --role-group {name}"));
            let leader = self.slot.role.placement.companion_of().unwrap_or(role);
            let advice = format!(
                "to move it, run `howdah role move {sid} {leader} {first} HOST{}`",
                String::from_iter(group)
            );
            let found = self.add(Severity::Warning, "no-longer-fits", message, diagnostics);
            found.refuse(&advice, Refusal::all_in(&staying));
        }
    }

    /// Under `-`, a misspelt key would let the role onto the very hosts that it was to avoid.
    pub(super) fn report_misspellings(&self, diagnostics: &mut Diagnostics) {
        let stated = self.requirements.stated.into_iter();
        for message in stated.flat_map(|it| self.placer.candidates().misspellings_in(it)) {
            self.add(
                Severity::Warning,
                "doubtful-requirement",
                message,
                diagnostics,
            );
        }
    }

    pub(super) fn report_waiting(&self, hosts: &[HostName], diagnostics: &mut Diagnostics) {
        if !hosts.is_empty() {
            let (role, sid) = (&self.slot.role.name, &self.wanted.entry.sid.value);
            let hosts = in_brief(hosts);
            let message =
                format!("{role} of {sid} now fits {hosts}, where this change does not put it");
            self.add(Severity::Warning, "now-fits", message, diagnostics)
                .hint("applying the cluster file adds it there");
        }
    }

    /// An instance that is being adopted, or that has yet to leave, is not new to its host.
    fn runs_on(&self, host: &HostName) -> bool {
        let (entry, role) = (self.wanted.entry, &self.slot.role.name);
        let leavers = || self.placer.request.snapshot.leavers_of(&entry.sid);
        self.slot.is_on(host)
            || entry.adopt && self.wanted.last.is_none()
            || (leavers().iter())
                .any(|it| it.instance.host == *host && it.instance.role_type == *role)
    }

    /// Why each host takes no further instance.
    fn refusals(&self, taken: &[&HostName]) -> Vec<Refusal> {
        let all = || self.placer.hosts.listed.iter().map(|host| &host.name);
        let occupied = &self.slot.occupied;
        let refused = all().filter(|host| !occupied.contains(*host) && !self.is_eligible(host));
        let mut refusals = Refusal::all_in(refused.filter_map(|host| self.unfit.get(host)));
        let (carrying, new) = taken
            .iter()
            .copied()
            .partition(|host| self.slot.is_on(host));
        let others: [(_, Vec<&HostName>); 3] = [
            (
                "carries the role in another role group",
                occupied.iter().collect(),
            ),
            ("carries the role already", carrying),
            ("gets one instance, and has no room for a second", new),
        ];
        for (reason, hosts) in others.into_iter().filter(|(_, hosts)| !hosts.is_empty()) {
            refusals.push(Refusal {
                reason: reason.to_owned(),
                hosts: hosts.into_iter().cloned().collect(),
            });
        }
        refusals
    }

    fn tally(&self, needed: usize, able: usize) -> String {
        let able = match able {
            0 => "none".to_owned(),
            _ => format!("only {able}"),
        };
        let all = self.placer.hosts.listed.len();
        format!("{needed} of the {all} hosts, but {able} can take it")
    }

    fn with_caveat(&self, advice: &str) -> String {
        let shortfalls = self.unfit.values().flat_map(|verdict| &verdict.shortfalls);
        let mut lacking = shortfalls.flat_map(|shortfall| &shortfall.lacks);
        let is_offline = self.placer.request.snapshot.site.is_none();
        match is_offline && lacking.any(|key| FACT_KEYS.contains(&key.as_str())) {
            true => {
                format!("{advice}; offline, only the file's `tags` and `facts` describe a host")
            }
            false => advice.to_owned(),
        }
    }

    fn add<'d>(
        &self,
        severity: Severity,
        code: &str,
        message: String,
        diagnostics: &'d mut Diagnostics,
    ) -> &'d mut Diagnostic {
        let assignment = (self.wanted.entry).assignment(&self.slot.role.name, self.slot.group);
        let place = assignment.map_or(&self.wanted.entry.sid.place, |it| &it.role_type.place);
        diagnostics.add(severity, place, code, message)
    }
}

fn hosts_of(verdicts: &[Verdict]) -> String {
    in_brief(&Vec::from_iter(verdicts.iter().map(|it| it.host.clone())))
}
