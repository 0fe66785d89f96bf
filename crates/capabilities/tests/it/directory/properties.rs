//! After any writes by any users, any user's search agrees with a plain scan of a model that shares
//! no code with the directory.

use std::collections::BTreeMap;

use fastrand::Rng;
use howdah_access::Principal;
use howdah_model::Capabilities;
use howdah_model::query::Query;
use howdah_protocol::account::ProjectRole;
use howdah_protocol::search::Document;
use serde_json::{Value, json};

use super::{Server, read, viewer};
use crate::dictionary::{admin, member, operator};

const PROJECTS: [&str; 2] = ["ours", "theirs"];
const IDS: [&str; 4] = ["a", "b", "c", "d"];
const KEYS: [&str; 3] = ["size", "kind", "fast"];
const CONDITIONS: [&str; 12] = [
    "*",
    "size>=4",
    "size=2",
    "kind=ssd",
    "kind:h*",
    "has:fast",
    "type:app",
    "type:flavor",
    "project=ours",
    "ssd",
    "固态",
    "language=rust",
];

/// By type and id: the resource as its owner has it, and its tags.
#[derive(Default)]
struct Model(BTreeMap<(&'static str, &'static str), (Document, Capabilities)>);

struct Run {
    server: Server,
    model: Model,
    random: Rng,
}

fn users() -> [Principal; 6] {
    let both = member(ProjectRole::Operator, &PROJECTS);
    [
        admin(),
        both,
        operator("ours"),
        operator("theirs"),
        viewer("ours"),
        viewer("default"),
    ]
}

fn role_in(user: &Principal, document: &Document) -> Option<ProjectRole> {
    user.roles.get(document.project.as_ref()?).copied()
}

fn reads(user: &Principal, document: &Document) -> bool {
    let is_open = document.public || document.project.is_none();
    user.administrator || is_open || role_in(user, document).is_some()
}

fn describes(user: &Principal, document: &Document) -> bool {
    user.administrator || role_in(user, document) == Some(ProjectRole::Operator) && !document.public
}

impl Model {
    /// Tags stay only within a project.
    fn put(&mut self, name: (&'static str, &'static str), document: Document) {
        let before = self.0.remove(&name);
        let kept = before.filter(|(before, _)| before.project == document.project);
        self.0.insert(name, (document, kept.unwrap_or_default().1));
    }

    fn scan(&self, user: &Principal, query: &Query) -> Vec<Document> {
        let whole = self.0.values().cloned().map(|(mut document, tags)| {
            document.capabilities.extend(tags);
            document
        });
        (whole.filter(|it| reads(user, it) && query.matches(&it.terms()))).collect()
    }
}

impl Run {
    fn pick<T, const N: usize>(&mut self, choices: [T; N]) -> T {
        self.random.choice(choices).unwrap()
    }

    fn capabilities(&mut self) -> Capabilities {
        let values = [
            self.pick([json!(2), json!("4"), json!(16)]),
            self.pick([json!("ssd"), json!(["hdd", "ssd"]), json!("固态硬盘")]),
            Value::Null,
        ];
        let all = KEYS.map(String::from).into_iter().zip(values);
        all.filter(|_| self.random.bool()).collect()
    }

    async fn publish(&mut self, user: &Principal, id: &'static str) {
        let (project, public) = (self.pick(PROJECTS), self.random.u8(..4) == 0);
        let mut resource = json!({"id": id, "name": id, "project": project, "public": public});
        resource["capabilities"] = json!(self.capabilities());
        let done = self
            .server
            .publish(user, json!({"resources": [resource]}))
            .await;
        resource["type"] = json!("flavor");
        let document: Document = read(resource);
        let before = self.model.0.get(&("flavor", id));
        let may = describes(user, &document) && before.is_none_or(|it| describes(user, &it.0));
        assert_eq!(done.is_ok(), may, "{done:?}");
        if may {
            self.model.put(("flavor", id), document);
        }
    }

    async fn withdraw(&mut self, user: &Principal, id: &'static str) {
        drop(
            self.server
                .publish(user, json!({"withdraw": [{"id": id}]}))
                .await,
        );
        if (self.model.0.get(&("flavor", id))).is_some_and(|it| describes(user, &it.0)) {
            self.model.0.remove(&("flavor", id));
        }
    }

    async fn move_app(&mut self, id: &'static str) {
        let project = self.pick([Some("ours"), Some("theirs"), None]);
        self.server.put_app(id, project).await;
        // An owner has no history, so what it has lost must be seen to be gone.
        self.server.search(admin(), "").await.unwrap();
        let capabilities = json!({"language": "rust", "tier": "web", "gears": 2});
        let app = json!({"type": "app", "id": id, "name": id, "project": project, "capabilities": capabilities});
        match project {
            Some(_) => self.model.put(("app", id), read(app)),
            None => drop(self.model.0.remove(&("app", id))),
        }
    }

    async fn tag(&mut self, user: &Principal, id: &'static str) {
        let (resource_type, set) = (self.pick(["app", "flavor"]), self.capabilities());
        let unset = Vec::from_iter(Some(self.pick(KEYS)).filter(|key| !set.contains_key(*key)));
        let replace = self.random.u8(..5) == 0;
        let resources = [format!("{resource_type}/{id}")];
        let request =
            json!({"resources": resources, "set": set, "unset": unset, "replace": replace});
        let done = self.server.tag(user, request).await;
        let entry =
            (self.model.0.get_mut(&(resource_type, id))).filter(|it| describes(user, &it.0));
        assert_eq!(done.is_ok(), entry.is_some(), "{done:?}");
        if let Some((_, tags)) = entry {
            tags.retain(|key, _| !replace && !unset.contains(&key.as_str()));
            tags.extend(set);
        }
    }

    /// Returns how many it has found.
    async fn compare(&mut self, user: Principal) -> usize {
        let (sign, joint) = (self.pick(["", "", "-"]), self.pick([" ", " OR ", " OR "]));
        let query = format!(
            "{sign}{}{joint}{}",
            self.pick(CONDITIONS),
            self.pick(CONDITIONS)
        );
        let expected = self.model.scan(&user, &query.parse().unwrap());
        let request = read(json!({"query": query, "sort": "type,id", "facets": ["project"]}));
        let results = self.server.directory.search(&user.into(), &request).await;
        let results = results.unwrap();
        let found = Vec::from_iter(results.hits.into_iter().map(|hit| hit.document));
        assert_eq!(
            (results.total, &found),
            (expected.len() as u64, &expected),
            "{query}"
        );
        let mut counts = BTreeMap::new();
        for project in expected.iter().filter_map(|it| it.project.as_ref()) {
            *counts.entry(project.to_string()).or_default() += 1;
        }
        let counted = results.facets[0].values.iter();
        let counted = BTreeMap::from_iter(counted.map(|it| (it.value.clone(), it.count)));
        assert_eq!(counted, counts, "{query}");
        found.len()
    }
}

#[tokio::test]
async fn search_agrees_with_a_plain_scan_for_any_user_after_any_writes() {
    let mut found = 0;
    for seed in 0..4 {
        let mut run = Run {
            server: Server::new().await,
            model: Model::default(),
            random: Rng::with_seed(seed),
        };
        for _ in 0..120 {
            let (user, id) = (run.pick(users()), run.pick(IDS));
            match run.random.u8(..24) {
                0 => run.server = run.server.restart().await,
                1..=2 => run.withdraw(&user, id).await,
                3..=5 => run.move_app(id).await,
                6..=12 => run.publish(&user, id).await,
                _ => run.tag(&user, id).await,
            }
            for _ in 0..run.random.u8(..3) {
                let user = run.pick(users());
                found += run.compare(user).await;
            }
        }
    }
    assert!(found > 300, "{found}");
}
