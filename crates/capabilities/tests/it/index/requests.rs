//! Reading a user's request.

use howdah_capabilities::index::{Audience, FacetRequest, Search};
use howdah_model::query::Query;
use howdah_protocol::error::Problem;
use serde_json::{Value, json};

fn read(request: Value) -> Result<Search, Problem> {
    Search::new(
        &serde_json::from_value(request).unwrap(),
        Audience::Everything,
    )
}

#[test]
fn what_is_left_out_has_its_default() {
    let request = json!({"query": "disk=ssd", "sort": " -cores, hw:name", "facets": ["rack"]});
    let search = read(request).unwrap();
    let sort = Vec::from_iter(search.sort.iter().map(|it| (&*it.key, it.is_descending)));
    assert_eq!(sort, [("cores", true), ("hw:name", false)]);
    assert_eq!(search.query, Query::equals("disk", "ssd"));
    assert_eq!((search.offset, search.limit), (0, 25));
    assert_eq!(search.facets, [FacetRequest::new("rack", 10)]);
}

#[test]
fn a_refusal_says_what_is_allowed() {
    assert!(read(json!({"limit": 1000, "offset": 100_000, "sort": "a,b,c,d"})).is_ok());
    for (request, words) in [
        (json!({"query": "a (b"}), "at column 3"),
        (json!({"sort": "a,-"}), "sort key 2 is empty"),
        (
            json!({"sort": "a,b,c,d,e"}),
            "sort keys is 5, and a search allows at most 4",
        ),
        (json!({"limit": 1001}), "the limit is 1001"),
        (json!({"offset": 100_001}), "at most 100000"),
        (json!({"types": vec!["a"; 101]}), "types is 101"),
        (json!({"facets": vec!["a"; 33]}), "facets is 33"),
        (json!({"facetLimit": 1001}), "the facet limit is 1001"),
    ] {
        let problem = read(request).unwrap_err();
        assert_eq!(problem.code, "invalid-request");
        assert!(problem.message.contains(words), "{problem}");
    }
}
