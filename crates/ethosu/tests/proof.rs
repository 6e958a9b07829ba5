//! Whatever the bounds proof accepts, the simulator runs without leaving its memory.

use ethosu::command;
use ethosu::import;
use ethosu::sim::{Limits, Program, Regions};
use ethosu::stream::{self, Cause, RegionSpec};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

struct Memory<'a>(&'a [u8], Vec<u8>);

impl Regions for Memory<'_> {
    fn region(&self, index: u8) -> Option<&[u8]> {
        [self.0, &self.1].get(usize::from(index)).copied()
    }

    fn region_mut(&mut self, index: u8) -> Option<&mut [u8]> {
        (index == 1).then_some(&mut self.1)
    }
}

#[test]
fn an_accepted_stream_stays_in_range() {
    let (accepted, strayed) = mutate("../../examples/shapes/shapes_vela.tflite", 600);
    assert!(accepted > 50 && strayed > 50, "{accepted} and {strayed}");
}

#[test]
fn an_accepted_u85_stream_stays_in_range() {
    let kinds = [
        "arg-max",
        "average-pool",
        "batch-matmul",
        "chain",
        "compare",
        "convolution",
        "gather",
        "resize-bilinear",
        "reverse",
        "scatter",
        "softmax",
        "transpose",
    ];
    for kind in kinds {
        let path = format!("../npukit-cli/tests/models/u85/{kind}/model_vela.tflite");
        let (accepted, strayed) = mutate(&path, 400);
        assert!(accepted > 10 && strayed > 10, "{kind}: {accepted} and {strayed}");
    }
}

/// Changes where the model's operations read and write. Counts the streams that the proof accepts,
/// and those that leave their memory in the simulator.
fn mutate(path: &str, cases: u32) -> (u32, u32) {
    let file = std::fs::read(path).unwrap();
    let job = import::tflite(&file.into()).unwrap().graph.one_job().unwrap();
    let accelerator = job.npu.unwrap();
    let stream = job.parts().next().unwrap().stream.to_vec();
    let weights = job.regions[0].data.as_ref().unwrap().to_vec();
    let regions = [
        RegionSpec { bytes: weights.len() as u64, writable: false },
        RegionSpec { bytes: job.regions[1].bytes, writable: true },
    ];
    let is_geometry = |text: &str| {
        let words = [
            "BASE",
            "STRIDE",
            "_M1",
            "LEN",
            "REGION",
            "DMA0",
            "PAD",
            "PRECISION",
            "BROADCAST",
            "UPSCALE",
            "RESIZE",
        ];
        words.iter().any(|word| text.contains(word))
    };
    let targets: Vec<_> = command::commands(&stream)
        .flatten()
        .filter(|command| is_geometry(&command.on(accelerator).to_string()))
        .collect();

    let outcomes = std::cell::Cell::new((0, 0));
    let changes = vec((any::<Index>(), prop_oneof![-3..4, -70..70, -4000..4000]), 1..4);
    let config = Config { rng_seed: RngSeed::Fixed(1), ..Config::with_cases(cases) };
    let property = |changes: Vec<(Index, i32)>| {
        let mut stream = stream.clone();
        for (index, change) in changes {
            let target = index.get(&targets);
            let parameter = target.parameter.wrapping_add(change as u16).to_le_bytes();
            match target.payload {
                Some(word) => stream[target.offset + 4..][..4]
                    .copy_from_slice(&word.wrapping_add_signed(change).to_le_bytes()),
                None => stream[target.offset + 2..][..2].copy_from_slice(&parameter),
            }
        }
        let limits = Limits { work: 2_000_000, ..Limits::default() };
        let memory = &mut Memory(&weights, vec![0; regions[1].bytes as usize]);
        let run =
            Program::new(&stream, accelerator, &limits).and_then(|program| program.run(memory));
        let strayed = run
            .is_err_and(|fault| matches!(fault.cause, Cause::OutOfBounds(..) | Cause::ReadOnly(_)));
        let accepted = stream::prove(&stream, accelerator, &regions).is_empty();
        prop_assert!(!(accepted && strayed));
        outcomes.update(|(good, bad)| (good + u32::from(accepted), bad + u32::from(strayed)));
        Ok(())
    };
    TestRunner::new(config).run(&changes, property).unwrap();
    outcomes.get()
}
