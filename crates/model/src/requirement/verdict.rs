//! Why hosts do not meet a requirement, as data and in words.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Demand;
use crate::cluster_file::ranges;
use crate::query::Query;
use crate::{HostName, Term};

const MOST_VALUES: usize = 4;
const MOST_REASONS: usize = 10;
const MOST_RANGES: usize = 8;

/// A demand that a host fails.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Shortfall {
    /// Such as `disk=ssd`.
    pub needs: String,
    /// What the host has under the demand's keys, such as `disk=hdd`.
    pub has: Vec<String>,
    /// The demand's keys that it does not have at all.
    pub lacks: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub host: HostName,
    /// With none, it fits.
    pub shortfalls: Vec<Shortfall>,
}

/// Hosts that cannot take a role, for one reason.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Refusal {
    pub reason: String,
    pub hosts: Vec<HostName>,
}

impl Shortfall {
    pub(super) fn of(demand: &Demand, seen: &[Term<'_>]) -> Self {
        let (mut has, mut lacks) = (Vec::new(), Vec::new());
        let conditions = demand.query.conditions().into_iter();
        for key in BTreeSet::from_iter(conditions.filter_map(Query::key)) {
            let terms = Vec::from_iter(seen.iter().filter(|term| term.key == key));
            let values = Vec::from_iter(terms.iter().filter_map(|term| term.text.as_deref()));
            if terms.is_empty() {
                lacks.push(key.to_owned());
            } else if values.is_empty() {
                has.push(key.to_owned());
            } else {
                let shown = &values[..values.len().min(MOST_VALUES)];
                let more = and_more(values.len() - shown.len());
                has.push(format!("{key}={}{more}", shown.join(",")));
            }
        }
        Self {
            needs: demand.text.clone(),
            has,
            lacks,
        }
    }

    /// Whether two shortfalls of one host have a key in common, or are the same.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.needs == other.needs
            || self.has.iter().any(|it| other.has.contains(it))
            || self.lacks.iter().any(|it| other.lacks.contains(it))
    }
}

/// As in "needs disk=ssd, has disk=hdd".
impl fmt::Display for Shortfall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "needs {}", self.needs)?;
        let lacks = self.lacks.iter().map(|key| format!("no {key}"));
        let instead = Vec::from_iter(self.has.iter().cloned().chain(lacks));
        match instead.is_empty() {
            true => Ok(()),
            false => write!(formatter, ", has {}", instead.join(" and ")),
        }
    }
}

impl Verdict {
    pub fn fits(&self) -> bool {
        self.shortfalls.is_empty()
    }

    /// Empty if it fits.
    pub fn reason(&self) -> String {
        self.told_by(Shortfall::to_string)
    }

    fn told_by(&self, tell: fn(&Shortfall) -> String) -> String {
        Vec::from_iter(self.shortfalls.iter().map(tell)).join("; ")
    }
}

impl Refusal {
    /// Of the hosts that do not fit, the commonest reason first. Where there would be too many,
    /// they leave out what the hosts have, and then the rarest become one.
    pub fn all_in<'a>(verdicts: impl IntoIterator<Item = &'a Verdict>) -> Vec<Self> {
        let unfit = Vec::from_iter(verdicts.into_iter().filter(|verdict| !verdict.fits()));
        let mut refusals = Self::grouped(&unfit, Shortfall::to_string);
        if refusals.len() > MOST_REASONS {
            refusals = Self::grouped(&unfit, |shortfall| format!("needs {}", shortfall.needs));
        }
        if refusals.len() > MOST_REASONS {
            let rarest = refusals.split_off(MOST_REASONS - 1);
            refusals.push(Self {
                reason: "fails other demands".to_owned(),
                hosts: rarest.into_iter().flat_map(|it| it.hosts).collect(),
            });
        }
        refusals
    }

    fn grouped(unfit: &[&Verdict], tell: fn(&Shortfall) -> String) -> Vec<Self> {
        let mut groups: BTreeMap<String, Vec<HostName>> = BTreeMap::new();
        for verdict in unfit {
            let hosts = groups.entry(verdict.told_by(tell)).or_default();
            hosts.push(verdict.host.clone());
        }
        let groups = groups.into_iter();
        let mut refusals = Vec::from_iter(groups.map(|(reason, hosts)| Self { reason, hosts }));
        refusals.sort_by_key(|refusal| Reverse(refusal.hosts.len()));
        refusals
    }
}

/// One line, however many its hosts are.
impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", in_brief(&self.hosts), self.reason)
    }
}

/// The hosts as ranges, of which only the first few are named.
pub fn in_brief(hosts: &[HostName]) -> String {
    let patterns = ranges(hosts.iter().map(HostName::as_str));
    match patterns.get(..MOST_RANGES) {
        Some(first) if patterns.len() > MOST_RANGES => {
            format!("{}, … ({} hosts)", first.join(", "), hosts.len())
        }
        _ => patterns.join(", "),
    }
}

fn and_more(count: usize) -> String {
    match count {
        0 => String::new(),
        _ => format!(" and {count} more"),
    }
}
