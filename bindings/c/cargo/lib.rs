//! Holds nothing but the C runtime, for a build that asks Cargo for `libnpukit_c.a`.

#![cfg_attr(target_os = "none", no_std)]

/// A static library must have one, though there is no Rust here to call it.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
