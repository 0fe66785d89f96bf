//! Checks that what a pack names is there.

use howdah_model::{Diagnostics, Place, Placed, RoleType, Severity};

use crate::{
    Directive, Duty, Item, Operation, Pack, Resource, Role, alerts, metrics, stage_references,
};

const USUAL_OPERATIONS: [&str; 8] = [
    "Install",
    "Config",
    "Start",
    "Stop",
    "Delete",
    "Scaleout",
    "MoveRole",
    "Bootstrap",
];

pub(crate) fn check(pack: &Pack, diagnostics: &mut Diagnostics) {
    for role in &pack.roles {
        check_role(pack, role, diagnostics);
    }
    for (_, resource) in &pack.implicit_files {
        if resource.rendered {
            pack.templates.check(&resource.template, diagnostics);
        }
    }
    stage_references::check(pack, diagnostics);
    metrics::check(pack, diagnostics);
    alerts::check(pack, diagnostics);
}

pub(crate) fn check_ports(pack: &Pack, diagnostics: &mut Diagnostics) {
    for (_, item) in pack.roles.iter().flat_map(|role| &role.ports) {
        if item.parse::<u16>().is_ok() && pack.item(item).is_none() {
            let message = "`ports` takes the name of the item that holds a port, not its number";
            diagnostics
                .error(&item.place, "unknown-item", message)
                .hint(format!(
                    "add an item with `recommendExpression: {}`",
                    item.value
                ));
        } else {
            check_item_name(pack, item, diagnostics);
        }
    }
}

pub(crate) fn check_role_type(
    pack: &Pack,
    role_type: &RoleType,
    place: &Place,
    diagnostics: &mut Diagnostics,
) {
    if pack.role(role_type.as_str()).is_none() {
        diagnostics
            .error(
                place,
                "unknown-role",
                format!("the pack has no role {role_type}"),
            )
            .suggest(role_type.as_str(), pack.role_types());
    }
}

pub(crate) fn check_item_name<'a>(
    pack: &'a Pack,
    name: &Placed<String>,
    diagnostics: &mut Diagnostics,
) -> Option<&'a Item> {
    let item = pack.item(name);
    if item.is_none() {
        let message = format!("the pack has no item `{}`", name.value);
        diagnostics
            .error(&name.place, "unknown-item", message)
            .suggest(name, pack.items.iter().map(|item| &item.name));
    }
    item
}

/// An operation with a misspelt type would be left out of every plan without a word.
fn check_operations_run(pack: &Pack, role: &Role, diagnostics: &mut Diagnostics) {
    let groups = || pack.jobs.stages().flat_map(|(_, groups)| groups);
    let known = || {
        let called = groups().filter_map(|group| Some(group.role_operation()?.1));
        let duties = Duty::ALL.iter().map(|duty| duty.name());
        USUAL_OPERATIONS.into_iter().chain(duties).chain(called)
    };
    for Operation { name, place, .. } in &role.operations {
        if !known().any(|known| known == name) {
            let message = format!("no task group has the operation `{name}`, so it never runs");
            diagnostics
                .warning(place, "unused-operation", message)
                .suggest(name, known());
        }
    }
}

fn check_role(pack: &Pack, role: &Role, diagnostics: &mut Diagnostics) {
    // It would pass for a role that only installs files, and so for healthy.
    if role.command.is_none()
        && role.container.is_none()
        && (role.probe.is_some() || !role.ports.is_empty())
    {
        let message = format!("role {} has ports or a probe, but no `command`", role.name);
        // A TDH role may be run by its own operations, or by the vendor's code.
        let is_tdh = role.ports.is_empty() && pack.about.name_prefix.is_some();
        let severity = if is_tdh {
            Severity::Warning
        } else {
            Severity::Error
        };
        diagnostics
            .add(severity, &role.place, "missing-key", message)
            .hint("add `command: [PROGRAM, …]`");
    }
    check_operations_run(pack, role, diagnostics);
    role.redundancy.check(pack, role, diagnostics);
    if let Some(leader) = role.placement.companion_of() {
        check_role_type(pack, leader, &role.place, diagnostics);
    }
    for step in role
        .operations
        .iter()
        .flat_map(|operation| &operation.steps)
    {
        if let Directive::Resource { resource, .. } = &step.directive {
            check_resource(pack, resource, diagnostics);
        }
    }
}

pub(crate) fn check_resource(pack: &Pack, resource: &Resource, diagnostics: &mut Diagnostics) {
    let template = &resource.template;
    if pack.templates.raw(template).is_none() {
        diagnostics
            .error(
                &template.place,
                "missing-file",
                format!("the pack has no file `templates/{}`", template.value),
            )
            .suggest(template, pack.templates.names());
    } else if resource.rendered {
        pack.templates.check(template, diagnostics);
    }
}
