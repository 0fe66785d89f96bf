//! The files under `upgrade/`: one for each version that can be upgraded to this one.

use howdah_model::yaml::Yaml;
use howdah_model::{Diagnostic, Diagnostics, Version};
use howdah_protocol::pack::Upgrade;

use crate::Pack;
use crate::document::read_yaml;

pub(crate) const FOLDER: &str = "upgrade/";

/// The newer pack's stage before any role runs it.
pub const PRE_UPGRADE: &str = "PreUpgrade";
/// The newer pack's stage that gives up the way back.
pub const FINALIZE: &str = "Finalize";
/// The older pack's stage that takes over again.
pub const DOWNGRADE: &str = "Downgrade";
/// The newer pack's stage before it is stopped for a rollback.
pub const PRE_ROLLBACK: &str = "PreRollback";
/// The older pack's stage that restores the data.
pub const ROLLBACK: &str = "Rollback";
pub(crate) const STAGES: [&str; 5] = [PRE_UPGRADE, FINALIZE, DOWNGRADE, PRE_ROLLBACK, ROLLBACK];

impl Pack {
    pub fn prepares_rollback(&self) -> bool {
        self.jobs.declares(PRE_ROLLBACK)
    }

    /// Oldest first. A file that cannot be read is left out.
    pub fn upgrades(&self) -> Vec<Upgrade> {
        read_all(self, &mut Diagnostics::default())
    }

    /// Why a file is left out of [`Self::upgrades`], if one is.
    pub fn unreadable_upgrade(&self) -> Option<Diagnostic> {
        let mut diagnostics = Diagnostics::default();
        read_all(self, &mut diagnostics);
        let mut found = diagnostics.into_sorted().into_iter();
        found.find(Diagnostic::is_error)
    }
}

pub(crate) fn read_all(pack: &Pack, diagnostics: &mut Diagnostics) -> Vec<Upgrade> {
    let is_upgrade = |path: &&String| {
        path.starts_with(FOLDER) && (path.ends_with(".yaml") || path.ends_with(".yml"))
    };
    let mut upgrades: Vec<Upgrade> = (pack.source.files.keys())
        .filter(is_upgrade)
        .filter_map(|path| read_yaml(&pack.source, &[path], diagnostics, |root| read(root, pack)))
        .collect();
    upgrades.sort_by(|left, right| left.from.cmp(&right.from));
    upgrades
}

/// The fields stand at the top, or under `upgrade`.
fn read(root: Yaml<'_>, pack: &Pack) -> Option<Upgrade> {
    let upgrade = root.any_fields()?.get("upgrade").unwrap_or(root);
    let fields = upgrade.exact_fields(&[
        "fromVersion",
        "rolling",
        "rollbackable",
        "downgradable",
        "rollbackLoses",
    ])?;
    // A promise that cannot be read is not made.
    let flag = |key, default| (fields.get(key)).map_or(default, |it| it.flag() == Some(true));
    let rollbackable = flag("rollbackable", true);
    Some(Upgrade {
        rolling: flag("rolling", false),
        rollbackable,
        // What a rollback has to undo, the earlier version cannot be trusted to read.
        downgradable: flag("downgradable", rollbackable && !pack.prepares_rollback()),
        rollback_loses: fields.optional("rollbackLoses", Yaml::text),
        from: Version::new(fields.required("fromVersion")?.text()?),
    })
}
