use crate::layout::header;
use crate::steps::Steps;
use crate::{Action, Blob, Error, Job, Manifest, Region, Step, checksum};

/// A checked blob of any version, as steps to take in order. Version 1 has one, for the NPU.
///
/// ```
/// # let flash = include_bytes!("../../npukit-cli/tests/frozen/v2/steps.npub");
/// let chain = npu1::Chain::parse(flash)?;
/// let mut arena = [0; 1024];
/// let job = chain.load(&mut arena)?;
/// for step in chain.steps() {
///     match step.action {
///         npu1::Action::Npu { stream, .. } => { /* Start the NPU, and wait. */ }
///         npu1::Action::Cpu { primitives, .. } => { /* Run each with npukit-primitives. */ }
///         _ => { /* Compute `step.outputs()` from `step.inputs()`. */ }
///     }
/// }
/// # Ok::<(), npu1::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a> {
    frame: Blob<'a>,
    /// `None` in version 1.
    steps: Option<Steps<'a>>,
}

impl<'a> Chain<'a> {
    /// Checks a buffer that is exactly one blob. The buffer may have any alignment.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        Self::parse_with(bytes, checksum)
    }

    /// Like [`Chain::parse`], with another implementation of [`checksum`], such as a faster one.
    pub fn parse_with(bytes: &'a [u8], checksum: impl FnOnce(&[u8]) -> u32) -> Result<Self, Error> {
        let frame = Blob::parse_up_to(header::STEPS_VERSION, bytes, checksum)?;
        let steps = frame.has_steps().then(|| Steps::parse(frame.stream(), frame.table()));
        Ok(Self { frame, steps: steps.transpose()? })
    }

    /// Checks the blob at the front of a larger buffer, such as a flash partition.
    pub fn parse_prefix(partition: &'a [u8]) -> Result<Self, Error> {
        Self::parse(crate::blob::front(partition, header::STEPS_VERSION)?)
    }

    /// The whole blob.
    pub fn as_bytes(&self) -> &'a [u8] {
        self.frame.as_bytes()
    }

    /// See [`Blob::regions`].
    pub fn regions(&self) -> impl ExactSizeIterator<Item = Region> + use<'a> {
        self.frame.regions()
    }

    /// See [`Blob::arena_bytes`].
    pub fn arena_bytes(&self) -> u64 {
        self.frame.arena_bytes()
    }

    /// See [`Blob::manifest`].
    pub fn manifest(&self) -> Result<Option<Manifest<'a>>, Error> {
        self.frame.manifest()
    }

    /// In the order in which they run.
    pub fn steps(&self) -> impl Iterator<Item = Step<'a>> + use<'a> {
        let this = *self;
        (0..).map_while(move |index| this.step(index))
    }

    /// `None` past the last.
    pub fn step(&self, index: usize) -> Option<Step<'a>> {
        if let Some(steps) = self.steps {
            return steps.get(index);
        }
        let weight_bytes = self.regions().next().map_or(0, |region| region.size);
        let stream = self.frame.stream();
        let bases = self.regions().len() as u8;
        let only = Action::Npu { stream, bases, weights_offset: 0, weight_bytes };
        (index == 0).then(|| Step::bare(only))
    }

    /// Binds every region. Take streams from the steps, and not from the job's blob.
    pub fn load(self, arena: &'a mut [u8]) -> Result<Job<'a>, Error> {
        self.frame.load(arena)
    }

    /// See [`Blob::load_with_fast`].
    pub fn load_with_fast(self, arena: &'a mut [u8], fast: &'a mut [u8]) -> Result<Job<'a>, Error> {
        self.frame.load_with_fast(arena, fast)
    }
}
