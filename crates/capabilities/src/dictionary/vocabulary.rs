//! The definitions that apply to one kind of resource, and the checks of its capabilities. Pure.

use std::collections::BTreeSet;
use std::sync::Arc;

use howdah_model::Capabilities;
use howdah_protocol::dictionary::{
    AppliedNamespace, Namespace, ObjectDefinition, Property, Visibility, brief,
};
use howdah_protocol::error::Problem;
use howdah_protocol::registry::ResourceType;
use serde_json::Value;

use super::values::accept;

const MOST_RULES_NAMED: usize = 5;

/// Cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Vocabulary(Arc<[AppliedNamespace]>);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Violation {
    /// The one that has a bad value, or is missing.
    pub key: String,
    /// It names the key, the namespace and what is allowed.
    pub message: String,
}

/// What one namespace says of a key.
struct Rule<'a> {
    namespace: &'a Namespace,
    /// Absent for a plain tag.
    property: Option<&'a Property>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Writer {
    User,
    /// The agent or service that knows the resource.
    Publisher,
}

impl Vocabulary {
    /// Of those namespaces that are associated with any of the types.
    pub fn new<'a>(namespaces: impl IntoIterator<Item = &'a Namespace>, types: &[&str]) -> Self {
        let mut applied = Vec::new();
        for namespace in namespaces {
            let mut ways = BTreeSet::new();
            for association in types.iter().filter_map(|name| namespace.association(name)) {
                let prefix = association.prefix.as_deref().unwrap_or_default();
                if ways.insert((prefix, &association.properties_target)) {
                    applied.push(AppliedNamespace {
                        association: association.clone(),
                        definition: namespace.for_resource_type(&association.name),
                    });
                }
            }
        }
        Self(applied.into())
    }

    /// One is there twice if two of the types give it different prefixes or targets.
    pub fn namespaces(&self) -> &[AppliedNamespace] {
        &self.0
    }

    /// What applies to just one of a resource's several sets of metadata.
    #[must_use]
    pub fn for_target(&self, properties_target: Option<&str>) -> Self {
        let is_meant = |applied: &&AppliedNamespace| {
            applied.association.properties_target.as_deref() == properties_target
        };
        Self(self.0.iter().filter(is_meant).cloned().collect())
    }

    /// What resources of that type can hold. The keys of a named set start with its name.
    #[must_use]
    pub fn for_type(&self, resource_type: &ResourceType) -> Self {
        let has_target = |it: &AppliedNamespace| it.association.properties_target.is_some();
        if !resource_type.only_plain_tags && !self.0.iter().any(has_target) {
            return self.clone();
        }
        let mut fitted = self.for_target(None).0.to_vec();
        for set in &resource_type.metadata_sets {
            let prefix = format!("{set}:");
            for mut applied in self.for_target(Some(set)).0.iter().cloned() {
                applied.definition = applied.definition.with_prefix(&prefix);
                (applied.definition.tags.iter_mut())
                    .for_each(|tag| tag.name.insert_str(0, &prefix));
                fitted.push(applied);
            }
        }
        for applied in fitted.iter_mut().filter(|_| resource_type.only_plain_tags) {
            applied.definition.properties.clear();
            applied.definition.objects.clear();
        }
        Self(fitted.into())
    }

    /// Each key that it defines, with its property unless it is a plain tag.
    pub fn definitions(&self) -> impl Iterator<Item = (&str, Option<&Property>)> {
        self.0.iter().flat_map(|applied| {
            let properties = applied.definition.all_properties();
            let tags = applied.definition.tags.iter();
            (properties.map(|(key, property)| (key.as_str(), Some(property))))
                .chain(tags.map(|tag| (tag.name.as_str(), None)))
        })
    }

    /// Refuses a key that no user may set to any value.
    pub fn check_writable(&self, key: &str) -> Result<(), Violation> {
        for namespaces in self.tiers() {
            let rules = Vec::from_iter(namespaces.into_iter().flat_map(|it| Rule::all(it, key)));
            if !rules.is_empty() && rules.iter().all(|rule| rule.bars(Writer::User)) {
                return Err(refusal(Writer::User, key, &Value::Null, &rules));
            }
        }
        Ok(())
    }

    /// A user's value in the type of its key; `null` is a plain tag. A key with no definition is free.
    ///
    /// Of several public definitions one must allow the value, and likewise of several private
    /// ones. So a public namespace can widen what another allows, and a project can only narrow it.
    pub fn check(&self, key: &str, value: &Value) -> Result<Value, Violation> {
        self.check_from(Writer::User, key, value)
    }

    /// Like [`Self::check`], for an agent or a service, which may also set what is `readonly`.
    pub fn check_published(&self, key: &str, value: &Value) -> Result<Value, Violation> {
        self.check_from(Writer::Publisher, key, value)
    }

    /// A resource that has one property of an object must have all that the object requires,
    /// unless that key also stands alone, or is of another object that lacks nothing.
    pub fn check_required(&self, capabilities: &Capabilities) -> Result<(), Violation> {
        let has = |key: &&String| capabilities.contains_key(*key);
        let is_whole = |object: &ObjectDefinition| object.required_keys().all(|key| has(&key));
        for namespaces in self.tiers() {
            let objects = || {
                namespaces
                    .iter()
                    .flat_map(|it| it.objects.iter().map(move |object| (it, object)))
            };
            let alone = namespaces.iter().flat_map(|it| it.properties.keys());
            let in_whole = (objects().filter(|(_, object)| is_whole(object)))
                .flat_map(|(_, object)| object.properties.keys());
            let explained = BTreeSet::from_iter(alone.chain(in_whole).filter(has));
            for (namespace, object) in objects() {
                let mut present = object.properties.keys().filter(has);
                if let Some(present) = present.find(|key| !explained.contains(key))
                    && let Some(missing) = object.required_keys().find(|key| !has(key))
                {
                    return Err(lacking(namespace, object, present, missing));
                }
            }
        }
        Ok(())
    }

    fn check_from(&self, writer: Writer, key: &str, given: &Value) -> Result<Value, Violation> {
        let mut typed = None;
        for namespaces in self.tiers() {
            let rules = Vec::from_iter(namespaces.into_iter().flat_map(|it| Rule::all(it, key)));
            match rules.iter().find_map(|rule| rule.accept(writer, given)) {
                Some(value) => typed = typed.or(Some(value)),
                None if rules.is_empty() => {}
                None => return Err(refusal(writer, key, given, &rules)),
            }
        }
        Ok(typed.unwrap_or_else(|| given.clone()))
    }

    /// The public namespaces, and the private ones.
    fn tiers(&self) -> [Vec<&Namespace>; 2] {
        [Visibility::Public, Visibility::Private].map(|visibility| {
            let all = self.0.iter().map(|applied| &applied.definition);
            all.filter(|it| it.visibility == visibility).collect()
        })
    }
}

impl<'a> Rule<'a> {
    fn all(namespace: &'a Namespace, key: &'a str) -> impl Iterator<Item = Self> {
        let of_objects = namespace.objects.iter().map(|object| &object.properties);
        let properties = ([&namespace.properties].into_iter().chain(of_objects))
            .filter_map(move |properties| properties.get(key));
        let tags = namespace.tags.iter().filter(move |tag| tag.name == key);
        (properties.map(Some).chain(tags.map(|_| None))).map(move |property| Self {
            namespace,
            property,
        })
    }

    fn bars(&self, writer: Writer) -> bool {
        writer == Writer::User && self.property.is_some_and(Property::is_readonly)
    }

    fn accept(&self, writer: Writer, given: &Value) -> Option<Value> {
        match self.property {
            Some(_) if self.bars(writer) => None,
            Some(property) => accept(property, given),
            None => given.is_null().then_some(Value::Null),
        }
    }

    fn in_words(&self, writer: Writer) -> String {
        let says = match self.property {
            Some(_) if self.bars(writer) => "makes it read-only".to_owned(),
            Some(property) => format!("allows {}", property.allowed()),
            None => "makes it a plain tag, with no value".to_owned(),
        };
        format!("namespace `{}` {says}", self.namespace.name)
    }
}

fn refusal(writer: Writer, key: &str, given: &Value, rules: &[Rule<'_>]) -> Violation {
    let fault = match given {
        _ if rules.iter().all(|rule| rule.bars(writer)) => "cannot be set".to_owned(),
        Value::Null => "needs a value".to_owned(),
        Value::String(text) if text.is_empty() => "cannot be empty".to_owned(),
        Value::String(text) => format!("cannot be `{}`", brief(text)),
        other => format!("cannot be {}", brief(other)),
    };
    let named = rules.iter().take(MOST_RULES_NAMED);
    let reasons = Vec::from_iter(named.map(|rule| rule.in_words(writer))).join(", and ");
    Violation {
        key: key.to_owned(),
        message: format!("`{key}` {fault}: {reasons}"),
    }
}

fn lacking(
    namespace: &Namespace,
    object: &ObjectDefinition,
    present: &str,
    missing: &str,
) -> Violation {
    let property = object.properties.get(missing);
    let allowed = property.map(|property| format!(", and allows {}", property.allowed()));
    Violation {
        key: missing.to_owned(),
        message: format!(
            "`{missing}` is missing: object `{}` of namespace `{}` requires it with `{present}`{}",
            object.name,
            namespace.name,
            allowed.unwrap_or_default()
        ),
    }
}

impl From<Violation> for Problem {
    fn from(violation: Violation) -> Self {
        Self::new("invalid-request", violation.message)
    }
}
