use crate::Product;

/// How the NPU is wired into the system. The defaults are Arm's for a U55 and a U85; check them
/// for your chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// QCONFIG: 0 or 1 reads the stream through AXI0 (a U85's SRAM port), 2 or 3 through AXI1.
    pub queue_config: u32,
    /// REGIONCFG: two such bits for each region.
    pub region_config: u32,
    /// AXI_LIMIT0 to 3 of a U55 or U65: from bit 16 outstanding reads less one, from 24 writes.
    pub axi_limits: [u32; 4],
    /// Whether the NPU's accesses are privileged.
    pub privileged: bool,
    /// Whether they are secure.
    pub secure: bool,
    /// A U85's MEM_ATTR0 to 3, among which `queue_config` and `region_config` choose.
    pub memory_attributes: [u32; 4],
    /// A U85's AXI_SRAM and AXI_EXT.
    pub port_limits: [u32; 2],
    /// A U85's POWER_CTRL: a quarter of the cycles between steps of its power ramp, or 0.
    pub power_ramp: u32,
    /// If set, each job counts its cycles and these events, numbered as in the NPU's manual.
    pub events: Option<[u16; 4]>,
}

impl Default for Settings {
    /// The stream and the weights come through AXI1 (flash), and all else through AXI0 (SRAM).
    fn default() -> Self {
        Self {
            queue_config: 2,
            region_config: 0x5553,
            axi_limits: [0x0F1F_0000; 4],
            privileged: true,
            secure: true,
            memory_attributes: [0, 0, 1 << 2, 1 << 2],
            port_limits: [0x0002_1F3F; 2],
            power_ramp: 0,
            events: None,
        }
    }
}

impl Settings {
    /// Arm's defaults for a product. A U65's have region 1 in DRAM.
    pub fn for_product(product: Product) -> Self {
        match product {
            Product::U65 => {
                Self { region_config: 0x555B, axi_limits: [0x1F3F_0000; 4], ..Self::default() }
            }
            _ => Self::default(),
        }
    }
}
