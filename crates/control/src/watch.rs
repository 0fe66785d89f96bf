//! Asks each host for its measurements and makes the packs' roll calls, for as long as the server
//! runs. This is no job: it changes nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use howdah_model::{ClusterName, HostName};
use howdah_planner::{ClusterState, RollCall, RollCaller, Watchlist};
use howdah_protocol::link::{Answer, Question};
use howdah_protocol::measure::{Roll, Source};
use tokio::task::JoinSet;
use tokio::time::{Interval, MissedTickBehavior, interval, sleep, timeout};

use crate::records::Cluster;
use crate::{Control, Result, blocking};

/// How soon a change of a cluster is followed.
const POLL: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_secs(30);
/// Both are longer than an agent waits for a role.
const MEASURING_PATIENCE: Duration = Duration::from_secs(15);
const ROLL_PATIENCE: Duration = Duration::from_secs(60);
const OFF_TOPIC: &str = "its agent answered another question";

/// The tasks for each cluster's revision. Dropping a set ends them.
type Watches = BTreeMap<ClusterName, (i64, JoinSet<()>)>;

impl Control {
    pub(crate) async fn keep_watch(self, period: Duration) {
        let mut watches = Watches::new();
        loop {
            let outcome = self.renew_watches(&mut watches, period).await;
            if let Err(error) = &outcome {
                tracing::warn!("metrics cannot follow the clusters' changes: {error}");
            }
            sleep(outcome.map_or(RETRY_PAUSE, |()| POLL)).await;
        }
    }

    async fn renew_watches(&self, watches: &mut Watches, period: Duration) -> Result<()> {
        for cluster in self.records.clusters().await? {
            let (name, revision) = (cluster.state.name.clone(), cluster.revision);
            if (watches.get(&name)).is_none_or(|(known, _)| *known != revision) {
                watches.insert(name, (revision, self.watch(cluster, period).await?));
            }
        }
        Ok(())
    }

    async fn watch(&self, cluster: Cluster, period: Duration) -> Result<JoinSet<()>> {
        let packs = self.records.packs(&cluster.state).await?;
        let (monitor, shared) = (self.monitor.clone(), cluster.clone());
        let mut list = blocking(move || {
            let list = Watchlist::of(&shared.state, &packs);
            monitor.watch(&shared.state, &packs, &list);
            list
        })
        .await?;
        let mut tasks = JoinSet::new();
        for host in cluster.state.hosts.keys() {
            let sources = list.sources.remove(host).unwrap_or_default();
            let (name, host) = (cluster.state.name.clone(), host.clone());
            tasks.spawn(self.clone().keep_measuring(name, host, sources, period));
        }
        for call in list.roll_calls {
            tasks.spawn(self.clone().keep_calling(cluster.clone(), call));
        }
        Ok(tasks)
    }

    async fn keep_measuring(
        self,
        cluster: ClusterName,
        host: HostName,
        sources: Vec<Source>,
        period: Duration,
    ) {
        let mut rounds = every(period);
        loop {
            if self.agents.presence(&host).link.is_none() {
                let silence = Err("its agent is not connected".to_owned());
                (self.monitor).record(&cluster, &host, howdah_store::now(), silence);
                self.agents.link_besides(&host, None).await;
                rounds.reset_immediately();
            }
            rounds.tick().await;
            let question = Question::Measure(sources.clone());
            let answer = match self.inquire(&host, question, MEASURING_PATIENCE).await {
                Ok(Answer::Measurements(measurements)) => Ok(measurements),
                Ok(_) => Err(OFF_TOPIC.to_owned()),
                Err(why) => Err(why),
            };
            (self.monitor).record(&cluster, &host, howdah_store::now(), answer);
        }
    }

    async fn keep_calling(self, cluster: Cluster, call: RollCall) {
        let state = &cluster.state;
        let Some(service) = state.service(call.service.as_str()) else {
            return;
        };
        let mut rounds = every(Duration::from_secs(call.interval_seconds));
        loop {
            rounds.tick().await;
            let heard = self.runtimes.hear_probes(state, service).await;
            let ready = Vec::from_iter(service.instances.iter().filter_map(|instance| {
                let report = heard[&instance.id].report.as_ref()?;
                let is_due = instance.role_type == call.checked && report.ready;
                is_due.then(|| (&state.hosts[&instance.host], report))
            }));
            let answers = match ready.is_empty() {
                true => Vec::new(),
                false => self.call_roll(state, &call.callers).await,
            };
            self.monitor.record_roll(state, &call, &ready, &answers);
        }
    }

    /// The answers of those callers that are ready themselves.
    async fn call_roll(
        &self,
        state: &ClusterState,
        callers: &[RollCaller],
    ) -> Vec<Result<Roll, String>> {
        let Some(service) = callers
            .first()
            .and_then(|it| state.service(it.service.as_str()))
        else {
            return Vec::new();
        };
        let heard = self.runtimes.hear_probes(state, service).await;
        let mut calls = Vec::new();
        for caller in callers {
            let report = heard[&caller.instance.id].report.as_ref();
            calls.extend(
                report
                    .filter(|it| it.ready)
                    .map(|_| self.ask_caller(caller)),
            );
        }
        join_all(calls).await
    }

    async fn ask_caller(&self, caller: &RollCaller) -> Result<Roll, String> {
        let (host, question) = (
            &caller.instance.host,
            Question::CallRoll(caller.command.clone()?),
        );
        match self.inquire(host, question, ROLL_PATIENCE).await {
            Ok(Answer::Roll(roll)) => Ok(roll),
            Ok(_) => Err(format!("on {host}, {OFF_TOPIC}")),
            Err(why) => Err(format!("on {host}, {why}")),
        }
    }

    /// Never starts an agent, or waits for one.
    async fn inquire(
        &self,
        host: &HostName,
        question: Question,
        patience: Duration,
    ) -> Result<Answer, String> {
        let link = (self.agents.presence(host).link).ok_or("its agent is not connected")?;
        let answer = timeout(patience, link.ask(question)).await;
        answer.ok().flatten().ok_or("its agent did not answer")?
    }
}

fn every(period: Duration) -> Interval {
    let mut ticks = interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ticks
}
