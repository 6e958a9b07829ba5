//! What is wrong with a file, in the one shape that every format reports it in.

use std::fmt;

use serde::Serialize;

/// How much a finding matters. Only an error fails a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// It loads, but may not work.
    Warning,
    /// It will not load, or will not run correctly.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// One thing that is wrong with a file. Its strings quote the file, so escape them for display.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// A stable name, such as `neff.hash`.
    pub code: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// Whether it is an error that the user has allowed, and so made a warning.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allowed: bool,
    /// What was found and what was expected.
    pub message: String,
    /// The archive member that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// A path into that member's JSON, such as `var.x.size`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json_path: Option<String>,
    /// A byte offset in the member, or else in the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    /// The status that the Neuron runtime returns for it, where known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u32>,
    /// What to do.
    pub advice: &'static str,
    /// The [`CodeInfo::is_damage`] of its code.
    #[serde(skip)]
    pub damage: bool,
}

impl Finding {
    /// The note for an option that does not apply to files of this format.
    pub fn unused(option: &str, format: impl fmt::Display) -> Self {
        CodeInfo::OPTION_UNUSED.found(format!("{option} had no effect on this {format}"))
    }

    /// Whether it has this code.
    pub fn is(&self, code: impl Into<CodeInfo>) -> bool {
        self.code == code.into().code
    }

    /// Whether it fails a check.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Whether the bytes are not the ones that were written, so that a fresh copy may do.
    pub fn is_damage(&self) -> bool {
        self.damage
    }

    /// Whether a limit on memory or work was reached.
    pub fn is_limit(&self) -> bool {
        self.code.starts_with("limit.")
    }

    /// Whether the file is only what a failed compile left behind.
    pub fn is_failed_compile(&self) -> bool {
        self.code == "file.failed-compile"
    }

    /// Whether it tells of a fault in npukit, and says nothing of the file.
    pub fn is_bug(&self) -> bool {
        self.code == "npukit.bug"
    }

    /// Whether the content is of no format that npukit knows.
    pub fn is_unknown_format(&self) -> bool {
        self.code == "file.unknown-format"
    }

    /// Places it in an archive member.
    pub fn in_member(self, member: &str) -> Self {
        Self { member: Some(member.into()), ..self }
    }

    /// Places it at a key of a JSON member.
    pub fn at_key(self, member: &str, json_path: impl Into<String>) -> Self {
        Self { json_path: Some(json_path.into()), ..self.in_member(member) }
    }

    /// Places it at a byte of its member, or else of the file.
    pub fn at_offset(self, offset: u64) -> Self {
        Self { offset: Some(offset), ..self }
    }
}

/// The place, then the message.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for part in self.member.iter().chain(&self.json_path) {
            write!(f, "{part}: ")?;
        }
        if let Some(offset) = self.offset {
            write!(f, "byte {offset}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Finding {}

/// What a finding code stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeInfo {
    /// The stable name.
    pub code: &'static str,
    /// The severity, unless an option relaxes it.
    pub severity: Severity,
    /// The Neuron runtime's status, where known.
    pub status: Option<u32>,
    /// Whether it means that the bytes are not the ones that were written.
    pub is_damage: bool,
    /// What it means.
    pub meaning: &'static str,
    /// What to do.
    pub advice: &'static str,
}

impl CodeInfo {
    /// The code of [`Finding::unused`].
    pub const OPTION_UNUSED: Self = Self {
        code: "option.unused",
        severity: Severity::Note,
        status: None,
        is_damage: false,
        meaning: "An option does not apply to this file, and had no effect on it.",
        advice: "The command's --help says which formats each option is for.",
    };

    /// A finding with this code, about the file as a whole.
    pub fn found(self, message: impl Into<String>) -> Finding {
        Finding {
            code: self.code,
            severity: self.severity,
            allowed: false,
            message: message.into(),
            member: None,
            json_path: None,
            offset: None,
            status: self.status,
            advice: self.advice,
            damage: self.is_damage,
        }
    }
}
