//! The runtime whose roles are pods.
//!
//! A Deployment would replace its pods in an order of its own. Here it only keeps them running:
//! labels decide on which nodes, and each pod is replaced when its own task says so.

mod files;
mod log;
mod members;
mod one_off;
mod report;
mod sessions;
mod start;
mod stop;
mod task;
mod template;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use futures_util::future::try_join_all;
use howdah_model::{ClusterName, Digest, HostName};
use howdah_protocol::error::Problem;
use howdah_protocol::kubernetes::{
    CONTENT_ANNOTATION, HeldObject, Holdings, ObjectId, PodTask, owner_labels,
};
use howdah_protocol::link::RoleLog;
use howdah_protocol::runtime::{
    Attempt, Ending, Heard, KubernetesAccess, LogRequest, Pending, RoleAt, Runtime,
};
use howdah_protocol::session::{SessionAnswer, SessionCall};

use self::members::{Home, Roster};
use self::sessions::Sessions;
use crate::feed::Feed;
use crate::objects::{Collection, Labels, Object, Selection};
use crate::pod::Pod;
use crate::{Api, Result, lock};

/// The pods of one cluster, watched for as long as there is a clone of this.
#[derive(Clone)]
pub struct Pods {
    shared: Arc<Shared>,
    declared: Option<Declared>,
}

struct Shared {
    api: Api,
    cluster: ClusterName,
    owner: Labels,
    deployments: Feed<Home>,
    /// By namespace.
    pods: Mutex<BTreeMap<String, Feed<Pod>>>,
    /// Held while labels and replicas are changed, so that they always match.
    turn: tokio::sync::Mutex<()>,
    sessions: Sessions,
}

/// Where to look for the pod of a role that its pack's own manifests run.
#[derive(Clone)]
struct Declared {
    namespaces: BTreeSet<String>,
    revision: Option<Digest>,
}

impl Pods {
    pub fn watch(access: &KubernetesAccess, cluster: &ClusterName) -> Result<Self> {
        let (api, owner) = (Api::connect(access)?, owner_labels(cluster));
        let deployments = Collection::of("apps/v1", "Deployment", api.namespace());
        let shared = Shared {
            deployments: Feed::open(&api, deployments, Selection::labelled(&owner)),
            api,
            cluster: cluster.clone(),
            owner,
            pods: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            sessions: Sessions::default(),
        };
        Ok(Self {
            shared: Arc::new(shared),
            declared: None,
        })
    }

    /// For a role whose pod comes from its pack's own manifests, and lies in one of `namespaces`.
    /// While there is such a pod, it counts as running `revision`.
    pub fn declared(&self, namespaces: BTreeSet<String>, revision: Option<Digest>) -> Self {
        Self {
            shared: self.shared.clone(),
            declared: Some(Declared {
                namespaces,
                revision,
            }),
        }
    }

    /// From its return, reports show every change that was made before the call.
    pub async fn refresh(&self) -> Result<()> {
        let pods = self.shared.own_pods();
        tokio::try_join!(self.shared.deployments.refresh(), pods.refresh()).map(drop)
    }

    /// Which of `objects` exist and are the cluster's, and the labels of the nodes of `hosts`.
    pub async fn holdings(
        &self,
        objects: BTreeSet<&ObjectId>,
        hosts: BTreeSet<&HostName>,
    ) -> Result<Holdings> {
        let (held, nodes) = tokio::try_join!(
            try_join_all(objects.iter().map(|id| self.shared.held(id))),
            try_join_all(hosts.iter().map(|host| self.shared.api.node(host))),
        )?;
        let (held, nodes) = (objects.into_iter().zip(held), hosts.into_iter().zip(nodes));
        Ok(Holdings {
            objects: (held.filter_map(|(id, held)| Some((id.clone(), held?)))).collect(),
            node_labels: nodes
                .filter_map(|(host, node)| Some((host.clone(), node?.metadata.labels)))
                .collect(),
        })
    }
}

impl Runtime for Pods {
    type Task = PodTask;

    /// What the task has for an agent must have been done.
    async fn run(
        &self,
        task: PodTask,
        attempt: &dyn Attempt,
    ) -> std::result::Result<Ending, Problem> {
        task::run(&self.shared, task, attempt).await
    }

    fn report(&self, role: RoleAt) -> Pending<'_, Heard> {
        Box::pin(async move { self.hear(&role).await })
    }

    fn log(
        &self,
        role: RoleAt,
        LogRequest { tail, cursor, .. }: LogRequest,
    ) -> Pending<'_, std::result::Result<RoleLog, Problem>> {
        Box::pin(async move { Ok(self.read_log(&role, tail, cursor.as_deref()).await?) })
    }

    fn session(
        &self,
        role: RoleAt,
        key: Digest,
        call: SessionCall,
    ) -> Pending<'_, std::result::Result<SessionAnswer, Problem>> {
        Box::pin(async move { Ok(self.answer(&role, key, call).await?) })
    }
}

impl Shared {
    fn own_pods(&self) -> Feed<Pod> {
        self.pods_in(self.api.namespace())
    }

    fn pods_in(&self, namespace: &str) -> Feed<Pod> {
        let open = || {
            let pods = Collection::of("v1", "Pod", namespace);
            Feed::open(&self.api, pods, Selection::labelled(&self.owner))
        };
        let mut feeds = lock(&self.pods);
        let feed = feeds.entry(namespace.to_owned()).or_insert_with(open);
        feed.clone()
    }

    fn collection(&self, api_version: &str, kind: &str) -> Collection {
        Collection::of(api_version, kind, self.api.namespace())
    }

    /// What may not be read counts as missing, so that the task that applies it says why.
    async fn held(&self, id: &ObjectId) -> Result<Option<HeldObject>> {
        let collection = self
            .api
            .collection(&id.api_version, &id.kind, &id.namespace);
        let Some(collection) = collection.await? else {
            return Ok(None);
        };
        let found = match self.api.read::<Object>(collection.named(&id.name)).await {
            Err(error) if error.code() == Some(403) => None,
            found => found?,
        };
        let found = found.map(|found| found.metadata);
        let Some(found) = found.filter(|found| found.lacks(&self.owner).is_none()) else {
            return Ok(None);
        };
        let content = found.annotations.get(CONTENT_ANNOTATION);
        let records = Roster::of(&found)?.0.into_iter();
        Ok(Some(HeldObject {
            content: content.and_then(|digest| digest.parse().ok()),
            members: records.map(|record| record.member).collect(),
        }))
    }
}
