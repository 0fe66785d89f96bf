//! The step at which roles get their hosts.

use std::collections::BTreeMap;

use howdah_model::HostName;
use howdah_model::query::Query;
use howdah_model::requirement::in_brief;
use howdah_protocol::install::{Proposal, ProposedRole, ProposedService};

use super::Wizard;
use super::answers::{Step, host_patterns};
use super::steps::{Cards, cards};
use crate::prelude::*;
use crate::ui::Field;

/// With more hosts than this, they are typed as ranges rather than ticked.
const MAX_TICKED_HOSTS: usize = 30;
const MOST_REASONS: usize = 10;

#[derive(Template)]
#[template(path = "install/placement.html")]
struct Grid<'a> {
    proposal: &'a Proposal,
    /// Those that the filter finds.
    matching: Option<&'a [HostName]>,
}

impl Grid<'_> {
    /// A host that has a role stays in sight, whatever the filter says.
    fn hosts(&self) -> Vec<(&HostName, bool)> {
        let roles = || self.proposal.services.iter().flat_map(|it| &it.roles);
        let matches = |host| self.matching.is_none_or(|found| found.contains(host));
        let all = self.proposal.hosts.iter().map(|host| (host, matches(host)));
        (all.filter(|(host, matches)| *matches || roles().any(|role| is_on(role, host)))).collect()
    }
}

/// What roles ask of their hosts, and each reason with the hosts that it keeps out.
#[derive(Template)]
#[template(path = "install/demands.html")]
struct Demands<'a> {
    roles: Vec<(&'a ProposedRole, Vec<(&'a str, String)>)>,
}

impl<'a> Demands<'a> {
    fn of(proposal: &'a Proposal) -> Self {
        let refusals = |role: &'a ProposedRole| {
            let mut by_reason = BTreeMap::<&str, Vec<HostName>>::new();
            for (host, reason) in &role.refused {
                by_reason.entry(reason).or_default().push(host.clone());
            }
            let first = by_reason.into_iter().take(MOST_REASONS);
            Vec::from_iter(first.map(|(reason, hosts)| (reason, in_brief(&hosts))))
        };
        let roles = proposal.services.iter().flat_map(|it| &it.roles);
        let choosy = roles.filter(|it| it.role.requires.is_some() || !it.refused.is_empty());
        Self {
            roles: choosy.map(|role| (role, refusals(role))).collect(),
        }
    }
}

impl Wizard<'_> {
    pub(super) async fn placement(&self, proposal: &Proposal) -> Reply<Html> {
        let mut targets = Vec::new();
        for service in &proposal.services {
            for role in service.roles.iter().filter(|role| !role.automatic) {
                let label = format!("{} · {}", service.name, role_title(role));
                targets.push((placement_field(service, role), label));
            }
        }
        let scope = match self.is_new_cluster {
            true => Query::Has("cluster".to_owned()).negated(),
            false => Query::equals("cluster", proposal.cluster.as_str()),
        };
        let filter = (self.filter(Step::Placement, scope, &proposal.hosts, targets)).await?;
        let matching = filter.as_ref().and_then(|it| it.matching.as_deref());
        Ok(Html::from_iter([
            filter.as_ref().map(Html::of).unwrap_or_default(),
            match proposal.hosts.len() <= MAX_TICKED_HOSTS {
                true => Html::of(&Grid { proposal, matching }),
                false => self.ranges(proposal),
            },
            Html::of(&Demands::of(proposal)),
        ]))
    }

    fn ranges(&self, proposal: &Proposal) -> Html {
        let fields_of = |service: &ProposedService| {
            let by_hand = service.roles.iter().filter(|role| !role.automatic);
            let fields = by_hand.map(|role| {
                let (name, proposed) = (placement_field(service, role), host_patterns(&role.hosts));
                Field::area(&name, role_title(role))
                    .value(self.fields.raw(&name).unwrap_or(&proposed))
                    .hint(ui::count(role.hosts.len(), "host", "台主机"))
            });
            fields.collect()
        };
        Html::of(&Cards {
            advice: t(
                "This is where the packs advise. Ranges such as node[01-20] work.",
                "以下为服务包建议的分配。可使用 node[01-20] 这样的范围。",
            ),
            cards: cards(proposal, fields_of),
            keeps_needed: false,
        })
    }
}

pub(super) fn placement_field(service: &ProposedService, role: &ProposedRole) -> String {
    format!("on.{}.{}", service.pack.id.name, role.role.role_type)
}

fn role_title(ProposedRole { role, .. }: &ProposedRole) -> &str {
    (role.friendly_name.as_deref()).unwrap_or(role.role_type.as_str())
}

fn is_on(role: &ProposedRole, host: &HostName) -> bool {
    role.hosts.contains(host)
}

fn refusal<'a>(role: &'a ProposedRole, host: &HostName) -> Option<&'a String> {
    role.refused.get(host)
}
