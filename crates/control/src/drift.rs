//! Files that were edited by hand: finding them, and showing them before a plan overwrites them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use howdah_access::{Action, Principal, authorize};
use howdah_model::{ClusterName, Digest, HostName, Redactor, Sid};
use howdah_planner::{self as planner, ClusterState, Packs, Snapshot};
use howdah_protocol::drift::{Drift, DriftReport, FileAccess, UncheckedHost};
use howdah_protocol::error::Problem;
use howdah_protocol::link::{Answer, ManagedFile, Question};
use serde::{Deserialize, Serialize};

use crate::records::Cluster;
use crate::snapshot::off_topic;
use crate::{Control, Error, Result, ServiceName, blocking};

const OTHERS_MAY_READ: u32 = 0o004;

/// What was in the files that a plan replaces, when it was made. This is stored data: see
/// docs/architecture.md.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Replaced(BTreeMap<HostName, BTreeMap<PathBuf, Option<Digest>>>);

impl Replaced {
    pub(crate) fn by(plan: &planner::Plan) -> Self {
        let mut replaced = Self::default();
        for (edit, old) in overwritten(plan) {
            let on_host = replaced.0.entry(edit.host.clone()).or_default();
            on_host.insert(edit.path.clone(), old.found);
        }
        replaced
    }
}

impl Control {
    /// Of one service, or of every cluster that the user may read, or of just one.
    pub async fn drift(
        &self,
        principal: &Principal,
        cluster: Option<ClusterName>,
        service: Option<Sid>,
    ) -> Result<DriftReport> {
        let clusters = match service.clone() {
            Some(sid) => vec![
                (self
                    .find_service(principal, &ServiceName { cluster, sid })
                    .await?)
                    .0,
            ],
            None => self.visible_clusters(principal, cluster.as_ref()).await?,
        };
        let mut report = DriftReport::default();
        for cluster in &clusters {
            let (state, packs) = (&cluster.state, self.records.packs(&cluster.state).await?);
            let carriers = (service.iter().filter_map(|sid| state.service(sid.as_str())))
                .flat_map(|service| &service.instances);
            let hosts: BTreeSet<_> = match service {
                Some(_) => carriers.map(|instance| &instance.host).collect(),
                None => state.hosts.keys().collect(),
            };
            let visits = (hosts.iter())
                .map(|host| self.drift_on(principal, cluster, &packs, host, service.as_ref()));
            for (host, found) in hosts.iter().zip(join_all(visits).await) {
                match found {
                    Ok(files) => report.files.extend(files),
                    Err(error) => report.unchecked.push(UncheckedHost {
                        host: (*host).clone(),
                        reason: Problem::from(error).message,
                    }),
                }
            }
        }
        Ok(report)
    }

    pub(crate) async fn drift_on(
        &self,
        principal: &Principal,
        cluster: &Cluster,
        packs: &Packs,
        host: &HostName,
        only: Option<&Sid>,
    ) -> Result<Vec<Drift>> {
        let state = &cluster.state;
        let is_admin = authorize(principal, Action::ReadSecrets, &cluster.resource()).is_ok();
        let mut drifted = Vec::new();
        for (path, file) in self.managed_files(&state.name, host).await? {
            // What a removed service has left among its data is no longer Howdah's to keep right.
            let is_wanted = || state.keeps_files_of(&file.service, host);
            if file.has_drifted() && is_wanted() && only.is_none_or(|sid| *sid == file.service) {
                // Someone may have typed a secret into it that Howdah does not know.
                let accesses = file.left_access.iter().chain(&file.found_access);
                let mode = accesses.fold(file.mode, |mode, access| mode & access.mode);
                let may_see = is_admin || mode & OTHERS_MAY_READ != 0;
                let secrets = may_see.then(|| secrets_of(&file.service, state, packs));
                drifted.push(
                    self.describe_drift(&state.name, host, &path, &file, secrets)
                        .await?,
                );
            }
        }
        Ok(drifted)
    }

    /// The hand edits that a plan would overwrite or remove.
    pub(crate) async fn drift_under(
        &self,
        plan: &planner::Plan,
        snapshot: &Snapshot,
    ) -> Result<Vec<Drift>> {
        let drifted = overwritten(plan).filter(|(_, old)| old.has_drifted());
        let described = drifted.map(|(edit, old)| {
            let mut secrets = secrets_of(&old.service, &plan.state, &plan.packs);
            if let Some(last) = &snapshot.state {
                secrets = secrets.union(&secrets_of(&old.service, last, &snapshot.packs));
            }
            self.describe_drift(&plan.state.name, &edit.host, &edit.path, old, Some(secrets))
        });
        join_all(Vec::from_iter(described))
            .await
            .into_iter()
            .collect()
    }

    /// A plan must not overwrite a hand edit that it did not show. A host that does not answer
    /// is left for the job to report.
    pub(crate) async fn refuse_unseen_edits(
        &self,
        cluster: &ClusterName,
        Replaced(by_host): &Replaced,
    ) -> Result<()> {
        let held = join_all(by_host.keys().map(|host| self.managed_files(cluster, host))).await;
        for ((host, planned), held) in by_host.iter().zip(held) {
            for (path, file) in held.unwrap_or_default() {
                if file.is_edited() && planned.get(&path).is_some_and(|seen| *seen != file.found) {
                    let path = path.display();
                    return Err(Error::refused(
                        "outdated-plan",
                        format!("since this plan was made, {path} was edited on host {host}"),
                        "plan again, which shows the edit".to_owned(),
                    ));
                }
            }
        }
        Ok(())
    }

    /// With no `secrets` to mask, it gives no diff.
    async fn describe_drift(
        &self,
        cluster: &ClusterName,
        host: &HostName,
        path: &Path,
        file: &ManagedFile,
        secrets: Option<Redactor>,
    ) -> Result<Drift> {
        let name = path.display().to_string();
        let drift = |diff: String, note: Option<&str>| {
            let mut notes = file.altered_access().map_or_else(Vec::new, access_notes);
            notes.extend(note.map(String::from));
            Drift {
                host: host.clone(),
                service: file.service.clone(),
                path: name.clone(),
                diff,
                note: (!notes.is_empty()).then(|| notes.join("; ")),
            }
        };
        if !file.is_edited() {
            return Ok(drift(String::new(), None));
        }
        let (Some(secrets), Some(_)) = (secrets, file.found) else {
            let note = match file.found {
                None => "it is gone, or is no longer a file",
                Some(_) => "it is closed to others, so only an admin sees how it differs",
            };
            return Ok(drift(String::new(), Some(note)));
        };
        let question = Question::ReadFile(path.to_owned());
        let Answer::File(found) = self.agents.ask_either(cluster, host, question).await? else {
            return Err(off_topic(host));
        };
        let written = self.records.contents([file.written].into()).await?;
        let (both, title) = (written.into_values().next().zip(found), name.clone());
        let compare = move || {
            both.and_then(|(written, found)| planner::hand_edit(&title, &written, &found, &secrets))
        };
        Ok(match blocking(compare).await? {
            Some(diff) if diff.contains("\n@@") => drift(diff, None),
            Some(_) => drift(String::new(), Some("it differs outside Howdah's block")),
            None => drift(String::new(), Some("its content cannot be shown")),
        })
    }

    async fn managed_files(
        &self,
        cluster: &ClusterName,
        host: &HostName,
    ) -> Result<BTreeMap<PathBuf, ManagedFile>> {
        match (self.agents.ask_either(cluster, host, Question::Inventory)).await? {
            Answer::Inventory(inventory) => Ok(inventory.files),
            _ => Err(off_topic(host)),
        }
    }
}

fn access_notes((left, found): (FileAccess, FileAccess)) -> Vec<String> {
    let aspects = |FileAccess { mode, user, group }| {
        [
            ("mode", format!("{mode:o}")),
            ("owner", format!("{user}:{group}")),
        ]
    };
    let pairs = aspects(left).into_iter().zip(aspects(found));
    (pairs.filter(|(left, found)| left != found))
        .map(|((aspect, left), (_, found))| format!("its {aspect} is {found}, not {left}"))
        .collect()
}

fn overwritten(plan: &planner::Plan) -> impl Iterator<Item = (&planner::FileEdit, &ManagedFile)> {
    let edits = plan.files.iter().filter(|edit| !edit.withheld);
    edits.filter_map(|edit| Some((edit, edit.old.as_ref()?)))
}

fn secrets_of(sid: &Sid, state: &ClusterState, packs: &Packs) -> Redactor {
    let service = state.service(sid.as_str());
    (service.map(|service| planner::secrets_in_reach(state, packs, service))).unwrap_or_default()
}
