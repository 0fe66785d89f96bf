//! When an instance of a role may be deleted, and which of its data may then be erased.

use howdah_model::yaml::{Fields, Yaml};
use howdah_model::{Health, Placed};

use crate::Inline;

#[derive(Debug)]
pub struct Deletion {
    deletable: Option<Clause>,
    movable: Option<Clause>,
    reject: Option<Clause>,
    pub clean_dirs: Vec<CleanDir>,
}

#[derive(Debug)]
struct Clause {
    /// Of instances.
    number: Option<usize>,
    decommission: bool,
    /// Whether it tests that a majority stays.
    min_master: bool,
    /// Colours, as Elasticsearch names its states.
    health: Vec<String>,
}

#[derive(Debug)]
pub struct CleanDir {
    pub paths: CleanPaths,
    /// What must be in a directory to prove that it is the right one.
    pub marker: Option<Inline>,
}

/// Either gives a comma-separated list.
#[derive(Debug)]
pub enum CleanPaths {
    Item(Placed<String>),
    Template(Inline),
}

/// What may be done with one instance of a role.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Delete,
    Move,
    Refuse,
}

impl Deletion {
    /// Judges by the number of instances alone.
    pub fn verdict(&self, count: usize) -> Verdict {
        let reaches = |clause: &Clause| count >= clause.number.unwrap_or(0);
        let rejected = self.reject.as_ref().and_then(|reject| reject.number);
        match (&self.deletable, &self.movable) {
            _ if rejected.is_some_and(|most| count <= most) => Verdict::Refuse,
            (None, None) => Verdict::Delete,
            (Some(deletable), _) if reaches(deletable) => Verdict::Delete,
            (_, Some(movable)) if reaches(movable) => Verdict::Move,
            _ => Verdict::Refuse,
        }
    }

    /// Whether an instance must have been decommissioned before it goes.
    pub fn needs_decommission(&self) -> bool {
        (self.deletable.as_ref()).is_some_and(|clause| clause.decommission)
    }

    /// Whether an instance may go, or move, while its role has this health.
    pub fn allows_at(&self, health: Health, is_move: bool) -> bool {
        let granting = self.granting(is_move);
        granting.is_none_or(|clause| clause.health.is_empty() || clause.names(health))
            && self.reject.iter().all(|clause| !clause.names(health))
    }

    /// Whether a majority of the instances must stay and serve.
    pub fn needs_majority(&self, is_move: bool) -> bool {
        let mut clauses = self.granting(is_move).into_iter().chain(&self.reject);
        clauses.any(|clause| clause.min_master)
    }

    /// Whether more than the number of instances counts.
    pub fn tests_state(&self, is_move: bool) -> bool {
        let mut clauses = self.granting(is_move).into_iter().chain(&self.reject);
        clauses.any(|clause| clause.min_master || !clause.health.is_empty())
    }

    fn granting(&self, is_move: bool) -> Option<&Clause> {
        let movable = self.movable.as_ref().filter(|_| is_move);
        movable.or(self.deletable.as_ref())
    }

    pub(crate) fn read(role: Fields<'_>) -> Self {
        let condition = role.optional("deleteOpCondition", |condition| {
            condition.fields(&["deletable", "movable", "reject"])
        });
        let clause = |key| condition?.optional(key, Clause::read);
        Self {
            deletable: clause("deletable"),
            movable: clause("movable"),
            reject: clause("reject"),
            clean_dirs: role
                .optional("deleteOpCleanDirs", CleanDir::read_all)
                .unwrap_or_default(),
        }
    }
}

impl Clause {
    fn read(clause: Yaml<'_>) -> Option<Self> {
        let fields = clause.fields(&["number", "decommission", "minMaster", "health"])?;
        let flag = |key| fields.optional(key, Yaml::flag);
        Some(Self {
            number: fields.optional("number", Yaml::number),
            decommission: flag("decommission").unwrap_or(false),
            // TDH packs write `false`, for "it is not down to its minimum of masters".
            min_master: flag("minMaster").is_some(),
            health: fields.each("health", Yaml::text),
        })
    }

    fn names(&self, health: Health) -> bool {
        let colour = match health {
            Health::Healthy => "green",
            Health::Warning => "yellow",
            Health::Down | Health::Unknown => "red",
        };
        self.health.iter().any(|it| it.eq_ignore_ascii_case(colour))
    }
}

impl CleanDir {
    pub fn templates(&self) -> impl Iterator<Item = &Inline> {
        let paths = match &self.paths {
            CleanPaths::Template(template) => Some(template),
            CleanPaths::Item(_) => None,
        };
        paths.into_iter().chain(&self.marker)
    }

    fn read_all(lists: Yaml<'_>) -> Option<Vec<Self>> {
        // Some packs write "none" as an empty list.
        if lists.is_empty() {
            return None;
        }
        let fields = lists.fields(&["fromConfig", "fromPath"])?;
        let mut dirs = fields.each("fromConfig", |entry| {
            Self::read(entry, |key| key.placed_text().map(CleanPaths::Item))
        });
        dirs.extend(fields.each("fromPath", |entry| {
            Self::read(entry, |key| Inline::read(key).map(CleanPaths::Template))
        }));
        Some(dirs)
    }

    fn read(entry: Yaml<'_>, paths: impl Fn(Yaml<'_>) -> Option<CleanPaths>) -> Option<Self> {
        let fields = entry.fields(&["key", "featureFile"])?;
        Some(Self {
            marker: fields.optional("featureFile", Inline::read),
            paths: paths(fields.required("key")?)?,
        })
    }
}
