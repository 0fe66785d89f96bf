//! The memory index keeps the contract, and the suite notices an index that does not.

use std::sync::atomic::{AtomicU64, Ordering};

use howdah_capabilities::index::{Audience, Change, Index, MemoryIndex, Search, conformance};
use howdah_protocol::error::Problem;
use howdah_protocol::runtime::Pending;
use howdah_protocol::search::{Document, KeyInUse, SearchResults};

#[tokio::test]
async fn the_memory_index_conforms() {
    assert_eq!(
        conformance::check(async || MemoryIndex::default()).await,
        []
    );
}

#[tokio::test]
async fn a_broken_index_does_not() {
    const AUDIENCE: &str = "nothing_shows_outside_the_audience";
    for (fault, case) in [
        (Fault::FacetsIgnoreAudience, AUDIENCE),
        (Fault::ScoresIgnoreAudience, AUDIENCE),
        (Fault::LateWriteWins, "a_late_change_does_nothing"),
        (Fault::BatchIsSplit, "a_batch_is_seen_whole"),
    ] {
        let breaches = conformance::check(async || Broken {
            fault,
            inner: MemoryIndex::default(),
            arrivals: AtomicU64::new(0),
        });
        let cases = Vec::from_iter(breaches.await.into_iter().map(|breach| breach.case));
        assert!(cases.contains(&case), "{fault:?}: {cases:?}");
        assert!(!cases.contains(&"queries_match"), "{fault:?}");
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Fault {
    FacetsIgnoreAudience,
    ScoresIgnoreAudience,
    LateWriteWins,
    BatchIsSplit,
}

struct Broken {
    fault: Fault,
    inner: MemoryIndex,
    arrivals: AtomicU64,
}

impl Index for Broken {
    fn apply(&self, mut changes: Vec<Change>) -> Pending<'_, Result<usize, Problem>> {
        Box::pin(async move {
            if self.fault == Fault::LateWriteWins {
                for Change::Put { version, .. } | Change::Remove { version, .. } in &mut changes {
                    *version = self.arrivals.fetch_add(1, Ordering::Relaxed);
                }
            }
            if self.fault == Fault::BatchIsSplit {
                let rest = changes.split_off(changes.len() / 2);
                return Ok(self.inner.apply(changes).await? + self.inner.apply(rest).await?);
            }
            self.inner.apply(changes).await
        })
    }

    fn get<'a>(
        &'a self,
        resource_type: &'a str,
        id: &'a str,
    ) -> Pending<'a, Result<Option<Document>, Problem>> {
        self.inner.get(resource_type, id)
    }

    fn search<'a>(&'a self, search: &'a Search) -> Pending<'a, Result<SearchResults, Problem>> {
        Box::pin(async move {
            let mut results = self.inner.search(search).await?;
            let mut unbounded = search.clone();
            unbounded.audience = Audience::Everything;
            let all = self.inner.search(&unbounded).await?;
            match self.fault {
                Fault::FacetsIgnoreAudience => results.facets = all.facets,
                Fault::ScoresIgnoreAudience => {
                    for hit in &mut results.hits {
                        let same = all.hits.iter().find(|it| it.document == hit.document);
                        hit.score = same.map_or(hit.score, |it| it.score);
                    }
                }
                Fault::LateWriteWins | Fault::BatchIsSplit => {}
            }
            Ok(results)
        })
    }

    fn keys<'a>(
        &'a self,
        audience: &'a Audience,
        types: &'a [String],
    ) -> Pending<'a, Result<Vec<KeyInUse>, Problem>> {
        self.inner.keys(audience, types)
    }
}
