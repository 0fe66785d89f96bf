//! Measures the host and its roles, whenever the server asks. It keeps no history.

mod formats;
mod machine;
mod processes;
mod roll_call;

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures_util::future::join_all;
use howdah_model::RoleId;
use howdah_protocol::measure::{Measurements, RoleReadings, Source};

use self::machine::MachineMeter;
use self::processes::ProcessMeter;
pub(crate) use self::roll_call::call_roll;
use crate::disk;
use crate::host::Host;

/// Remembers the last processor times, since a share is a difference of two.
#[derive(Default)]
pub(crate) struct Meter(RefCell<Option<(MachineMeter, ProcessMeter)>>);

impl Meter {
    pub(crate) async fn measure(&self, host: &Host, sources: &[Source]) -> Measurements {
        let (mut machine, mut processes) = self.0.take().unwrap_or_default();
        let (root, founders) = (host.root.clone(), host.roles.founders());
        let (meters, of_host, of_roles) = disk::blocking(move || {
            let (of_host, of_roles) = (machine.read(&root), processes.read(&founders));
            ((machine, processes), of_host, of_roles)
        })
        .await;
        self.0.replace(Some(meters));

        let mut roles = BTreeMap::new();
        for (role, readings) in of_roles {
            entry(&mut roles, role).readings = readings;
        }
        let scrapes = sources.iter().map(async |source| {
            let answer = host
                .roles
                .get(source.role)
                .ok()?
                .fetch(host, source)
                .await?;
            Some((source, answer.and_then(|it| formats::read(source, &it))))
        });
        for (source, found) in join_all(scrapes).await.into_iter().flatten() {
            let role = entry(&mut roles, source.role);
            match found {
                Ok(readings) => role.readings.extend(readings),
                Err(why) => role.trouble = Some(why),
            }
        }
        Measurements {
            host: of_host,
            roles: roles.into_values().collect(),
        }
    }
}

fn entry(roles: &mut BTreeMap<RoleId, RoleReadings>, role: RoleId) -> &mut RoleReadings {
    roles.entry(role).or_insert_with(|| RoleReadings {
        role,
        readings: Vec::new(),
        trouble: None,
    })
}
