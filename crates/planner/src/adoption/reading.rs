//! What a pack makes of a process and its files.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use howdah_ftl::{Hash, Options, Value};
use howdah_model::yaml::{self, Yaml};
use howdah_model::{Diagnostics, Placed, RoleId, Severity, Sid, text};
use howdah_pack::{Adoption, Pack};

use super::{Finding, formats};
use crate::{ClusterState, Host, Snapshot};

pub(super) const CANNOT_ADOPT: &str = "cannot-adopt";

/// A free key's file, and its name or an item's.
pub(super) type Name = (Option<String>, String);

pub(super) struct Reading {
    /// The ordinal that the instance must have.
    pub id: Option<i64>,
    /// The id by which templates must know it.
    pub role_id: Option<RoleId>,
    pub group: Option<String>,
    pub settings: BTreeMap<Name, String>,
    /// The files whose free keys it gives, even if that is none.
    pub files: BTreeSet<String>,
    /// The settings that no other host may inherit.
    pub of_host: Vec<String>,
    /// What of the process is not carried over.
    pub notes: Vec<String>,
}

/// Reads the findings of one service.
pub(super) struct Reader<'a> {
    pack: &'a Pack,
    state: &'a ClusterState,
    pub findings: Vec<&'a Finding>,
    /// What every reading sees of the whole service.
    shared: [(&'static str, Value); 3],
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        service: &Sid,
        pack: &'a Pack,
        state: &'a ClusterState,
        snapshot: &'a Snapshot,
    ) -> Self {
        let findings = Vec::from_iter(snapshot.findings.iter().filter(|it| it.service == *service));
        let model = |recipe: &Adoption, finding: &Finding| {
            model_of(finding, recipe, state.hosts.get(&finding.host)?).ok()
        };
        let found = pack.adoption.iter().map(|recipe| {
            let own = findings
                .iter()
                .filter(|it| it.role_type == recipe.role_type);
            let models = own.filter_map(|it| model(recipe, it));
            (recipe.role_type.as_str(), Value::from_iter(models))
        });
        let shared = [
            ("found", Value::from(Hash::from_iter(found))),
            (
                "instances",
                instance_counts(service, &findings, pack, snapshot).into(),
            ),
            ("version", pack.version.to_string().into()),
        ];
        Self {
            pack,
            state,
            findings,
            shared,
        }
    }

    pub(super) fn read(&self, finding: &Finding, diagnostics: &mut Diagnostics) -> Option<Reading> {
        let Self { pack, state, .. } = self;
        let recipe = recipe_for(finding, pack)?;
        let place = &recipe.reading.place;
        let text =
            model_of(finding, recipe, state.hosts.get(&finding.host)?).and_then(|mut model| {
                model.extend(self.shared.clone());
                let text = recipe.reading.render(&model, &options(pack));
                text.map_err(|error| error.to_string())
            });
        let read = |text: String| {
            let mut found = Diagnostics::default();
            let reading = yaml::read("", &text, Severity::Error, &mut found, |it| {
                Reading::parse(it, pack)
            });
            let mistake = found.into_sorted().pop().map(|it| it.message);
            let why = |why| format!("its pack's `reading` gives wrong YAML: {why}");
            (reading.filter(|_| mistake.is_none())).ok_or_else(|| why(mistake.unwrap_or_default()))
        };
        let report = |why| {
            let Finding {
                role_type, host, ..
            } = finding;
            let pid = finding.process.id.pid;
            let message = format!("{role_type} on {host} (process {pid}) cannot be adopted: {why}");
            diagnostics.error(place, CANNOT_ADOPT, message);
        };
        text.and_then(read).map_err(report).ok()
    }
}

impl Reading {
    /// A free key that is an item of the pack counts as that item.
    fn parse(root: Yaml<'_>, pack: &Pack) -> Option<Self> {
        let fields = root.fields(&[
            "id", "roleId", "group", "config", "files", "ofHost", "notes",
        ])?;
        let pair =
            |name: &Placed<String>, value: Yaml<'_>| Some((name.value.clone(), value.text()?));
        let (mut settings, mut files) = (BTreeMap::new(), BTreeSet::new());
        for (file, keys) in fields.entries("files", |file, keys| Some((file, keys.entries(pair)))) {
            files.insert(file.value.clone());
            for (name, value) in keys {
                let file = pack.item(&name).is_none().then(|| file.value.clone());
                settings.insert((file, name), value);
            }
        }
        let items = fields.entries("config", pair).into_iter();
        settings.extend(items.map(|(name, value)| ((None, name), value)));
        Some(Self {
            id: fields.optional("id", Yaml::number),
            role_id: fields.optional("roleId", Yaml::number).map(RoleId),
            of_host: fields.each("ofHost", Yaml::text),
            files,
            group: fields.optional("group", Yaml::text),
            notes: fields.each("notes", Yaml::text),
            settings,
        })
    }
}

pub(super) fn recipe_for<'a>(finding: &Finding, pack: &'a Pack) -> Option<&'a Adoption> {
    let mut recipes = pack.adoption.iter();
    recipes.find(|recipe| recipe.role_type == finding.role_type)
}

pub(super) fn options(pack: &Pack) -> Options<'_> {
    Options {
        loader: Some(&pack.templates),
        ..Options::default()
    }
}

pub(super) fn model_of(finding: &Finding, recipe: &Adoption, host: &Host) -> Result<Hash, String> {
    let hash = |pairs: &BTreeMap<String, String>| {
        Hash::from_iter(
            pairs
                .iter()
                .map(|(key, value)| (key.as_str(), value.as_str())),
        )
    };
    let mut files = Hash::default();
    for file in &recipe.files {
        if let Some(Some((path, bytes))) = finding.files.get(&file.name) {
            let content: Value = match formats::pairs(file.format, bytes) {
                Some(pairs) => {
                    hash(&pairs.map_err(|why| format!("{}: {why}", path.display()))?).into()
                }
                None => text::decode_lossy(bytes).trim().into(),
            };
            files.insert(file.name.as_str(), content);
        }
    }
    let stranger = &finding.process;
    let is_here = |at: &&SocketAddr| at.ip().is_unspecified() || at.ip() == host.address;
    let ports = stranger.listens.iter().filter(is_here);
    let process = Hash::from_iter([
        (
            "args",
            Value::from_iter(stranger.arguments.iter().map(String::as_str)),
        ),
        ("env", hash(&stranger.env).into()),
        (
            "ports",
            Value::from_iter(ports.map(|at| i64::from(at.port()))),
        ),
        ("dir", stranger.dir.to_string_lossy().into_owned().into()),
    ]);
    Ok(Hash::from_iter([
        ("process", Value::from(process)),
        ("files", files.into()),
        ("localhostname", host.name.as_str().into()),
        ("localip", host.address.to_string().into()),
        ("local", host.local.into()),
    ]))
}

/// By role type, how many were found or have been handed over already.
fn instance_counts(sid: &Sid, found: &[&Finding], pack: &Pack, snapshot: &Snapshot) -> Hash {
    let mut all = BTreeSet::from_iter(found.iter().map(|it| (&it.role_type, &it.host)));
    for (service, one) in snapshot.state.iter().flat_map(ClusterState::instances) {
        if service.sid == *sid && service.adopted.contains(&one.id) {
            all.insert((&one.role_type, &one.host));
        }
    }
    let count = |wanted| all.iter().filter(|(role, _)| *role == wanted).count() as u64;
    Hash::from_iter(pack.role_types().map(|role| (role.as_str(), count(role))))
}
