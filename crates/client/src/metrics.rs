//! What has been measured.

use howdah_protocol::metrics::{MetricQuery, Metrics};

use crate::{Client, Result};

impl Client {
    pub fn metrics(&self, query: &MetricQuery) -> Result<Metrics> {
        self.get(&["metrics"])
            .query("cluster", query.cluster.as_ref())
            .query("service", query.service.as_ref())
            .query("role", query.role.as_ref())
            .query("host", query.host.as_ref())
            .query("name", query.name.as_ref())
            .query("span", query.span)
            .query("combined", Some(query.combined))
            .send()
    }
}
