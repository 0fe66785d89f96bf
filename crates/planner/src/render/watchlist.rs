//! Renders how a cluster's metrics are read and its rolls are called.
//!
//! None of it is part of a launch, so a change to it restarts no role.

use std::collections::BTreeMap;

use howdah_model::{HostName, Redactor, RoleId, RoleType, Sid};
use howdah_pack::{Check, MetricSource, Reporter};
use howdah_protocol::measure::Source;
use howdah_protocol::task::{Command, Invocation};

use super::Renderer;
use super::context::{Context, Fault, Rendering};
use crate::{ClusterState, Instance, Packs};

#[derive(Default)]
pub struct Watchlist {
    pub sources: BTreeMap<HostName, Vec<Source>>,
    /// Why some of an instance's sources are left out.
    pub omissions: BTreeMap<RoleId, String>,
    pub roll_calls: Vec<RollCall>,
    /// All that an answer might give away.
    pub secrets: Redactor,
}

/// Some instances, such as a service's masters, say which instances of a role are well.
pub struct RollCall {
    pub service: Sid,
    pub checked: RoleType,
    pub interval_seconds: u64,
    pub callers: Vec<RollCaller>,
}

pub struct RollCaller {
    pub service: Sid,
    pub instance: Instance,
    /// Or why it cannot be rendered.
    pub command: Result<Command, String>,
}

impl Watchlist {
    pub fn of(state: &ClusterState, packs: &Packs) -> Self {
        let mut list = Self::default();
        for service in &state.services {
            let renderer = Renderer::new(state, packs, service);
            list.secrets = list.secrets.union(&renderer.secrets);
            renderer.list_sources(&mut list);
            renderer.list_roll_calls(&mut list);
        }
        list
    }
}

impl Renderer<'_> {
    fn list_sources(&self, list: &mut Watchlist) {
        let roles = self.pack.roles.iter();
        let instances = roles
            .filter(|role| !role.metric_sources.is_empty())
            .flat_map(|role| self.service.instances_of(&role.name));
        for context in instances.filter_map(|instance| self.context(instance)) {
            let Instance { id, host, pod, .. } = context.instance;
            for declared in &context.role.metric_sources {
                let source = match declared.from {
                    Check::Exec(_) if pod.is_some() => {
                        Err("metrics that take a command are not read from pods".to_owned())
                    }
                    _ => context.source(declared).map_err(|fault| describe(&fault)),
                };
                match source {
                    Ok(source) => list.sources.entry(host.clone()).or_default().push(source),
                    Err(why) => drop(list.omissions.insert(*id, why)),
                }
            }
        }
    }

    fn list_roll_calls(&self, list: &mut Watchlist) {
        let checks = self.pack.health_checks.iter();
        for (checked, reporter) in checks.flat_map(|check| check.reporters()) {
            let callers = self.callers(checked, reporter).unwrap_or_default();
            list.roll_calls.push(RollCall {
                service: self.service.sid.clone(),
                checked: checked.clone(),
                interval_seconds: reporter.interval_seconds,
                callers,
            });
        }
    }

    /// A dependency's hosts lack the service's folders, so every such command runs in `/`.
    fn callers(&self, checked: &RoleType, reporter: &Reporter) -> Option<Vec<RollCaller>> {
        let (service, stand_in) = match &reporter.dependency {
            None => (self.service, None),
            Some(name) => {
                let dependencies = self.state.dependencies_of(self.service, self.packs);
                let dependency = dependencies.get(&name.value).copied();
                let dependency = dependency.filter(|it| it.cluster.name == self.state.name)?;
                let first = self.service.instances_of(checked).next()?;
                (dependency.service, Some(first))
            }
        };
        let callers = service.instances_of(&reporter.role_type).map(|instance| {
            let context = self.context(stand_in.unwrap_or(instance))?;
            let command = context.text(&reporter.command).map(|script| Command {
                invocation: Invocation::Script(script),
                env: BTreeMap::new(),
                dir: "/".into(),
                user: None,
            });
            Some(RollCaller {
                service: service.sid.clone(),
                instance: instance.clone(),
                command: command.map_err(|fault| describe(&fault)),
            })
        });
        callers.collect()
    }
}

impl Context<'_> {
    pub(super) fn source(&self, declared: &MetricSource) -> Rendering<Source> {
        // Service discovery shows the address to every reader.
        for template in declared.from.templates() {
            self.public_text(template)?;
        }
        Ok(Source {
            role: self.instance.id,
            address: self.host.address,
            is_pod: self.instance.pod.is_some(),
            from: self.check(&declared.from)?,
            format: declared.format,
            picks: declared.picks.clone(),
        })
    }
}

fn describe(fault: &Fault) -> String {
    format!("{}: {}", fault.place, fault.message)
}
