//! Pre-flight checks: asks the agents of real hosts what they see, and judges it.

mod rules;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use futures_util::future::join_all;
use howdah_access::Principal;
use howdah_model::cluster_file::Auth;
use howdah_model::{Diagnostic, Diagnostics, HostName, Placed, Severity};
use howdah_planner::{self as planner, ClusterState, Instance, Service};
use howdah_protocol::error::Problem;
use howdah_protocol::link::{Answer, Question};
use howdah_protocol::plan::RoleAction;
use howdah_protocol::preflight::{Finding, HostCheck, HostReport, SurveyRequest, Verdict};
use howdah_store::now;

use self::rules::Needs;
use crate::joining::on_host;
use crate::snapshot::off_topic;
use crate::{Control, Result};

impl Control {
    /// Each host is checked for the roles that it has.
    pub async fn check_hosts(
        &self,
        principal: &Principal,
        hosts: &[HostName],
    ) -> Result<Vec<HostReport>> {
        let clusters = self.records.clusters().await?;
        let states = clusters.iter().map(|cluster| &*cluster.state);
        let needs = BTreeMap::from_iter(states.flat_map(Needs::of_members));
        let enrolments = self.records.store.enrolments().await?.into_iter();
        let mut enrolments = BTreeMap::from_iter(enrolments.map(|it| (it.name.folded(), it)));
        let mut checks = Vec::new();
        for host in hosts {
            let operation = on_host("host.check", host);
            self.access.check(principal, &operation).await?;
            let enrolment = match enrolments.remove(&host.folded()) {
                Some(enrolment) => enrolment,
                None => self.real_host(host).await?,
            };
            let needs = needs.get(&host.folded()).cloned();
            let needs = needs.unwrap_or_else(|| Needs::of(enrolment.address, []));
            checks.push(self.examine(enrolment.name, needs));
        }
        Ok(join_all(checks).await)
    }

    /// The warnings and failures of the real hosts that get new roles, each at its line of the file.
    pub(crate) async fn check_before(
        &self,
        plan: &planner::Plan,
        listed: &[Placed<HostName>],
    ) -> Vec<Diagnostic> {
        let added = plan.roles.iter().filter(|it| it.action == RoleAction::Add);
        let added = BTreeSet::from_iter(added.map(|role| role.id));
        let mut arrivals: BTreeMap<&HostName, Vec<_>> = BTreeMap::new();
        for (service, role) in plan.state.instances() {
            if added.contains(&role.id) {
                arrivals
                    .entry(&role.host)
                    .or_default()
                    .push((service, role));
            }
        }
        let mut checks = Vec::new();
        for (name, roles) in arrivals {
            if let Some(host) = plan.state.hosts.get(name).filter(|host| !host.local) {
                let mut needs = Needs::of(host.address, roles.iter().copied()).within(&plan.state);
                // The process that a role replaces holds its ports until then.
                let is_handed_over =
                    |role: &Instance| plan.handovers.iter().any(|it| it.id == role.id);
                for (_, role) in roles.iter().filter(|(_, role)| is_handed_over(role)) {
                    (needs.ports)
                        .retain(|at, _| role.endpoints.values().all(|own| *own != at.port()));
                }
                checks.push(self.examine(name.clone(), needs));
            }
        }

        let mut diagnostics = Diagnostics::default();
        for HostReport { host, findings } in join_all(checks).await {
            let Some(entry) = listed.iter().find(|entry| host.matches(entry.as_str())) else {
                continue;
            };
            for finding in findings {
                let severity = match finding.verdict {
                    Verdict::Ok | Verdict::Note => continue,
                    Verdict::Warning => Severity::Warning,
                    Verdict::Failure => Severity::Error,
                };
                let code = format!("host-{}", finding.check);
                let message = format!("host {host}: {}", finding.message);
                diagnostics.add(severity, &entry.place, &code, message).hint = finding.fix;
            }
        }
        diagnostics.into_sorted()
    }

    async fn examine(&self, host: HostName, needs: Needs) -> HostReport {
        let findings = self.findings(&host, &needs).await.unwrap_or_else(|error| {
            vec![Finding {
                check: HostCheck::Agent,
                verdict: Verdict::Failure,
                message: Problem::from(error).message,
                fix: Some(format!(
                    "start the machine, or repair its agent with `howdah host add USER@{host}`"
                )),
            }]
        });
        HostReport { host, findings }
    }

    async fn findings(&self, host: &HostName, needs: &Needs) -> Result<Vec<Finding>> {
        let question = Question::Survey(SurveyRequest {
            ports: needs.ports.keys().copied().collect(),
            directories: needs.directories.clone(),
        });
        let Answer::Survey(survey) = self.agents.ask_now(host, question).await? else {
            return Err(off_topic(host));
        };
        let asked = now();
        let Answer::Time(time) = self.agents.ask_next(host, Question::Time).await? else {
            return Err(off_topic(host));
        };
        // The time that the answer took is never held against the host.
        let skew = time.saturating_sub(time.clamp(asked, now().max(asked)));
        Ok(rules::judge(needs, &survey, skew))
    }
}

impl Needs {
    fn of<'a>(
        address: IpAddr,
        roles: impl IntoIterator<Item = (&'a Service, &'a Instance)>,
    ) -> Self {
        let mut needs = Self {
            address,
            ports: BTreeMap::new(),
            directories: Vec::new(),
            uses_kerberos: false,
        };
        for (service, role) in roles {
            needs.directories.extend(role.data_dirs.iter().cloned());
            // The processes of a role that Howdah does not supervise would pass for strangers.
            for (name, &port) in role.endpoints.iter().filter(|_| role.revision.is_some()) {
                let purpose = format!("`{name}` of {} of {}", role.role_type, service.sid);
                needs.ports.insert(SocketAddr::new(address, port), purpose);
            }
        }
        needs
    }

    /// Of each host of a cluster, by its folded name.
    fn of_members(cluster: &ClusterState) -> impl Iterator<Item = (String, Self)> {
        let mut by_host: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (service, role) in cluster.instances() {
            by_host.entry(&role.host).or_default().push((service, role));
        }
        cluster.hosts.values().map(move |member| {
            let roles = by_host.remove(&member.name).unwrap_or_default();
            let mut needs = Self::of(member.address, roles.iter().copied());
            // To its node's agent, a pod is a stranger.
            for (_, role) in roles.iter().filter(|(_, role)| role.pod.is_some()) {
                (needs.ports).retain(|at, _| role.endpoints.values().all(|own| *own != at.port()));
            }
            (member.name.folded(), needs.within(cluster))
        })
    }

    fn within(self, cluster: &ClusterState) -> Self {
        let mut services = cluster.services.iter();
        Self {
            uses_kerberos: services.any(|service| service.auth == Auth::Kerberos),
            ..self
        }
    }
}
