//! The pages. Each module has its routes, and its templates are of its name.

mod audit;
mod host;
mod hosts;
mod job;
mod jobs;
mod login;
mod overview;
mod review;
mod steering;

pub(crate) use self::review::Commands;
use crate::Routes;

/// Those that need no session.
pub(crate) fn open_routes() -> Routes {
    login::open_routes()
}

pub(crate) fn closed_routes() -> Routes {
    let routes = [
        login::routes(),
        overview::routes(),
        hosts::routes(),
        host::routes(),
        jobs::routes(),
        job::routes(),
        steering::routes(),
        review::routes(),
        audit::routes(),
    ];
    routes.into_iter().fold(Routes::new(), Routes::merge)
}
