//! A primitive that passes its check touches nothing else, whatever its fields and its data.

use npukit_primitives::{Element, Fault, Home, Operand, Operation, Parameters, Primitive};
use proptest::array::{uniform4, uniform6, uniform9};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const REGION_BYTES: usize = 2048;

/// Mostly small, so that most primitives pass; otherwise extreme.
fn word() -> impl Strategy<Value = i32> {
    prop_oneof![6 => 0..4, 1 => any::<i32>(), 1 => select(&[i32::MIN, i32::MAX, -1][..])]
}

fn operand() -> impl Strategy<Value = Operand> {
    use Element::*;
    let element = select(&[Int8, Uint8, Int16, Uint16, Int32, Uint32, Int64, Float32][..]);
    (0..2_u8, 0..1100_u32, element, uniform6(-9..9), word()).prop_map(
        |(region, offset, element, strides, zero)| {
            let mut operand = Operand::new(region, offset, element, strides);
            operand.zero_point = zero;
            operand
        },
    )
}

fn primitive() -> impl Strategy<Value = Primitive> {
    let fields = (
        select(Operation::ALL),
        0..8_u8,
        uniform6(1..3_u32),
        uniform4(operand()),
        uniform9(word()),
    );
    fields.prop_map(|(operation, inner, counts, operands, words)| {
        let mut primitive = Primitive::new(operation);
        primitive.inner = inner;
        primitive.counts = counts;
        primitive.operands = operands;
        primitive.operands[0].region = 1;
        primitive.parameters = Parameters(words);
        primitive
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn it_writes_only_where_it_says(primitive in primitive(), pattern in vec(word(), 1..9)) {
        prop_assert_eq!(Primitive::decode(&primitive.encode()), Ok(primitive));
        let bytes = pattern.iter().flat_map(|word| word.to_le_bytes()).cycle();
        let before = Vec::from_iter(bytes.take(REGION_BYTES + 16));
        let mut arena = before.clone();
        let homes = [Home::Baked(&before[..REGION_BYTES]), Home::Arena(16..REGION_BYTES + 16)];
        let outcome = primitive.run(&homes, &mut arena);

        let (_, _, reach) = primitive.reaches().next().unwrap();
        let is_refused = matches!(outcome, Err(Fault::OutOfBounds { .. } | Fault::Malformed));
        let mut changed = (-16..).zip(arena.iter().zip(&before)).filter(|(_, (new, old))| new != old);
        prop_assert!(changed.all(|(at, _)| !is_refused && reach.contains(&at)));
    }
}
