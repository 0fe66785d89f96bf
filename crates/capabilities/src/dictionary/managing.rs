//! Adding and removing providers. One makes the server read any folder or call any address,
//! so they are for its administrators.

use howdah_access::{Action, Operation, Principal, Resource};
use howdah_model::ProviderName;
use howdah_protocol::dictionary::{
    BUNDLED_PROVIDER, DATABASE_PROVIDER, NewProvider, ProviderKind, ProviderSettings,
    ProviderStatus,
};
use howdah_protocol::error::Problem;
use howdah_store::StoreError;

use super::Dictionary;
use super::providers::{Folder, Provider, Proxy};
use super::sources::Source;
use crate::{Error, Result};

const MAX_PROVIDERS: usize = 20;

fn managing(name: &'static str) -> Operation {
    Operation::new(name, Action::ManageServer, Resource::Server)
}

impl Dictionary {
    /// In the order in which they have a claim to a name.
    pub async fn providers(&self, principal: &Principal) -> Result<Vec<ProviderStatus>> {
        (self.access.check(principal, &managing("provider.list"))).await?;
        Ok(self.sources.statuses())
    }

    /// It is refused unless it answers.
    pub async fn add_provider(
        &self,
        principal: &Principal,
        new: NewProvider,
    ) -> Result<ProviderStatus> {
        let name = &new.name;
        let add = async {
            require_not_built_in(name)?;
            if let ProviderSettings::Proxy(proxy) = &new.settings
                && let Some(project) = &proxy.private_to
            {
                self.access.project(principal, project).await?;
            }
            let source = Source::new(provider_of(name, new.settings.clone())?);
            source.read().await;
            if let Some(failure) = source.failure() {
                let message = format!("cannot read provider `{name}`: {failure}");
                return Err(Error::refused("unavailable", message));
            }

            let _writing = self.writing.lock().await;
            let stored = self.store.dictionary_providers().await?;
            let is_new = stored.iter().all(|(other, _)| other != name);
            if !is_new && !new.replace {
                let (kind, name) = ("provider", name.to_string());
                return Err(StoreError::AlreadyExists { kind, name }.into());
            }
            if is_new && stored.len() >= MAX_PROVIDERS {
                let message = format!("a server has at most {MAX_PROVIDERS} folders and proxies");
                return Err(Error::refused("conflict", message));
            }
            let settings = serde_json::to_vec(&new.settings).expect("settings have text keys");
            let sealed = self.vault.seal(&label_of(name), &settings);
            self.store.put_dictionary_provider(name, &sealed).await?;
            self.sources.install(source);
            Ok(self.sources.get(name)?.status(&self.sources.catalogue()))
        };
        let operation = managing("provider.add").detail(name);
        self.access.perform(principal, operation, add).await
    }

    /// Reads it now, without waiting for its time.
    pub async fn refresh_provider(
        &self,
        principal: &Principal,
        name: &ProviderName,
    ) -> Result<ProviderStatus> {
        let operation = managing("provider.refresh").detail(name);
        self.access.check(principal, &operation).await?;
        let source = self.sources.get(name)?;
        self.sources.refresh(&source).await;
        Ok(source.status(&self.sources.catalogue()))
    }

    /// Its namespaces go with it.
    pub async fn remove_provider(&self, principal: &Principal, name: &ProviderName) -> Result<()> {
        let remove = async {
            require_not_built_in(name)?;
            let _writing = self.writing.lock().await;
            self.store.delete_dictionary_provider(name).await?;
            self.sources.remove(name);
            Ok(())
        };
        let operation = managing("provider.remove").detail(name);
        self.access.perform(principal, operation, remove).await
    }

    pub(super) async fn restore_providers(&self) -> Result<()> {
        for (name, sealed) in self.store.dictionary_providers().await? {
            let settings = serde_json::from_slice(&self.vault.open(&label_of(&name), &sealed)?);
            let settings = settings.map_err(|error| Problem::caused_by("internal", &error))?;
            let provider = provider_of(&name, settings)?;
            match provider.kind() {
                ProviderKind::Proxy => self.sources.install(Source::new(provider)),
                _ => self.sources.add(provider).await,
            }
        }
        Ok(())
    }
}

fn provider_of(name: &ProviderName, settings: ProviderSettings) -> Result<Box<dyn Provider>> {
    Ok(match settings {
        ProviderSettings::Folder(path) => Box::new(Folder::new(name.clone(), path.into())?),
        ProviderSettings::Proxy(settings) => Box::new(Proxy::new(name.clone(), settings)?),
    })
}

fn require_not_built_in(name: &ProviderName) -> Result<()> {
    if [BUNDLED_PROVIDER, DATABASE_PROVIDER].contains(&name.as_str()) {
        let message = format!("provider `{name}` is built in, and stays as it is");
        return Err(Error::refused("conflict", message));
    }
    Ok(())
}

fn label_of(name: &ProviderName) -> String {
    format!("dictionary-provider/{name}")
}
