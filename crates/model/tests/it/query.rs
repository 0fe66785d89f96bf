//! What queries mean, what is said of bad ones, and Nova's requirement strings.

use howdah_model::query::{InvalidRequirement, MAX_CONDITIONS, MAX_DEPTH, Query};
use howdah_model::text::matches_wildcards;
use howdah_model::{Capabilities, Term};
use proptest::collection::vec;
use proptest::sample::select;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

fn host() -> Value {
    json!({
        "type": "host", "name": "node01", "disk": ["hdd", "ssd"], "cores": 16, "rack": "/r1",
        "version": "3.10", "fast": null, "hw:policy": "Dedicated", "ecc": true,
        "cpu_info": {"features": ["sse2", "avx2"]}, "url": "http://a/b?c=d",
        "description": "Runs HDFSClient libraries; 分布式文件系统",
    })
}

fn holds(query: &Query, capabilities: Value) -> bool {
    let capabilities: Capabilities = serde_json::from_value(capabilities).unwrap();
    let terms = (capabilities.iter()).flat_map(|(key, value)| Term::all_of(key, value));
    query.matches(&Vec::from_iter(terms))
}

fn matches(text: &str) -> bool {
    let query = text.parse().unwrap_or_else(|why| panic!("{text}: {why}"));
    holds(&query, host())
}

#[test]
fn queries_that_find_the_host() {
    for text in [
        "",
        "*",
        "type:host disk=ssd cores>=16 -rack:/r2",
        "cores >= 16\u{3000}cores==16.0",
        "disk=nvme,ssd disk!=nvme gpus!=1",
        "disk='ssd' disk=“ssd” ecc=true",
        "has:fast has:hw:policy fast",
        "hw:policy=Dedicated \"hw:policy\":dedi*",
        "cpu_info:features=avx2",
        "cpu_info:features~\"<all-in> sse avx2\"",
        "name:NODE0? rack:/r*",
        "url:\"http://a/b?c=d\" url=http://a/b?c=d",
        "gpus>0 OR (cores<32 AND NOT disk=nvme)",
        "library client hdfs node no?e*1",
        "文件系统 统 分",
        "disk=ssd and rack=/r1 And not disk=nvme",
        "disk=nvme or (rack=/r1)",
        "type：host disk＝ssd \"hw:policy\"：dedi*",
        "分布式：文件系统",
    ] {
        assert!(matches(text), "{text}");
    }
}

#[test]
fn queries_that_do_not() {
    for text in [
        "-*",
        "disk=SSD",
        "disk!=ssd",
        "version=3.1",
        "cores>16",
        "rack>0",
        "rack:/r",
        "has:slow",
        "cores=16 gpus>0 OR rack=/r2",
        "-(disk=ssd OR disk=nvme)",
        "ode",
        "cores",
        "文统",
        "not rack=/r1",
        "disk=ssd or",
        "or disk=ssd",
        "disk=ssd \"or\" rack=/r1",
        "disk=ssd or = 1",
        "type：pack",
    ] {
        assert!(!matches(text), "{text}");
    }
}

#[test]
fn a_mistake_has_its_column_and_what_is_allowed() {
    let deep = "(".repeat(MAX_DEPTH + 1);
    let long = "a ".repeat(MAX_CONDITIONS + 1);
    for (text, column, words) in [
        ("文件 cores>=many", 11, "`cores>=` takes a number"),
        ("disk= gpu", 6, "write `has:disk`"),
        ("disk=ssd,", 10, "needs a value"),
        ("cores=>4", 6, "the operators are"),
        (">=4", 1, "needs a key"),
        (":x", 1, "needs a key"),
        ("!gpu", 1, "put `-` before it"),
        ("a (b OR c", 3, "never closed"),
        ("a) b", 2, "closes no"),
        ("a=1 || a=2", 5, "write `OR`"),
        ("a OR", 5, "expected a word"),
        ("name=\"x", 6, "never closed"),
        ("cores~'>= x'", 7, "compares numbers"),
        (&deep, MAX_DEPTH + 1, "nests at most"),
        (&long, 2 * MAX_CONDITIONS + 1, "at most 100 conditions"),
    ] {
        let mistake = text.parse::<Query>().unwrap_err();
        assert!(mistake.message.contains(words), "{text}: {mistake}");
        assert_eq!(mistake.column, column, "{text}");
    }
}

#[test]
fn nova_requirements_match_as_nova_does() {
    for (requirement, value, expected) in [
        ("1", "1", true),
        ("01", "1", false),
        (">=4", "8", false),
        ("> 4", "8", false),
        ("> 4", "> 4", true),
        ("= 4", "8", true),
        ("= 4", "3.5", false),
        ("== 4", "4.0 ", true),
        ("== 4 5", "5", false),
        ("!= 4", "5", true),
        ("!= 4", "many", false),
        ("<= 4", "4", true),
        (">=", "4", false),
        ("s== a", "A", false),
        ("s!= a", "A", true),
        ("s< 9", "10", true),
        ("s<= b", "b", true),
        ("s> b", "b", false),
        ("s>= b", "c", true),
        ("<in> 23", "1234", true),
        ("<in> 5 1", "1234", false),
        ("<all-in> sse mmx", "mmx sse2", true),
        ("<all-in> sse aes", "mmx sse2", false),
        ("<all-in>", "mmx", false),
        ("<or> a <or> b", "b", true),
        ("<or> a b c", "b", false),
        ("<or> a b c", "c", true),
    ] {
        let query = Query::from_nova("key", requirement).unwrap();
        let found = holds(&query, json!({"key": value}));
        assert_eq!(found, expected, "`{requirement}` on `{value}`");
        assert!(!holds(&query, json!({})), "`{requirement}` on nothing");
    }
    assert_eq!(
        Query::from_nova("key", "<or>"),
        Err(InvalidRequirement::BareOr)
    );
}

#[test]
fn wildcards_fit_whole_texts() {
    for (pattern, text, expected) in [
        ("a?c", "a文c", true),
        ("a?c", "ac", false),
        ("?*?", "a", false),
        ("a**b?*c", "axbbyc", true),
        ("*a?*ab", "aab", false),
    ] {
        assert_eq!(matches_wildcards(pattern, text), expected, "{pattern}");
    }
}

#[test]
fn any_text_is_refused_or_reads_back_as_it_is_written() {
    const PIECES: &[&str] = &[
        "disk", "ssd", "has", "16", "文件", " ", " ", " ", "=", "!=", ">=", "~", ":", ",", "-",
        "(", ")", "\"", "'", "\\", "*", " OR ", " NOT ", "'<in> s'", "'!= 2'", "or", "not",
        " and ", "：", "＝",
    ];
    let texts = vec(select(PIECES), 0..8).prop_map(|pieces| pieces.concat());
    let mut runner = TestRunner::deterministic();
    let mut understood = 0;
    for _ in 0..5000 {
        let text = texts.new_tree(&mut runner).unwrap().current();
        if let Ok(query) = text.parse::<Query>() {
            let again: Query = query.to_string().parse().expect(&text);
            assert_eq!(again.conditions(), query.conditions(), "{text}");
            assert_eq!(holds(&again, host()), holds(&query, host()), "{text}");
            understood += 1;
        }
    }
    assert!(understood > 500, "{understood}");
}
