//! Findings, and the codes of those that do not come from the `neff` crate.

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
        f.write_str(["note", "warning", "error"][*self as usize])
    }
}

impl From<neff::Severity> for Severity {
    fn from(severity: neff::Severity) -> Self {
        match severity {
            neff::Severity::Note => Self::Note,
            neff::Severity::Warning => Self::Warning,
            neff::Severity::Error => Self::Error,
        }
    }
}

/// One thing that is wrong with a file. Its strings quote the file, so escape them for display.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// A stable name, such as `neff.hash`.
    pub code: &'static str,
    /// How much it matters.
    pub severity: Severity,
    /// Whether it is an error that a [`Policy`] has made a warning.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allowed: bool,
    /// What was found and what was expected.
    pub message: String,
    /// The archive member that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// A path into that member's JSON.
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
}

impl Finding {
    /// The note for an option that is not for this format.
    pub(crate) fn unused(option: &str, format: crate::Format) -> Self {
        code::OPTION_UNUSED.found(format!("{option} had no effect on this {format}"))
    }

    /// Whether it fails a check.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Whether the bytes are not the ones that were written, so that a fresh copy may do.
    pub fn is_damage(&self) -> bool {
        finding_codes().any(|known| known.is_damage && self.is(known))
    }

    /// Whether the file is only what a failed compile left behind.
    pub fn is_failed_compile(&self) -> bool {
        self.is(code::FAILED_COMPILE)
    }

    /// Whether it tells of a fault in npukit, and says nothing of the file.
    pub fn is_bug(&self) -> bool {
        self.is(code::BUG)
    }

    /// Whether the content is of no format that npukit knows.
    pub fn is_unknown_format(&self) -> bool {
        self.is(code::UNKNOWN_FORMAT)
    }

    pub(crate) fn is(&self, code: impl Into<CodeInfo>) -> bool {
        self.code == code.into().code
    }

    pub(crate) fn at_offset(self, offset: u64) -> Self {
        Self { offset: Some(offset), ..self }
    }

    pub(crate) fn in_member(self, member: &str) -> Self {
        Self { member: Some(member.into()), ..self }
    }
}

/// The place, then the message.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let offset = self.offset.map(|offset| format!("byte {offset}"));
        for part in [&self.member, &self.json_path, &offset].into_iter().flatten() {
            write!(f, "{part}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl From<neff::Finding> for Finding {
    fn from(finding: neff::Finding) -> Self {
        let neff::Place { member, json_path, offset, .. } = finding.place;
        let severity = Severity::from(finding.severity);
        let status = finding.code.status().filter(|_| severity == Severity::Error);
        let plain = CodeInfo::from(finding.code).found(finding.message);
        Self { severity, member, json_path, offset, status, ..plain }
    }
}

/// What a finding code stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
    pub(crate) fn found(self, message: impl Into<String>) -> Finding {
        let Self { code, severity, status, advice, .. } = self;
        let message = message.into();
        Finding {
            code,
            severity,
            allowed: false,
            message,
            member: None,
            json_path: None,
            offset: None,
            status,
            advice,
        }
    }
}

impl From<neff::Code> for CodeInfo {
    fn from(code: neff::Code) -> Self {
        Self {
            code: code.name(),
            severity: code.severity().into(),
            status: code.status(),
            is_damage: code.is_damage(),
            meaning: code.meaning(),
            advice: code.advice(),
        }
    }
}

/// Every code that a finding can have.
pub fn finding_codes() -> impl Iterator<Item = CodeInfo> {
    code::all().chain(neff::Code::ALL.iter().map(|&code| code.into()))
}

pub(crate) mod code;
mod ethos;
mod policy;

pub use policy::Policy;

#[test]
fn no_two_codes_share_a_name() {
    let mut names = std::collections::HashSet::new();
    finding_codes().for_each(|known| assert!(names.insert(known.code), "{}", known.code));
}
