//! The health of roles and services, from what their runtimes last heard.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::{Health, RoleId, SummaryPolicy};
use howdah_pack::Role;
use howdah_planner::{Certificates, ClusterState, Instance, Packs, Service};
use howdah_protocol::role::{NO_LOCAL_LIMITS, RoleReport, RoleState};
use howdah_protocol::runtime::Heard;
use howdah_protocol::status::{Decommission, FailedCheck, RoleStatus, ServiceStatus};

const DAY_MILLIS: i64 = 24 * 3600 * 1000;

pub fn service_status(
    state: &ClusterState,
    service: &Service,
    packs: &Packs,
    heard: &BTreeMap<RoleId, Heard>,
    now: i64,
) -> ServiceStatus {
    let mut roles = Vec::new();
    let mut ailments = Vec::new();
    let pack = &packs[&service.pack.digest];
    for role in &pack.roles {
        let instances = service
            .instances
            .iter()
            .filter(|instance| instance.role_type == role.name);
        let statuses: Vec<RoleStatus> = instances
            .map(|instance| {
                let mut status = role_status(state, role, instance, &heard[&instance.id]);
                if instance.pod.is_none() && !state.hosts[&instance.host].is_whole_machine() {
                    let has_limits = service.has_limits(pack, role, instance);
                    status.limits_gap = has_limits.then(|| NO_LOCAL_LIMITS.to_owned());
                }
                status
            })
            .collect();
        let health = health_of_role(role.summary_policy, &statuses);
        if health != Health::Healthy {
            ailments.push((health, head_count(role, &statuses)));
        }
        roles.extend(statuses);
    }
    let certificates = service.certificates.as_ref();
    let expiry = certificates.and_then(|all| expiry_warning(all, now));
    ailments.extend(expiry.clone().map(|news| (Health::Warning, news)));
    let is_vacant = roles.is_empty() && !pack.roles.is_empty();
    let vacancy = is_vacant.then(|| "none of its roles is placed on a host".to_owned());
    ailments.extend(vacancy.clone().map(|news| (Health::Down, news)));
    let worst = ailments.iter().map(|(health, _)| *health).max();
    ailments.retain(|(health, _)| Some(*health) == worst);
    let reasons = Vec::from_iter(ailments.into_iter().map(|(_, reason)| reason));
    ServiceStatus {
        warnings: Vec::from_iter(expiry.into_iter().chain(vacancy)),
        cluster: state.name.clone(),
        name: service.sid.clone(),
        pack: service.pack.name.clone(),
        version: service.pack.version.clone(),
        dependencies: Vec::from_iter(service.dependencies.values().map(ToString::to_string)),
        upgrade: None,
        health: worst.unwrap_or(Health::Healthy),
        reason: worst.map(|_| reasons.join("; ")),
        roles,
    }
}

/// A restart alone would not help these roles, since their cluster has yet to take the change in.
pub fn mark_outdated(service: &mut ServiceStatus, outdated: &BTreeSet<RoleId>) {
    let mut is_affected = false;
    for role in &mut service.roles {
        if role.state == RoleState::Running && outdated.contains(&role.id) {
            (role.stale, is_affected) = (true, true);
        }
    }
    service.warnings.extend(is_affected.then(|| {
        "a service of another cluster has changed; apply this cluster's file to follow it"
            .to_owned()
    }));
}

/// Only its cluster's milestones tell that an instance's drain is over.
pub fn mark_drained(status: &mut ServiceStatus, service: &Service, milestones: &BTreeSet<String>) {
    let withdrawn = service
        .instances
        .iter()
        .filter(|one| one.commission.withdrawn);
    for drained in withdrawn.filter(|one| !service.is_commission_due(one, milestones)) {
        for role in status.roles.iter_mut().filter(|role| role.id == drained.id) {
            role.decommission = Some(Decommission::Drained);
        }
    }
}

fn expiry_warning(certificates: &Certificates, now: i64) -> Option<String> {
    let by_host = certificates.by_host.iter();
    let (host, first) = by_host.min_by_key(|(_, certificate)| certificate.expires_at)?;
    let news = match (first.expires_at - now).div_euclid(DAY_MILLIS) {
        ..0 => "has expired".to_owned(),
        0..2 => "is about to expire".to_owned(),
        days @ 2..30 => format!("expires in {days} days"),
        30.. => return None,
    };
    Some(format!(
        "its certificate on {host} {news}; apply the cluster file to renew it"
    ))
}

/// Maintenance silences a warning, but never hides an outage.
fn health_of_role(policy: SummaryPolicy, instances: &[RoleStatus]) -> Health {
    let is_excused = |one: &RoleStatus| one.health == Health::Healthy || one.maintenance;
    match sum_up(
        policy,
        &Vec::from_iter(instances.iter().map(|one| one.health)),
    ) {
        Health::Warning if instances.iter().all(is_excused) => Health::Healthy,
        other => other,
    }
}

/// As in "1 of 3 ZOOKEEPER healthy, 1 unknown, 2 needed".
fn head_count(role: &Role, instances: &[RoleStatus]) -> String {
    let count = |health| instances.iter().filter(|one| one.health == health).count();
    let (healthy, total) = (count(Health::Healthy), instances.len());
    let unknown = match count(Health::Unknown) {
        0 => String::new(),
        unknown => format!(", {unknown} unknown"),
    };
    let (name, needed) = (&role.name, role.summary_policy.needed(total));
    format!("{healthy} of {total} {name} healthy{unknown}, {needed} needed")
}

/// Unknown if the silent members decide whether the role type is down.
fn sum_up(policy: SummaryPolicy, members: &[Health]) -> Health {
    let count = |health| members.iter().filter(|member| **member == health).count();
    let at_worst = policy.summarize(count(Health::Healthy), members.len());
    let at_best = policy.summarize(
        count(Health::Healthy) + count(Health::Unknown),
        members.len(),
    );
    if at_worst == Health::Down && at_best != Health::Down {
        Health::Unknown
    } else {
        at_worst
    }
}

fn role_status(
    state: &ClusterState,
    role: &Role,
    instance: &Instance,
    heard: &Heard,
) -> RoleStatus {
    let report = heard.report.as_ref();
    let is_pod = instance.pod.is_some();
    // An agent tells more of a scripted role only once it has started a unit.
    let has_units = role.is_scripted() && report.is_some_and(|it| it.state != RoleState::Installed);
    let (health, reason) = match report {
        _ if heard.silence.is_some() => (Health::Unknown, heard.silence.clone()),
        None => (Health::Down, Some("it is not installed yet".to_owned())),
        Some(report) if report.ready => (Health::Healthy, None),
        Some(report) if is_pod => (Health::Down, Some(complaint(report))),
        Some(_) if role.only_container().is_some() => {
            (Health::Down, Some("it runs only in a container".to_owned()))
        }
        Some(_) if role.is_scripted() && !has_units => (
            Health::Unknown,
            Some("its pack's own operations run it, so Howdah cannot watch it".to_owned()),
        ),
        // It only installs files.
        Some(report) if role.command.is_none() && !has_units && report.configured.is_some() => {
            (Health::Healthy, None)
        }
        Some(report) => (Health::Down, Some(complaint(report))),
    };
    let address = state.hosts[&instance.host].address;
    RoleStatus {
        role_type: instance.role_type.clone(),
        host: instance.host.clone(),
        id: instance.id,
        state: report.map_or(RoleState::Installed, |report| report.state),
        health,
        watched: role.is_watched() || has_units || is_pod,
        reason,
        failed_check: (health == Health::Down).then(|| failed_check(report)),
        pid: report.and_then(|report| report.pid),
        restarts: report.map_or(0, |report| report.restarts),
        last_crash: report.and_then(|report| report.last_crash.clone()),
        limits_gap: report.and_then(|report| report.limits_gap.clone()),
        stale: report.is_some_and(|report| {
            report.launched.is_some() && report.launched != instance.revision
        }),
        maintenance: state.hosts[&instance.host].maintenance.is_some(),
        decommission: (instance.commission.withdrawn).then_some(Decommission::Draining),
        leaving: false,
        endpoints: instance
            .endpoints
            .iter()
            .map(|(name, port)| {
                (
                    name.clone(),
                    std::net::SocketAddr::new(address, *port).to_string(),
                )
            })
            .collect(),
    }
}

fn failed_check(report: Option<&RoleReport>) -> FailedCheck {
    match report.map(|report| (report.state, report.pid)) {
        Some((RoleState::Running, _) | (RoleState::Starting, Some(_))) => FailedCheck::VitalSign,
        _ => FailedCheck::Daemon,
    }
}

fn complaint(report: &RoleReport) -> String {
    (report.reason.clone()).unwrap_or_else(|| format!("it is {}", report.state))
}

#[cfg(test)]
mod tests {
    use Health::{Down, Healthy, Unknown, Warning};

    use super::*;

    #[test]
    fn a_certificate_warns_in_its_last_month() {
        let files = ["key", "certificate", "authority", "keystore", "truststore"];
        let files = serde_json::Map::from_iter(files.map(|name| (name.into(), "".into())));
        let certificates = serde_json::from_value(serde_json::json!({
            "password": {"text": "", "secret": true},
            "by_host": {"a": {"address": "127.0.0.1", "expiresAt": 100 * DAY_MILLIS, "files": files}},
        }));
        let certificates = certificates.unwrap();
        let on_day = |day| expiry_warning(&certificates, day * DAY_MILLIS);
        assert_eq!(on_day(70), None);
        assert!(on_day(71).unwrap().contains("on a expires in 29 days"));
        assert!(on_day(101).unwrap().contains("has expired"));
    }

    #[test]
    fn silence_is_neither_health_nor_death() {
        for (members, expected) in [
            ([Healthy, Healthy, Unknown], Warning),
            ([Healthy, Unknown, Down], Unknown),
            ([Unknown, Unknown, Unknown], Unknown),
            ([Down, Down, Unknown], Down),
        ] {
            assert_eq!(
                sum_up(SummaryPolicy::Major, &members),
                expected,
                "{members:?}"
            );
        }
    }
}
