//! What a namespace must pass on its way in, whichever provider it comes from.

use howdah_protocol::dictionary::{Namespace, NamespaceEntry, brief};
use howdah_protocol::error::Problem;

use super::patterns::Pattern;

/// How much some namespaces hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Usage {
    pub namespaces: usize,
    bytes: usize,
    patterns: usize,
}

impl Usage {
    pub(super) const OF_A_PROVIDER: Self = Self {
        namespaces: 10_000,
        bytes: 64 << 20,
        patterns: 5000,
    };
    /// Of its private namespaces.
    pub(super) const OF_A_PROJECT: Self = Self {
        namespaces: 2000,
        bytes: 8 << 20,
        patterns: 500,
    };

    pub(super) fn and(self, entry: &NamespaceEntry) -> Self {
        Self {
            namespaces: self.namespaces + 1,
            bytes: self.bytes + entry.bytes,
            patterns: self.patterns + patterns_of(&entry.definition).count(),
        }
    }

    pub(super) fn require_within(self, limit: Self, holder: &str) -> Result<(), Problem> {
        let exceeded = if self.namespaces > limit.namespaces {
            format!("{} namespaces", limit.namespaces)
        } else if self.bytes > limit.bytes {
            format!("{} MiB of definitions", limit.bytes >> 20)
        } else if self.patterns > limit.patterns {
            format!("{} properties with a pattern", limit.patterns)
        } else {
            return Ok(());
        };
        let message = format!("{holder} holds at most {exceeded}");
        Err(Problem::new("too-large", message))
    }
}

/// It compiles each of them, which takes a while. Any message starts with `origin`.
pub(super) fn check_patterns(namespace: &Namespace, origin: &str) -> Result<(), Problem> {
    let usage = Usage {
        patterns: patterns_of(namespace).count(),
        ..Usage::default()
    };
    usage.require_within(Usage::OF_A_PROJECT, &format!("{origin}a namespace"))?;
    patterns_of(namespace).try_for_each(|(name, pattern)| {
        Pattern::new(pattern).map(drop).map_err(|why| {
            let (name, pattern) = (brief(name), brief(pattern));
            let message = format!(
                "{origin}the `pattern` of property `{name}` must be a regular expression, and `{pattern}` is none: {why}"
            );
            Problem::new("invalid-file", message)
        })
    })
}

/// Each with the name of its property.
fn patterns_of(namespace: &Namespace) -> impl Iterator<Item = (&String, &String)> {
    (namespace.all_properties())
        .filter_map(|(name, property)| Some((name, property.pattern.as_ref()?)))
}
