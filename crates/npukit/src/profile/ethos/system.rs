//! Which system an Ethos-U is taken to be in.

use configparser::ini::Ini;
use ethosu::Product;
use ethosu::timing::system::{self, Bank, MemoryMode, System, SystemConfig};
use serde::Serialize;

use crate::open::ethos::EthosModel;
use crate::profile::ProfileOptions;
use crate::{Context, Error, Usage};

/// The clock and the memories that an estimate assumes.
#[derive(Clone, Debug, Serialize)]
pub struct SystemInfo {
    /// Such as `Ethos_U55_High_End_Embedded`.
    pub system_config: String,
    /// Such as `Shared_Sram`.
    pub memory_mode: String,
    /// Where those two come from: `given`, `file` for a `.pte`'s compile flags, or `default` for Vela's.
    pub origin: &'static str,
    /// The NPU's clock.
    pub megahertz: f64,
    /// What is behind the NPU's two ports.
    pub memories: Vec<SystemMemory>,
}

/// One of a system's memories.
#[derive(Clone, Debug, Serialize)]
pub struct SystemMemory {
    /// Such as `Sram` or `OffChipFlash`.
    pub name: String,
    /// In a cycle of the NPU.
    pub bytes_per_cycle: f64,
    /// Of `constants`, `arena` and `fast scratch`.
    pub holds: Vec<&'static str>,
}

/// Also returns the names in the compile flags that are only in a file that was not given.
pub fn choose<'a>(
    model: &'a EthosModel,
    product: Product,
    options: &ProfileOptions,
    context: &Context,
) -> Result<(System, SystemInfo, Vec<&'a str>), Error> {
    let file = options.config.as_ref().map(|source| {
        let mut ini = Ini::new();
        let parsed = ini.read(encoding_rs::UTF_8.decode(&source.read(context)?).0.into_owned());
        parsed.map_err(|reason| Usage::UnreadableConfig { path: source.name().into(), reason })?;
        Ok::<_, Error>(ini)
    });
    let file = Config(file.transpose()?.unwrap_or_default());
    let given = [&options.system_config, &options.memory_mode].map(Option::as_deref);
    let mut stored = ["--system-config", "--memory-mode"].map(|flag| compile_flag(model, flag));
    let is_lost = |name: &mut &str| options.config.is_none() && !is_arms(name);
    let lost = stored.iter_mut().zip(given).filter(|it| it.1.is_none());
    let lost = lost.filter_map(|(name, _)| name.take_if(is_lost)).collect();
    if options.config.is_some() && given[0].or(stored[0]).is_none() {
        return Err(Usage::ConfigWithoutSystem.into());
    }
    let [system_config, memory_mode] =
        [0, 1].map(|it| given[it].or(stored[it]).unwrap_or(system::defaults(product)[it]));

    let hardware =
        file.find("System_Config", system_config, system::reference_systems(), Section::hardware)?;
    let placement = file.find("Memory_Mode", memory_mode, system::MODES, Section::placement)?;
    let system = System::new(product, hardware, placement);
    let memory = |(port, bank): (usize, &Bank)| {
        let MemoryMode { constants, arena, fast_scratch } = system.memory_mode;
        let areas = [("constants", constants), ("arena", arena), ("fast scratch", fast_scratch)];
        let holds =
            areas.into_iter().filter(|&(_, own)| own == port).map(|(area, _)| area).collect();
        SystemMemory {
            name: bank.name.clone(),
            bytes_per_cycle: system.bytes_per_cycle(port),
            holds,
        }
    };
    let origins = [("given", given), ("file", stored)];
    let info = SystemInfo {
        system_config: system_config.into(),
        memory_mode: memory_mode.into(),
        origin: origins.iter().find(|it| it.1 != [None; 2]).map_or("default", |it| it.0),
        megahertz: system.config.clock_hz / 1e6,
        memories: system.config.banks.iter().enumerate().map(memory).collect(),
    };
    Ok((system, info, lost))
}

fn is_arms(name: &str) -> bool {
    let systems = system::reference_systems().map(|it| it.0);
    systems.chain(system::MODES.map(|it| it.0)).any(|own| own.eq_ignore_ascii_case(name))
}

/// Its value among those that a `.pte`'s first NPU delegate was compiled with.
fn compile_flag<'a>(model: &'a EthosModel, flag: &str) -> Option<&'a str> {
    let program = model.program.as_ref()?;
    let specs = program.methods[program.chosen].delegates.iter().flat_map(|it| &it.specs);
    let (_, flags) = specs.into_iter().find(|(key, _)| key == "compile_flags")?;
    let mut words = flags.split([' ', '=']).filter(|word| !word.is_empty());
    words.find(|&word| word == flag).and(words.next()).filter(|&value| value != "internal-default")
}

/// Names of sections and keys are in lower case.
struct Config(Ini);

struct Section<'a> {
    file: &'a Ini,
    name: String,
}

impl Config {
    /// The file's own sections come before Arm's.
    fn find<'a, T>(
        &'a self,
        kind: &str,
        name: &str,
        built_in: impl IntoIterator<Item = (&'static str, T)>,
        read: fn(&Section<'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (sections, prefix) = (self.0.sections(), format!("{kind}.").to_lowercase());
        if sections.contains(&format!("{prefix}{}", name.to_lowercase())) {
            return read(&Section { file: &self.0, name: format!("{kind}.{name}") });
        }
        let mut known = Vec::from_iter(sections.iter().filter_map(|it| it.strip_prefix(&prefix)));
        known.sort_unstable();
        for (own, value) in built_in {
            if own.eq_ignore_ascii_case(name) {
                return Ok(value);
            }
            known.push(own);
        }
        let known = known.into_iter().map(String::from).collect();
        Err(Usage::UnknownSection { kind: kind.into(), name: name.into(), known }.into())
    }
}

impl Section<'_> {
    fn text(&self, key: &str) -> Option<String> {
        /// This only stops sections that inherit from each other.
        const MAX_ANCESTORS: usize = 32;
        let lineage =
            std::iter::successors(Some(self.name.clone()), |it| self.file.get(it, "inherit"));
        lineage.take(MAX_ANCESTORS).find_map(|section| self.file.get(&section, key))
    }

    fn wrong(&self, key: &str, expected: &str) -> Error {
        Usage::ConfigValue {
            section: self.name.clone(),
            key: key.into(),
            found: self.text(key),
            expected: expected.into(),
        }
        .into()
    }

    fn number(&self, key: &str, default: Option<f64>, least: f64) -> Result<f64, Error> {
        let value = self.text(key).map_or(default, |text| text.parse().ok());
        value
            .filter(|it| (least..1e15).contains(it))
            .ok_or_else(|| self.wrong(key, &format!("a number of at least {least}")))
    }

    fn one_of(&self, key: &str, names: &[&str]) -> Result<usize, Error> {
        let found = self
            .text(key)
            .and_then(|text| names.iter().position(|it| it.eq_ignore_ascii_case(&text)));
        found.ok_or_else(|| self.wrong(key, &names.join(" or ")))
    }

    fn hardware(&self) -> Result<SystemConfig, Error> {
        const MEMORIES: [&str; 4] = ["Sram", "Dram", "OnChipFlash", "OffChipFlash"];
        let bank = |port| {
            let name = MEMORIES[self.one_of(port, &MEMORIES)?];
            let number =
                |key, default, least| self.number(&format!("{name}_{key}"), Some(default), least);
            Ok::<_, Error>(Bank {
                name: name.into(),
                clock_scale: number("clock_scale", 1.0, 1e-6)?,
                ports: number("ports_used", 1.0, 0.0)?.max(1.0),
                burst_bytes: number("burst_length", 1.0, 1.0)?,
                latency: [number("read_latency", 0.0, 0.0)?, number("write_latency", 0.0, 0.0)?],
                outstanding: [number("max_reads", 1.0, 0.0)?, number("max_writes", 1.0, 0.0)?],
            })
        };
        Ok(SystemConfig {
            clock_hz: self.number("core_clock", None, 1.0)?,
            banks: [bank("axi0_port")?, bank("axi1_port")?],
        })
    }

    fn placement(&self) -> Result<MemoryMode, Error> {
        let port = |key| self.text(key).map_or(Ok(0), |_| self.one_of(key, &["Axi0", "Axi1"]));
        Ok(MemoryMode {
            constants: port("const_mem_area")?,
            arena: port("arena_mem_area")?,
            fast_scratch: port("cache_mem_area")?,
        })
    }
}
