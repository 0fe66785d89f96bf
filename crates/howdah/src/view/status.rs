//! Services, roles and hosts as they are now.

use howdah_model::Health;
use howdah_protocol::host::HostState;
use howdah_protocol::role::RoleState;
use howdah_protocol::status::{Decommission, HostStatus, RoleStatus, ServiceStatus, Status};

use super::{count, or_dash};
use crate::terminal::text::{Span, Text, bold, dim, green, plain, red, yellow};

fn health(health: Health) -> Span {
    match health {
        Health::Healthy => green(health),
        Health::Warning | Health::Unknown => yellow(health),
        Health::Down => red(health),
    }
}

fn heading(service: &ServiceStatus) -> Text {
    let reason = (service.reason.as_ref()).map(|reason| plain(format!(": {reason}")));
    Text::of(
        [
            bold(format!("{}/{}", service.cluster, service.name)),
            plain(format!("  {} {}  ", service.pack, service.version)),
            health(service.health),
        ]
        .into_iter()
        .chain(reason),
    )
}

fn endpoints_of(role: &RoleStatus) -> String {
    let endpoints: Vec<String> = role
        .endpoints
        .iter()
        .map(|(name, address)| format!("{name}={address}"))
        .collect();
    endpoints.join(" ")
}

pub(crate) fn whole(status: &Status) -> Text {
    let mut text = Text::default();
    if status.services.is_empty() {
        text.line([plain("No services yet. Deploy some with `howdah up FILE`.")]);
    }
    for service in &status.services {
        text.paragraph(heading(service));
        let rows = service.roles.iter().map(|role| {
            [
                plain(&role.role_type),
                match role.leaving {
                    true => yellow(format!("{} (leaving)", role.host)),
                    false => plain(&role.host),
                },
                plain(role.state),
                health(role.health),
                plain(or_dash(role.pid)),
                plain(endpoints_of(role)),
            ]
        });
        text.append(
            Text::table(
                ["ROLE", "HOST", "STATE", "HEALTH", "PID", "ENDPOINTS"],
                rows,
            )
            .indented(),
        );
        text.append(
            service
                .roles
                .iter()
                .filter_map(remark)
                .chain(service.warnings.iter().cloned())
                .chain(super::upgrade::remark(service))
                .map(|remark| [yellow(remark)])
                .collect::<Text>()
                .indented(),
        );
    }
    if !status.hosts.is_empty() {
        let rows = status.hosts.iter().map(|host| {
            let state = host.state.unwrap_or(match host.connected {
                true => HostState::Connected,
                false => HostState::Away,
            });
            [
                match host.maintenance {
                    Some(_) => yellow(format!("{} (maintenance)", host.name)),
                    None => plain(&host.name),
                },
                plain(&host.cluster),
                plain(&host.address),
                super::host::state(state),
                plain(&host.root),
            ]
        });
        text.paragraph(Text::table(
            ["HOST", "CLUSTER", "ADDRESS", "AGENT", "ROOT"],
            rows,
        ));
        let skews = status.hosts.iter().filter_map(skew);
        text.append(skews.map(|skew| [yellow(skew)]).collect());
    }
    text
}

fn skew(host: &HostStatus) -> Option<String> {
    let seconds = host.clock_skew_seconds?;
    let way = if seconds > 0 { "ahead of" } else { "behind" };
    let (name, seconds) = (&host.name, seconds.unsigned_abs());
    Some(format!(
        "{name}: its clock is {seconds} s {way} the server's"
    ))
}

fn remark(role: &RoleStatus) -> Option<String> {
    let remarks = [
        role.reason
            .as_ref()
            .and_then(|reason| reason.lines().next())
            .map(str::to_owned),
        (role.restarts > 0)
            .then(|| format!("{} after a crash", count(role.restarts as usize, "restart"))),
        (role.last_crash.as_ref())
            .filter(|_| role.state != RoleState::Failed)
            .map(|how| format!("its last process {how}")),
        role.maintenance
            .then(|| "its host is in maintenance".to_owned()),
        role.decommission.map(|progress| match progress {
            Decommission::Draining => "decommissioning; its data has not all moved".to_owned(),
            Decommission::Drained => "decommissioned".to_owned(),
        }),
        role.limits_gap.clone(),
        role.stale
            .then(|| "runs with settings that have since changed".to_owned()),
    ];
    let remarks: Vec<String> = remarks.into_iter().flatten().collect();
    (!remarks.is_empty()).then(|| {
        format!(
            "{} on {}: {}",
            role.role_type,
            role.host,
            remarks.join("; ")
        )
    })
}

pub(crate) fn services(services: &[ServiceStatus]) -> Text {
    let rows = services.iter().map(|service| {
        let running = service
            .roles
            .iter()
            .filter(|role| role.state == RoleState::Running && role.health != Health::Unknown)
            .count();
        [
            plain(&service.name),
            plain(&service.cluster),
            plain(&service.pack),
            plain(&service.version),
            health(service.health),
            plain(format!("{running}/{}", service.roles.len())),
        ]
    });
    Text::table(
        ["SERVICE", "CLUSTER", "PACK", "VERSION", "HEALTH", "RUNNING"],
        rows,
    )
}

/// How to reach what is running.
pub(crate) fn endpoints(status: &Status, url: &str, console: &str) -> Text {
    let mut text = Text::default();
    for service in &status.services {
        text.paragraph(heading(service));
        let roles = service
            .roles
            .iter()
            .filter(|role| !role.endpoints.is_empty());
        let rows = roles.map(|role| {
            [
                plain(&role.role_type),
                dim(&role.host),
                plain(endpoints_of(role)),
            ]
        });
        text.append(Text::columns(rows).indented());
        if let Some(remark) = super::upgrade::remark(service) {
            text.append(Text::of([yellow(remark)]).indented());
        }
    }
    text.paragraph(Text::columns([
        [bold("API"), plain(format!("{url}/api/v1"))],
        [bold("Console"), plain(console)],
    ]));
    text
}

/// Each service that is not healthy, with the roles that make it so. Empty if all are healthy.
pub(crate) fn ailments(status: &Status) -> Vec<String> {
    let mut lines = Vec::new();
    for service in status
        .services
        .iter()
        .filter(|service| service.health != Health::Healthy)
    {
        lines.push(format!("{} is {}", service.name, service.health));
        for role in service
            .roles
            .iter()
            .filter(|role| role.health != Health::Healthy)
        {
            let reason = role
                .reason
                .as_ref()
                .map(|reason| format!(": {reason}"))
                .unwrap_or_default();
            lines.push(format!(
                "  {} on {} is {}{reason}",
                role.role_type, role.host, role.state
            ));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::samples;

    #[test]
    fn a_service_with_a_failed_role() {
        let status = samples::status();
        let mut text = whole(&status);
        text.paragraph(services(&status.services));
        text.paragraph(endpoints(
            &status,
            "http://127.0.0.1:7000",
            "http://127.0.0.1:7000/console",
        ));
        insta::assert_snapshot!(text.render(false));
        assert_eq!(
            ailments(&status),
            [
                "web1 is WARNING",
                "  WEB on node2 is failed: exited with status 3"
            ]
        );
    }
}
