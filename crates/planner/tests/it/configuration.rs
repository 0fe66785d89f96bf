//! The commands of a case that read a cluster's configuration back.

use howdah_model::Sid;
use howdah_planner::{
    ClusterState, Export, Plan, Reader, client_files, outdated_by_neighbours, plan_revert,
};
use howdah_protocol::config::SettingKey;

use crate::lab::{COMMON, Lab, Planned};
use crate::transcript;

impl Lab {
    fn stored(&self) -> &ClusterState {
        self.state.as_ref().unwrap()
    }

    pub(crate) fn export(&self) -> String {
        (Export::of(self.stored(), &self.packs).unwrap()).text(&COMMON)
    }

    /// Every state that any case reaches must export as a file that plans no more than is left
    /// to do anyway, with none of the user's secrets at hand.
    pub(crate) fn check_export(&self) {
        const NO_EDIT: &str = r#"{"action": "setMaintenance", "hosts": []}"#;
        if self.stored().services.is_empty() {
            return;
        }
        let mut bare = self.clone();
        bare.secrets.clear();
        let summary = |planned: Planned| match planned {
            Ok(plan) => {
                let mut outline = bare.outline(&plan);
                outline.warnings.clear();
                transcript::summary(&outline)
            }
            Err(mistakes) => Vec::from_iter(mistakes.into_iter().map(|found| found.message)),
        };
        let file = bare.export();
        let planned = summary(bare.plan(&file));
        // The export keeps a `where`, which gives the role to hosts that have come to fit.
        let is_due = |plan: Plan| plan.warnings.iter().any(|it| it.code == "now-fits");
        assert!(
            planned == ["No change"]
                || bare.change(NO_EDIT).is_ok_and(is_due)
                || planned == summary(bare.change(NO_EDIT)),
            "the exported file plans {planned:#?}:\n{file}"
        );
    }

    pub(crate) fn revert(&self, sid: &Sid, number: &str) -> Planned {
        let earlier = &self.versions[sid][number.parse::<usize>().unwrap() - 1];
        plan_revert(sid, earlier, &"ada".parse().unwrap(), &self.snapshot())
    }

    pub(crate) fn explain(&self, sid: &Sid, name: &str, file: Option<&str>) -> Vec<String> {
        let reader = Reader {
            is_admin: true,
            host: None,
            language: "",
        };
        let key = SettingKey {
            name: name.to_owned(),
            file: file.map(String::from),
            ..SettingKey::default()
        };
        let service = self.stored().service(sid.as_str()).unwrap();
        let Some(found) = reader.explain(self.stored(), &self.packs, service, &key) else {
            return vec!["Unknown".to_owned()];
        };
        let layers = found.layers.into_iter().map(|layer| {
            let origin = layer.place.or(layer.edited_by.map(|user| user.to_string()));
            let reach = layer.key.reach().phrase();
            format!("{}{reach}, from {}", layer.value, origin.unwrap())
        });
        let uses = found.uses.into_iter().map(|each| {
            let hosts = Vec::from_iter(each.hosts.iter().map(ToString::to_string)).join(" ");
            let mut parts = each.files;
            parts.extend(each.launch.then(|| "launch".to_owned()));
            parts.extend(each.steps.then(|| "steps".to_owned()));
            parts.extend(each.restarts.then(|| "restarts".to_owned()));
            format!(
                "{} {} on {hosts}: {}",
                each.service,
                each.role_type,
                parts.join(", ")
            )
        });
        layers.chain(uses).collect()
    }

    pub(crate) fn client(&self, sid: &Sid) -> Vec<String> {
        let service = self.stored().service(sid.as_str()).unwrap();
        let found =
            client_files(self.stored(), &self.packs, service, &service.instances[0]).unwrap();
        let files = found.files.iter().map(|file| {
            let text = String::from_utf8_lossy(&file.content);
            format!("{} ({:o}): {}", file.path, file.mode, text.trim_end())
        });
        let withheld = (found.withheld.iter()).map(|it| format!("Not {}: {}", it.path, it.reason));
        let env = (found.env.iter()).map(|(name, value)| format!("{name}={value}"));
        files.chain(withheld).chain(env).collect()
    }

    pub(crate) fn stale(&self) -> Vec<String> {
        let outdated = outdated_by_neighbours(self.stored(), &self.neighbours, &self.packs);
        let snapshot = self.snapshot();
        let stale = self.stored().instances().filter(|(_, instance)| {
            let launched = snapshot.report(instance).and_then(|it| it.launched);
            outdated.contains(&instance.id) || launched.is_some() && launched != instance.revision
        });
        let names = Vec::from_iter(stale.map(|(_, one)| format!("{}#{}", one.host, one.id)));
        vec![format!("Stale: {}", names.join(" "))]
    }
}
