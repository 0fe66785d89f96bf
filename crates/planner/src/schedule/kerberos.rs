//! Creating principals, and the full stop that a change of `auth` or of TLS needs.

use std::collections::BTreeSet;

use howdah_model::Sid;
use howdah_protocol::digest_of;

use super::Scheduler;
use super::groups::{own_group, task, with_detail, with_milestone};
use crate::kerberos::tools;
use crate::render::model::Paths;
use crate::{Instance, Service, Work};

const JOB: &str = "Kerberos";
const STAGE: &str = "Principals";

impl<'a> Scheduler<'a> {
    /// Whether it must be up before principals can be created.
    pub(super) fn serves_kdc(&self, service: &Service) -> bool {
        let services = self.state.services.iter();
        let mut kdcs = services.filter(|other| {
            let kdc = self.pack(other).kdc.as_ref();
            kdc.is_some_and(|kdc| kdc.admin.is_some())
        });
        kdcs.any(|kdc| kdc.id == service.id || self.depends_on(kdc, &[&service.sid].into()))
    }

    /// Members with different keys, or with and without any, cannot talk to each other, so they
    /// cannot restart in turn. Principals come first: if the KDC refuses, everything runs on.
    pub(super) fn prepare_kerberos(&mut self, services: &[&'a Service]) {
        let mut stopping = BTreeSet::new();
        for service in services {
            self.create_principals(service);
            let is_cut_off = |instance: &Instance| {
                self.is_stale(instance)
                    && (self.runs_with_other_keys(service, instance)
                        || self.switches_tls(service, instance))
            };
            let mut instances = service.instances.iter().filter(|one| !one.left_alone);
            if instances.any(is_cut_off) || self.depends_on(service, &stopping) {
                stopping.insert(&service.sid);
            }
        }
        for service in services.iter().rev() {
            if stopping.contains(&service.sid) {
                self.stop(service);
            }
        }
    }

    fn depends_on(&self, service: &Service, others: &BTreeSet<&Sid>) -> bool {
        let mut sids = service
            .dependencies
            .values()
            .filter_map(|name| name.local());
        sids.any(|sid| {
            let dependency = self.state.service(sid.as_str());
            others.contains(sid) || dependency.is_some_and(|it| self.depends_on(it, others))
        })
    }

    /// A keytab is written only after the stop and removed only after the start, so the one on
    /// the host tells this even after an interrupted job.
    fn runs_with_other_keys(&self, service: &Service, instance: &Instance) -> bool {
        let (pack, host) = (self.pack(service), &self.state.hosts[&instance.host]);
        let path = Paths::new(host, service, pack, instance).keytab(pack);
        let inventory = self.snapshot.inventories.get(&instance.host);
        let held = inventory.and_then(|inventory| inventory.files.get(&path));
        let wanted = self.role(instance).files().find(|file| file.path == path);
        held.map(|file| file.written) != wanted.map(|file| file.content)
    }

    /// A certificate that is only replaced has the same authority, and needs no stop.
    fn switches_tls(&self, service: &Service, instance: &Instance) -> bool {
        let host = &self.state.hosts[&instance.host];
        let folder = Paths::new(host, service, self.pack(service), instance).tls();
        let inventory = self.snapshot.inventories.get(&instance.host);
        let mut held = inventory.into_iter().flat_map(|it| it.files.keys());
        let mut wanted = self.role(instance).files();
        let has_tls = held.any(|path| path.starts_with(&folder));
        has_tls != wanted.any(|file| file.path.starts_with(&folder))
    }

    fn create_principals(&mut self, service: &'a Service) {
        let state = self.state;
        let keys = state.keys_of(service, self.packs, None);
        let Some(kdc) = state.kdc_of(service, self.packs) else {
            return;
        };
        let Some(admin) = kdc.admin.as_ref().filter(|_| !keys.is_empty()) else {
            return;
        };
        // A KDC that moves to another host begins with an empty database.
        let database = match kdc.run_by {
            Some((owner, instance)) => format!("{}/{}", owner.cluster.name, instance.id),
            None => admin.server.clone(),
        };
        let names = Vec::from_iter(keys.iter().map(|(principal, _)| principal.to_string()));
        let milestone = format!("{}/{STAGE}/{}", service.id, digest_of(&(database, names)));
        if self.snapshot.milestones.contains(&milestone) {
            return;
        }
        // The host sees every password, which the KDC's own host is trusted with anyway.
        let beside_kdc = (kdc.run_by).filter(|(owner, _)| owner.cluster.name == state.name);
        let own = service.instances.iter().find(|one| !one.left_alone);
        let own = own.unwrap_or(&service.instances[0]);
        let runner = beside_kdc.map_or(own, |(_, instance)| instance);
        let host = &state.hosts[&runner.host];
        self.fetches.add(&tools::software(), &host.name);

        let title = format!("Create the principals of {}", service.sid);
        let work = Work::OnHost(kdc.create_principals(admin, &keys, host));
        let task = with_milestone(task(&title, Some(&host.name), work), Some(milestone));
        let group = own_group("Create-Principals", None, &title, vec![task]);
        let group = group.map(|group| with_detail(group, "realm", &kdc.realm.name));
        self.push_stage(STAGE, Some((&service.sid, JOB)), group);
    }
}
