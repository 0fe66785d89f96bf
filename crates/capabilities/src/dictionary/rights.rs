//! Puts questions about namespaces to [`authorize`].

use howdah_access::{Action, Principal, Resource, authorize};
use howdah_model::ProjectName;
use howdah_protocol::dictionary::{DEFAULT_OWNER, Namespace, NamespaceEntry};
use howdah_protocol::error::Problem;

/// Whoever may describe this may write the namespace.
pub(super) fn scope_of(namespace: &Namespace) -> Resource {
    (namespace.private_to()).map_or(Resource::Server, Resource::Project)
}

pub(super) fn may_read(principal: &Principal, entry: &NamespaceEntry) -> bool {
    let namespace = &entry.definition;
    let action = match namespace.is_public() || namespace.private_to().is_some() {
        true => Action::Read,
        false => Action::ManageServer,
    };
    authorize(principal, action, &scope_of(namespace)).is_ok()
}

/// Of a new namespace that names none: the only project in which the principal may write, or
/// else `default`.
pub(super) fn usual_owner(principal: &Principal) -> Result<String, Problem> {
    let may_write = |project: &&ProjectName| {
        let project = Resource::Project((*project).clone());
        authorize(principal, Action::Describe, &project).is_ok()
    };
    let default: ProjectName = DEFAULT_OWNER.parse().expect("it is a valid name");
    let projects = Vec::from_iter(principal.roles.keys().filter(may_write));
    match projects[..] {
        [only] => Ok(only.to_string()),
        // The denial is to name a project of the user's.
        [] => Ok((principal.roles.keys().next().unwrap_or(&default)).to_string()),
        _ if may_write(&&default) => Ok(default.to_string()),
        _ => {
            let names = Vec::from_iter(projects.iter().map(|it| it.as_str())).join(", ");
            let message = format!("the namespace needs an `owner`: one of the projects {names}");
            let hint = "`howdah dictionary import` also takes it as --project".to_owned();
            Err(Problem::new("ambiguous", message).with_hint(hint))
        }
    }
}
