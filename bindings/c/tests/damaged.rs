//! Blobs and primitives that no `pack` would write.

use std::collections::BTreeSet;

use fastrand::Rng;
use npu1::{
    Action, Blob, DataType, Kind, Location, ManifestSpec, Role, StepSpec, TensorSpec, Writer,
};
use primitives::{Element, Operand, Operation, Parameters, Primitive};

use crate::board::{Behaviour, ENDED};
use crate::scenario::{Pace, Scenario, fixture, shapes};

/// The sanitizers' run is the thorough one.
const CASES: u64 = if cfg!(feature = "sanitize") { 60_000 } else { 12_000 };

/// Mostly small; otherwise a float, an extreme, or anything.
fn word(random: &mut Rng) -> u32 {
    match random.u8(..12) {
        0..4 => random.u32(..4),
        4 => random.i32(-40..300).cast_unsigned(),
        5..8 => (random.f32() * 40.0 - 20.0).to_bits(),
        8 => (random.i8(..) as f32 / 2.0).to_bits(),
        9 => random.choice([1 << 31, u32::MAX >> 1, u32::MAX, 0x7F80_0000, 0xFF80_0000]).unwrap(),
        _ => random.u32(..),
    }
}

fn words(random: &mut Rng, bytes: usize) -> Vec<u8> {
    std::iter::repeat_with(|| word(random).to_le_bytes()).flatten().take(bytes).collect()
}

/// With what no fixture has: states, and names outside ASCII.
fn with_states() -> Vec<u8> {
    let mut manifest = ManifestSpec::new(0x3008, 0x1006_0000);
    for (offset, name, data_type) in
        [(0, "ß€", DataType::Int16), (16, "\u{10FFFF}\u{D7FF}", DataType::Int64)]
    {
        let mut state = TensorSpec::new(Kind::State, name, data_type, &[1, 2]);
        state.location = Some(Location { region: 1, offset });
        state.quantization = Some(npu1::Quantization { scale: 0.5, zero_point: -300 });
        manifest.tensors.push(state);
    }
    let writer = Writer::new(&[0, 0, 0xFF, 0xFF]).baked(Role::WEIGHTS, &[7; 32]);
    writer.runtime(Role::SCRATCH, 40).runtime(Role::SCRATCH, 8).manifest(manifest).finish().unwrap()
}

fn damage(blob: &mut Vec<u8>, random: &mut Rng) {
    for _ in 0..random.usize(1..3) {
        let reach = blob.len().min(random.choice([32, 96, 400, 1000, usize::MAX]).unwrap());
        let at = random.usize(..reach - 3);
        let old = u32::from_le_bytes(blob[at & !3..][..4].try_into().unwrap());
        let new =
            if random.bool() { word(random) } else { old.wrapping_add_signed(random.i32(-17..17)) };
        match random.u8(..3) {
            0 => blob[at] = random.u8(..),
            _ => blob[at & !3..][..4].copy_from_slice(&new.to_le_bytes()),
        }
    }
    if random.u8(..20) == 0 {
        let most = blob.len().min(random.choice([200, usize::MAX]).unwrap());
        blob.truncate(random.usize(..most));
    }
    // Most are sealed again, so that the damage gets past the frame.
    let length = blob.len() as u32;
    if let Some((header, payload)) = blob.split_at_mut_checked(32)
        && random.u8(..10) > 0
    {
        header[8..12].copy_from_slice(&length.to_le_bytes());
        let copy = (0..9)
            .map(|row| 16 * row)
            .find(|&at| payload.get(at..at + 28).is_some_and(|copy| copy.starts_with(b"NPUM")));
        if let Some(at) = copy
            && random.bool()
        {
            payload[at + 12..at + 28].copy_from_slice(&header[12..28]);
        }
        header[28..].copy_from_slice(&npu1::checksum(payload).to_le_bytes());
    }
}

/// A loop with a stride of 0 can be as long as it likes.
fn is_quick(blob: &[u8]) -> bool {
    let Ok(mut steps) = Blob::parse(blob).and_then(|blob| blob.steps()) else { return true };
    steps.all(|step| match step.action {
        Action::Cpu { primitives, .. } => primitives
            .iter()
            .flat_map(Primitive::decode)
            .all(|primitive| primitive.work() < 100_000),
        Action::Npu { .. } | Action::Application { .. } => true,
    })
}

#[test]
fn a_damaged_blob_gets_one_answer() {
    let models = [
        "two_parts_vela.tflite",
        "application_vela.tflite",
        "primitives_vela.tflite",
        "u65_vela.tflite",
    ];
    let blobs = models.map(fixture).into_iter().chain([shapes(), with_states(), with_states()]);
    let sound = Vec::from_iter(blobs.map(Scenario::new));
    let mut seen = BTreeSet::new();
    for seed in 0..CASES {
        let random = &mut Rng::with_seed(seed);
        let mut scenario = random.choice(&sound).unwrap().clone();
        damage(&mut scenario.blob, random);
        scenario.plan.pace =
            random.choice([Pace::Run, Pace::Step, Pace::Cancel, Pace::Job]).unwrap();
        scenario.fast_bytes = None;
        if scenario.plan.pace != Pace::Job && random.bool() {
            scenario.fast_bytes = Some(random.usize(..2000));
        }
        scenario.skew = random.usize(..100).saturating_sub(95);
        scenario.behaviour = Behaviour::Ends(ENDED);
        if is_quick(&scenario.blob) {
            seen.insert(scenario.run().status());
        }
    }
    let expected = "ARENA_TOO_SMALL BAD_CHECKSUM BAD_HEADER BAD_INDEX BAD_LENGTH BAD_MAGIC BAD_MANIFEST \
        BAD_PRIMITIVE BAD_REGION BAD_STEPS BAD_STREAM BAD_TABLE BAD_VERSION EMPTY_STREAM FAST_TOO_SMALL \
        MISALIGNED OK STREAM_LENGTH TOO_MANY_REGIONS TOO_SHORT WRONG_NPU";
    assert_eq!(Vec::from_iter(expected.split(' ').filter(|name| !seen.contains(name))), [""; 0]);
}

fn any_primitive(random: &mut Rng) -> Primitive {
    use Element::*;
    let mut primitive = Primitive::new(*random.choice(Operation::ALL).unwrap());
    primitive.inner = random.u8(..8);
    primitive.counts = [0; 6].map(|_| random.u32(1..3));
    primitive.operands = [1, random.u8(..2), random.u8(..2), random.u8(..2)].map(|region| {
        let element = [Int8, Int8, Uint8, Int16, Uint16, Int32, Uint32, Int64, Float32, Float32];
        let step = random.choice([1, 4, 4]).unwrap();
        let strides = [0; 6].map(|_| step * random.i32(-1..3));
        let offset = (step * random.i32(..).rem_euclid(280)).cast_unsigned();
        let mut operand = Operand::new(region, offset, random.choice(element).unwrap(), strides);
        operand.zero_point = if random.bool() { 0 } else { word(random).cast_signed() };
        operand
    });
    primitive.parameters = Parameters([0; 9].map(|_| word(random).cast_signed()));
    // Or nearly every result would be a limit of the clamp, or an index out of range.
    if primitive.operation.has_axes() && random.u8(..8) > 0 {
        primitive.parameters =
            Parameters([9, random.i32(0..9), 9, random.i32(0..9), 0, 0, 0, 0, 3]);
    } else if random.u8(..8) > 0 {
        let real = [f32::NEG_INFINITY, f32::INFINITY].map(|bound| bound.to_bits().cast_signed());
        let is_real = primitive.operands[1].element == Float32
            || (6..=7).contains(&primitive.operation.family());
        primitive.parameters.set_clamp(if is_real { real } else { [i32::MIN, i32::MAX] });
        primitive.parameters.0[2..8].chunks_mut(2).for_each(|scale| {
            scale.copy_from_slice(&[random.i32(1 << 30..), random.i32(-9..3)]);
        });
    }
    primitive
}

#[test]
fn any_primitive_gives_the_same_bytes() {
    let mut have_run = BTreeSet::new();
    for seed in 0..2 * CASES {
        let random = &mut Rng::with_seed(seed);
        let primitive = any_primitive(random);
        let records = [primitive.encode()];
        let mut data = words(random, 4096);
        if primitive.operation.has_axes() {
            data.chunks_mut(4)
                .for_each(|word| word.copy_from_slice(&random.u32(..9).to_le_bytes()));
        }
        let step = StepSpec::new(Action::Cpu { operator: "ANY", primitives: &records });
        let writer = Writer::with_steps(&[step]).unwrap().baked(Role::WEIGHTS, &data[..2048]);
        let scenario = Scenario::new(writer.runtime(Role::SCRATCH, 2048).finish().unwrap());
        if scenario.with(|scenario| scenario.arena = data[2048..].into()).run().status() == "OK" {
            have_run.insert(primitive.operation.name());
        }
    }
    assert_eq!(have_run.len(), Operation::ALL.len(), "{have_run:?}");
}
