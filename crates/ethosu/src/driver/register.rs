//! Byte offsets and bits of the U55's and U65's registers.

pub const ID: u32 = 0x00;
pub const STATUS: u32 = 0x04;
pub const CMD: u32 = 0x08;
pub const RESET: u32 = 0x0C;
/// Addresses take two registers: the low word, then the high one.
pub const QBASE: u32 = 0x10;
pub const QREAD: u32 = 0x18;
pub const QCONFIG: u32 = 0x1C;
pub const QSIZE: u32 = 0x20;
pub const PROT: u32 = 0x24;
pub const CONFIG: u32 = 0x28;
pub const REGIONCFG: u32 = 0x3C;
/// The first of four.
pub const AXI_LIMIT: u32 = 0x40;
/// The first of eight addresses.
pub const BASEP: u32 = 0x80;

pub const STATUS_RUNNING: u32 = 1 << 0;
pub const STATUS_IRQ: u32 = 1 << 1;
pub const STATUS_BUS_FAULT: u32 = 1 << 2;
pub const STATUS_RESETTING: u32 = 1 << 3;
pub const STATUS_PARSE_ERROR: u32 = 1 << 4;
pub const STATUS_END_REACHED: u32 = 1 << 5;
pub const STATUS_WEIGHT_FAULT: u32 = 1 << 7;
pub const STATUS_ECC_FAULT: u32 = 1 << 8;

pub const CMD_RUN: u32 = 1 << 0;
pub const CMD_CLEAR_IRQ: u32 = 1 << 1;
/// Clock and power gating, which every write to CMD must preserve.
pub const CMD_GATING: u32 = 0b11 << 2;

/// In RESET and PROT.
pub const PRIVILEGED: u32 = 1 << 0;
pub const NON_SECURE: u32 = 1 << 1;
