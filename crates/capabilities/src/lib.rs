//! The dictionary of capabilities, the directory of resources, and their index.

pub mod dictionary;
pub mod directory;
mod error;
mod http;
pub mod index;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::{Error, Result};
use howdah_protocol::error::Problem;

/// No lock here guards an invariant that a panic could break.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs work that would hold up the runtime. It goes on to its end if the call is dropped.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| Problem::caused_by("internal", &error))?
}
