//! Finds links into the files of a service that has none on that host.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use howdah_model::Diagnostics;
use howdah_protocol::task::Directive;

use super::Clashes;
use crate::{Instance, Service};

impl<'a> Clashes<'a> {
    pub(super) fn check_links(&self, diagnostics: &mut Diagnostics) {
        let instances = self.state.instances();
        let placed = BTreeSet::from_iter(instances.map(|(service, one)| (service.id, &one.host)));
        for service in &self.state.services {
            let mut lacking = BTreeMap::<_, BTreeSet<_>>::new();
            for instance in &service.instances {
                for owner in self.linked_by(instance) {
                    if !placed.contains(&(owner.id, &instance.host)) {
                        let hosts = lacking.entry(&owner.sid).or_default();
                        hosts.insert(instance.host.as_str());
                    }
                }
            }
            for (owner, hosts) in lacking {
                let (sid, hosts) = (&service.sid, Vec::from_iter(hosts).join(", "));
                let message = format!("{sid} links to files of {owner}, which has none on {hosts}");
                diagnostics
                    .warning(self.places.service(service), "dangling-link", message)
                    .hint(format!("give {owner} a role there, such as its client"));
            }
        }
    }

    fn linked_by(&self, instance: &Instance) -> impl Iterator<Item = &'a Service> {
        let (state, etc) = (
            self.state,
            self.state.hosts[&instance.host].root.join("etc"),
        );
        let owner = move |target: &Path| {
            let mut within = target.strip_prefix(&etc).ok()?.iter();
            let service = state.service(within.next()?.to_str()?)?;
            (within.next()? == "conf").then_some(service)
        };
        let operations = self.rendered.roles[&instance.id].operations.values();
        let steps = operations.flat_map(|operation| &operation.steps);
        steps.filter_map(move |step| match &step.directive {
            Directive::Link { target, .. } => owner(target),
            _ => None,
        })
    }
}
