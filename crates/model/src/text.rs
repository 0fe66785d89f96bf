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
