//! Keeps a bug that one file sets off from ending the check of a whole folder.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::finding::code;
use crate::{Format, Verdict};

/// Does `work` on the file at `path`, or gives the verdict that it fails with if it panics.
/// Whatever it had found in that file by then is dropped.
pub fn as_refusal<T>(path: &str, work: impl FnOnce() -> T) -> Result<T, Box<Verdict>> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        let finding = code::BUG.found(format!("npukit could not finish this file: {cause}"));
        Verdict::new(path, Format::from_name(path), vec![finding]).into()
    })
}

#[test]
fn a_panic_fails_its_own_file_and_returns() {
    struct Panicking;
    impl std::io::Read for Panicking {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            panic!("byte {} is out of range", 7)
        }
    }
    let source = crate::Source::stream("model.neff", Panicking);
    let Err(crate::Error::Refused(verdict)) = crate::open(source) else { panic!("it opened") };
    let findings = verdict.findings;
    assert!(findings[0].is_bug() && findings[0].message.ends_with("byte 7 is out of range"));
}
