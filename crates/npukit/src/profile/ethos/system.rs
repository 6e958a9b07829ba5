//! Which system an Ethos-U is taken to be in.

use ethosu::Target;
use ethosu::timing::system::{self, Bank, MemoryMode, System};
use serde::Serialize;

use crate::board::placement::{Needs, Placement};
use crate::device::check_target;
use crate::info::ram;
use crate::open::ethos::EthosModel;
use crate::profile::{HERTZ_PER_MEGAHERTZ, ProfileOptions};
use crate::text::decode;
use crate::vela_config::VelaConfig;
use crate::{Context, Device, Error, Recipe, Usage};

/// The clock and the memories that an estimate assumes.
#[derive(Clone, Debug, Serialize)]
pub struct SystemInfo {
    /// A board's name, or one such as `Ethos_U55_High_End_Embedded`.
    pub system_config: String,
    /// Such as `Shared_Sram`.
    pub memory_mode: String,
    /// Where those two come from: `given`, `file` for what a blob or a `.pte` records, or `default`
    /// for Vela's.
    pub origin: &'static str,
    /// The NPU's clock.
    pub megahertz: f64,
    /// What is behind the NPU's two ports.
    pub memories: Vec<SystemMemory>,
    /// What only a board has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub board: Option<Box<BoardCosts>>,
}

/// What a board adds to the NPU's own time. A figure that is `None` is unknown.
#[derive(Clone, Debug, Serialize)]
pub struct BoardCosts {
    /// What the driver adds to each NPU part.
    pub call_microseconds: Option<f64>,
    /// What the CPU takes to quantise one float.
    pub float_nanoseconds: Option<f64>,
    /// How close estimates have come to measured times on this board.
    pub measured: Option<String>,
}

/// One of a system's memories.
#[derive(Clone, Debug, Serialize)]
pub struct SystemMemory {
    /// The board's name for it, or Vela's.
    pub name: String,
    /// The bytes that it moves in one cycle of the NPU.
    pub bytes_per_cycle: f64,
    /// Which of `constants`, `arena` and `fast scratch` it holds.
    pub holds: Vec<&'static str>,
}

pub struct ChosenSystem {
    pub system: System,
    pub info: SystemInfo,
    /// What the system does not describe.
    pub not_modelled: Vec<String>,
    /// Whether the model lies in a memory that is slower than it was timed.
    pub has_unknown_speed: bool,
    pub needs: Needs,
    /// The size of the board's SRAM.
    pub sram_bytes: Option<u64>,
}

/// What the system is chosen by.
pub struct Request<'a> {
    pub model: &'a EthosModel,
    pub target: Target,
    /// What the model is taken to be compiled for.
    pub recipe: &'a Recipe,
    pub options: &'a ProfileOptions,
}

impl Request<'_> {
    /// Takes a board or a system from the options, or else from the recipe, or else Vela's default.
    pub fn choose(&self, context: &Context) -> Result<ChosenSystem, Error> {
        let Self { model, recipe, options, .. } = *self;
        let device = options.target.as_deref().map(str::parse::<Device>).transpose()?;
        let given_board = device.as_ref().and_then(Device::board);
        let npu = model.likely_npu().ok_or(0);
        if let Some(mismatch) = check_target(npu, device.as_ref()) {
            return Err(mismatch.into());
        }
        if given_board.is_some() && options.system_config.is_some() {
            return Err(Usage::BoardAndSystem.into());
        }
        let mut config = recipe.vela_config()?;
        if let Some(file) = &options.config {
            config.add(&decode(&file.read(context)?), file.name())?;
        }

        let mut needs = ram::needs(model);
        if let Some(name) = &options.memory_mode {
            needs.mode = Some(config.mode(name)?);
        }
        let board = given_board.or(recipe.board().filter(|_| options.system_config.is_none()));
        let weights_in = options.weights_in.as_deref();
        match board.map_or(Ok(None), |board| ram::place(model, needs, board, weights_in))? {
            Some(placement) => Ok(on_board(placement, given_board.is_some())),
            None if weights_in.is_some() => Err(Usage::MemoryWithoutBoard.into()),
            None => self.in_system(&config, needs),
        }
    }

    fn in_system(&self, config: &VelaConfig, needs: Needs) -> Result<ChosenSystem, Error> {
        let Self { target, recipe, options, .. } = *self;
        // Each of these pairs has the system's name, and then the memory mode's.
        let given = [&options.system_config, &options.memory_mode].map(Option::as_deref);
        let mut stored = [&recipe.system_config, &recipe.memory_mode].map(Option::as_deref);
        let defaults = system::defaults(target.product);
        let mut undefined = Vec::new();
        if options.config.is_none() {
            undefined.extend(
                stored[0].take_if(|name| given[0].is_none() && config.system(name).is_err()),
            );
            undefined
                .extend(stored[1].take_if(|name| given[1].is_none() && config.mode(name).is_err()));
        } else if given[0].or(stored[0]).is_none() {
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

        let mode = config.mode(memory_mode)?;
        let system = System::new(target.product, config.system(system_config)?, mode);
        let names = undefined.join(" and ");
        let left_out = format!("{names}, for which it was compiled; give its configuration file");
        Ok(ChosenSystem {
            info: describe(&system, system_config, memory_mode, origin),
            system,
            not_modelled: Vec::from_iter((!undefined.is_empty()).then_some(left_out)),
            has_unknown_speed: false,
            needs: Needs { mode: Some(mode), ..needs },
            sram_bytes: None,
        })
    }
}

fn on_board(placement: Placement<'_>, is_given: bool) -> ChosenSystem {
    let Placement { socket, weights, arena, needs, .. } = placement;
    let (name, mode) = if placement.undisplaced().arena != socket.sram {
        ("Dedicated_Sram", MemoryMode::DEDICATED_SRAM)
    } else if weights == socket.sram {
        ("Sram_Only", MemoryMode::SRAM_ONLY)
    } else {
        ("Shared_Sram", MemoryMode::SHARED_SRAM)
    };
    let system = placement.system();
    let origin = if is_given { "given" } else { "file" };
    let costs = BoardCosts {
        call_microseconds: socket.npu.call_microseconds,
        float_nanoseconds: socket.npu.float_nanoseconds,
        measured: socket.npu.measured.clone(),
    };

    let unknown = socket.homes().filter(|home| [weights, arena].contains(home));
    let unknown = unknown.filter(|home| home.speed.bytes_per_cycle.is_none());
    let mut not_modelled =
        Vec::from_iter(unknown.map(|home| format!("the speed of {}, which is unknown", home.name)));
    let has_unknown_speed = !not_modelled.is_empty();
    if costs.call_microseconds.is_none() {
        not_modelled.push("the driver's own time".into());
    }
    let info = SystemInfo {
        board: Some(costs.into()),
        ..describe(&system, &socket.board.name, name, origin)
    };
    ChosenSystem {
        system,
        info,
        not_modelled,
        has_unknown_speed,
        needs: Needs { mode: Some(mode), ..needs },
        sram_bytes: Some(socket.sram.memory.size),
    }
}

fn describe(system: &System, name: &str, memory_mode: &str, origin: &'static str) -> SystemInfo {
    SystemInfo {
        system_config: name.into(),
        memory_mode: memory_mode.into(),
        origin,
        megahertz: system.config.clock_hz / HERTZ_PER_MEGAHERTZ,
        memories: memories(system),
        board: None,
    }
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
