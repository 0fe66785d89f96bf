//! What edits make of a namespace. Pure.

use std::collections::BTreeMap;
use std::mem::take;

use howdah_protocol::dictionary::{
    Definition as _, Namespace, NamespaceEdit, NamespaceEntry, Part, PartKind, Property, Times,
    brief,
};
use howdah_protocol::error::Problem;

const MAX_EDITS: usize = 10_000;

type Result<T = (), E = Problem> = std::result::Result<T, E>;

pub(super) fn apply(mut namespace: Namespace, edits: Vec<NamespaceEdit>) -> Result<Namespace> {
    if edits.len() > MAX_EDITS {
        let message = format!("a request makes at most {MAX_EDITS} edits");
        return Err(Problem::new("too-large", message));
    }
    for edit in edits {
        apply_one(&mut namespace, edit)?;
    }
    // This also finds two objects, tags or associations of one name.
    namespace.checked()
}

pub(super) fn require_unprotected(namespace: &Namespace) -> Result {
    if !namespace.protected {
        return Ok(());
    }
    let name = &namespace.name;
    let message = format!("namespace `{name}` is protected, so nothing of it can be deleted");
    let hint = "clear its `protected` first, as `howdah dictionary delete --force` does";
    Err(Problem::new("denied", message).with_hint(hint.to_owned()))
}

/// The entry of a definition that takes the place of `old` at that time.
pub(super) fn succeeding(old: &NamespaceEntry, definition: Namespace, now: i64) -> NamespaceEntry {
    let parts_of = |namespace: &Namespace| PartKind::ALL.map(|kind| namespace.parts(kind)).concat();
    let earlier = parts_of(&old.definition).into_iter();
    let earlier = BTreeMap::from_iter(earlier.map(|part| (part.key(), part)));
    let touched = |times| Times {
        updated_at: now,
        ..times
    };
    let times = parts_of(&definition).into_iter().map(|part| {
        let times = match earlier.get(&part.key()) {
            Some(same) if *same == part => old.times_of(same),
            Some(changed) => touched(old.times_of(changed)),
            None => Times::at(now),
        };
        (part.key(), times)
    });
    NamespaceEntry {
        part_times: (times.filter(|(_, times)| *times != Times::at(old.times.created_at)))
            .collect(),
        ..NamespaceEntry::new(definition, old.provider.clone(), touched(old.times))
    }
}

fn apply_one(namespace: &mut Namespace, edit: NamespaceEdit) -> Result {
    match edit {
        NamespaceEdit::Describe(new) => {
            let old = take(namespace);
            *namespace = Namespace {
                owner: new.owner.clone().or(old.owner),
                associations: old.associations,
                properties: old.properties,
                objects: old.objects,
                tags: old.tags,
                ..*new
            };
        }
        NamespaceEdit::Add(part) => insert(namespace, None, part)?,
        NamespaceEdit::Replace { name, with } => {
            let position = remove(namespace, with.kind(), &name)?;
            insert(namespace, position, with)?;
        }
        NamespaceEdit::Remove { kind, name } => {
            remove(namespace, kind, &name)?;
            require_unprotected(namespace)?;
        }
        NamespaceEdit::RemoveAll(kind) => {
            require_unprotected(namespace)?;
            match kind {
                PartKind::Property => namespace.properties.clear(),
                PartKind::Object => namespace.objects.clear(),
                PartKind::Tag => namespace.tags.clear(),
                PartKind::Association => namespace.associations.clear(),
            }
        }
        NamespaceEdit::SetTags(tags) => namespace.tags = tags,
    }
    Ok(())
}

/// At that position of its list, or else at the end.
fn insert(namespace: &mut Namespace, position: Option<usize>, part: Part) -> Result {
    fn put<T>(list: &mut Vec<T>, position: Option<usize>, item: T) {
        list.insert(position.unwrap_or(list.len()), item);
    }
    match part {
        Part::Property(property) => return insert_property(namespace, *property),
        Part::Object(object) => put(&mut namespace.objects, position, object),
        Part::Tag(tag) => put(&mut namespace.tags, position, tag),
        Part::Association(association) => put(&mut namespace.associations, position, association),
    }
    Ok(())
}

fn insert_property(namespace: &mut Namespace, mut property: Property) -> Result {
    let Some(name) = property.name.take() else {
        let message = "`name` is missing: a property needs one of 1 to 80 characters";
        return Err(Problem::new("invalid-request", message));
    };
    if namespace.properties.contains_key(&name) {
        let message = format!("`properties` cannot have `{}` twice", brief(&name));
        return Err(Problem::new("conflict", message));
    }
    namespace.properties.insert(name, property);
    Ok(())
}

/// Gives the position that it had, if it was in a list.
fn remove(namespace: &mut Namespace, kind: PartKind, name: &str) -> Result<Option<usize>> {
    fn take_out<T>(list: &mut Vec<T>, is_it: impl Fn(&T) -> bool) -> Option<Option<usize>> {
        let position = list.iter().position(is_it)?;
        list.remove(position);
        Some(Some(position))
    }
    let removed = match kind {
        PartKind::Property => namespace.properties.remove(name).map(|_| None),
        PartKind::Object => take_out(&mut namespace.objects, |it| it.name == name),
        PartKind::Tag => take_out(&mut namespace.tags, |it| it.name == name),
        PartKind::Association => take_out(&mut namespace.associations, |it| it.name == name),
    };
    removed.ok_or_else(|| namespace.lacks(kind, name))
}
