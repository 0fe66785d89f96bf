//! The wizard's steps, and what their fields amount to.
//!
//! The server keeps nothing between steps: each form repeats the fields of the steps before it. The
//! fields about a service have its pack in their names, as in `on.HDFS.HDFS_DATANODE`.

use std::fmt::Display;
use std::str::FromStr;

use howdah_model::cluster_file::{Auth, host_list, ranges};
use howdah_model::{Diagnostic, HostName, PackName, Version};
use howdah_protocol::error::Problem;
use howdah_protocol::install::{InstallRequest, NewService};

use crate::prelude::*;

/// Before a pack's name, it stands for the service that is being added from that pack.
pub(super) const FELLOW: char = '@';

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Services,
    Hosts,
    Options,
    Placement,
    Settings,
}

impl Step {
    pub(super) const ALL: [Self; 5] = [
        Self::Services,
        Self::Hosts,
        Self::Options,
        Self::Placement,
        Self::Settings,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Services => "services",
            Self::Hosts => "hosts",
            Self::Options => "options",
            Self::Placement => "placement",
            Self::Settings => "settings",
        }
    }

    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Services => t("Services", "选择服务"),
            Self::Hosts => t("Hosts", "主机"),
            Self::Options => t("Dependencies", "依赖"),
            Self::Placement => t("Placement", "角色分配"),
            Self::Settings => t("Settings", "配置"),
        }
    }

    /// The one whose form has this field.
    pub(super) fn of_field(name: &str) -> Option<Self> {
        Some(match name.split('.').next()? {
            "pack" | "cluster" => Self::Services,
            "newCluster" | "project" | "hosts" => Self::Hosts,
            "with" | "name" | "version" | "dependency" | "module" | "kerberos" => Self::Options,
            "on" => Self::Placement,
            "set" => Self::Settings,
            _ => return None,
        })
    }

    /// The one at which it can be put right.
    pub(super) fn of_mistake(found: &Diagnostic) -> Self {
        match found.code.as_str() {
            "mixed-hosts" | "foreign-host" | "foreign-role" | "no-agent" | "too-many-hosts"
            | "repeated-address" => Self::Hosts,
            "placement" | "unknown-host" | "repeated-host" | "too-few-hosts" | "unfit-host" => {
                Self::Placement
            }
            "repeated-service" | "repeated-global" => Self::Options,
            code if code.contains("dependency") || code.contains("module") => Self::Options,
            _ => Self::Settings,
        }
    }
}

pub(super) struct Answers {
    pub request: InstallRequest,
    /// The fields that could not be read, and so are not in the request.
    pub mistakes: Vec<(Step, Problem)>,
}

impl Answers {
    pub(super) fn read(fields: &Fields, is_new_cluster: bool) -> Self {
        let mut answers = Self {
            request: InstallRequest::default(),
            mistakes: Vec::new(),
        };
        if is_new_cluster {
            answers.request.cluster = answers.parse(Step::Hosts, fields.get("newCluster"));
            answers.request.project = answers.parse(Step::Hosts, fields.get("project"));
            answers.request.hosts = answers.hosts(Step::Hosts, fields, "hosts");
            if answers.request.hosts.is_empty() || answers.request.cluster.is_none() {
                let message = t(
                    "A cluster needs a name and at least one host.",
                    "集群需要一个名称和至少一台主机。",
                );
                answers.refuse(Step::Hosts, message);
            }
        } else {
            answers.request.cluster = answers.parse(Step::Services, fields.get("cluster"));
        }
        for pack in fields.all("pack").chain(fields.all("with")) {
            if let Some(pack) = answers.parse::<PackName>(Step::Services, Some(pack))
                && answers.request.services.iter().all(|it| it.pack != pack)
            {
                let service = answers.service(pack, fields);
                answers.request.services.push(service);
            }
        }
        if answers.request.services.is_empty() {
            let message = t("Choose at least one service.", "请至少选择一个服务。");
            answers.refuse(Step::Services, message);
        }
        answers
    }

    fn service(&mut self, pack: PackName, fields: &Fields) -> NewService {
        let own = |kind: &str| fields.get(&format!("{kind}.{pack}"));
        let mut service = NewService {
            name: self.parse(Step::Options, own("name")),
            version: own("version").map(Version::new),
            auth: own("kerberos").map(|_| Auth::Kerberos),
            ..NewService::of(pack.clone())
        };
        for (field, value) in fields.pairs() {
            let parts = field.split_once('.').and_then(|(kind, rest)| {
                Some((kind, rest.strip_prefix(pack.as_str())?.strip_prefix('.')?))
            });
            match parts {
                Some(("dependency", wanted)) => {
                    let chosen = match value.strip_prefix(FELLOW) {
                        Some(fellow) => fields.get(&format!("name.{fellow}")),
                        None => Some(value).filter(|value| !value.is_empty()),
                    };
                    let wanted = self.parse(Step::Options, Some(wanted));
                    (service.dependencies).extend(wanted.zip(Some(chosen.map(String::from))));
                }
                Some(("module", module)) => {
                    service.modules.insert(module.to_owned(), value.to_owned());
                }
                Some(("on", role)) => {
                    if let Some(role) = self.parse(Step::Placement, Some(role)) {
                        let hosts = || self.hosts(Step::Placement, fields, field);
                        service.roles.entry(role).or_insert_with(hosts);
                    }
                }
                Some(("set", item)) if !value.is_empty() => {
                    service.config.insert(item.to_owned(), value.to_owned());
                }
                Some(("secret", item)) if !value.is_empty() => {
                    service.secrets.insert(item.to_owned(), value.to_owned());
                }
                _ => {}
            }
        }
        service
    }

    /// A field may repeat, as for checkboxes, and each may hold a list.
    fn hosts(&mut self, step: Step, fields: &Fields, name: &str) -> Vec<HostName> {
        host_list(&Vec::from_iter(fields.all(name)).join(",")).unwrap_or_else(|why| {
            self.refuse(step, why);
            Vec::new()
        })
    }

    fn parse<T: FromStr<Err: Display>>(&mut self, step: Step, text: Option<&str>) -> Option<T> {
        let parsed = text?.parse();
        parsed.map_err(|why: T::Err| self.refuse(step, why)).ok()
    }

    /// A step's first mistake may be the cause of its others.
    fn refuse(&mut self, step: Step, why: impl Display) {
        if self.mistakes.iter().all(|(other, _)| *other != step) {
            let problem = Problem::new("invalid-request", why.to_string());
            self.mistakes.push((step, problem));
        }
    }
}

pub(super) fn host_patterns(hosts: &[HostName]) -> String {
    ranges(hosts.iter().map(HostName::as_str)).join(",")
}

pub(super) fn command(request: &InstallRequest) -> Command {
    let mut command = Command::new("service add");
    for service in &request.services {
        let name = (service.name.as_ref()).map_or(String::new(), |name| format!("{name}="));
        let version = (service.version.as_ref()).map_or(String::new(), |it| format!("/{it}"));
        command = command.arg(format!("{name}{}{version}", service.pack));
    }
    let mut options = Vec::new();
    options.extend((request.cluster.iter()).map(|name| ("--cluster", name.to_string())));
    options.extend((request.project.iter()).map(|name| ("--project", name.to_string())));
    options.extend((!request.hosts.is_empty()).then(|| ("--hosts", host_patterns(&request.hosts))));
    for service in &request.services {
        let name = service.name.as_ref().map_or("", |name| name.as_str());
        let mut wish = |option, key: &str, value: &str| {
            options.push(match request.services.len() {
                1 => (option, format!("{key}={value}")),
                _ => (option, format!("{name}/{key}={value}")),
            });
        };
        for (wanted, chosen) in &service.dependencies {
            wish(
                "--dependency",
                wanted.as_str(),
                chosen.as_deref().unwrap_or("none"),
            );
        }
        for (module, edition) in &service.modules {
            wish("--module", module, edition);
        }
        for (role, hosts) in &service.roles {
            wish("--role", role.as_str(), &host_patterns(hosts));
        }
        for (item, value) in &service.config {
            wish("--set", item, value);
        }
        for item in service.secrets.keys() {
            let variable = format!("{}_{item}", service.pack).to_ascii_uppercase();
            let variable = variable.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            wish("--set-from-env", item, &variable);
        }
        options.extend(service.auth.map(|_| ("--kerberos", name.to_owned())));
    }
    (options.into_iter()).fold(command, |it, (option, value)| it.option(option, value))
}
