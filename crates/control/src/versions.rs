//! The history of a service's settings, and the way back to an earlier version.

use std::collections::BTreeMap;

use howdah_access::{Action, Operation, Principal};
use howdah_engine::MAX_PAGE;
use howdah_model::{ClusterName, Sid, UserName};
use howdah_planner::{self as planner, Service, UserSettings};
use howdah_protocol::config::{ConfigDiff, ConfigVersion, RevertRequest};
use howdah_protocol::plan::Plan;
use howdah_store::{NewVersion, VersionRecord};
use serde::{Deserialize, Serialize};

use crate::config::reader;
use crate::planning::Draft;
use crate::records::{Cluster, Label};
use crate::{Control, Error, Result, ServiceName};

const INHERITED: &str = "As it was before Howdah kept versions";

/// This is stored data: see docs/architecture.md.
#[derive(Serialize, Deserialize)]
struct StoredVersion {
    note: Option<String>,
    settings: UserSettings,
}

type Version = (VersionRecord, StoredVersion);

impl Control {
    /// Newest first, from below the number `before`.
    pub async fn config_versions(
        &self,
        principal: &Principal,
        name: &ServiceName,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<ConfigVersion>> {
        let (cluster, service) = self.find_service(principal, name).await?;
        (self.history(principal, &cluster, &service, before, limit)).await
    }

    pub(crate) async fn history(
        &self,
        principal: &Principal,
        cluster: &Cluster,
        service: &Service,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<ConfigVersion>> {
        let pack = self.records.pack(service.pack.digest).await?;
        let (name, limit) = (&cluster.state.name, limit.min(MAX_PAGE));
        // The last is compared with one more.
        let versions = self.versions(name, &service.sid, before, limit + 1).await?;
        let (reader, nothing) = (reader(principal, cluster), UserSettings::default());
        let describe = |(position, (record, stored)): (usize, &Version)| {
            let older = versions.get(position + 1);
            let older = older.map_or(&nothing, |(_, older)| &older.settings);
            ConfigVersion {
                number: record.number,
                user: record.user.clone(),
                created_at: record.created_at,
                note: stored.note.clone(),
                job: record.job,
                changes: reader.changes(service, &pack, older, &stored.settings),
            }
        };
        let page = versions.iter().enumerate().take(limit as usize);
        Ok(page.map(describe).collect())
    }

    /// `to` is the newest by default, and `from` the one before `to`. Version 0 has no settings.
    pub async fn config_diff(
        &self,
        principal: &Principal,
        name: &ServiceName,
        from: Option<u32>,
        to: Option<u32>,
    ) -> Result<ConfigDiff> {
        let (cluster, service) = self.find_service(principal, name).await?;
        let pack = self.records.pack(service.pack.digest).await?;
        let (name, sid) = (&cluster.state.name, &service.sid);
        let (to, new) = self.settings_at(name, sid, to).await?;
        let from = from.unwrap_or(to.saturating_sub(1));
        let (_, old) = self.settings_at(name, sid, Some(from)).await?;
        let changes = reader(principal, &cluster).changes(&service, &pack, &old, &new);
        Ok(ConfigDiff { from, to, changes })
    }

    /// Plans the edits that lead back to a version, and keeps the plan.
    pub async fn plan_revert(
        &self,
        principal: &Principal,
        name: &ServiceName,
        request: RevertRequest,
    ) -> Result<Plan> {
        let (cluster, service) = self.find_service(principal, name).await?;
        let operation = Operation::new("service.revert", Action::Change, cluster.resource());
        (self
            .access
            .check(principal, &operation.detail(&service.sid)))
        .await?;
        let (name, sid) = (&cluster.state.name, service.sid);
        let (number, settings) = self.settings_at(name, &sid, Some(request.version)).await?;
        let draft = Draft {
            note: Some(format!("Back to version {number}")),
            no_restart: request.no_restart,
            allowed_outages: request.allow_outage,
            ..Draft::of(cluster, format!("Revert {sid} to version {number}"))
        };
        let user = principal.user.clone();
        let plan = move |snapshot: &_| planner::plan_revert(&sid, &settings, &user, snapshot);
        self.make_plan(principal, draft, plan).await
    }

    /// One for each service whose settings are not those of its newest version.
    pub(crate) async fn new_versions(
        &self,
        cluster: &ClusterName,
        settings: BTreeMap<Sid, UserSettings>,
        user: &UserName,
        note: Option<String>,
    ) -> Result<Vec<NewVersion>> {
        let mut versions = Vec::new();
        for (service, settings) in settings {
            let mut add = |note, settings| {
                let label = Label::Version(cluster, &service);
                let sealed = self.records.seal(label, &StoredVersion { note, settings });
                let (service, user) = (service.clone(), user.clone());
                sealed.map(|sealed| {
                    versions.push(NewVersion {
                        service,
                        user,
                        sealed,
                    })
                })
            };
            let newest = self.versions(cluster, &service, None, 1).await?.pop();
            let mut newest = newest.map(|(_, newest)| newest.settings);
            if newest.is_none()
                && let Some(inherited) = self.stored_settings(cluster, &service).await?
            {
                // An earlier release kept no versions, and this change must have a way back too.
                add(Some(INHERITED.to_owned()), inherited.clone())?;
                newest = Some(inherited);
            }
            if newest.as_ref() != Some(&settings) {
                add(note.clone(), settings)?;
            }
        }
        Ok(versions)
    }

    async fn stored_settings(
        &self,
        cluster: &ClusterName,
        sid: &Sid,
    ) -> Result<Option<UserSettings>> {
        let stored = self.records.cluster(cluster).await?;
        let Some(Cluster { state, .. }) =
            stored.filter(|it| it.state.service(sid.as_str()).is_some())
        else {
            return Ok(None);
        };
        let packs = self.records.packs(&state).await?;
        Ok(UserSettings::of_each_service(&state, &packs).remove(sid))
    }

    /// With its number. The default is the newest.
    async fn settings_at(
        &self,
        cluster: &ClusterName,
        sid: &Sid,
        number: Option<u32>,
    ) -> Result<(u32, UserSettings)> {
        let before = number.map(|number| i64::from(number) + 1);
        let found = self.versions(cluster, sid, before, 1).await?.pop();
        let found = found.map(|(record, stored)| (record.number, stored.settings));
        match (found.unwrap_or_default(), number) {
            ((newest, _), Some(number)) if newest != number => Err(Error::refused(
                "not-found",
                format!("the settings of {sid} have no version {number}; the newest is {newest}"),
                format!("list them with `howdah config history {sid}`"),
            )),
            (found, _) => Ok(found),
        }
    }

    async fn versions(
        &self,
        cluster: &ClusterName,
        sid: &Sid,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<Version>> {
        let store = &self.records.store;
        let open = |record: VersionRecord| {
            let stored = (self.records).open(Label::Version(cluster, sid), &record.sealed)?;
            Ok((record, stored))
        };
        let records = store.config_versions(cluster, sid, before, limit).await?;
        records.into_iter().map(open).collect()
    }
}
