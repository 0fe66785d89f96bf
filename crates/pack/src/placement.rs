//! Where roles go, and how many there may be.

use howdah_model::RoleType;
use howdah_model::yaml::{Fields, Yaml};

use crate::pack::unknown_tag;

#[derive(Debug)]
pub struct PlacementRules {
    pub advice: Option<Advice>,
    /// With an instance of one of these, the advice is to have none.
    pub unless: Vec<RoleType>,
    /// A breach refuses the plan.
    pub validation: Vec<Rule>,
    /// A breach warns.
    pub suggestion: Vec<Rule>,
}

#[derive(Debug)]
pub enum Advice {
    EachNode,
    /// The first count that the hosts allow, beside `mates` where possible.
    Counts {
        counts: Vec<usize>,
        mates: Vec<RoleType>,
    },
}

#[derive(Debug)]
pub struct Rule {
    pub when: Option<Precondition>,
    pub criterion: Criterion,
}

#[derive(Debug)]
pub enum Criterion {
    Count(CountRange),
    EachNode,
    SameNodesAs(RoleType),
    /// About the vendor's manager, which Howdah's clusters do not have.
    OnManagerNode,
}

#[derive(Debug)]
pub enum Precondition {
    /// Counts instances outside role groups.
    RoleCount {
        role_type: RoleType,
        range: CountRange,
    },
    /// `name` is a pack, or a role type of a direct dependency.
    Dependency { name: String, present: bool },
    /// The service has `auth: kerberos`.
    Kerberos,
}

#[derive(Debug, Clone, Copy)]
pub struct CountRange {
    pub min: usize,
    pub max: Option<usize>,
    pub odd: bool,
}

impl CountRange {
    pub fn contains(self, count: usize) -> bool {
        count >= self.min
            && self.max.is_none_or(|max| count <= max)
            && (!self.odd || count % 2 == 1)
    }

    fn read(range: Yaml<'_>) -> Option<Self> {
        let fields = range.fields(&["min", "max", "oddity"])?;
        Some(Self {
            min: fields.optional("min", Yaml::number).unwrap_or(0),
            max: fields.optional("max", Yaml::number),
            odd: fields.optional("oddity", Yaml::flag).unwrap_or(false),
        })
    }
}

impl std::fmt::Display for CountRange {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.min, self.max) {
            (0, None) if self.odd => return formatter.write_str("an odd number"),
            (min, Some(max)) if min == max => write!(formatter, "exactly {min}"),
            (0, Some(max)) => write!(formatter, "at most {max}"),
            (min, Some(max)) => write!(formatter, "{min} to {max}"),
            (min, None) => write!(formatter, "at least {min}"),
        }?;
        formatter.write_str(if self.odd { " (an odd number)" } else { "" })
    }
}

impl PlacementRules {
    pub(crate) fn read(fields: Fields<'_>) -> Self {
        let first = fields.each("autoAssign", read_entry).into_iter().next();
        let (advice, unless) = first.unzip();
        Self {
            advice,
            unless: unless.unwrap_or_default(),
            validation: fields.each("validation", read_rule),
            suggestion: fields.each("suggestion", read_rule),
        }
    }

    /// The role type that this one must accompany.
    pub fn companion_of(&self) -> Option<&RoleType> {
        self.validation
            .iter()
            .chain(&self.suggestion)
            .find_map(|rule| match &rule.criterion {
                Criterion::SameNodesAs(role_type) => Some(role_type),
                _ => None,
            })
    }
}

fn read_entry(entry: Yaml<'_>) -> Option<(Advice, Vec<RoleType>)> {
    let fields = entry.fields(&["advice", "unless"])?;
    let unless = fields.each("unless", Yaml::parse);
    Some((read_advice(fields.required("advice")?)?, unless))
}

fn read_advice(advice: Yaml<'_>) -> Option<Advice> {
    match advice.tag() {
        Some("EachNode") => advice.fields(&[]).map(|_| Advice::EachNode),
        Some("NumSeq") => {
            let fields = advice.fields(&["numSeq", "mates"])?;
            Some(Advice::Counts {
                counts: fields.required("numSeq")?.each(Yaml::number),
                mates: fields.each("mates", Yaml::parse),
            })
        }
        _ => unknown_tag(advice, &["EachNode", "NumSeq"]),
    }
}

fn read_rule(entry: Yaml<'_>) -> Option<Rule> {
    let fields = entry.fields(&["criteria", "when"])?;
    let criteria = fields.required("criteria")?;
    let criterion = match criteria.tag() {
        Some("Range") => Criterion::Count(CountRange::read(criteria)?),
        Some("EachNode") => criteria.fields(&[]).map(|_| Criterion::EachNode)?,
        Some("SameNodesAs") => Criterion::SameNodesAs(
            criteria
                .fields(&["roleType"])?
                .required("roleType")?
                .parse()?,
        ),
        Some("OnManagerNode") => {
            (criteria.fields(&["roleType"])).map(|_| Criterion::OnManagerNode)?
        }
        _ => {
            return unknown_tag(
                criteria,
                &["Range", "EachNode", "SameNodesAs", "OnManagerNode"],
            );
        }
    };
    Some(Rule {
        when: fields.optional("when", read_precondition),
        criterion,
    })
}

fn read_precondition(when: Yaml<'_>) -> Option<Precondition> {
    match when.tag() {
        Some("WhenRoleType") => {
            let fields = when.fields(&["roleType", "inRange"])?;
            Some(Precondition::RoleCount {
                role_type: fields.required("roleType")?.parse()?,
                range: CountRange::read(fields.required("inRange")?)?,
            })
        }
        Some("WhenDependency") => {
            let fields = when.fields(&["depType", "present"])?;
            Some(Precondition::Dependency {
                name: fields.required("depType")?.text()?,
                present: fields.optional("present", Yaml::flag).unwrap_or(true),
            })
        }
        Some("WhenKerberos") => when.fields(&[]).map(|_| Precondition::Kerberos),
        _ => unknown_tag(when, &["WhenRoleType", "WhenDependency", "WhenKerberos"]),
    }
}
