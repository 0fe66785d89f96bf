//! The support bundle. It holds no rendered file, and everything in it is scrubbed once more.

use std::collections::BTreeMap;

use howdah_access::{Action, Operation, Principal, Resource, authorize};
use howdah_engine::MAX_PAGE;
use howdah_model::{ClusterName, Health, JobId, MASK, Redactor};
use howdah_planner::secrets_in_reach;
use howdah_protocol::alert::AlertFilter;
use howdah_protocol::doctor::SupportBundle;
use howdah_protocol::error::Problem;
use howdah_protocol::job::{LogLine, RunState};
use howdah_protocol::log::LineFilter;
use regex::Regex;
use serde_json::{Value, json};

use crate::records::Cluster;
use crate::{Control, Error, Result};

const JOBS: u32 = 20;
const LOG_LINES: usize = 1000;
/// For each cluster. Roles that are not healthy come first.
const LOG_BYTES: usize = 8 << 20;
const MOST_LOGS: usize = 200;

impl Control {
    /// It holds each cluster's file, so it takes the right to export that.
    pub async fn support_bundle(
        &self,
        principal: &Principal,
        only: Option<&ClusterName>,
    ) -> Result<SupportBundle> {
        let clusters = self.visible_clusters(principal, only).await?;
        let mut scrubber = Scrubber::default();
        let mut files = BTreeMap::new();
        for cluster in &clusters {
            let operation = Operation::new("cluster.support", Action::Change, cluster.resource());
            let gathering = self.gather(principal, cluster);
            let own = self.access.perform(principal, operation, gathering).await?;
            let name = &cluster.state.name;
            files.extend(
                own.into_iter()
                    .map(|(path, content)| (format!("clusters/{name}/{path}"), content)),
            );
            let packs = self.records.packs(&cluster.state).await?;
            for service in &cluster.state.services {
                let secrets = secrets_in_reach(&cluster.state, &packs, service);
                scrubber.known = scrubber.known.union(&secrets);
            }
        }
        let mut server = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "storeFormat": howdah_store::FORMAT_VERSION,
            "time": howdah_store::now(),
            "hosts": self.hosts(principal).await?,
        });
        if authorize(principal, Action::ManageServer, &Resource::Server).is_ok() {
            server["receivers"] = json!(self.receivers(principal).await?);
        }
        files.insert("server.json".to_owned(), server);

        let mut diagnosis = self.diagnose(principal, only).await?;
        let texts = diagnosis.ailments.iter_mut().flat_map(|ailment| {
            [&mut ailment.problem, &mut ailment.fix]
                .into_iter()
                .chain(&mut ailment.evidence)
        });
        texts
            .chain(&mut diagnosis.unchecked)
            .for_each(|text| scrubber.scrub(text));
        let written = files.into_iter().map(|(path, mut content)| {
            scrubber.scrub_all(&mut content);
            match content {
                Value::String(text) => (path, text),
                data => (path, format!("{data:#}\n")),
            }
        });
        Ok(SupportBundle {
            files: written.collect(),
            diagnosis,
        })
    }

    /// By path: a text, or data that is to be written as JSON.
    async fn gather(
        &self,
        principal: &Principal,
        cluster: &Cluster,
    ) -> Result<Vec<(String, Value)>> {
        let (state, name) = (&cluster.state, &cluster.state.name);
        let (services, hosts) = self.cluster_status(state).await?;
        let jobs = self.jobs(principal, Some(name), None, JOBS).await?;
        let filter = |closed| AlertFilter {
            cluster: Some(name.clone()),
            closed,
            ..AlertFilter::default()
        };
        let alerts = json!({
            "open": self.alerts(principal, &filter(false)).await?,
            "closed": self.alerts(principal, &filter(true)).await?,
            "rules": self.rules_in(state).await?,
            "silences": self.silences(principal, Some(name)).await?,
        });
        let mut files = vec![
            (
                "cluster.yaml".to_owned(),
                json!(self.export(principal, name).await?.text),
            ),
            (
                "status.json".to_owned(),
                json!({"services": services, "hosts": hosts}),
            ),
            ("alerts.json".to_owned(), alerts),
            ("jobs.json".to_owned(), json!(jobs)),
        ];

        let last_failed = jobs
            .iter()
            .skip(1)
            .find(|job| job.state == RunState::Failed);
        for id in Vec::from_iter(
            jobs.first()
                .into_iter()
                .chain(last_failed)
                .map(|job| job.id),
        ) {
            files.push((format!("jobs/{id}.json"), json!(self.engine.job(id).await?)));
            files.push((format!("jobs/{id}.log"), self.end_of_log(id).await?.into()));
        }

        let roles = services.iter().flat_map(|service| &service.roles);
        let health = BTreeMap::from_iter(roles.map(|role| (role.id, role.health)));
        let mut sources = self.sources_in(state).await?;
        sources.sort_by_key(|it| health.get(&it.instance.id) == Some(&Health::Healthy));
        let mut bytes = 0;
        for source in sources.into_iter().take(MOST_LOGS) {
            if bytes >= LOG_BYTES {
                break;
            }
            let log = self
                .read_log(source, LOG_LINES, None, &LineFilter::default())
                .await;
            let unread = |error: Error| format!("It cannot be read: {}", Problem::from(error));
            let text = log.map_or_else(unread, |log| log.lines.join("\n")) + "\n";
            bytes += text.len();
            let (sid, role) = (&source.service.sid, source.instance);
            let path = format!(
                "logs/{sid}/{}/{}-{}.log",
                role.host, role.role_type, role.id
            );
            files.push((path, text.into()));
        }
        Ok(files)
    }

    async fn end_of_log(&self, job: JobId) -> Result<String> {
        let mut lines: Vec<LogLine> = Vec::new();
        loop {
            let after = lines.last().map_or(0, |line| line.position);
            let page = self.engine.logs(job, None, after, MAX_PAGE).await?;
            if page.is_empty() {
                let written = |line: &LogLine| format!("task {}: {}\n", line.task, line.text);
                return Ok(lines.iter().map(written).collect());
            }
            lines.extend(page);
            lines.drain(..lines.len().saturating_sub(LOG_LINES));
        }
    }
}

/// Masks the secrets that Howdah knows, and whatever else is written as secrets usually are.
struct Scrubber {
    known: Redactor,
    /// What each matches after its first group is a secret.
    suspects: [Regex; 4],
}

impl Default for Scrubber {
    fn default() -> Self {
        let suspects = [
            r#"(?i)((?:passw(?:or)?d|passphrase|secret|token|credential|(?:access|api|private)[._-]?key)[\w.-]*["']?[ \t]*(?:[:=]|</name>\s*<value>)[ \t]*)\S.*"#,
            r"(?i)(authorization:[ \t]*)\S.*",
            r"(://[^\s/:@]*:)[^\s/]+@",
            r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]*",
        ];
        Self {
            known: Redactor::default(),
            suspects: suspects.map(|pattern| Regex::new(pattern).expect("the patterns are valid")),
        }
    }
}

impl Scrubber {
    fn scrub(&self, text: &mut String) {
        *text = self.known.redact(text);
        for suspect in &self.suspects {
            *text = suspect
                .replace_all(text, format!("${{1}}{MASK}"))
                .into_owned();
        }
    }

    /// String by string, so that JSON stays JSON.
    fn scrub_all(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.scrub(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_all(item)),
            Value::Object(fields) => fields.values_mut().for_each(|it| self.scrub_all(it)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_looks_like_a_secret_is_masked_though_nobody_declared_it() {
        for line in [
            "      fs.s3a.secret.key: hunter2",
            "PGPASSWORD=two hunter2",
            r#"{"apiKey": "hunter2"}"#,
            "<name>db.password</name>\n<value>hunter2</value>",
            "Authorization: Bearer hunter2",
            "connecting to postgres://app:p@hunter2@db1/main",
            "-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----",
        ] {
            let mut text = format!("before\n{line}\nhttp://db1:5432/after");
            Scrubber::default().scrub(&mut text);
            assert!(!text.contains("hunter2"), "{text}");
            assert!(
                text.starts_with("before\n") && text.ends_with("5432/after"),
                "{text}"
            );
        }
    }
}
