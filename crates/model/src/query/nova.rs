//! The requirement strings of OpenStack Nova's extra specs, as queries.

use super::{Comparison, Query, Test, number};

pub const NOVA_OPERATORS: [&str; 14] = [
    "=", "==", "!=", ">=", "<=", "s==", "s!=", "s<", "s<=", "s>", "s>=", "<in>", "<all-in>", "<or>",
];

/// Nova raises an exception on these.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum InvalidRequirement {
    #[error("`{operator}` compares numbers, and `{operand}` is none; for text use `s==` or `s!=`")]
    NotANumber { operator: String, operand: String },
    #[error("`<or>` needs a value after it, as in `<or> a <or> b`")]
    BareOr,
}

impl Query {
    /// Text that starts with none of [`NOVA_OPERATORS`] must equal the value.
    pub fn from_nova(key: &str, requirement: &str) -> Result<Self, InvalidRequirement> {
        let mut words = requirement.split_whitespace();
        let Some(operator) = words.next().filter(|word| NOVA_OPERATORS.contains(word)) else {
            return Ok(Self::equals(key, requirement));
        };
        let operands = Vec::from_iter(words);
        let contains = |part: &&str| Self::value(key, Test::Contains((*part).to_owned()));
        let Some(first) = operands.first() else {
            return match operator {
                "<or>" => Err(InvalidRequirement::BareOr),
                _ => Ok(Self::Any(Vec::new())),
            };
        };
        Ok(match operator {
            "<in>" => contains(first),
            "<all-in>" => Self::all(operands.iter().map(contains)),
            "<or>" => Self::any((operands.iter().step_by(2)).map(|one| Self::equals(key, *one))),
            _ => Self::value(key, comparison(operator, first)?),
        })
    }
}

fn comparison(operator: &str, operand: &str) -> Result<Test, InvalidRequirement> {
    if let Some(comparison) = operator.strip_prefix('s').and_then(Comparison::from_symbol) {
        return Ok(Test::Text(comparison, operand.to_owned()));
    }
    let operand = number(operand).ok_or_else(|| InvalidRequirement::NotANumber {
        operator: operator.to_owned(),
        operand: operand.to_owned(),
    })?;
    // Nova's `=` means "at least".
    let comparison = Comparison::from_symbol(operator).unwrap_or(Comparison::AtLeast);
    Ok(Test::Number(comparison, operand))
}
