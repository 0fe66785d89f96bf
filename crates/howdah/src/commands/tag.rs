//! `howdah tag`.

use howdah_model::cluster_file::expand_ranges;
use howdah_protocol::directory::{ResourceName, TagRequest};
use howdah_protocol::error::Problem;
use serde_json::{Value, json};

use super::search::{parse, warn};
use crate::terminal::Terminal;
use crate::{Exit, Result, connect, view};

/// A Chinese keyboard makes the second.
const EQUALS: [char; 2] = ['=', '＝'];

#[derive(clap::Subcommand)]
pub(crate) enum Tag {
    /// Show a resource's capabilities, and where each comes from
    Show {
        /// Such as host/node01, host-group/prod/big, cluster/prod, service/prod/hdfs1 or pack/HDFS/3.5.0
        #[arg(value_name = "TYPE/ID")]
        resource: ResourceName,
    },
    /// Put tags on resources: on all of them, or on none
    #[command(override_usage = "howdah tag set [OPTIONS] [TYPE/ID]... [KEY[=VALUE]]...")]
    Set {
        #[command(flatten)]
        words: Words,
        /// Remove all their other tags
        #[arg(long)]
        replace: bool,
    },
    /// Take tags off resources
    #[command(override_usage = "howdah tag unset [OPTIONS] [TYPE/ID]... <KEY>...")]
    Unset(Words),
}

#[derive(clap::Args)]
pub(crate) struct Words {
    /// Resources such as host/node01 or 'host/node[01-20]', and then the tags. A key that has a slash needs a `=` after it
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// The resources that this query finds
    #[arg(long = "where", value_name = "QUERY", allow_hyphen_values = true)]
    query: Option<String>,
}

impl Tag {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let request = match self {
            Self::Show { resource } => {
                let (client, token) = (connect::to_running_server()?, connect::source_token());
                let shown = client.resource(&resource, token.as_deref())?;
                terminal.result(&shown, &view::tag::resource(&shown))?;
                return Ok(Exit::Done);
            }
            Self::Set { words, replace } => TagRequest {
                replace,
                ..words.read()?
            },
            Self::Unset(words) => unsetting(words.read()?)?,
        };
        if (request.query.as_ref()).is_some_and(|query| parse(query, terminal).is_none()) {
            return Ok(Exit::Failed);
        }
        let tagged = connect::to_running_server()?.tag(&request)?;
        terminal.result(&tagged, &view::tag::tagged(&tagged, &request))?;
        Ok(warn(&tagged.warnings, terminal))
    }
}

impl Words {
    /// As a request to set the tags.
    fn read(self) -> Result<TagRequest> {
        let mut request = TagRequest {
            query: self.query,
            ..TagRequest::default()
        };
        let is_resource = |word: &&String| word.contains('/') && !word.contains(EQUALS);
        let count = self.words.iter().take_while(is_resource).count();
        let (resources, tags) = self.words.split_at(count);
        if let ([], [first, _, ..], None) = (resources, tags, &request.query)
            && !first.contains(EQUALS)
        {
            let hint = format!("write TYPE/ID; did you mean `host/{first}`?");
            return Err(invalid(format!("`{first}` names no resource")).with_hint(hint));
        }
        for word in resources {
            request.resources.extend(names_in(word)?);
        }
        if let Some(word) = tags.iter().find(is_resource) {
            let hint =
                format!("put resources first; for a plain tag of that name, write `{word}=`");
            return Err(invalid(format!("`{word}` comes after a tag")).with_hint(hint));
        }
        for word in tags {
            let (key, text) = word.split_once(EQUALS).unwrap_or((word.as_str(), ""));
            if key.is_empty() {
                let hint = "write KEY=VALUE with no spaces, as in `disk=ssd`".to_owned();
                return Err(invalid(format!("`{word}` has no key")).with_hint(hint));
            }
            let value = json!((!text.is_empty()).then_some(text));
            if request.set.insert(key.to_owned(), value).is_some() {
                return Err(invalid(format!("`{key}` is given twice")));
            }
        }
        Ok(request)
    }
}

/// The ids of other types may hold brackets of their own.
fn names_in(word: &str) -> Result<Vec<ResourceName>> {
    let name = word.parse::<ResourceName>();
    let name = name.map_err(|why| invalid(why.to_string()))?;
    if name.resource_type() != "host" {
        return Ok(vec![name]);
    }
    let hosts = expand_ranges(name.id()).map_err(invalid)?;
    Ok(hosts
        .iter()
        .map(|host| ResourceName::new("host", host))
        .collect())
}

fn unsetting(mut request: TagRequest) -> Result<TagRequest> {
    for (key, value) in std::mem::take(&mut request.set) {
        if value != Value::Null {
            return Err(invalid(format!("`unset` takes a key alone: write `{key}`")));
        }
        request.unset.push(key);
    }
    Ok(request)
}

fn invalid(message: String) -> Problem {
    Problem::new("invalid-request", message)
}
