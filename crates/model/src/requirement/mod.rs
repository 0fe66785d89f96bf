//! What a role, a flavor or an app asks of a host. docs/placement.md describes it.

mod candidate;
mod reading;
mod verdict;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

pub use candidate::Candidate;
pub use verdict::{Refusal, Shortfall, Verdict, in_brief};

use crate::query::{InvalidQuery, InvalidRequirement, MAX_CONDITIONS, MAX_QUERY_CHARACTERS, Query};
use crate::yaml::Node;
use crate::{Capabilities, FACT_KEYS, Term, near_miss};

/// Starts a key that looks at a host's own values.
pub const OWN_SCOPE: &str = "capabilities:";
/// Starts a key that looks at a host's groups.
pub const GROUP_SCOPE: &str = "aggregate_instance_extra_specs:";

#[derive(Debug, Clone, PartialEq)]
pub struct Requirement {
    written: Written,
    demands: Vec<Demand>,
    /// Its text as plain `key=value` words, which a host may meet instead. Cluster files that are
    /// older than the query language rely on it.
    literal: Option<Query>,
}

#[derive(Debug, Clone, PartialEq)]
enum Written {
    Query(String),
    /// Keys with Nova's requirement strings.
    Specs(Vec<(String, String)>),
}

/// A part that must hold.
#[derive(Debug, Clone, PartialEq)]
struct Demand {
    scope: Scope,
    query: Query,
    text: String,
}

/// Which of a host's values a demand looks at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// Those that search finds it by.
    Searched,
    Own,
    Groups,
    /// Its own and its groups', of which the stronger hides the weaker.
    Both,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSpec {
    #[error("in the requirement on `{key}`, {why}")]
    Operand {
        key: String,
        why: InvalidRequirement,
    },
    #[error(
        "`{key}` is past the limit: a requirement has at most {MAX_CONDITIONS} conditions, each of {MAX_QUERY_CHARACTERS} characters"
    )]
    TooLarge { key: String },
}

impl Requirement {
    /// From the capabilities of a flavor or an app. A key of another scope, such as `hw:`, asks
    /// nothing of a host. A plain tag must be there, and each item of a list must hold.
    pub fn from_extra_specs(specs: &Capabilities) -> Result<Self, InvalidSpec> {
        let mut requirement = Self::without_specs();
        for Term { key, text } in specs.iter().flat_map(|(key, it)| Term::all_of(key, it)) {
            if Scope::of(&key).0 != Scope::Both || !key.contains(':') {
                requirement.add_spec(&key, text.as_deref())?;
            }
        }
        Ok(requirement)
    }

    /// Whether it asks nothing, so that every host fits.
    pub fn is_empty(&self) -> bool {
        self.demands.is_empty()
    }

    /// Each demand that the host fails.
    pub fn shortfalls(&self, host: &Candidate) -> Vec<Shortfall> {
        let is_met = |literal: &Query| literal.matches(&host.terms());
        if self.literal.as_ref().is_some_and(is_met) {
            return Vec::new();
        }
        let demands = self.demands.iter();
        demands.filter_map(|it| host.shortfall(it)).collect()
    }

    /// A verdict for each host, in order.
    pub fn judge<'a>(&self, hosts: impl IntoIterator<Item = &'a Candidate>) -> Vec<Verdict> {
        let verdict = |host: &Candidate| Verdict {
            host: host.name.clone(),
            shortfalls: self.shortfalls(host),
        };
        hosts.into_iter().map(verdict).collect()
    }

    /// Those of all its demands, in order.
    pub fn conditions(&self) -> impl Iterator<Item = &Query> {
        self.demands.iter().flat_map(|it| it.query.conditions())
    }

    /// A warning for each key that no host has, and that is nearly a fact or one that they have.
    pub fn misspellings<'a>(&self, hosts: impl IntoIterator<Item = &'a Candidate>) -> Vec<String> {
        let mut unseen = BTreeSet::from_iter(self.conditions().filter_map(Query::key));
        let mut known = BTreeSet::from(FACT_KEYS.map(Cow::Borrowed));
        for term in hosts.into_iter().flat_map(Candidate::terms) {
            unseen.remove(&*term.key);
            if unseen.is_empty() {
                break;
            }
            known.insert(term.key);
        }
        let warning = |key| {
            let nearest = near_miss(key, known.iter().map(|it| &**it))?;
            Some(format!(
                "no host has the key `{key}`; did you mean `{nearest}`?"
            ))
        };
        unseen.into_iter().filter_map(warning).collect()
    }

    pub(crate) fn to_node(&self) -> Node {
        match &self.written {
            Written::Query(text) => Node::text(text),
            Written::Specs(specs) => Node::map(specs.iter().map(|(key, it)| (key, Node::text(it)))),
        }
    }

    fn of_query(text: &str, query: &Query) -> Self {
        Self {
            written: Written::Query(text.to_owned()),
            demands: Demand::all_in(query, Scope::Searched),
            literal: None,
        }
    }

    fn without_specs() -> Self {
        Self {
            written: Written::Specs(Vec::new()),
            demands: Vec::new(),
            literal: None,
        }
    }

    /// `spec` is absent for a plain tag.
    fn add_spec(&mut self, scoped_key: &str, spec: Option<&str>) -> Result<(), InvalidSpec> {
        let (scope, key) = Scope::of(scoped_key);
        let query = match spec {
            Some(spec) => Query::from_nova(key, spec).map_err(|why| InvalidSpec::Operand {
                key: scoped_key.to_owned(),
                why,
            })?,
            None => Query::Has(key.to_owned()),
        };
        let spec = spec.unwrap_or_default();
        let mut demands = Demand::all_in(&query, scope);
        if query.conditions().is_empty() {
            // It lacks its operand, which only Nova's own words can show.
            demands[0].text = format!("{key}~{spec:?}");
        }
        self.demands.append(&mut demands);
        if self.conditions().count().max(self.demands.len()) > MAX_CONDITIONS
            || key.chars().chain(spec.chars()).count() > MAX_QUERY_CHARACTERS
        {
            let key = scoped_key.chars().take(80).collect();
            return Err(InvalidSpec::TooLarge { key });
        }
        if let Written::Specs(specs) = &mut self.written {
            specs.push((scoped_key.to_owned(), spec.to_owned()));
        }
        Ok(())
    }
}

/// From the query language.
impl FromStr for Requirement {
    type Err = InvalidQuery;

    fn from_str(text: &str) -> Result<Self, InvalidQuery> {
        Ok(Self::of_query(text, &text.parse()?))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.written {
            Written::Query(text) => formatter.write_str(text.trim()),
            Written::Specs(_) => {
                let demands = Vec::from_iter(self.demands.iter().map(|it| it.text.as_str()));
                formatter.write_str(&demands.join(", "))
            }
        }
    }
}

impl Demand {
    /// One value of one group must meet all of a query, so that stays whole.
    fn all_in(query: &Query, scope: Scope) -> Vec<Self> {
        let (parts, whose) = match scope {
            Scope::Groups => (std::slice::from_ref(query), " from a group"),
            Scope::Own => (query.demands(), " of its own"),
            Scope::Searched | Scope::Both => (query.demands(), ""),
        };
        let demand = |part: &Query| Self {
            scope,
            query: part.clone(),
            text: format!("{part}{whose}"),
        };
        parts.iter().map(demand).collect()
    }
}

impl Scope {
    /// With the rest of the key.
    fn of(key: &str) -> (Self, &str) {
        match (key.strip_prefix(OWN_SCOPE), key.strip_prefix(GROUP_SCOPE)) {
            (Some(rest), _) => (Self::Own, rest),
            (_, Some(rest)) => (Self::Groups, rest),
            _ => (Self::Both, key),
        }
    }
}
