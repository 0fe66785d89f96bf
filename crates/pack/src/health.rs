//! The `healthChecks` list.

use howdah_model::yaml::Yaml;
use howdah_model::{PackName, Placed, RoleType};

use crate::Inline;
use crate::pack::unknown_tag;

#[derive(Debug)]
pub enum HealthCheck {
    /// The role's pod runs.
    Pod,
    /// The containers, units or scripts of these role types run.
    HostDaemons(Vec<Placed<RoleType>>),
    /// The vendor's code, which no pack defines.
    Builtin,
    Probe(Vec<RoleCheck>),
}

#[derive(Debug)]
pub struct RoleCheck {
    pub role_type: Placed<RoleType>,
    /// Absent when the role's own readiness probe gives its state.
    pub reporter: Option<Reporter>,
}

/// A command that prints the state of another role's instances, as lines of `<host> <state>`.
#[derive(Debug)]
pub struct Reporter {
    /// The dependency that has the role; absent for the service itself.
    pub dependency: Option<Placed<PackName>>,
    /// The role on whose instances it runs.
    pub role_type: Placed<RoleType>,
    pub command: Inline,
    pub interval_seconds: u64,
}

impl HealthCheck {
    /// The commands that it runs, each with the role type whose state it reports.
    pub fn reporters(&self) -> impl Iterator<Item = (&RoleType, &Reporter)> {
        let checks = match self {
            Self::Probe(checks) => checks.as_slice(),
            _ => &[],
        };
        (checks.iter()).filter_map(|check| Some((&*check.role_type, check.reporter.as_ref()?)))
    }

    pub(crate) fn read(check: Yaml<'_>) -> Option<Self> {
        let fields = check.fields(&["category", "intervalSeconds", "method"])?;
        let interval = fields.optional("intervalSeconds", Yaml::number::<u32>);
        let categories = [("DAEMON_CHECK", ()), ("VITAL_SIGN_CHECK", ())];
        (fields.required("category")).and_then(|category| category.choice(&categories));
        Self::read_method(
            fields.required("method")?,
            interval.unwrap_or(10).max(1).into(),
        )
    }

    fn read_method(method: Yaml<'_>, interval_seconds: u64) -> Option<Self> {
        match method.tag() {
            Some("K8sPod") => {
                (method.fields(&["namespace"])?).optional("namespace", Yaml::text);
                Some(Self::Pod)
            }
            Some("DockerPsAndSystemctl") => Some(Self::HostDaemons(
                (method.fields(&["imageMap"])?).entries("imageMap", read_host_daemons),
            )),
            Some("Builtin") => method.fields(&[]).map(|_| Self::Builtin),
            Some("Probe") => Some(Self::Probe(
                (method.fields(&["roles"])?)
                    .each("roles", |it| RoleCheck::read(it, interval_seconds)),
            )),
            _ => unknown_tag(
                method,
                &["K8sPod", "DockerPsAndSystemctl", "Builtin", "Probe"],
            ),
        }
    }
}

fn read_host_daemons(role_type: &Placed<String>, daemons: Yaml<'_>) -> Option<Placed<RoleType>> {
    let kinds = ["DockerPs", "Systemctl", "Initd"];
    let fields = daemons.fields(&kinds)?;
    for kind in kinds {
        fields.each(kind, Yaml::text);
    }
    Some(Placed {
        value: daemons.parse_text(role_type)?,
        place: role_type.place.clone(),
    })
}

impl RoleCheck {
    fn read(check: Yaml<'_>, interval_seconds: u64) -> Option<Self> {
        let fields = check.fields(&["roleType", "from"])?;
        let from = fields.required("from")?;
        let reporter = match from.tag() {
            Some("readiness") => from.fields(&[]).map(|_| None)?,
            Some("master") => Some(Reporter::read(from, false, interval_seconds)?),
            Some("dependency") => Some(Reporter::read(from, true, interval_seconds)?),
            _ => return unknown_tag(from, &["readiness", "master", "dependency"]),
        };
        Some(Self {
            role_type: fields.required("roleType")?.parse_placed()?,
            reporter,
        })
    }
}

impl Reporter {
    fn read(from: Yaml<'_>, of_dependency: bool, interval_seconds: u64) -> Option<Self> {
        let own: &[&str] = if of_dependency { &["depType"] } else { &[] };
        let fields =
            from.fields(&[own, &["roleType", "execOn", "aggregate", "command"]].concat())?;
        fields.optional("execOn", |nodes| nodes.choice(&[("Each", ())]));
        fields.optional("aggregate", |rule| rule.choice(&[("Union", ())]));
        Some(Self {
            dependency: match of_dependency {
                true => Some(fields.required("depType")?.parse_placed()?),
                false => None,
            },
            role_type: fields.required("roleType")?.parse_placed()?,
            command: Inline::read(fields.required("command")?)?,
            interval_seconds,
        })
    }
}
