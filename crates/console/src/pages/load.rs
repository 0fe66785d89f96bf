//! How busy hosts are.

use std::collections::HashMap;

use howdah_model::{ClusterName, HostName};
use howdah_protocol::measure::BuiltIn;
use howdah_protocol::metrics::{MetricQuery, Series, Span};

use crate::prelude::*;

const SHARES: [BuiltIn; 3] = [BuiltIn::HOST_CPU, BuiltIn::HOST_MEMORY, BuiltIn::HOST_DISK];

/// The percentages in use of each host's CPU, memory and fullest disk.
pub(super) struct Shares(HashMap<HostName, [Option<f64>; SHARES.len()]>);

impl Shares {
    pub(super) async fn read(visit: &Visit, cluster: Option<&ClusterName>) -> Reply<Self> {
        let query = MetricQuery {
            cluster: cluster.cloned(),
            name: Some("host_*_percent".to_owned()),
            ..MetricQuery::default()
        };
        let mut shares: HashMap<_, [Option<f64>; SHARES.len()]> = HashMap::new();
        for series in visit.control.metrics(&visit.user, &query).await?.series {
            if let Some(position) = SHARES.iter().position(|share| share.name == series.name)
                && let Some((host, value)) = series.subject.host.zip(series.value)
            {
                let share = &mut shares.entry(host).or_default()[position];
                *share = Some(share.map_or(value, |other| other.max(value)));
            }
        }
        Ok(Self(shares))
    }

    /// Each with its label.
    pub(super) fn meters(&self, host: &HostName) -> Vec<(&'static str, Html)> {
        let shares = self.0.get(host).copied().unwrap_or_default();
        let meters = shares.map(|share| share.map(ui::meter).unwrap_or_default());
        let labels = ["CPU", t("Memory", "内存"), t("Disk", "磁盘")];
        labels.into_iter().zip(meters).collect()
    }

    /// Of all the hosts together, each with its label. What no host has told yet is left out.
    pub(super) fn summary(&self) -> Vec<(&'static str, f64)> {
        let [cpu, memory, disk] =
            [0, 1, 2].map(|at| Vec::from_iter(self.0.values().filter_map(|shares| shares[at])));
        let mean =
            |all: Vec<f64>| (!all.is_empty()).then(|| all.iter().sum::<f64>() / all.len() as f64);
        let figures = [
            (t("Mean CPU", "平均 CPU"), mean(cpu)),
            (t("Mean memory", "平均内存"), mean(memory)),
            (
                t("Fullest disk", "最满的磁盘"),
                disk.into_iter().reduce(f64::max),
            ),
        ];
        Vec::from_iter((figures.into_iter()).filter_map(|(label, value)| Some((label, value?))))
    }
}

/// Of a host that is in a cluster.
pub(super) async fn charts(visit: &Visit, host: &HostName, span: Span) -> Reply<Vec<ui::Chart>> {
    let query = MetricQuery {
        host: Some(host.clone()),
        span: Some(span),
        ..MetricQuery::default()
    };
    let all = visit.control.metrics(&visit.user, &query).await?.series;
    let chart = |title: &str, metrics: &[(BuiltIn, &str)]| {
        let mut chart = ui::Chart::new(title, metrics[0].0.meaning.unit);
        for (metric, label) in metrics {
            for series in all.iter().filter(|series| series.name == metric.name) {
                let points = series.points.iter().map(|point| (point.at, point.value));
                chart = chart.series(part_of(series).unwrap_or(label), points);
            }
        }
        chart
    };
    let used = t("Used", "已用");
    let traffic = [
        (BuiltIn::HOST_RECEIVED, t("Received", "接收")),
        (BuiltIn::HOST_SENT, t("Sent", "发送")),
    ];
    Ok(vec![
        chart("CPU", &[(BuiltIn::HOST_CPU, used)]),
        chart(t("Memory", "内存"), &[(BuiltIn::HOST_MEMORY, used)]),
        chart(t("Disks", "磁盘"), &[(BuiltIn::HOST_DISK, used)]),
        chart(t("Network", "网络"), &traffic),
        chart(
            t("CPU by role", "各角色 CPU"),
            &[(BuiltIn::PROCESS_CPU, used)],
        ),
        chart(
            t("Memory by role", "各角色内存"),
            &[(BuiltIn::PROCESS_MEMORY, used)],
        ),
    ])
}

/// The disk or the role that it was measured on.
fn part_of(Series { subject, .. }: &Series) -> Option<&str> {
    (subject.mount.as_deref()).or(subject.role.as_ref().map(|role| role.as_str()))
}
