//! The components that pages are made of. Each takes text, and escapes it.

mod badge;
mod chart;
mod command;
mod diff;
mod field;
mod html;
mod links;
mod navigation;
mod notice;
mod paging;
mod plan;
mod query;
mod time;
mod words;

pub use howdah_protocol::job::stage_title;
pub use howdah_protocol::metrics::Unit;

pub use self::badge::{Badged, Tone, badge};
pub use self::chart::{Chart, meter, spans};
pub use self::command::Command;
pub use self::diff::diff;
pub use self::field::{Field, csrf, matches, search};
pub use self::html::Html;
pub use self::links::{after, host_url, link, link_button, role_url, service_url, url, with_query};
pub use self::navigation::{Steps, Tabs};
pub use self::notice::{Empty, diagnostics, mistakes_about, notice, problem, prose};
pub(crate) use self::paging::paged;
pub use self::paging::{Pager, ROWS};
pub use self::plan::plan;
pub use self::query::{query_mistake, search_url, spelled};
pub use self::time::{Moment, duration, now};
pub use self::words::{count, some_of};
