//! The cases about searches and keys, all on the same few documents.

use howdah_model::query::{Query, Word};
use howdah_protocol::search::{Facet, KeyInUse};
use serde_json::json;

use super::{Outcome, document, expect, expect_hits, ids, search};
use crate::index::order::{rarity, scored_words};
use crate::index::{Audience, Change, FacetRequest, Index, Search};

/// Only `c3` is hidden from the project `red`.
async fn fill(index: &dyn Index) -> Outcome {
    let documents = [
        json!({"type": "pack", "id": "f6", "name": "delta", "description": "Runs alpha",
            "capabilities": {"version": "3.10"}}),
        json!({"type": "host", "id": "b2", "name": "beta", "project": "red",
            "description": "Alphabet of dataNodes",
            "capabilities": {"cores": 4, "disk": ["ssd", "ssd"], "rack": "/R2", "ecc": false}}),
        json!({"type": "host", "id": "a1", "name": "Alpha", "project": "red",
            "capabilities": {"cores": 16, "disk": ["hdd", "ssd"], "rack": "/r1", "ecc": true,
                "fast": null, "cpu": {"flags": ["sse2", "avx2"]}}}),
        json!({"type": "host", "id": "c3", "name": "gamma", "project": "blue",
            "capabilities": {"cores": 128, "disk": "nvme", "ecc": "alpha", "hidden": null,
                "project": "red", "public": true}}),
        json!({"type": "image", "id": "e5", "name": "alphabet", "project": "blue", "public": true,
            "description": "分布式文件系统", "capabilities": {"cores": [2, 64]}}),
        json!({"type": "host", "id": "d4", "name": "alpha-two",
            "capabilities": {"cores": "many", "disk": "hdd", "fast": null, "cheap": null,
                "type": "pack"}}),
    ];
    let changes = documents.map(|json| Change::put(document(json), 1));
    index.apply(changes.into()).await.map(drop)
}

fn red() -> Audience {
    Audience::Projects("red".parse().into_iter().collect())
}

pub(super) async fn queries_match(index: &dyn Index) -> Outcome {
    expect_hits(index, "-disk=ssd", "").await?;
    fill(index).await?;
    for (query, expected) in [
        ("", "a1 b2 c3 d4 e5 f6"),
        ("-*", ""),
        ("type:host disk=ssd cores>=16 -rack:/r2", "a1"),
        ("disk=nvme,hdd", "a1 c3 d4"),
        ("disk!=ssd", "c3 d4 e5 f6"),
        ("disk=SSD OR version=3.1 OR unknown=1", ""),
        ("version==3.1 OR cores<4", "e5 f6"),
        ("cores>4 cores<64", "a1 e5"),
        ("cores~'!= 4'", "a1 c3 e5"),
        ("cores~'s> 4'", "d4 e5"),
        ("cpu:flags~'<all-in> sse avx2'", "a1"),
        ("rack:/r? name:*A", "a1 b2"),
        ("has:fast OR has:description", "a1 b2 d4 e5 f6"),
        ("type=pack", "d4 f6"),
        ("cheap", "d4"),
        ("node", "b2"),
        ("running", "f6"),
        ("*v?2", "a1"),
        ("文件系统 统", "e5"),
        ("文统", ""),
    ] {
        expect_hits(index, query, expected).await?;
    }
    let mut typed = search("", "");
    typed.types = ["pack", "image", "unknown"].map(String::from).into();
    expect("some types", ids(&index.search(&typed).await?), "e5 f6")
}

pub(super) async fn hits_are_sorted_and_paged(index: &dyn Index) -> Outcome {
    fill(index).await?;
    for (query, sort, offset, limit, expected) in [
        ("", "cores", 0, 9, "e5 b2 a1 c3 d4 f6"),
        ("", "-cores", 0, 9, "d4 c3 e5 a1 b2 f6"),
        ("", "disk,-name", 0, 9, "d4 a1 c3 b2 f6 e5"),
        ("alpha", "unknown", 0, 9, "a1 b2 c3 d4 e5 f6"),
        ("", "cores", 2, 3, "a1 c3 d4"),
        ("", "", 5, 3, "f6"),
        ("", "", 6, 3, ""),
        ("", "", 0, 0, ""),
    ] {
        let mut page = search(query, sort);
        (page.offset, page.limit) = (offset, limit);
        let results = index.search(&page).await?;
        let what = format!("{limit} from {offset}, sorted by {sort}");
        expect(&what, (&*ids(&results), results.total), (expected, 6))?;
    }
    Ok(())
}

pub(super) async fn words_are_scored(index: &dyn Index) -> Outcome {
    fill(index).await?;
    expect_hits(index, "alpha", "a1 d4 e5 c3 f6 b2").await?;
    expect_hits(index, "ssd OR nvme", "c3 a1 b2").await?;
    let alpha = Query::free_text("alpha");
    let given: Vec<(Word, f64)> = vec![(scored_words(&alpha)[0].clone(), 3.0)];
    for (query, rarities, expected) in [
        ("alpha -beta", given, vec![48.0, 24.0, 12.0, 6.0, 6.0]),
        ("ssd cores>4", Vec::new(), vec![2.0 * rarity(2, 6)]),
        ("rack:/r1 -nvme", Vec::new(), vec![0.0]),
    ] {
        let mut scored = search(query, "");
        scored.rarities = rarities;
        let hits = index.search(&scored).await?.hits;
        // An outside index may compute in single precision.
        let rounded = |score: f64| (score * 1000.0).round();
        let found = Vec::from_iter(hits.iter().map(|hit| rounded(hit.score)));
        expect(
            query,
            found,
            Vec::from_iter(expected.into_iter().map(rounded)),
        )?;
    }
    Ok(())
}

/// As in `hdd:2 ssd:2 +1`.
fn written(facet: &Facet) -> String {
    let values = (facet.values.iter()).map(|it| format!("{}:{}", it.value, it.count));
    Vec::from_iter(values.chain([format!("+{}", facet.omitted)])).join(" ")
}

pub(super) async fn facets_count_documents(index: &dyn Index) -> Outcome {
    fill(index).await?;
    for (query, key, limit, also, expected) in [
        ("", "disk", 9, "", "hdd:2 ssd:2 nvme:1 +0"),
        ("", "disk", 1, "", "hdd:2 +2"),
        ("", "disk", 0, "", "+3"),
        ("", "disk", 1, "hdd nvme tape", "hdd:2 nvme:1 +1"),
        ("project=red -gamma", "disk", 9, "nvme", "ssd:2 hdd:1 +0"),
        ("", "cores", 4, "many", "2:1 4:1 16:1 64:1 many:1 +1"),
        ("", "has", 9, "", "fast:2 cheap:1 hidden:1 +0"),
        ("", "fast", 9, "", "+0"),
        ("", "unknown", 9, "", "+0"),
    ] {
        let mut request = FacetRequest::new(key, limit);
        request.also = also.split_whitespace().map(String::from).collect();
        let mut counting = search(query, "");
        (counting.limit, counting.facets) = (1, vec![request]);
        let facets = index.search(&counting).await?.facets;
        let found = Vec::from_iter(facets.iter().map(|it| (it.key.clone(), written(it))));
        let expected = [(key.to_owned(), expected.to_owned())];
        expect(&format!("the facet {key} of `{query}`"), found, expected)?;
    }
    Ok(())
}

pub(super) async fn keys_are_listed(index: &dyn Index) -> Outcome {
    fill(index).await?;
    let of_hosts = "cheap:Tag:1 cores:Text:3 cpu:flags:Text:1 description:Text:1 disk:Text:3 \
        ecc:Boolean:2 fast:Tag:2 id:Text:3 name:Text:3 project:Text:2 rack:Text:2 type:Text:3";
    let of_images = "cores:Number:1 description:Text:1 id:Text:1 name:Text:1 project:Text:1 \
        type:Text:1";
    for (resource_type, expected) in [("host", of_hosts), ("image", of_images), ("app", "")] {
        let keys = index.keys(&red(), &[resource_type.to_owned()]).await?;
        let written = |it: &KeyInUse| format!("{}:{:?}:{}", it.key, it.kind, it.count);
        let found = Vec::from_iter(keys.iter().map(written)).join(" ");
        expect(&format!("the keys of {resource_type}"), found, expected)?;
    }
    Ok(())
}

pub(super) async fn nothing_shows_outside_the_audience(index: &dyn Index) -> Outcome {
    fill(index).await?;
    let mut nobody = search("", "");
    nobody.audience = Audience::Projects([].into());
    expect("no project", ids(&index.search(&nobody).await?), "d4 e5 f6")?;

    let facets = ["disk", "has", "project"].map(|key| FacetRequest::new(key, 2));
    let of = |audience, query| Search {
        audience,
        facets: facets.to_vec(),
        ..search(query, "")
    };
    let mut seen = Vec::new();
    for query in [
        "",
        "alpha",
        "-disk=ssd",
        "nvme OR project=red",
        "has:hidden",
    ] {
        seen.push((query, index.search(&of(red(), query)).await?));
    }
    let keys = index.keys(&red(), &[]).await?;
    index.apply(vec![Change::remove("host", "c3", 2)]).await?;
    for (query, found) in seen {
        let expected = index.search(&of(Audience::Everything, query)).await?;
        expect(query, found, expected)?;
    }
    expect("keys", keys, index.keys(&Audience::Everything, &[]).await?)
}
