//! Routes for alerts, and for their rules, silences and receivers.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use howdah_control::Control;
use howdah_model::{ReceiverName, RuleName, SilenceId};
use howdah_protocol::alert::{Alert, AlertFilter, AlertRule, NewSilence, RuleSetting, Silence};
use howdah_protocol::receiver::{Receiver, ReceiverSettings};
use utoipa_axum::routes;

use crate::clusters::Scope;
use crate::extract::{Body, Caller, Path, Query};
use crate::{Failure, Reply, Routes};

pub(crate) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_alerts))
        .routes(routes!(list_alert_rules))
        .routes(routes!(set_alert_rule, unset_alert_rule))
        .routes(routes!(list_silences, add_silence))
        .routes(routes!(end_silence))
        .routes(routes!(list_receivers))
        .routes(routes!(set_receiver, remove_receiver))
        .routes(routes!(test_receiver))
}

/// The open alerts, most urgent first, or else closed ones.
#[utoipa::path(get, path = "/alerts", tag = "alerts", params(AlertFilter), responses((status = OK, description = "The alerts", body = [Alert])))]
async fn list_alerts(
    State(control): State<Control>,
    caller: Caller,
    Query(filter): Query<AlertFilter>,
) -> Reply<Vec<Alert>> {
    Ok(Json(control.alerts(&caller, &filter).await?))
}

/// The rules of a cluster: Howdah's, its packs' and its users'.
#[utoipa::path(get, path = "/alert-rules", tag = "alerts", params(Scope), responses((status = OK, description = "The rules", body = [AlertRule])))]
async fn list_alert_rules(
    State(control): State<Control>,
    caller: Caller,
    Query(Scope { cluster }): Query<Scope>,
) -> Reply<Vec<AlertRule>> {
    Ok(Json(control.alert_rules(&caller, cluster.as_ref()).await?))
}

/// Add a rule, or change one.
#[utoipa::path(post, path = "/alert-rules/{rule}", tag = "alerts", params(("rule" = RuleName, Path), Scope), request_body = RuleSetting, responses((status = OK, description = "The rules of that name", body = [AlertRule])))]
async fn set_alert_rule(
    State(control): State<Control>,
    caller: Caller,
    Path(rule): Path<RuleName>,
    Query(Scope { cluster }): Query<Scope>,
    Body(setting): Body<RuleSetting>,
) -> Reply<Vec<AlertRule>> {
    let rules = control.set_alert_rule(&caller, cluster.as_ref(), &rule, setting);
    Ok(Json(rules.await?))
}

/// Remove a user's own rule, or put another back as it came.
#[utoipa::path(delete, path = "/alert-rules/{rule}", tag = "alerts", params(("rule" = RuleName, Path), Scope), responses((status = NO_CONTENT, description = "Done")))]
async fn unset_alert_rule(
    State(control): State<Control>,
    caller: Caller,
    Path(rule): Path<RuleName>,
    Query(Scope { cluster }): Query<Scope>,
) -> Result<StatusCode, Failure> {
    control
        .unset_alert_rule(&caller, cluster.as_ref(), &rule)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

/// The silences that have not ended.
#[utoipa::path(get, path = "/silences", tag = "alerts", params(Scope), responses((status = OK, description = "The silences", body = [Silence])))]
async fn list_silences(
    State(control): State<Control>,
    caller: Caller,
    Query(Scope { cluster }): Query<Scope>,
) -> Reply<Vec<Silence>> {
    Ok(Json(control.silences(&caller, cluster.as_ref()).await?))
}

/// Keep some alerts from receivers for a while.
#[utoipa::path(post, path = "/silences", tag = "alerts", request_body = NewSilence, responses((status = OK, description = "The silence", body = Silence)))]
async fn add_silence(
    State(control): State<Control>,
    caller: Caller,
    Body(new): Body<NewSilence>,
) -> Reply<Silence> {
    Ok(Json(control.add_silence(&caller, new).await?))
}

/// End a silence now.
#[utoipa::path(delete, path = "/silences/{silence}", tag = "alerts", params(("silence" = SilenceId, Path)), responses((status = NO_CONTENT, description = "Done")))]
async fn end_silence(
    State(control): State<Control>,
    caller: Caller,
    Path(silence): Path<SilenceId>,
) -> Result<StatusCode, Failure> {
    control.end_silence(&caller, silence).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Where alerts are sent, and how that goes.
#[utoipa::path(get, path = "/receivers", tag = "alerts", responses((status = OK, description = "The receivers", body = [Receiver])))]
async fn list_receivers(State(control): State<Control>, caller: Caller) -> Reply<Vec<Receiver>> {
    Ok(Json(control.receivers(&caller).await?))
}

/// Add a receiver, or replace one and keep its queue.
#[utoipa::path(put, path = "/receivers/{receiver}", tag = "alerts", params(("receiver" = ReceiverName, Path)), request_body = ReceiverSettings, responses((status = NO_CONTENT, description = "Done")))]
async fn set_receiver(
    State(control): State<Control>,
    caller: Caller,
    Path(receiver): Path<ReceiverName>,
    Body(settings): Body<ReceiverSettings>,
) -> Result<StatusCode, Failure> {
    control.set_receiver(&caller, &receiver, settings).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Remove a receiver with its queue.
#[utoipa::path(delete, path = "/receivers/{receiver}", tag = "alerts", params(("receiver" = ReceiverName, Path)), responses((status = NO_CONTENT, description = "Done")))]
async fn remove_receiver(
    State(control): State<Control>,
    caller: Caller,
    Path(receiver): Path<ReceiverName>,
) -> Result<StatusCode, Failure> {
    control.remove_receiver(&caller, &receiver).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Send a receiver a test alert, once.
#[utoipa::path(post, path = "/receivers/{receiver}/test", tag = "alerts", params(("receiver" = ReceiverName, Path)), responses((status = NO_CONTENT, description = "It took the alert")))]
async fn test_receiver(
    State(control): State<Control>,
    caller: Caller,
    Path(receiver): Path<ReceiverName>,
) -> Result<StatusCode, Failure> {
    control.test_receiver(&caller, &receiver).await?;
    Ok(StatusCode::NO_CONTENT)
}
