use crate::Product;

/// The stream and the weights come through AXI1 (flash), and all else through AXI0 (SRAM).
const U55_REGION_CONFIG: u32 = 0x5553;
/// Region 1 is in DRAM.
const U65_REGION_CONFIG: u32 = 0x555B;
const U55_AXI_LIMIT: u32 = 0x0F1F_0000;
const U65_AXI_LIMIT: u32 = 0x1F3F_0000;
/// Neither register uses this bit. It marks a default that the firmware has not replaced.
const BY_CHIP: u32 = 1 << 31;

/// How the NPU is wired into the system. The defaults are Arm's; check them for your chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// Arm's defaults for whichever NPU a job finds. Bit 31 of `region_config` and of each of
    /// `axi_limits` marks such a default. A value that you assign or change is used on any NPU.
    fn default() -> Self {
        Self {
            queue_config: 2,
            region_config: BY_CHIP | U55_REGION_CONFIG,
            axi_limits: [BY_CHIP | U55_AXI_LIMIT; 4],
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
    /// Arm's defaults for a product, whatever the chip. A U65's have region 1 in DRAM.
    pub fn for_product(product: Product) -> Self {
        Self::default().on(product)
    }

    /// What the registers of a `product` get.
    pub(super) fn on(self, product: Product) -> Self {
        let choose = |setting: u32, u55: u32, u65: u32| match product {
            Product::U65 if setting == BY_CHIP | u55 => u65,
            _ => setting & !BY_CHIP,
        };
        Self {
            region_config: choose(self.region_config, U55_REGION_CONFIG, U65_REGION_CONFIG),
            axi_limits: self.axi_limits.map(|limit| choose(limit, U55_AXI_LIMIT, U65_AXI_LIMIT)),
            ..self
        }
    }
}
