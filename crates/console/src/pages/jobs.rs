//! The list of jobs.

use howdah_protocol::job::JobSummary;

use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/jobs", get(list))
}

#[derive(Template)]
#[template(path = "jobs.html")]
struct Jobs {
    jobs: Vec<JobSummary>,
    pager: ui::Pager,
}

async fn list(visit: Visit, fields: Fields) -> Reply<Page> {
    let (cluster, before) = (fields.parse("cluster")?, fields.parse("before")?);
    let limit = ui::ROWS as u32 + 1;
    let mut jobs = (visit
        .control
        .jobs(&visit.user, cluster.as_ref(), before, limit))
    .await?;
    let pager = ui::Pager::backwards(&mut jobs, &fields, |job| job.id);
    Ok(Page::new(
        Section::Jobs,
        t("Jobs", "作业"),
        &Jobs { jobs, pager },
    ))
}

/// So far, if it has not ended.
pub(super) fn time_taken(job: &JobSummary) -> String {
    ui::duration(job.finished_at.unwrap_or_else(ui::now) - job.created_at)
}
