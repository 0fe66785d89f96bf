//! What a host says about itself. Recommendations are computed from it, and roles placed by it.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Capabilities;

/// Those of [`HostFacts::capabilities`].
pub const FACT_KEYS: [&str; 13] = [
    "cores",
    "memory_gib",
    "os",
    "os_version",
    "kernel",
    "cpu_info:arch",
    "cpu_info:vendor",
    "cpu_info:model",
    "cpu_info:features",
    "gpus",
    "gpu_vendor",
    "disk_kinds",
    "disk",
];

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostFacts {
    /// The kernel's host name. Local hosts share the machine's.
    pub machine_name: String,
    pub num_cores: u64,
    pub mem_bytes: u64,
    /// Mount points fit for data directories.
    pub rcmd_mounts: Vec<String>,
    pub disks: Vec<Disk>,
    /// Absent from an agent of an earlier release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<Arc<Platform>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Disk {
    /// The device.
    pub fs: String,
    pub mount_point: String,
    pub size: u64,
}

/// What machines of one kind have in common. No template sees it, so it restarts nothing.
/// Whatever is unknown is empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Platform {
    pub os: String,
    pub os_version: String,
    pub kernel: String,
    pub cpu: Cpu,
    /// The vendor of each.
    pub gpus: Vec<String>,
    /// `hdd`, `ssd` and `nvme`.
    pub disk_kinds: BTreeSet<String>,
    /// Those beneath the mounts that hold data.
    pub data_disk_kinds: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Cpu {
    pub arch: String,
    pub vendor: String,
    pub model: String,
    /// With spaces between them.
    pub features: String,
}

impl HostFacts {
    /// Whatever is unknown is left out.
    pub fn capabilities(&self) -> Capabilities {
        let count = |count: u64| json!((count > 0).then_some(count));
        let sizes = [
            ("cores", count(self.num_cores)),
            // The kernel keeps some memory to itself.
            ("memory_gib", count(self.mem_bytes.div_ceil(1 << 30))),
        ];
        let platform = self.platform.iter().flat_map(|it| it.capabilities());
        let is_known = |value: &Value| !value.is_null() && *value != "" && *value != json!([]);
        let known = sizes
            .into_iter()
            .chain(platform)
            .filter(|it| is_known(&it.1));
        known.map(|(key, value)| (key.to_owned(), value)).collect()
    }
}

impl Platform {
    fn capabilities(&self) -> [(&'static str, Value); 11] {
        let features = self.cpu.features.split_whitespace();
        [
            ("os", json!(self.os)),
            ("os_version", json!(self.os_version)),
            ("kernel", json!(self.kernel)),
            ("cpu_info:arch", json!(self.cpu.arch)),
            ("cpu_info:vendor", json!(self.cpu.vendor)),
            ("cpu_info:model", json!(self.cpu.model)),
            ("cpu_info:features", features.collect()),
            ("gpus", json!(self.gpus.len())),
            ("gpu_vendor", json!(BTreeSet::from_iter(&self.gpus))),
            ("disk_kinds", json!(self.disk_kinds)),
            ("disk", json!(self.data_disk_kinds)),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_agent_tells_only_sizes() {
        let told =
            r#"{"machineName":"a","numCores":8,"memBytes":16700000000,"rcmdMounts":[],"disks":[]}"#;
        let facts: HostFacts = serde_json::from_str(told).unwrap();
        assert_eq!(serde_json::to_string(&facts).unwrap(), told);
        assert_eq!(
            json!(facts.capabilities()),
            json!({"cores": 8, "memory_gib": 16})
        );
        assert_eq!(HostFacts::default().capabilities(), Capabilities::new());
    }

    #[test]
    fn a_whole_platform_gives_every_key() {
        let platform = json!({
            "os": "debian", "osVersion": "12", "kernel": "6.1", "gpus": ["amd", "amd"],
            "cpu": {"arch": "x86_64", "vendor": "AMD", "model": "EPYC", "features": "aes avx"},
            "diskKinds": ["hdd", "ssd"], "dataDiskKinds": ["ssd"],
        });
        let facts = HostFacts {
            num_cores: 1,
            mem_bytes: 1,
            platform: serde_json::from_value(platform).unwrap(),
            ..HostFacts::default()
        };
        let found = facts.capabilities();
        assert!(found.keys().eq(BTreeSet::from(FACT_KEYS)));
        assert_eq!(
            json!([
                found["gpus"],
                found["gpu_vendor"],
                found["cpu_info:features"]
            ]),
            json!([2, ["amd"], ["aes", "avx"]])
        );
    }
}
