//! The stylesheet, the script and the icon, all inside the binary.

use std::sync::LazyLock;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;
use howdah_model::Digest;

use crate::Routes;

const ASSETS: [(&str, &str, &str); 3] = [
    (
        "console.css",
        "text/css; charset=utf-8",
        include_str!("../assets/console.css"),
    ),
    (
        "console.js",
        "text/javascript; charset=utf-8",
        include_str!("../assets/console.js"),
    ),
    (
        "icon.svg",
        "image/svg+xml",
        include_str!("../assets/icon.svg"),
    ),
];

/// It changes with the assets, so browsers may keep what they have.
pub(crate) fn url(name: &str) -> String {
    static VERSION: LazyLock<String> =
        LazyLock::new(|| Digest::of(ASSETS.map(|(.., text)| text).concat()).short());
    format!("/console/assets/{name}?v={}", *VERSION)
}

pub(crate) fn routes() -> Routes {
    let mut routes = Routes::new();
    for (name, kind, text) in ASSETS {
        let headers = [
            (CONTENT_TYPE, kind),
            (CACHE_CONTROL, "max-age=31536000, immutable"),
        ];
        routes = routes.route(&format!("/console/assets/{name}"), get((headers, text)));
    }
    routes
}
