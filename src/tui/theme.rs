//! The styles of the screen, by role, read from theme files.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Span;
use serde::Deserialize;

use super::overview::Stage;
use crate::catalog::{Invalid, did_you_mean};
use crate::derive::Attention;
use crate::input::yaml::{self, Parsed};
use crate::input::{Error, NamedFile, Result, Text};
use crate::posture::RiskLevel;
use crate::review::Status;

const DEFAULT: &str = include_str!("../../themes/default.yaml");

pub const BUILT_IN: [(&str, &str); 5] = [
    ("default", DEFAULT),
    ("light", include_str!("../../themes/light.yaml")),
    ("high-contrast", include_str!("../../themes/high-contrast.yaml")),
    ("colour-blind", include_str!("../../themes/colour-blind.yaml")),
    ("monochrome", include_str!("../../themes/monochrome.yaml")),
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[cfg_attr(test, derive(strum::EnumIter, strum::IntoStaticStr), strum(serialize_all = "lowercase"))]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Text,
    Muted,
    Border,
    Heading,
    Key,
    Selection,
    Pending,
    Accepted,
    Rejected,
    Widened,
    Dropped,
    Good,
    Warning,
    Danger,
    Added,
    Removed,
}

impl From<Status> for Role {
    fn from(status: Status) -> Self {
        match status {
            Status::Pending | Status::Stale => Self::Pending,
            Status::Withheld | Status::Relaxed => Self::Widened,
            Status::Disputed => Self::Danger,
            Status::Accepted => Self::Accepted,
            Status::Rejected => Self::Rejected,
        }
    }
}

impl From<Stage> for Role {
    fn from(stage: Stage) -> Self {
        match stage {
            Stage::InReview => Self::Text,
            Stage::Approved => Self::Good,
            Stage::Unreadable | Stage::Stopped | Stage::Disputed | Stage::Rejected => Self::Danger,
        }
    }
}

impl From<RiskLevel> for Role {
    fn from(level: RiskLevel) -> Self {
        match level {
            RiskLevel::Low => Self::Good,
            RiskLevel::Medium => Self::Text,
            RiskLevel::High => Self::Danger,
        }
    }
}

impl From<Attention> for Role {
    fn from(attention: Attention) -> Self {
        match attention {
            Attention::Look => Self::Danger,
            Attention::Decide => Self::Pending,
            Attention::Routine => Self::Text,
        }
    }
}

/// A style in words, such as `bold yellow on black`.
struct Look(Style);

impl FromStr for Look {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let colour = |word: &str| {
            word.parse::<Color>().map_err(|_| {
                Invalid::new(
                    format!("`{word}` is not a colour or an attribute"),
                    "write a style such as `bold yellow`, `208 on black` or \"#0072b2\"",
                )
            })
        };
        let mut style = Style::new();
        let mut words = text.split_whitespace();
        while let Some(word) = words.next() {
            style = match (word, Modifier::from_name(&word.to_uppercase())) {
                (_, Some(attribute)) => style.add_modifier(attribute),
                ("plain", _) => style,
                ("on", _) => style.bg(colour(words.next().unwrap_or(word))?),
                _ => style.fg(colour(word)?),
            };
        }
        Ok(Self(style))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Theme(BTreeMap<Role, Style>);

impl Theme {
    /// A built-in theme by its name, or else a theme file.
    pub fn load(name: &str) -> Result<Self> {
        let built_in = |content: &str| Text { name: name.into(), content: content.into() };
        let spelling = name.replace("color", "colour");
        let overrides = match BUILT_IN.iter().find(|(known, _)| *known == spelling) {
            Some((_, content)) => built_in(content),
            None if Path::new(name).exists() => Text::read(&NamedFile::at(Path::new(name)))?,
            None => return Err(no_such_theme(name)),
        };
        let mut styles = styles_in(&built_in(DEFAULT))?;
        styles.extend(styles_in(&overrides)?);
        Ok(Self(styles))
    }

    pub(super) fn style(&self, role: Role) -> Style {
        self.0.get(&role).copied().unwrap_or_default()
    }

    pub(super) fn span(&self, role: Role, text: impl Into<String>) -> Span<'static> {
        Span::styled(text.into(), self.style(role))
    }
}

fn styles_in(text: &Text) -> Result<BTreeMap<Role, Style>> {
    let looks: BTreeMap<Role, Parsed<Look>> = yaml::parse(text)?;
    Ok(looks.into_iter().map(|(role, Parsed(Look(style)))| (role, style)).collect())
}

fn no_such_theme(name: &str) -> Error {
    let names = BUILT_IN.map(|(name, _)| name);
    Error::new(
        format!("`{name}` is neither a built-in theme nor a file{}", did_you_mean(name, names)),
        format!("name a theme file, or one of: {}", names.join(", ")),
    )
}
