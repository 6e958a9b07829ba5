use crate::open::magic;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use tempfile::TempPath;

use crate::file_name::file_name;
use crate::open::format::Content;
use crate::open::opened::Opened;
use crate::open::scan::{self, Purpose};
use crate::output::OutputFolder;
use crate::read_log::is_same_file;
use crate::{Context, Error, Finding, Format, Source, Verdict};

const NEFF: Content = Content::Model(Format::Neff);

/// One model that [`extract`] wrote.
#[derive(Clone, Debug, Serialize)]
pub struct Extracted {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The file that was written.
    pub path: String,
    /// Its format.
    pub format: Format,
    /// Its length.
    pub bytes: u64,
    /// Where it was found.
    pub source: String,
    /// Its metaneff, if it has one.
    pub metaneff: Option<String>,
    /// What was noticed on the way. An error is about another model, which was left out.
    pub findings: Vec<Finding>,
}

/// Writes the models in a framework's file, an archive, firmware or source code into `folder`,
/// and each NEFF's metaneff. No pickle is run.
///
/// For a bare NEFF, the metaneff is derived from its manifests. One damaged NEFF refuses the lot.
pub fn extract(
    source: impl Into<Source>,
    folder: impl AsRef<Path>,
    force: bool,
    context: &Context,
) -> Result<Vec<Extracted>, Error> {
    let source = &source.into();
    let folder = folder.as_ref();
    let context = &context.for_command();
    let output = OutputFolder::create(folder, force, context)?;
    let copier = Copier { output: &output, source, context };
    let scanned =
        scan::each_model(source, Purpose::Read, context, |file, _| copier.copy(file).map(Some))?;
    let copies = sound_copies(scanned.with_warnings(|copy| &mut copy.findings))?;
    let Some(first_format) = copies.first().map(|copy| copy.format) else { return Ok(Vec::new()) };
    let written = copier.name_all(copies, folder)?;
    output.commit(first_format)?;
    Ok(written)
}

/// Returns the copies that were made. A damaged Ethos-U model is left out, and its findings go to
/// the first copy. It refuses the whole file only if no other model is there.
fn sound_copies(answers: Vec<Result<Copied, Verdict>>) -> Result<Vec<Copied>, Error> {
    let mut copies = Vec::new();
    let mut left_out = Vec::new();
    for answer in answers {
        match answer {
            Ok(copy) => copies.push(copy),
            Err(verdict) if verdict.format.is_ethos() => left_out.push(verdict),
            Err(verdict) => return Err(verdict.into()),
        }
    }
    for verdict in left_out {
        let Some(first) = copies.first_mut() else { return Err(verdict.into()) };
        let Verdict { path, findings, .. } = verdict;
        first.findings.extend(findings.into_iter().map(|finding| finding.in_member(&path)));
    }
    Ok(copies)
}

/// Returns what the names of the extracted files start with: the name of the file they came from.
fn stem_of(source: &Source) -> String {
    let outer = source.outer();
    let path = Path::new(outer.as_ref().unwrap_or(source).name());
    match path.file_stem() {
        Some(stem) if stem != "-" => stem.to_string_lossy().trim_end_matches(".tar").into(),
        _ => "model".into(),
    }
}

struct Copier<'a> {
    output: &'a OutputFolder,
    source: &'a Source,
    context: &'a Context,
}

/// Files that get their names once all are counted.
struct Copied {
    source: String,
    format: Format,
    extension: &'static str,
    model: TempPath,
    metaneff: Option<TempPath>,
    findings: Vec<Finding>,
}

impl Copier<'_> {
    fn copy(&self, file: &mut Opened<'_>) -> Result<Copied, Error> {
        let is_bare = file.path == self.source.name() && self.source.outer().is_none();
        let format = file.format();
        let extension = match (format, magic::identifier(file.start())) {
            (Format::Neff, _) => "neff",
            (Format::Npu1, _) if !is_bare => "npub",
            (Format::Vela, Some(magic::TFLITE)) if !is_bare => "tflite",
            (Format::Vela, _) if !is_bare => "npz",
            (Format::Pte, Some(magic::BUNDLE)) if !is_bare => "bpte",
            (Format::Pte, _) if !is_bare => "pte",
            (Format::Payload, _) if !is_bare => "bin",
            _ => return Err(file.unwanted("a NEFF, or a file with models in it")),
        };
        let model = self.output.add_unnamed(|copy| io::copy(file, copy))?;
        let source = file.path.clone();
        let mut metaneff = match format {
            Format::Neff => self.check_neff(&model, &source, is_bare)?,
            _ => None,
        };
        if let Some(mut following) = file.metaneff()? {
            metaneff = Some(self.output.add_unnamed(|copy| io::copy(&mut following, copy))?);
        }
        Ok(Copied { source, format, extension, model, metaneff, findings: Vec::new() })
    }

    /// Gives each copy its final name, with a number if there are several.
    fn name_all(&self, copies: Vec<Copied>, folder: &Path) -> Result<Vec<Extracted>, Error> {
        let bare_neff = self.bare_neff()?;
        let stem = stem_of(self.source);
        let digits = copies.len().saturating_sub(1).to_string().len();
        let is_alone = copies.len() == 1;

        let mut written = Vec::new();
        for (index, copy) in copies.into_iter().enumerate() {
            let Copied { source, format, extension, model, metaneff, findings } = copy;
            let number = if is_alone { String::new() } else { format!("-{index:0digits$}") };
            let name_for = |extension: &str| file_name(&stem, &format!("{number}.{extension}"));
            let place = |file: TempPath, extension: &str| {
                let name = name_for(extension);
                file.persist(self.output.staged().join(&name))
                    .map_err(|error| Error::writing(folder)(error.error))?;
                Ok::<_, Error>(folder.join(name).display().to_string())
            };
            let bytes = model.metadata()?.len();
            let destination = folder.join(name_for(extension));
            let path = match bare_neff {
                // A NEFF that is extracted beside itself is there already.
                Some(own) if is_same_file(own, &destination) => destination.display().to_string(),
                _ => place(model, extension)?,
            };
            let metaneff = metaneff.map(|file| place(file, "metaneff")).transpose()?;
            written.push(Extracted {
                schema: crate::SCHEMA,
                path,
                format,
                bytes,
                source,
                metaneff,
                findings,
            });
        }
        Ok(written)
    }

    /// Returns the source's path if that file is a NEFF with nothing around it.
    fn bare_neff(&self) -> Result<Option<&Path>, Error> {
        let Some(path) = self.source.as_path().filter(|path| path.is_file()) else {
            return Ok(None);
        };
        let content = self.source.open(&self.context.quiet())?.content;
        Ok((content == NEFF).then_some(path))
    }

    /// Checks the copy of a NEFF. For a bare NEFF it also writes the metaneff that the manifests
    /// imply, and returns that file.
    fn check_neff(
        &self,
        copy: &Path,
        name: &str,
        is_bare: bool,
    ) -> Result<Option<TempPath>, Error> {
        let copy = self.context.watch_quietly(name, self.context.open_file(copy)?);
        if !is_bare {
            neff::read::hash_only(copy)?.check()?;
            return Ok(None);
        }
        let neff::Neff { container, model, .. } =
            neff::Neff::read(copy, &self.context.limits.neff())?;
        container.check()?;
        if let Some(finding) = model.findings.first() {
            return Err(finding.clone().into());
        }
        let derived = model.interface().to_metaneff().to_bytes();
        self.output.add_unnamed(|file| file.write_all(&derived)).map(Some)
    }
}
