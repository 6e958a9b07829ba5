//! One test for each way in which a blob can be malformed.

use npu1::{
    Action, Blob, DataType, Error, Kind, Location, ManifestSpec, Role, StepSpec, TensorSpec, Writer,
};

const STOP: [u8; 4] = [0, 0, 0xFF, 0xFF];
const WEIGHTS: [u8; 20] = [9; 20];

fn writer() -> Writer<'static> {
    Writer::new(&STOP)
        .accel(256)
        .baked(Role::WEIGHTS, &WEIGHTS)
        .runtime(Role::SCRATCH, 40)
        .runtime(Role::OUTPUT, 5)
}

/// 116 bytes: table at 32, stream at 80, weights at 96.
fn plain() -> Vec<u8> {
    writer().finish().unwrap()
}

/// The manifest starts at 80, and its one record at 128.
fn with_manifest() -> Vec<u8> {
    let mut tensor = TensorSpec::new(Kind::Input, "x", DataType::Int16, &[2, 3]);
    tensor.location = Some(Location { region: 1, offset: 16 });
    let mut manifest = ManifestSpec::new(0x3008, 0x1006_6001);
    manifest.tensors.push(tensor);
    writer().manifest(manifest).finish().unwrap()
}

/// Replaces one word and repairs the checksum.
fn patched(mut blob: Vec<u8>, at: usize, value: u32) -> Vec<u8> {
    blob[at..at + 4].copy_from_slice(&value.to_le_bytes());
    let sum = npu1::checksum(&blob[32..]);
    blob[28..32].copy_from_slice(&sum.to_le_bytes());
    blob
}

fn refusal(blob: &[u8]) -> Error {
    Blob::parse(blob).and_then(|blob| blob.manifest()).unwrap_err()
}

#[repr(align(16))]
struct Arena([u8; 128]);

#[test]
fn checksum_is_fnv_1a() {
    assert_eq!(npu1::checksum(b""), 0x811C_9DC5);
    assert_eq!(npu1::checksum(b"foobar"), 0xBF9C_F968);
}

#[test]
fn buffer_shorter_than_the_header() {
    assert_eq!(refusal(&plain()[..31]), Error::TooShort { length: 31 });
}

#[test]
fn wrong_magic() {
    let blob = patched(plain(), 0, u32::from_le_bytes(*b"TFL3"));
    assert_eq!(refusal(&blob), Error::BadMagic { found: u32::from_le_bytes(*b"TFL3") });
}

#[test]
fn wrong_version() {
    for found in [0, 3] {
        assert_eq!(refusal(&patched(plain(), 4, found)), Error::UnknownVersion { found });
    }
}

const NPU_STEP: Action<'static> =
    Action::Npu { stream: &STOP, bases: 3, weights_offset: 0, weight_bytes: 20 };
const OWN_STEP: Action<'static> = Action::Application { operator: "SVDF", options: &[1, 2] };

/// The step table starts at 80, and the row of its first step at 96.
fn with_steps(actions: &[Action<'_>]) -> Vec<u8> {
    let steps = Vec::from_iter(actions.iter().copied().map(StepSpec::new));
    let writer = Writer::with_steps(&steps).unwrap().baked(Role::WEIGHTS, &WEIGHTS);
    writer.runtime(Role::SCRATCH, 40).runtime(Role::OUTPUT, 5).finish().unwrap()
}

#[test]
fn either_version_lists_its_steps() {
    let both = [NPU_STEP, OWN_STEP];
    for (bytes, expected) in [(plain(), &both[..1]), (with_steps(&both), &both[..])] {
        let partition = [bytes, vec![0xFF; 12]].concat();
        let steps = Blob::parse_prefix(&partition).unwrap().steps().unwrap();
        assert_eq!(Vec::from_iter(steps.clone().map(|step| step.action)), expected);
        for index in [0, 1, 2, usize::MAX] {
            let action = steps.clone().nth(index).map(|step| step.action);
            assert_eq!(action.as_ref(), expected.get(index));
        }
    }
}

#[test]
fn version_2_never_gives_a_single_stream() {
    for bytes in [with_steps(&[NPU_STEP]), with_steps(&[NPU_STEP, OWN_STEP])] {
        let Arena(arena) = &mut Arena([0; 128]);
        let job = Blob::parse(&bytes).unwrap().load(arena).unwrap();
        assert_eq!(job.blob().stream(), Err(Error::NoSingleStream));
        assert_eq!(job.blob().stream_offset(), Err(Error::NoSingleStream));
    }
}

#[test]
fn a_malformed_step_table_gives_no_steps() {
    let refusal = |bytes: Vec<u8>| Blob::parse(&bytes).unwrap().steps().unwrap_err();
    assert_eq!(refusal(patched(plain(), 4, 2)), Error::StepTableMalformed);
    let unknown_kind = patched(with_steps(&[NPU_STEP, OWN_STEP]), 128, 9);
    assert_eq!(refusal(unknown_kind), Error::StepMalformed { step: 1 });
}

#[test]
fn length_must_equal_total_bytes_unless_taken_from_a_partition() {
    let partition = [plain(), vec![0xFF; 12]].concat();
    assert_eq!(refusal(&partition), Error::LengthMismatch { total_bytes: 116, length: 128 });
    assert_eq!(Blob::parse_prefix(&partition).unwrap().as_bytes(), plain());

    let cut = Error::LengthMismatch { total_bytes: 116, length: 100 };
    assert_eq!(refusal(&partition[..100]), cut);
    assert_eq!(Blob::parse_prefix(&partition[..100]).unwrap_err(), cut);
    assert!(cut.to_string().starts_with("truncated by 16 bytes"));
}

#[test]
fn region_count_huge() {
    for count in [9, 0x1000_0000, u32::MAX] {
        assert_eq!(refusal(&patched(plain(), 12, count)), Error::TooManyRegions { count });
    }
    let past_the_end = Error::TableOutOfBounds { count: 6, total_bytes: 116 };
    assert_eq!(refusal(&patched(plain(), 12, 6)), past_the_end);
}

#[test]
fn empty_stream() {
    assert_eq!(refusal(&patched(plain(), 20, 0)), Error::EmptyStream);
}

#[test]
fn stream_past_the_end() {
    for offset in [113, u32::MAX - 1] {
        let expected = Error::StreamOutOfBounds { offset, size: 4, total_bytes: 116 };
        assert_eq!(refusal(&patched(plain(), 16, offset)), expected);
    }
}

#[test]
fn baked_data_past_the_end() {
    for offset in [97, u32::MAX - 4] {
        let expected = Error::BakedOutOfBounds { region: 0, offset, size: 20, total_bytes: 116 };
        assert_eq!(refusal(&patched(plain(), 44, offset)), expected);
    }
}

#[test]
fn arena_must_hold_the_regions_and_their_padding() {
    let bytes = plain();
    let blob = Blob::parse(&bytes).unwrap();
    assert_eq!(blob.arena_bytes(), 53);
    let Arena(arena) = &mut Arena([0; 128]);
    assert!(blob.load(&mut arena[..53]).is_ok());
    let small = blob.load(&mut arena[..52]).unwrap_err();
    assert_eq!(small, Error::ArenaTooSmall { needed: 53, available: 52 });
    let shifted = blob.load(&mut arena[1..54]).unwrap_err();
    assert_eq!(shifted, Error::ArenaTooSmall { needed: 68, available: 53 });

    let hostile = patched(plain(), 56, u32::MAX);
    let refused = Blob::parse(&hostile).unwrap().load(arena).unwrap_err();
    assert_eq!(refused, Error::ArenaTooSmall { needed: (1 << 32) + 5, available: 128 });
}

#[test]
fn every_flipped_bit_is_refused_when_there_is_a_manifest() {
    let blob = with_manifest();
    for bit in 0..blob.len() * 8 {
        let mut damaged = blob.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        let error = Blob::parse(&damaged).expect_err("a flipped bit was accepted");
        assert!(bit < 28 * 8 || matches!(error, Error::ChecksumMismatch { .. }), "{error}");
    }
}

#[test]
fn a_changed_payload_with_a_fresh_checksum_loads() {
    let blob = patched(plain(), 80, 0x1234);
    assert_eq!(Blob::parse(&blob).unwrap().stream().unwrap(), [0x34, 0x12, 0, 0]);
}

#[test]
fn unknown_role_binds_by_index() {
    let bytes = patched(plain(), 32, 77);
    let Arena(arena) = &mut Arena([0; 128]);
    let job = Blob::parse(&bytes).unwrap().load(arena).unwrap();
    assert_eq!(job.blob().regions().next().unwrap().role.name(), None);
    assert_eq!(job.region(0).unwrap().as_ptr(), bytes[96..].as_ptr());
}

#[test]
fn overlapping_and_misaligned_baked_regions_load() {
    let bytes = patched(patched(plain(), 68, 1), 76, 99);
    let blob = Blob::parse(&bytes).unwrap();
    assert_eq!((blob.baked(0), blob.baked(2)), (Some(&WEIGHTS[..]), Some(&WEIGHTS[..5])));
}

#[test]
fn manifest_faults() {
    let with = |at, value| refusal(&patched(with_manifest(), at, value));
    assert_eq!(with(24, 128), Error::HeaderDamaged { offset: 24, found: 128, copy: 256 });
    assert_eq!(with(84, 2), Error::UnknownManifestVersion { found: 2 });
    assert_eq!(with(88, 4000), Error::ManifestMalformed { length: 4000 });
    assert_eq!(with(128, 9), Error::TensorMalformed { tensor: 0 });
    assert_eq!(with(136, 13), Error::TensorMalformed { tensor: 0 });
    let outside = Error::TensorOutOfBounds { tensor: 0, region: 1, offset: 29, size: 12 };
    assert_eq!(with(132, 29), outside);
}

#[test]
fn a_newer_manifest_does_not_stop_the_load() {
    assert!(Blob::parse(&patched(with_manifest(), 84, 2)).is_ok());
}
