use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::Serialize;
use tempfile::TempPath;

use crate::host::output::OutputFolder;
use crate::open::scan::{self, Question};
use crate::open::source::Opened;
use crate::{Context, Error, Finding, Format, Source};

/// One NEFF that [`extract`] wrote.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Extracted {
    /// See [`SCHEMA`](crate::SCHEMA).
    pub schema: u32,
    /// The NEFF that was written.
    pub path: String,
    /// Always NEFF.
    pub format: Format,
    /// Its length.
    pub bytes: u64,
    /// Where it was found.
    pub source: String,
    /// Its metaneff, if it has one.
    pub metaneff: Option<String>,
    /// What was noticed on the way.
    pub findings: Vec<Finding>,
}

/// Writes the NEFFs in a framework's file, and their metaneffs, into `folder`. No pickle is run.
///
/// For a bare NEFF, the metaneff is derived from its manifests. One damaged NEFF refuses the lot.
pub fn extract(
    source: &Source,
    folder: &Path,
    force: bool,
    context: &Context,
) -> Result<Vec<Extracted>, Error> {
    let output = OutputFolder::create(folder, force, [source])?;
    let answers =
        scan::each_model(source, context, &mut Copy { output: &output, source, context })?;
    let copies = answers.into_iter().collect::<Result<Vec<_>, _>>()?;

    let name = Path::new(source.name()).file_stem().map(|stem| stem.to_string_lossy());
    let name =
        name.as_deref().filter(|name| *name != "-").unwrap_or("model").trim_end_matches(".tar");
    let digits = copies.len().saturating_sub(1).to_string().len();
    let is_alone = copies.len() == 1;
    let mut written = Vec::new();
    for (index, Copied { source, neff, metaneff, findings }) in copies.into_iter().enumerate() {
        let stem = if is_alone { name.into() } else { format!("{name}-{index:0digits$}") };
        let place = |file: TempPath, extension: &str| {
            let name = format!("{stem}.{extension}");
            file.persist(output.staged().join(&name))
                .map_err(|error| Error::writing(folder)(error.error))?;
            Ok::<_, Error>(folder.join(name).display().to_string())
        };
        let bytes = neff.metadata()?.len();
        let (path, metaneff) =
            (place(neff, "neff")?, metaneff.map(|file| place(file, "metaneff")).transpose()?);
        written.push(Extracted {
            schema: crate::SCHEMA,
            path,
            format: Format::Neff,
            bytes,
            source,
            metaneff,
            findings,
        });
    }
    output.commit(Format::Neff)?;
    Ok(written)
}

struct Copy<'a> {
    output: &'a OutputFolder,
    source: &'a Source,
    context: &'a Context,
}

/// Files that get their names once all are counted.
struct Copied {
    source: String,
    neff: TempPath,
    metaneff: Option<TempPath>,
    findings: Vec<Finding>,
}

impl Question for Copy<'_> {
    type Answer = Copied;

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Copied, Error> {
        if file.format() != Format::Neff {
            return Err(file.unwanted("a NEFF, or a file with NEFFs in it"));
        }
        let neff = self.output.add_unnamed(|copy| io::copy(file, copy))?;
        let copy = self.context.watch_quietly(&file.path, File::open(&neff)?);
        let mut metaneff = None;
        if file.path == self.source.name() {
            let neff::Neff { container, model, .. } =
                neff::Neff::read(copy, &self.context.limits.neff())?;
            container.check()?;
            model.findings.first().map_or(Ok(()), |finding| Err(Finding::from(finding.clone())))?;
            let derived = model.interface().to_metaneff().to_bytes();
            metaneff = Some(self.output.add_unnamed(|file| file.write_all(&derived))?);
        } else {
            neff::read::hash_only(copy)?.check()?;
        }
        Ok(Copied { source: file.path.clone(), neff, metaneff, findings: Vec::new() })
    }

    fn findings(answer: &mut Copied) -> &mut Vec<Finding> {
        &mut answer.findings
    }

    fn pair(&mut self, answer: &mut Copied, metaneff: &mut dyn Read) -> Result<(), Error> {
        answer.metaneff = Some(self.output.add_unnamed(|copy| io::copy(metaneff, copy))?);
        Ok(())
    }
}
