//! Keeping some alerts from receivers for a while.

use howdah_access::{Action, Operation, Principal};
use howdah_model::{ClusterName, SilenceId};
use howdah_planner::ClusterState;
use howdah_protocol::alert::{AlertMatch, NewSilence, Silence};
use howdah_store::{StoreError, now};

use super::{check_known, host_in, invalid, role_types};
use crate::records::Cluster;
use crate::{Control, Result};

const MAX_SECONDS: u32 = 366 * 24 * 3600;
const MAX_NOTE_BYTES: usize = 1000;
const MAX_SILENCES: usize = 1000;

impl Control {
    /// Those that have not ended, oldest first.
    pub async fn silences(
        &self,
        principal: &Principal,
        cluster: Option<&ClusterName>,
    ) -> Result<Vec<Silence>> {
        let clusters = self.visible_names(principal, cluster).await?;
        let mut silences = self.records.store.silences().await?;
        silences.retain(|silence| clusters.contains(&silence.cluster));
        Ok(silences)
    }

    /// Refuses what [`Self::add_silence`] would refuse as wrong, and adds nothing.
    pub async fn check_silence(&self, principal: &Principal, new: &NewSilence) -> Result<()> {
        let cluster = self.cluster_to_silence(principal, new).await?;
        self.checked_matches(&cluster.state, new).await.map(drop)
    }

    pub async fn add_silence(&self, principal: &Principal, new: NewSilence) -> Result<Silence> {
        let cluster = self.cluster_to_silence(principal, &new).await?;
        let (store, state) = (&self.records.store, &cluster.state);
        let operation = Operation::new("silence.add", Action::Operate, cluster.resource())
            .detail(format!("{} for {} s", new.matches, new.seconds));
        let change = async {
            let matches = self.checked_matches(state, &new).await?;
            let (user, ends_at) = (&principal.user, now() + i64::from(new.seconds) * 1000);
            Ok(store
                .add_silence(&state.name, &matches, user, &new.note, ends_at)
                .await?)
        };
        let change = self.with_review(state, change);
        self.access.perform(principal, operation, change).await
    }

    async fn cluster_to_silence(&self, principal: &Principal, new: &NewSilence) -> Result<Cluster> {
        let (service, host) = (new.matches.service.as_ref(), new.matches.host.as_ref());
        self.cluster_meant(principal, new.cluster.as_ref(), service, host)
            .await
    }

    /// With the host's name as the cluster spells it.
    async fn checked_matches(&self, state: &ClusterState, new: &NewSilence) -> Result<AlertMatch> {
        if !(1..=MAX_SECONDS).contains(&new.seconds) {
            return Err(invalid("a silence lasts from a second to a year"));
        }
        if new.note.len() > MAX_NOTE_BYTES {
            return Err(invalid(format!(
                "the note is longer than {MAX_NOTE_BYTES} bytes"
            )));
        }
        let silences = self.records.store.silences().await?;
        let own = silences.iter().filter(|it| it.cluster == state.name);
        if own.count() >= MAX_SILENCES {
            return Err(invalid(format!(
                "a cluster has at most {MAX_SILENCES} silences"
            )));
        }
        let matches = &new.matches;
        let rules = self.rules_in(state).await?;
        let names = Vec::from_iter(rules.iter().map(|rule| rule.name.as_str()));
        check_known("rule", matches.rule.as_ref(), names)?;
        let roles = role_types(state, matches.service.as_ref());
        check_known("role", matches.role.as_ref(), roles)?;
        let host = matches.host.as_ref().map(|it| host_in(state, it));
        Ok(AlertMatch {
            host: host.transpose()?,
            ..matches.clone()
        })
    }

    pub async fn end_silence(&self, principal: &Principal, id: SilenceId) -> Result<()> {
        let silences = self.silences(principal, None).await?;
        let silence = silences.into_iter().find(|silence| silence.id == id);
        let silence = silence.ok_or_else(|| StoreError::not_found("silence", id))?;
        let cluster = self.find_cluster(principal, &silence.cluster).await?;
        let operation = Operation::new("silence.end", Action::Operate, cluster.resource())
            .detail(&silence.matches);
        let change = async { Ok(self.records.store.delete_silence(id).await?) };
        let change = self.with_review(&cluster.state, change);
        self.access.perform(principal, operation, change).await
    }
}
