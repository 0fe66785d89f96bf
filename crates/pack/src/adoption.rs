//! How to recognize and read a role that someone has installed by hand.

use howdah_model::yaml::Yaml;
use howdah_model::{Placed, RoleType};

use crate::{Inline, Role};

#[derive(Debug)]
pub struct Adoption {
    pub role_type: RoleType,
    /// Its process has one of these as an argument.
    pub marks: Vec<String>,
    /// The variables of the process that the templates see.
    pub env: Vec<String>,
    /// Each path may depend on the files before it.
    pub files: Vec<AdoptedFile>,
    /// Gives `false` for a process that has a mark, but is another role.
    pub when: Option<Inline>,
    /// Gives YAML with its id, its role group and its settings.
    pub reading: Inline,
}

#[derive(Debug)]
pub struct AdoptedFile {
    pub name: String,
    pub path: Inline,
    pub format: FileFormat,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileFormat {
    Text,
    /// In Java's syntax.
    Properties,
    /// `<property>` elements, each with a `<name>` and a `<value>`.
    XmlProperties,
}

impl Adoption {
    pub(crate) fn read(name: &Placed<String>, yaml: Yaml<'_>, roles: &[Role]) -> Option<Self> {
        let fields = yaml.fields(&["marks", "env", "files", "when", "reading"])?;
        let Some(role) = roles.iter().find(|role| role.name.as_str() == name.value) else {
            let message = format!("this pack has no role `{}`", name.value);
            yaml.diagnostics()
                .error(&name.place, "unknown-role", message)
                .suggest(name, roles.iter().map(|role| &role.name));
            return None;
        };
        Some(Self {
            role_type: role.name.clone(),
            env: fields.each("env", Yaml::text),
            files: fields.entries("files", AdoptedFile::read),
            when: fields.optional("when", Inline::read),
            marks: fields.required("marks")?.each(Yaml::text),
            reading: Inline::read(fields.required("reading")?)?,
        })
    }
}

impl AdoptedFile {
    fn read(name: &Placed<String>, yaml: Yaml<'_>) -> Option<Self> {
        let fields = yaml.fields(&["path", "format"])?;
        let formats = [
            ("text", FileFormat::Text),
            ("properties", FileFormat::Properties),
            ("xml", FileFormat::XmlProperties),
        ];
        Some(Self {
            name: name.value.clone(),
            format: (fields.optional("format", |it| it.choice(&formats)))
                .unwrap_or(FileFormat::Text),
            path: Inline::read(fields.required("path")?)?,
        })
    }
}
