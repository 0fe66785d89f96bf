//! The fields of a namespace, and of each kind of part.

use super::inputs::Input;
use super::inputs::Kind::{self, Choice, Flag, Name, Prose, Text, Title, Value, Values};
use crate::prelude::*;

/// No key of a definition file: it stands for the property's place in its object's `required`.
pub(super) const NEEDED: &str = "neededByItsObject";

fn choice<'a>(options: impl IntoIterator<Item = (&'a str, &'a str)>) -> Kind {
    let owned = |(value, label): (&str, &str)| (value.to_owned(), label.to_owned());
    Choice(options.into_iter().map(owned).collect())
}

fn description() -> Input {
    Input::new("description", Prose, t("Description", "说明"))
}

#[rustfmt::skip]
pub(super) fn namespace(owners: &[String], may_publish: bool) -> Vec<Input> {
    let private = ("private", t("Private to its project", "仅所属项目"));
    let public = may_publish.then(|| ("public", t("Public", "公开")));
    let owners = owners.iter().map(|name| (name.as_str(), name.as_str()));
    vec![
        Input::new("namespace", Name(Vec::new()), t("Name", "名称"))
            .hint(t("Such as `Acme::Storage`.", "例如 `Acme::Storage`。")),
        Input::new("display_name", Text, t("Display name", "显示名称")),
        description(),
        Input::new("visibility", choice(public.into_iter().chain([private])), t("Visibility", "可见性"))
            .hint(t("A private one applies only to its project's resources.", "私有命名空间仅适用于所属项目的资源。")),
        Input::new("owner", choice(owners), t("Project", "项目")),
        Input::new("protected", Flag, t("Protect it and its parts from deletion", "保护它及其内容不被删除")),
    ]
}

#[rustfmt::skip]
pub(super) fn property(is_in_an_object: bool) -> Vec<Input> {
    let simple = [
        ("string", t("Text", "文本")),
        ("integer", t("Integer", "整数")),
        ("number", t("Number", "数字")),
        ("boolean", t("True or false", "布尔值")),
    ];
    let compound = [("array", t("List", "列表")), ("object", t("JSON object", "JSON 对象"))];
    let any = [("", t("Any", "任意"))];
    let lines = t("One on each line. With none, any is allowed.", "每行一个。留空则不限。");
    let mut inputs = vec![
        Input::new("name", Name(Vec::new()), t("Key", "键"))
            .hint(t("Without a prefix.", "不含前缀。")),
        Input::new("title", Title, t("Title", "标题")),
        description(),
        Input::new("type", choice(simple.into_iter().chain(compound)), t("Type", "类型")),
        Input::new("default", Value, t("Default", "默认值"))
            .hint(t("Forms show it, and never write it unasked.", "仅在表单中提示，不会自动写入。")),
        Input::new("enum", Values, t("Allowed values", "允许的值")).hint(lines).only_for("string integer number"),
        Input::new("minimum", Text, t("Minimum", "最小值")).only_for("integer number"),
        Input::new("maximum", Text, t("Maximum", "最大值")).only_for("integer number"),
        Input::new("minLength", Text, t("Fewest characters", "最少字符数")).only_for("string"),
        Input::new("maxLength", Text, t("Most characters", "最多字符数")).only_for("string"),
        Input::new("pattern", Text, t("Pattern", "正则表达式")).only_for("string")
            .hint(t("A regular expression, such as `^[a-z]+$`.", "例如 `^[a-z]+$`。")),
        Input::new("items.type", choice(any.into_iter().chain(simple)), t("Type of each item", "元素类型")).only_for("array"),
        Input::new("items.enum", Values, t("Allowed items", "允许的元素")).hint(lines).only_for("array"),
        Input::new("minItems", Text, t("Fewest items", "最少元素数")).only_for("array"),
        Input::new("maxItems", Text, t("Most items", "最多元素数")).only_for("array"),
        Input::new("uniqueItems", Flag, t("No item twice", "元素不可重复")).only_for("array"),
        Input::new("readonly", Flag, t("Only an agent or a service sets it", "仅由代理或服务设置")),
    ];
    let needed = Input::new(NEEDED, Flag, t("Its object requires it", "所属对象必须包含此属性"));
    inputs.extend(is_in_an_object.then_some(needed));
    inputs
}

pub(super) fn object() -> Vec<Input> {
    let hint = t(
        "It is no part of its keys. Its properties are added on the namespace's page.",
        "名称不是键的一部分。其属性在命名空间页面添加。",
    );
    vec![
        Input::new("name", Name(Vec::new()), t("Name", "名称")).hint(hint),
        description(),
    ]
}

pub(super) fn tag() -> Vec<Input> {
    vec![Input::new("name", Name(Vec::new()), t("Name", "名称"))]
}

#[rustfmt::skip]
pub(super) fn association(known_types: Vec<String>) -> Vec<Input> {
    vec![
        Input::new("name", Name(known_types), t("Type of resource", "资源类型"))
            .hint(t("Such as `Howdah::Host` or `Howdah::Service`.", "例如 `Howdah::Host` 或 `Howdah::Service`。")),
        Input::new("prefix", Text, t("Prefix", "前缀"))
            .hint(t("It goes before each property's key, as in `acme:`.", "加在每个属性的键之前，例如 `acme:`。")),
        Input::new("properties_target", Text, t("Target", "目标"))
            .hint(t("Only for a resource with several sets of metadata.", "仅用于具有多组元数据的资源。")),
    ]
}
