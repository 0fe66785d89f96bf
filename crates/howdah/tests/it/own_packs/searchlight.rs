//! Searchlight's routes, and outside services through the command line.

use std::io::{BufRead as _, BufReader, Write as _};
use std::net::TcpListener;

use serde_json::{Value, json};

use super::access::User;
use super::support::{Api, assert_mentions};
use crate::site::{Ran, Site};

impl Site {
    /// The images `a`, `b` and `c` are in the project `default`, and `d` in `other`.
    pub(crate) fn with_images() -> Self {
        let site = Self::new();
        site.succeed("registry add OS::Glance::Image");
        site.succeed("project create other");
        let images = json!([
            {"id": "a", "name": "cirros-0.6 <tiny>", "capabilities": {"size": 20, "status": "active", "tested": null, "born": "2024-01-05"}},
            {"id": "b", "name": "Debian 12", "description": "数据库服务器", "capabilities": {"size": 300, "status": "active", "cpu": {"arch": "x86_64"}}},
            {"id": "c", "name": "Debian 13", "capabilities": {"size": 1000, "status": "inactive", "path": "/r1"}},
            {"id": "d", "name": "Debian secret", "project": "other"},
        ]);
        site.write("images.json", images.to_string());
        site.succeed("registry publish OS::Glance::Image images.json --project default");
        site
    }
}

fn search(api: &Api, mut body: Value) -> (u16, Value) {
    body["type"] = json!("OS::Glance::Image");
    api.send("POST /v1/search", &body.to_string())
}

#[track_caller]
fn ids(api: &Api, body: Value) -> String {
    let (status, answer) = search(api, body);
    assert_eq!(status, 200, "{answer}");
    let hits = answer["hits"]["hits"].as_array().unwrap().iter();
    hits.map(|hit| hit["_id"].as_str().unwrap()).collect()
}

fn string(text: &str) -> Value {
    json!({"query_string": {"query": text}})
}

#[test]
fn searchlights_routes_find_count_and_refuse() {
    let site = Site::with_images();
    let api = &site.api();
    each_form_finds_what_elasticsearch_would(api);
    other_forms_are_refused_by_name(api);
    answers_have_searchlights_shape(api);

    let outsider = User::with_role(&site, "olga", "other", "viewer");
    let outsider = &api.with_token(Some(&outsider.token));
    let everywhere = json!({"all_projects": true});
    assert_eq!(
        [ids(api, everywhere.clone()), ids(outsider, everywhere)],
        ["abcd", "d"]
    );
    let (_, facets) = outsider.send("GET /glance/v1/search/facets?include_fields=False", "");
    assert_eq!(facets["OS::Glance::Image"], json!({"doc_count": 1}));
    let (status, answer) = api.with_token(None).send("POST /v1/search", "{}");
    assert_eq!((status, &answer["title"]), (401, &json!("Unauthorized")));

    a_source_gets_the_token_from_the_environment(&site);
}

fn each_form_finds_what_elasticsearch_would(api: &Api) {
    let (active, debian) = (
        json!({"term": {"status": "active"}}),
        json!({"match": {"name": "debian"}}),
    );
    for (query, expected) in [
        (json!({"match_all": {}}), "abc"),
        (active.clone(), "ab"),
        (json!({"term": {"name": "cirros"}}), "a"),
        (json!({"term": {"name.raw": {"value": "cirros"}}}), ""),
        (json!({"term": {"tags": "tested"}}), "a"),
        (json!({"term": {"cpu.arch": "x86_64"}}), "b"),
        (json!({"terms": {"size": [20, 1000.0]}}), "ac"),
        (json!({"match": {"name": "cirros 13"}}), "ac"),
        (
            json!({"match": {"name": {"query": "DEBIAN 13", "operator": "and"}}}),
            "c",
        ),
        (json!({"match": {"description": "数据库"}}), "b"),
        (json!({"range": {"size": {"gt": 20, "lte": 300}}}), "b"),
        (json!({"range": {"born": {"gte": "2024-01-01"}}}), "a"),
        (json!({"exists": {"field": "path"}}), "c"),
        (json!({"prefix": {"status": "in"}}), "c"),
        (json!({"wildcard": {"name": "de?ia*"}}), "bc"),
        (json!({"bool": {"must": debian, "must_not": [active]}}), "c"),
        (
            json!({"bool": {"filter": [debian], "should": active}}),
            "bc",
        ),
        (
            json!({"bool": {"filter": debian, "should": active, "minimum_should_match": 1}}),
            "b",
        ),
        (json!({"bool": {"should": [active, debian]}}), "abc"),
        (string("cirros 13"), "ac"),
        (string("deb"), ""),
        (string("deb* AND NOT status:active"), "c"),
        (string("+name: debian -12 cirros"), "c"),
        (
            string("status:(queued OR inactive) || name:\"debian 12\"^2"),
            "bc",
        ),
        (string("size:[20 TO 1000} && size:>20"), "b"),
        (string("_exists_:born OR path:\\/r?"), "ac"),
        (string("-cirros"), "bc"),
        (string("@@@"), ""),
        (string(" "), ""),
        (json!({"term": {"boost": "1"}}), ""),
        (
            json!({"query_string": {"query": "debian 12", "default_operator": "AND"}}),
            "b",
        ),
        (
            json!({"query_string": {"query": "active", "fields": ["name^2", "status"]}}),
            "ab",
        ),
    ] {
        assert_eq!(
            ids(api, json!({"query": query, "sort": "id"})),
            expected,
            "{query}"
        );
    }
    let paged = json!({"sort": [{"size": {"order": "desc"}}], "from": 1, "size": 1});
    assert_eq!(ids(api, paged), "b");
}

fn other_forms_are_refused_by_name(api: &Api) {
    let deep = (0..16).fold(
        json!({"match_all": {}}),
        |inner, _| json!({"bool": {"must": inner}}),
    );
    for (body, mention) in [
        (
            json!({"query": {"fuzzy": {"name": "x"}}}),
            "`fuzzy` is not supported",
        ),
        (
            json!({"query": {"match": {"name": {"query": "x", "fuzziness": 1}}}}),
            "`fuzziness`",
        ),
        (
            json!({"query": string("a AND (b~2)")}),
            "column 9 of the query string: fuzzy",
        ),
        (
            json!({"query": string("born:[now-1y TO now]")}),
            "date math",
        ),
        (json!({"query": string("a AND")}), "column 6"),
        (json!({"query": string(&"(".repeat(17))}), "at most 16 deep"),
        (json!({"query": deep}), "at most 16 deep"),
        (
            json!({"query": {"terms": {"size": Vec::from_iter(0..501)}}}),
            "the limit is 500",
        ),
        (
            json!({"aggs": {"all": {"global": {}}}}),
            "`global` is not supported",
        ),
        (json!({"limit": 1001}), "at most 1000"),
        (json!({"script_fields": {}}), "script_fields"),
    ] {
        let (status, answer) = search(api, body);
        assert_eq!(status, 400, "{answer}");
        assert_mentions(answer["message"].as_str().unwrap(), [mention]);
    }
}

fn answers_have_searchlights_shape(api: &Api) {
    let (_, answer) = search(
        api,
        json!({
            "query": string("cirros"), "_source": ["name", "s*", "tags"],
            "highlight": {"fields": {"*": {}}, "encoder": "html"},
        }),
    );
    let hit = &answer["hits"]["hits"][0];
    let source =
        json!({"name": "cirros-0.6 <tiny>", "size": 20, "status": "active", "tags": ["tested"]});
    assert_eq!(
        [&hit["_type"], &hit["_source"]],
        [&json!("OS::Glance::Image"), &source]
    );
    assert_eq!(
        hit["highlight"],
        json!({"name": ["<em>cirros</em>-0.6 &lt;tiny&gt;"]})
    );
    assert!(hit["_score"].as_f64() > Some(0.0) && hit["_score"] == answer["hits"]["max_score"]);

    let aggregations = json!({"by": {"terms": {"field": "status", "size": 1}}});
    let (_, answer) = search(api, json!({"limit": 0, "aggregations": aggregations}));
    assert_eq!(
        answer["hits"],
        json!({"total": 3, "max_score": null, "hits": []})
    );
    let (by, options) = (
        &answer["aggregations"]["by"],
        json!([{"key": "active", "doc_count": 2}]),
    );
    assert_eq!(
        [&by["buckets"], &by["sum_other_doc_count"]],
        [&options, &json!(1)]
    );

    let (_, answer) = api.send(
        "GET /v1/search/facets?type=OS::Glance::Image&limit_terms=1",
        "",
    );
    assert_eq!(answer.as_object().unwrap().len(), 1);
    let facets = answer["OS::Glance::Image"]["facets"].as_array().unwrap();
    assert!(facets.contains(&json!({"name": "status", "type": "string", "options": options})));
    let (_, answer) = api.send("GET /v1/search/plugins", "");
    assert!(
        answer["plugins"]
            .as_array()
            .unwrap()
            .contains(&json!({"type": "host"}))
    );
}

fn a_source_gets_the_token_from_the_environment(site: &Site) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let source = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let lines = BufReader::new(&stream).lines().map(Result::unwrap);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let body = json!({"resources": [{"id": "v1"}]});
        write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}").unwrap();
        head.join("\n")
    });
    site.succeed(&format!(
        "registry add volume --url {url} --timeout-seconds 30"
    ));
    assert_mentions(
        &site.run("search type:volume").expect_exit(3).stderr,
        ["HOWDAH_SOURCE_TOKEN"],
    );
    let found = Ran::of(
        site.command("search --type volume")
            .env("HOWDAH_SOURCE_TOKEN", "mine"),
    );
    assert_mentions(&found.expect_exit(0).stdout, ["volume/v1"]);
    let head = source.join().unwrap();
    assert!(
        head.contains("x-auth-token: mine") && !head.contains("howdah_"),
        "{head}"
    );

    site.succeed("registry remove volume");
    site.succeed("registry withdraw OS::Glance::Image a b");
    assert_eq!(
        site.found("type:os::glance::image"),
        "OS::Glance::Image/c OS::Glance::Image/d"
    );
}
