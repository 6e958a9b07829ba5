//! For tests that cannot run everywhere.

use std::io::Write;

/// Whether the processor has AVX2. If not, says that `test` is skipped.
pub fn has_avx2(test: &str) -> bool {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        return true;
    }
    // Written past the test harness's capture, which hides the output of a test that passes.
    _ = writeln!(std::io::stderr(), "{test} was skipped: this processor has no AVX2");
    false
}
