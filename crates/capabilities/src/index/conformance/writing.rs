//! The cases about changes.

use howdah_protocol::search::Document;
use serde_json::{Value, json};

use super::{Outcome, document, expect, expect_hits, search};
use crate::index::{Change, Index, REMEMBERED_REMOVALS};

fn host(id: &str, capabilities: Value) -> Document {
    document(json!({"type": "host", "id": id, "name": id, "capabilities": capabilities}))
}

fn put(id: &str, disk: &str, version: u64) -> Change {
    Change::put(host(id, json!({"disk": disk})), version)
}

pub(super) async fn a_document_comes_back_as_it_was_put(index: &dyn Index) -> Outcome {
    let odd = document(json!({
        "type": "OS::Nova::Flavor", "id": "a/b c", "name": "大", "description": "\"x\"\n".repeat(50),
        "project": "red", "public": true,
        "capabilities": {
            "numbers": [0, 128, -1, u64::MAX, i64::MIN, 0.1 + 0.2, 1e300, 2.0, "2"],
            "a.b": {"": [{"c": null}, [true, false]], "d": {}}, "none": [], "tag": null, "": "",
        },
    }));
    let namesake = host("a/b c", json!({}));
    let changes = vec![
        Change::put(odd.clone(), 1),
        Change::put(namesake.clone(), 1),
    ];
    index.apply(changes).await?;
    for put in [&odd, &namesake] {
        let found = index.get(&put.resource_type, &put.id).await?;
        expect("get", found.as_ref(), Some(put))?;
    }
    expect("get of another", index.get("host", "a").await?, None)?;
    let hits = index.search(&search("", "")).await?.hits;
    let documents = Vec::from_iter(hits.into_iter().map(|hit| hit.document));
    expect("a search", documents, [odd, namesake])
}

pub(super) async fn a_write_leaves_nothing_of_what_was_before(index: &dyn Index) -> Outcome {
    let first = host("a", json!({"disk": "hdd", "slow": null}));
    (index.apply(vec![Change::put(first, 1), put("b", "nvme", 2)])).await?;
    expect_hits(index, "slow OR nvme", "a b").await?;
    (index.apply(vec![put("a", "ssd", 3), Change::remove("host", "b", 4)])).await?;
    expect_hits(index, "has:slow OR disk=hdd,nvme OR hdd OR nvme", "").await?;
    expect_hits(index, "-disk=tape", "a").await?;
    expect("get of a removed one", index.get("host", "b").await?, None)
}

pub(super) async fn a_late_change_does_nothing(index: &dyn Index) -> Outcome {
    let remove = |id: &str, version| Change::remove("host", id, version);
    for (change, late, with_ssd) in [
        (put("a", "ssd", 5), 0, "a"),
        (put("a", "hdd", 4), 1, "a"),
        (put("a", "hdd", 5), 1, "a"),
        (remove("a", 3), 1, "a"),
        (put("a", "ssd", 7), 0, "a"),
        (put("a", "hdd", 6), 1, "a"),
        (remove("a", 9), 0, ""),
        (put("a", "ssd", 8), 1, ""),
        (remove("b", 11), 0, ""),
        (put("b", "ssd", 10), 1, ""),
        (put("b", "ssd", 12), 0, "b"),
        (put("c", "ssd", 1), 0, "b c"),
    ] {
        let what = format!("{change:?}");
        expect(&what, index.apply(vec![change]).await?, late)?;
        expect_hits(index, "disk=ssd", with_ssd).await?;
    }
    let batch = vec![put("d", "ssd", 14), put("d", "hdd", 13), remove("b", 15)];
    expect("a batch", index.apply(batch).await?, 1)?;
    expect_hits(index, "disk=ssd", "c d").await
}

pub(super) async fn an_old_removal_still_holds(index: &dyn Index) -> Outcome {
    index.apply(vec![Change::remove("host", "a", 2)]).await?;
    let others = (0..=REMEMBERED_REMOVALS).map(|id| Change::remove("pack", id.to_string(), 3));
    let batch = others.chain([put("b", "ssd", 3)]).collect();
    index.apply(batch).await?;
    (index.apply(vec![put("a", "ssd", 1), put("c", "ssd", 4)])).await?;
    expect_hits(index, "", "b c").await
}

pub(super) async fn a_batch_is_seen_whole(index: &dyn Index) -> Outcome {
    const DISKS: [&str; 2] = ["hdd", "ssd"];
    let with_ssd = search("disk=ssd", "");
    for version in 1..=10 {
        let disk = DISKS[version as usize % 2];
        let batch = (0..20).map(|id| put(&id.to_string(), disk, version));
        let read = async {
            for _ in 0..3 {
                let total = index.search(&with_ssd).await?.total;
                expect("the hosts of an unfinished batch", total % 20, 0)?;
            }
            Ok(())
        };
        tokio::try_join!(index.apply(batch.collect()), read)?;
    }
    Ok(())
}
