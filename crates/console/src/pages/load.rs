//! How busy hosts are.

use std::collections::HashMap;

use howdah_model::HostName;
use howdah_protocol::measure::BuiltIn;
use howdah_protocol::metrics::{MetricQuery, Series, Span};

use crate::prelude::*;

const SHARES: [BuiltIn; 3] = [BuiltIn::HOST_CPU, BuiltIn::HOST_MEMORY, BuiltIn::HOST_DISK];

/// The percentages in use of each host's CPU, memory and fullest disk.
pub(super) struct Shares(HashMap<HostName, [Option<f64>; SHARES.len()]>);

impl Shares {
    pub(super) async fn read(visit: &Visit) -> Reply<Self> {
        let query = MetricQuery {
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

    pub(super) fn meters(&self, host: &HostName) -> [Html; SHARES.len()] {
        let shares = self.0.get(host).copied().unwrap_or_default();
        shares.map(|share| share.map(ui::meter).unwrap_or_default())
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
