//! One version of one service.

use howdah_model::yaml::Yaml;
use howdah_model::{Diagnostics, Digest, PackName, Place, Placed, RoleType, Version};
use howdah_protocol::Bytes;
use howdah_protocol::alert::AlertRule;
use howdah_protocol::plan::PackFiles;
use howdah_protocol::software::Software;

use crate::document::{self, read_required};
use crate::{
    About, Adoption, EnvVar, HealthCheck, Inline, Item, Jobs, Kdc, Module, PrincipalName, Resource,
    Role, RoleGroup, Templates, Tls, alerts, extension, references, repeats, software,
};

#[derive(Debug)]
pub struct Pack {
    pub name: PackName,
    pub version: Version,
    /// Of its files, wherever they were found.
    pub digest: Digest,
    pub source: PackFiles,
    pub about: About,
    pub global: bool,
    /// Whom its roles run as on real hosts.
    pub user: Option<Placed<String>>,
    pub dependencies: Vec<Dependency>,
    pub software: Vec<Software>,
    pub env: Vec<EnvVar>,
    pub client: Client,
    pub adoption: Vec<Adoption>,
    /// Those outside role groups come first.
    pub roles: Vec<Role>,
    pub role_groups: Vec<RoleGroup>,
    pub modules: Vec<Module>,
    pub kdc: Option<Kdc>,
    /// With none, it does not support Kerberos.
    pub principals: Vec<PrincipalName>,
    /// Whether, with Kerberos, it admits no client without a ticket.
    pub dependants_need_kerberos: bool,
    pub tls: Option<Tls>,
    pub custom_config_files: Vec<String>,
    pub rolling_restart: bool,
    pub jobs: Jobs,
    pub health_checks: Vec<HealthCheck>,
    /// Each is placed at its metric.
    pub alerts: Vec<Placed<AlertRule>>,
    pub items: Vec<Item>,
    pub templates: Templates,
    /// What every Config task writes into `paths.conf`, by file name.
    pub implicit_files: Vec<(String, Resource)>,
}

#[derive(Debug)]
pub struct Dependency {
    pub name: PackName,
    pub min_version: Option<Version>,
    pub max_version: Option<Version>,
    pub optional: bool,
    /// Whether an optional one is chosen without being asked for.
    pub preferred: bool,
}

#[derive(Debug, Default)]
pub struct Client {
    pub path: Vec<Inline>,
    pub env: Vec<EnvVar>,
    /// Those below `paths.conf` that are exported. Empty for all.
    pub files: Vec<String>,
}

const KEYS: &[&str] = &[
    "name",
    "version",
    "extends",
    "global",
    "user",
    "dependencies",
    "software",
    "env",
    "client",
    "adoption",
    "roles",
    "roleGroups",
    "customConfigFiles",
    "rollingRestart",
    "jobs",
    "stages",
    "hooks",
    "dockerImage",
    "modules",
    "kdc",
    "tls",
    "principals",
    "dependantsNeedKerberos",
    "alerts",
    // Valid, but of no effect on a deployment of processes.
    "namePrefix",
    "friendlyName",
    "product",
    "healthChecks",
    "firstWizardConfigs",
    "pages",
    "dashboardMetrics",
    "plugins",
    "validateConfig",
    "isSupportOAuth2",
    "packages",
];

impl Pack {
    /// Gives as much of the pack as could be read. It is fit for use only if no error was reported.
    pub fn load(source: PackFiles, diagnostics: &mut Diagnostics) -> Option<Self> {
        if !extension::check(&source, diagnostics) {
            return None;
        }
        let items = read_required(&source, "configuration", diagnostics, |list| {
            Some(Item::read_all(list))
        });
        let has_items = items.is_some();
        let mut pack = read_required(&source, "metainfo", diagnostics, |root| {
            Self::read(root, source.clone(), items.unwrap_or_default())
        })?;
        references::check(&pack, diagnostics);
        // Else every port would be one more mistake, beside the one that matters.
        if has_items {
            references::check_ports(&pack, diagnostics);
        }
        for item in &mut pack.items {
            item.widen_empty_scope(&pack.roles);
        }
        Some(pack)
    }

    pub fn role(&self, role_type: &str) -> Option<&Role> {
        self.roles
            .iter()
            .find(|role| role.name.as_str() == role_type)
    }

    pub fn role_types(&self) -> impl Iterator<Item = &RoleType> {
        self.roles.iter().map(|role| &role.name)
    }

    pub fn item(&self, name: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.name == name)
    }

    /// The position in `role_groups` of the kind that a group's name stands for.
    pub fn kind_of_group(&self, name: &str) -> usize {
        let kinds = self.role_groups.iter().enumerate();
        let matching = kinds.filter(|(_, kind)| name.starts_with(&kind.name_prefix));
        let closest = matching.max_by_key(|(_, kind)| kind.name_prefix.len());
        closest.map_or(0, |(position, _)| position)
    }

    /// The start of one of its files.
    pub fn place_of(&self, path: &str) -> Place {
        document::place_of(&self.source, path)
    }

    pub(crate) fn files_between(
        &self,
        prefix: &'static str,
        suffix: &'static str,
    ) -> impl Iterator<Item = (&str, &Bytes)> {
        document::files_between(&self.source, prefix, suffix)
    }

    fn read(root: Yaml<'_>, source: PackFiles, items: Vec<Item>) -> Option<Self> {
        let fields = root.fields(KEYS)?;
        let flag = |key| fields.optional(key, Yaml::flag).unwrap_or(false);
        let image = fields.optional("dockerImage", Yaml::text);
        let image = image.as_deref();
        let mut roles = fields
            .required("roles")
            .map(|roles| roles.each(|role| Role::read(role, None, image)))
            .unwrap_or_default();
        let mut role_groups = Vec::new();
        for group in fields.each("roleGroups", Some) {
            if let Some((group, members)) = RoleGroup::read(group, role_groups.len(), image) {
                role_groups.push(group);
                roles.extend(members);
            }
        }
        let mut roles = repeats::keep_last(
            roles,
            "role",
            |role| (role.name.as_str(), &role.place),
            root,
        );
        roles.sort_by_key(|role| role.group);
        let jobs = Jobs::read(fields, &roles);
        let templates = Templates::new(&source);
        let version = fields
            .required("version")
            .and_then(software::read_file_name);
        fields.optional("extends", software::read_file_name);
        let name: Option<PackName> = fields.required("name").and_then(Yaml::parse);
        Some(Self {
            modules: fields.each("modules", Module::read),
            kdc: Kdc::read(fields, name.as_ref()),
            principals: root.leniently(|_| fields.each("principals", PrincipalName::read)),
            dependants_need_kerberos: flag("dependantsNeedKerberos"),
            tls: fields.optional("tls", Tls::read),
            digest: howdah_protocol::digest_of(&source.files),
            about: root.leniently(About::read).unwrap_or_default(),
            health_checks: root.leniently(|_| fields.each("healthChecks", HealthCheck::read)),
            alerts: fields.each("alerts", alerts::read),
            global: flag("global"),
            user: root.leniently(|_| fields.optional("user", Yaml::placed_text)),
            dependencies: fields.each("dependencies", Dependency::read),
            software: fields.each("software", |entry| software::read(entry, &source)),
            env: EnvVar::read_all(fields),
            client: fields.optional("client", Client::read).unwrap_or_default(),
            adoption: fields.entries("adoption", |role, it| Adoption::read(role, it, &roles)),
            custom_config_files: fields.each("customConfigFiles", Yaml::text),
            rolling_restart: flag("rollingRestart"),
            implicit_files: implicit_files(&templates),
            name: name?,
            version: Version::new(version?),
            roles,
            role_groups,
            jobs,
            items,
            templates,
            source,
        })
    }
}

impl Dependency {
    fn read(dependency: Yaml<'_>) -> Option<Self> {
        let fields =
            dependency.fields(&["name", "minVersion", "maxVersion", "optional", "preferred"])?;
        let bound = |key| fields.optional(key, Yaml::text).map(Version::new);
        Some(Self {
            min_version: bound("minVersion"),
            max_version: bound("maxVersion"),
            optional: fields.optional("optional", Yaml::flag).unwrap_or(false),
            preferred: fields.optional("preferred", Yaml::flag).unwrap_or(true),
            name: fields.required("name")?.parse()?,
        })
    }
}

impl Client {
    fn read(client: Yaml<'_>) -> Option<Self> {
        let fields = client.fields(&["path", "env", "files"])?;
        Some(Self {
            path: fields.each("path", Inline::read),
            files: fields.each("files", Yaml::text),
            env: EnvVar::read_all(fields),
        })
    }
}

fn implicit_files(templates: &Templates) -> Vec<(String, Resource)> {
    let file = |name: &str| {
        let (target, suffix) = name
            .rsplit_once('.')
            .filter(|(target, suffix)| !target.is_empty() && matches!(*suffix, "ftl" | "raw"))?;
        let template = Placed {
            value: name.to_owned(),
            place: templates.place_of(name),
        };
        Some((
            target.to_owned(),
            Resource {
                template,
                rendered: suffix == "ftl",
                mode: 0o755,
                owner: None,
                group: None,
            },
        ))
    };
    templates
        .names()
        .filter(|name| !name.contains('/'))
        .filter_map(file)
        .collect()
}

pub(crate) fn unknown_tag<T>(value: Yaml<'_>, known: &[&str]) -> Option<T> {
    let message = match value.tag() {
        Some(tag) => format!("unknown tag `!<{tag}>`"),
        None => format!("this needs a tag, such as `!<{}>`", known[0]),
    };
    value
        .diagnostics()
        .error(value.place(), "unknown-tag", message)
        .suggest(value.tag().unwrap_or_default(), known);
    None
}
