//! Reading and searching the logs of roles, which stay where they are written.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use howdah_access::Principal;
use howdah_model::{RoleId, suggestion};
use howdah_planner::{ClusterState, Instance, Service};
use howdah_protocol::error::Problem;
use howdah_protocol::link::RoleLog;
use howdah_protocol::log::{DEFAULT_TAIL, LineFilter, LogPage, LogQuery, RoleLine};
use howdah_protocol::metrics::{Gap, Subject};
use howdah_protocol::runtime::LogRequest;
use tokio::time::timeout;

use crate::runtimes::place_of;
use crate::{Control, Error, Result, ServiceName};

/// Each can answer with 1 MiB.
const ROLES_AT_ONCE: usize = 16;
const FULL_PAGE_BYTES: usize = 4 << 20;
const PATIENCE: Duration = Duration::from_secs(15);
/// Kubernetes cannot search, so the server does, in this many of a pod's last lines.
const POD_LINES_SEARCHED: usize = 5000;

#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub state: &'a ClusterState,
    pub service: &'a Service,
    pub instance: &'a Instance,
}

impl Control {
    /// What a role has logged after `cursor`, or with no cursor its last `tail` lines.
    pub async fn role_log(
        &self,
        principal: &Principal,
        name: &ServiceName,
        role: RoleId,
        tail: usize,
        cursor: Option<String>,
    ) -> Result<RoleLog> {
        let (cluster, service) = self.find_service(principal, name).await?;
        let mut sources = self.sources_in(&cluster.state).await?.into_iter();
        let source = sources.find(|it| it.service.sid == service.sid && it.instance.id == role);
        let source = source.ok_or_else(|| {
            let message = format!("{} has no role with id {role}", service.sid);
            Error::refused("not-found", message, None)
        })?;
        self.read_log(source, tail, cursor, &LineFilter::default())
            .await
    }

    /// A log that cannot be read is a gap in the page, and hides no other.
    pub async fn logs(&self, principal: &Principal, query: LogQuery) -> Result<LogPage> {
        let filter = query.filter().map_err(|why| {
            Error::refused(
                "invalid-request",
                format!("the search is not valid: {why}"),
                None,
            )
        })?;
        let clusters = match query.service.clone() {
            Some(sid) => {
                let cluster = query.cluster.clone();
                vec![
                    self.find_service(principal, &ServiceName { cluster, sid })
                        .await?
                        .0,
                ]
            }
            None => {
                self.visible_clusters(principal, query.cluster.as_ref())
                    .await?
            }
        };
        let mut sources = Vec::new();
        for cluster in &clusters {
            sources.append(&mut self.sources_in(&cluster.state).await?);
        }
        let sources = choose(sources, &query)?;
        let tail = query.tail.unwrap_or(DEFAULT_TAIL);

        let (mut cursor, mut gaps, mut lines, mut bytes) = (query.cursor, vec![], vec![], 0);
        let unread = sources.get(cursor.next..).unwrap_or_default();
        for batch in unread.chunks(ROLES_AT_ONCE) {
            if bytes >= FULL_PAGE_BYTES {
                break;
            }
            let readings = Vec::from_iter(batch.iter().map(|source| {
                let position = cursor.positions.get(&source.key()).cloned();
                self.read_log(*source, tail, position, &filter)
            }));
            for (source, reading) in batch.iter().zip(join_all(readings).await) {
                match reading {
                    Ok(log) => {
                        cursor.positions.insert(source.key(), log.cursor);
                        bytes += log.lines.iter().map(String::len).sum::<usize>();
                        lines.extend(source.timed(log.lines));
                    }
                    Err(error) => gaps.push(source.gap(error)),
                }
            }
            cursor.next += batch.len();
        }
        let more = cursor.next < sources.len();
        cursor.next = if more { cursor.next } else { 0 };
        lines.sort_by_key(|(time, _)| *time);
        Ok(LogPage {
            lines: lines.into_iter().map(|(_, line)| line).collect(),
            gaps,
            roles: sources.len(),
            more,
            cursor,
        })
    }

    /// A role that is leaving has a log until its host has removed it.
    pub(crate) async fn sources_in<'a>(&self, state: &'a ClusterState) -> Result<Vec<Source<'a>>> {
        let reports = self.reports_on_leaving(state).await?;
        let former = state.former_instances();
        let leaving = former.filter(|(_, instance)| reports.contains_key(&instance.id));
        let roles = state.instances().chain(leaving);
        Ok(Vec::from_iter(roles.map(|(service, instance)| Source {
            state,
            service,
            instance,
        })))
    }

    pub(crate) async fn read_log(
        &self,
        source: Source<'_>,
        tail: usize,
        cursor: Option<String>,
        filter: &LineFilter,
    ) -> Result<RoleLog> {
        let Source {
            state,
            service,
            instance,
        } = source;
        let kept = if cursor.is_some() { usize::MAX } else { tail };
        let is_pod = instance.pod.is_some();
        let request = LogRequest {
            tail: match is_pod && !filter.passes_all() {
                true => POD_LINES_SEARCHED,
                false => tail,
            },
            cursor,
            patterns: filter.patterns(),
        };
        let runtime = self.runtimes.of(state, service, instance)?;
        let reading = timeout(PATIENCE, runtime.log(place_of(service, instance), request));
        let mut log = reading.await.map_err(|_| {
            let message = format!("no answer came within {} s", PATIENCE.as_secs());
            Error::refused("unavailable", message, None)
        })??;
        // No supervisor stands between a pod and its log. A search must not find a secret either.
        if is_pod && !log.lines.is_empty() {
            let packs = self.records.packs(state).await?;
            let secrets = howdah_planner::secrets_in_reach(state, &packs, service);
            (log.lines.iter_mut()).for_each(|line| *line = secrets.redact(line));
        }
        log.lines.retain(|line| filter.passes(line));
        log.lines.drain(..log.lines.len().saturating_sub(kept));
        Ok(log)
    }
}

impl Source<'_> {
    fn key(&self) -> String {
        format!("{}/{}", self.state.name, self.instance.id)
    }

    /// A line's time is the latest so far, so that a stack trace stays with its message.
    fn timed(&self, lines: Vec<String>) -> impl Iterator<Item = (u64, RoleLine)> {
        let mut latest = 0;
        lines.into_iter().map(move |text| {
            latest = latest.max(time_of(&text).unwrap_or(0));
            let line = RoleLine {
                cluster: self.state.name.clone(),
                service: self.service.sid.clone(),
                host: self.instance.host.clone(),
                role_type: self.instance.role_type.clone(),
                id: self.instance.id,
                text,
            };
            (latest, line)
        })
    }

    fn gap(&self, error: Error) -> Gap {
        let Problem { message, hint, .. } = error.into();
        Gap {
            subject: Subject {
                cluster: self.state.name.clone(),
                service: Some(self.service.sid.clone()),
                role: Some(self.instance.role_type.clone()),
                host: Some(self.instance.host.clone()),
                id: Some(self.instance.id),
                mount: None,
            },
            reason: Vec::from_iter([message].into_iter().chain(hint)).join("; "),
        }
    }
}

fn choose<'a>(mut sources: Vec<Source<'a>>, query: &LogQuery) -> Result<Vec<Source<'a>>> {
    sources.retain(|it| {
        query
            .service
            .as_ref()
            .is_none_or(|sid| *sid == it.service.sid)
    });
    let missing = |what: String, hint: Option<String>| {
        let message = match &query.service {
            Some(sid) => format!("{sid} has no {what}"),
            None => format!("there is no {what}"),
        };
        Err(Error::refused("not-found", message, hint))
    };
    if let Some(role) = &query.role {
        let known = BTreeSet::from_iter(sources.iter().map(|it| &it.instance.role_type));
        if !known.contains(role) {
            return missing(format!("role `{role}`"), suggestion(role.as_str(), known));
        }
        sources.retain(|it| it.instance.role_type == *role);
    }
    if let Some(host) = &query.host {
        let known = BTreeSet::from_iter(sources.iter().map(|it| &it.instance.host));
        sources.retain(|it| it.instance.host.matches(host.as_str()));
        if sources.is_empty() {
            let role = query.role.as_ref().map_or("role", |role| role.as_str());
            return missing(
                format!("{role} on `{host}`"),
                suggestion(host.as_str(), known),
            );
        }
    }
    Ok(sources)
}

/// The digits of a time such as `2026-01-31 12:00:00,123` that starts a line, perhaps after `[`.
/// Its zone is ignored, since the hosts of a cluster share one.
fn time_of(line: &str) -> Option<u64> {
    const SHAPE: &[u8] = b"0000-00-00 00:00:00.000";
    const TO_THE_SECOND: usize = 19;

    let mut bytes = line.strip_prefix('[').unwrap_or(line).bytes().fuse();
    let (mut time, mut fits) = (0, true);
    for (position, expected) in SHAPE.iter().enumerate() {
        let found = bytes.next().unwrap_or(0);
        fits &= match expected {
            b'0' => found.is_ascii_digit(),
            b'.' => b".,".contains(&found),
            _ => b"-/ T:".contains(&found),
        };
        if !fits && position < TO_THE_SECOND {
            return None;
        }
        if *expected == b'0' {
            time = time * 10 + if fits { u64::from(found - b'0') } else { 0 };
        }
    }
    Some(time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_times_are_understood() {
        for (line, time) in [
            ("2026-01-31 12:00:59,123 INFO x", Some(20260131120059123)),
            ("[2026-01-31T12:00:59.5Z] x", Some(20260131120059500)),
            ("2026/01/31 12:00:59 x 123", Some(20260131120059000)),
            ("2026-01-31 12:00:59 123 x", Some(20260131120059000)),
            ("2026-01-31 12:00", None),
            ("\tat org.example.Main", None),
        ] {
            assert_eq!(time_of(line), time, "{line}");
        }
    }
}
