//! What users take away: a cluster's file, and the settings of a service's clients.

use howdah_access::{Action, Operation, Principal};
use howdah_model::ClusterName;
use howdah_planner::{self as planner, Export};
use howdah_protocol::client::ClientFiles;
use howdah_protocol::config::ExportedFile;

use crate::services::instance_on;
use crate::{Control, Error, Result, ServiceName, blocking, client_archive};

impl Control {
    /// It names the secret items that are set, and logins, so it takes the right to apply it.
    pub async fn export(&self, principal: &Principal, name: &ClusterName) -> Result<ExportedFile> {
        let cluster = self.find_cluster(principal, name).await?;
        let operation = Operation::new("cluster.export", Action::Change, cluster.resource());
        self.access.check(principal, &operation).await?;
        let packs = self.records.packs(&cluster.state).await?;
        let export = Export::of(&cluster.state, &packs).ok_or_else(|| {
            Error::Internal(format!(
                "the stored file of cluster `{name}` cannot be read"
            ))
        })?;
        let catalog = self.catalog_for(export.file()).await?;
        Ok(ExportedFile {
            cluster: name.clone(),
            text: export.text(&catalog),
        })
    }

    /// They hold no secret, so whoever may read the cluster gets them.
    pub async fn client_files(
        &self,
        principal: &Principal,
        name: &ServiceName,
        host: Option<&str>,
    ) -> Result<ClientFiles> {
        let (cluster, service) = self.find_service(principal, name).await?;
        let packs = self.records.packs(&cluster.state).await?;
        let instance = instance_on(&service, host)?.clone();
        blocking(move || planner::client_files(&cluster.state, &packs, &service, &instance))
            .await?
            .map_err(Error::Internal)
    }

    /// [`Self::client_files`] as a `.tar.gz` archive.
    pub async fn client_archive(
        &self,
        principal: &Principal,
        name: &ServiceName,
        host: Option<&str>,
    ) -> Result<Vec<u8>> {
        let files = client_archive::files_of(&self.client_files(principal, name, host).await?)?;
        let mut archive = Vec::new();
        client_archive::tarball(&mut archive, &name.sid, &files)
            .map_err(|error| Error::Internal(format!("cannot pack client settings: {error}")))?;
        Ok(archive)
    }
}
