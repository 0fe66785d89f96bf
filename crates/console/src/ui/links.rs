//! URLs of the console.

use std::fmt::Display;

use askama::Template;
use axum::response::Redirect;
use howdah_model::{ClusterName, HostName, Sid};
use howdah_protocol::plan::Submitted;
use howdah_protocol::status::{RoleStatus, ServiceStatus};

use super::Html;
use crate::fields::Fields;
use crate::reader::Reader;

/// Leaves out the parameters that are empty.
pub fn url<'a>(path: &str, query: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(query.into_iter().filter(|(_, value)| !value.is_empty()))
        .finish();
    match query.is_empty() {
        true => path.to_owned(),
        false => format!("{path}?{query}"),
    }
}

/// This page, with one parameter changed. That gives another list, so it starts at the top.
pub fn with_query(name: &str, value: impl Display) -> String {
    let (reader, value) = (Reader::current(), value.to_string());
    let query = Fields::of_query(&reader.uri);
    let others = (query.pairs()).filter(|(key, _)| ![name, "page", "before"].contains(key));
    url(reader.uri.path(), others.chain([(name, value.as_str())]))
}

pub fn service_url(cluster: &ClusterName, service: &Sid) -> String {
    format!("/console/services/{service}?cluster={cluster}")
}

pub fn role_url(service: &ServiceStatus, role: &RoleStatus) -> String {
    let ServiceStatus { cluster, name, .. } = service;
    format!(
        "/console/services/{name}/roles/{}?cluster={cluster}",
        role.id
    )
}

pub fn host_url(host: &HostName) -> String {
    format!("/console/hosts/{host}")
}

pub fn link(label: impl Display, href: impl Display) -> Html {
    #[derive(Template)]
    #[template(ext = "html", source = r#"<a href="{{ self.1 }}">{{ self.0 }}</a>"#)]
    struct Link(String, String);

    Html::of(&Link(label.to_string(), href.to_string()))
}

pub fn link_button(label: impl Display, href: impl Display) -> Html {
    #[derive(Template)]
    #[template(
        ext = "html",
        source = r#"<a class="button" href="{{ self.1 }}">{{ self.0 }}</a>"#
    )]
    struct Button(String, String);

    Html::of(&Button(label.to_string(), href.to_string()))
}

/// Leads to a change's job, or to the overview if no host had anything to do.
pub fn after(cluster: &ClusterName, submitted: Submitted) -> Redirect {
    match submitted.job {
        Some(job) => Redirect::to(&format!("/console/jobs/{}", job.id)),
        None => Redirect::to(&format!("/console?cluster={cluster}&done=1")),
    }
}
