//! A file, and the questions that can be asked of it.

use std::collections::HashMap;
use std::io::{self, BufReader, Read};
use std::path::PathBuf;

use npukit::{Context, DiffOptions, DisassembleOptions, Error, Grouping, ImageOptions};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::{interruptible, json, raise, usage};

pub type Limits = HashMap<String, u64>;

/// A model's source, its description as JSON and as HTML; or only the verdict on one too damaged.
type Found = (Option<Source>, String, String);

/// Each read of a file object may be a request to a server.
const STREAM_BUFFER_BYTES: usize = 1 << 20;

#[pyclass(frozen, module = "npukit._native")]
pub struct Source {
    pub source: npukit::Source,
    limits: npukit::Limits,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct DisassembleArguments<'py> {
    json: bool,
    operations: bool,
    commands: bool,
    subgraph: Option<String>,
    engine: Option<String>,
    slots: Option<(usize, usize)>,
    raw: bool,
    stats: bool,
    sp8: bool,
    image: Option<String>,
    measured: Option<Bound<'py, Source>>,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct ProfileArguments<'py> {
    measured: Option<Bound<'py, Source>>,
    config: Option<Bound<'py, Source>>,
    debug_db: Option<Bound<'py, Source>>,
    system_config: Option<String>,
    memory_mode: Option<String>,
    timeline: Option<PathBuf>,
}

#[pymethods]
impl Source {
    #[staticmethod]
    fn path(path: PathBuf, limits: Limits) -> PyResult<Self> {
        Self::wrap(npukit::Source::path(path), &limits)
    }

    #[staticmethod]
    fn data(name: String, data: &[u8], limits: Limits) -> PyResult<Self> {
        Self::wrap(npukit::Source::bytes(name, data), &limits)
    }

    #[staticmethod]
    fn stream(name: String, file: Py<PyAny>, limits: Limits) -> PyResult<Self> {
        let reader = BufReader::with_capacity(STREAM_BUFFER_BYTES, FileObject(file));
        // A file object is called by its path, if it has one.
        Self::wrap(npukit::Source::stream(&name, reader).coming_from(name), &limits)
    }

    fn incidental(&self) -> Self {
        Self { source: self.source.clone().incidental(), limits: self.limits }
    }

    fn name(&self) -> &str {
        self.source.name()
    }

    fn models(&self, py: Python<'_>) -> PyResult<Vec<Found>> {
        let found = |model: Result<npukit::Model, _>| match model {
            Ok(npukit::Model { source, info, .. }) => {
                let source = Self { source, limits: self.limits };
                Ok((Some(source), json(&info)?, info.to_html()))
            }
            Err(verdict) => Ok((None, json(&verdict)?, String::new())),
        };
        self.ask(py, |source, context| {
            npukit::models(source, context)?.into_iter().map(found).collect()
        })
    }

    fn read(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.ask(py, npukit::Source::read)
    }

    fn fault(
        &self,
        py: Python<'_>,
        status: u32,
        qread: u32,
        step: Option<usize>,
    ) -> PyResult<String> {
        let mut options = npukit::FaultOptions::default();
        (options.status, options.qread, options.step) = (status, qread, step);
        self.ask(py, |source, context| json(&npukit::fault(source, &options, context)?))
    }

    fn disassemble(
        &self,
        py: Python<'_>,
        arguments: DisassembleArguments<'_>,
    ) -> PyResult<(String, String)> {
        let mut options = DisassembleOptions::default();
        options.grouping = match (arguments.operations, arguments.commands) {
            (true, false) => Grouping::Operations,
            (false, true) => Grouping::Commands,
            _ => Grouping::Both,
        };
        options.subgraph = arguments.subgraph;
        options.engine = arguments.engine;
        options.slots = arguments.slots.map(|(start, end)| start..end);
        options.raw_bytes = arguments.raw;
        options.statistics = arguments.stats;
        (options.json, options.short_sp) = (arguments.json, arguments.sp8);
        options.measured = arguments.measured.map(|file| file.get().source.clone());
        let image = arguments.image.map(|text| text.parse()).transpose().map_err(raise)?;
        options.image = image.or(options.measured.as_ref().map(|_| ImageOptions::default()));
        self.ask(py, |source, context| {
            let mut text = Vec::new();
            let verdict = npukit::disassemble_leniently(source, &options, &mut text, context)?;
            Ok((String::from_utf8_lossy(&text).into_owned(), json(&verdict)?))
        })
    }

    fn profile(&self, py: Python<'_>, arguments: ProfileArguments<'_>) -> PyResult<String> {
        let ProfileArguments { measured, config, debug_db, system_config, memory_mode, timeline } =
            arguments;
        let mut options = npukit::ProfileOptions::default();
        [options.measured, options.config, options.debug_database] =
            [measured, config, debug_db].map(|file| Some(file?.get().source.clone()));
        (options.system_config, options.memory_mode) = (system_config, memory_mode);
        self.ask(py, |source, context| {
            json(&match &timeline {
                Some(path) => npukit::profile_with_timeline(source, &options, path, context),
                None => npukit::profile(source, &options, context),
            }?)
        })
    }

    fn report(&self, py: Python<'_>) -> PyResult<String> {
        self.ask(py, npukit::report)
    }

    fn members(&self, py: Python<'_>) -> PyResult<Vec<(String, Vec<u8>)>> {
        self.ask(py, npukit::read_members)
    }

    fn weights(&self, py: Python<'_>) -> PyResult<String> {
        self.ask(py, |source, context| json(&npukit::weights(source, context)?))
    }

    fn library(&self, py: Python<'_>, kernel_table: u32) -> PyResult<String> {
        self.ask(py, |source, context| {
            json(&npukit::library_info(source, Some(kernel_table), context)?)
        })
    }

    fn constants(&self, py: Python<'_>) -> PyResult<Vec<(String, Vec<u8>)>> {
        self.ask(py, |source, context| {
            let weights = npukit::read_weights(source, context)?.into_iter();
            weights.map(|(weight, data)| Ok((json(&weight)?, data))).collect()
        })
    }

    fn diff(&self, py: Python<'_>, other: &Self, everything: bool) -> PyResult<String> {
        let mut options = DiffOptions::default();
        options.all = everything;
        self.ask(py, |source, context| {
            json(&npukit::diff(source, &other.source, &options, context)?)
        })
    }
}

impl Source {
    pub fn wrap(source: npukit::Source, changes: &Limits) -> PyResult<Self> {
        let mut limits = npukit::Limits::default();
        for (name, &value) in changes {
            *match name.as_str() {
                "members" => &mut limits.members,
                "manifest_size" => &mut limits.manifest_bytes,
                "neff_memory" => &mut limits.neff_bytes,
                "json_depth" => &mut limits.json_depth,
                "expansion" => &mut limits.expansion,
                "nesting" => &mut limits.nesting,
                "simulator_memory" => &mut limits.simulator_bytes,
                "simulator_work" => &mut limits.simulator_work,
                _ => return Err(usage(format!("there is no limit named {name:?}"))),
            } = value;
        }
        Ok(Self { source, limits })
    }

    /// A new one for each call, so that cancelling one call leaves the others running.
    pub fn context(&self) -> Context {
        let mut context = Context::default();
        context.limits = self.limits;
        context
    }

    pub fn ask<T: Send>(
        &self,
        py: Python<'_>,
        question: impl FnOnce(&npukit::Source, &Context) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let context = self.context();
        interruptible(py, &context, || question(&self.source, &context))
    }
}

/// A Python object with a `read` method.
struct FileObject(Py<PyAny>);

impl Read for FileObject {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let data: PyBackedBytes = Python::attach(|py| -> PyResult<_> {
            Ok(self.0.bind(py).call_method1("read", (buffer.len(),))?.extract()?)
        })
        .map_err(io::Error::other)?;
        let place = buffer.get_mut(..data.len());
        place.ok_or_else(|| io::Error::other("read() gave too many bytes"))?.copy_from_slice(&data);
        Ok(data.len())
    }
}
