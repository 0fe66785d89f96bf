//! Who did what.

use howdah_access::MAX_AUDIT_PAGE;
use howdah_model::UserName;
use howdah_protocol::account::AuditRecord;

use crate::prelude::*;

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/audit", get(show))
}

#[derive(Template)]
#[template(path = "audit.html")]
struct Audit {
    records: Vec<AuditRecord>,
    pager: ui::Pager,
    /// Where a search stopped short of the oldest record.
    searched_to: Option<i64>,
}

async fn show(visit: Visit, fields: Fields) -> Reply<Page> {
    let (query, before) = (fields.get("q"), fields.parse("before")?);
    let limit = query.map_or(ui::ROWS as u32 + 1, |_| MAX_AUDIT_PAGE);
    let access = visit.control.access();
    let mut records = access.audit_records(&visit.user, before, limit).await?;
    let last = (records.get(MAX_AUDIT_PAGE as usize - 1)).map(|record| record.id);
    records.retain(|AuditRecord { event, .. }| {
        let user = event.user.as_ref().map_or("", UserName::as_str);
        let outcome = event.outcome.word();
        ui::matches(
            query,
            [user, &event.action, &event.resource, &event.detail, outcome],
        )
    });
    let audit = Audit {
        searched_to: last.filter(|_| records.len() <= ui::ROWS),
        pager: ui::Pager::backwards(&mut records, &fields, |record| record.id),
        records,
    };
    Ok(Page::new(Section::Audit, t("Audit", "审计"), &audit))
}
