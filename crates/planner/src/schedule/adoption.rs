//! The steps by which a role takes the place of a process that was started by hand.

use howdah_pack::Duty;
use howdah_protocol::adoption::Stranger;
use howdah_protocol::task::{Directive, Step, UnitSwitch};

use super::Scheduler;
use crate::{Absence, Instance, Service};

impl<'a> Scheduler<'a> {
    /// The process that does its work for now.
    pub(super) fn stranger(&self, service: &Service, instance: &Instance) -> Option<&'a Stranger> {
        Some(&self.snapshot.finding(service, instance)?.process)
    }

    /// For just before its start. An earlier job may have got as far as ending the stranger.
    pub(super) fn handover_steps(&self, service: &Service, instance: &Instance) -> Vec<Step> {
        let (role, mut steps) = (self.role(instance), Vec::new());
        if let Some((stranger, launch)) = self.stranger(service, instance).zip(role.launch.as_ref())
        {
            let disable = stranger.unit.clone().map(|unit| {
                Directive::SwitchUnit(UnitSwitch {
                    unit,
                    on: false,
                    sleep_seconds: 0,
                    role: None,
                })
            });
            let end = Directive::EndStranger {
                process: stranger.id.clone(),
                seconds: launch.stop_seconds,
            };
            steps.extend(disable.into_iter().chain([end]).map(Step::from));
        }
        if service.adopted.contains(&instance.id) && !self.has_run(service, instance) {
            let take_over = role.operations.get(Duty::TakeOver.name());
            steps.extend(take_over.iter().flat_map(|it| it.steps.clone()));
        }
        steps
    }

    /// With the peers of which no agent reports, because strangers still do their work.
    pub(super) fn absence(&self, service: &Service, going: &[&Instance]) -> Absence {
        if self.snapshot.findings.is_empty() {
            return Absence::of(service, going);
        }
        let stranger = |one: &Instance| Some((one.id, self.stranger(service, one)?.id.clone()));
        let peers = going.iter().take(1).flat_map(|one| service.peers_of(one));
        Absence {
            strangers: peers.filter_map(stranger).collect(),
            ..Absence::of(service, going)
        }
    }
}
