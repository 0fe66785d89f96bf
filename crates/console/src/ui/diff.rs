//! Unified diffs.

use askama::Template;
use howdah_protocol::plan::hunks;

use super::Html;

#[derive(Template)]
#[template(path = "ui/diff.html")]
struct Diff<'a> {
    text: &'a str,
}

pub fn diff(unified: impl AsRef<str>) -> Html {
    match hunks(unified.as_ref()) {
        "" => Html::default(),
        text => Html::of(&Diff { text }),
    }
}
