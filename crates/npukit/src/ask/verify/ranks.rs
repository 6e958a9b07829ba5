//! Checks the files of a model's ranks together.

use neff::Executable;
use neff::analysis::Rank;

use super::verify;
use crate::finding::code;
use crate::open::scan::{self, Question};
use crate::open::source::Opened;
use crate::text::count;
use crate::{CodeInfo, Context, Error, Finding, Format, Severity, Source, Verdict, VerifyOptions};

/// Like [`verify`] on each of `ranks`, which are the files of ranks 0, 1 and so on of one model, and
/// also compares their collectives. Where each file holds several NEFFs, the first of each are
/// compared, then the second, and so on. A file from [`list`](crate::list) with no model is no rank.
pub fn verify_ranks(
    ranks: &[Source],
    options: &VerifyOptions,
    context: &Context,
) -> Result<Vec<Verdict>, Error> {
    let mut files = Vec::new();
    for source in ranks {
        let source = source.rereadable(context)?;
        let verdicts = verify(&source, options, context)?;
        files.extend((!verdicts.is_empty()).then_some((source, verdicts)));
    }
    let total = files.len() as u64;
    if total < 2 {
        let found = count(total, "file");
        return Err(Error::Usage(format!(
            "comparing ranks takes a file for each, and there is {found}"
        )));
    }

    let mut formats = files.iter().flat_map(|(_, verdicts)| verdicts).map(|verdict| verdict.format);
    if formats.all(Format::is_ethos) {
        return Err(Error::Usage("only a NEFF can be a rank, and none of the files is one".into()));
    }

    // By the NEFF's position in its file, then by rank.
    let programs = files[0].1.len();
    let mut columns = Vec::from_iter((0..programs).map(|_| Vec::new()));
    for (number, (source, verdicts)) in (0..).zip(&mut files) {
        let answers = scan::each_model(source, context, &mut Calls { number, total, context })?;
        let held = verdicts.len();
        let mut read = Vec::new();
        for (answer, verdict) in answers.into_iter().zip(verdicts.iter_mut()) {
            match answer {
                _ if held != programs => {
                    verdict.add(CodeInfo::from(neff::Code::Collectives).found(format!(
                        "its file holds {}, and that of rank 0 holds {programs}",
                        count(held as u64, "model")
                    )))
                }
                Ok((rank, _)) => read.push(Some(rank)),
                Err(refusal) => {
                    read.push(None);
                    refusal
                        .findings
                        .into_iter()
                        .take(verdict.ok.into())
                        .for_each(|it| verdict.add(it));
                }
            }
        }
        read.resize_with(programs, || None);
        columns.iter_mut().zip(read).for_each(|(column, rank)| column.push(rank));
    }
    for (position, column) in columns.iter().enumerate() {
        for (findings, (_, verdicts)) in Rank::compare(column).into_iter().zip(&mut files) {
            // The comparison was asked for, so one that cannot be decided fails too.
            for finding in findings {
                verdicts[position].add(Finding { severity: Severity::Error, ..finding.into() });
            }
        }
    }
    let mut verdicts = Vec::from_iter(files.into_iter().flat_map(|(_, verdicts)| verdicts));
    verdicts.iter_mut().for_each(|verdict| verdict.conclude(&options.policy));
    Ok(verdicts)
}

struct Calls<'a> {
    number: u64,
    total: u64,
    context: &'a Context,
}

impl Question for Calls<'_> {
    type Answer = (Rank, Vec<Finding>);

    fn ask(&mut self, file: &mut Opened<'_>) -> Result<Self::Answer, Error> {
        if file.format() != Format::Neff {
            return Err(code::WRONG_FORMAT.found("only a NEFF can be a rank").into());
        }
        let executable = Executable::read(file, &self.context.limits.neff())?;
        Ok((Rank::of(&executable, self.number, self.total)?, Vec::new()))
    }

    fn findings(answer: &mut Self::Answer) -> &mut Vec<Finding> {
        &mut answer.1
    }
}
