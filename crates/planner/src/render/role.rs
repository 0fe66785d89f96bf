//! Turns a role's declarations into the steps and the launch that an agent takes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use howdah_model::{Digest, Place, Placed};
use howdah_pack::{self as pack, CommandLine, Inline, Lifecycle, UnitAction};
use howdah_protocol::role::{Check, Launch, Port, Probe};
use howdah_protocol::task::{
    Command, Directive, FileWrite, Invocation, RunOnce, Step, UnitSwitch, is_package_name,
    is_unit_name,
};

use super::Contents;
use super::context::{Cause, Context, Fault, Rendering};
use super::user::pod_user_id;
use crate::At;

/// A data directory is given to the role's user, who could get root through one in these.
pub(super) const SYSTEM_FOLDERS: [&str; 15] = [
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/lib",
    "/lib64",
    "/opt/howdah",
    "/proc",
    "/root",
    "/run",
    "/sbin",
    "/usr",
    "/var/lib/howdah-agent",
    "/var/run",
    "/var/spool",
];

#[derive(Default)]
pub(crate) struct Operation {
    pub steps: Vec<Step>,
    pub omissions: Vec<Omission>,
    /// Whether it runs only as an instance comes or goes, so that its files need not last.
    pub occasional: bool,
    pub timeout_seconds: Option<u64>,
}

/// A part of an operation that Howdah cannot carry out.
pub(crate) struct Omission {
    pub reason: String,
    pub necessary: bool,
}

impl Operation {
    /// Why it cannot succeed, if it cannot.
    pub(crate) fn obstacle(&self) -> Option<String> {
        let necessary = self.omissions.iter().filter(|omission| omission.necessary);
        let reasons = Vec::from_iter(necessary.map(|omission| omission.reason.as_str()));
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &FileWrite> {
        self.steps.iter().filter_map(|step| match &step.directive {
            Directive::WriteFile(file) => Some(file),
            _ => None,
        })
    }
}

enum Outcome {
    Directive(Directive),
    Unsupported(String),
}

impl Context<'_> {
    /// Goes on after a fault, so that one run finds them all.
    pub(super) fn operation(
        &self,
        name: &str,
        contents: &mut Contents,
        faults: &mut Vec<Fault>,
    ) -> Operation {
        let mut operation = Operation {
            timeout_seconds: self.role.operation(name).and_then(|it| it.timeout_seconds),
            ..Operation::default()
        };
        let implicit = match Lifecycle::named(name) {
            Some(Lifecycle::Install) => self.implicit_install(),
            Some(Lifecycle::Config) => self.implicit_config(contents),
            Some(Lifecycle::Start | Lifecycle::Stop) => Vec::new(),
            None if self.role.declares(name) => Vec::new(),
            None => {
                operation.omissions.push(Omission {
                    reason: format!("{} has no operation {name}", self.role.name),
                    necessary: true,
                });
                Vec::new()
            }
        };
        for directive in implicit {
            match directive {
                Ok(directive) => operation.steps.push(directive.into()),
                Err(fault) => faults.push(*fault),
            }
        }
        for step in self.role.steps(name) {
            match self.directive(name, &step.directive, contents) {
                Ok(Outcome::Directive(directive)) => operation.steps.push(Step {
                    directive,
                    necessary: step.necessary,
                    description: step.description.clone(),
                    hide_stdout: step.hide_stdout,
                    hide_stderr: step.hide_stderr,
                }),
                Ok(Outcome::Unsupported(reason)) => operation.omissions.push(Omission {
                    reason,
                    necessary: step.necessary,
                }),
                // Packs rely on this to link the files of a dependency that may be absent.
                Err(fault)
                    if !step.necessary && matches!(fault.code, "template" | "invalid-path") => {}
                Err(fault) => faults.push(*fault),
            }
        }
        operation.steps = self.give_to_user(operation.steps);
        operation
    }

    pub(super) fn data_dirs(&self) -> Rendering<Vec<PathBuf>> {
        let directories = self.path_list(&self.role.data_dirs)?;
        let is_the_systems =
            |path: &&PathBuf| SYSTEM_FOLDERS.iter().any(|own| path.starts_with(own));
        let trespass = directories.iter().find(is_the_systems);
        if let Some(path) = trespass.filter(|_| self.host.is_whole_machine()) {
            return Err(Fault::new(
                &self.role.place,
                "invalid-path",
                format!(
                    "{} would keep data in {}, which is the system's",
                    self.role.name,
                    path.display()
                ),
                "choose a directory on a data disk, or under /var/lib or /srv",
            ));
        }
        Ok(directories)
    }

    fn implicit_config(&self, contents: &mut Contents) -> Vec<Rendering<Directive>> {
        let credentials = [
            self.kerberos_files(contents),
            self.certificate_files(contents),
        ];
        let files = self.pack.implicit_files.iter();
        files
            .map(|(name, resource)| self.file(resource, self.paths.conf.join(name), contents))
            .chain(credentials.into_iter().flatten().map(Ok))
            .map(|file| file.map(Directive::WriteFile))
            .collect()
    }

    fn implicit_install(&self) -> Vec<Rendering<Directive>> {
        let paths = &self.paths;
        let standard = [&paths.conf, &paths.data, &paths.log, &paths.run].map(PathBuf::clone);
        let directories = self.data_dirs().map(|own| Directive::MakeDirs {
            paths: standard.into_iter().chain(own).collect(),
            mode: None,
            owner: None,
        });
        let user = self.user().transpose();
        let user = user.map(|name| {
            let name = name?;
            let id = self.on_kubernetes.then(|| pod_user_id(&name));
            Ok(Directive::AddUser { name, id })
        });
        let software = self
            .pack
            .software
            .iter()
            .filter(|_| self.uses_software_on_host());
        let software = software.map(|software| {
            Ok(Directive::InstallSoftware {
                name: software.name.clone(),
                key: software.source.key(),
                unless_found: software.unless_found.clone(),
                link: paths.software.join(&software.name),
            })
        });
        user.into_iter()
            .chain([directories])
            .chain(software)
            .chain(self.kerberos_install().map(Ok))
            .collect()
    }

    /// A pod has the software in its image, but steps, hooks and scripts run on its node.
    fn uses_software_on_host(&self) -> bool {
        let (jobs, name) = (&self.pack.jobs, &self.role.name);
        let mut groups = jobs.stages().flat_map(|(_, groups)| groups);
        let mut steps = self.role.operations.iter().flat_map(|it| &it.steps);
        self.instance.pod.is_none()
            || jobs.hooks.iter().any(|hook| hook.role_type == *name)
            || groups
                .any(|it| matches!(&it.action, pack::Action::Run(run) if run.role_type == *name))
            || steps.any(|step| {
                matches!(
                    step.directive,
                    pack::Directive::Shell(_) | pack::Directive::Command(_)
                )
            })
    }

    fn directive(
        &self,
        operation: &str,
        directive: &pack::Directive,
        contents: &mut Contents,
    ) -> Rendering<Outcome> {
        let unsupported = |what: String| {
            Ok(Outcome::Unsupported(format!(
                "on a local host, Howdah cannot carry out the directive {what}"
            )))
        };
        Ok(Outcome::Directive(match directive {
            pack::Directive::Resource { resource, target } => {
                Directive::WriteFile(self.file(resource, self.path(target)?, contents)?)
            }
            // These set up the host, so they run as root, as in TDH.
            pack::Directive::Shell(script) => Directive::Run(Command {
                user: None,
                ..self.command(Invocation::Script(self.text(script)?))?
            }),
            pack::Directive::Command(arguments) => {
                Directive::Run(self.command(self.argv(arguments)?)?)
            }
            pack::Directive::MakeDirs { paths, mode } => Directive::MakeDirs {
                paths: self.path_list(paths)?,
                mode: *mode,
                owner: None,
            },
            pack::Directive::Chmod { path, mode } => Directive::Chmod {
                path: self.path(path)?,
                mode: *mode,
            },
            pack::Directive::Link { target, link } => Directive::Link {
                target: self.public_text(target)?.trim().into(),
                link: self.path(link)?,
            },
            pack::Directive::Unlink { link } => Directive::Unlink {
                link: self.path(link)?,
            },
            pack::Directive::Download {
                url,
                target,
                sha256,
            } => Directive::Download {
                url: self.text(url)?.trim().to_owned(),
                path: self.path(target)?,
                sha256: *sha256,
            },
            pack::Directive::Systemctl {
                action,
                unit,
                sleep_seconds,
            } => {
                let on = *action == UnitAction::EnableStart;
                if !self.host.is_whole_machine() {
                    let (verb, unit) = (if on { "start" } else { "stop" }, self.public_text(unit)?);
                    return unsupported(format!("`systemctl`, to {verb} {}", unit.trim()));
                }
                let is_setup = matches!(
                    Lifecycle::named(operation),
                    Some(Lifecycle::Install | Lifecycle::Config)
                );
                Directive::SwitchUnit(UnitSwitch {
                    unit: self.name_of("unit", unit, is_unit_name)?,
                    on,
                    sleep_seconds: *sleep_seconds,
                    role: (self.role.is_scripted() && !is_setup).then_some(self.instance.id),
                })
            }
            pack::Directive::Package(name) if !self.host.is_whole_machine() => {
                let name = self.public_text(name)?;
                return unsupported(format!("`package`, to install {}", name.trim()));
            }
            pack::Directive::Package(name) => Directive::InstallPackage {
                name: self.name_of("package", name, is_package_name)?,
            },
        }))
    }

    fn name_of(&self, kind: &str, template: &Inline, fits: fn(&str) -> bool) -> Rendering<String> {
        let name = self.public_text(template)?.trim().to_owned();
        if !fits(&name) {
            let message = format!("{name:?} cannot name a {kind}");
            let hint = "write one name that starts with a letter or a digit, and is no pattern";
            return Err(Fault::new(&template.place, "invalid-value", message, hint));
        }
        Ok(name)
    }

    pub(super) fn run(&self, run: &pack::Run) -> Rendering<Directive> {
        let command = self.command(match &run.command {
            CommandLine::Argv(arguments) => self.argv(arguments)?,
            CommandLine::Script(script) => Invocation::Script(self.text(script)?),
        })?;
        Ok(match &run.once {
            Some(once) => Directive::RunOnce(RunOnce {
                key: self.service.once_key(run),
                command,
                dirs: self.path_list(&once.dirs)?,
                proof: self.path_list(&once.proof)?,
            }),
            None => Directive::Run(command),
        })
    }

    pub(super) fn endpoints(&self) -> Rendering<BTreeMap<String, u16>> {
        let ports = self.role.ports.iter();
        ports
            .map(|(name, item)| Ok((name.clone(), self.port_in(item)?)))
            .collect()
    }

    fn port_in(&self, name: &Placed<String>) -> Rendering<u16> {
        let item = self.pack.item(name);
        let value = item.and_then(|item| self.service.value(item, At::Instance(self.instance)));
        let subject = format!("`{}`", name.value);
        let number = match value {
            Some(value) if value.secret => {
                let message = format!(
                    "{subject} is a port, which everyone can see, so it cannot be a secret"
                );
                Err(Fault::new(
                    &name.place,
                    "exposed-secret",
                    message,
                    "write the number itself",
                ))
            }
            Some(value) => port(
                &value.text,
                &format!("{subject}, which is `{}`,", value.text),
                item.map_or(&name.place, |item| &item.place),
            ),
            None => port("", &subject, &name.place),
        };
        number.map_err(|mut fault| {
            fault.cause = match value {
                Some(_) => Cause::Setting(name.value.clone()),
                None => Cause::Missing(name.value.clone()),
            };
            fault
        })
    }

    /// `settings` stands for everything besides the launch that the role reads when it starts.
    pub(super) fn launch(&self, settings: Digest) -> Rendering<Option<Launch>> {
        let Some(arguments) = &self.role.command else {
            return Ok(None);
        };
        let mut launch = Launch {
            revision: settings,
            command: self.command(self.argv(arguments)?)?,
            log: self
                .paths
                .log
                .join(format!("{}.log", self.role.name.as_str().to_lowercase())),
            address: self.host.address,
            ports: self
                .endpoints()?
                .into_iter()
                .map(|(name, number)| Port { name, number })
                .collect(),
            probe: self
                .role
                .probe
                .as_ref()
                .map(|probe| self.probe(probe))
                .transpose()?,
            settle_seconds: self.role.settle_seconds,
            stop_seconds: self.role.stop_seconds,
            limits: None,
        };
        if self.host.is_whole_machine() {
            launch.limits = self.limits()?;
        }
        launch.revision = howdah_protocol::digest_of(&launch);
        // A local host only says that they do not apply, which is no reason for a restart.
        launch.limits = self.limits().unwrap_or_default();
        Ok(Some(launch))
    }

    fn is_https(&self, scheme: &Inline) -> Rendering<bool> {
        let text = self.public_text(scheme)?;
        let mut known = pack::Check::SCHEMES.into_iter();
        let https = known.find_map(|(name, https)| (name == text.trim()).then_some(https));
        https.ok_or_else(|| {
            let message = format!("the probe's `scheme` cannot be `{text}`");
            Fault::new(&scheme.place, "invalid-value", message, "use HTTP or HTTPS")
        })
    }

    pub(super) fn check(&self, check: &pack::Check) -> Rendering<Check> {
        let port = |template: &Inline| {
            port(
                self.text(template)?.trim(),
                "the probe's `port`",
                &template.place,
            )
        };
        Ok(match check {
            pack::Check::Tcp {
                port: number,
                send,
                expect,
            } => Check::Tcp {
                port: port(number)?,
                send: send.clone(),
                expect: expect.clone(),
            },
            pack::Check::Http {
                port: number,
                path,
                scheme,
                expect,
            } => Check::Http {
                port: port(number)?,
                path: path
                    .as_ref()
                    .map_or(Ok("/".to_owned()), |path| self.text(path))?,
                https: scheme.as_ref().map_or(Ok(false), |it| self.is_https(it))?,
                expect: expect.clone(),
            },
            pack::Check::Exec(arguments) => Check::Exec(self.command(self.argv(arguments)?)?),
        })
    }

    pub(super) fn probe(&self, probe: &pack::Probe) -> Rendering<Probe> {
        Ok(Probe {
            check: self.check(&probe.check)?,
            initial_delay_seconds: probe.initial_delay_seconds,
            period_seconds: probe.period_seconds,
            timeout_seconds: probe.timeout_seconds,
            success_threshold: probe.success_threshold,
            failure_threshold: probe.failure_threshold,
        })
    }
}

fn port(text: &str, subject: &str, place: &Place) -> Rendering<u16> {
    let number = text.parse().ok().filter(|&number| number > 0);
    number.ok_or_else(|| {
        Fault::new(
            place,
            "wrong-type",
            format!("{subject} must be a port from 1 to 65535"),
            "set it to a free port",
        )
    })
}
