//! Opens the text and YAML files of a pack.

use std::path::Path;

use howdah_model::yaml::{self, Yaml};
use howdah_model::{Diagnostics, Place, Severity, Version, text};
use howdah_protocol::Bytes;
use howdah_protocol::plan::PackFiles;

/// The stems of the files that are laid over those of the version that a pack extends.
pub(crate) const LAYERED: [&str; 2] = ["metainfo", "configuration"];
/// How the paths of those inherited files start.
pub const INHERITED: &str = "../";

pub(crate) fn place_of(pack: &PackFiles, path: &str) -> Place {
    Place::start_of(&format!("{}/{path}", pack.origin))
}

/// The files whose paths are `<prefix><part><suffix>`, by that part.
pub(crate) fn files_between<'a>(
    pack: &'a PackFiles,
    prefix: &'static str,
    suffix: &'static str,
) -> impl Iterator<Item = (&'a str, &'a Bytes)> {
    pack.files.iter().filter_map(move |(path, bytes)| {
        Some((path.strip_prefix(prefix)?.strip_suffix(suffix)?, bytes))
    })
}

/// Absent if there is no such file, which is not reported, or if it is not text.
pub(crate) fn read_text(
    pack: &PackFiles,
    path: &str,
    diagnostics: &mut Diagnostics,
) -> Option<String> {
    let report = |error: text::NotText| {
        let place = Place {
            line: error.line,
            ..place_of(pack, path)
        };
        diagnostics.error(&place, "encoding", error.to_string());
    };
    text::decode(pack.files.get(path)?).map_err(report).ok()
}

/// Where a pack keeps a file of the version that it extends. Messages thus name the real file.
pub(crate) fn inherited_path(base: &Version, path: &str) -> String {
    format!("{INHERITED}{base}/{path}")
}

/// Reads files as one, each laid over those before it.
pub(crate) fn read_yaml<T>(
    pack: &PackFiles,
    paths: &[&str],
    diagnostics: &mut Diagnostics,
    interpret: impl FnOnce(Yaml<'_>) -> Option<T>,
) -> Option<T> {
    let open = |path: &&str| {
        let text = read_text(pack, path, diagnostics)?;
        Some((place_of(pack, path).file, text))
    };
    let layers: Vec<_> = paths.iter().map(open).collect::<Option<_>>()?;
    yaml::read_layers(&layers, Severity::Warning, diagnostics, interpret)
}

/// Reads one of [`LAYERED`], which every pack must have or inherit.
pub(crate) fn read_required<T>(
    pack: &PackFiles,
    stem: &str,
    diagnostics: &mut Diagnostics,
    interpret: impl FnOnce(Yaml<'_>) -> Option<T>,
) -> Option<T> {
    let is_inherited = |path: &&String| {
        path.starts_with(INHERITED) && Path::new(path).file_stem().is_some_and(|own| own == stem)
    };
    let Some(inherited) = pack.files.keys().find(is_inherited) else {
        return read_own(pack, stem, diagnostics, interpret);
    };
    let own = own_path(pack, stem, diagnostics);
    let paths = Vec::from_iter([inherited.as_str()].into_iter().chain(own.as_deref()));
    read_yaml(pack, &paths, diagnostics, interpret)
}

/// Like [`read_required`], without what the pack inherits.
pub(crate) fn read_own<T>(
    pack: &PackFiles,
    stem: &str,
    diagnostics: &mut Diagnostics,
    interpret: impl FnOnce(Yaml<'_>) -> Option<T>,
) -> Option<T> {
    let Some(path) = own_path(pack, stem, diagnostics) else {
        let path = format!("{stem}.yaml");
        let message = format!("the pack has no {path}");
        diagnostics
            .error(&place_of(pack, &path), "missing-file", message)
            .hint("a pack needs metainfo.yaml, and a configuration.yaml that may be just `[]`");
        return None;
    };
    read_yaml(pack, &[&path], diagnostics, interpret)
}

/// `<stem>.yaml` or `<stem>.yml`.
fn own_path(pack: &PackFiles, stem: &str, diagnostics: &mut Diagnostics) -> Option<String> {
    let [long, short] = ["yaml", "yml"].map(|suffix| format!("{stem}.{suffix}"));
    match [&long, &short].map(|path| pack.files.contains_key(path)) {
        [true, false] => Some(long),
        [false, true] => Some(short),
        [true, true] => {
            let message = format!("{short} is not read, since the pack has {long}");
            diagnostics
                .warning(&place_of(pack, &short), "unused-file", message)
                .hint("keep one of them");
            Some(long)
        }
        [false, false] => None,
    }
}
