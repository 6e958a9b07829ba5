//! The boundary between the page's worker and the library. Only lists of named byte strings cross it,
//! so it needs no generated glue, whose tool takes longer to build than the viewer does.
//!
//! The worker fills a buffer for the request's JSON and two for each file, its name and its bytes.
//! [`answer`] leaves the reply in the same form.

// Exporting a name is unsafe, since it could clash with another.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::sync::atomic::Ordering;

use npukit::Context;
use npukit::viewer::Viewer;

thread_local! {
    static VIEWER: RefCell<Viewer> = RefCell::new(Viewer::new(observe));
    static BUFFERS: RefCell<Vec<Vec<u8>>> = RefCell::default();
}

#[link(wasm_import_module = "worker")]
#[cfg(target_family = "wasm")]
unsafe extern "C" {
    safe fn progress(bytes_read: f64, steps_done: f64, steps_planned: f64);
}

#[cfg(not(target_family = "wasm"))]
fn progress(_: f64, _: f64, _: f64) {}

fn observe(context: &Context) {
    let (done, planned) = context.steps();
    progress(context.bytes_read.load(Ordering::Relaxed) as f64, done as f64, planned as f64);
}

/// Drops every buffer.
#[unsafe(no_mangle)]
pub extern "C" fn clear() {
    BUFFERS.take();
}

/// Adds a buffer, and returns its address.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(length: usize) -> *mut u8 {
    let mut buffer = vec![0; length];
    let address = buffer.as_mut_ptr();
    BUFFERS.with_borrow_mut(|buffers| buffers.push(buffer));
    address
}

/// Returns how many buffers the reply has.
#[unsafe(no_mangle)]
pub extern "C" fn answer() -> usize {
    let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
    let mut given = BUFFERS.take().into_iter();
    let request = given.next().map(text).unwrap_or_default();
    let files = std::iter::from_fn(|| Some((text(given.next()?), given.next()?))).collect();
    let reply = VIEWER.with_borrow_mut(|viewer| viewer.answer(&request, files));

    let mut buffers = vec![serde_json::to_vec(&reply).unwrap_or_default()];
    buffers.extend(reply.files.into_iter().flat_map(|(name, bytes)| [name.into(), bytes]));
    let count = buffers.len();
    BUFFERS.set(buffers);
    count
}

/// Where a buffer is.
#[unsafe(no_mangle)]
pub extern "C" fn address(buffer: usize) -> *const u8 {
    BUFFERS.with_borrow(|buffers| buffers[buffer].as_ptr())
}

/// How long a buffer is.
#[unsafe(no_mangle)]
pub extern "C" fn length(buffer: usize) -> usize {
    BUFFERS.with_borrow(|buffers| buffers[buffer].len())
}
