//! Where alerts are sent. A receiver's form holds secrets, so it is posted with no page between.

use howdah_model::{ClusterName, ReceiverName};
use howdah_protocol::account::Credential;
use howdah_protocol::receiver::{
    Destination, HttpDestination, MailDestination, MailEncryption, Receiver, ReceiverSettings,
};
use serde::Deserialize;

use super::{Confirmation, clusters_for, subpage, tab};
use crate::prelude::*;

pub(super) const PATH: &str = "/console/alerts/receivers";

pub(super) fn routes() -> Routes {
    Routes::new()
        .route(PATH, get(list))
        .route("/console/alerts/receivers/set/{kind}", get(edit).post(set))
        .route(
            "/console/alerts/receivers/test/{name}",
            get(explain_test).post(test),
        )
        .route(
            "/console/alerts/receivers/remove/{name}",
            get(explain_removal).post(remove),
        )
}

#[derive(Template)]
#[template(path = "alerts/receivers.html")]
struct Receivers {
    receivers: Vec<Receiver>,
    is_after_test: bool,
}

async fn list(visit: Visit, fields: Fields) -> Reply<Page> {
    let list = Receivers {
        receivers: visit.control.receivers(&visit.user).await?,
        is_after_test: fields.get("tested").is_some(),
    };
    Ok(tab(&visit, PATH, &list))
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Webhook,
    Alertmanager,
    Email,
}

#[derive(Template)]
#[template(path = "alerts/receiver.html")]
struct Editor {
    kind: Kind,
    clusters: Vec<ClusterName>,
    command: Command,
}

async fn edit(visit: Visit, Path(kind): Path<Kind>) -> Reply<Page> {
    let (title, words) = match kind {
        Kind::Webhook => (
            t("New webhook", "新建 Webhook"),
            "webhook NAME --url-file FILE",
        ),
        Kind::Alertmanager => (
            t("New Alertmanager", "新建 Alertmanager"),
            "alertmanager NAME URL",
        ),
        Kind::Email => (
            t("New e-mail receiver", "新建邮件接收器"),
            "email NAME ADDRESS --from ADDRESS --server HOST",
        ),
    };
    let editor = Editor {
        kind,
        clusters: clusters_for(&visit, Action::Read).await?,
        command: Command::new("alert receiver set").args(words.split(' ')),
    };
    Ok(subpage(title, &editor).crumb(t("Receivers", "接收器"), PATH))
}

async fn set(visit: Visit, Path(kind): Path<Kind>, form: Fields) -> Reply<Redirect> {
    let secret = |name| {
        form.raw(name)
            .filter(|it| !it.is_empty())
            .map(Credential::new)
    };
    let url = form.get("url").unwrap_or_default();
    let http = || HttpDestination {
        url: Credential::new(url),
        token: secret("token"),
    };
    let destination = match kind {
        Kind::Webhook => Destination::Webhook(http()),
        Kind::Alertmanager => Destination::Alertmanager(http()),
        Kind::Email => Destination::Email(MailDestination {
            server: form.require("server")?,
            port: form.parse("port")?,
            encryption: match form.get("encryption") {
                Some("tls") => MailEncryption::Tls,
                Some("none") => MailEncryption::None,
                _ => MailEncryption::StartTls,
            },
            user: form.parse("user")?,
            password: secret("password"),
            from: form.require("from")?,
            to: (form.get("to").into_iter())
                .flat_map(|list| list.split(','))
                .map(|address| address.trim().to_owned())
                .collect(),
        }),
    };
    let settings = ReceiverSettings {
        destination,
        cluster: form.parse("cluster")?,
        severity: form.require("severity")?,
    };
    let name = form.require("name")?;
    visit
        .control
        .set_receiver(&visit.user, &name, settings)
        .await?;
    Ok(Redirect::to(PATH))
}

async fn explain_test(Path(name): Path<ReceiverName>, fields: Fields) -> Page {
    let confirmation = Confirmation {
        label: t("Send a test alert", "发送测试告警"),
        effect: say!(
            "Receiver `{name}` gets an alert of the rule `test`, which may wake someone.",
            "接收器 `{name}` 将收到一条规则名为 `test` 的告警，可能会通知到值班人员。"
        ),
        alerts: Vec::new(),
        fields: &fields,
        command: Command::new("alert receiver test").arg(&name),
        back: PATH,
    };
    confirmation.page()
}

async fn test(visit: Visit, Path(name): Path<ReceiverName>) -> Reply<Redirect> {
    visit.control.test_receiver(&visit.user, &name).await?;
    Ok(Redirect::to(&format!("{PATH}?tested=1")))
}

async fn explain_removal(Path(name): Path<ReceiverName>, fields: Fields) -> Page {
    let confirmation = Confirmation {
        label: t("Remove the receiver", "删除接收器"),
        effect: say!(
            "Receiver `{name}` hears of no more alerts, and what waits for it is dropped.",
            "接收器 `{name}` 将不再收到告警，尚未发出的通知会被丢弃。"
        ),
        alerts: Vec::new(),
        fields: &fields,
        command: Command::new("alert receiver remove").arg(&name),
        back: PATH,
    };
    confirmation.page()
}

async fn remove(visit: Visit, Path(name): Path<ReceiverName>) -> Reply<Redirect> {
    visit.control.remove_receiver(&visit.user, &name).await?;
    Ok(Redirect::to(PATH))
}
