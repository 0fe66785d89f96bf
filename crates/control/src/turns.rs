//! The tasks by which a rolling restart or an upgrade learns how things stand now.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use howdah_engine::{TaskContext, TaskOutcome};
use howdah_planner::{Absence, Instance, Started};
use howdah_protocol::link::{Answer, Question};
use howdah_protocol::runtime::Ending;
use howdah_protocol::task::HostTask;

use crate::dispatch::Dispatcher;
use crate::{Error, Result};

impl Dispatcher {
    pub(crate) async fn ask_if_leader(
        &self,
        context: &TaskContext,
        question: HostTask,
    ) -> Result<TaskOutcome> {
        match self.run_on_host(context, question).await {
            Ok(Ending::Cancelled) => Ok(TaskOutcome::Cancelled),
            Ok(_) => Ok(TaskOutcome::Postpones(
                "it leads, so it goes last".to_owned(),
            )),
            Err(Error::Refused(problem)) if problem.code == "failed" => Ok(TaskOutcome::Succeeded),
            Err(error) => Err(error),
        }
    }

    pub(crate) async fn confirm(
        &self,
        context: &TaskContext,
        started: &Started,
    ) -> Result<TaskOutcome> {
        let gone = || Error::Internal(format!("the cluster has no service {}", started.service));
        let state = self.state(context).await?;
        let service = state.service(started.service.as_str()).ok_or_else(gone)?;
        let heard = self.runtimes.hear(&state, service).await;
        let is_behind = |one: &&Instance| {
            let launched = heard[&one.id].report.as_ref().and_then(|it| it.launched);
            started.instances.contains(&one.id) && launched.is_some() && launched != one.revision
        };
        Ok(match service.instances.iter().find(is_behind) {
            Some(one) => TaskOutcome::Failed(format!(
                "{} on {} does not run version {} yet",
                one.role_type, one.host, service.pack.version
            )),
            None => TaskOutcome::Succeeded,
        })
    }

    /// A peer that cannot be heard counts as down.
    pub(crate) async fn count_peers(
        &self,
        context: &TaskContext,
        absence: &Absence,
    ) -> Result<TaskOutcome> {
        let gone = || Error::Internal(format!("the cluster has no service {}", absence.service));
        let state = self.state(context).await?;
        let service = state.service(absence.service.as_str()).ok_or_else(gone)?;
        let pack = self.records.pack(service.pack.digest).await?;
        // Nothing else would start a local agent that has died.
        for host in BTreeSet::from_iter(
            service
                .instances
                .iter()
                .filter(|one| !one.left_alone)
                .map(|one| &one.host),
        ) {
            if state.hosts[host].local {
                self.agents.reach(&context.cluster, host).await?;
            }
        }
        let asks = absence.strangers.iter().map(async |(role, stranger)| {
            let host = &service.instances.iter().find(|one| one.id == *role)?.host;
            let question = Question::Runs(stranger.clone());
            let answer = self.agents.ask_either(&context.cluster, host, question);
            (answer.await.ok()? == Answer::Runs(true)).then_some(*role)
        });
        let by_hand =
            BTreeSet::from_iter(join_all(Vec::from_iter(asks)).await.into_iter().flatten());
        let heard = self.runtimes.hear(&state, service).await;
        let serves = |one: &Instance| {
            let heard = &heard[&one.id];
            match (&heard.silence, &heard.report) {
                (None, Some(report)) => report.ready || by_hand.contains(&one.id),
                // One that is about to go may well be serving.
                _ => absence.instances.contains(&one.id),
            }
        };
        Ok(match absence.availability(&state, service, &pack, serves) {
            None => TaskOutcome::Skipped("it is down already".to_owned()),
            Some(availability) if availability.holds => {
                context.log(format!("Meanwhile {}", availability.statement));
                TaskOutcome::Succeeded
            }
            Some(availability) => {
                let down = Vec::from_iter(availability.down.iter().map(|one| one.host.as_str()));
                TaskOutcome::Failed(format!(
                    "no peer serves on {}; after a stop, {}",
                    down.join(", "),
                    availability.statement
                ))
            }
        })
    }
}
