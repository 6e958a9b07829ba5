//! Lets work that writes output clean up before a signal ends the process.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::{consts, flag};

/// Has a first Ctrl-C or its like set `cancel`. A second one ends the process at once.
pub fn cancel_on_signal(cancel: &Arc<AtomicBool>) -> io::Result<()> {
    for &signal in consts::TERM_SIGNALS {
        flag::register_conditional_default(signal, Arc::clone(cancel))?;
        flag::register(signal, Arc::clone(cancel))?;
    }
    #[cfg(unix)]
    {
        // A closing terminal often hangs up twice, so here a second one is no sign of impatience.
        // Under `nohup` the signal stays ignored.
        if !is_ignored(consts::SIGHUP) {
            flag::register(consts::SIGHUP, Arc::clone(cancel))?;
        }
        // With a handler, passing the file size limit is a write error rather than death.
        flag::register(consts::SIGXFSZ, Arc::default())?;
    }
    Ok(())
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
