//! Who may do what. This is the only place that decides.

use std::collections::BTreeMap;
use std::fmt;

use howdah_model::{ClusterName, HostName, ProjectName, UserName};
use howdah_protocol::account::{ProjectRole, User};

/// Who is acting, with the rights that they had when their request came in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Principal {
    pub user: UserName,
    pub administrator: bool,
    pub roles: BTreeMap<ProjectName, ProjectRole>,
}

impl From<User> for Principal {
    fn from(user: User) -> Self {
        Self {
            user: user.name,
            administrator: user.administrator,
            roles: user.roles,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Read,
    /// Start, stop and restart services; cancel, retry and skip in jobs.
    Operate,
    /// Write tags and the namespaces that define them, and publish outside resources.
    Describe,
    /// Plan and apply.
    Change,
    ReadSecrets,
    /// A pack is code that runs on hosts.
    ManagePacks,
    /// On the server: users and projects. On a project: members. On a user: password and tokens.
    ManageAccess,
    ReadAudit,
    ManageServer,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Resource {
    Server,
    Project(ProjectName),
    User(UserName),
    Host(HostName),
    Cluster {
        project: ProjectName,
        name: ClusterName,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("user `{user}` may not {action} {resource}: that takes {}", requirement(*action, resource))]
pub struct Denied {
    pub user: UserName,
    pub action: Action,
    pub resource: Resource,
}

pub fn authorize(principal: &Principal, action: Action, resource: &Resource) -> Result<(), Denied> {
    let allowed = principal.administrator
        || match requirement(action, resource) {
            Requirement::AnyUser => true,
            Requirement::Being(user) => principal.user == *user,
            Requirement::Role(project, least) => principal.roles.get(project) >= Some(&least),
            Requirement::Administrator => false,
        };
    if allowed {
        return Ok(());
    }
    Err(Denied {
        user: principal.user.clone(),
        action,
        resource: resource.clone(),
    })
}

enum Requirement<'a> {
    AnyUser,
    Being(&'a UserName),
    Role(&'a ProjectName, ProjectRole),
    Administrator,
}

/// Whatever is not granted here is for the server's administrators.
fn requirement(action: Action, resource: &Resource) -> Requirement<'_> {
    match (resource, action) {
        (Resource::Server, Action::Read) => Requirement::AnyUser,
        (Resource::User(user), Action::Read | Action::ManageAccess) => Requirement::Being(user),
        (Resource::Project(project) | Resource::Cluster { project, .. }, _) => match action {
            Action::Read => Requirement::Role(project, ProjectRole::Viewer),
            Action::Operate | Action::Describe => Requirement::Role(project, ProjectRole::Operator),
            Action::Change | Action::ReadSecrets | Action::ManageAccess => {
                Requirement::Role(project, ProjectRole::Admin)
            }
            Action::ManagePacks | Action::ReadAudit | Action::ManageServer => {
                Requirement::Administrator
            }
        },
        _ => Requirement::Administrator,
    }
}

impl fmt::Display for Requirement<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AnyUser => formatter.write_str("a login"),
            Self::Being(_) => formatter.write_str("that user or a server administrator"),
            Self::Role(project, role) => {
                write!(formatter, "the {role} role in project `{project}`")
            }
            Self::Administrator => formatter.write_str("a server administrator"),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Read => "read",
            Self::Operate => "operate",
            Self::Describe => "write tags and definitions for",
            Self::Change => "change",
            Self::ReadSecrets => "read the secrets of",
            Self::ManagePacks => "add or remove packs on",
            Self::ManageAccess => "manage access for",
            Self::ReadAudit => "read the audit record of",
            Self::ManageServer => "manage",
        })
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server => formatter.write_str("the server"),
            Self::Project(name) => write!(formatter, "project {name}"),
            Self::User(name) => write!(formatter, "user {name}"),
            Self::Host(name) => write!(formatter, "host {name}"),
            Self::Cluster { project, name } => write!(formatter, "cluster {project}/{name}"),
        }
    }
}
