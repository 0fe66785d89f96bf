//! A requirement as people write it in YAML: a query, or keys with Nova's requirement strings.

use super::{InvalidSpec, Requirement};
use crate::query::{InvalidQuery, MAX_CONDITIONS, MAX_QUERY_CHARACTERS, NOVA_OPERATORS, Query};
use crate::yaml::Yaml;

const FORMS: &str =
    "a query such as `disk=ssd cores>=16`, or a mapping such as `{cores: \">= 16\"}`";
const A_SPEC: &str = "a value, or an operator with its operand, such as `\"<or> ssd <or> nvme\"`";
const DOUBTFUL: &str = "doubtful-requirement";

impl Requirement {
    pub fn read(yaml: Yaml<'_>) -> Option<Self> {
        Self::read_with(yaml, |_| None)
    }

    /// Like [`Self::read`], but plain `key=value` words also mean just what they say.
    pub(crate) fn read_where(yaml: Yaml<'_>) -> Option<Self> {
        Self::read_with(yaml, plain_words)
    }

    fn read_with(yaml: Yaml<'_>, literal: fn(&str) -> Option<Query>) -> Option<Self> {
        let requirement = if yaml.is_mapping() {
            Self::read_specs(yaml)?
        } else if yaml.is_list() {
            return yaml.expected(FORMS);
        } else {
            let text = yaml.text()?;
            Self::read_query(yaml, &text, literal(&text))?
        };
        // Reading this as it stands would put a role on every host, or on none.
        if requirement.conditions().next().is_none() {
            (yaml.diagnostics())
                .error(yaml.place(), "invalid-value", "this has no condition")
                .hint(format!("write {FORMS}"));
            return None;
        }
        Some(requirement)
    }

    fn read_query(yaml: Yaml<'_>, text: &str, literal: Option<Query>) -> Option<Self> {
        let place_of = |mistake: &InvalidQuery| {
            (yaml.place()).follow(&String::from_iter(text.chars().take(mistake.column)))
        };
        let query = match (text.parse::<Query>(), &literal) {
            (Ok(query), _) => query,
            (Err(mistake), Some(literal)) => {
                (yaml.diagnostics())
                    .warning(&place_of(&mistake), DOUBTFUL, mistake.to_string())
                    .hint(format!("it is taken for `{literal}`"));
                literal.clone()
            }
            (Err(mistake), None) => {
                (yaml.diagnostics()).error(
                    &place_of(&mistake),
                    "invalid-value",
                    mistake.to_string(),
                );
                return None;
            }
        };
        if let Some(word) = (query.conditions().iter()).find(|it| matches!(it, Query::Word(_))) {
            let message =
                format!("`{word}` is free text, which any value that starts so will meet");
            (yaml.diagnostics())
                .warning(yaml.place(), DOUBTFUL, message)
                .hint(format!(
                    "for a plain tag write `has:{word}`, and otherwise `KEY={word}`"
                ));
        }
        Some(Self {
            literal: literal.filter(|literal| *literal != query),
            ..Self::of_query(text, &query)
        })
    }

    fn read_specs(yaml: Yaml<'_>) -> Option<Self> {
        let (mut requirement, mut is_sound) = (Self::without_specs(), true);
        for (key, value) in yaml.entries(|key, value| Some((key, value))) {
            let is_text = !value.is_null() && !value.is_list() && !value.is_mapping();
            let spec = if is_text {
                value.text()
            } else {
                value.expected(A_SPEC)
            };
            let Some(spec) = spec else {
                is_sound = false;
                continue;
            };
            if let Some((message, hint)) = doubt_about(key, &spec) {
                (yaml.diagnostics().warning(value.place(), DOUBTFUL, message)).hint(hint);
            }
            if let Err(mistake) = requirement.add_spec(key, Some(&spec)) {
                (yaml.diagnostics()).error(value.place(), "invalid-value", mistake.to_string());
                if matches!(mistake, InvalidSpec::TooLarge { .. }) {
                    return None;
                }
                is_sound = false;
            }
        }
        is_sound.then_some(requirement)
    }
}

/// Where Nova's reading is unlikely to be the writer's: a message and a hint.
fn doubt_about(key: &str, spec: &str) -> Option<(String, String)> {
    let words = Vec::from_iter(spec.split_whitespace());
    let (&first, operands) = words.split_first()?;
    if !NOVA_OPERATORS.contains(&first) {
        let signs = first.strip_prefix('s').unwrap_or(first);
        let is_near = signs.starts_with(['<', '>', '=']) || signs.starts_with("!=");
        let message =
            format!("`{spec}` starts with no operator, so `{key}` must be just that text");
        let hint = format!("put a space after one of {}", NOVA_OPERATORS.join(" "));
        return is_near.then_some((message, hint));
    }
    let skipped = match first {
        "<or>" => (operands.iter().skip(1).step_by(2)).find(|word| **word != "<or>"),
        _ if operands.is_empty() => {
            let message = format!("`{first}` has no operand, so no host will meet it");
            return Some((message, format!("write `{first} VALUE`")));
        }
        "<all-in>" => None,
        _ => operands.get(1),
    };
    let hint = "for several values write `<or> a <or> b` or `<all-in> a b`".to_owned();
    Some((format!("in `{spec}`, `{}` is passed over", skipped?), hint))
}

fn plain_words(text: &str) -> Option<Query> {
    let is_key =
        |key: &str| key.starts_with(char::is_alphanumeric) && !key.contains(['<', '>', '!', '"']);
    let condition = |word: &str| {
        let (key, value) = word.split_once('=')?;
        (is_key(key) && !value.is_empty()).then(|| Query::equals(key, value))
    };
    let conditions: Vec<Query> = (text.split_whitespace().map(condition)).collect::<Option<_>>()?;
    (conditions.len() <= MAX_CONDITIONS && text.chars().count() <= MAX_QUERY_CHARACTERS)
        .then(|| Query::all(conditions))
}
