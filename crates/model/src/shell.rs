//! Words for a POSIX shell.

pub fn quoted(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_./:=@,+".contains(letter);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

pub fn words(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| quoted(word))).join(" ")
}
