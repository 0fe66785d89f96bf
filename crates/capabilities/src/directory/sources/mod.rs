//! Outside sources. Each caller's resources are fetched with that caller's token, and kept a while.

mod fetching;
mod formats;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use howdah_model::{Digest, UserName};
use howdah_protocol::account::Credential;

pub(super) use self::fetching::Source;
use super::{Clock, Seeker};
use crate::index::MemoryIndex;
use crate::lock;

const MAX_SLOTS: usize = 256;
const MAX_KEPT_BYTES: usize = 64 << 20;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);

/// What a source has for one caller.
#[derive(Clone)]
pub(super) struct Listing {
    pub index: Arc<MemoryIndex>,
    /// Of resources that were left out.
    pub warning: Option<String>,
    /// As it was fetched.
    bytes: usize,
}

/// The error is a whole warning.
type Outcome = Result<Listing, String>;

pub(super) struct Listings {
    clock: Clock,
    /// The least recently used first.
    slots: Mutex<Vec<Arc<Slot>>>,
}

struct Slot {
    key: Key,
    /// Held while it is fetched.
    turn: tokio::sync::Mutex<()>,
    answer: Mutex<Option<Arc<Answer>>>,
}

#[derive(PartialEq)]
struct Key {
    resource_type: String,
    user: UserName,
    token: Option<Digest>,
}

struct Answer {
    outcome: Outcome,
    good_until: Instant,
}

impl Listings {
    pub(super) fn new(clock: Clock) -> Self {
        Self {
            clock,
            slots: Mutex::default(),
        }
    }

    /// For a search that names the type, and so would rather wait than go without it.
    pub(super) async fn of_named(&self, source: &Source, seeker: &Seeker) -> Outcome {
        let token = source.token_for(seeker)?;
        self.fill(source, &self.slot(source, seeker, token), token)
            .await
    }

    /// A search that does not name the type passes over a source that it has no token for. Nor does
    /// it wait for one that failed last time, which is asked again in the background.
    pub(super) async fn of(
        self: &Arc<Self>,
        source: &Arc<Source>,
        seeker: &Seeker,
        is_named: bool,
    ) -> Option<Outcome> {
        if is_named {
            return Some(self.of_named(source, seeker).await);
        }
        let token = source.token_for(seeker).ok()?;
        let slot = self.slot(source, seeker, token);
        let Some(failure) = slot.answer().filter(|answer| answer.outcome.is_err()) else {
            return Some(self.fill(source, &slot, token).await);
        };
        if !self.is_good(&failure) && slot.turn.try_lock().is_ok() {
            let (listings, source, token) = (self.clone(), source.clone(), token.cloned());
            tokio::spawn(async move { drop(listings.fill(&source, &slot, token.as_ref()).await) });
        }
        Some(failure.outcome.clone())
    }

    pub(super) fn forget(&self, resource_type: &str) {
        lock(&self.slots).retain(|slot| slot.key.resource_type != resource_type);
    }

    /// Frees the listings that have expired. A failure is small, and is remembered.
    pub(super) fn forget_old(&self) {
        let has_expired = |answer: Arc<Answer>| answer.outcome.is_ok() && !self.is_good(&answer);
        let is_in_use = |slot: &Arc<Slot>| Arc::strong_count(slot) > 1;
        lock(&self.slots).retain(|slot| is_in_use(slot) || !slot.answer().is_some_and(has_expired));
    }

    /// Searches that wait at once share one fetch.
    async fn fill(&self, source: &Source, slot: &Slot, token: Option<&Credential>) -> Outcome {
        let seen = slot.answer();
        let _turn = slot.turn.lock().await;
        if let Some(answer) = slot.answer() {
            let is_new = seen.is_none_or(|seen| !Arc::ptr_eq(&seen, &answer));
            if is_new || answer.outcome.is_ok() && self.is_good(&answer) {
                return answer.outcome.clone();
            }
        }
        let outcome = source.fetch(token).await;
        let life = (outcome.as_ref()).map_or(PAUSE_AFTER_FAILURE, |_| source.cache_time());
        *lock(&slot.answer) = Some(Arc::new(Answer {
            outcome: outcome.clone(),
            good_until: (self.clock)() + life,
        }));
        self.shrink();
        outcome
    }

    fn slot(&self, source: &Source, seeker: &Seeker, token: Option<&Credential>) -> Arc<Slot> {
        let key = Key {
            resource_type: source.resource_type.clone(),
            user: seeker.principal.user.clone(),
            token: token.map(|token| Digest::of(token.expose())),
        };
        let mut slots = lock(&self.slots);
        let slot = match slots.iter().position(|slot| slot.key == key) {
            Some(place) => slots.remove(place),
            None => Arc::new(Slot {
                key,
                turn: tokio::sync::Mutex::default(),
                answer: Mutex::default(),
            }),
        };
        slots.push(slot.clone());
        slot
    }

    fn shrink(&self) {
        let mut slots = lock(&self.slots);
        let bytes_in = |slots: &[Arc<Slot>]| slots.iter().map(|it| it.bytes()).sum::<usize>();
        while slots.len() > MAX_SLOTS || bytes_in(&slots) > MAX_KEPT_BYTES {
            slots.remove(0);
        }
    }

    fn is_good(&self, answer: &Answer) -> bool {
        (self.clock)() < answer.good_until
    }
}

impl Slot {
    fn answer(&self) -> Option<Arc<Answer>> {
        lock(&self.answer).clone()
    }

    fn bytes(&self) -> usize {
        let bytes_of = |answer: Arc<Answer>| answer.outcome.as_ref().map_or(0, |it| it.bytes);
        self.answer().map_or(0, bytes_of)
    }
}
