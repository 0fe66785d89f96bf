//! What a change to a state would do to each role, found without planning it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use howdah_model::{Diagnostics, Digest, RoleId};
use howdah_protocol::digest_of;
use howdah_protocol::role::Launch;
use howdah_protocol::task::Directive;

use super::{Extent, Rendered, RenderedRole, Renderer};
use crate::resolve::recommend::Recommender;
use crate::{ClusterState, Packs, Service, Snapshot};

#[derive(Default, PartialEq)]
pub(crate) struct Effect {
    /// Those that would change or could not be rendered.
    pub files: BTreeSet<PathBuf>,
    /// On its command, environment, ports, probe or pod.
    pub launch: bool,
    /// On what its jobs do besides writing files.
    pub steps: bool,
    pub restarts: bool,
}

/// Of the roles on which it has any. The states differ only in settings, and in what they borrow.
pub(crate) fn effects(
    last: &ClusterState,
    next: ClusterState,
    packs: &Packs,
) -> BTreeMap<RoleId, Effect> {
    let snapshot = Snapshot {
        state: Some(last.clone()),
        ..Snapshot::default()
    };
    let states = [last.clone(), next].map(|state| recommended(last, state, packs, &snapshot));
    let [old, new] = &states;
    let differs =
        |service: &Service| old.service(service.sid.as_str()) != new.service(service.sid.as_str());
    let is_concerned = |service: &Service| {
        let mut seen = old.dependencies_of(service, packs).into_values();
        differs(service) || old.borrowed != new.borrowed || seen.any(|it| differs(it.service))
    };
    let concerned = Vec::from_iter(old.services.iter().map(is_concerned));

    // What fails to render is left out.
    let [before, after] = states.each_ref().map(|state| {
        let mut rendered = Rendered::default();
        for (service, _) in state.services.iter().zip(&concerned).filter(|(_, it)| **it) {
            Renderer::new(state, packs, service).render(Extent::Jobs, &mut rendered);
        }
        rendered
    });
    let effect = |(id, old): (&RoleId, &RenderedRole)| {
        let effect = Effect::between(old, after.roles.get(id)?);
        (effect != Effect::default()).then_some((*id, effect))
    };
    before.roles.iter().filter_map(effect).collect()
}

/// With the recommendations that would follow.
fn recommended(
    last: &ClusterState,
    mut state: ClusterState,
    packs: &Packs,
    snapshot: &Snapshot,
) -> ClusterState {
    for (position, old) in last.services.iter().enumerate() {
        let service = state.services[position].clone();
        let recommender = Recommender {
            state: &state,
            packs,
            snapshot,
        };
        if let Some(new) =
            recommender.recommend_all(service, Some(old), &mut Diagnostics::default())
        {
            state.services[position] = new;
        }
    }
    state
}

impl Effect {
    fn between(old: &RenderedRole, new: &RenderedRole) -> Self {
        let [old_files, new_files] = [old, new]
            .map(|role| BTreeSet::from_iter(role.files().map(|file| (&file.path, file.content))));
        let files = old_files.difference(&new_files);
        let launch = launch_digest(old) != launch_digest(new);
        let has_process = old.launch.is_some() || old.blueprint.is_some();
        Self {
            files: files.map(|(path, _)| PathBuf::clone(path)).collect(),
            launch,
            steps: other_steps(old) != other_steps(new),
            restarts: has_process && (launch || old.settings != new.settings),
        }
    }
}

/// Without its revision, which covers its files too.
fn launch_digest(role: &RenderedRole) -> Digest {
    let launch = role.launch.clone().map(|launch| Launch {
        revision: Digest::of(""),
        ..launch
    });
    digest_of(&(launch, &role.blueprint))
}

fn other_steps(role: &RenderedRole) -> Vec<&Directive> {
    let steps = role.operations.values().flat_map(|it| &it.steps);
    let directives = steps.map(|step| &step.directive).chain(role.runs.values());
    (directives.filter(|directive| !matches!(directive, Directive::WriteFile(_)))).collect()
}
