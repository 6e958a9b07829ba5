//! Whatever the writer writes, the loader reads back.

use npu1::{Blob, DataType, Kind, Location, ManifestSpec, Quantization, Role, TensorSpec, Writer};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Large enough for any generated tensor at any generated offset.
const SCRATCH_BYTES: u32 = 4096;

fn tensor() -> impl Strategy<Value = TensorSpec> {
    let kind = select(&[Kind::Input, Kind::Output, Kind::State][..]);
    let data_type = select(&[DataType::Int8, DataType::Int16, DataType::Bits32][..]);
    let quantization = proptest::option::of((1e-6..1e3_f32, any::<i32>()));
    (kind, ".{0,12}", data_type, vec(0..3_u32, 0..9), quantization, proptest::option::of(0..99_u32))
        .prop_map(|(kind, name, data_type, shape, quantization, offset)| {
            let mut spec = TensorSpec::new(kind, name, data_type, &shape);
            spec.quantization =
                quantization.map(|(scale, zero_point)| Quantization { scale, zero_point });
            spec.location = offset.map(|offset| Location { region: 0, offset });
            spec
        })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn written_blobs_load(
        stream in vec(any::<u8>(), 1..70),
        regions in vec((any::<u32>(), any::<bool>(), vec(any::<u8>(), 0..50)), 0..8),
        tensors in proptest::option::of(vec(tensor(), 0..5)),
        misalignment in 0..16_usize,
    ) {
        let mut writer = Writer::new(&stream).runtime(Role::SCRATCH, SCRATCH_BYTES);
        for (role, baked, data) in &regions {
            writer = match baked {
                true => writer.baked(Role(*role), data),
                false => writer.runtime(Role(*role), data.len() as u32),
            };
        }
        if let Some(tensors) = &tensors {
            let mut manifest = ManifestSpec::new(3, 4);
            manifest.tensors.clone_from(tensors);
            writer = writer.manifest(manifest);
        }
        let bytes = writer.finish().unwrap();

        let blob = Blob::parse(&bytes).unwrap();
        prop_assert_eq!(blob.stream(), Ok(&stream[..]));
        prop_assert_eq!(blob.stream_offset().unwrap() % 16, 0);
        let read = blob.manifest().unwrap().map(|manifest| {
            manifest.tensors().map(|tensor| {
                let shape: Vec<_> = tensor.shape().collect();
                let mut spec = TensorSpec::new(tensor.kind, tensor.name, tensor.data_type, &shape);
spec.quantization = tensor.quantization;
spec.location = tensor.location;
                spec
            }).collect::<Vec<_>>()
        });
        prop_assert_eq!(read, tensors);

        let mut memory = vec![0; blob.arena_bytes() as usize + 15 + misalignment];
        let job = blob.load(&mut memory[misalignment..]).unwrap();
        let mut free = job.region(0).unwrap().as_ptr_range().end;
        for ((index, region), (role, baked, data)) in blob.regions().enumerate().skip(1).zip(&regions) {
            let bound = job.region(index).unwrap();
            prop_assert_eq!((region.role, bound.len()), (Role(*role), data.len()));
            if *baked {
                prop_assert_eq!((bound, region.baked_at.unwrap() % 16), (&data[..], 0));
            } else {
                prop_assert!(bound.as_ptr().addr().is_multiple_of(16) && bound.as_ptr() >= free);
                free = bound.as_ptr_range().end;
            }
        }
    }
}
