//! The lab's commands that add services without a cluster file.

use howdah_pack::Catalog;
use howdah_planner::{AddedService, Installation};
use howdah_protocol::install::{InstallRequest, NewService};

use crate::lab::{Lab, Planned};

impl Lab {
    pub(crate) fn install(&self, json: &str) -> Planned {
        (self.installation(json)).plan(&"ada".parse().unwrap(), &self.snapshot())
    }

    pub(crate) fn propose(&self, json: &str) -> Vec<String> {
        let user = "ada".parse().unwrap();
        let proposal = self.installation(json).propose(&user, &self.snapshot(), "");
        let mut lines = Vec::from_iter(proposal.diagnostics.iter().map(|it| it.message.clone()));
        for service in proposal.services {
            let name = service.name;
            for it in service.dependencies {
                let (wanted, chosen) = (it.dependency.name, it.chosen.unwrap_or_default());
                lines.push(format!(
                    "{name} {wanted}: `{chosen}` of {:?}",
                    it.candidates
                ));
            }
            for it in service.roles {
                let hosts = Vec::from_iter(it.hosts.iter().map(|host| host.as_str()));
                let note = if it.automatic { ", automatic" } else { "" };
                lines.push(format!("{name} {}: {hosts:?}{note}", it.role.role_type));
                lines.extend((it.refused.iter()).map(|(host, why)| format!("  not {host}: {why}")));
            }
            for it in service.items {
                let values = Vec::from_iter(it.values.iter().map(|shown| &shown.value));
                lines.push(format!("{name} {} = {values:?}", it.item.name));
            }
        }
        lines
    }

    fn installation(&self, json: &str) -> Installation {
        let request: InstallRequest = serde_json::from_str(json).unwrap();
        let catalog = Catalog::load(self.own_packs.values().cloned());
        let added = |wishes: NewService| AddedService {
            name: wishes.name.clone().unwrap(),
            pack: (catalog.packs().find(|it| it.name == wishes.pack).cloned()).unwrap(),
            wishes,
            needed_by: None,
        };
        Installation {
            cluster: "c".parse().unwrap(),
            hosts: request.hosts,
            services: request.services.into_iter().map(added).collect(),
        }
    }
}
