//! The C face of the `npu1` loader and the `ethosu` driver. The doc comments become the header's.

#![cfg_attr(target_os = "none", no_std)]
#![allow(unsafe_code, reason = "this crate is the C boundary")]

mod driver;
mod job;
mod status;
mod tensor;
#[cfg(test)]
mod tests;

/// Nothing defines the symbol, so a firmware image links only if no path leads here.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        /// cbindgen:ignore
        safe fn npukit_has_a_panic_path() -> !;
    }
    npukit_has_a_panic_path()
}
