//! What the navigation says of all clusters, so that trouble shows on whatever page is open.

use howdah_protocol::alert::{AlertFilter, AlertSeverity};
use howdah_protocol::status::ServiceStatus;

use crate::prelude::*;

/// A page that has nothing live of its own takes its navigation from this one.
pub(crate) const PATH: &str = "/console/glance";

#[derive(Default)]
pub(crate) struct Glance {
    services: Vec<ServiceStatus>,
    /// Of the open ones that are not muted.
    alerts: Vec<AlertSeverity>,
    unfinished_jobs: usize,
}

pub(crate) fn routes() -> Routes {
    let blank = async || Page::new(Section::None, "Howdah", &Blank);
    Routes::new().route(PATH, get(blank))
}

#[derive(Template)]
#[template(ext = "html", source = "")]
struct Blank;

impl Glance {
    pub(crate) async fn take(Visit { control, user, .. }: &Visit) -> Reply<Self> {
        let alerts = control.alerts(user, &AlertFilter::default()).await?;
        let alerts = alerts.into_iter().filter(|alert| alert.muted.is_none());
        let clusters = control.clusters(user).await?.into_iter();
        Ok(Self {
            services: control.service_statuses(user, None).await?,
            alerts: alerts.map(|alert| alert.severity).collect(),
            unfinished_jobs: clusters.filter_map(|it| it.unfinished_job).count(),
        })
    }

    /// The services of each cluster.
    pub(crate) fn clusters(&self) -> impl Iterator<Item = &[ServiceStatus]> {
        (self.services).chunk_by(|one, next| one.cluster == next.cluster)
    }

    /// How many things in a section call for a look.
    pub(crate) fn count(&self, section: &Section) -> Html {
        match (section, self.alerts.iter().max()) {
            (Section::Alerts, Some(worst)) => ui::badge(worst.tone(), self.alerts.len()),
            (Section::Jobs, _) if self.unfinished_jobs > 0 => {
                ui::badge(Tone::Busy, self.unfinished_jobs)
            }
            _ => Html::default(),
        }
    }
}
