//! States, in a word and a colour. Each tone also has a shape, for those who cannot tell colours.

use std::fmt;

use askama::Template;
use howdah_model::Health;
use howdah_protocol::account::AuditOutcome;
use howdah_protocol::host::HostState;
use howdah_protocol::job::RunState;
use howdah_protocol::plan::{Change, RoleAction};
use howdah_protocol::role::RoleState;

use super::Html;
use crate::language::t;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Warn,
    Bad,
    Busy,
    Quiet,
}

/// Its class in the stylesheet.
impl fmt::Display for Tone {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
            Self::Busy => "busy",
            Self::Quiet => "quiet",
        })
    }
}

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<span class="badge {{ self.0 }}">{{ self.1 }}</span>"#
)]
struct Badge<'a>(Tone, &'a dyn fmt::Display);

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<span class="dot {{ self.0 }}" role="img" aria-label="{{ self.1 }}"></span>"#
)]
struct Dot(Tone, &'static str);

pub fn badge(tone: Tone, text: impl fmt::Display) -> Html {
    Html::of(&Badge(tone, &text))
}

pub trait Badged {
    fn look(&self) -> (Tone, &'static str);

    fn tone(&self) -> Tone {
        self.look().0
    }

    fn word(&self) -> &'static str {
        self.look().1
    }

    fn badge(&self) -> Html {
        badge(self.tone(), self.word())
    }

    /// Just the shape. The word is left to screen readers.
    fn dot(&self) -> Html {
        Html::of(&Dot(self.tone(), self.word()))
    }
}

impl Badged for Health {
    fn look(&self) -> (Tone, &'static str) {
        match self {
            Self::Healthy => (Tone::Good, t("Healthy", "健康")),
            Self::Warning => (Tone::Warn, t("Warning", "警告")),
            Self::Unknown => (Tone::Quiet, t("Unknown", "未知")),
            Self::Down => (Tone::Bad, t("Down", "不可用")),
        }
    }
}

impl Badged for RunState {
    fn look(&self) -> (Tone, &'static str) {
        match self {
            Self::Pending => (Tone::Quiet, t("Pending", "等待中")),
            Self::Running => (Tone::Busy, t("Running", "运行中")),
            Self::Paused => (Tone::Warn, t("Paused", "已暂停")),
            Self::Successful => (Tone::Good, t("Successful", "成功")),
            Self::Warning => (Tone::Warn, t("Warning", "警告")),
            Self::Failed => (Tone::Bad, t("Failed", "失败")),
            Self::Cancelled => (Tone::Warn, t("Cancelled", "已取消")),
            Self::Skipped => (Tone::Quiet, t("Skipped", "已跳过")),
            Self::Unsupported => (Tone::Warn, t("Unsupported", "不支持")),
        }
    }
}

impl Badged for RoleState {
    fn look(&self) -> (Tone, &'static str) {
        match self {
            Self::Installed => (Tone::Quiet, t("Installed", "已安装")),
            Self::Starting => (Tone::Busy, t("Starting", "启动中")),
            Self::Running => (Tone::Good, t("Running", "运行中")),
            Self::Stopping => (Tone::Busy, t("Stopping", "停止中")),
            Self::Stopped => (Tone::Quiet, t("Stopped", "已停止")),
            Self::Failed => (Tone::Bad, t("Failed", "失败")),
        }
    }
}

impl Badged for HostState {
    fn look(&self) -> (Tone, &'static str) {
        match self {
            Self::Connected => (Tone::Good, t("Connected", "已连接")),
            Self::Away => (Tone::Bad, t("Not connected", "未连接")),
            Self::Revoked => (Tone::Bad, t("Revoked", "已吊销")),
            Self::Expired => (Tone::Bad, t("Certificate expired", "证书已过期")),
        }
    }
}

impl Badged for AuditOutcome {
    fn look(&self) -> (Tone, &'static str) {
        match self {
            Self::Done => (Tone::Good, t("Done", "完成")),
            Self::Denied => (Tone::Warn, t("Denied", "拒绝")),
            Self::Failed => (Tone::Bad, t("Failed", "失败")),
        }
    }
}

impl Badged for Change {
    fn look(&self) -> (Tone, &'static str) {
        match self {
            Self::Add => (Tone::Good, t("Add", "添加")),
            Self::Update => (Tone::Warn, t("Change", "修改")),
            Self::Remove => (Tone::Bad, t("Remove", "移除")),
        }
    }
}

impl Badged for RoleAction {
    fn look(&self) -> (Tone, &'static str) {
        match self {
            Self::Add => (Tone::Good, t("Add", "添加")),
            Self::Start => (Tone::Good, t("Start", "启动")),
            Self::Restart => (Tone::Warn, t("Restart", "重启")),
            Self::Stop => (Tone::Bad, t("Stop", "停止")),
            Self::Remove => (Tone::Bad, t("Remove", "移除")),
        }
    }
}
