//! The parts of a URL that may hold a secret.

use crate::MASK;

/// A login has a password, or a token in the place of a user. Any part of a query may be a token.
#[derive(Default)]
pub struct UrlSecrets<'a> {
    login: Option<&'a str>,
    query: Option<&'a str>,
}

impl<'a> UrlSecrets<'a> {
    /// What is no URL has none. A password may hold characters that should have been escaped.
    pub fn of(url: &'a str) -> Self {
        let Some((_, rest)) = url.split_once("://") else {
            return Self::default();
        };
        let authority = rest.split('/').next().unwrap_or(rest);
        let host_at = authority.rfind('@').unwrap_or(0);
        let located = rest[host_at..].rsplit_once('#');
        let located = located.map_or(&rest[host_at..], |(located, _)| located);
        let (place, query) = located.split_once('?').unwrap_or((located, ""));
        // A `/` in a password would otherwise pass for the end of a port.
        let login_end = match host_at {
            0 if authority.contains(':') && !is_path_with_at(place) => {
                place.rfind('@').unwrap_or(0)
            }
            end => end,
        };
        let [login, query] = [&rest[..login_end], query].map(|it| (!it.is_empty()).then_some(it));
        Self { login, query }
    }

    /// `text` is the URL, or a message that may quote it.
    pub fn masked_in(&self, text: &str) -> String {
        self.replace(text, &format!("{MASK}@"), &format!("?{MASK}"))
    }

    /// Like [`Self::masked_in`], but leaves no sign of them.
    pub fn removed_from(&self, text: &str) -> String {
        self.replace(text, "", "")
    }

    fn replace(&self, text: &str, for_login: &str, for_query: &str) -> String {
        let mut text = text.to_owned();
        if let Some(login) = self.login {
            text = text.replace(&format!("{login}@"), for_login);
        }
        if let Some(query) = self.query {
            text = text.replace(&format!("?{query}"), for_query);
        }
        text
    }
}

/// As in `host:8443/@team`.
fn is_path_with_at(place: &str) -> bool {
    let authority = place.split('/').next().unwrap_or(place);
    let port = authority.rsplit(':').next().unwrap_or(authority);
    port.parse::<u16>().is_ok() && place.matches('@').count() == place.matches("/@").count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_and_a_query_are_masked_and_the_rest_stays() {
        for (url, shown) in [
            ("https://ada:p@ss@h/x", "https://*@h/x"),
            ("https://ada:p/ss@h/x", "https://*@h/x"),
            ("https://ada:p?s#s@h/x", "https://*@h/x"),
            ("https://token@h/x", "https://*@h/x"),
            ("https://h/x?token=t#v1:packs", "https://h/x?*#v1:packs"),
            ("https://h:8443/x?as=a@b&sig=t", "https://h:8443/x?*"),
            ("https://a:b@h?t", "https://*@h?*"),
            ("https://h/@team/x#pack@1", "https://h/@team/x#pack@1"),
            ("https://h:8443/@team/x", "https://h:8443/@team/x"),
            ("git@h:x.git", "git@h:x.git"),
            ("./which?packs", "./which?packs"),
        ] {
            let masked = UrlSecrets::of(url).masked_in(url);
            assert_eq!(masked, shown.replace('*', MASK));
        }
    }

    #[test]
    fn a_message_that_quotes_the_url_loses_them_too() {
        let secrets = UrlSecrets::of("https://ada:pw@h/x?token=t");
        let said = "unable to access 'https://h/x?token=t/': 403";
        assert_eq!(
            secrets.removed_from(said),
            "unable to access 'https://h/x/': 403"
        );
    }
}
