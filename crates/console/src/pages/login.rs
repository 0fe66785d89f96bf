//! Logging in and out, and choosing a language and a theme.

use axum::Extension;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse as _, Response};
use howdah_access::AccessError;
use howdah_protocol::account::{Credential, IssuedToken, LOGIN_PAGE};

use crate::language::Language;
use crate::prelude::*;
use crate::reader::{LANGUAGE_COOKIE, THEME_COOKIE, Theme};
use crate::session::{self, Session};
use crate::{Console, HOME, cookies, guard};

const PREFERENCE_SECONDS: i64 = 365 * 24 * 3600;

pub(super) fn open_routes() -> Routes {
    Routes::new()
        .route(LOGIN_PAGE, get(show).post(log_in))
        .route("/console/preferences", post(prefer))
}

pub(super) fn routes() -> Routes {
    Routes::new().route("/console/logout", post(log_out))
}

#[derive(Default, Template)]
#[template(path = "login.html")]
struct Login<'a> {
    next: &'a str,
    user: &'a str,
    /// It is spent by a form, so that a program that previews the link does not spend it.
    ticket: Option<&'a str>,
    /// Another site must not log the user in under a name of its choice, so then a click is needed.
    is_automatic: bool,
    refusal: Option<&'a str>,
}

impl Login<'_> {
    fn page(&self) -> Page {
        Page::new(Section::None, t("Log in", "登录"), self)
    }
}

async fn show(headers: HeaderMap, fields: Fields) -> Page {
    let login = Login {
        next: destination(&fields),
        ticket: fields.get("ticket"),
        is_automatic: !guard::comes_from_elsewhere(&headers),
        ..Login::default()
    };
    login.page()
}

async fn log_in(
    State(console): State<Console>,
    headers: HeaderMap,
    form: Fields,
) -> Reply<Response> {
    let next = destination(&form);
    let refusal = match authenticate(&console, &form).await {
        Ok(issued) => {
            let cookie = session::begin(console.transport, &headers, &issued);
            return Ok((cookie, Redirect::to(next)).into_response());
        }
        Err(AccessError::WrongLogin) => t(
            "The user name or the password is wrong.",
            "用户名或密码错误。",
        ),
        Err(AccessError::InvalidTicket) => t(
            "This link has been used, or has expired. `howdah console` prints a new one.",
            "此链接已使用或已过期。运行 `howdah console` 可获取新链接。",
        ),
        Err(other) => return Err(other.into()),
    };
    let login = Login {
        next,
        user: form.get("user").unwrap_or_default(),
        refusal: Some(refusal),
        ..Login::default()
    };
    Ok((StatusCode::FORBIDDEN, login.page()).into_response())
}

async fn authenticate(console: &Console, form: &Fields) -> Result<IssuedToken, AccessError> {
    let access = console.control.access();
    if let Some(ticket) = form.get("ticket") {
        return access.redeem_ticket(ticket).await;
    }
    let user = form.require("user").map_err(|_| AccessError::WrongLogin)?;
    let password = Credential::new(form.raw("password").unwrap_or_default());
    access.login(&user, password).await
}

async fn log_out(
    State(console): State<Console>,
    Extension(Session { user, token_id, .. }): Extension<Session>,
    headers: HeaderMap,
) -> Reply<Response> {
    let access = console.control.access();
    access.revoke_token(&user, &user.user, &token_id).await?;
    let cookie = session::end(console.transport, &headers);
    Ok((cookie, Redirect::to(LOGIN_PAGE)).into_response())
}

async fn prefer(State(console): State<Console>, form: Fields) -> Response {
    let theme = form.get("theme").and_then(Theme::named);
    let language = form.get("language").and_then(Language::first_of);
    let cookie = (theme.map(|theme| (THEME_COOKIE, theme.name())))
        .or(language.map(|language| (LANGUAGE_COOKIE, language.tag())))
        .map(|(name, value)| cookies::write(console.transport, name, value, PREFERENCE_SECONDS));
    (cookie, Redirect::to(destination(&form))).into_response()
}

/// Never a page of another site.
fn destination(fields: &Fields) -> &str {
    let is_own =
        |next: &&str| next.starts_with(HOME) && next.bytes().all(|byte| byte.is_ascii_graphic());
    fields.get("next").filter(is_own).unwrap_or(HOME)
}
