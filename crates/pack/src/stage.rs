//! The task groups of a stage.

use howdah_model::yaml::{Fields, Yaml};
use howdah_model::{Place, RoleType, SummaryPolicy};

use crate::pack::unknown_tag;
use crate::role::{read_argv, read_summary_policy};
use crate::{Inline, Kubectl, Label, Request, RequestKind, Resource, Role, pods};

#[derive(Debug)]
pub struct TaskGroup {
    pub place: Place,
    /// Its type.
    pub tag: &'static str,
    pub policy: SummaryPolicy,
    pub timeout_seconds: u64,
    /// Whether its tasks are gates, which are tried until they succeed.
    pub waits: bool,
    /// Whether a `Start` leaves the instances that serve to a later group, even if they are stale.
    pub if_stopped: bool,
    pub action: Action,
}

#[derive(Debug)]
pub enum Action {
    Role {
        role_type: RoleType,
        operation: String,
        nodes: Nodes,
    },
    Run(Run),
    WaitHealthy,
    Request(Request),
    Label(Label),
    Kubectl(Kubectl),
    /// A one-off container.
    DockerRun {
        role_type: RoleType,
        nodes: Nodes,
        /// The format gives no command, so it is the image's `/bin/<script>.sh`.
        script: &'static str,
    },
    /// A manifest for a later `Kubectl` group.
    ManagerFile(Resource),
    ManagerScript(Inline),
    /// The vendor's code, which no pack defines.
    Vendor,
}

#[derive(Debug)]
pub struct Run {
    pub name: Option<String>,
    pub role_type: RoleType,
    pub nodes: Nodes,
    pub command: CommandLine,
    pub once: Option<Once>,
    /// Whether a rolling restart leaves it out while its command stays the same.
    pub if_changed: bool,
}

#[derive(Debug)]
pub enum CommandLine {
    Argv(Vec<Inline>),
    Script(Inline),
}

#[derive(Debug)]
pub struct Once {
    pub dirs: Vec<Inline>,
    pub proof: Vec<Inline>,
}

/// Which instances of a role type, in id order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nodes {
    Each,
    First,
    Rest,
}

const ROLE: &str = "Role";

const TAGS: &[&str] = &[
    ROLE,
    "Run",
    "Run-Once",
    "Shell-On-Role",
    TaskGroup::WAIT_HEALTHY,
    pods::LABEL,
    pods::KUBECTL,
    pods::PRE_DELETE,
    "DockerRunPreUpgrade",
    "DockerRunPreRollback",
    "Resource-on-Manager",
    "Shell-On-Manager",
];

const VENDOR_TAGS: &[&str] = &[
    "Upload-License",
    "FormakZK",
    "Change-Password",
    "Gen-TLS-Certs",
    "Enable-Nvidia-Docker",
];

impl TaskGroup {
    pub const DEFAULT_TIMEOUT_SECONDS: u64 = 600;
    pub const WAIT_HEALTHY: &str = "Wait-Healthy";

    /// The default group for an operation of a role.
    pub fn for_role(role: &Role, operation: &str) -> Self {
        let action = Action::Role {
            role_type: role.name.clone(),
            operation: operation.to_owned(),
            nodes: Nodes::Each,
        };
        Self::new(&role.place, ROLE, action)
    }

    pub fn role_type(&self) -> Option<&RoleType> {
        self.targets().map(|(role_type, _)| role_type)
    }

    /// The instances that it acts on; absent if it is for the service as a whole.
    pub fn targets(&self) -> Option<(&RoleType, Nodes)> {
        match &self.action {
            Action::Role {
                role_type, nodes, ..
            }
            | Action::DockerRun {
                role_type, nodes, ..
            }
            | Action::Run(Run {
                role_type, nodes, ..
            })
            | Action::Label(Label {
                role_type, nodes, ..
            }) => Some((role_type, *nodes)),
            Action::Kubectl(kubectl) => Some((kubectl.role_type.as_ref()?, kubectl.nodes)),
            Action::WaitHealthy
            | Action::Request(_)
            | Action::ManagerFile(_)
            | Action::ManagerScript(_)
            | Action::Vendor => None,
        }
    }

    /// The role type and operation of a `Role` group.
    pub fn role_operation(&self) -> Option<(&RoleType, &str)> {
        match &self.action {
            Action::Role {
                role_type,
                operation,
                ..
            } => Some((role_type, operation)),
            _ => None,
        }
    }

    pub(crate) fn new(place: &Place, tag: &'static str, action: Action) -> Self {
        Self {
            place: place.clone(),
            tag,
            policy: SummaryPolicy::All,
            timeout_seconds: Self::DEFAULT_TIMEOUT_SECONDS,
            waits: false,
            if_stopped: false,
            action,
        }
    }

    pub(crate) fn read(group: Yaml<'_>) -> Option<Self> {
        let known = [TAGS, &RequestKind::ALL.map(RequestKind::tag), VENDOR_TAGS].concat();
        let written = match group.tag() {
            // The format's manual spells it both ways.
            Some("Kubectl-label") => Some(pods::LABEL),
            tag => tag,
        };
        let Some(&tag) = known.iter().find(|tag| Some(**tag) == written) else {
            return unknown_tag(group, &known);
        };
        let fields = group.any_fields()?;
        Some(Self {
            place: group.place().clone(),
            tag,
            policy: read_summary_policy(fields),
            timeout_seconds: fields
                .optional("timeoutMinutes", read_timeout)
                .unwrap_or(Self::DEFAULT_TIMEOUT_SECONDS),
            waits: fields.optional("wait", Yaml::flag).unwrap_or(false),
            if_stopped: fields.optional("ifStopped", Yaml::flag).unwrap_or(false),
            action: Action::read(tag, group)?,
        })
    }
}

impl Action {
    fn read(tag: &str, group: Yaml<'_>) -> Option<Self> {
        let fields_with =
            |own: &[&str]| group.fields(&[own, &["summaryPolicy", "timeoutMinutes"]].concat());
        if let Some(kind) = RequestKind::tagged(tag) {
            return Request::read(kind, fields_with(kind.keys())?).map(Self::Request);
        }
        Some(match tag {
            ROLE => {
                let fields = fields_with(&["roleType", "operation", "node", "wait", "ifStopped"])?;
                Self::Role {
                    role_type: fields.required("roleType")?.parse()?,
                    operation: fields.required("operation")?.text()?,
                    nodes: Nodes::read(fields).unwrap_or(Nodes::Each),
                }
            }
            "Run" | "Shell-On-Role" => Self::Run(Run::read(
                fields_with(&["name", "roleType", "node", "command", "wait", "ifChanged"])?,
                None,
            )?),
            "Run-Once" => {
                let fields =
                    fields_with(&["name", "roleType", "node", "command", "dirs", "proof"])?;
                // The name is what remembers that the step was done, whatever else the pack changes.
                fields.required("name")?;
                let once = Once {
                    dirs: fields.each("dirs", Inline::read),
                    proof: fields.each("proof", Inline::read),
                };
                Self::Run(Run::read(fields, Some(once))?)
            }
            TaskGroup::WAIT_HEALTHY => fields_with(&[]).map(|_| Self::WaitHealthy)?,
            pods::LABEL => Self::Label(Label::read(fields_with(Label::KEYS)?)?),
            pods::KUBECTL => Self::Kubectl(Kubectl::read(fields_with(Kubectl::KEYS)?)?),
            pods::PRE_DELETE | "DockerRunPreUpgrade" | "DockerRunPreRollback" => {
                let fields = fields_with(&["roleType", "node"])?;
                Self::DockerRun {
                    script: match tag {
                        "DockerRunPreUpgrade" => "pre-upgrade",
                        "DockerRunPreRollback" => "pre-rollback",
                        _ => "pre-delete",
                    },
                    nodes: Nodes::read(fields).unwrap_or(Nodes::Each),
                    role_type: fields.required("roleType")?.parse()?,
                }
            }
            "Resource-on-Manager" => Self::ManagerFile(Resource::read(
                fields_with(&["templateType", "templateFile"])?,
                "templateFile",
            )?),
            "Shell-On-Manager" => {
                Self::ManagerScript(Inline::read(fields_with(&["script"])?.required("script")?)?)
            }
            _ => fields_with(&[]).map(|_| Self::Vendor)?,
        })
    }
}

impl Run {
    pub fn templates(&self) -> impl Iterator<Item = &Inline> {
        let command = match &self.command {
            CommandLine::Argv(arguments) => arguments.as_slice(),
            CommandLine::Script(script) => std::slice::from_ref(script),
        };
        let paths = (self.once.iter()).flat_map(|once| once.dirs.iter().chain(&once.proof));
        command.iter().chain(paths)
    }

    fn read(fields: Fields<'_>, once: Option<Once>) -> Option<Self> {
        let command = fields.required("command")?;
        Some(Self {
            name: fields.optional("name", Yaml::text),
            role_type: fields.required("roleType")?.parse()?,
            nodes: Nodes::read(fields).unwrap_or(Nodes::First),
            command: if command.is_list() {
                CommandLine::Argv(read_argv(command)?)
            } else {
                CommandLine::Script(Inline::read(command)?)
            },
            once,
            if_changed: fields.optional("ifChanged", Yaml::flag).unwrap_or(false),
        })
    }
}

impl Nodes {
    fn read(group: Fields<'_>) -> Option<Self> {
        group.get("node")?.choice(&[
            ("Each", Self::Each),
            ("First", Self::First),
            ("Any", Self::First),
            ("Rest", Self::Rest),
        ])
    }
}

pub(crate) fn read_timeout(minutes: Yaml<'_>) -> Option<u64> {
    const YEAR_IN_MINUTES: f64 = 365.0 * 24.0 * 60.0;
    let number = minutes
        .text()?
        .parse::<f64>()
        .ok()
        .filter(|number| *number > 0.0 && *number <= YEAR_IN_MINUTES);
    number
        .map(|number| (number * 60.0).ceil() as u64)
        .or_else(|| minutes.expected("more than 0 and at most a year"))
}
