//! The dictionary and its providers.

use howdah_model::ProviderName;
use howdah_protocol::dictionary::{
    ImportRequest, ImportedNamespace, NamespaceEdit, NamespaceEntry, NamespaceSummary, NewProvider,
    ProviderStatus,
};
use reqwest::Method;

use crate::{Client, Result};

impl Client {
    pub fn namespaces(&self) -> Result<Vec<NamespaceSummary>> {
        self.get(&["dictionary", "namespaces"]).send()
    }

    pub fn namespace(&self, name: &str) -> Result<NamespaceEntry> {
        self.get(&["dictionary", "namespaces", name]).send()
    }

    pub fn edit_namespace(&self, name: &str, edits: &[NamespaceEdit]) -> Result<NamespaceEntry> {
        let call = self.post(&["dictionary", "namespaces", name, "edits"]);
        call.body(&edits).send()
    }

    pub fn delete_namespace(&self, name: &str) -> Result<()> {
        self.call(Method::DELETE, &["dictionary", "namespaces", name])
            .send()
    }

    pub fn import_namespaces(&self, request: &ImportRequest) -> Result<Vec<ImportedNamespace>> {
        let call = self.post(&["dictionary", "imports"]);
        call.body(request).patiently().send()
    }

    pub fn providers(&self) -> Result<Vec<ProviderStatus>> {
        self.get(&["dictionary", "providers"]).send()
    }

    pub fn add_provider(&self, new: &NewProvider) -> Result<ProviderStatus> {
        self.post(&["dictionary", "providers"]).body(new).send()
    }

    pub fn refresh_provider(&self, name: &ProviderName) -> Result<ProviderStatus> {
        let call = self.post(&["dictionary", "providers", name.as_str(), "refresh"]);
        call.patiently().send()
    }

    pub fn remove_provider(&self, name: &ProviderName) -> Result<()> {
        self.call(Method::DELETE, &["dictionary", "providers", name.as_str()])
            .send()
    }
}
