//! Where namespaces come from, and how reading each source goes.

use howdah_protocol::dictionary::ProviderStatus;

use super::page;
use crate::prelude::*;

const PATH: &str = "/console/dictionary/providers";

pub(super) fn routes() -> Routes {
    Routes::new().route(PATH, get(list).post(refresh))
}

#[derive(Template)]
#[template(path = "dictionary/providers.html")]
struct Providers {
    providers: Vec<ProviderStatus>,
}

impl ui::Badged for ProviderStatus {
    fn look(&self) -> (Tone, &'static str) {
        match (&self.failure, self.read_at) {
            (Some(_), _) => (Tone::Bad, t("Failing", "读取失败")),
            (None, None) => (Tone::Busy, t("Being read", "读取中")),
            _ if self.problems.is_empty() => (Tone::Good, t("Working", "正常")),
            _ => (Tone::Warn, t("Partly read", "部分可用")),
        }
    }
}

async fn list(visit: Visit) -> Reply<Page> {
    let providers = visit.control.dictionary().providers(&visit.user).await?;
    Ok(page(t("Providers", "提供方"), &Providers { providers }))
}

async fn refresh(visit: Visit, form: Fields) -> Reply<Redirect> {
    let (dictionary, name) = (visit.control.dictionary(), form.require("provider")?);
    dictionary.refresh_provider(&visit.user, &name).await?;
    Ok(Redirect::to(PATH))
}
