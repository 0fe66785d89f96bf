//! A host as a requirement sees it.

use std::slice;

use serde_json::Value;

use super::{Demand, Scope, Shortfall};
use crate::{Capabilities, HostName, ProjectName, Term};

#[derive(Debug, Clone, PartialEq)]
pub struct Candidate {
    pub name: HostName,
    pub project: Option<ProjectName>,
    /// Of each key, the value that counts, whether its own or its groups'.
    pub capabilities: Capabilities,
    /// What it would have in no group.
    pub own: Capabilities,
    pub of_groups: Capabilities,
}

impl Candidate {
    /// What a query sees of it, in search and in placement alike.
    pub fn terms(&self) -> Vec<Term<'_>> {
        self.terms_with(&self.capabilities)
    }

    pub(super) fn shortfall(&self, demand: &Demand) -> Option<Shortfall> {
        let (terms, singles) = match demand.scope {
            Scope::Searched => (self.terms(), Vec::new()),
            Scope::Own => (self.terms_with(&self.own), Vec::new()),
            Scope::Groups => (Vec::new(), split_on_commas(self.of_groups.iter())),
            Scope::Both => {
                let unhidden = self.of_groups.iter();
                let unhidden = unhidden.filter(|(key, it)| self.capabilities.get(*key) == Some(it));
                (self.terms(), split_on_commas(unhidden))
            }
        };
        let query = &demand.query;
        if query.matches(&terms) || (singles.iter()).any(|one| query.matches(slice::from_ref(one)))
        {
            return None;
        }
        let seen = match demand.scope {
            Scope::Groups => singles,
            _ => terms,
        };
        Some(Shortfall::of(demand, &seen))
    }

    fn terms_with<'a>(&'a self, capabilities: &'a Capabilities) -> Vec<Term<'a>> {
        let name = self.name.as_str();
        let fields = [("type", "host"), ("id", name), ("name", name)].into_iter();
        let fields = fields.chain(self.project.iter().map(|it| ("project", it.as_str())));
        let fields = fields.map(|(key, text)| Term::new(key, text));
        let terms = (capabilities.iter()).flat_map(|(key, value)| Term::all_of(key, value));
        fields.chain(terms).collect()
    }
}

/// As Nova reads the metadata of an aggregate.
fn split_on_commas<'a>(values: impl Iterator<Item = (&'a String, &'a Value)>) -> Vec<Term<'a>> {
    let mut singles = Vec::new();
    for term in values.flat_map(|(key, value)| Term::all_of(key, value)) {
        let Some(text) = &term.text else {
            singles.push(term);
            continue;
        };
        singles.extend(text.split(',').map(|part| Term {
            key: term.key.clone(),
            text: Some(part.trim().to_owned().into()),
        }));
    }
    singles
}
