//! `howdah alert rule`.

use howdah_model::{ClusterName, RoleType, RuleName, Sid};
use howdah_protocol::alert::{AlertSeverity, RuleSetting, Threshold};

use crate::terminal::Terminal;
use crate::{Result, connect, view};

#[derive(clap::Subcommand)]
pub(super) enum Rule {
    /// List a cluster's rules: Howdah's, its packs' and its users'
    List,
    /// Add a rule on a metric, or change any rule. What is left out stays as it is
    Set {
        name: RuleName,
        #[command(flatten)]
        setting: Setting,
    },
    /// Remove a rule that a user added, or put another back as it came
    Unset { name: RuleName },
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub(super) struct Setting {
    /// One that `howdah metrics` lists
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// Alert while the metric is above this
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true, value_parser = finite)]
    above: Option<f64>,
    /// Alert while the metric is below this
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true, value_parser = finite, conflicts_with = "above")]
    below: Option<f64>,
    /// Look only at this service
    #[arg(long)]
    service: Option<Sid>,
    /// Look only at roles of this type
    #[arg(long, value_name = "TYPE")]
    role: Option<RoleType>,
    /// Judge a service's combined value, and not each instance's
    #[arg(long)]
    combined: bool,
    /// How long it must last before an alert opens, such as 5m
    #[arg(long = "for", value_name = "TIME", value_parser = super::seconds)]
    for_seconds: Option<u32>,
    /// warning or critical
    #[arg(long)]
    severity: Option<AlertSeverity>,
    /// What it means or what to do, for whoever gets the alert
    #[arg(long, value_name = "TEXT")]
    advice: Option<String>,
    /// Turn the rule off, which closes its alerts
    #[arg(long)]
    off: bool,
    /// Turn the rule on again
    #[arg(long, conflicts_with = "off")]
    on: bool,
}

impl Rule {
    pub(super) fn run(self, cluster: Option<&ClusterName>, terminal: &Terminal) -> Result<()> {
        let client = connect::to_running_server()?;
        let rules = match self {
            Self::List => client.alert_rules(cluster)?,
            Self::Set { name, setting } => {
                client.set_alert_rule(cluster, &name, &setting.into())?
            }
            Self::Unset { name } => {
                client.unset_alert_rule(cluster, &name)?;
                return terminal.done(format!("Removed what users had set for {name}."));
            }
        };
        terminal.result(&rules, &view::alert::rules(&rules))
    }
}

impl From<Setting> for RuleSetting {
    fn from(given: Setting) -> Self {
        Self {
            metric: given.metric,
            service: given.service,
            role: given.role,
            combined: given.combined.then_some(true),
            threshold: (given.above.map(Threshold::Above)).or(given.below.map(Threshold::Below)),
            for_seconds: given.for_seconds,
            severity: given.severity,
            advice: given.advice,
            enabled: (given.on || given.off).then_some(given.on),
        }
    }
}

/// JSON has no other numbers.
fn finite(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or("write a plain number in the metric's unit, such as 90 or 1e9")
}
