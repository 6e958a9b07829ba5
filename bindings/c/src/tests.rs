//! The C functions, the driver and the simulator's registers, together on real models.

#![allow(clippy::undocumented_unsafe_blocks, reason = "the tests play the C caller")]

use std::ffi::{CStr, c_void};
use std::io::Write;
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::{fs, ptr, slice};

use ethosu::driver::Hardware;
use ethosu::{Target, sim};
use npukit::{Array, Source};

use crate::driver::*;
use crate::job::*;
use crate::status::*;
use crate::tensor::*;

const EXAMPLE: &str = "../../examples/shapes";

/// Packs a model, and gives its blob an address that is `skew` past a multiple of 16.
fn flash(model: &Path, skew: usize) -> &'static [u8] {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.npub");
    npukit::pack(&Source::path(model), &path, &Default::default(), &Default::default()).unwrap();
    let blob = fs::read(path).unwrap();
    let memory = vec![0; blob.len() + 32].leak();
    let start = memory.as_ptr().align_offset(16) + skew;
    memory[start..][..blob.len()].copy_from_slice(&blob);
    &memory[start..][..blob.len()]
}

fn npy(path: PathBuf) -> Vec<u8> {
    Array::from_npy(&fs::read(path).unwrap()).unwrap().data().into()
}

unsafe extern "C" fn read(npu: *mut c_void, offset: u32) -> u32 {
    unsafe { &mut *npu.cast::<sim::Npu<'_>>() }.read(offset)
}

unsafe extern "C" fn write(npu: *mut c_void, offset: u32, value: u32) {
    unsafe { &mut *npu.cast::<sim::Npu<'_>>() }.write(offset, value);
}

unsafe extern "C" fn idle(npu: *mut c_void) {
    unsafe { &mut *npu.cast::<sim::Npu<'_>>() }.idle();
}

/// One inference on a simulated U55-256, as firmware does it.
fn infer(blob: &[u8], input: &[u8]) -> Result<Vec<u8>, (Status, Npu)> {
    unsafe {
        let mut size = 0;
        assert_eq!(
            npukit_measure(blob.as_ptr().cast(), blob.len(), None, Some(&mut size)),
            NPUKIT_OK
        );
        let mut memory = vec![0x55_u8; size + 15];
        let (arena, mut job) = (memory.as_mut_ptr(), MaybeUninit::<Job>::zeroed().assume_init());
        assert_eq!(
            npukit_load(blob.as_ptr().cast(), blob.len(), arena.cast(), size + 15, &mut job),
            NPUKIT_OK
        );
        assert_eq!(npukit_reset_state(Some(&job)), NPUKIT_OK);
        let tensor = |kind| {
            let mut tensor = MaybeUninit::uninit();
            assert_eq!(npukit_tensor_at(Some(&job), kind, 0, Some(&mut tensor)), NPUKIT_OK);
            let Tensor { data, bytes, .. } = tensor.assume_init();
            slice::from_raw_parts_mut(data.cast::<u8>(), bytes as usize)
        };
        tensor(NPUKIT_INPUT).copy_from_slice(input);

        let mut chip = sim::Npu::new(
            Target::U55_256.accelerator().unwrap(),
            blob,
            slice::from_raw_parts_mut(arena, size + 15),
        );
        let mut npu = MaybeUninit::uninit();
        npukit_npu_init(Some(&mut npu), ptr::null_mut());
        let context = (&raw mut chip).cast();
        let mut npu = Npu {
            context,
            read: Some(read),
            write: Some(write),
            idle: Some(idle),
            ..npu.assume_init()
        };
        match npukit_npu_start(&mut npu, Some(&job)) {
            NPUKIT_OK => assert_eq!(npukit_npu_poll(&mut npu, Some(&job)), NPUKIT_RUNNING),
            status => return Err((status, npu)),
        }
        assert_eq!(npukit_npu_wait(&mut npu, Some(&job), 1), NPUKIT_OK);
        Ok(tensor(NPUKIT_OUTPUT).to_vec())
    }
}

#[test]
fn the_example_runs_unless_it_is_misaligned() {
    let example = Path::new(EXAMPLE);
    let (model, images) = (example.join("shapes_vela.tflite"), npy(example.join("images.npy")));
    assert_eq!(
        infer(flash(&model, 0), &images[..256]).ok().unwrap(),
        npy(example.join("scores.npy"))[..4]
    );
    assert_eq!(infer(flash(&model, 1), &images[..256]).unwrap_err().0, NPUKIT_MISALIGNED);
}

#[test]
fn a_failed_load_leaves_no_usable_job() {
    let blob = flash(&Path::new(EXAMPLE).join("shapes_vela.tflite"), 3);
    let mut arena = [0_u8; 4000];
    unsafe {
        let (mut job, mut tensor) =
            (MaybeUninit::<Job>::zeroed().assume_init(), MaybeUninit::uninit());
        for (arena_bytes, loaded, found) in
            [(4000, NPUKIT_OK, NPUKIT_OK), (99, NPUKIT_ARENA_TOO_SMALL, NPUKIT_NOT_LOADED)]
        {
            assert_eq!(
                npukit_load(
                    blob.as_ptr().cast(),
                    blob.len(),
                    arena.as_mut_ptr().cast(),
                    arena_bytes,
                    &mut job
                ),
                loaded
            );
            assert_eq!(
                npukit_tensor_named(Some(&job), c"scores".as_ptr(), Some(&mut tensor)),
                found
            );
        }
        assert_eq!((job.stream, job.region_count), (ptr::null(), 0));
        assert_eq!(npukit_load(ptr::null(), 0, ptr::null_mut(), 0, &mut job), NPUKIT_NULL);
    }
}

#[test]
fn real_models_give_their_vectors_and_a_wrong_npu_is_named() {
    let Some(corpus) = std::env::var_os("NPUKIT_CORPUS") else {
        return std::io::stderr()
            .write_all(b"corpus test skipped: NPUKIT_CORPUS is not set\n")
            .unwrap();
    };
    let corpus = Path::new(&corpus).join("ethos-u");
    for model in ["kws", "mnist_lstm_logits"] {
        let blob = flash(&corpus.join(format!("compiled/u55-256/{model}_vela.tflite")), 0);
        for case in (0..3).map(|case| corpus.join(format!("vectors/{model}/{case}"))) {
            assert_eq!(
                infer(blob, &npy(case.join("input0.npy"))).ok().unwrap(),
                npy(case.join("output0.npy"))
            );
        }
    }
    let (status, npu) =
        infer(flash(&corpus.join("compiled/u55-128/kws_vela.tflite"), 0), &[0; 490]).unwrap_err();
    let names = [npu.model_config, npu.chip_config]
        .map(|config| unsafe { CStr::from_ptr(npukit_npu_name(config)) });
    assert_eq!((status, names), (NPUKIT_WRONG_NPU, [c"ethos-u55-128", c"ethos-u55-256"]));
}
