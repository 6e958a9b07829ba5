//! The paths by which an Ethos-U reaches the bus.

use ethosu::Accelerator;
use ethosu::driver::Status;
use ethosu::stream::Access;

/// One of the NPU's paths to the bus.
#[derive(Clone, Copy)]
pub struct Channel {
    pub name: &'static str,
    writes: bool,
    operands: &'static [&'static str],
}

impl Channel {
    pub fn of(status: Status, npu: Accelerator) -> Option<Self> {
        let (name, writes, operands): (_, _, &[_]) = match status.faulting_channel() {
            0 => ("command read", false, &[]),
            1 => ("input read", false, &["ifm", "ifm2"]),
            2 => ("weight read", false, &["weights"]),
            3 => ("scale and bias read", false, &["scales"]),
            4 => ("DMA read", false, &["dma", "indices"]),
            5 if npu.is_u85() => ("input stream read", false, &["ifm", "ifm2"]),
            6 if npu.is_u85() => ("DMA index read", false, &["indices"]),
            8 => ("output write", true, &["ofm"]),
            9 => ("DMA write", true, &["dma"]),
            _ => return None,
        };
        Some(Self { name, writes, operands })
    }

    pub fn carries(self, access: &Access) -> bool {
        self.writes == access.writes && self.operands.contains(&access.operand)
    }
}
