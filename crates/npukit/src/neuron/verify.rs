use neff::{Neff, read};

use crate::source::Opened;
use crate::{Context, Depth, Error, Finding, Format, Verdict, VerifyOptions};

pub fn verify(
    file: &mut Opened<'_>,
    options: &VerifyOptions,
    context: &Context,
) -> Result<Verdict, Error> {
    let (container, deeper) = match options.depth {
        Depth::Hash => (read::hash_only(&mut *file)?, Vec::new()),
        Depth::Container => {
            (read::members(&mut *file, &context.limits, |_| Ok::<_, Error>(()))?, Vec::new())
        }
        Depth::Full => {
            let Neff { container, model, .. } = Neff::read(&mut *file, &context.limits)?;
            (container, model.findings)
        }
    };
    let features = container.header.check_features(options.runtime_features);
    let findings = features.into_iter().chain(container.findings).chain(deeper);
    Ok(Verdict::new(&file.path, Format::Neff, findings.map(Finding::from).collect()))
}
