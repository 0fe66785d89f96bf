//! Times searches of 100,000 resources in the memory index, and the same searches in SQLite.
//! A miss fails nothing, but an answer that differs does.
//!
//! A number among the arguments is another number of resources.

mod sqlite;
mod workload;

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use howdah_capabilities::index::{Change, Index as _, MemoryIndex, Search};
use howdah_protocol::search::SearchResults;

use crate::sqlite::Database;
use crate::workload::{CASES, Case, resource};

const RESOURCES: usize = 100_000;
const BATCH: usize = 500;
const REPEATS: usize = 400;
/// SQLite stops sooner once a case has taken this long.
const SQLITE_REPEATS: usize = 20;
const SQLITE_PATIENCE: Duration = Duration::from_secs(2);
const TARGET: Duration = Duration::from_millis(10);
const TARGET_MEGABYTES: f64 = 200.0;

/// What one case took, and its first searches with their answers.
#[derive(Default)]
struct Timing {
    times: Vec<Duration>,
    answers: Vec<(Search, SearchResults)>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let resources = (std::env::args().find_map(|word| word.parse().ok())).unwrap_or(RESOURCES);
    let batches = || {
        (0..resources)
            .step_by(BATCH)
            .map(|it| it..resources.min(it + BATCH))
    };

    eprintln!("Indexing {resources} resources, and searching {REPEATS} times for each case");
    let (before, start) = (resident_megabytes()?, Instant::now());
    let index = MemoryIndex::default();
    for batch in batches() {
        let changes = batch.map(|number| Change::put(resource(number), 1));
        index.apply(changes.collect()).await?;
    }
    let (loading, megabytes) = (start.elapsed(), resident_megabytes()? - before);
    println!(
        "The index, as the growth of resident memory: {megabytes:.1} MB  under {TARGET_MEGABYTES} MB: {}",
        verdict(megabytes < TARGET_MEGABYTES)
    );
    let mut timings = Vec::new();
    for case in CASES {
        timings.push(time_index(&index, case, resources).await?);
    }

    eprintln!("Loading them into SQLite");
    let start = Instant::now();
    let mut database = Database::open().await?;
    for batch in batches() {
        (database.insert(batch.map(|number| (number as i64, resource(number))))).await?;
    }
    database.finish().await?;
    println!(
        "Loading: {loading:.1?}, and in SQLite {:.1?}",
        start.elapsed()
    );
    println!(
        "{:<30}{:>10}{:>10}{:>10}{:>12}{:>10}{:>6}",
        "With five facets", "most hits", "p50", "p99", "SQLite p50", "p99", "runs"
    );
    for (case, timing) in CASES.iter().zip(timings) {
        let hits = timing.answers.iter().map(|(_, it)| it.total).max();
        let sqlite_times = time_sqlite(&mut database, timing.answers).await?;
        let (hits, runs) = (hits.unwrap_or_default(), sqlite_times.len());
        let ([p50, p99], [their_p50, their_p99]) =
            (percentiles(timing.times), percentiles(sqlite_times));
        println!(
            "{:<30}{hits:>10}{p50:>10.1?}{p99:>10.1?}{their_p50:>12.1?}{their_p99:>10.1?}{runs:>6}  under {TARGET:?}: {}",
            case.name,
            verdict(p99 < TARGET)
        );
    }
    Ok(())
}

/// A time includes reading the request, and handing the work to another thread.
async fn time_index(index: &MemoryIndex, case: &Case, resources: usize) -> Result<Timing> {
    let mut timing = Timing::default();
    for round in 0..REPEATS {
        let (request, audience) = case.request(round, resources);
        let start = Instant::now();
        let search = Search::new(&request, audience)?;
        let results = index.search(&search).await?;
        timing.times.push(start.elapsed());
        if round < SQLITE_REPEATS {
            timing.answers.push((search, results));
        }
    }
    Ok(timing)
}

async fn time_sqlite(
    database: &mut Database,
    answers: Vec<(Search, SearchResults)>,
) -> Result<Vec<Duration>> {
    let mut times = Vec::new();
    for (search, expected) in answers {
        let start = Instant::now();
        let (total, documents, facets) = database.search(&search).await?;
        times.push(start.elapsed());
        let hits = expected.hits.iter().map(|hit| &hit.document);
        ensure!(
            total == expected.total && hits.eq(&documents) && facets == expected.facets,
            "SQLite has another answer to {search:?}"
        );
        if times.len() >= 2 && times.iter().sum::<Duration>() > SQLITE_PATIENCE {
            break;
        }
    }
    Ok(times)
}

fn percentiles(mut times: Vec<Duration>) -> [Duration; 2] {
    times.sort();
    [50, 99].map(|percent| times[(times.len() * percent).div_ceil(100) - 1])
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

fn resident_megabytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kibibytes = line.and_then(|line| line.split_whitespace().next());
    Ok(kibibytes.context("there is no VmRSS")?.parse::<f64>()? * 1024.0 / 1e6)
}
