//! Alerts, and their rules, silences and receivers.

use howdah_model::{ClusterName, ReceiverName, RuleName, SilenceId};
use howdah_protocol::alert::{Alert, AlertFilter, AlertRule, NewSilence, RuleSetting, Silence};
use howdah_protocol::receiver::{Receiver, ReceiverSettings};
use reqwest::Method;

use crate::{Client, Result};

impl Client {
    pub fn alerts(&self, filter: &AlertFilter) -> Result<Vec<Alert>> {
        self.get(&["alerts"]).queries(filter).send()
    }

    pub fn alert_rules(&self, cluster: Option<&ClusterName>) -> Result<Vec<AlertRule>> {
        self.get(&["alert-rules"]).query("cluster", cluster).send()
    }

    pub fn set_alert_rule(
        &self,
        cluster: Option<&ClusterName>,
        rule: &RuleName,
        setting: &RuleSetting,
    ) -> Result<Vec<AlertRule>> {
        let call = self.post(&["alert-rules", rule.as_str()]);
        call.query("cluster", cluster).body(setting).send()
    }

    pub fn unset_alert_rule(&self, cluster: Option<&ClusterName>, rule: &RuleName) -> Result<()> {
        let call = self.call(Method::DELETE, &["alert-rules", rule.as_str()]);
        call.query("cluster", cluster).send()
    }

    pub fn silences(&self, cluster: Option<&ClusterName>) -> Result<Vec<Silence>> {
        self.get(&["silences"]).query("cluster", cluster).send()
    }

    pub fn add_silence(&self, new: &NewSilence) -> Result<Silence> {
        self.post(&["silences"]).body(new).send()
    }

    pub fn end_silence(&self, id: SilenceId) -> Result<()> {
        self.call(Method::DELETE, &["silences", &id.to_string()])
            .send()
    }

    pub fn receivers(&self) -> Result<Vec<Receiver>> {
        self.get(&["receivers"]).send()
    }

    pub fn set_receiver(&self, name: &ReceiverName, settings: &ReceiverSettings) -> Result<()> {
        let call = self.call(Method::PUT, &["receivers", name.as_str()]);
        call.body(settings).send()
    }

    pub fn remove_receiver(&self, name: &ReceiverName) -> Result<()> {
        self.call(Method::DELETE, &["receivers", name.as_str()])
            .send()
    }

    pub fn test_receiver(&self, name: &ReceiverName) -> Result<()> {
        self.post(&["receivers", name.as_str(), "test"]).send()
    }
}
