//! `howdah console`.

use howdah_client::Client;
use howdah_protocol::account::LOGIN_PAGE;
use serde::Serialize;

use crate::terminal::Terminal;
use crate::{Exit, Result, connect};

#[derive(clap::Args)]
pub(crate) struct Console;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Link {
    pub url: String,
    expires_at: i64,
}

impl Console {
    pub(crate) fn run(self, terminal: &Terminal) -> Result<Exit> {
        let link = login_link(&connect::starting_server(terminal, &[])?)?;
        terminal.say("This link logs you in. It works once, within 10 minutes.");
        terminal.verbatim(&link, &format!("{}\n", link.url))?;
        Ok(Exit::Done)
    }
}

pub(super) fn login_link(client: &Client) -> Result<Link> {
    let issued = client.create_ticket()?;
    Ok(Link {
        url: format!(
            "{}{LOGIN_PAGE}?ticket={}",
            client.url(),
            issued.ticket.expose()
        ),
        expires_at: issued.expires_at,
    })
}
