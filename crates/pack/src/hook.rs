//! Task groups that ask a dependency for something, and the hooks by which a pack obliges.

use howdah_model::yaml::{Fields, Yaml};
use howdah_model::{PackName, Place, Placed, RoleType};

use crate::directive::read_mode;
use crate::role::read_argv;
use crate::{Inline, Pack};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RequestKind {
    Directories,
    Database,
    InceptorDatabases,
}

#[derive(Debug)]
pub enum Request {
    Directories {
        dirs: Vec<Inline>,
        user: Option<Inline>,
        group: Option<Inline>,
        mode: Option<u32>,
    },
    /// For the database `<prefix>_<sid>`.
    Database {
        prefix: String,
        user_item: Option<Placed<String>>,
        password_item: Option<Placed<String>>,
    },
    InceptorDatabases(Vec<Inline>),
}

/// A command that carries out its dependants' requests of one kind, on a role's first instance.
#[derive(Debug)]
pub struct Hook {
    pub kind: RequestKind,
    pub place: Place,
    pub role_type: RoleType,
    pub command: Vec<Inline>,
    /// The addressee's names for the pack's roles and items, which templates written for it read.
    pub role_aliases: Vec<(String, Placed<RoleType>)>,
    pub item_aliases: Vec<(String, Placed<String>)>,
}

impl Pack {
    /// The hook by which it can take the place of another pack that a service depends on.
    pub fn stand_in_for(&self, other: &PackName) -> Option<&Hook> {
        let mut hooks = self.jobs.hooks.iter().filter(|_| self.name != *other);
        hooks.find(|hook| hook.kind.addressee() == other.as_str())
    }

    /// Whether a service of it can meet a dependency on that pack.
    pub fn can_be(&self, wanted: &PackName) -> bool {
        self.name == *wanted || self.stand_in_for(wanted).is_some()
    }
}

impl RequestKind {
    pub(crate) const ALL: [Self; 3] = [Self::Directories, Self::Database, Self::InceptorDatabases];

    /// Of the task group, and also the key of its hook.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Directories => "Create-Dir-in-HDFS",
            Self::Database => "Create-Database",
            Self::InceptorDatabases => "Create-Database-in-Inceptor",
        }
    }

    /// The pack that the format addresses. Any dependency with the hook can stand in for it.
    pub fn addressee(self) -> &'static str {
        match self {
            Self::Directories => "HDFS",
            Self::Database => "TXSQL",
            Self::InceptorDatabases => "INCEPTOR",
        }
    }

    pub(crate) fn tagged(tag: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.tag() == tag)
    }

    pub(crate) fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Directories => &["dirs", "user", "group", "mod"],
            Self::Database => &["dbPrefix", "dbUserConfig", "dbPasswordConfig"],
            Self::InceptorDatabases => &["dbNames"],
        }
    }
}

impl Request {
    pub fn kind(&self) -> RequestKind {
        match self {
            Self::Directories { .. } => RequestKind::Directories,
            Self::Database { .. } => RequestKind::Database,
            Self::InceptorDatabases(_) => RequestKind::InceptorDatabases,
        }
    }

    /// The items whose values it hands over.
    pub fn items(&self) -> impl Iterator<Item = &Placed<String>> {
        let items = match self {
            Self::Database {
                user_item,
                password_item,
                ..
            } => [user_item.as_ref(), password_item.as_ref()],
            _ => [None, None],
        };
        items.into_iter().flatten()
    }

    pub(crate) fn read(kind: RequestKind, fields: Fields<'_>) -> Option<Self> {
        Some(match kind {
            RequestKind::Directories => Self::Directories {
                user: fields.optional("user", Inline::read),
                group: fields.optional("group", Inline::read),
                mode: fields.optional("mod", read_mode),
                dirs: fields.required("dirs")?.each(Inline::read),
            },
            RequestKind::Database => Self::Database {
                user_item: fields.optional("dbUserConfig", Yaml::placed_text),
                password_item: fields.optional("dbPasswordConfig", Yaml::placed_text),
                prefix: fields.required("dbPrefix")?.text()?,
            },
            RequestKind::InceptorDatabases => {
                Self::InceptorDatabases(fields.required("dbNames")?.each(Inline::read))
            }
        })
    }
}

impl Hook {
    pub(crate) fn read(tag: &Placed<String>, hook: Yaml<'_>) -> Option<Self> {
        let Some(kind) = RequestKind::tagged(tag) else {
            let message = format!("there is no hook `{}`", tag.value);
            hook.diagnostics()
                .error(&tag.place, "unknown-hook", message)
                .suggest(tag, RequestKind::ALL.map(RequestKind::tag));
            return None;
        };
        let fields = hook.fields(&["roleType", "command", "roleAliases", "itemAliases"])?;
        Some(Self {
            role_aliases: fields.entries("roleAliases", |alias, role| {
                Some((alias.value.clone(), role.parse_placed()?))
            }),
            item_aliases: fields.entries("itemAliases", |alias, item| {
                Some((alias.value.clone(), item.placed_text()?))
            }),
            kind,
            place: tag.place.clone(),
            command: read_argv(fields.required("command")?)?,
            role_type: fields.required("roleType")?.parse()?,
        })
    }
}
