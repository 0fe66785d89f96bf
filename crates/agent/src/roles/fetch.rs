//! Gets the whole of a role's answer, where a probe only looks for a text in it.

use std::net::SocketAddr;
use std::time::Duration;

use howdah_model::RoleId;
use howdah_protocol::measure::Source;
use howdah_protocol::role::{Check, RoleState};
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::TcpStream;

use super::probe::{MAX_ANSWER_BYTES, prepare_beside, request, url_of, within};
use super::{Role, Roles};
use crate::command;
use crate::error::describe;
use crate::host::Host;
use crate::process::ProcessId;

const PATIENCE: Duration = Duration::from_secs(5);

impl Roles {
    /// The own process of each role that has one.
    pub(crate) fn founders(&self) -> Vec<(RoleId, ProcessId)> {
        let reports = self.reports().into_iter();
        (reports.filter_map(|report| Some((report.key.id, ProcessId::of(report.pid?)?)))).collect()
    }
}

impl Role {
    /// Absent unless the role runs.
    pub(crate) async fn fetch(
        &self,
        host: &Host,
        source: &Source,
    ) -> Option<Result<String, String>> {
        let is_due = source.is_pod || self.report().state == RoleState::Running;
        let answer = is_due.then(|| self.answer(host, source))?.await;
        Some(answer.and_then(|text| match &source.from {
            Check::Tcp {
                expect: Some(wanted),
                ..
            }
            | Check::Http {
                expect: Some(wanted),
                ..
            } if !text.contains(wanted) => Err(format!("the answer does not hold `{wanted}`")),
            _ => Ok(text),
        }))
    }

    async fn answer(&self, host: &Host, source: &Source) -> Result<String, String> {
        let bytes = match &source.from {
            Check::Tcp { port, send, .. } => {
                let address = self.own_address(source, *port)?;
                within(
                    PATIENCE,
                    &address.to_string(),
                    tcp(address, send.as_deref()),
                )
                .await?
            }
            Check::Http {
                port, path, https, ..
            } => {
                let url = url_of(self.own_address(source, *port)?, path, *https);
                within(PATIENCE, &url, http(&host.probe_client, &url)).await?
            }
            Check::Exec(command) => {
                let process = prepare_beside(&self.supervision, command)?;
                return command::output_of(process, PATIENCE).await;
            }
        };
        if bytes.len() > MAX_ANSWER_BYTES {
            return Err(format!("its answer is over {} MiB", MAX_ANSWER_BYTES >> 20));
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// A port may have been changed in the settings, and be another program's until a restart.
    fn own_address(&self, source: &Source, port: u16) -> Result<SocketAddr, String> {
        let address = SocketAddr::new(source.address, port);
        if let Some(status) = self
            .supervision
            .status()
            .map_err(|error| describe(&error))?
        {
            let mut known = self.metric_ports.borrow_mut();
            let ownership = known.entry(port).or_default();
            ownership.check(address, &status.supervisor)?;
        }
        Ok(address)
    }
}

/// The role must end its answer by closing the connection.
async fn tcp(address: SocketAddr, send: Option<&str>) -> Result<Vec<u8>, String> {
    let exchange = async {
        let mut stream = TcpStream::connect(address).await?;
        stream
            .write_all(send.unwrap_or_default().as_bytes())
            .await?;
        let (mut answer, mut limited) = (Vec::new(), stream.take(MAX_ANSWER_BYTES as u64 + 1));
        limited.read_to_end(&mut answer).await.map(|_| answer)
    };
    exchange.await.map_err(|error| error.to_string())
}

async fn http(client: &reqwest::Client, url: &str) -> Result<Vec<u8>, String> {
    let (mut response, mut answer) = (request(client, url).await?, Vec::new());
    let failed = |error: reqwest::Error| describe(&error.without_url());
    while answer.len() <= MAX_ANSWER_BYTES
        && let Some(piece) = response.chunk().await.map_err(failed)?
    {
        answer.extend(piece);
    }
    Ok(answer)
}
