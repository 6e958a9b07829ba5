//! What one slot costs its engine, in nanoseconds.

use super::chip::Chip;
use crate::executable::operand::{OnChip, Operand};
use crate::executable::step::{Action, Compute, Kernel, Position, Source};
use crate::isa::Typed::{self, *};
use crate::isa::enums::{Dt, Fp32, Func, Perf};
use crate::isa::opcode;
use crate::{Core, Engine, Target};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cost {
    /// The runtime leaves it out.
    Absent,
    /// It only waits and signals. The sequencer takes this long before the wait, and after it.
    Signal(f64, f64),
    /// It waits for its engine's earlier work.
    Drain,
    Sequencer(f64),
    /// Until the datapath can start another.
    Datapath(f64),
    Weights(f64),
    /// At full speed.
    Product(f64),
}

impl Cost {
    /// Whether its time is work, and not waiting.
    pub fn is_work(self) -> bool {
        !matches!(self, Self::Absent | Self::Signal(..) | Self::Drain)
    }
}

/// `action` is `None` where the operands are not known.
pub fn of(core: &Core<'_>, at: Position, action: Option<&Action<'_>>, chip: &Chip) -> Cost {
    let typed = core.typed(at);
    match (&typed, action) {
        (PSEUDO_BRANCH_LABEL(_) | PSEUDO_EXTENSION(_), _) => Cost::Absent,
        (EVENT_SEMAPHORE(_), _) if at.engine == Engine::Pe => Cost::Signal(100.0, 110.0),
        (EVENT_SEMAPHORE(_), _) => Cost::Signal(0.0, 50.0),
        (NOP(_), _) => Cost::Signal(0.0, 78.0),
        (DRAIN(_), _) => Cost::Drain,
        (PSEUDO_DMA_TRIGGER(_), _) => Cost::Sequencer(90.0),
        (PSEUDO_TENSOR_LOAD(_), _) => Cost::Sequencer(330.0),
        (PSEUDO_DMA_DIRECT2D(_) | PSEUDO_DMAMEMCPY_FULL_IND(_), _) => {
            let next = core.bytes(Position { slot: at.slot + 1, ..at });
            // A MOVE loads the bound that an extension gives.
            Cost::Sequencer(if next.is_some_and(|it| it[0] == opcode::EXTENSION) {
                660.0
            } else {
                580.0
            })
        }
        (ACTIVATION_TABLE_LOAD(_), _) => Cost::Datapath(1283.0),
        (LDWEIGHTS(it), Some(Action::Compute(compute))) => {
            let is_strided = tensors(compute).any(|it| !is_contiguous(it));
            let cycles = match (it.in_dtype == Dt::fp32, is_strided) {
                (false, false) => 0.5,
                (false, true) => 1.2,
                (true, false) => 2.0,
                (true, true) => 4.5,
            };
            Cost::Weights(f64::from(it.cols) * cycles * chip.cycle(Engine::Pe))
        }
        (MATMUL(it), Some(Action::Compute(compute))) => {
            let passes = if it.in_dtype == Dt::fp32 { 2.0 } else { 1.0 };
            let share = if it.perf == Perf::none { 1.0 } else { 0.5 };
            Cost::Product((elements(compute) * passes * share + 6.0) * chip.cycle(Engine::Pe))
        }
        (_, Some(Action::Compute(compute))) => {
            Cost::Datapath(interval(&typed, compute, at.engine, chip))
        }
        _ => Cost::Sequencer(78.0),
    }
}

/// A product of fp32 takes two passes, and only the second counts.
pub fn flops(compute: &Compute, weights: Option<Fp32>) -> u64 {
    match (&compute.kernel, tensors(compute).next()) {
        (Ok(Kernel::Matmul { tile, .. }), Some(moving))
            if !tile.transposes && weights != Some(Fp32::low) =>
        {
            moving.count().saturating_mul(2 * (moving.channels * tile.columns) as u64)
        }
        _ => 0,
    }
}

fn tensors(compute: &Compute) -> impl Iterator<Item = &Operand> + Clone {
    compute
        .sources
        .iter()
        .filter_map(|it| if let Source::Tensor(operand) = it { Some(operand) } else { None })
}

/// In one partition: the others work beside it.
fn elements(compute: &Compute) -> f64 {
    tensors(compute).chain(&compute.destination).map(Operand::count).max().unwrap_or(1) as f64
}

fn is_contiguous(operand: &Operand) -> bool {
    let inner = operand.dimensions.iter().find(|it| it.count > 1);
    inner.is_none_or(|it| it.step.unsigned_abs() == operand.width as u64)
}

fn interval(typed: &Typed<'_>, compute: &Compute, engine: Engine, chip: &Chip) -> f64 {
    let (sources, count) = (tensors(compute), elements(compute));
    let operands = || sources.clone().chain(&compute.destination);
    let in_sbuf = operands().all(|it| it.memory == OnChip::Sbuf);
    let from_sbuf = sources.clone().all(|it| it.memory == OnChip::Sbuf);
    let are_packed = |width| operands().all(|it| it.width == width && is_contiguous(it));
    let is_binary = sources.clone().count() == 2;

    let (fixed, cycles) = match (engine, typed) {
        (Engine::Act, ACTIVATE(it)) if it.func != Func::copy => {
            let pointers =
                compute.sources.iter().filter(|it| matches!(it, Source::Scalars(_))).count();
            (if from_sbuf { 200.0 } else { 160.0 } + if pointers == 2 { 95.0 } else { 0.0 }, 1.0)
        }
        (Engine::Act, _) => (if in_sbuf { 200.0 } else { 50.0 }, 1.0),
        (Engine::Dve, MEMSET(_)) => (45.0, 1.0),
        (Engine::Dve, RECIPROCAL(_)) => (60.0, 8.0),
        (Engine::Dve, _) if is_binary => match (chip.target, are_packed(2)) {
            (_, true) if in_sbuf && chip.target == Target::Cayman => (75.0, 0.5),
            (Target::Sunda, _) if from_sbuf && operands().any(|it| it.dtype != Dt::bfloat16) => {
                (75.0, 2.0)
            }
            _ => (75.0, 1.0),
        },
        (Engine::Dve, COPY(_) | CAST(_) | TENSOR_SCALAR_ARITH_OP(_))
            if chip.target == Target::Cayman =>
        {
            match (are_packed(2), are_packed(4), in_sbuf) {
                (true, _, true) => (60.0, 0.25),
                (true, ..) | (_, true, true) => (60.0, 0.5),
                _ => (60.0, 1.0),
            }
        }
        (Engine::Dve, _) => (60.0, 1.0),
        _ => (150.0, if is_binary { 2.0 } else { 1.0 }),
    };
    // Half a word is written by reading the whole first.
    let least = match compute.destination {
        Some(it) if it.width != 2 || is_contiguous(&it) => 0.0,
        Some(_) if engine == Engine::Dve && from_sbuf => 2.3,
        Some(_) => 3.6,
        None => 0.0,
    };
    fixed + count * (cycles * chip.cycle(engine)).max(least)
}
