//! After any changes, any search agrees with a plain scan.

use howdah_capabilities::index::{Index, MemoryIndex, keys_together, search_together};

use super::generated::Generator;
use super::scan::{Scan, identity};

/// Each round has a number of changes, and the percentage of them that are removals.
/// Returns how many searches had hits on their page.
async fn agree(seed: u64, ids: usize, indexes: usize, rounds: &[(usize, u8)]) -> usize {
    let (mut generator, mut scan) = (Generator::new(seed, ids), Scan::default());
    let owned = Vec::from_iter((0..indexes).map(|_| MemoryIndex::default()));
    let all = Vec::from_iter(owned.iter().map(|index| index as &dyn Index));
    // The first index gets the most.
    let home = |id: &str| id[1..].parse::<usize>().unwrap() % 6 % 4 % indexes;
    let mut telling = 0;
    for (changes, removals) in rounds {
        let changes = Vec::from_iter((0..*changes).map(|_| generator.change(*removals)));
        for (number, index) in all.iter().enumerate() {
            let mut own = changes.clone();
            own.retain(|change| home(&identity(change).1) == number);
            let late = scan.apply(&own);
            assert_eq!(index.apply(own).await, Ok(late), "seed {seed}");
        }
        for ((resource_type, id), (_, document)) in &scan.0 {
            let found = all[home(id)].get(resource_type, id).await.unwrap();
            assert_eq!(found, *document, "seed {seed}");
        }
        for round in 0..15 {
            let search = generator.search();
            let found = search_together(all[0], &all[1..], &search).await.unwrap();
            assert_eq!(found, scan.search(&search), "seed {seed}: {search:?}");
            telling += usize::from(!found.hits.is_empty());
            if round < 2 {
                let (audience, types) = (&search.audience, &search.types);
                let keys = keys_together(&all, audience, types).await.unwrap();
                assert_eq!(keys, scan.keys(audience, types), "seed {seed}");
            }
        }
    }
    telling
}

#[tokio::test]
async fn a_small_index_agrees_with_a_plain_scan() {
    let mut telling = 0;
    for seed in 0..20 {
        telling += agree(seed, 8, 1, &[(30, 10), (1, 50), (20, 30), (30, 80)]).await;
    }
    assert!(telling > 300, "{telling}");
}

/// It has many blocks and bitmaps, and then loses most of them.
#[tokio::test]
async fn so_does_one_that_grows_and_shrinks() {
    let telling = agree(0, 200, 1, &[(900, 0), (300, 30), (1500, 95), (300, 10)]).await;
    assert!(telling > 15, "{telling}");
}

#[tokio::test]
async fn several_indexes_answer_as_one() {
    let mut telling = 0;
    for seed in 100..112 {
        telling += agree(seed, 18, 3, &[(10, 0), (70, 10), (30, 40)]).await;
    }
    assert!(telling > 120, "{telling}");
}
