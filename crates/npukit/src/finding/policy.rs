//! Lets the user say how much each kind of finding matters.

use super::{Finding, Severity, finding_codes};
use crate::text::nearest;
use crate::{Error, Usage};

/// Among the codes to deny, this word stands for every warning.
const WARNINGS: &str = "warnings";

/// Which errors are only warnings, and which warnings or notes are errors. The default changes
/// none.
///
/// ```
/// let policy = npukit::Policy::new(["neff.race"], ["warnings"])?;
/// # Ok::<(), npukit::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Policy {
    allowed: Vec<&'static str>,
    denied: Vec<&'static str>,
    denies_warnings: bool,
}

impl Policy {
    /// Each item is one of the [`finding_codes`]. `deny` also takes `warnings`, which denies every
    /// warning whose code is not in `allow`.
    pub fn new(
        allow: impl IntoIterator<Item = impl AsRef<str>>,
        deny: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let mut policy = Self::default();
        for name in allow {
            policy.allowed.push(known_code(name.as_ref())?);
        }
        for name in deny {
            if name.as_ref().trim().eq_ignore_ascii_case(WARNINGS) {
                policy.denies_warnings = true;
            } else {
                policy.denied.push(known_code(name.as_ref())?);
            }
        }
        match policy.allowed.iter().find(|code| policy.denied.contains(code)) {
            Some(&code) => Err(Usage::AllowedAndDenied { code }.into()),
            None => Ok(policy),
        }
    }

    /// Changes the severity of the findings. Applying it a second time changes nothing more.
    pub(crate) fn apply(&self, findings: &mut [Finding]) {
        for finding in findings {
            if self.allowed.contains(&finding.code) {
                finding.allowed |= finding.is_error();
                finding.severity = finding.severity.min(Severity::Warning);
            } else if self.denied.contains(&finding.code)
                || self.denies_warnings && finding.severity == Severity::Warning
            {
                finding.severity = Severity::Error;
            }
        }
    }

    /// Applies the policy, and returns the findings. It fails if any of them is then an error.
    pub(crate) fn judge(&self, mut findings: Vec<Finding>) -> Result<Vec<Finding>, Error> {
        self.apply(&mut findings);
        if findings.iter().any(Finding::is_error) {
            return Err(crate::Verdict::new("", crate::Format::Unknown, findings).into());
        }
        Ok(findings)
    }

    /// Says why an error that is allowed has ended the work all the same.
    pub(crate) fn explain(&self, mut error: Error) -> Error {
        if let Error::Refused(verdict) = &mut error {
            for finding in &mut verdict.findings {
                if finding.is_error() && self.allowed.contains(&finding.code) {
                    finding.message += "; that cannot be allowed, since the work cannot go on";
                }
            }
        }
        error
    }
}

fn known_code(name: &str) -> Result<&'static str, Error> {
    let name = name.trim().to_ascii_lowercase();
    let codes = || finding_codes().map(|known| known.code);
    codes().find(|&code| code == name).ok_or_else(|| {
        let nearest = nearest(&name, codes()).unwrap_or_default();
        Usage::UnknownCode { name: name.clone(), nearest }.into()
    })
}
