//! Tags, search and the registry. A `source_token` is passed on to outside sources.

use howdah_protocol::directory::{
    MatchRequest, Matches, ResourceName, ResourceView, TagRequest, Tagged,
};
use howdah_protocol::registry::{
    KnownType, Publication, Published, ResourceType, SOURCE_TOKEN_HEADER,
};
use howdah_protocol::search::{SearchRequest, SearchResults};
use reqwest::Method;

use crate::{Client, Result};

impl Client {
    pub fn resource(
        &self,
        name: &ResourceName,
        source_token: Option<&str>,
    ) -> Result<ResourceView> {
        let call = self.get(&["resources", name.resource_type(), name.id()]);
        call.secret(SOURCE_TOKEN_HEADER, source_token)?.send()
    }

    pub fn tag(&self, request: &TagRequest) -> Result<Tagged> {
        self.post(&["tags"]).body(request).send()
    }

    pub fn search(
        &self,
        request: &SearchRequest,
        source_token: Option<&str>,
    ) -> Result<SearchResults> {
        let call = self.post(&["search"]).body(request);
        call.secret(SOURCE_TOKEN_HEADER, source_token)?.send()
    }

    pub fn match_hosts(
        &self,
        request: &MatchRequest,
        source_token: Option<&str>,
    ) -> Result<Matches> {
        let call = self.post(&["matches"]).body(request);
        call.secret(SOURCE_TOKEN_HEADER, source_token)?.send()
    }

    pub fn resource_types(&self) -> Result<Vec<KnownType>> {
        self.get(&["resource-types"]).send()
    }

    pub fn register_resource_type(&self, definition: &ResourceType) -> Result<KnownType> {
        self.post(&["resource-types"]).body(definition).send()
    }

    pub fn remove_resource_type(&self, name: &str) -> Result<()> {
        self.call(Method::DELETE, &["resource-types", name]).send()
    }

    pub fn publish(&self, resource_type: &str, publication: &Publication) -> Result<Published> {
        let call = self.post(&["resource-types", resource_type, "publications"]);
        call.body(publication).patiently().send()
    }
}
