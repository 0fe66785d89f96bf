//! How a service fares.

use howdah_model::Health;
use howdah_protocol::status::RoleStatus;

use super::operations::upgrade_state;
use super::{Service, Tab};
use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/services/{sid}", get(show))
}

#[derive(Template)]
#[template(path = "service/summary.html")]
struct Summary<'a> {
    service: &'a Service,
}

/// The instances of one role type.
struct Tally {
    title: String,
    url: String,
    healthy: usize,
    all: usize,
    tone: Tone,
}

impl Summary<'_> {
    fn tallies(&self) -> Vec<Tally> {
        let service = self.service;
        let tallies = service.pack.roles.iter().map(|role_type| {
            let instances =
                || (service.status.roles.iter()).filter(|it| it.role_type == *role_type);
            let count = |health| instances().filter(|it| it.health == health).count();
            let (healthy, all) = (count(Health::Healthy), instances().count());
            Tally {
                title: service.slot_title(role_type, None),
                url: service.url_with("/roles", [("q", role_type.as_str())]),
                healthy,
                all,
                tone: match count(Health::Down) {
                    0 => Tone::Quiet,
                    _ if healthy > 0 => Tone::Warn,
                    _ => Tone::Bad,
                },
            }
        });
        tallies.filter(|tally| tally.all > 0).collect()
    }

    fn stale(&self) -> Option<String> {
        let roles = self.service.status.roles.iter();
        let hosts = Vec::from_iter(roles.filter(|it: &&RoleStatus| it.stale).map(|it| &it.host));
        (!hosts.is_empty()).then(|| ui::some_of(hosts))
    }
}

async fn show(service: Service) -> Page {
    service.page(Tab::Summary, &Summary { service: &service })
}
