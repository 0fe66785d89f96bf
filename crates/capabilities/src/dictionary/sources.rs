//! The providers in use, each with its last answer, and the catalogue that is made of those.
//!
//! A name belongs to the first provider that has it: the bundled one, the database, and then the
//! others in order of name. Public namespaces go first, so that no project can hide one from all.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use howdah_model::ProviderName;
use howdah_protocol::dictionary::{ProviderKind, ProviderStatus};
use howdah_store::{StoreError, now};
use tokio::time::{sleep, timeout};

use super::catalogue::Catalogue;
use super::lock;
use super::providers::{Change, Provider, Reading};
use crate::Result;

const READING_PATIENCE: Duration = Duration::from_secs(30);
const MOST_PROBLEMS_SHOWN: usize = 100;

#[derive(Default)]
pub(super) struct Sources {
    /// In order of precedence. It is also locked while a catalogue is made.
    list: Mutex<Vec<Arc<Source>>>,
    catalogue: Mutex<Arc<Catalogue>>,
}

pub(super) struct Source {
    provider: Box<dyn Provider>,
    /// Held while it is read, so that no answer replaces a newer one.
    turn: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    reading: Reading,
    read_at: Option<i64>,
    failure: Option<String>,
}

impl Sources {
    pub(super) fn catalogue(&self) -> Arc<Catalogue> {
        lock(&self.catalogue).clone()
    }

    /// Reads it, and puts it to use whether it answered or not.
    pub(super) async fn add(self: &Arc<Self>, provider: Box<dyn Provider>) {
        let source = Source::new(provider);
        source.read().await;
        self.install(source);
    }

    /// In place of any of its name. It is read again and again until it is removed.
    pub(super) fn install(self: &Arc<Self>, source: Source) {
        let source = Arc::new(source);
        if let Some(period) = source.provider.period() {
            let (sources, source) = (Arc::downgrade(self), Arc::downgrade(&source));
            tokio::spawn(keep_current(sources, source, period));
        }
        self.rearrange(|list| {
            list.retain(|other| other.name() != source.name());
            list.push(source);
            list.sort_by_key(|it| {
                let kind = it.provider.kind();
                let is_added = matches!(kind, ProviderKind::Folder | ProviderKind::Proxy);
                (kind != ProviderKind::Bundled, is_added, it.name())
            });
        });
    }

    pub(super) fn remove(&self, name: &ProviderName) {
        self.rearrange(|list| list.retain(|source| source.name() != *name));
    }

    pub(super) fn get(&self, name: &ProviderName) -> Result<Arc<Source>> {
        let list = lock(&self.list);
        let found = list.iter().find(|source| source.name() == *name).cloned();
        Ok(found.ok_or_else(|| StoreError::not_found("provider", name))?)
    }

    pub(super) async fn refresh(&self, source: &Source) {
        let _turn = source.turn.lock().await;
        if source.read().await {
            self.rearrange(|_| {});
        }
    }

    /// The change is in the catalogue when this returns.
    pub(super) async fn write(&self, provider: &ProviderName, change: Change) -> Result<()> {
        let source = self.get(provider)?;
        source.provider.write(change).await?;
        self.refresh(&source).await;
        Ok(())
    }

    /// The database and the folders.
    pub(super) fn own_providers(&self) -> Vec<ProviderName> {
        let is_own = |kind| matches!(kind, ProviderKind::Database | ProviderKind::Folder);
        let list = lock(&self.list);
        let own = list.iter().filter(|source| is_own(source.provider.kind()));
        own.map(|source| source.name()).collect()
    }

    pub(super) fn statuses(&self) -> Vec<ProviderStatus> {
        let list = lock(&self.list);
        let catalogue = self.catalogue();
        list.iter().map(|it| it.status(&catalogue)).collect()
    }

    fn rearrange(&self, change: impl FnOnce(&mut Vec<Arc<Source>>)) {
        let mut list = lock(&self.list);
        change(&mut list);
        let mut catalogue = Catalogue::default();
        for is_public in [true, false] {
            for source in list.iter() {
                (lock(&source.state).reading.entries())
                    .filter(|entry| entry.definition.is_public() == is_public)
                    .for_each(|entry| catalogue.offer(entry));
            }
        }
        *lock(&self.catalogue) = Arc::new(catalogue);
    }
}

impl Source {
    pub(super) fn new(provider: Box<dyn Provider>) -> Self {
        Self {
            provider,
            turn: tokio::sync::Mutex::default(),
            state: Mutex::default(),
        }
    }

    /// Whether it gave a new answer. If it gives none, the last one stays.
    pub(super) async fn read(&self) -> bool {
        let seconds = READING_PATIENCE.as_secs();
        let outcome = (timeout(READING_PATIENCE, self.provider.read()).await)
            .unwrap_or_else(|_| Err(format!("it gave no whole answer within {seconds} s")));
        let mut state = lock(&self.state);
        match outcome {
            Ok(reading) => {
                let is_new = state.reading != reading;
                *state = State {
                    reading,
                    read_at: Some(now()),
                    failure: None,
                };
                is_new
            }
            Err(failure) => {
                if state.failure.as_ref() != Some(&failure) {
                    let provider = self.name();
                    tracing::warn!(%provider, "cannot read the dictionary's provider: {failure}");
                }
                state.failure = Some(failure);
                false
            }
        }
    }

    pub(super) fn failure(&self) -> Option<String> {
        lock(&self.state).failure.clone()
    }

    pub(super) fn status(&self, catalogue: &Catalogue) -> ProviderStatus {
        let (name, state) = (self.name(), lock(&self.state));
        let hidden = Vec::from_iter(state.reading.entries().filter_map(|entry| {
            let first = catalogue
                .get(entry.name())
                .filter(|it| it.provider != name)?;
            let (namespace, provider) = (entry.name(), &first.provider);
            Some(format!("`{namespace}` is hidden by that of `{provider}`"))
        }));
        let namespaces = state.reading.entries().count() - hidden.len();
        let problems = state.reading.problems().iter().cloned().chain(hidden);
        ProviderStatus {
            name,
            kind: self.provider.kind(),
            location: self.provider.location(),
            namespaces,
            read_at: state.read_at,
            failure: state.failure.clone(),
            problems: problems.take(MOST_PROBLEMS_SHOWN).collect(),
        }
    }

    fn name(&self) -> ProviderName {
        self.provider.name()
    }

    fn has_been_asked(&self) -> bool {
        let state = lock(&self.state);
        state.read_at.is_some() || state.failure.is_some()
    }
}

async fn keep_current(sources: Weak<Sources>, source: Weak<Source>, period: Duration) {
    if source.upgrade().is_some_and(|it| it.has_been_asked()) {
        sleep(period).await;
    }
    while let Some((sources, source)) = sources.upgrade().zip(source.upgrade()) {
        sources.refresh(&source).await;
        drop((sources, source));
        sleep(period).await;
    }
}
