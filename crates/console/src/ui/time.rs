//! Times, from milliseconds since the Unix epoch. The script puts them in the reader's zone.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use askama::Template;

use super::Html;
use crate::language::{say, t};

/// The end of the year 9999, past which RFC 3339 has no form.
const LATEST: i64 = 253_402_300_799_999;

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<time datetime="{{ instant }}" data-form="{{ form }}">{{ text }}</time>"#
)]
struct Time<'a> {
    instant: &'a str,
    form: &'a str,
    text: &'a str,
}

pub trait Moment {
    /// Such as "5 min ago", or "in 3 h".
    fn ago(&self) -> Html;

    /// The date and the time.
    fn clock(&self) -> Html;

    fn time_of_day(&self) -> Html;
}

impl Moment for i64 {
    fn ago(&self) -> Html {
        let seconds = now().saturating_sub(*self) / 1000;
        let span = largest_unit(seconds.unsigned_abs());
        let text = match seconds {
            ..-60 => say!(
                "in {}",
                "{}后",
                duration(((30 - seconds) / 60).saturating_mul(60_000))
            ),
            -60..-5 => say!("in {span}", "{span}后"),
            -5..5 => t("just now", "刚刚").to_owned(),
            5.. => say!("{span} ago", "{span}前"),
        };
        time(*self, "relative", |_| text)
    }

    fn clock(&self) -> Html {
        time(*self, "full", |instant| instant.replace('T', " "))
    }

    fn time_of_day(&self) -> Html {
        time(*self, "time", |instant| {
            instant["0000-00-00T".len()..].to_owned()
        })
    }
}

fn time(millis: i64, form: &str, text: impl FnOnce(&str) -> String) -> Html {
    let time = UNIX_EPOCH + Duration::from_millis(millis.clamp(0, LATEST).unsigned_abs());
    let instant = &humantime::format_rfc3339_seconds(time).to_string();
    let text = &text(instant);
    Html::of(&Time {
        instant,
        form,
        text,
    })
}

pub fn now() -> i64 {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH);
    elapsed.map_or(0, |elapsed| elapsed.as_millis() as i64)
}

fn largest_unit(seconds: u64) -> String {
    match seconds {
        0..60 => say!("{} s", "{} 秒", seconds),
        60..3600 => say!("{} min", "{} 分钟", seconds / 60),
        3600..172_800 => say!("{} h", "{} 小时", seconds / 3600),
        _ => say!("{} days", "{} 天", seconds / 86_400),
    }
}

/// Such as "0.4 s" or "2 min 5 s".
pub fn duration(millis: i64) -> String {
    let seconds = millis.max(0).unsigned_abs() / 1000;
    let rest = match seconds {
        0..10 => return say!("{:.1} s", "{:.1} 秒", millis.max(0) as f64 / 1000.0),
        60..3600 => seconds % 60,
        3600..172_800 => seconds % 3600 / 60 * 60,
        _ => 0,
    };
    match rest {
        0 => largest_unit(seconds),
        _ => format!("{} {}", largest_unit(seconds), largest_unit(rest)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_two_units_at_most() {
        assert_eq!(
            [-5, 420, 59_000, 125_000, 3_630_000, 3_720_000].map(duration),
            ["0.0 s", "0.4 s", "59 s", "2 min 5 s", "1 h", "1 h 2 min"]
        );
    }

    #[test]
    fn any_number_is_a_time() {
        assert!(
            i64::MAX
                .clock()
                .to_string()
                .contains("9999-12-31 23:59:59Z")
        );
        assert!(i64::MIN.ago().to_string().contains("days ago"));
    }
}
