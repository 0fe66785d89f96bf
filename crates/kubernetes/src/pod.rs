//! What a pod's status says, in Kubernetes' own words.

use std::time::{Duration, SystemTime};

use howdah_model::HostName;
use k8s_openapi::jiff::Timestamp;
use kube::api::LogParams;
use serde::Deserialize;
use tokio::time::Instant;

use crate::feed::Watched;
use crate::objects::{Collection, Metadata};
use crate::{Api, Result};

const LAST_LINES: i64 = 20;
pub(crate) const MAX_LOG_BYTES: i64 = 1 << 20;
/// Reasons for which a container waits, and goes on waiting until someone acts.
const DEAD_ENDS: [&str; 9] = [
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImageInspectError",
    "ImagePullBackOff",
    "InvalidImageName",
    "RegistryUnavailable",
    "RunContainerError",
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Pod {
    pub metadata: Metadata,
    spec: Spec,
    status: Status,
    /// By this machine's clock, since when all of its present containers have run.
    #[serde(skip)]
    running_since: Option<Instant>,
    /// Whether those containers have been seen to be ready.
    #[serde(skip)]
    pub was_ready: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Spec {
    node_name: Option<String>,
    containers: Vec<ContainerSpec>,
}

#[derive(Deserialize)]
struct ContainerSpec {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Status {
    phase: String,
    #[serde(flatten)]
    cause: Cause,
    conditions: Vec<Condition>,
    init_container_statuses: Vec<Container>,
    container_statuses: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    #[serde(flatten)]
    pub cause: Cause,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Cause {
    pub reason: String,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Container {
    pub name: String,
    pub restart_count: u32,
    ready: bool,
    state: State,
    last_state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    waiting: Option<Cause>,
    running: Option<Running>,
    terminated: Option<Ended>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Running {
    started_at: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Ended {
    exit_code: i32,
    #[serde(flatten)]
    cause: Cause,
}

/// Why a pod is not getting anywhere.
pub(crate) struct Trouble {
    pub text: String,
    /// The container whose last lines may tell more.
    pub witness: Option<LogSource>,
}

#[derive(Clone)]
pub(crate) struct LogSource {
    pub namespace: String,
    pub pod: String,
    pub container: String,
    /// The run before its latest.
    pub previous: bool,
}

impl std::fmt::Display for Cause {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.message.trim() {
            "" => formatter.write_str(&self.reason),
            message => write!(formatter, "{}: {message}", self.reason),
        }
    }
}

impl Trouble {
    pub(crate) fn plain(text: String) -> Self {
        Self {
            text,
            witness: None,
        }
    }
}

impl Ended {
    fn how(&self) -> String {
        let code = self.exit_code;
        match self.cause.reason.as_str() {
            "" | "Error" | "Completed" => format!("exited with status {code}"),
            // Any other message is the container's own, and may hold secrets.
            "StartError" | "ContainerCannotRun" => format!("could not start ({})", self.cause),
            reason => format!("exited with status {code} ({reason})"),
        }
    }
}

impl Container {
    pub(crate) fn has_run(&self) -> bool {
        self.state.waiting.is_none() || self.last_state.terminated.is_some()
    }

    pub(crate) fn is_running(&self) -> bool {
        self.state.running.is_some()
    }
}

impl Watched for Pod {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn succeed(&mut self, earlier: Option<&Self>, is_news: bool) {
        let containers = &self.status.container_statuses;
        if containers.is_empty() || !containers.iter().all(Container::is_running) {
            return;
        }
        let earlier = earlier.filter(|earlier| earlier.restarts() == self.restarts());
        let age = if is_news { None } else { self.age() };
        let since = age.and_then(|age| Instant::now().checked_sub(age));
        self.running_since = (earlier.and_then(|earlier| earlier.running_since))
            .or(since)
            .or(Some(Instant::now()));
        self.was_ready = self.is_ready() || earlier.is_some_and(|earlier| earlier.was_ready);
    }
}

impl Pod {
    pub(crate) fn node(&self) -> Option<&str> {
        self.spec.node_name.as_deref()
    }

    pub(crate) fn is_on(&self, host: &HostName) -> bool {
        self.node().is_some_and(|node| host.matches(node))
    }

    /// In the order of its manifest.
    pub(crate) fn containers(&self) -> impl Iterator<Item = &Container> {
        let statuses = &self.status.container_statuses;
        (self.spec.containers.iter())
            .filter_map(|spec| statuses.iter().find(|status| status.name == spec.name))
    }

    pub(crate) fn is_leaving(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Whether nothing in it will run again.
    pub(crate) fn is_over(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    /// That of its first container, once that has ended.
    pub(crate) fn exit_status(&self) -> Option<i32> {
        Some(
            self.containers()
                .next()?
                .state
                .terminated
                .as_ref()?
                .exit_code,
        )
    }

    /// A kubelet turns a pod away if it has not yet heard of its node's new label.
    pub(crate) fn came_too_early(&self) -> bool {
        self.status.cause.reason == "NodeAffinity"
    }

    pub(crate) fn is_ready(&self) -> bool {
        let is_met = |condition: &Condition| condition.status == "True";
        !self.is_leaving() && self.condition("Ready").is_some_and(is_met)
    }

    /// When it will have run for that long, if it runs.
    pub(crate) fn settles_at(&self, settle: Duration) -> Option<Instant> {
        Some(self.running_since? + settle)
    }

    pub(crate) fn restarts(&self) -> u32 {
        self.containers().map(|one| one.restart_count).sum()
    }

    pub(crate) fn last_crash(&self) -> Option<String> {
        let restarted = self.containers().filter(|one| one.restart_count > 0);
        let mut ends = restarted.filter_map(|one| one.last_state.terminated.as_ref());
        ends.next().map(Ended::how)
    }

    /// The scheduler's reason for leaving it without a node.
    pub(crate) fn homelessness(&self) -> Option<String> {
        let condition = self.condition("PodScheduled")?;
        (condition.status == "False").then(|| condition.cause.to_string())
    }

    /// What is wrong with it now.
    pub(crate) fn trouble(&self) -> Option<Trouble> {
        let plain = Trouble::plain;
        if self.status.phase == "Failed" && !self.status.cause.reason.is_empty() {
            return Some(plain(format!("its pod has failed: {}", self.status.cause)));
        }
        let has_failed = |one: &&Container| {
            let ended = one.state.terminated.as_ref();
            ended.is_none_or(|ended| ended.exit_code != 0)
        };
        let preparers = self.status.init_container_statuses.iter();
        let mut containers = preparers.filter(has_failed).chain(self.containers());
        containers.find_map(|container| match &container.state {
            State {
                terminated: Some(ended),
                ..
            } => Some(self.crash(container, ended, false)),
            State {
                waiting: Some(cause),
                ..
            } if is_dead_end(&cause.reason, &cause.message) => {
                let mut text = format!("its container {} cannot start: {cause}", container.name);
                if cause.reason.contains("ImagePull") && cause.message.contains("/howdah/") {
                    text += "\n`howdah image build PACK --push REGISTRY` makes a pack's image";
                }
                Some(plain(text))
            }
            State {
                waiting: Some(cause),
                ..
            } => {
                let ended = container.last_state.terminated.as_ref()?;
                let mut trouble = self.crash(container, ended, false);
                trouble.text += &format!(": {cause}");
                Some(trouble)
            }
            _ => None,
        })
    }

    /// The crash after which one of its containers has been started again.
    pub(crate) fn past_trouble(&self) -> Option<Trouble> {
        self.containers().find_map(|container| {
            let ended = container.last_state.terminated.as_ref()?;
            Some(self.crash(container, ended, true))
        })
    }

    /// Why it is not ready, if nothing is wrong.
    pub(crate) fn delay(&self) -> String {
        let waiting = (self.containers()).find_map(|one| one.state.waiting.as_ref());
        match (waiting, self.containers().find(|one| !one.ready)) {
            (Some(cause), _) => format!("its pod is starting: {cause}"),
            (_, Some(unready)) => format!("its container {} is not ready", unready.name),
            _ if self.status.phase == "Pending" => "its pod is starting".to_owned(),
            _ => "Kubernetes does not count its pod as ready".to_owned(),
        }
    }

    fn crash(&self, container: &Container, ended: &Ended, previous: bool) -> Trouble {
        Trouble {
            text: format!("its container {} {}", container.name, ended.how()),
            witness: Some(self.log_of(container, previous)),
        }
    }

    pub(crate) fn log_of(&self, container: &Container, previous: bool) -> LogSource {
        LogSource {
            namespace: self.metadata.namespace.clone(),
            pod: self.metadata.name.clone(),
            container: container.name.clone(),
            previous,
        }
    }

    fn condition(&self, kind: &str) -> Option<&Condition> {
        (self.status.conditions.iter()).find(|condition| condition.kind == kind)
    }

    /// The least time for which all of its containers have run, by its node's clock.
    fn age(&self) -> Option<Duration> {
        let starts = self.containers().filter_map(|container| {
            let text = container.state.running.as_ref()?.started_at.as_ref()?;
            text.parse::<Timestamp>().ok()
        });
        // The time is cut to a whole second.
        let latest = SystemTime::from(starts.max()?) + Duration::from_secs(1);
        latest.elapsed().ok()
    }
}

impl Api {
    pub(crate) async fn read_log(&self, source: &LogSource, params: LogParams) -> Result<String> {
        let params = LogParams {
            container: Some(source.container.clone()),
            previous: source.previous,
            limit_bytes: Some(MAX_LOG_BYTES),
            ..params
        };
        let action = format!("show the log of Pod {}", source.pod);
        let pods = Collection::of("v1", "Pod", &source.namespace);
        let request = pods.requests.logs(&source.pod, &params);
        let bytes = self.call_for_bytes(&action, request).await?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        // A kubelet that has lost the container says so in place of its log.
        let is_lost = text.starts_with("unable to retrieve container logs for ");
        Ok(if is_lost { String::new() } else { text })
    }

    /// With the container's last lines, if they can be had.
    pub(crate) async fn describe(&self, trouble: Trouble) -> String {
        let Some(source) = trouble.witness else {
            return trouble.text;
        };
        // It may have been started again since its status was read.
        let other_run = LogSource {
            previous: !source.previous,
            ..source.clone()
        };
        let mut obstacle = None;
        for source in [source, other_run] {
            let params = LogParams {
                tail_lines: Some(LAST_LINES),
                ..LogParams::default()
            };
            match self.brief().read_log(&source, params).await {
                Ok(lines) if lines.trim().is_empty() => {}
                Ok(lines) => return format!("{}\n{}", trouble.text, lines.trim_end()),
                Err(error) if error.code() == Some(400) => {}
                Err(error) => obstacle = Some(format!("\n({error})")),
            }
        }
        trouble.text + &obstacle.unwrap_or_default()
    }
}

/// A busy kubelet waits only a second for its copy of a Secret or a ConfigMap, and then tries again.
fn is_dead_end(reason: &str, message: &str) -> bool {
    let is_late = message.contains("failed to sync") && message.contains("cache");
    DEAD_ENDS.contains(&reason) && !is_late
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kubelet_whose_cache_is_late_is_waited_for() {
        let reason = "CreateContainerConfigError";
        let late = "failed to sync secret cache: timed out waiting for the condition";
        assert!(!is_dead_end(reason, late));
        assert!(is_dead_end(reason, "secret \"app\" not found"));
    }
}
