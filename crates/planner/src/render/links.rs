//! The web pages of a service's roles.

use howdah_protocol::service::RoleLink;

use super::Renderer;
use crate::{ClusterState, Instance, Packs, Service};

/// A link is only a convenience, so one that fails, holds a secret or is no web address is left out.
pub fn role_links<'a>(
    state: &'a ClusterState,
    packs: &'a Packs,
    service: &'a Service,
    instances: impl Iterator<Item = &'a Instance>,
) -> Vec<RoleLink> {
    let pack = &packs[&service.pack.digest];
    let template = |instance: &Instance| pack.role(instance.role_type.as_str())?.link.as_ref();
    let mut linked = (instances.filter_map(|one| Some((one, template(one)?)))).peekable();
    if linked.peek().is_none() {
        return Vec::new();
    }
    let renderer = Renderer::new(state, packs, service);
    let links = linked.filter_map(|(instance, template)| {
        let url = renderer.context(instance)?.public_text(template).ok()?;
        let url = url.trim();
        (url.starts_with("http://") || url.starts_with("https://")).then(|| RoleLink {
            id: instance.id,
            host: instance.host.clone(),
            url: url.to_owned(),
        })
    });
    links.collect()
}
