//! The diffs of a stored plan's files, each kept once.
//!
//! Every host gets the same list of all hosts, so copies would grow with the square of their number.

use std::collections::HashMap;
use std::sync::Arc;

use howdah_protocol::plan::Plan;
use serde::{Deserialize, Serialize};

/// This is stored data: see docs/architecture.md.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Diffs(Vec<Shared>);

#[derive(Serialize, Deserialize)]
struct Shared {
    text: Arc<str>,
    /// Positions among the plan's files.
    files: Vec<usize>,
}

impl Diffs {
    pub(crate) fn take_from(plan: &mut Plan) -> Self {
        let mut by_text: HashMap<_, Vec<_>> = HashMap::new();
        for (position, file) in plan.files.iter_mut().enumerate() {
            let text = std::mem::take(&mut file.diff);
            by_text.entry(text).or_default().push(position);
        }
        let shared = by_text.into_iter();
        Self(shared.map(|(text, files)| Shared { text, files }).collect())
    }

    /// A plan that an earlier release has stored has its diffs in place, and none here.
    pub(crate) fn put_back(self, mut plan: Plan) -> Plan {
        for Shared { text, files } in self.0 {
            for position in files {
                plan.files[position].diff = text.clone();
            }
        }
        plan
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn plan_with(diffs: &[&str]) -> Plan {
        let file = |diff| json!({"change": "add", "host": "a", "service": "b", "path": "/c", "diff": diff});
        let plan = json!({
            "cluster": "main", "changed": true, "local": false, "hosts": [], "services": [],
            "settings": [], "roles": [], "stages": [], "warnings": [],
            "files": Vec::from_iter(diffs.iter().map(file)),
        });
        serde_json::from_value(plan).unwrap()
    }

    #[test]
    fn a_repeated_diff_is_stored_once_and_comes_back_everywhere() {
        let whole = plan_with(&["+everywhere", "+here", "", "+everywhere"]);
        let mut rest = whole.clone();
        let stored = serde_json::to_string(&Diffs::take_from(&mut rest)).unwrap();
        assert_eq!(rest, plan_with(&[""; 4]));
        assert_eq!(stored.matches("+everywhere").count(), 1);
        let diffs: Diffs = serde_json::from_str(&stored).unwrap();
        assert_eq!(diffs.put_back(rest), whole);
    }

    #[test]
    fn a_plan_stored_with_its_diffs_keeps_them() {
        let whole = plan_with(&["+here"]);
        assert_eq!(Diffs::default().put_back(whole.clone()), whole);
    }
}
