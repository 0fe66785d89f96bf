//! All hosts, free ones too.

use std::collections::{BTreeSet, HashMap};

use howdah_model::query::Query;
use howdah_model::{Health, HostName};
use howdah_protocol::directory::MatchRequest;
use howdah_protocol::host::{HostInfo, HostState};
use howdah_protocol::status::{HostStatus, RoleStatus, ServiceStatus, Status};

use super::load::Shares;
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/hosts", get(list))
}

/// All that the server says of a host.
pub(super) struct Host<'a> {
    pub info: &'a HostInfo,
    /// Absent while it is free.
    pub member: Option<&'a HostStatus>,
    pub roles: Vec<(&'a ServiceStatus, &'a RoleStatus)>,
}

impl<'a> Host<'a> {
    pub(super) fn join(hosts: &'a [HostInfo], status: &'a Status) -> Vec<Self> {
        let members: HashMap<_, _> = status.hosts.iter().map(|host| (&host.name, host)).collect();
        let mut roles: HashMap<&HostName, Vec<_>> = HashMap::new();
        for service in &status.services {
            for role in &service.roles {
                roles.entry(&role.host).or_default().push((service, role));
            }
        }
        Vec::from_iter(hosts.iter().map(|info| Self {
            info,
            member: members.get(&info.name).copied(),
            roles: roles.remove(&info.name).unwrap_or_default(),
        }))
    }

    pub(super) fn is_in_maintenance(&self) -> bool {
        self.member.is_some_and(|host| host.maintenance.is_some())
    }

    /// The state of its agent, and whatever else is unusual.
    pub(super) fn badges(&self) -> Html {
        let is_skewed = (self.member).is_some_and(|host| host.clock_skew_seconds.is_some());
        let remarks = [
            (
                self.is_in_maintenance(),
                Tone::Quiet,
                t("Maintenance", "维护中"),
            ),
            (
                self.info.outdated,
                Tone::Warn,
                t("Outdated agent", "代理版本过旧"),
            ),
            (is_skewed, Tone::Warn, t("Clock is off", "时钟偏差")),
        ];
        let remarks = (remarks.into_iter())
            .filter(|(applies, ..)| *applies)
            .map(|(_, tone, text)| ui::badge(tone, text));
        [self.info.state.badge()]
            .into_iter()
            .chain(remarks)
            .collect()
    }

    fn is_in_trouble(&self) -> bool {
        self.info.state != HostState::Connected
            || (self.roles.iter()).any(|(_, role)| role.health != Health::Healthy)
    }

    fn matches(&self, query: Option<&str>) -> bool {
        let cluster = self.info.cluster.as_ref().map_or("", |name| name.as_str());
        let roles = (self.roles.iter())
            .flat_map(|(service, role)| [service.name.as_str(), role.role_type.as_str()]);
        let own = [self.info.name.as_str(), &self.info.address, cluster];
        ui::matches(query, own.into_iter().chain(roles))
    }
}

pub(super) fn agent_state(host: &HostStatus) -> HostState {
    host.state.unwrap_or(match host.connected {
        true => HostState::Connected,
        false => HostState::Away,
    })
}

/// The hosts that have what a query asks for.
pub(super) async fn fitting(visit: &Visit, query: &str) -> Reply<BTreeSet<HostName>> {
    let request = MatchRequest {
        requirement: Some(query.into()),
        ..MatchRequest::default()
    };
    let judged = visit.control.match_hosts(&visit.seeker(), request).await?;
    let fits = judged.hosts.into_iter().filter(|host| host.fits);
    Ok(fits.map(|fit| fit.host).collect())
}

#[derive(Template)]
#[template(path = "hosts.html")]
struct Hosts<'a> {
    show: &'a str,
    has_any: bool,
    /// Why the search is no query. It may still be part of a name or an address.
    mistake: Html,
    /// Not if it is the same for all.
    shows_cluster: bool,
    tabs: ui::Tabs,
    shares: Shares,
    hosts: Vec<Host<'a>>,
    pager: ui::Pager,
}

async fn list(visit: Visit, fields: Fields) -> Reply<Page> {
    let known = visit.control.hosts(&visit.user).await?;
    let status = visit.control.status(&visit.user, None).await?;
    let mut hosts = Host::join(&known, &status);
    let text = fields.get("q").unwrap_or_default();
    let (fitting, mistake) = match text.parse::<Query>() {
        Ok(query) if query.conditions().iter().any(|it| it.key().is_some()) => {
            (fitting(&visit, text).await?, Html::default())
        }
        Ok(_) => Default::default(),
        Err(mistake) => (BTreeSet::new(), ui::query_mistake(text, &mistake)),
    };
    hosts.retain(|host| host.matches(fields.get("q")) || fitting.contains(&host.info.name));

    let show = fields.get("show").unwrap_or_default();
    let mut tabs = ui::Tabs::new();
    for (name, label) in [
        ("", t("All", "全部")),
        ("trouble", t("In trouble", "异常")),
        ("maintenance", t("In maintenance", "维护中")),
        ("free", t("Free", "空闲")),
    ] {
        let count = hosts.iter().filter(|host| is_among(name, host)).count();
        tabs = tabs.tab(
            format!("{label} {count}"),
            ui::with_query("show", name),
            name == show,
        );
    }
    hosts.retain(|host| is_among(show, host));
    let (hosts, pager) = ui::paged(hosts, &fields)?;
    let hosts = Hosts {
        show,
        has_any: !known.is_empty(),
        mistake,
        shows_cluster: (known.iter())
            .any(|it| it.cluster.is_none() || it.cluster != known[0].cluster),
        tabs,
        shares: Shares::read(&visit, None).await?,
        hosts,
        pager,
    };
    let add = ui::link_button(t("Add a host", "添加主机"), "/console/add-host");
    Ok(Page::new(Section::Hosts, t("Hosts", "主机"), &hosts).actions(add))
}

fn is_among(tab: &str, host: &Host<'_>) -> bool {
    match tab {
        "trouble" => host.is_in_trouble(),
        "maintenance" => host.is_in_maintenance(),
        "free" => host.member.is_none(),
        _ => true,
    }
}
