//! What the server asks an agent to measure, and what it gets back.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use howdah_model::RoleId;
use serde::{Deserialize, Serialize};

use crate::metrics::Unit;
use crate::role::Check;

/// How the values of several instances or hosts become one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Combine {
    #[default]
    Sum,
    Mean,
    Max,
    Min,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Meaning {
    pub unit: Unit,
    pub combine: Combine,
}

impl Meaning {
    /// Whether what is read only ever grows, so that its rate is what matters.
    pub fn is_counter(self) -> bool {
        matches!(self.unit, Unit::PerSecond | Unit::BytesPerSecond)
    }
}

/// A metric that agents measure with no word from a pack.
#[derive(Debug, Clone, Copy)]
pub struct BuiltIn {
    pub name: &'static str,
    pub meaning: Meaning,
}

macro_rules! built_in {
    ($($constant:ident: $name:literal, $unit:ident, $combine:ident;)*) => {
        impl BuiltIn {
            $(pub const $constant: Self = Self {
                name: $name,
                meaning: Meaning { unit: Unit::$unit, combine: Combine::$combine },
            };)*
            pub const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

built_in! {
    HOST_CPU: "host_cpu_percent", Percent, Mean;
    HOST_LOAD: "host_load", Number, Mean;
    HOST_MEMORY: "host_memory_percent", Percent, Mean;
    HOST_MEMORY_USED: "host_memory_used_bytes", Bytes, Sum;
    HOST_DISK: "host_disk_percent", Percent, Max;
    HOST_DISK_FREE: "host_disk_free_bytes", Bytes, Sum;
    HOST_RECEIVED: "host_network_received_bytes", BytesPerSecond, Sum;
    HOST_SENT: "host_network_sent_bytes", BytesPerSecond, Sum;
    PROCESS_CPU: "process_cpu_percent", Percent, Sum;
    PROCESS_MEMORY: "process_memory_bytes", Bytes, Sum;
    PROCESS_FILES: "process_open_files", Number, Sum;
    PROCESS_THREADS: "process_threads", Number, Sum;
}

impl BuiltIn {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.name == name)
    }

    pub fn is_of_processes(self) -> bool {
        self.name.starts_with("process_")
    }

    pub fn reading(self, value: f64) -> Reading {
        Reading {
            name: self.name.to_owned(),
            mount: None,
            value,
        }
    }
}

/// Where one instance of a role tells its metrics.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub role: RoleId,
    pub address: IpAddr,
    /// The agent cannot tell whether a pod runs, or holds a port.
    pub is_pod: bool,
    pub from: Check,
    pub format: Format,
    pub picks: Arc<[Pick]>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Format {
    /// Lines of `name{label="text"} value`.
    #[default]
    Prometheus,
    /// `{"beans": [{"name": …, attribute: value}]}`.
    Jmx,
    Json,
}

/// How one metric is found in an answer. Where several values fit, it is their sum.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    pub metric: String,
    /// A sample's name, or a path such as `HeapMemoryUsage/used`.
    pub read: String,
    /// Patterns for the labels of a sample, or for the fields beside an attribute.
    pub filter: BTreeMap<String, String>,
    /// Makes the metric 1 if the value is this text, and else 0.
    pub equals: Option<String>,
    /// Like `read`. Makes the metric a percentage of this value.
    pub percent_of: Option<String>,
    pub scale: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Measurements {
    pub host: Vec<Reading>,
    /// Only those that run.
    pub roles: Vec<RoleReadings>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RoleReadings {
    pub role: RoleId,
    pub readings: Vec<Reading>,
    /// Why some are missing. It may hold a secret.
    pub trouble: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mount: Option<String>,
    /// Always finite, since JSON has no other numbers.
    pub value: f64,
}

/// What a roll call has printed: for each host, as it was spelt, whether its role is well.
pub type Roll = BTreeMap<String, bool>;
