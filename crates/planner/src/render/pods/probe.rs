//! A role's readiness probe, as the kubelet runs it.

use std::collections::BTreeMap;

use howdah_model::shell;
use howdah_pack as pack;
use howdah_protocol::role::{Check, Launch};
use serde_json::{Value, json};

use super::{launch_script, literal};
use crate::render::context::{Context, Fault, Rendering};

/// Holds a command that has a secret in it, which a manifest must not.
const SECRET_COMMAND: &str = "HOWDAH_PROBE";

impl Context<'_> {
    /// Null if the role has none.
    pub(super) fn pod_probe(
        &self,
        launch: Option<&Launch>,
        secret_env: &mut BTreeMap<String, String>,
    ) -> Rendering<Value> {
        let Some(declared) = &self.role.probe else {
            return Ok(Value::Null);
        };
        let mut probe = match (&declared.check, launch) {
            (pack::Check::Exec(arguments), None) => {
                let mut words = Vec::new();
                let mut is_public = true;
                for argument in arguments {
                    let word = self.role_text(argument)?;
                    is_public &= self.is_public_to_role(argument, &word);
                    words.push(word);
                }
                if !is_public {
                    secret_env.insert(SECRET_COMMAND.to_owned(), shell::words(&words));
                    let run = format!("eval \"exec ${SECRET_COMMAND}\"");
                    words = vec!["/bin/sh".to_owned(), "-c".to_owned(), run];
                }
                exec(&words)
            }
            _ => self.check_in_pod(declared, launch.is_some())?,
        };
        probe["initialDelaySeconds"] = json!(declared.initial_delay_seconds);
        probe["periodSeconds"] = json!(declared.period_seconds);
        probe["timeoutSeconds"] = json!(declared.timeout_seconds);
        probe["successThreshold"] = json!(declared.success_threshold);
        probe["failureThreshold"] = json!(declared.failure_threshold);
        Ok(probe)
    }

    fn check_in_pod(&self, declared: &pack::Probe, has_script: bool) -> Rendering<Value> {
        for template in declared.check.templates() {
            self.public_text(template)?;
        }
        let probe = self.probe(declared)?;
        let scripted = launch_script::probe(&probe, self.host.address);
        if scripted.is_some() && has_script {
            let script = self.launch_script_path().to_string_lossy().into_owned();
            return Ok(exec(&[
                "/bin/sh",
                &script,
                self.role.name.as_str(),
                "probe",
            ]));
        }
        match probe.check {
            Check::Tcp { port, .. } if scripted.is_none() => {
                Ok(json!({"tcpSocket": {"port": port}}))
            }
            Check::Http {
                port, path, https, ..
            } if scripted.is_none() => {
                let scheme = if https { "HTTPS" } else { "HTTP" };
                Ok(json!({"httpGet": {"port": port, "path": path.trim(), "scheme": scheme}}))
            }
            _ => Err(Fault::new(
                &self.role.place,
                "unsupported",
                format!(
                    "{} has no `command`, so its probe cannot `send` or `expect`",
                    self.role.name
                ),
                "use an `!<exec>` probe",
            )),
        }
    }
}

fn exec(words: &[impl AsRef<str>]) -> Value {
    let words = words.iter().map(|word| literal(word.as_ref()));
    json!({"exec": {"command": Vec::from_iter(words)}})
}
