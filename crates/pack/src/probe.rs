//! Readiness probes.

use howdah_model::yaml::Yaml;

use crate::Inline;
use crate::pack::unknown_tag;

#[derive(Debug)]
pub struct Probe {
    pub check: Check,
    pub initial_delay_seconds: u64,
    pub period_seconds: u64,
    pub timeout_seconds: u64,
    pub success_threshold: u32,
    pub failure_threshold: u32,
}

#[derive(Debug)]
pub enum Check {
    Tcp {
        port: Inline,
        send: Option<String>,
        expect: Option<String>,
    },
    Http {
        port: Inline,
        path: Option<Inline>,
        /// Gives one of [`Check::SCHEMES`].
        scheme: Option<Inline>,
        expect: Option<String>,
    },
    Exec(Vec<Inline>),
}

impl Probe {
    pub(crate) fn read(probe: Yaml<'_>) -> Option<Self> {
        let fields = probe.fields(&[
            "probe",
            "initialDelaySeconds",
            "periodSeconds",
            "timeoutSeconds",
            "successThreshold",
            "failureThreshold",
        ])?;
        let at_least_one =
            |key, default: u32| fields.optional(key, Yaml::number).unwrap_or(default).max(1);
        Some(Self {
            initial_delay_seconds: fields
                .optional("initialDelaySeconds", Yaml::number::<u32>)
                .unwrap_or(0)
                .into(),
            period_seconds: at_least_one("periodSeconds", 5).into(),
            timeout_seconds: at_least_one("timeoutSeconds", 5).into(),
            success_threshold: at_least_one("successThreshold", 1),
            failure_threshold: at_least_one("failureThreshold", 3),
            check: Check::read(fields.required("probe")?)?,
        })
    }
}

impl Check {
    /// Each with whether it uses TLS.
    pub const SCHEMES: [(&str, bool); 2] = [("HTTP", false), ("HTTPS", true)];

    pub fn templates(&self) -> Vec<&Inline> {
        match self {
            Self::Tcp { port, .. } => vec![port],
            Self::Http {
                port, path, scheme, ..
            } => [port].into_iter().chain(path).chain(scheme).collect(),
            Self::Exec(arguments) => arguments.iter().collect(),
        }
    }

    pub(crate) fn read(check: Yaml<'_>) -> Option<Self> {
        match check.tag() {
            Some("tcpSocket") => {
                let fields = check.fields(&["port", "send", "expect"])?;
                Some(Self::Tcp {
                    send: fields.optional("send", Yaml::text),
                    expect: fields.optional("expect", Yaml::text),
                    port: Inline::read(fields.required("port")?)?,
                })
            }
            Some("httpGet") => {
                let fields = check.fields(&["port", "path", "scheme", "expect"])?;
                Some(Self::Http {
                    path: fields.optional("path", Inline::read),
                    scheme: fields.optional("scheme", read_scheme),
                    expect: fields.optional("expect", Yaml::text),
                    port: Inline::read(fields.required("port")?)?,
                })
            }
            Some("exec") => Some(Self::Exec(crate::role::read_argv(
                check.fields(&["command"])?.required("command")?,
            )?)),
            _ => unknown_tag(check, &["tcpSocket", "httpGet", "exec"]),
        }
    }
}

fn read_scheme(scheme: Yaml<'_>) -> Option<Inline> {
    let template = Inline::read(scheme)?;
    if !template.source().contains(['$', '<']) {
        scheme.choice(&Check::SCHEMES)?;
    }
    Some(template)
}
