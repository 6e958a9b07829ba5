//! What the status word says, and what to check because of it.

use ethosu::driver::{Fault, Status};

use super::FaultCause;

/// Returns a cause for each fault whose bit is set. If there is none, it returns the NPU's state.
pub fn all(status: Status) -> Vec<FaultCause> {
    let faults = Vec::from_iter(status.faults().filter_map(of_fault));
    if faults.is_empty() { vec![of_state(status)] } else { faults }
}

fn of_fault(fault: Fault) -> Option<FaultCause> {
    let (kind, advice) = match fault {
        Fault::Bus => (
            "bus",
            "The NPU cannot reach that memory. Check its port (region_config, queue_config) \
                 and its security attribution. An address in TCM may need the remap hook.",
        ),
        Fault::Parse => (
            "parse",
            "The NPU read something that is no command. If `npukit verify` passes, check that \
                 the chip is the model's target and that the stream was cleaned from the cache.",
        ),
        Fault::WeightDecoder => (
            "weights",
            "The NPU read something that is not its weights. If `npukit run` passes, check \
                 that the chip is the model's target and that nothing else wrote to that memory.",
        ),
        Fault::Branch => ("branch", "A branch left the stream. Check QSIZE, and `npukit verify`."),
        Fault::Ecc => ("ecc", "The NPU's own RAM has an error. Check its supply and its clock."),
        // These are the driver's own, and no bit of the register.
        Fault::Early | Fault::Timeout => return None,
    };
    Some(FaultCause { kind, message: fault.to_string(), advice })
}

fn of_state(status: Status) -> FaultCause {
    let cause = |kind, message: &str, advice| FaultCause { kind, message: message.into(), advice };
    match status.outcome() {
        _ if status.is_resetting() => {
            cause("resetting", "in reset", "Check that its power domain and its clock are on.")
        }
        Ok(false) => cause(
            "running",
            "still running",
            "Wait longer. If QREAD does not change, the NPU is waiting for a memory that does not \
             respond.",
        ),
        Ok(true) => cause(
            "ended",
            "ended with no fault",
            "If the firmware timed out, it missed the interrupt.",
        ),
        Err(_) => cause(
            "stopped",
            "stopped before the end, with no fault",
            "The job was not started, or the NPU was reset or lost power before this was read.",
        ),
    }
}
