//! The roles that speak Prometheus' format over HTTP, as targets for its service discovery.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use howdah_planner::{ClusterState, Watchlist};
use howdah_protocol::measure::{Format, Source};
use howdah_protocol::metrics::TargetGroup;
use howdah_protocol::role::Check;

pub(crate) fn targets(state: &ClusterState, list: &Watchlist) -> Vec<TargetGroup> {
    let mut targets = Vec::new();
    for (service, instance) in state.instances() {
        let sources = list.sources.get(&instance.host).into_iter().flatten();
        for mut target in sources
            .filter(|it| it.role == instance.id)
            .filter_map(target)
        {
            let labels = [
                ("cluster", state.name.to_string()),
                ("service", service.sid.to_string()),
                ("role", instance.role_type.to_string()),
                ("host", instance.host.to_string()),
                ("role_id", instance.id.to_string()),
            ];
            (target.labels).extend(labels.map(|(key, text)| (key.to_owned(), text)));
            targets.push(target);
        }
    }
    targets
}

fn target(source: &Source) -> Option<TargetGroup> {
    let (
        Format::Prometheus,
        Check::Http {
            port, path, https, ..
        },
    ) = (source.format, &source.from)
    else {
        return None;
    };
    let (path, query) = path.split_once('?').unwrap_or((path, ""));
    let mut labels = BTreeMap::from([
        (
            "__scheme__".to_owned(),
            if *https { "https" } else { "http" }.to_owned(),
        ),
        (
            "__metrics_path__".to_owned(),
            format!("/{}", path.trim_start_matches('/')),
        ),
    ]);
    let parameters = form_urlencoded::parse(query.as_bytes());
    labels.extend(parameters.map(|(key, text)| (format!("__param_{key}"), text.into_owned())));
    Some(TargetGroup {
        targets: vec![SocketAddr::new(source.address, *port).to_string()],
        labels,
    })
}
