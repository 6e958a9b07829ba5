//! Which system an Ethos-U is taken to be in.

use configparser::ini::Ini;
use ethosu::Product;
use ethosu::timing::system::{self, Bank, MemoryMode, System, SystemConfig};
use serde::Serialize;

use crate::open::ethos::EthosModel;
use crate::profile::{HERTZ_PER_MEGAHERTZ, ProfileOptions};
use crate::text::decode;
use crate::{Context, Error, Source, Usage};

/// A number in a configuration file must be below this.
const MAX_NUMBER: f64 = 1e15;
/// A memory's clock must be at least this share of the NPU's.
const MIN_CLOCK_SCALE: f64 = 1e-6;

/// The clock and the memories that an estimate assumes.
#[derive(Clone, Debug, Serialize)]
pub struct SystemInfo {
    /// Such as `Ethos_U55_High_End_Embedded`.
    pub system_config: String,
    /// Such as `Shared_Sram`.
    pub memory_mode: String,
    /// Where those two come from: `given`, `file` for a `.pte`'s compile flags, or `default` for
    /// Vela's.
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
    /// The bytes that it moves in one cycle of the NPU.
    pub bytes_per_cycle: f64,
    /// Which of `constants`, `arena` and `fast scratch` it holds.
    pub holds: Vec<&'static str>,
}

/// Also returns the names in the compile flags that are only in a file that was not given.
pub struct ChosenSystem<'a> {
    pub system: System,
    pub info: SystemInfo,
    /// The names in the model's compile flags that only a configuration file could define, if none
    /// was given.
    pub undefined_names: Vec<&'a str>,
}

/// Takes the system and the memory mode from the options, or else from the model's compile flags,
/// or else from Vela's defaults.
pub fn choose<'a>(
    model: &'a EthosModel,
    product: Product,
    options: &ProfileOptions,
    context: &Context,
) -> Result<ChosenSystem<'a>, Error> {
    let file = match &options.config {
        Some(source) => Config::read(source, context)?,
        None => Config(Ini::default()),
    };

    // Each of these pairs has the system's name, and then the memory mode's.
    let given = [&options.system_config, &options.memory_mode].map(Option::as_deref);
    let mut stored = ["--system-config", "--memory-mode"].map(|flag| compile_flag(model, flag));
    let defaults = system::defaults(product);
    let mut undefined_names = Vec::new();
    for (given, stored) in given.iter().zip(&mut stored) {
        if given.is_none() && options.config.is_none() {
            undefined_names.extend(stored.take_if(|name| !is_built_in(name)));
        }
    }
    if options.config.is_some() && given[0].or(stored[0]).is_none() {
        return Err(Usage::ConfigWithoutSystem.into());
    }
    let [system_config, memory_mode] =
        [0, 1].map(|index| given[index].or(stored[index]).unwrap_or(defaults[index]));
    let origin = if given.iter().any(Option::is_some) {
        "given"
    } else if stored.iter().any(Option::is_some) {
        "file"
    } else {
        "default"
    };

    let hardware =
        file.find("System_Config", system_config, system::reference_systems(), Section::hardware)?;
    let placement = file.find("Memory_Mode", memory_mode, system::MODES, Section::placement)?;
    let system = System::new(product, hardware, placement);
    let info = SystemInfo {
        system_config: system_config.into(),
        memory_mode: memory_mode.into(),
        origin,
        megahertz: system.config.clock_hz / HERTZ_PER_MEGAHERTZ,
        memories: memories(&system),
    };
    Ok(ChosenSystem { system, info, undefined_names })
}

fn memories(system: &System) -> Vec<SystemMemory> {
    let MemoryMode { constants, arena, fast_scratch } = system.memory_mode;
    let areas = [("constants", constants), ("arena", arena), ("fast scratch", fast_scratch)];
    let describe = |(port, bank): (usize, &Bank)| {
        let held = areas.into_iter().filter(|&(_, own_port)| own_port == port);
        SystemMemory {
            name: bank.name.clone(),
            bytes_per_cycle: system.bytes_per_cycle(port),
            holds: held.map(|(area, _)| area).collect(),
        }
    };
    system.config.banks.iter().enumerate().map(describe).collect()
}

/// Whether it names one of Arm's own systems or memory modes.
fn is_built_in(name: &str) -> bool {
    let systems = system::reference_systems().map(|(name, _)| name);
    let modes = system::MODES.map(|(name, _)| name);
    systems.chain(modes).any(|own| own.eq_ignore_ascii_case(name))
}

/// Returns the value of one of the flags that a `.pte`'s first NPU delegate was compiled with.
fn compile_flag<'a>(model: &'a EthosModel, flag: &str) -> Option<&'a str> {
    let program = model.program.as_ref()?;
    let specs =
        program.methods[program.chosen].delegates.iter().flat_map(|delegate| &delegate.specs);
    let (_, flags) = specs.into_iter().find(|(key, _)| key == "compile_flags")?;
    let mut words = flags.split([' ', '=']).filter(|word| !word.is_empty());
    words.find(|&word| word == flag).and(words.next()).filter(|&value| value != "internal-default")
}

/// A Vela configuration file. The parser puts the names of sections and keys in lower case.
struct Config(Ini);

struct Section<'a> {
    file: &'a Ini,
    name: String,
}

impl Config {
    fn read(source: &Source, context: &Context) -> Result<Self, Error> {
        let mut ini = Ini::new();
        ini.read(decode(&source.read(context)?))
            .map_err(|reason| Usage::UnreadableConfig { path: source.name().into(), reason })?;
        Ok(Self(ini))
    }

    /// Finds a system or a memory mode by name: in the file's sections, and then among Arm's.
    fn find<'a, T>(
        &'a self,
        kind: &str,
        name: &str,
        built_in: impl IntoIterator<Item = (&'static str, T)>,
        read: fn(&Section<'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let sections = self.0.sections();
        let prefix = format!("{kind}.").to_lowercase();
        if sections.contains(&format!("{prefix}{}", name.to_lowercase())) {
            return read(&Section { file: &self.0, name: format!("{kind}.{name}") });
        }
        let mut known =
            Vec::from_iter(sections.iter().filter_map(|section| section.strip_prefix(&prefix)));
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
        let lineage = std::iter::successors(Some(self.name.clone()), |section| {
            self.file.get(section, "inherit")
        });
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
            .filter(|number| (least..MAX_NUMBER).contains(number))
            .ok_or_else(|| self.wrong(key, &format!("a number of at least {least}")))
    }

    fn one_of(&self, key: &str, names: &[&str]) -> Result<usize, Error> {
        let found = self
            .text(key)
            .and_then(|text| names.iter().position(|name| name.eq_ignore_ascii_case(&text)));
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
                clock_scale: number("clock_scale", 1.0, MIN_CLOCK_SCALE)?,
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
