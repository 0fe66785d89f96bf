//! Reading and changing a cluster's alert rules.

use std::collections::BTreeMap;

use howdah_access::{Action, Operation, Principal};
use howdah_model::{ClusterName, RuleName};
use howdah_monitor::alerts::{check_setting, rules_of};
use howdah_planner::ClusterState;
use howdah_protocol::alert::{AlertRule, RuleSetting};
use howdah_protocol::measure::BuiltIn;

use super::{check_known, invalid, role_types};
use crate::records::Label;
use crate::{Control, Result};

const MAX_SETTINGS: usize = 200;

impl Control {
    pub async fn alert_rules(
        &self,
        principal: &Principal,
        cluster: Option<&ClusterName>,
    ) -> Result<Vec<AlertRule>> {
        let cluster = self.cluster_meant(principal, cluster, None, None).await?;
        self.rules_in(&cluster.state).await
    }

    /// Adds to what has been set before, and gives the rules of that name.
    pub async fn set_alert_rule(
        &self,
        principal: &Principal,
        cluster: Option<&ClusterName>,
        name: &RuleName,
        setting: RuleSetting,
    ) -> Result<Vec<AlertRule>> {
        let service = setting.service.as_ref();
        let cluster = self
            .cluster_meant(principal, cluster, service, None)
            .await?;
        let state = &cluster.state;
        let mut given = serde_json::json!(setting);
        if let Some(fields) = given.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let operation = Operation::new("alert-rule.set", Action::Change, cluster.resource())
            .detail(format!("{name} {given}"));
        let change = async {
            let mut settings = self.rule_settings(&state.name).await?;
            let earlier = settings.remove(name).unwrap_or_default();
            if settings.len() >= MAX_SETTINGS {
                return Err(invalid(format!(
                    "users can set at most {MAX_SETTINGS} rules"
                )));
            }
            // A rule can be turned off although what it looked at has gone.
            let is_aimed = setting.is_aimed();
            let setting = setting.over(earlier);
            if is_aimed {
                self.check_aim(state, &setting).await?;
            }
            check_setting(name, &setting, &self.rules_in(state).await?).map_err(invalid)?;
            let sealed = (self.records).seal(Label::AlertRule(&state.name, name), &setting)?;
            let store = &self.records.store;
            store.put_alert_rule(&state.name, name, &sealed).await?;
            let mut rules = self.rules_in(state).await?;
            rules.retain(|rule| rule.name == *name);
            Ok(rules)
        };
        let change = self.with_review(state, change);
        self.access.perform(principal, operation, change).await
    }

    /// Removes a user's own rule, or puts another back as it came.
    pub async fn unset_alert_rule(
        &self,
        principal: &Principal,
        cluster: Option<&ClusterName>,
        name: &RuleName,
    ) -> Result<()> {
        let cluster = self.cluster_meant(principal, cluster, None, None).await?;
        let (store, state) = (&self.records.store, &cluster.state);
        let operation =
            Operation::new("alert-rule.unset", Action::Change, cluster.resource()).detail(name);
        let change = async { Ok(store.delete_alert_rule(&state.name, name).await?) };
        let change = self.with_review(state, change);
        self.access.perform(principal, operation, change).await
    }

    pub(crate) async fn rules_in(&self, state: &ClusterState) -> Result<Vec<AlertRule>> {
        let packs = self.records.packs(state).await?;
        let settings = self.rule_settings(&state.name).await?;
        let of_packs = state.services.iter().flat_map(|service| {
            let rules = packs[&service.pack.digest].alerts.iter();
            rules.map(move |rule| (&service.sid, &rule.value))
        });
        Ok(rules_of(of_packs, &settings))
    }

    async fn rule_settings(
        &self,
        cluster: &ClusterName,
    ) -> Result<BTreeMap<RuleName, RuleSetting>> {
        let stored = self.records.store.alert_rules(cluster).await?;
        let opened = stored.into_iter().map(|(name, sealed)| {
            let setting = (self.records).open(Label::AlertRule(cluster, &name), &sealed)?;
            Ok((name, setting))
        });
        opened.collect()
    }

    async fn check_aim(&self, state: &ClusterState, setting: &RuleSetting) -> Result<()> {
        let only = setting.service.as_ref();
        check_known("role", setting.role.as_ref(), role_types(state, only))?;
        let packs = self.records.packs(state).await?;
        let services = state.services.iter();
        let services = services.filter(|service| only.is_none_or(|sid| *sid == service.sid));
        let of_packs = services.flat_map(|service| packs[&service.pack.digest].metrics());
        let takes_hosts = only.is_none() && setting.role.is_none();
        let built_in = BuiltIn::ALL.iter();
        let built_in = built_in.filter(|metric| takes_hosts || metric.is_of_processes());
        let names = built_in.map(|metric| metric.name);
        let names = names.chain(of_packs.map(|metric| metric.name.as_str()));
        check_known("metric", setting.metric.as_ref(), names)
    }
}
