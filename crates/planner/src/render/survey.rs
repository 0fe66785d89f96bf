//! Renders the templates that no job of a deployment needs, only to find their faults.

use howdah_pack::{Action, Inline, Mount, Reporter};

use super::context::{Context, Fault};
use super::service::or_note;
use super::{Contents, Renderer};

impl<'a> Renderer<'a> {
    /// Takes each template alone, since a command or a list stops at its first fault.
    pub(super) fn survey(&self, context: &Context<'a>, faults: &mut Vec<Fault>) {
        for operation in &context.role.operations {
            context.operation(&operation.name, &mut Contents::new(), faults);
        }
        for template in role_templates(context).chain(self.reporter_commands(context)) {
            or_note(context.text(template), faults);
        }
        for declared in &context.role.metric_sources {
            or_note(context.source(declared), faults);
        }
    }

    /// A command for a dependency's role can run only while there is that dependency.
    fn reporter_commands(&self, context: &Context<'a>) -> impl Iterator<Item = &'a Inline> {
        let dependencies = self.state.dependencies_of(self.service, self.packs);
        let own_type = &context.role.name;
        let reporters = (self.pack.health_checks.iter()).flat_map(|check| check.reporters());
        reporters.filter_map(move |(checked, reporter)| {
            let Reporter {
                dependency,
                role_type,
                command,
                ..
            } = reporter;
            let applies = match dependency {
                Some(name) => checked == own_type && dependencies.contains_key(&name.value),
                None => role_type.value == *own_type,
            };
            applies.then_some(command)
        })
    }
}

fn role_templates<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a Inline> {
    let Context { pack, role, .. } = *context;
    let variables = pack.env.iter().chain(&pack.client.env).chain(&role.env);
    let mounts = role
        .container
        .iter()
        .flat_map(|container| &container.mounts);
    let groups = pack.jobs.stages().flat_map(|(_, groups)| groups);
    let runs = groups.filter_map(|group| match &group.action {
        Action::Run(run) if run.role_type == role.name => Some(run),
        _ => None,
    });
    let (service, instance) = (context.service, context.instance);
    let is_chosen = move |run: &&howdah_pack::Run| service.is_chosen(instance, run.nodes);
    let hooks = (pack.jobs.hooks.iter()).filter(|hook| hook.role_type == role.name);
    (variables.map(|variable| &variable.value))
        .chain(&pack.client.path)
        .chain(role.command.iter().flatten())
        .chain(&role.data_dirs)
        .chain(&role.link)
        .chain(role.probe.iter().flat_map(|probe| probe.check.templates()))
        .chain(mounts.flat_map(Mount::templates))
        .chain(
            role.deletion
                .clean_dirs
                .iter()
                .flat_map(|dir| dir.templates()),
        )
        .chain(runs.filter(is_chosen).flat_map(|run| run.templates()))
        .chain(hooks.flat_map(|hook| &hook.command))
}
