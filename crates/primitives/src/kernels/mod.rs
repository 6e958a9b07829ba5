//! The arithmetic of each operation.

mod elementwise;
mod movement;
mod reduce;
mod softmax;

use crate::machine::Machine;
use crate::{Fault, Operation};

/// A bias of 64 bits, or a float in its low half; a multiplier; a shift.
pub const CHANNEL_BYTES: u64 = 16;
/// Two indices, and the weight of the second: a float, or a fraction of 10 bits.
pub const SAMPLE_BYTES: u64 = 12;
/// The ends of 512 equal stretches of int16's range.
pub const TABLE16_BYTES: u64 = 513 * 2;

/// The primitive has been checked, so no address here is out of range.
pub fn run<const FAMILIES: u32>(machine: &mut Machine<'_>) -> Result<(), Fault> {
    use Operation::*;
    // A constant guard keeps a kernel out of the program, whatever the optimiser does.
    macro_rules! dispatch {
        ($($first:ident $(| $other:ident)* => $kernel:expr,)*) => {
            match machine.primitive.operation {
                $($first $(| $other)* if const { FAMILIES >> $first.family() & 1 == 1 } => $kernel,)*
                operation => return Err(Fault::NotLinked(operation)),
            }
        };
    }
    dispatch! {
        Copy => movement::copy(machine),
        Gather => movement::gather(machine)?,
        Nearest => movement::nearest(machine)?,
        Bilinear => movement::bilinear(machine)?,
        Cast | Quantize | QuantizeEven | Dequantize | Requantize => elementwise::convert(machine),
        ScaledAdd | ScaledSub | ScaledSquaredDifference | ScaledMul | ScaledDiv | ScaledPrelu =>
            elementwise::scaled(machine)?,
        Add | Sub | Mul | Div | FloorDiv | Min | Max | Prelu | SquaredDifference
            | WrappingAdd | WrappingSub | WrappingMul | WrappingSquaredDifference =>
            elementwise::plain(machine)?,
        Clamp | Abs | Floor | Sqrt | Rsqrt | HardSwish => elementwise::function(machine),
        Exp | Logistic | Tanh => elementwise::exponential(machine),
        Softmax => softmax::float(machine),
        Logistic16 | Tanh16 => elementwise::sigmoid16(machine),
        Sum | Average => reduce::sum(machine),
        Greatest | Least | ArgMax | ArgMin => reduce::extreme(machine),
        Dot | WideDot => reduce::dot(machine),
        Softmax8 => softmax::eight_bits(machine),
        Softmax16 => softmax::sixteen_bits(machine),
    }
    Ok(())
}

// C libraries differ in the last bit of these two. The platform's is the one that a reference
// interpreter on the same machine uses. Firmware gets the nearest float, as it does from the C runtime.
#[cfg(all(feature = "std", not(target_family = "wasm")))]
const TRANSCENDENTAL: [fn(f32) -> f32; 2] = [f32::exp, f32::tanh];
#[cfg(any(not(feature = "std"), target_family = "wasm"))]
const TRANSCENDENTAL: [fn(f32) -> f32; 2] =
    [|x| libm::exp(x.into()) as f32, |x| libm::tanh(x.into()) as f32];
const EXP: fn(f32) -> f32 = TRANSCENDENTAL[0];
const TANH: fn(f32) -> f32 = TRANSCENDENTAL[1];
