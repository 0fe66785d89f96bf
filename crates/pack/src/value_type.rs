//! The types of configuration items.

use std::net::IpAddr;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueType {
    String,
    Host,
    HostPort,
    Uri,
    /// One absolute path, or several with commas between them.
    Paths,
    Bool,
    /// A whole number of the unit, if it has one; -1 stands for no limit.
    Count(Option<&'static str>),
    /// Like `Count`, but it may be a fraction.
    Size(&'static str),
    Port,
    Float,
    Percent,
}

impl ValueType {
    pub(crate) const NAMES: &[(&str, Self)] = &[
        ("STRING", Self::String),
        ("HOST", Self::Host),
        ("HOST_PORT", Self::HostPort),
        ("URI", Self::Uri),
        ("ABSOLUTE_PATH", Self::Paths),
        ("COMMA_SEPARATED_ABSOLUTE_PATH", Self::Paths),
        ("BOOL", Self::Bool),
        ("NON_NEG_INT", Self::Count(None)),
        ("PORT", Self::Port),
        ("BYTES", Self::Count(Some("bytes"))),
        ("KB", Self::Size("KB")),
        ("MB", Self::Size("MB")),
        ("GB", Self::Size("GB")),
        ("MILLISECONDS", Self::Count(Some("milliseconds"))),
        ("SECONDS", Self::Count(Some("seconds"))),
        ("MINUTES", Self::Count(Some("minutes"))),
        ("FLOAT", Self::Float),
        ("PERCENT", Self::Percent),
    ];

    pub fn accepts(self, value: &str) -> bool {
        match self {
            Self::String => true,
            Self::Host => is_host(value),
            Self::HostPort => value
                .rsplit_once(':')
                .is_some_and(|(host, port)| is_host(host) && Self::Port.accepts(port)),
            Self::Uri => value.split_once(':').is_some_and(|(scheme, rest)| {
                scheme.starts_with(|first: char| first.is_ascii_alphabetic())
                    && scheme.chars().all(|character| {
                        character.is_ascii_alphanumeric() || "+-.".contains(character)
                    })
                    && !rest.is_empty()
                    && !rest.contains(char::is_whitespace)
            }),
            Self::Paths => value
                .split(',')
                .all(|path| path.trim().starts_with('/') && !path.contains(char::is_control)),
            Self::Bool => matches!(value, "true" | "false"),
            Self::Count(_) => value == "-1" || (is_digits(value) && value.parse::<i64>().is_ok()),
            Self::Size(_) => {
                Self::Count(None).accepts(value)
                    || value
                        .split_once('.')
                        .is_some_and(|(whole, part)| is_digits(whole) && is_digits(part))
            }
            Self::Port => is_digits(value) && value.parse::<u16>().is_ok_and(|port| port > 0),
            Self::Float => value.parse::<f64>().is_ok_and(f64::is_finite),
            Self::Percent => value
                .parse::<f64>()
                .is_ok_and(|percent| (0.0..=100.0).contains(&percent)),
        }
    }

    /// Completes "must be …".
    pub fn description(self) -> String {
        let fixed = match self {
            Self::String => "text",
            Self::Host => "a host name or an IP address",
            Self::HostPort => "a host and a port",
            Self::Uri => "a URI with a scheme",
            Self::Paths => "an absolute path, or several with commas between them",
            Self::Bool => "`true` or `false`",
            Self::Count(None) => "a whole number that is not negative, with no unit",
            Self::Count(Some(unit)) => return format!("a bare whole number of {unit}"),
            Self::Size(unit) => return format!("a bare number of {unit}, such as 2 or 0.5"),
            Self::Port => "a port from 1 to 65535",
            Self::Float => "a number",
            Self::Percent => "a number from 0 to 100",
        };
        fixed.to_owned()
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_host(text: &str) -> bool {
    text.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || text.parse::<howdah_model::HostName>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::ValueType::*;

    #[test]
    fn each_type_takes_its_own_values_only() {
        for (value_type, good, bad) in [
            (Host, "db-1.example", "a b"),
            (HostPort, "[::1]:80", "db:0"),
            (Uri, "jdbc:mysql://db/h?a=1", "/path"),
            (Paths, "/a, /b", "/a,b"),
            (Bool, "false", "no"),
            (Count(None), "-1", "-2"),
            (Count(Some("seconds")), "2000", "2s"),
            (Size("GB"), "0.5", "1e3"),
            (Port, "65535", "65536"),
            (Port, "80", "+80"),
            (Float, "-0.25", "NaN"),
            (Percent, "99.5", "101"),
        ] {
            assert!(
                value_type.accepts(good) && !value_type.accepts(bad),
                "{value_type:?}"
            );
        }
    }

    #[test]
    fn a_refusal_names_the_unit_that_a_bare_number_would_have() {
        assert!(Size("GB").description().contains("of GB"));
    }
}
