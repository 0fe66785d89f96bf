//! Renders all instances of one service.

use std::collections::{BTreeMap, BTreeSet};

use howdah_model::{Digest, HostName, Redactor, RoleType};
use howdah_pack::{Action, Lifecycle, Pack, Shelf};
use howdah_protocol::digest_of;
use howdah_protocol::status::ClientSettings;
use howdah_protocol::task::{Directive, Step};

use super::context::{Context, Fault, Rendering};
use super::extent::Stage;
use super::kerberos::Credentials;
use super::model::{Lens, Model, Paths};
use super::{Contents, Extent, Operation, Rendered, RenderedRole, secrets_in_reach};
use crate::{ClusterState, Instance, Packs, Pod, Service};

pub(crate) struct Renderer<'a> {
    pub(super) state: &'a ClusterState,
    pub(super) packs: &'a Packs,
    pub(super) pack: &'a Pack,
    pub(super) service: &'a Service,
    shelf: Shelf<'a>,
    real: Model<'a>,
    masked: Option<Model<'a>>,
    /// For role types that some setting of the user's does not affect.
    scoped: BTreeMap<&'a RoleType, Model<'a>>,
    pub(super) secrets: Redactor,
}

impl<'a> Renderer<'a> {
    pub(crate) fn new(state: &'a ClusterState, packs: &'a Packs, service: &'a Service) -> Self {
        let pack = &packs[&service.pack.digest];
        let model = |lens| Model::new(state, packs, service, lens);
        let set_items: BTreeSet<&String> = service
            .layers()
            .flat_map(|layer| layer.items.keys())
            .collect();
        let any_withdrawn = service.all_instances().any(|one| one.commission.withdrawn);
        let ignores_a_setting = |role_type: &&RoleType| {
            any_withdrawn
                || set_items
                    .iter()
                    .filter_map(|name| pack.item(name))
                    .any(|item| !item.affects(role_type))
        };
        let secrets = secrets_in_reach(state, packs, service);
        let dependencies = state.dependencies_of(service, packs).into_values();
        Self {
            state,
            packs,
            pack,
            service,
            shelf: Shelf::new(
                pack,
                dependencies.map(|other| &*packs[&other.service.pack.digest]),
            ),
            real: model(Lens::Real),
            masked: (!secrets.is_empty()).then(|| model(Lens::Masked)),
            scoped: pack
                .role_types()
                .filter(ignores_a_setting)
                .map(|role_type| (role_type, model(Lens::Role(role_type))))
                .collect(),
            secrets,
        }
    }

    /// Gives the faults, each with the host on which it arose.
    pub(crate) fn render(&self, extent: Extent, rendered: &mut Rendered) -> Vec<(HostName, Fault)> {
        self.render_on(None, extent, rendered)
    }

    /// With a host, only the instances there.
    pub(super) fn render_on(
        &self,
        host: Option<&HostName>,
        extent: Extent,
        rendered: &mut Rendered,
    ) -> Vec<(HostName, Fault)> {
        let stages = extent.stages(self.pack, self.service);
        let mut all_faults = self.render_requests(&stages, rendered);
        let mut instances = Vec::from_iter(&self.service.instances);
        instances.retain(|one| host.is_none_or(|host| *host == one.host));
        for context in instances.iter().filter_map(|one| self.context(one)) {
            let mut faults = Vec::new();
            let role = self.render_role(&context, &stages, &mut rendered.contents, &mut faults);
            if extent == Extent::Everything {
                self.survey(&context, &mut faults);
            }
            rendered.roles.insert(context.instance.id, role);
            all_faults.extend(
                faults
                    .into_iter()
                    .map(|fault| (context.host.name.clone(), fault)),
            );
        }
        self.settle_shared_files(&instances, rendered);
        all_faults
    }

    fn render_role(
        &self,
        context: &Context<'a>,
        stages: &[Stage<'a>],
        contents: &mut Contents,
        faults: &mut Vec<Fault>,
    ) -> RenderedRole {
        let instance = context.instance;
        // By name, whether only occasional stages use it.
        let mut names = BTreeMap::from(Lifecycle::ALL.map(|operation| (operation.name(), false)));
        names.extend(context.role.duties().map(|duty| (duty.name(), true)));
        let mut runs = BTreeMap::new();
        for stage in stages {
            for (position, group) in stage.groups.iter().enumerate() {
                match &group.action {
                    Action::Role {
                        role_type,
                        operation,
                        ..
                    } if *role_type == instance.role_type => {
                        *names.entry(operation).or_insert(true) &= stage.occasional;
                    }
                    Action::Run(run) if run.role_type == instance.role_type => {
                        if self.service.is_chosen(instance, run.nodes)
                            && let Some(directive) = or_note(context.run(run), faults)
                        {
                            runs.insert((stage.name.to_owned(), position), directive);
                        }
                    }
                    _ => {}
                }
            }
        }
        let mut operations = BTreeMap::new();
        for (name, occasional) in names {
            let operation = context.operation(name, contents, faults);
            operations.insert(
                name.to_owned(),
                Operation {
                    occasional,
                    ..operation
                },
            );
        }
        // Rendered here only to find their mistakes before someone needs them.
        or_note(client_settings(context), faults);
        for hook in &self.pack.jobs.hooks {
            if hook.role_type == instance.role_type {
                or_note(context.hook(hook, &[]), faults);
            }
        }
        let settings = self.settings_digest(instance, &operations);
        let mut role = RenderedRole {
            operations,
            runs,
            settings,
            launch: or_note(context.launch(settings), faults).flatten(),
            blueprint: None,
            endpoints: or_note(context.endpoints(), faults).unwrap_or_default(),
            data_dirs: or_note(context.data_dirs(), faults).unwrap_or_default(),
            clean_dirs: context.clean_dirs(),
            secrets: self.secrets.clone(),
        };
        if instance.pod == Some(Pod::Member) && faults.is_empty() {
            or_note(self.add_pod(context, &mut role, contents), faults);
        }
        role
    }

    /// Config ends with what the pod needs on its node.
    fn add_pod(
        &self,
        context: &Context<'a>,
        role: &mut RenderedRole,
        contents: &mut Contents,
    ) -> Rendering<()> {
        let Some(container) = &context.role.container else {
            return Ok(());
        };
        let needed = match &role.launch {
            Some(launch) => Some(context.launch_script(launch, contents)?),
            None => self.bind_mounts(context)?,
        };
        if let Some(directive) = needed {
            role.settings = digest_of(&(role.settings, &directive));
            let config = role.operations.entry(Lifecycle::Config.name().to_owned());
            config.or_default().steps.push(directive.into());
        }
        role.blueprint = Some(self.blueprint(context, container, role.launch.as_ref())?);
        Ok(())
    }

    pub(crate) fn client_settings(
        &self,
        instance: &'a Instance,
    ) -> Option<Rendering<ClientSettings>> {
        self.context(instance)
            .map(|context| client_settings(&context))
    }

    /// For templates that see the service, and no instance or host.
    pub(super) fn service_context(&self) -> Option<Context<'a>> {
        let mut instances = self.service.instances.iter();
        Some(Context {
            model: self.real.for_service(),
            masked: self.masked.as_ref().map(Model::for_service),
            ..instances.find_map(|instance| self.context(instance))?
        })
    }

    pub(super) fn context(&self, instance: &'a Instance) -> Option<Context<'a>> {
        let host = &self.state.hosts[&instance.host];
        Some(Context {
            pack: self.pack,
            shelf: self.shelf.clone(),
            role: self.pack.role(instance.role_type.as_str())?,
            service: self.service,
            instance,
            host,
            on_kubernetes: self.state.kubernetes.is_some(),
            paths: Paths::new(host, self.service, self.pack, instance),
            credentials: Credentials::new(self.state, self.packs, self.service, &host.name),
            secrets: self.secrets.clone(),
            model: self.real.for_instance(instance),
            masked: self
                .masked
                .as_ref()
                .map(|masked| masked.for_instance(instance)),
        })
    }

    /// Covers what Install and Config would leave on the host if only the settings in the role's
    /// scope had been made.
    fn settings_digest(
        &self,
        instance: &'a Instance,
        real: &BTreeMap<String, Operation>,
    ) -> Digest {
        digest_of(&[Lifecycle::Install, Lifecycle::Config].map(|operation| {
            let scoped = self.scoped_operation(instance, operation);
            let steps = &scoped.as_ref().unwrap_or(&real[operation.name()]).steps;
            Vec::from_iter(steps.iter().map(effect_digest))
        }))
    }

    /// Absent if every setting is in scope, or if the operation cannot do without the others.
    fn scoped_operation(&self, instance: &'a Instance, operation: Lifecycle) -> Option<Operation> {
        let context = Context {
            model: self.scoped.get(&instance.role_type)?.for_instance(instance),
            masked: None,
            ..self.context(instance)?
        };
        let mut faults = Vec::new();
        let scoped = context.operation(operation.name(), &mut Contents::new(), &mut faults);
        faults.is_empty().then_some(scoped)
    }

    /// Roles on one host can render one path differently. The last to write it decides for all,
    /// or every plan would write it back and forth.
    fn settle_shared_files(&self, instances: &[&Instance], rendered: &mut Rendered) {
        let in_order = || {
            self.pack.role_types().flat_map(|role_type| {
                instances
                    .iter()
                    .filter(move |one| one.role_type == *role_type)
            })
        };
        let mut last = BTreeMap::new();
        for instance in in_order() {
            last.extend(
                rendered.roles[&instance.id]
                    .files()
                    .map(|file| ((&instance.host, file.path.clone()), file.clone())),
            );
        }
        for instance in in_order() {
            let operations = rendered
                .roles
                .get_mut(&instance.id)
                .into_iter()
                .flat_map(|role| role.operations.values_mut())
                .filter(|operation| !operation.occasional);
            for step in operations.flat_map(|operation| &mut operation.steps) {
                if let Directive::WriteFile(file) = &mut step.directive {
                    *file = last[&(&instance.host, file.path.clone())].clone();
                }
            }
        }
    }
}

/// A file's mode and owner are no reason for a restart.
fn effect_digest(step: &Step) -> Digest {
    match &step.directive {
        Directive::WriteFile(file) => digest_of(&(&file.path, file.content)),
        other => digest_of(other),
    }
}

pub(super) fn or_note<T>(result: Rendering<T>, faults: &mut Vec<Fault>) -> Option<T> {
    result.map_err(|fault| faults.push(*fault)).ok()
}

fn client_settings(context: &Context<'_>) -> Rendering<ClientSettings> {
    let pack = context.pack;
    Ok(ClientSettings {
        host: context.instance.host.clone(),
        remote: !context.host.local,
        user: context.user()?,
        path: pack
            .client
            .path
            .iter()
            .map(|directory| context.public_text(directory))
            .chain(context.kerberos_path().map(Ok))
            .collect::<Rendering<_>>()?,
        env: context.env(pack.env.iter().chain(&pack.client.env))?,
    })
}
