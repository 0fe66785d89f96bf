//! Finding out what is wrong.

use howdah_model::ClusterName;
use howdah_protocol::doctor::{Diagnosis, SupportBundle};
use howdah_protocol::log::{LogPage, LogQuery};

use crate::{Client, Result};

impl Client {
    pub fn logs(&self, query: &LogQuery) -> Result<LogPage> {
        self.post(&["logs"]).body(query).patiently().send()
    }

    pub fn diagnose(&self, cluster: Option<&ClusterName>) -> Result<Diagnosis> {
        let call = self.get(&["diagnosis"]).query("cluster", cluster);
        call.patiently().send()
    }

    pub fn support_bundle(&self, cluster: Option<&ClusterName>) -> Result<SupportBundle> {
        let call = self.get(&["support-bundle"]).query("cluster", cluster);
        call.patiently().send()
    }
}
