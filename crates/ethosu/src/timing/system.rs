//! The clock and the memories around an NPU, as Vela's configuration files describe them.

use crate::Product;

/// What is behind one of the NPU's two ports.
#[derive(Clone, Debug, PartialEq)]
pub struct Bank {
    /// Such as `Sram` or `OffChipFlash`.
    pub name: String,
    /// Its clock over the NPU's.
    pub clock_scale: f64,
    pub ports: f64,
    pub burst_bytes: f64,
    /// In cycles, for a read and for a write.
    pub latency: [f64; 2],
    /// The reads and the writes that one port can have under way.
    pub outstanding: [f64; 2],
}

/// A `System_Config` section.
#[derive(Clone, Debug, PartialEq)]
pub struct Hardware {
    pub clock_hz: f64,
    pub banks: [Bank; 2],
}

/// A `Memory_Mode` section: the port of the constants, of the arena and of the fast scratch.
pub type Placement = [usize; 3];

/// A memory's name, clock scale, ports, burst, two latencies and two limits.
type BankRow = (&'static str, [f64; 7]);

const fn sram(ports: f64, burst: f64, latency: f64, outstanding: f64) -> BankRow {
    ("Sram", [1.0, ports, burst, latency, latency, outstanding, outstanding])
}

const fn flash(scale: f64, latency: f64) -> BankRow {
    ("OffChipFlash", [scale, 1.0, 128.0, latency, 0.0, 2.0, 0.0])
}

const fn dram(scale: f64, ports: f64, reads: f64) -> BankRow {
    ("Dram", [scale, ports, 128.0, 500.0, 250.0, reads, reads / 2.0])
}

/// Arm's reference systems, with their clocks in MHz.
const SYSTEMS: [(&str, f64, [BankRow; 2]); 11] = [
    ("Ethos_U55_Deep_Embedded", 200., [sram(1., 32., 32., 8.), flash(0.0625, 64.)]),
    ("Ethos_U55_High_End_Embedded", 500., [sram(1., 32., 32., 4.), flash(0.125, 64.)]),
    ("Ethos_U65_Embedded", 500., [sram(1., 32., 32., 8.), flash(0.0625, 64.)]),
    ("Ethos_U65_Mid_End", 500., [sram(1., 32., 32., 8.), dram(0.46875, 1., 12.)]),
    ("Ethos_U65_High_End", 1000., [sram(1., 32., 32., 16.), dram(0.234375, 1., 24.)]),
    ("Ethos_U65_Client_Server", 1000., [sram(1., 32., 32., 16.), dram(0.75, 1., 24.)]),
    ("Ethos_U85_SYS_Flash_Low", 200., [sram(2., 64., 8., 8.), flash(0.0625, 32.)]),
    ("Ethos_U85_SYS_Flash_High", 500., [sram(2., 64., 32., 8.), flash(0.0625, 64.)]),
    ("Ethos_U85_SYS_DRAM_Low", 500., [sram(2., 64., 16., 8.), dram(0.46875, 1., 24.)]),
    ("Ethos_U85_SYS_DRAM_Mid", 1000., [sram(2., 64., 32., 8.), dram(0.75, 1., 64.)]),
    ("Ethos_U85_SYS_DRAM_High", 1000., [sram(4., 64., 32., 8.), dram(0.75, 2., 64.)]),
];

pub const MODES: [(&str, Placement); 6] = [
    ("Sram_Only", [0, 0, 0]),
    ("Shared_Sram", [1, 0, 0]),
    ("Dedicated_Sram", [1, 1, 0]),
    ("Dedicated_Sram_256KB", [1, 1, 0]),
    ("Dedicated_Sram_384KB", [1, 1, 0]),
    ("Dedicated_Sram_512KB", [1, 1, 0]),
];

pub fn reference_systems() -> impl Iterator<Item = (&'static str, Hardware)> {
    let bank = |(name, [clock_scale, ports, burst_bytes, read, write, reads, writes]): BankRow| {
        let latency = [read, write];
        let outstanding = [reads, writes];
        Bank { name: name.into(), clock_scale, ports, burst_bytes, latency, outstanding }
    };
    let systems = SYSTEMS.into_iter();
    systems.map(move |(name, mhz, banks)| {
        (name, Hardware { clock_hz: mhz * 1e6, banks: banks.map(bank) })
    })
}

/// The system and the memory mode that Vela 5.2.0 assumes when it is given none.
pub fn defaults(product: Product) -> [&'static str; 2] {
    match product {
        Product::U55 => ["Ethos_U55_High_End_Embedded", "Shared_Sram"],
        Product::U65 => ["Ethos_U65_Client_Server", "Dedicated_Sram_384KB"],
        Product::U85 => ["Ethos_U85_SYS_DRAM_Mid", "Dedicated_Sram_384KB"],
    }
}

#[derive(Clone, Debug)]
pub struct System {
    pub hardware: Hardware,
    pub placement: Placement,
    port_bytes: f64,
}

impl System {
    pub fn new(product: Product, mut hardware: Hardware, mut placement: Placement) -> Self {
        // With everything in SRAM, Vela has the constants come through the other port, as fast.
        let port = placement[0];
        if placement == [port; 3] && hardware.banks[port].name == "Sram" {
            placement[0] = 1 - port;
            hardware.banks[1 - port] =
                Bank { name: "OnChipFlash".into(), ..hardware.banks[port].clone() };
        }
        Self { hardware, placement, port_bytes: if product == Product::U55 { 8.0 } else { 16.0 } }
    }

    /// Separate inputs and outputs lie with the arena.
    pub(super) fn port_of(&self, region: u8) -> usize {
        *self.placement.get(usize::from(region)).unwrap_or(&self.placement[1])
    }

    pub fn bytes_per_cycle(&self, port: usize) -> f64 {
        let Bank { clock_scale, ports, .. } = self.hardware.banks[port];
        self.port_bytes * ports * clock_scale
    }
}
