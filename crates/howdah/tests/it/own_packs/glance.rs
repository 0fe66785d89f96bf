//! Glance's routes.

use reqwest::Method;
use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};

use super::access::User;
use super::dictionary::{cpu, names};
use super::support::{Api, http};
use crate::site::Site;

const NAMESPACES: &str = "/v2/metadefs/namespaces";

struct Glance(Api);

impl Glance {
    /// In a request such as `GET N/tags`, `N` stands for the path of the namespaces.
    fn request(&self, request: &str) -> RequestBuilder {
        let (method, path) = request.split_once(' ').unwrap();
        let path = (path.strip_prefix('N')).map_or(path.into(), |it| format!("{NAMESPACES}{it}"));
        let method = Method::from_bytes(method.as_bytes()).unwrap();
        let request = http().request(method, format!("{}/glance{path}", self.0.url));
        (self.0.token.iter()).fold(request, |it, token| it.header("X-Auth-Token", token))
    }

    #[track_caller]
    fn expect(&self, status: u16, request: &str, body: Value) -> Value {
        let body = Some(body)
            .filter(|it| !it.is_null())
            .map(|it| it.to_string());
        let response = self.request(request).body(body.unwrap_or_default());
        let response = response.send().unwrap();
        let (found, is_typed) = (
            response.status(),
            response.headers().contains_key("content-type"),
        );
        let answer = response.json::<Value>().unwrap_or_default();
        assert_eq!(
            (found.as_u16(), is_typed),
            (status, status != 204),
            "{request}: {answer}"
        );
        if status >= 400 {
            assert_eq!(answer["code"], found.to_string(), "{request}");
            assert!(answer["message"].is_string() && answer["title"].is_string());
        }
        answer
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.expect(200, &format!("GET {path}"), Value::Null)
    }
}

#[test]
fn glances_routes_answer_as_glance_does() {
    let site = Site::new();
    site.write("empty.json", r#"{"namespace": "Empty"}"#);
    site.succeed("dictionary import empty.json");
    let glance = Glance(site.api());

    let created = glance.request("POST N").json(&cpu()).send().unwrap();
    assert_eq!(created.status(), 201);
    assert_eq!(
        created.headers()["location"],
        "/glance/v2/metadefs/namespaces/Acme::CPU"
    );
    let shown = glance.get("N/Acme%3A%3ACPU?resource_type=Flavor");
    assert_eq!(
        shown["properties"]["hw:cores"],
        cpu()["properties"]["cores"]
    );
    let object = &shown["objects"][0];
    assert_eq!(object["required"], json!(["hw:policy"]));
    assert_eq!(
        glance.get(object["self"].as_str().unwrap())["required"],
        json!(["policy"])
    );
    assert_eq!(
        glance.get(shown["schema"].as_str().unwrap())["name"],
        "namespace"
    );
    assert_eq!(
        shown["created_at"].as_str().unwrap().len(),
        "2014-08-28T17:13:06Z".len()
    );
    assert_eq!(
        glance.get("N/Acme::CPU/properties/hw:cores?resource_type=Flavor")["name"],
        "cores"
    );
    assert_eq!(glance.get("N/Empty").get("tags"), None);

    let (none, named) = (Value::Null, |name: &str| json!({"name": name}));
    let property = |name: &str| json!({"name": name, "title": "P", "type": "string"});
    for (status, request, body) in [
        (409, "POST N", cpu()),
        (
            409,
            "POST N",
            json!({"namespace": "Twice", "objects": [named("o"), named("o")]}),
        ),
        (404, "GET N/Twice", none.clone()),
        (
            400,
            "POST N",
            json!({"namespace": "x", "protected": "true"}),
        ),
        (400, "POST N", none.clone()),
        (
            403,
            "POST N",
            json!({"namespace": "x", "created_at": "now"}),
        ),
        (
            413,
            "POST N",
            json!({"namespace": "x", "y": "z".repeat(2 << 20)}),
        ),
        (403, "DELETE N/Acme::CPU", none.clone()),
        (403, "DELETE N/Acme::CPU/tags/fast", none.clone()),
        (403, "DELETE N/Acme::CPU/properties", none.clone()),
        (
            403,
            "PUT N/Howdah::Host",
            json!({"namespace": "Howdah::Host"}),
        ),
        (
            404,
            "GET N/Acme::CPU/properties/cores?resource_type=Flavor",
            none.clone(),
        ),
        (400, "GET N?limit=-1", none.clone()),
        (400, "GET N?sort_dir=up", none.clone()),
        (400, "GET N?sort_key=size", none.clone()),
        (400, "GET N?visibility=shared", none.clone()),
        (404, "GET N?marker=none", none.clone()),
        (404, "GET /v2/schemas/image", none.clone()),
        (405, "PATCH N/Empty", none.clone()),
        (
            200,
            "PUT N/Acme::CPU",
            json!({"namespace": "X", "tags": "ignored"}),
        ),
        (201, "POST N/X/properties", property("p")),
        (409, "POST N/X/properties", property("p")),
        (
            400,
            "POST N/X/properties",
            json!({"title": "P", "type": "string"}),
        ),
        (200, "PUT N/X/properties/p", property("q")),
        (404, "GET N/X/properties/p", none.clone()),
        (204, "DELETE N/X/properties/cores", none.clone()),
        (204, "DELETE N/X/objects", none.clone()),
        (201, "POST N/X/objects", named("o")),
        (403, "PUT N/X/objects/o", json!({"name": "o", "self": "/"})),
        (200, "PUT N/X/objects/o", named("象")),
        (201, "POST N/X/resource_types", named("Image")),
        (409, "POST N/X/resource_types", named("Image")),
        (204, "DELETE N/X/resource_types/Flavor", none.clone()),
        (404, "DELETE N/X/resource_types/Flavor", none.clone()),
        (
            201,
            "POST N/X/tags",
            json!({"tags": [named("a"), named("b")]}),
        ),
        (400, "POST N/X/tags", json!({})),
        (201, "POST N/X/tags/c", none.clone()),
        (409, "PUT N/X/tags/c", named("a")),
        (200, "PUT N/X/tags/c", named("d")),
        (204, "DELETE N/X/tags/b", none.clone()),
    ] {
        glance.expect(status, request, body);
    }
    for (append, status) in [("True", 201), ("True", 409), ("sure", 400)] {
        let request = glance
            .request("POST N/X/tags")
            .header("X-Openstack-Append", append);
        let response = request.json(&json!({"tags": [named("e")]})).send().unwrap();
        assert_eq!(response.status(), status);
    }
    let tags = |query: &str| names(&glance.get(&format!("N/X/tags{query}"))["tags"], "name");
    assert_eq!(tags(""), ["e", "d", "a"]);
    assert_eq!(tags("?sort_key=name&sort_dir=asc&marker=a&limit=1"), ["d"]);
    assert_eq!(names(&glance.get("N/X/objects")["objects"], "name"), ["象"]);
    assert_eq!(
        glance.get("N/X/properties"),
        json!({"properties": {"q": {"title": "P", "type": "string"}}})
    );
    let associations = &glance.get("N/X/resource_types")["resource_type_associations"];
    assert_eq!(names(associations, "name"), ["Image"]);
    let types = names(
        &glance.get("/v2/metadefs/resource_types")["resource_types"],
        "name",
    );
    assert!(types.contains(&"Image".into()) && !types.contains(&"Flavor".into()));
    for kind in [
        "namespaces",
        "object",
        "objects",
        "property",
        "properties",
        "tag",
        "tags",
        "resource_type",
        "resource_types",
    ] {
        let schema = glance.get(&format!("/v2/schemas/metadefs/{kind}"));
        assert!(schema["name"] == kind && schema["properties"].is_object());
    }

    let many = (10..40).map(
        |it| json!({"namespace": format!("N&{it}"), "resource_type_associations": [named("T")]}),
    );
    site.write("many.json", Value::from_iter(many).to_string());
    site.succeed("dictionary import many.json");
    let first = glance.get("N?resource_types=T,Image&visibility=private");
    let second = glance.get(first["next"].as_str().unwrap());
    assert_eq!(first["namespaces"].as_array().unwrap().len(), 25);
    assert_eq!(
        names(&second["namespaces"], "namespace"),
        ["N&14", "N&13", "N&12", "N&11", "N&10", "X"]
    );
    assert_eq!(
        (second.get("next"), &second["first"]),
        (None, &first["first"])
    );
    assert_eq!(second["namespaces"][5].get("properties"), None);

    let with_token = |token| Glance(glance.0.with_token(token));
    with_token(None).expect(401, "GET N", none.clone());
    with_token(Some("howdah_guess")).expect(401, "GET /nothing", none.clone());
    assert_eq!(
        with_token(None).get("/versions")["versions"][0]["id"],
        "v2.16"
    );
    assert_eq!(
        glance.0.send("GET /glance/v2/metadefs/namespaces/X", "").0,
        200
    );
    site.succeed("project create other");
    User::with_role(&site, "otto", "other", "operator");
    let token = site.succeed("token create --user otto");
    let otto = with_token(Some(token.trim()));
    otto.expect(404, "GET N/X", none.clone());
    otto.expect(
        403,
        "POST N",
        json!({"namespace": "O", "visibility": "public"}),
    );
    assert_eq!(
        otto.expect(201, "POST N", json!({"namespace": "O"}))["owner"],
        "other"
    );
    glance.expect(204, "DELETE N/O", none);
}
