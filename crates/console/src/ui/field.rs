//! The parts of forms.

use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;

use super::Html;
use crate::fields::Fields;
use crate::reader::Reader;
use crate::session::PROOF_FIELD;

/// A control with its label, its hint and what is wrong with its value.
#[derive(Template)]
#[template(path = "ui/field.html")]
pub struct Field {
    control: Control,
    name: String,
    label: String,
    value: String,
    /// Each with its value and its label.
    options: Vec<(String, String)>,
    /// Those of its options that are ticked.
    ticked: Vec<String>,
    attributes: Vec<(&'static str, String)>,
    hint: String,
    error: String,
    placeholder: String,
    autocomplete: &'static str,
    required: bool,
    checked: bool,
}

enum Control {
    Input(&'static str),
    Area,
    Select,
    Checkbox,
    Ticks,
}

impl Field {
    fn new(control: Control, name: impl Display, label: impl Display) -> Self {
        Self {
            control,
            name: name.to_string(),
            label: label.to_string(),
            value: String::new(),
            options: Vec::new(),
            ticked: Vec::new(),
            attributes: Vec::new(),
            hint: String::new(),
            error: String::new(),
            placeholder: String::new(),
            autocomplete: "off",
            required: false,
            checked: false,
        }
    }

    pub fn text(name: impl Display, label: impl Display) -> Self {
        Self::new(Control::Input("text"), name, label)
    }

    /// For a text that most often has one line. An input would drop the breaks of any other.
    pub fn line(name: impl Display, label: impl Display, value: &str) -> Self {
        match value.contains(['\n', '\r']) {
            true => Self::area(name, label).value(value),
            false => Self::text(name, label).value(value),
        }
    }

    pub fn number(name: impl Display, label: impl Display) -> Self {
        Self::new(Control::Input("number"), name, label)
    }

    /// A checkbox for each option.
    pub fn ticks(name: impl Display, label: impl Display) -> Self {
        Self::new(Control::Ticks, name, label)
    }

    /// Browsers do not fill in the user's own password, unless `autocomplete` asks for it.
    pub fn password(name: impl Display, label: impl Display) -> Self {
        Self::new(Control::Input("password"), name, label).autocomplete("new-password")
    }

    pub fn area(name: impl Display, label: impl Display) -> Self {
        Self::new(Control::Area, name, label)
    }

    pub fn select(name: impl Display, label: impl Display) -> Self {
        Self::new(Control::Select, name, label)
    }

    pub fn checkbox(name: impl Display, label: impl Display) -> Self {
        Self::new(Control::Checkbox, name, label).value("on")
    }

    pub fn value(mut self, value: impl Display) -> Self {
        self.value = value.to_string();
        self
    }

    pub fn option(mut self, value: impl Display, label: impl Display) -> Self {
        self.options.push((value.to_string(), label.to_string()));
        self
    }

    /// Options that are their own labels.
    pub fn options(self, values: impl IntoIterator<Item: Display>) -> Self {
        (values.into_iter()).fold(self, |field, value| field.option(&value, &value))
    }

    /// What a text input offers, although it takes anything.
    pub fn suggest(self, values: &[String]) -> Self {
        let list = (!values.is_empty()).then(|| format!("likely-{}", self.name));
        self.options(values).attribute("list", list)
    }

    /// Like [`Self::value`]. A value that is no option becomes one, so that it is not lost.
    pub fn keeping(self, value: &str) -> Self {
        match value.is_empty() {
            true => self,
            false => self.offering(value).value(value),
        }
    }

    /// Each becomes an option, if it is none.
    pub fn ticked(self, ticked: Vec<String>) -> Self {
        let field = (ticked.iter()).fold(self, |field, value| field.offering(value));
        Self { ticked, ..field }
    }

    fn offering(self, value: &str) -> Self {
        match self.options.iter().any(|(other, _)| other == value) {
            true => self,
            false => self.option(value, value),
        }
    }

    /// Such as `min`.
    pub fn attribute(mut self, name: &'static str, value: Option<impl Display>) -> Self {
        (self.attributes).extend(value.map(|value| (name, value.to_string())));
        self
    }

    pub fn hint(mut self, hint: impl Display) -> Self {
        self.hint = hint.to_string();
        self
    }

    /// An empty one is none.
    pub fn error(mut self, error: impl Display) -> Self {
        self.error = error.to_string();
        self
    }

    pub fn placeholder(mut self, placeholder: impl Display) -> Self {
        self.placeholder = placeholder.to_string();
        self
    }

    pub fn autocomplete(mut self, kind: &'static str) -> Self {
        self.autocomplete = kind;
        self
    }

    pub fn required(mut self) -> Self {
        self.required = true;
        self
    }

    pub fn checked(mut self, checked: impl std::borrow::Borrow<bool>) -> Self {
        self.checked = *checked.borrow();
        self
    }
}

impl HtmlSafe for Field {}

/// Belongs in every form that is posted.
pub fn csrf() -> Html {
    #[derive(Template)]
    #[template(
        ext = "html",
        source = r#"<input type="hidden" name="{{ PROOF_FIELD }}" value="{{ self.0 }}">"#
    )]
    struct Proof<'a>(&'a str);

    let reader = Reader::current();
    (reader.session.iter())
        .map(|session| Html::of(&Proof(&session.proof)))
        .collect()
}

/// The input `q`, for a `GET` form. `f` goes to it.
pub fn search(label: impl Display) -> Html {
    #[derive(Template)]
    #[template(path = "ui/search.html")]
    struct Search<'a> {
        label: &'a dyn Display,
        value: &'a str,
    }

    let query = Fields::of_query(&Reader::current().uri);
    Html::of(&Search {
        label: &label,
        value: query.raw("q").unwrap_or_default(),
    })
}

/// Whether each word that was searched for is in one of the texts, whatever its case.
pub fn matches<'a>(query: Option<&str>, texts: impl IntoIterator<Item = &'a str>) -> bool {
    query.is_none_or(|query| {
        let all = Vec::from_iter(texts).join(" ").to_lowercase();
        (query.to_lowercase().split_whitespace()).all(|word| all.contains(word))
    })
}
