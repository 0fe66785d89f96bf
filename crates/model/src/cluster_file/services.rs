//! The `services` mapping.

use std::{fmt, iter};

use super::{Auth, MAX_HOSTS, hosts, kubernetes, unsupported};
use crate::requirement::Requirement;
use crate::yaml::{Fields, Yaml};
use crate::{GroupName, Placed, RoleType, Sid};

#[derive(Debug, Clone, PartialEq)]
pub struct ServiceEntry {
    pub sid: Placed<Sid>,
    pub pack: Placed<String>,
    pub version: Option<Placed<String>>,
    /// The version whose upgrade is to be finalized.
    pub finalize: Option<Placed<String>>,
    /// Whether it runs already, installed by hand, and is to be taken over.
    pub adopt: bool,
    pub roles: Vec<Assignment>,
    /// By role type, the hosts or host groups on which it is to hold no data.
    pub decommission: Vec<(Placed<String>, Vec<Placed<String>>)>,
    pub overrides: Overrides,
    /// By host or host group.
    pub host_config: Vec<(Placed<String>, Overrides)>,
    /// By pack name. `None` declines an optional dependency.
    pub dependencies: Vec<(Placed<String>, Option<Placed<String>>)>,
    pub role_groups: Vec<RoleGroupEntry>,
    pub auth: Option<Placed<Auth>>,
    /// Its security plugins, in lower case.
    pub plugins: Vec<String>,
    /// The edition of each module.
    pub modules: Vec<(Placed<String>, Placed<String>)>,
    /// By role type, in place of the pack's.
    pub images: Vec<(Placed<String>, String)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RoleGroupEntry {
    pub name: Placed<String>,
    pub roles: Vec<Assignment>,
    pub overrides: Overrides,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Assignment {
    pub role_type: Placed<String>,
    pub placement: Placement,
    /// Its `where`.
    pub requirement: Option<Requirement>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Placement {
    Hosts(Vec<Placed<String>>),
    /// `count` hosts, or all, among those that fit.
    Matching {
        count: Option<usize>,
    },
}

/// One layer of settings.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Overrides {
    pub config: Vec<Setting>,
    /// Free keys, by file.
    pub files: Vec<(Placed<String>, Vec<Setting>)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Setting {
    pub key: Placed<String>,
    pub value: Placed<SettingValue>,
    /// It was written like `abc #def`, of which YAML keeps `abc`.
    pub may_be_cut_short: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SettingValue {
    Text(String),
    Secret(SecretSource),
    /// No file can say this, but an edit can.
    SecretText(String),
    /// Whatever the server has at this place. Where that came from is only for a comment.
    Kept {
        from: Option<SecretSource>,
    },
}

impl SettingValue {
    pub const KEPT: &str = "{secret: kept}";

    fn read_secret(source: Yaml<'_>) -> Option<Self> {
        match source.entries(|key, value| Some((key.as_str(), value)))[..] {
            [("env", name)] => Some(Self::Secret(SecretSource::Env(name.text()?))),
            [("file", path)] => Some(Self::Secret(SecretSource::File(path.text()?))),
            [("secret", word)] if word.text()? == "kept" => Some(Self::Kept { from: None }),
            _ => source.expected("text, `{env: NAME}` or `{file: PATH}`"),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SecretSource {
    Env(String),
    /// Relative to the cluster file.
    File(String),
}

/// Its key in a request for a plan.
impl fmt::Display for SecretSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Env(name) => write!(formatter, "env:{name}"),
            Self::File(path) => write!(formatter, "file:{path}"),
        }
    }
}

impl ServiceEntry {
    pub(super) fn read(sid: &Placed<String>, service: Yaml<'_>) -> Option<Self> {
        let fields = service.fields(&[
            "pack",
            "version",
            "finalize",
            "adopt",
            "roles",
            "decommission",
            "config",
            "hostConfig",
            "dependencies",
            "auth",
            "plugins",
            "files",
            "roleGroups",
            "modules",
            "images",
            "renamedFrom",
        ])?;
        let auth = fields.optional("auth", |auth| Some(auth.placed(Auth::read(auth)?)));
        let plugins = fields.each("plugins", |name| Some(name.text()?.to_lowercase()));
        let modules = fields.entries("modules", |name, edition| {
            Some((name.clone(), edition.placed_text()?))
        });
        let images = fields.entries("images", |role_type, image| {
            Some((role_type.clone(), kubernetes::read_image(image)?))
        });
        if let Some(old_name) = fields.get("renamedFrom") {
            unsupported(
                old_name,
                "renaming a service",
                "keep the old name: a service of another name starts with no data",
            );
        }
        let roles = fields.entries("roles", Assignment::read);
        let decommission = fields.entries("decommission", |role_type, hosts| {
            Some((role_type.clone(), read_hosts(hosts)))
        });
        let overrides = Overrides::read(fields);
        let host_config = fields.entries("hostConfig", |target, layer| {
            Some((target.clone(), Overrides::read_flat(layer)))
        });
        let dependencies = fields.entries("dependencies", |pack, chosen| {
            let chosen = if chosen.is_null() {
                None
            } else {
                Some(chosen.placed_text()?)
            };
            Some((pack.clone(), chosen))
        });
        let role_groups = fields.entries("roleGroups", RoleGroupEntry::read);
        let version = fields.optional("version", Yaml::placed_text);
        let finalize = fields.optional("finalize", Yaml::placed_text);
        let pack = fields.required("pack").and_then(Yaml::placed_text);
        let sid = Placed {
            value: service.parse_text(sid)?,
            place: sid.place.clone(),
        };
        Some(Self {
            sid,
            pack: pack?,
            version,
            finalize,
            adopt: fields.optional("adopt", Yaml::flag).unwrap_or(false),
            roles,
            decommission,
            overrides,
            host_config,
            dependencies,
            role_groups,
            auth,
            plugins,
            modules,
            images,
        })
    }

    /// Every assignment, with its role group if it stands in one.
    pub fn assignments(&self) -> impl Iterator<Item = (Option<&str>, &Assignment)> {
        let grouped = self
            .role_groups
            .iter()
            .flat_map(|group| iter::repeat(Some(group.name.as_str())).zip(&group.roles));
        iter::repeat(None).zip(&self.roles).chain(grouped)
    }

    /// Absent where the role is left to its pack.
    pub fn assignment(&self, role_type: &RoleType, group: Option<&str>) -> Option<&Assignment> {
        let applicable = self
            .assignments()
            .filter(|it| it.0.is_none() || it.0 == group);
        let mut assignments = applicable.map(|(_, assignment)| assignment);
        assignments.find(|assignment| assignment.role_type.value == role_type.as_str())
    }

    pub fn settings_mut(&mut self) -> impl Iterator<Item = &mut Setting> {
        let by_host = self.host_config.iter_mut().map(|(_, layer)| layer);
        let by_group = self.role_groups.iter_mut().map(|it| &mut it.overrides);
        let layers = by_host.chain(by_group).chain([&mut self.overrides]);
        layers.flat_map(|Overrides { config, files }| {
            (config.iter_mut()).chain(files.iter_mut().flat_map(|(_, keys)| keys))
        })
    }

    /// Every setting, those for single hosts first.
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        let by_host = self.host_config.iter().map(|(_, layer)| layer);
        let by_group = self.role_groups.iter().map(|group| &group.overrides);
        let layers = by_host.chain(by_group).chain([&self.overrides]);
        layers.flat_map(|layer| {
            layer
                .config
                .iter()
                .chain(layer.files.iter().flat_map(|(_, keys)| keys))
        })
    }
}

impl RoleGroupEntry {
    fn read(name: &Placed<String>, group: Yaml<'_>) -> Option<Self> {
        let fields = group.fields(&["roles", "config", "files"])?;
        // Packs put the name in paths and URLs.
        group.parse_text::<GroupName>(name)?;
        Some(Self {
            name: name.clone(),
            roles: fields.entries("roles", Assignment::read),
            overrides: Overrides::read(fields),
        })
    }
}

impl Assignment {
    fn read(role_type: &Placed<String>, yaml: Yaml<'_>) -> Option<Self> {
        let (placement, requirement) = if yaml.is_null() {
            // Reading this as no hosts would remove the role.
            return yaml.expected("a list of hosts, `[]` for none, or `{count: N}`");
        } else if yaml.is_mapping() {
            let fields = yaml.fields(&["count", "where", "hosts"])?;
            let requirement = fields.optional("where", Requirement::read_where);
            (Placement::read(yaml, fields)?, requirement)
        } else {
            (Placement::Hosts(read_hosts(yaml)), None)
        };
        Some(Self {
            role_type: role_type.clone(),
            placement,
            requirement,
        })
    }
}

impl Placement {
    fn read(yaml: Yaml<'_>, fields: Fields<'_>) -> Option<Self> {
        match (fields.get("hosts"), fields.get("count")) {
            (Some(hosts), None) => return Some(Self::Hosts(read_hosts(hosts))),
            (Some(_), Some(count)) => {
                let message = "`hosts` says how many there are already";
                (yaml
                    .diagnostics()
                    .error(count.place(), "invalid-value", message))
                .hint("keep either `hosts` or `count`");
            }
            // Reading this as no condition would put the role on every host.
            (None, None) if fields.get("where").is_none() => {
                let message = "this needs `count`, `where` or both";
                (yaml
                    .diagnostics()
                    .error(yaml.place(), "missing-key", message))
                .hint("for no hosts, write `[]`");
            }
            (None, count) => {
                let count = count.and_then(Yaml::number);
                return Some(Self::Matching { count });
            }
        }
        None
    }
}

fn read_hosts(list: Yaml<'_>) -> Vec<Placed<String>> {
    let mut names = Vec::new();
    list.each(|pattern| {
        hosts::read_names(pattern, MAX_HOSTS - names.len()).map(|more| names.extend(more))
    });
    names
}

impl Overrides {
    fn read(fields: Fields<'_>) -> Self {
        Self {
            config: fields.entries("config", Setting::read),
            files: fields.entries("files", read_free_keys),
        }
    }

    /// Under `hostConfig`, items stand directly beside `files`.
    fn read_flat(layer: Yaml<'_>) -> Self {
        let mut overrides = Self::default();
        layer.entries(|key, value| {
            match key.as_str() {
                "files" => overrides.files = value.entries(read_free_keys),
                _ => overrides.config.push(Setting::read(key, value)?),
            }
            Some(())
        });
        overrides
    }
}

fn read_free_keys(file: &Placed<String>, keys: Yaml<'_>) -> Option<(Placed<String>, Vec<Setting>)> {
    Some((file.clone(), keys.entries(Setting::read)))
}

impl Setting {
    pub(super) fn read(key: &Placed<String>, yaml: Yaml<'_>) -> Option<Self> {
        // To YAML these start a tag and an anchor, but their writer meant a value.
        let value = if yaml.tag().is_some() {
            return must_be_quoted(key, yaml, '!');
        } else if yaml.is_mapping() {
            SettingValue::read_secret(yaml)?
        } else if yaml.has_idle_anchor() {
            return must_be_quoted(key, yaml, '&');
        } else if yaml.is_list() {
            return yaml.expected("text, with commas between several values");
        } else if yaml.is_null() {
            return yaml.expected("text (`\"\"` for none, and quoted if it starts with `#`)");
        } else {
            SettingValue::Text(yaml.text()?)
        };
        Some(Self {
            key: key.clone(),
            value: yaml.placed(value),
            may_be_cut_short: yaml.touches_comment(),
        })
    }
}

fn must_be_quoted<T>(key: &Placed<String>, value: Yaml<'_>, first: char) -> Option<T> {
    let message = format!(
        "`{}` starts with `{first}`, which YAML does not read as text",
        key.value
    );
    value
        .diagnostics()
        .error(value.place(), "invalid-value", message)
        .hint("put the value in single quotes");
    None
}
