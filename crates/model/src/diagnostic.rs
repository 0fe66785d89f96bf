//! Mistakes in files that people write, each with its place.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Place;
use crate::requirement::Refusal;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Diagnostic {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub severity: Severity,
    /// A stable name for the kind of mistake, such as `unknown-item`.
    pub code: String,
    pub message: String,
    pub hint: Option<String>,
    /// The text of the line, where the file is a pack's. A cluster file may hold secrets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    /// Why each host cannot take a role. The hint says the same, and names only some of many hosts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<Refusal>,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Not if its place is a [`Place::stand_in`], whose line means nothing.
    pub fn is_in_a_file(&self) -> bool {
        !Place::is_stand_in(&self.file)
    }

    pub fn hint(&mut self, hint: impl Into<String>) -> &mut Self {
        self.hint = Some(hint.into());
        self
    }

    /// Hints at `advice`, with a line for each refusal.
    pub fn refuse(&mut self, advice: &str, refusals: Vec<Refusal>) -> &mut Self {
        let lines = String::from_iter(refusals.iter().map(|refusal| format!("\n  {refusal}")));
        self.refusals = refusals;
        self.hint(format!("{advice}{lines}"))
    }

    /// For when [`Self::suggest`] had nothing to offer.
    pub fn or_hint(&mut self, hint: impl Into<String>) -> &mut Self {
        self.hint.get_or_insert_with(|| hint.into());
        self
    }

    /// Hints at the valid name nearest to `wrong`, or else lists the valid names.
    pub fn suggest<S: AsRef<str>>(
        &mut self,
        wrong: &str,
        valid: impl IntoIterator<Item = S>,
    ) -> &mut Self {
        self.hint = suggestion(wrong, valid);
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            file,
            line,
            column,
            message,
            ..
        } = self;
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        };
        write!(formatter, "{file}:{line}:{column}: {severity}: {message}")?;
        self.hint
            .iter()
            .try_for_each(|hint| write!(formatter, "\n  hint: {hint}"))
    }
}

/// "did you mean …?" if a valid name is near to `wrong`, and otherwise some of the valid names.
pub fn suggestion<S: AsRef<str>>(
    wrong: &str,
    valid: impl IntoIterator<Item = S>,
) -> Option<String> {
    const MOST_LISTED: usize = 12;
    const LONGEST_COMPARED: usize = 200;

    let wrong: String = wrong
        .to_lowercase()
        .chars()
        .take(LONGEST_COMPARED)
        .collect();
    let valid: Vec<S> = valid.into_iter().collect();
    let names = || valid.iter().map(AsRef::as_ref);
    let distance = |name: &str| strsim::osa_distance(&wrong, &name.to_lowercase());
    let typo = names()
        .min_by_key(|name| distance(name))
        .filter(|name| distance(name) <= wrong.chars().count().div_ceil(3));
    let part = || {
        let holds_it = |name: &&str| wrong.len() >= 3 && name.to_lowercase().contains(&wrong);
        names().filter(holds_it).min_by_key(|name| name.len())
    };
    if let Some(nearest) = typo.or_else(part) {
        return Some(format!("did you mean `{nearest}`?"));
    }
    let listed: Vec<&str> = names().take(MOST_LISTED).collect();
    let more = match valid.len() - listed.len() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    (!listed.is_empty()).then(|| format!("choose from {}{more}", listed.join(", ")))
}

/// The one of `known` that `key` is a slip of the finger away from. Any key is free, so this is
/// stricter than a [`suggestion`].
pub fn near_miss<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let known = Vec::from_iter(known);
    let (folded, length) = (key.to_lowercase(), key.chars().count());
    let slips = match length {
        ..3 => 0,
        3..8 => 1,
        _ => 2,
    };
    let is_known = known.contains(&key);
    let distances = (known.iter().filter(|_| !is_known))
        .filter(|other| other.chars().count().abs_diff(length) <= slips)
        .map(|other| (strsim::osa_distance(&folded, &other.to_lowercase()), *other));
    let (distance, nearest) = distances.min()?;
    (distance <= slips).then_some(nearest)
}

/// Collects mistakes, so that one run reports them all.
#[derive(Debug, Clone, Default)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// More than anyone reads, and a bound on the size of an answer.
    const MOST_REPORTED: usize = 200;

    pub fn error(
        &mut self,
        place: &Place,
        code: &str,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.add(Severity::Error, place, code, message)
    }

    pub fn warning(
        &mut self,
        place: &Place,
        code: &str,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.add(Severity::Warning, place, code, message)
    }

    pub fn add(
        &mut self,
        severity: Severity,
        place: &Place,
        code: &str,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.0.push_mut(Diagnostic {
            file: place.file.to_string(),
            line: place.line,
            column: place.column,
            severity,
            code: code.to_owned(),
            message: message.into(),
            hint: None,
            excerpt: place.excerpt(),
            refusals: Vec::new(),
        })
    }

    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }

    /// Runs a check, and says whether it found no error.
    pub fn passes(&mut self, check: impl FnOnce(&mut Self)) -> bool {
        let earlier = self.0.len();
        check(self);
        !self.0[earlier..].iter().any(Diagnostic::is_error)
    }

    /// Runs a check of something that has no effect, so that its errors are only warnings.
    pub fn as_warnings<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let earlier = self.0.len();
        let result = check(self);
        for diagnostic in &mut self.0[earlier..] {
            diagnostic.severity = Severity::Warning;
        }
        result
    }

    /// Whether it holds more errors than will be reported, so that a costly search for more can end.
    pub fn is_full(&self) -> bool {
        let mut errors = self.0.iter().filter(|diagnostic| diagnostic.is_error());
        errors.nth(Self::MOST_REPORTED).is_some()
    }

    /// In file order, without repeats. If there are too many, warnings go first.
    pub fn into_sorted(self) -> Vec<Diagnostic> {
        let mut all = self.0;
        all.sort();
        all.dedup();
        if all.len() > Self::MOST_REPORTED {
            all.sort_by_key(|diagnostic| diagnostic.severity);
            all.truncate(Self::MOST_REPORTED);
            all.sort();
        }
        all
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, more: I) {
        self.0.extend(more);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_is_told_from_a_file() {
        let is_in_a_file = |place| Diagnostics::default().error(&place, "", "").is_in_a_file();
        assert!(!is_in_a_file(Place::stand_in("edit")));
        assert!(is_in_a_file(Place::start_of("a.yaml (as last applied)")));
    }

    #[test]
    fn suggests_a_typo_then_a_longer_name_then_the_list() {
        let roles = ["HDFS_NAMENODE", "HDFS_DATANODE"];
        assert_eq!(
            suggestion("hdfs_namenoed", roles).unwrap(),
            "did you mean `HDFS_NAMENODE`?"
        );
        assert_eq!(
            suggestion("DATANODE", roles).unwrap(),
            "did you mean `HDFS_DATANODE`?"
        );
        assert_eq!(
            suggestion("broker", roles).unwrap(),
            "choose from HDFS_NAMENODE, HDFS_DATANODE"
        );
        assert_eq!(
            suggestion("象象象象象象", ["HDFS"]).unwrap(),
            "choose from HDFS"
        );
        assert_eq!(suggestion("broker", [""; 0]), None);
    }
}
