//! What `firmware.c` does, with the Rust crates.

use std::cell::RefCell;

use ethosu::driver::{self, Counts, Driver, Fault, Hardware, Memory, Settings};
use ethosu::{Accelerator, Product};
use npu1::{Action, Blob, Job, Kind, Outline, Step, Tensor};
use runtime::{ALL_FAMILIES, Application, Error, Model};

use crate::board::Board;
use crate::scenario::{Memories, Pace, Plan};
use crate::status;

/// The board, for the driver and the application at once.
#[derive(Clone, Copy)]
struct Shared<'a, 'b>(&'a RefCell<&'b mut Board>);

struct Firmware<'a, 'b> {
    board: Shared<'a, 'b>,
    plan: Plan,
    has_declined: bool,
}

pub fn run(board: &mut Board, plan: &Plan, (blob, arena, fast): Memories) {
    let (blob, arena, fast) = unsafe { (&*blob, &mut *arena, fast.map(|fast| &mut *fast)) };
    let board = RefCell::new(board);
    let mut firmware = Firmware { board: Shared(&board), plan: *plan, has_declined: false };
    firmware.measure(blob);
    match (plan.pace, plan.has_kernels) {
        (Pace::Job | Pace::Restless, _) => firmware.with_job(blob, arena),
        (_, true) => firmware.with_model::<ALL_FAMILIES>(blob, arena, fast),
        (_, false) => firmware.with_model::<1>(blob, arena, fast),
    }
}

impl<'a, 'b> Firmware<'a, 'b> {
    fn note(&self, what: &str, first: impl Into<u64>, second: impl Into<u64>) {
        self.board.0.borrow_mut().note(what, first.into(), second.into());
    }

    fn note_status(&self, what: &str, name: &str) {
        self.note(what, status::number(name), 0_u8);
    }

    fn measure(&self, buffer: &[u8]) {
        let is_job = self.plan.pace.is_job();
        let blob = match is_job {
            true => refuse_version_2(buffer).and_then(|()| Blob::parse_prefix(buffer)),
            false => Blob::parse_prefix(buffer).and_then(|blob| blob.steps().and(Ok(blob))),
        };
        let blob = blob.map(|blob| blob.as_bytes());
        self.note_status("measure", status::of(&blob));
        let size = |of: fn(&[u8]) -> usize| blob.map_or(0, of) as u64;
        self.note("sizes", size(<[u8]>::len), size(npu1::arena_bytes));
        let split =
            [npu1::slow_bytes, npu1::fast_bytes].map(|of| if is_job { 0 } else { size(of) });
        self.note("slow and fast", split[0], split[1]);
    }

    fn loaded<T>(&self, result: Result<T, Error>) -> Option<T> {
        self.note_status("load", status::of(&result));
        result.inspect_err(|_| self.note_status("unloaded", "NOT_LOADED")).ok()
    }

    fn with_job(&mut self, blob: &[u8], arena: &mut [u8]) {
        let Some(mut job) = self.loaded(load_job(blob, arena).map_err(Error::from)) else {
            return;
        };
        let mut driver = self.prepare(&mut job);
        let result = self.run_job(&job, &mut driver);
        self.conclude(&job, &driver, result);
    }

    fn run_job(&self, job: &Job<'_>, driver: &mut Driver<Shared<'a, 'b>>) -> Result<(), Error> {
        let blob = job.blob();
        let manifest = job.blob().manifest();
        let manifest = if status::of(&manifest) == "NO_MANIFEST" { None } else { manifest? };
        let regions = blob.regions().enumerate();
        let part = driver::Job::new(
            Memory::of(blob.stream()?, false),
            regions.map(|(index, region)| {
                Memory::of(job.region(index).unwrap(), region.baked_at.is_none())
            }),
            manifest.map(|manifest| Accelerator { config: manifest.config(), id: manifest.id() }),
        );
        if self.plan.pace != Pace::Restless {
            return self.run_part(&part, driver);
        }
        self.note_status("early poll", status::of(&driver.poll(&part)));
        _ = self.run_part(&part, driver);
        driver.acknowledge();
        Ok(driver.poll(&part).map(drop)?)
    }

    fn run_part(
        &self,
        part: &driver::Job,
        driver: &mut Driver<Shared<'a, 'b>>,
    ) -> Result<(), Error> {
        driver.start(part)?;
        let waited = driver.wait(part, self.plan.timeout);
        self.note_status("wait", status::of(&waited));
        if let Err(driver::Error::Stopped(Fault::Timeout, _)) = waited {
            waited?;
        }
        self.note_counts(driver.counts());
        Ok(driver.poll(part).map(drop)?)
    }

    fn with_model<const FAMILIES: u32>(
        &mut self,
        blob: &[u8],
        arena: &mut [u8],
        fast: Option<&mut [u8]>,
    ) {
        let loaded = match fast {
            Some(fast) => Model::<FAMILIES>::load_with_fast(blob, arena, fast),
            None => Model::load(blob, arena),
        };
        let Some(mut model) = self.loaded(loaded) else { return };
        let mut driver = self.prepare(model.job_mut());
        let Plan { pace, timeout, .. } = self.plan;
        let mut has_ended = Ok(false);
        while pace != Pace::Run && has_ended == Ok(false) {
            has_ended = model.step(&mut driver, self);
            self.note("position", model.position() as u64, model.is_waiting());
            if pace == Pace::Cancel && model.is_waiting() {
                model.cancel(&mut driver);
                break;
            }
        }
        let result = match has_ended {
            Ok(false) => model.run(&mut driver, self, timeout),
            ended => ended.map(drop),
        };
        self.note("position", model.position() as u64, model.is_waiting());
        self.conclude(model.job_mut(), &driver, result);
    }

    fn prepare(&self, job: &mut Job<'_>) -> Driver<Shared<'a, 'b>> {
        self.note_status("reset_state", reset_state(job));
        self.note_tensors(job, Kind::State, "state");
        self.note_tensors(job, Kind::Input, "input");
        let mut settings = match self.plan.product {
            0 => Settings::default(),
            65 => Settings::for_product(Product::U65),
            _ => Settings::for_product(Product::U55),
        };
        if self.plan.region_config != 0 {
            settings.region_config = self.plan.region_config;
        }
        settings.events = self.plan.counts.then_some([35, 48, 0, 130]);
        Driver::new(self.board, settings)
    }

    fn conclude(&self, job: &Job<'_>, driver: &Driver<Shared<'a, 'b>>, result: Result<(), Error>) {
        self.note_status("run", status::of(&result));
        match result {
            Err(Error::Npu(driver::Error::Stopped(_, offset))) => {
                self.note("stopped", driver.last_status().unwrap().0, offset);
            }
            Err(Error::Npu(driver::Error::WrongNpu { model, chip })) => {
                self.note("model and chip", model.config, chip.config);
            }
            _ => {}
        }
        self.note_tensors(job, Kind::Output, "output");
    }

    fn note_tensors(&self, job: &Job<'_>, kind: Kind, what: &str) {
        let manifest = match job.blob().manifest() {
            Ok(Some(manifest)) => manifest,
            Ok(None) => return self.note_status("tensor_at", "NO_MANIFEST"),
            error => return self.note_status("tensor_at", status::of(&error)),
        };
        for tensor in manifest.of_kind(kind) {
            self.note_status("tensor_at", "OK");
            self.note_tensor(job, &tensor);
            self.note(what, job.tensor(&tensor).map_or(0, address), tensor.size);
            // To C, a name ends at its first NUL.
            let namesake = manifest.find(tensor.name.split('\0').next().unwrap());
            namesake.inspect(|tensor| self.note_tensor(job, tensor));
        }
        self.note_status("tensor_at", "NO_TENSOR");
    }

    fn note_tensor(&self, job: &Job<'_>, tensor: &Tensor<'_>) {
        let (scale, zero) = tensor
            .quantization
            .map_or((0.0, 0), |quantization| (quantization.scale, quantization.zero_point));
        self.note("tensor", job.tensor(tensor).map_or(0, address), tensor.size);
        self.note("name and rank", address(tensor.name.as_bytes()), tensor.shape().len() as u64);
        self.note("kind and type", tensor.kind as u8, tensor.data_type as u8);
        self.note("quantisation", scale.to_bits(), zero.cast_unsigned());
        (0..8_u8).zip(tensor.shape()).for_each(|(axis, size)| self.note("axis", axis, size));
    }

    fn note_counts(&self, counts: Counts) {
        self.note("counts", counts.cycles, counts.events[3]);
    }
}

/// C's functions for one job refuse version 2 before they look further. Rust refuses it only when
/// it is asked for the stream, and so would name any other fault first.
fn refuse_version_2(blob: &[u8]) -> Result<(), npu1::Error> {
    let is_version_2 = blob.len() >= npu1::HEADER_BYTES && blob.starts_with(b"NPU1\x02\0\0\0");
    if is_version_2 { Err(npu1::Error::NoSingleStream) } else { Ok(()) }
}

/// `npukit_load` checks and places each region in turn. So if the arena runs out before a baked
/// region is found to be out of bounds, it names the arena, where Rust names the region.
fn load_job<'a>(bytes: &'a [u8], arena: &'a mut [u8]) -> Result<Job<'a>, npu1::Error> {
    refuse_version_2(bytes)?;
    let blob = Blob::parse(bytes);
    if let Err(npu1::Error::BakedOutOfBounds { region: faulty, .. }) = blob {
        let earlier = Outline::read(bytes)?.regions().take(faulty);
        let start = address(arena);
        let mut end = start;
        for region in earlier.filter(|region| region.baked_at.is_none()) {
            end = end.next_multiple_of(npu1::ALIGNMENT as u64) + u64::from(region.size);
        }
        let needed = end - start;
        if needed > arena.len() as u64 {
            return Err(npu1::Error::ArenaTooSmall { needed, available: arena.len() });
        }
    }
    blob?.load(arena)
}

/// C stops at a state that it cannot write, which `Job::reset_state` passes over.
fn reset_state(job: &mut Job<'_>) -> &'static str {
    let manifest = job.blob().manifest();
    let Ok(Some(manifest)) = manifest else {
        return if manifest.is_ok() { "NO_MANIFEST" } else { status::of(&manifest) };
    };
    for state in manifest.of_kind(Kind::State) {
        let Some(bytes) = job.tensor_mut(&state) else { return "BAD_MANIFEST" };
        state.fill_with_zero_point(bytes);
    }
    "OK"
}

fn address(bytes: &[u8]) -> u64 {
    Memory::of(bytes, false).address
}

impl Application for Firmware<'_, '_> {
    fn compute(&mut self, step: &Step<'_>, job: &mut Job<'_>) -> Result<bool, Error> {
        let Action::Application { operator, options } = step.action else {
            return ().compute(step, job);
        };
        if !self.plan.has_application {
            return ().compute(step, job);
        }
        self.has_declined = !self.has_declined;
        if !self.has_declined {
            self.note("options", address(options), options.len() as u64);
            self.note("operator", address(operator.as_bytes()), 0_u8);
            step.inputs()
                .flatten()
                .chain(step.outputs())
                .for_each(|tensor| self.note_tensor(job, &tensor));
        }
        Ok(!self.has_declined)
    }

    fn after_step(&mut self, index: usize, step: &Step<'_>, counts: Counts) {
        let kind: u8 = match step.action {
            Action::Npu { .. } => 0,
            Action::Cpu { .. } => 1,
            Action::Application { .. } => 2,
        };
        self.note("step", index as u64, kind);
        self.note_counts(counts);
    }
}

impl Hardware for Shared<'_, '_> {
    fn read(&mut self, offset: u32) -> u32 {
        self.0.borrow_mut().read(offset)
    }
    fn write(&mut self, offset: u32, value: u32) {
        self.0.borrow_mut().write(offset, value);
    }
    fn clean_cache(&mut self, memory: Memory) {
        self.0.borrow_mut().clean_cache(memory);
    }
    fn invalidate_cache(&mut self, memory: Memory) {
        self.0.borrow_mut().invalidate_cache(memory);
    }
    fn idle(&mut self) {
        self.0.borrow_mut().idle();
    }
    fn remap(&mut self, address: u64, region: Option<u8>) -> u64 {
        self.0.borrow_mut().remap(address, region)
    }
}
