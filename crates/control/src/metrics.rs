//! What has been measured in the clusters that a user may see.

use std::collections::BTreeSet;

use howdah_access::Principal;
use howdah_model::suggestion;
use howdah_model::text::matches_pattern;
use howdah_monitor::Exposition;
use howdah_protocol::measure::BuiltIn;
use howdah_protocol::metrics::{MetricQuery, Metrics, ServiceSummary, Span, TargetGroup};
use howdah_store::now;

use crate::records::Cluster;
use crate::{Control, Error, Result, ServiceName};

/// Each has up to 90 points.
const MOST_HISTORIES: usize = 5000;

impl Control {
    /// A name that nothing has is refused, so that a misspelling does not pass for a quiet cluster.
    pub async fn metrics(&self, principal: &Principal, query: &MetricQuery) -> Result<Metrics> {
        let clusters = (self.visible_clusters(principal, query.cluster.as_ref())).await?;
        self.check_names(query, &clusters).await?;
        let mut found = Metrics::default();
        for Cluster { state, .. } in clusters {
            let query = MetricQuery {
                cluster: Some(state.name.clone()),
                ..query.clone()
            };
            if query.span.is_some() && !query.combined {
                check_histories(found.series.len() + self.monitor.count(&query))?;
            }
            found.series.extend(self.monitor.series(&query, now()));
            found.gaps.extend(self.monitor.gaps(&query));
        }
        Ok(found)
    }

    async fn check_names(&self, query: &MetricQuery, clusters: &[Cluster]) -> Result<()> {
        let states = || clusters.iter().map(|cluster| &cluster.state);
        let services = || states().flat_map(|state| &state.services);
        if let Some(host) = &query.host {
            let known = states().flat_map(|state| state.hosts.keys());
            require("host", &host.folded(), known.map(|host| host.folded()))?;
        }
        if let Some(sid) = &query.service {
            require(
                "service",
                sid.as_str(),
                services().map(|it| it.sid.to_string()),
            )?;
        }
        let mut roles = Vec::new();
        let mut names = Vec::from_iter(BuiltIn::ALL.iter().map(|it| it.name.to_owned()));
        for service in
            services().filter(|it| query.service.as_ref().is_none_or(|sid| *sid == it.sid))
        {
            let pack = self.records.pack(service.pack.digest).await?;
            roles.extend(pack.role_types().map(ToString::to_string));
            names.extend(pack.metrics().map(|metric| metric.name.value.clone()));
        }
        if let Some(role) = &query.role {
            require("role", role.as_str(), roles)?;
        }
        (query.name.iter()).try_for_each(|name| require("metric", name, names.clone()))
    }

    pub async fn service_summary(
        &self,
        principal: &Principal,
        name: &ServiceName,
        span: Span,
        language: &str,
    ) -> Result<ServiceSummary> {
        let (cluster, service) = self.find_service(principal, name).await?;
        let pack = self.records.pack(service.pack.digest).await?;
        let query = MetricQuery {
            cluster: Some(cluster.state.name.clone()),
            service: Some(service.sid),
            span: Some(span),
            ..MetricQuery::default()
        };
        Ok(self.monitor.summary(&query, &pack, language, now()))
    }

    /// In Prometheus' text format.
    pub async fn exposition(&self, principal: &Principal) -> Result<String> {
        let mut exposition = Exposition::default();
        for Cluster { state, .. } in self.visible_clusters(principal, None).await? {
            let (services, hosts) = self.cluster_status(&state).await?;
            services.iter().for_each(|it| exposition.add_service(it));
            hosts.iter().for_each(|it| exposition.add_host(it));
            exposition.add_readings(&self.monitor, &state.name);
        }
        Ok(exposition.to_string())
    }

    pub async fn scrape_targets(&self, principal: &Principal) -> Result<Vec<TargetGroup>> {
        let clusters = self.visible_clusters(principal, None).await?.into_iter();
        Ok(Vec::from_iter(
            clusters.flat_map(|it| self.monitor.targets(&it.state.name)),
        ))
    }
}

fn check_histories(count: usize) -> Result<()> {
    if count <= MOST_HISTORIES {
        return Ok(());
    }
    let message = format!("that takes the history of more than {MOST_HISTORIES} series");
    let hint = "name a metric, a service or a host".to_owned();
    Err(Error::refused("invalid-request", message, hint))
}

fn require(kind: &str, pattern: &str, known: impl IntoIterator<Item = String>) -> Result<()> {
    let known = BTreeSet::from_iter(known);
    if known.iter().any(|name| matches_pattern(pattern, name)) {
        return Ok(());
    }
    let message = format!("there is no {kind} `{pattern}`");
    Err(Error::refused(
        "not-found",
        message,
        suggestion(pattern, &known),
    ))
}

#[cfg(test)]
mod tests {
    use howdah_protocol::error::Problem;

    use super::*;

    #[test]
    fn an_answer_has_the_history_of_at_most_5000_series() {
        check_histories(5000).unwrap();
        let refusal = Problem::from(check_histories(5001).unwrap_err());
        assert_eq!(refusal.code, "invalid-request");
        assert!(refusal.message.contains("more than 5000 series"));
    }
}
