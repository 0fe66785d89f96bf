//! What a pack is found by. Reading it takes much less than loading the pack.

use howdah_model::Diagnostics;
use howdah_model::yaml::{Fields, Yaml};
use howdah_protocol::plan::PackFiles;

use crate::Texts;
use crate::document::read_required;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Profile {
    pub friendly_name: Option<String>,
    pub product: Option<String>,
    pub roles: Vec<String>,
    pub dependencies: Vec<String>,
    /// In English, or else the next best.
    pub description: Option<String>,
    pub chinese_description: Option<String>,
}

impl Profile {
    /// Whatever cannot be read is left out.
    pub fn of(source: &PackFiles) -> Self {
        let read = read_required(source, "metainfo", &mut Diagnostics::default(), |root| {
            let fields = root.any_fields()?;
            let groups = fields.each("roleGroups", Yaml::any_fields);
            let holders = [fields].into_iter().chain(groups);
            Some(Self {
                friendly_name: fields.optional("friendlyName", Yaml::text),
                product: fields.optional("product", Yaml::text),
                roles: holders.flat_map(|it| names_under(it, "roles")).collect(),
                dependencies: names_under(fields, "dependencies"),
                ..Self::default()
            })
        });
        let [description, chinese] = ["en_US", "zh_CN"]
            .map(|language| Texts::of(source, language).description().map(String::from));
        Self {
            chinese_description: chinese.filter(|it| Some(it) != description.as_ref()),
            description,
            ..read.unwrap_or_default()
        }
    }
}

fn names_under(fields: Fields<'_>, key: &str) -> Vec<String> {
    fields.each(key, |item| item.any_fields()?.optional("name", Yaml::text))
}
