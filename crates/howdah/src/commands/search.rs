//! `howdah search` and `howdah match`.

use std::ffi::OsString;

use howdah_model::ClusterName;
use howdah_model::query::{InvalidQuery, Query};
use howdah_protocol::directory::{MatchRequest, ResourceName};
use howdah_protocol::error::Problem;
use howdah_protocol::search::SearchRequest;

use crate::terminal::Terminal;
use crate::{Exit, Result, connect, view};

#[derive(clap::Args)]
pub(crate) struct Search {
    /// Conditions and free text, as in 'type:host disk=ssd cores>=16 -rack:/r2'. With none, everything is found
    #[arg(value_name = "QUERY")]
    words: Vec<String>,
    /// Only resources of these types
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,
    /// Count the values of these keys among all that are found. `has` counts plain tags
    #[arg(
        long = "facet",
        alias = "facets",
        value_name = "KEY",
        value_delimiter = ','
    )]
    facets: Vec<String>,
    /// How many values to give of each facet
    #[arg(long, value_name = "COUNT", default_value_t = 10)]
    facet_limit: usize,
    /// Order by these keys, as in -cores,name, where - puts the greatest first [default: relevance]
    #[arg(long, value_name = "KEYS")]
    sort: Option<String>,
    /// How many to show. With 0 they are only counted
    #[arg(long, value_name = "COUNT", default_value_t = 25)]
    limit: usize,
    /// How many to skip
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    offset: usize,
}

#[derive(clap::Args)]
pub(crate) struct Match {
    /// A query such as 'disk=ssd cores>=16', or Nova's strings, as in '{cores: ">= 16"}'
    #[arg(value_name = "REQUIREMENT", required_unless_present = "resource")]
    words: Vec<String>,
    /// Take the requirement from the extra specs of a resource, such as a flavor
    #[arg(long = "for", value_name = "TYPE/ID")]
    resource: Option<ResourceName>,
    /// Look only in this cluster
    #[arg(long, value_name = "NAME")]
    cluster: Option<ClusterName>,
    /// Exit with 4 if no host fits
    #[arg(long)]
    check: bool,
}

impl Search {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let request = SearchRequest {
            query: joined(&self.words),
            types: self.types,
            sort: self.sort.unwrap_or_default(),
            offset: self.offset,
            limit: self.limit,
            facets: self.facets,
            facet_limit: self.facet_limit,
        };
        let Some(query) = parse(&request.query, terminal) else {
            return Ok(Exit::Failed);
        };
        let source_token = connect::source_token();
        let results = connect::to_running_server()?.search(&request, source_token.as_deref())?;
        terminal.result(&results, &view::search::results(&results, &request, &query))?;
        Ok(warn(&results.warnings, terminal))
    }
}

impl Match {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let text = joined(&self.words);
        if !text.starts_with('{') && parse(&text, terminal).is_none() {
            return Ok(Exit::Failed);
        }
        let request = MatchRequest {
            requirement: (!text.is_empty()).then(|| text.into()),
            resource: self.resource,
            cluster: self.cluster,
        };
        let (client, source_token) = (connect::to_running_server()?, connect::source_token());
        let matches = client.match_hosts(&request, source_token.as_deref())?;
        terminal.result(&matches, &view::search::matches(&matches))?;
        let exit = warn(&matches.warnings, terminal);
        Ok(
            match self.check && matches.hosts.iter().all(|host| !host.fits) {
                true => Exit::CheckFailed,
                false => exit,
            },
        )
    }
}

/// Absent once its mistake has been shown.
pub(super) fn parse(text: &str, terminal: &Terminal) -> Option<Query> {
    let show = |mistake: InvalidQuery| {
        terminal.error(Problem::new("invalid-request", mistake.to_string()));
        terminal.progress(&view::search::caret(text, mistake.column));
    };
    text.parse().map_err(show).ok()
}

pub(super) fn warn(warnings: &[String], terminal: &Terminal) -> Exit {
    for warning in warnings {
        terminal.warn(&Problem::new("doubtful", warning));
    }
    match warnings {
        [] => Exit::Done,
        _ => Exit::DoneWithWarnings,
    }
}

fn joined(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| word.trim())).join(" ")
}

/// In a query `-rack:/r2` is a word, and options may still follow it. The parser of arguments
/// allows only one of the two, so such a word gets a space before it.
pub(crate) fn shield_negations(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    const SHORT_OPTIONS: [&str; 6] = ["-h", "-o", "-ojson", "-otext", "-o=json", "-o=text"];

    let mut arguments = Vec::from_iter(arguments);
    let is_command = |word: &OsString| {
        !word.as_encoded_bytes().starts_with(b"-") && word != "json" && word != "text"
    };
    let mut words = (arguments.iter_mut().skip(1)).skip_while(|word| !is_command(word));
    if words
        .next()
        .is_some_and(|command| *command == "search" || *command == "match")
    {
        for word in words {
            if let Some(text) = word.to_str()
                && text.starts_with('-')
                && !text.starts_with("--")
                && !SHORT_OPTIONS.contains(&text)
            {
                *word = format!(" {text}").into();
            }
        }
    }
    arguments
}
