//! Narrowing the wizard's hosts by their capabilities, and giving a role those that match.

use std::collections::BTreeSet;

use howdah_model::HostName;
use howdah_model::query::Query;
use howdah_protocol::search::SearchRequest;

use super::answers::{Answers, Step, host_patterns};
use super::placement::placement_field;
use super::{PATH, Wizard};
use crate::pages::hosts;
use crate::pages::search::facets::{self, both};
use crate::prelude::*;

const MOST_SUGGESTIONS: usize = 16;

/// Its buttons send the step's own form, so that no answer is lost.
#[derive(Template)]
#[template(path = "install/filter.html")]
pub(super) struct Filter {
    step: Step,
    text: String,
    mistake: Html,
    /// Absent unless there is a sound query.
    pub matching: Option<Vec<HostName>>,
    all: usize,
    suggestions: Vec<String>,
    /// The fields that can take the hosts, each with its label.
    targets: Vec<(String, String)>,
    target: String,
}

impl Filter {
    fn tally(&self, matching: &[HostName]) -> String {
        let (count, all) = (matching.len(), self.all);
        say!("{count} of {all} match", "{all} 台中有 {count} 台匹配")
    }
}

impl Wizard<'_> {
    fn filter_text(&self) -> String {
        let [typed, picked] = ["where", "narrow"].map(|it| self.fields.get(it).unwrap_or_default());
        both(typed, picked)
    }

    async fn matching(&self, text: &str, among: &[HostName]) -> Reply<Vec<HostName>> {
        let fitting: BTreeSet<HostName> = hosts::fitting(self.visit, text).await?;
        Ok((among.iter().filter(|host| fitting.contains(*host)).cloned()).collect())
    }

    /// Absent while nothing is known of the hosts, as of local ones that are yet to be made.
    pub(super) async fn filter(
        &self,
        step: Step,
        scope: Query,
        among: &[HostName],
        targets: Vec<(String, String)>,
    ) -> Reply<Option<Filter>> {
        let mut filter = Filter {
            step,
            text: self.filter_text(),
            mistake: Html::default(),
            matching: None,
            all: among.len(),
            suggestions: Vec::new(),
            targets,
            target: self.fields.get("target").unwrap_or_default().to_owned(),
        };
        let text = &filter.text;
        if let Err(mistake) = text.parse::<Query>() {
            filter.mistake = ui::query_mistake(text, &mistake);
            return Ok(Some(filter));
        }
        let request = SearchRequest {
            query: both(&format!("type=host {scope}"), text),
            limit: ui::ROWS,
            ..SearchRequest::default()
        };
        let directory = self.visit.control.directory();
        let found = match directory.search(&self.visit.seeker(), &request).await {
            Ok(found) if found.total == 0 && text.is_empty() => return Ok(None),
            Ok(found) => found,
            Err(error) => {
                filter.mistake = ui::problem(&Failure::from(error).into_problem());
                return Ok(Some(filter));
            }
        };
        if !text.is_empty() {
            filter.matching = Some(self.matching(text, among).await?);
        }
        let warnings = found.warnings.iter().filter(|_| !text.is_empty());
        filter.mistake = warnings.map(|it| ui::notice(Tone::Warn, it)).collect();
        let telling = facets::telling(self.visit, &request.query, &found.hits).await?;
        let conditions = telling.iter().flat_map(|facet| {
            (facet.values.iter()).map(move |it| facets::condition(facet, &it.value).to_string())
        });
        filter.suggestions = conditions.take(MOST_SUGGESTIONS).collect();
        Ok(Some(filter))
    }

    /// The URL of this step with the matching hosts in the chosen field. Absent if that was not
    /// asked for, or would leave it with none.
    pub(super) async fn assigned(&self) -> Reply<Option<String>> {
        let text = self.filter_text();
        let target = self.fields.get("assign").and(self.fields.get("target"));
        let Some(target) = target.filter(|_| text.parse::<Query>().is_ok()) else {
            return Ok(None);
        };
        let hosts = self.matching(&text, &self.open_to(target).await?).await?;
        if hosts.is_empty() {
            return Ok(None);
        }
        let kept = (self.fields.pairs()).filter(|(name, _)| ![target, "assign"].contains(name));
        let mut query = form_urlencoded::Serializer::new(String::new());
        (query.extend_pairs(kept)).append_pair(target, &host_patterns(&hosts));
        Ok(Some(format!("{PATH}?{}", query.finish())))
    }

    /// The hosts that a field may name.
    async fn open_to(&self, field: &str) -> Reply<Vec<HostName>> {
        if Step::of_field(field) == Some(Step::Hosts) {
            return self.free_hosts().await;
        }
        let Visit { control, user, .. } = self.visit;
        let request = Answers::read(self.fields, self.is_new_cluster).request;
        let proposal = (control.propose_install(user, request, language().of_packs())).await?;
        let mut hosts = proposal.hosts;
        for service in &proposal.services {
            for role in (service.roles.iter()).filter(|it| placement_field(service, it) == field) {
                hosts.retain(|host| !role.refused.contains_key(host));
            }
        }
        Ok(hosts)
    }
}
