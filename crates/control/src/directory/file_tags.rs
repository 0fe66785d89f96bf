//! Holds a cluster file's `tags` and `where` to the dictionary. A file may be older than a
//! definition, so these are only warnings.

use howdah_model::cluster_file::ClusterFile;
use howdah_model::yaml::{self, Yaml};
use howdah_model::{Diagnostic, Diagnostics, Placed, ProjectName, Severity};
use howdah_protocol::plan::PlanRequest;
use serde_json::json;

use super::HOST_DEFINITIONS;
use crate::Dictionary;

pub(crate) fn doubtful_tags(
    request: &PlanRequest,
    dictionary: &Dictionary,
    project: &ProjectName,
) -> Vec<Diagnostic> {
    let (file, text, unheard) = (&request.file, &request.text, &mut Diagnostics::default());
    // A large file takes a while to read again.
    let tags = (text.contains("tags"))
        .then(|| yaml::read(file, text, Severity::Warning, unheard, tags_in));
    let parsed = (text.contains("where")).then(|| ClusterFile::parse(file, text, unheard));
    let vocabulary = dictionary.vocabulary(&[HOST_DEFINITIONS], Some(project));
    let (vocabulary, mut doubts) = (vocabulary.for_target(None), Diagnostics::default());
    for (key, text) in tags.flatten().unwrap_or_default() {
        let value = json!((!text.is_empty()).then_some(text));
        if let Err(violation) = vocabulary.check(&key.value, &value) {
            (doubts.warning(&key.place, "doubtful-tag", violation.message)).hint(
                "the host gets it all the same; `howdah dictionary show` gives the definitions",
            );
        }
    }
    let services = parsed.flatten().map(|it| it.services).unwrap_or_default();
    for (_, assignment) in services.iter().flat_map(|it| it.assignments()) {
        let conditions = assignment.requirement.iter().flat_map(|it| it.conditions());
        for message in conditions.filter_map(|it| vocabulary.objection(it)) {
            doubts.warning(&assignment.role_type.place, "doubtful-requirement", message);
        }
    }
    doubts.into_sorted()
}

fn tags_in(root: Yaml<'_>) -> Option<Vec<(Placed<String>, String)>> {
    let hosts = root.any_fields()?.each("hosts", Yaml::any_fields);
    let tags = (hosts.into_iter())
        .flat_map(|host| host.entries("tags", |key, value| Some((key.clone(), value.text()?))));
    Some(tags.collect())
}
