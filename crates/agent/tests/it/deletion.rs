//! Deleting data that is out of sight. A rename stands in for unmounting a disk.

use std::fs;

use howdah_protocol::data::{Doomed, Owner, Phase, Seizure};
use howdah_protocol::link::{Answer, Question};
use howdah_protocol::task::Directive::{ClaimDirs, PurgeData, QuarantineData};
use serde_json::json;

use crate::lab::{Lab, ROLE};

const REFUSAL: &[&str] = &["disk/data is missing", "web1 --forget-missing"];

fn owner() -> Owner {
    Owner {
        cluster: "demo".parse().unwrap(),
        service: "web1".parse().unwrap(),
        since: 1,
        role: Some(ROLE),
    }
}

impl Lab {
    /// With an order to delete its data.
    fn with_data() -> (Self, Seizure) {
        let mut lab = Self::start();
        let path = lab.path("disk/data");
        fs::create_dir_all(&path).unwrap();
        let (owner, dirs) = (owner(), vec![path.clone()]);
        lab.run([ClaimDirs { owner, dirs }]).succeeded();
        lab.write("disk/data/table", "precious");
        let seizure = Seizure {
            owner: self::owner(),
            asked_at: 1,
            seconds: 3600,
            dirs: vec![Doomed { path, marker: None }],
            except: Vec::new(),
            once_keys: Vec::new(),
            shared: Vec::new(),
            forget_missing: false,
        };
        (lab, seizure)
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn phases(&mut self) -> Vec<Phase> {
        let Answer::Quarantine(lots) = self.ask(Question::Quarantine) else {
            panic!("the agent answered another question");
        };
        lots.iter().map(|lot| lot.phase).collect()
    }
}

#[test]
fn data_that_is_out_of_sight_is_deleted_only_once_it_is_back() {
    let (mut lab, seizure) = Lab::with_data();
    lab.rename("disk", "away");
    lab.restart_agent();
    let delete = [QuarantineData(seizure.clone())];
    lab.run(delete.clone()).failed_with(REFUSAL);
    let of_sharer = Seizure {
        dirs: Vec::new(),
        shared: vec![lab.path("disk/data")],
        ..seizure
    };
    lab.run([QuarantineData(of_sharer)]).failed_with(REFUSAL);
    assert_eq!(lab.phases(), []);

    lab.rename("away", "disk");
    lab.run(delete).succeeded();
    assert_eq!(lab.phases(), [Phase::Held]);
    assert!(!lab.path("disk/data/table").exists());
}

#[test]
fn a_bare_mount_point_does_not_pass_for_an_empty_directory() {
    let (mut lab, seizure) = Lab::with_data();
    let dir = lab.path("disk/data");
    let as_if_mounted = json!({dir.to_str().unwrap(): dir}).to_string();
    lab.write("var/lib/howdah-agent/whereabouts.json", &as_if_mounted);
    lab.rename("disk/data", "away");
    fs::create_dir(&dir).unwrap();
    let (owner, dirs) = (owner(), vec![dir]);
    lab.run([ClaimDirs { owner, dirs }]).succeeded();
    lab.run([QuarantineData(seizure)]).failed_with(REFUSAL);
}

#[test]
fn what_was_never_made_or_has_been_erased_is_not_missed() {
    let (mut lab, mut seizure) = Lab::with_data();
    let path = lab.path("never-made");
    seizure.dirs.push(Doomed { path, marker: None });
    let delete = QuarantineData(seizure.clone());
    lab.run([delete.clone(), PurgeData(owner())]).succeeded();
    let _ = fs::remove_dir(lab.path("disk/data"));
    seizure.owner.role = None;
    lab.run([delete, QuarantineData(seizure)]).succeeded();
    assert_eq!(lab.phases(), [Phase::Erased, Phase::Held]);
}

#[test]
fn what_had_to_stay_may_be_removed_by_hand() {
    let (mut lab, mut seizure) = Lab::with_data();
    seizure.dirs[0].marker = Some("proof".into());
    (lab.run([QuarantineData(seizure.clone())])).failed_with(&["lacks the marker"]);
    fs::remove_dir_all(lab.path("disk/data")).unwrap();
    seizure.asked_at += 1;
    lab.run([QuarantineData(seizure)]).succeeded();
}

#[test]
fn a_lost_disk_can_be_given_up_before_or_during_the_quarantine() {
    for is_held in [false, true] {
        let (mut lab, mut seizure) = Lab::with_data();
        if is_held {
            lab.run([QuarantineData(seizure.clone())]).succeeded();
        }
        lab.rename("disk", "away");
        let renewal = Seizure {
            asked_at: 2,
            ..seizure.clone()
        };
        lab.run([QuarantineData(renewal)]).failed_with(REFUSAL);
        seizure.forget_missing = true;
        (lab.run([QuarantineData(seizure), PurgeData(owner())])).succeeded();
        assert_eq!(lab.phases(), [Phase::Erased]);
        assert!(!lab.path("disk").exists());
    }
}
