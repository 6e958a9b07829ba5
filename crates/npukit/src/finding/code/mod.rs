//! Name, severity, meaning and advice of each finding code. A name never changes.

use super::CodeInfo;

/// Marks the rows for which [`CodeInfo::is_damage`] holds.
const DAMAGE: bool = true;

macro_rules! codes {
    ($($constant:ident $code:literal $severity:ident $([$mark:ident])? $meaning:literal $advice:literal;)*) => {
        $(pub const $constant: crate::CodeInfo = crate::CodeInfo {
            code: $code,
            severity: crate::Severity::$severity,
            status: None,
            is_damage: false $(| super::$mark)?,
            meaning: $meaning,
            advice: $advice,
        };)*
        pub(super) const ROWS: &[crate::CodeInfo] = &[$($constant,)*];
    };
}

mod boot;
mod budget;
mod check;
mod check_ethos;
mod ethos;
mod file;
mod run;

#[cfg(all(feature = "host", unix))]
pub use boot::*;
pub use budget::*;
pub use check::*;
pub use check_ethos::*;
pub use ethos::*;
pub use file::*;
pub use run::*;

pub const OPTION_UNUSED: CodeInfo = CodeInfo::OPTION_UNUSED;

pub fn all() -> impl Iterator<Item = CodeInfo> {
    [
        file::ROWS,
        &[OPTION_UNUSED],
        ethos::ROWS,
        run::ROWS,
        check::ROWS,
        check_ethos::ROWS,
        budget::ROWS,
        boot::ROWS,
    ]
    .into_iter()
    .flatten()
    .copied()
}
