//! What a service's clients need on machines that are not its hosts.

use std::collections::BTreeMap;
use std::path::Path;

use howdah_protocol::client::{ClientFile, ClientFiles, WithheldFile};
use howdah_protocol::task::{Directive, FileWrite};

use super::context::Context;
use super::{Extent, Rendered, RenderedRole, Renderer, Shown};
use crate::{ClusterState, Instance, Packs, Service};

const OTHERS_MAY_READ: u32 = 0o004;
const OTHERS_MAY_ENTER: u32 = 0o001;

/// The files of the service's configuration folder on the host of `instance`, as the state would
/// have them, less those that hold a secret or are closed to others.
pub fn client_files(
    state: &ClusterState,
    packs: &Packs,
    service: &Service,
    instance: &Instance,
) -> Result<ClientFiles, String> {
    let (renderer, mut rendered) = (Renderer::new(state, packs, service), Rendered::default());
    let faults = renderer.render_on(Some(&instance.host), Extent::Jobs, &mut rendered);
    if let Some((_, fault)) = faults.first() {
        return Err(format!("{}: {}", fault.place, fault.message));
    }
    let on_host = (service.instances.iter()).filter(|other| other.host == instance.host);
    let contexts = Vec::from_iter(on_host.filter_map(|other| renderer.context(other)));
    let roles = Vec::from_iter(contexts.iter().map(|it| &rendered.roles[&it.instance.id]));
    let wanted = &renderer.pack.client.files;
    let mut by_name = BTreeMap::new();
    for (context, role) in contexts.iter().zip(&roles) {
        for file in role.files() {
            if let Ok(name) = file.path.strip_prefix(&context.paths.conf)
                && (wanted.is_empty() || wanted.iter().any(|wanted| name == Path::new(wanted)))
            {
                by_name.entry(name.display().to_string()).or_insert(file);
            }
        }
    }

    let mut answer = ClientFiles {
        host: instance.host.clone(),
        files: Vec::new(),
        withheld: Vec::new(),
        env: contexts.first().map(portable_env).unwrap_or_default(),
    };
    for (path, file) in by_name {
        let content = &rendered.contents[&file.content];
        let reason = if content.shown != Shown::Whole {
            "it holds a secret"
        } else if is_closed(file, &roles) {
            "others may not read it"
        } else {
            let (mode, content) = (file.mode & 0o755, content.bytes.clone());
            answer.files.push(ClientFile {
                path,
                mode,
                content,
            });
            continue;
        };
        let reason = reason.to_owned();
        answer.withheld.push(WithheldFile { path, reason });
    }
    Ok(answer)
}

/// By its own mode, or by a mode that a step gives it or a folder above it.
fn is_closed(file: &FileWrite, roles: &[&RenderedRole]) -> bool {
    let closes = |path: &Path, mode: u32| match path == file.path {
        true => mode & OTHERS_MAY_READ == 0,
        false => file.path.starts_with(path) && mode & OTHERS_MAY_ENTER == 0,
    };
    let operations = roles.iter().flat_map(|role| role.operations.values());
    let mut steps = operations.flat_map(|operation| &operation.steps);
    closes(&file.path, file.mode)
        || steps.any(|step| match &step.directive {
            Directive::Chmod { path, mode } => closes(path, *mode),
            Directive::MakeDirs { paths, mode, .. } => {
                mode.is_some_and(|mode| paths.iter().any(|path| closes(path, mode)))
            }
            _ => false,
        })
}

/// The variables of `howdah exec` that hold no secret and name no folder of the host.
fn portable_env(context: &Context<'_>) -> BTreeMap<String, String> {
    let (pack, paths) = (context.pack, &context.paths);
    let folders = [
        &paths.conf,
        &paths.data,
        &paths.log,
        &paths.run,
        &paths.software,
    ];
    let mut env = BTreeMap::new();
    for variable in pack.env.iter().chain(&pack.client.env) {
        let text = context.role_text(&variable.value).ok().filter(|text| {
            context.is_public_to_role(&variable.value, text)
                && (folders.iter()).all(|folder| !text.contains(&*folder.to_string_lossy()))
        });
        match text {
            Some(text) => env.insert(variable.name.clone(), text),
            None => env.remove(&variable.name),
        };
    }
    env
}
