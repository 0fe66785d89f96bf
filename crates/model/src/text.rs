//! Text files as editors save them.

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the text is neither UTF-8 nor UTF-16; save it as UTF-8")]
pub struct NotText {
    /// Where the first bad byte is.
    pub line: u32,
}

/// Reads UTF-8 or UTF-16, drops a byte order mark, and turns every line ending into `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    decode_keeping_line_ends(bytes).map(|text| with_newlines(&text))
}

/// Like [`decode`], with U+FFFD in place of what is not text, as Java reads it.
pub fn decode_lossy(bytes: &[u8]) -> String {
    decode(bytes).unwrap_or_else(|_| {
        with_newlines(String::from_utf8_lossy(bytes).trim_start_matches('\u{FEFF}'))
    })
}

pub fn decode_keeping_line_ends(bytes: &[u8]) -> Result<String, NotText> {
    let text = match bytes {
        [0xFF, 0xFE, ..] | [1..=0xFF, 0, ..] => decode_utf16(bytes, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0xFF, ..] => decode_utf16(bytes, u16::from_be_bytes)?,
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(error) => {
                return Err(after(&String::from_utf8_lossy(
                    &bytes[..error.valid_up_to()],
                )));
            }
        },
    };
    Ok(text.trim_start_matches('\u{FEFF}').to_owned())
}

/// Whether the whole text fits a pattern in which `*` stands for any text.
pub fn matches_pattern(pattern: &str, text: &str) -> bool {
    let Some((first, pattern)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, last) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inside = (text.strip_prefix(first)).and_then(|rest| rest.strip_suffix(last));
    let rest = inside.and_then(|inside| {
        (middle.split('*')).try_fold(inside, |rest, part| Some(rest.split_once(part)?.1))
    });
    rest.is_some()
}

/// Like [`matches_pattern`], and `?` stands for any one character.
pub fn matches_wildcards(pattern: &str, text: &str) -> bool {
    if !pattern.contains('?') {
        return matches_pattern(pattern, text);
    }
    let (pattern, text) = (
        Vec::from_iter(pattern.chars()),
        Vec::from_iter(text.chars()),
    );
    let fits = |part: &[char], found: &[char]| {
        part.len() == found.len()
            && (part.iter().zip(found)).all(|(wanted, found)| *wanted == '?' || wanted == found)
    };
    let parts = Vec::from_iter(pattern.split(|letter| *letter == '*'));
    let [first, middle @ .., last] = &parts[..] else {
        return fits(&pattern, &text);
    };
    let Some((start, rest)) = text.split_at_checked(first.len()) else {
        return false;
    };
    let rest = (middle.iter().filter(|part| !part.is_empty())).try_fold(rest, |rest, part| {
        let position = rest.windows(part.len()).position(|it| fits(part, it))?;
        Some(&rest[position + part.len()..])
    });
    let end = rest.and_then(|rest| rest.get(rest.len().checked_sub(last.len())?..));
    fits(first, start) && end.is_some_and(|end| fits(last, end))
}

/// Reads ISO-8859-1, in which any bytes are text.
pub(crate) fn decode_latin1(bytes: &[u8]) -> String {
    with_newlines(&String::from_iter(bytes.iter().copied().map(char::from)))
}

fn with_newlines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, NotText> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::new();
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| after(&text))?);
    }
    if odd_byte.is_empty() {
        Ok(text)
    } else {
        Err(after(&text))
    }
}

fn after(good: &str) -> NotText {
    NotText {
        line: good.matches('\n').count() as u32 + 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        let fits = |pattern| matches_pattern(pattern, "abcba");
        assert!(
            ["abcba", "*", "a*", "*a", "a*c*a", "**b*b*"]
                .into_iter()
                .all(fits)
        );
        assert!(!["abc", "b*", "abc*cba", "*c*c*", ""].into_iter().any(fits));
    }

    #[test]
    fn every_usual_encoding_reads_alike() {
        let utf16 =
            |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        let files: [Vec<u8>; 5] = [
            "\u{FEFF}a: 象\r\nb\r\n".into(),
            "a: 象\rb\r".into(),
            utf16("\u{FEFF}a: 象\r\nb\r\n", u16::to_le_bytes),
            utf16("\u{FEFF}a: 象\nb\n", u16::to_be_bytes),
            utf16("a: 象\nb\n", u16::to_le_bytes),
        ];
        for file in files {
            assert_eq!(decode(&file).unwrap(), "a: 象\nb\n");
        }
    }

    #[test]
    fn another_encoding_is_refused_at_its_line() {
        assert_eq!(decode(b"a\ncaf\xE9\n"), Err(NotText { line: 2 }));
    }
}
