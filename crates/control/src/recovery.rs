//! Takes over a cluster whose server has been lost, from its hosts' ledgers.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::{join_all, try_join_all};
use howdah_access::{Action, Operation, Principal, Resource};
use howdah_model::cluster_file::ClusterFile;
use howdah_model::{ClusterName, Diagnostics, HostName, ProjectName};
use howdah_planner::{self as planner, Ledger, Recovered, UserSettings};
use howdah_protocol::Bytes;
use howdah_protocol::error::Problem;
use howdah_protocol::link::{Answer, Question};
use howdah_protocol::plan::{PackId, PlanRequest, RECOVERABLE, Recovery};
use howdah_store::{ClusterUpdate, NewHost};

use crate::planning::choose_project;
use crate::records::Label;
use crate::snapshot::off_topic;
use crate::{Control, Error, Result, blocking};

impl Control {
    /// Stores what the hosts remember, and changes nothing that runs on them. Only an
    /// administrator may, since whoever does gets the cluster's secrets.
    pub async fn recover(
        &self,
        principal: &Principal,
        request: PlanRequest,
        partial: bool,
    ) -> Result<Recovery> {
        let mut mistakes = Diagnostics::default();
        let file = ClusterFile::parse(&request.file, &request.text, &mut mistakes);
        let name = file.as_ref().and_then(|file| file.name.clone());
        let operation = Operation::new("cluster.recover", Action::ManageServer, Resource::Server)
            .detail(name.as_ref().map_or("", |name| name.as_str()));
        let recover = async {
            let name = name.ok_or_else(|| Problem::invalid_file(mistakes.into_sorted()))?;
            let project = choose_project(None, request.project.clone())?;
            self.access.project(principal, &project).await?;
            self.take_over(principal, name.value, project, request, partial)
                .await
        };
        self.access.perform(principal, operation, recover).await
    }

    async fn take_over(
        &self,
        principal: &Principal,
        name: ClusterName,
        project: ProjectName,
        request: PlanRequest,
        partial: bool,
    ) -> Result<Recovery> {
        let _alone = self.applying.lock().await;
        if self.records.cluster(&name).await?.is_some() {
            let message = format!("this server has cluster {name} already");
            return Err(Error::refused("conflict", message, None));
        }
        let ledgers = self.ledgers_of(&name, |_| true).await?;
        let needed = ledgers.values().flat_map(Ledger::packs);
        let needed = BTreeSet::from_iter(needed.map(|pack| PackId {
            name: pack.name.clone(),
            version: pack.version.clone(),
        }));
        let catalog = self.catalog_of(|id| needed.contains(id)).await?;
        let snapshot = self.snapshot(&project, &name, None).await?;
        let recovered =
            blocking(move || planner::recover(&request, ledgers, partial, &catalog, &snapshot));
        let recovered = recovered.await?.map_err(Problem::invalid_file)?;
        self.store_recovered(principal, project, &recovered).await?;

        let Recovered {
            state, warnings, ..
        } = recovered;
        Ok(Recovery {
            roles: state.instances().count(),
            hosts: state.hosts.into_keys().collect(),
            services: state.services.into_iter().map(|it| it.sid).collect(),
            cluster: state.name,
            warnings,
        })
    }

    async fn store_recovered(
        &self,
        principal: &Principal,
        project: ProjectName,
        recovered: &Recovered,
    ) -> Result<()> {
        let state = &recovered.state;
        self.refuse_overtaken(&project, state).await?;
        let packs = (recovered.packs.iter()).map(|(digest, pack)| (*digest, pack.source.clone()));
        self.records.keep(&BTreeMap::from_iter(packs)).await?;
        self.records.keep(&recovered.contents).await?;
        for host in state.all_hosts().filter(|host| host.local) {
            self.agents.local.adopt(&state.name, &host.name).await?;
        }
        let hosts = state.hosts.values().map(|host| NewHost {
            name: host.name.clone(),
            local: host.local,
        });
        let settings = UserSettings::of_each_service(state, &recovered.packs);
        let note = Some("recovered from the hosts".to_owned());
        let versions = self.new_versions(&state.name, settings, &principal.user, note);
        let update = ClusterUpdate {
            project,
            sealed_state: self.records.seal(Label::State(&state.name), state)?,
            new_hosts: hosts.collect(),
            new_versions: versions.await?,
        };
        let (store, revision) = (&self.records.store, recovered.revision + 1);
        (store.recover_cluster(&state.name, update, revision, &recovered.milestones)).await?;
        let local = state.hosts.values().filter(|host| host.local);
        // One that fails to start shows in `status`.
        join_all(local.map(|host| self.agents.reach(&state.name, &host.name))).await;
        self.records.stale_ledgers.add(&state.name);
        Ok(())
    }

    /// A first deployment would give the roles that run there new ids and new passwords.
    pub(crate) async fn refuse_remembered(
        &self,
        name: &ClusterName,
        listed: &[HostName],
    ) -> Result<()> {
        let listed = BTreeSet::from_iter(listed.iter().map(HostName::folded));
        let ledgers = self.ledgers_of(name, |host| listed.contains(&host.folded()));
        match ledgers.await?.into_keys().next() {
            None => Ok(()),
            Some(host) => Err(Error::refused(
                RECOVERABLE,
                format!(
                    "host {host} has a record of cluster {name}, which this server does not know"
                ),
                "if its server was lost, take it over with `howdah recover FILE`".to_owned(),
            )),
        }
    }

    /// From the `wanted` among its local hosts and the connected machines that are in no cluster.
    async fn ledgers_of(
        &self,
        cluster: &ClusterName,
        wanted: impl Fn(&HostName) -> bool,
    ) -> Result<BTreeMap<HostName, Ledger>> {
        let store = &self.records.store;
        let taken = BTreeSet::from_iter(store.hosts().await?.iter().map(|it| it.name.folded()));
        let machines = store.enrolments().await?.into_iter().map(|it| it.name);
        let free = Vec::from_iter(machines.filter(|host| {
            let link = self.agents.presence(host).link;
            wanted(host)
                && !taken.contains(&host.folded())
                && link.is_some_and(|link| link.dialect.can_answer(&Question::Ledger))
        }));
        let mut found = try_join_all(free.iter().map(|host| self.ledger_on(host))).await?;
        let local = self.agents.local.ledgers(cluster).await?.into_iter();
        found.extend(local.filter(|(host, _)| wanted(host)));

        let mut ledgers = BTreeMap::new();
        for (host, bytes) in found {
            let Some(bytes) = bytes else { continue };
            // The parser's own message can quote a secret.
            match serde_json::from_slice::<Ledger>(&bytes) {
                Ok(ledger) if ledger.cluster() == cluster => drop(ledgers.insert(host, ledger)),
                Ok(_) => {}
                Err(_) => tracing::warn!(%host, "its ledger is damaged, or of a newer Howdah"),
            }
        }
        Ok(ledgers)
    }

    async fn ledger_on(&self, host: &HostName) -> Result<(HostName, Option<Bytes>)> {
        match self.agents.ask_now(host, Question::Ledger).await? {
            Answer::Ledger(ledger) => Ok((host.clone(), ledger)),
            _ => Err(off_topic(host)),
        }
    }
}
