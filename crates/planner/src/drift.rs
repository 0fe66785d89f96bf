//! Shows how a file was edited by hand, and gives away no secret: neither one that Howdah wrote,
//! nor one that was typed in its place.

use std::collections::BTreeSet;

use howdah_model::{MASK, Redactor};
use similar::{ChangeTag, DiffTag, TextDiff};

use crate::outline::diffable;
use crate::{Content, Shown};

/// A line that holds a secret.
struct SecretLine<'a> {
    text: &'a str,
    /// What stands before the secret.
    start: &'a str,
    /// As it is spelt in this file.
    secret: &'a str,
}

/// A unified diff from what Howdah wrote to what was found. Absent if either cannot be shown.
pub fn hand_edit(
    path: &str,
    written: &Content,
    found: &[u8],
    secrets: &Redactor,
) -> Option<String> {
    let (old, new) = (diffable(&written.bytes)?, diffable(found)?);
    let secret_lines = match &written.shown {
        Shown::Whole => Vec::new(),
        Shown::Masked(masked) => secret_lines(old, masked),
        Shown::Nothing => return None,
    };
    let secrets = secrets.union(&Redactor::new(secret_lines.iter().map(|line| line.secret)));
    let [old_lines, new_lines] = [old, new].map(|text| BTreeSet::from_iter(text.lines()));
    let changed = secret_lines
        .iter()
        .filter(|it| !new_lines.contains(it.text));
    let mut starts = Vec::from_iter(changed.map(|line| line.start));
    let added = || new_lines.difference(&old_lines);
    // A secret whose line has no successor may now be anywhere.
    let is_loose = (starts.iter()).any(|start| !added().any(|line| line.starts_with(start)));
    // A second line for a secret's key overrides the first.
    let is_key = |start: &&str| old.lines().filter(|it| it.starts_with(start)).count() == 1;
    starts.extend(secret_lines.iter().map(|line| line.start).filter(is_key));
    let shown = |line: &str| {
        let start = starts
            .iter()
            .filter(|start| line.starts_with(**start))
            .min();
        match start {
            _ if old_lines.contains(line) => secrets.redact(line),
            Some(start) => format!("{start}{MASK}"),
            None if is_loose => MASK.to_owned(),
            None => secrets.redact(line),
        }
    };

    let diff = TextDiff::from_lines(old, new);
    let mut text = format!("--- {path}\n+++ {path}\n");
    for hunk in diff.unified_diff().context_radius(2).iter_hunks() {
        text += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
            let sign = match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            };
            let line = change.value().lines().next().unwrap_or_default();
            text += &format!("{sign}{}\n", shown(line));
            if change.missing_newline() {
                text += "\\ No newline at end of file\n";
            }
        }
    }
    Some(text)
}

/// Those that differ from the file's masked rendering.
fn secret_lines<'a>(real: &'a str, masked: &'a str) -> Vec<SecretLine<'a>> {
    let [real, masked] = [real, masked].map(|text| Vec::from_iter(text.lines()));
    let mut lines = Vec::new();
    for operation in TextDiff::from_slices(&masked, &real).ops() {
        let (tag, in_masked, in_real) = operation.as_tag_tuple();
        let pair_up = in_masked.len() == in_real.len();
        for (offset, text) in real[in_real].iter().enumerate() {
            if tag != DiffTag::Equal {
                let twin = pair_up.then(|| masked[in_masked.start + offset]);
                lines.push(SecretLine::new(text, twin.unwrap_or(MASK)));
            }
        }
    }
    lines
}

impl<'a> SecretLine<'a> {
    /// Where the mask does not stand in `masked` as it is, the whole line counts as the secret.
    fn new(text: &'a str, masked: &'a str) -> Self {
        let parts = || {
            let (start, end) = (masked.split_once(MASK)?.0, masked.rsplit_once(MASK)?.1);
            Some((start, text.strip_prefix(start)?.strip_suffix(end)?))
        };
        let (start, secret) = parts().unwrap_or(("", text));
        Self {
            text,
            start,
            secret,
        }
    }
}

#[cfg(test)]
mod tests {
    use howdah_protocol::Bytes;

    use super::*;

    /// The changed lines, for a file that has the secret `p:w` in a spelling of its own.
    fn edited_to(found: &str) -> String {
        let written = Content {
            bytes: Bytes::new("size=1\nword=p\\:w;\n"),
            shown: Shown::Masked(format!("size=1\nword={MASK};\n")),
        };
        let secrets = Redactor::new(["p:w", "other"]);
        let diff = hand_edit("f", &written, found.as_bytes(), &secrets).unwrap();
        Vec::from_iter(diff.replace(MASK, "*").lines().skip(3)).join("|")
    }

    #[test]
    fn no_secret_shows_however_the_file_was_edited() {
        for (found, shown) in [
            ("size=2\nword=p\\:w;\n", "-size=1|+size=2| word=*;"),
            ("size=2\nword=typed;\n", "-size=1|-word=*;|+size=2|+word=*"),
            ("size=1\nword = typed\n", " size=1|-word=*;|+*"),
            (
                "size=1\nword=p\\:w;\n#p\\:w other\n",
                " size=1| word=*;|+#* *",
            ),
            (
                "size=1\r\nword=p\\:w;\r\n",
                "-size=1|-word=*;|+size=1|+word=*;",
            ),
            (
                "size=1\nword=p\\:w;\nword=typed\n",
                " size=1| word=*;|+word=*",
            ),
            ("", "-size=1|-word=*;"),
        ] {
            assert_eq!(edited_to(found), shown, "{found:?}");
        }
    }

    #[test]
    fn a_secret_of_several_lines_is_hidden_whole() {
        let written = Content {
            bytes: Bytes::new("key=AAA\nBBB\nend\n"),
            shown: Shown::Masked(format!("key={MASK}\nend\n")),
        };
        let found = b"key=AAA\nCCC\nend\n";
        let diff = hand_edit("f", &written, found, &Redactor::default()).unwrap();
        assert!(
            ["AAA", "BBB", "CCC"].iter().all(|it| !diff.contains(it)),
            "{diff}"
        );
    }
}
