//! Health and the latest readings, in Prometheus' text format.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};

use howdah_model::{ClusterName, Health};
use howdah_protocol::metrics::Subject;
use howdah_protocol::status::{HostStatus, ServiceStatus};

use crate::Monitor;

const HEALTHS: [Health; 4] = [
    Health::Healthy,
    Health::Warning,
    Health::Unknown,
    Health::Down,
];

/// The lines of each metric, which the format wants together.
#[derive(Default)]
pub struct Exposition(BTreeMap<String, String>);

impl Exposition {
    pub fn add_service(&mut self, service: &ServiceStatus) {
        let whole = Subject {
            service: Some(service.name.clone()),
            ..Subject::of(service.cluster.clone())
        };
        for health in HEALTHS {
            let labels = format!("{},health=\"{health}\"", labels(&whole));
            self.add("service_health", &labels, (service.health == health).into());
        }
        for role in &service.roles {
            let labels = labels(&Subject {
                role: Some(role.role_type.clone()),
                host: Some(role.host.clone()),
                id: Some(role.id),
                ..whole.clone()
            });
            // What is not known is neither up nor down.
            if role.health != Health::Unknown {
                self.add("role_up", &labels, (role.health == Health::Healthy).into());
                self.add("role_restarts_total", &labels, role.restarts.into());
            }
            self.add("role_stale", &labels, role.stale.into());
        }
    }

    pub fn add_host(&mut self, host: &HostStatus) {
        let labels = labels(&Subject {
            host: Some(host.name.clone()),
            ..Subject::of(host.cluster.clone())
        });
        self.add("host_connected", &labels, host.connected.into());
        self.add(
            "host_maintenance",
            &labels,
            host.maintenance.is_some().into(),
        );
    }

    /// Counters are given as they were read, so that Prometheus takes its own rates.
    pub fn add_readings(&mut self, monitor: &Monitor, cluster: &ClusterName) {
        let clusters = monitor.clusters();
        let hosts = clusters
            .get(cluster)
            .into_iter()
            .flat_map(|it| it.posts.values());
        for post in hosts.flat_map(|posts| posts.values()) {
            for track in &post.tracks {
                let suffix = if track.meaning.is_counter() {
                    "_total"
                } else {
                    ""
                };
                if let Some((_, value)) = track.read {
                    let labels = labels(&post.subject_of(track));
                    self.add(&format!("{}{suffix}", track.name), &labels, value);
                }
            }
        }
    }

    fn add(&mut self, name: &str, labels: &str, value: f64) {
        let lines = self.0.entry(name.to_owned()).or_default();
        let _ = writeln!(lines, "howdah_{name}{{{labels}}} {value}");
    }
}

impl fmt::Display for Exposition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, lines)| {
            let kind = if name.ends_with("_total") {
                "counter"
            } else {
                "gauge"
            };
            write!(formatter, "# TYPE howdah_{name} {kind}\n{lines}")
        })
    }
}

fn labels(subject: &Subject) -> String {
    fn label(key: &str, text: &Option<impl fmt::Display>) -> String {
        (text.as_ref()).map_or_else(String::new, |text| format!(",{key}=\"{text}\""))
    }
    // No name can hold what needs escaping, but a path can.
    let mount = (subject.mount.as_ref()).map(|path| {
        path.replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n")
    });
    [
        format!("cluster=\"{}\"", subject.cluster),
        label("service", &subject.service),
        label("role", &subject.role),
        label("host", &subject.host),
        label("role_id", &subject.id),
        label("mount", &mount),
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_point_cannot_break_its_line() {
        let subject = Subject {
            mount: Some("/a\"} 1\n\\".to_owned()),
            ..Subject::of("c".parse().unwrap())
        };
        assert_eq!(labels(&subject), r#"cluster="c",mount="/a\"} 1\n\\""#);
    }
}
