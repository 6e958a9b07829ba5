use std::io::Read;

use neff::metaneff::{Interface, MetaNeff};
use neff::{Executable, Instance, Neff, Runtime, read};

use crate::finding::code;
use crate::open::source::Opened;
use crate::{
    CodeInfo, Context, Depth, Device, Error, Finding, Format, Severity, Verdict, VerifyOptions,
};

/// The checks that need no manifest, and so keep none.
pub fn check_container(
    file: &mut Opened<'_>,
    options: &VerifyOptions,
    context: &Context,
) -> Result<Verdict, Error> {
    let container = match options.depth {
        Depth::Hash => read::hash_only(&mut *file)?,
        _ => read::members(&mut *file, &context.limits.neff(), |_| Ok::<_, Error>(()))?,
    };
    let features = container.header.check_features(options.runtime_features);
    let findings = features.into_iter().chain(container.findings).map(Finding::from);
    Ok(Verdict::new(&file.path, Format::Neff, findings.collect()))
}

/// The findings, and what a metaneff must agree with.
pub fn check(neff: &Neff, options: &VerifyOptions) -> (Vec<Finding>, Option<Interface>) {
    let mut runtime = Runtime::default();
    runtime.features = options.runtime_features;
    runtime.allow_legacy = options.allow_legacy || options.legacy_environment;
    runtime.instance = options.instance.as_deref().and_then(Instance::from_name);
    runtime.device = runtime.instance.map(Instance::chip);
    let mut foreign =
        options.instance.as_ref().filter(|_| runtime.instance.is_none()).map(|name| {
            let message =
                format!("the size of {name} is not known, so cores and ranks were not checked");
            code::UNKNOWN_INSTANCE.found(message)
        });
    match options.target {
        Some(Device::Neuron(device)) => runtime.device = Some(device),
        Some(device) => {
            foreign = Some(
                CodeInfo::from(neff::Code::TargetMismatch)
                    .found(format!("no NEFF loads on {device}")),
            )
        }
        None => {}
    }
    let mut findings: Vec<_> =
        neff.check(&runtime).into_iter().map(Finding::from).chain(foreign).collect();
    let interface = (!neff.model.subgraphs.is_empty()).then(|| neff.model.interface());
    if let Some((interface, metaneff)) = interface.as_ref().zip(options.metaneff.as_ref()) {
        findings.extend(compare(interface, metaneff));
    }
    (findings, interface.filter(|_| options.metaneff.is_none()))
}

/// Adds the proofs to the verdict of the plain checks.
pub fn prove(executable: &Executable, options: &VerifyOptions, verdict: &mut Verdict) {
    // Its errors then say why there is nothing to prove.
    if executable.check().is_err() {
        verdict.proved = Some(false);
        return;
    }
    let device = options.target.and_then(|device| match device {
        Device::Neuron(chip) => Some(chip),
        _ => None,
    });
    let proof = neff::analysis::prove(executable, device);
    verdict.findings.extend(proof.findings.into_iter().map(Finding::from));
    verdict.ok = !verdict.findings.iter().any(Finding::is_error);
    verdict.proved = Some(verdict.ok && proof.holds);
}

fn compare(interface: &Interface, metaneff: &[u8]) -> impl Iterator<Item = Finding> + use<> {
    let findings = MetaNeff::parse(metaneff)
        .map_or_else(|finding| vec![finding], |metaneff| interface.check(&metaneff));
    findings.into_iter().map(Finding::from)
}

/// Checks the metaneff that follows a NEFF in a pickle. Only their order pairs them, so a
/// disagreement is a warning.
pub fn check_neighbour(
    interface: &Interface,
    metaneff: &mut dyn Read,
    context: &Context,
) -> Result<Vec<Finding>, Error> {
    let (limit, mut bytes) = (context.limits.manifest_bytes, Vec::new());
    let findings = match metaneff.take(limit).read_to_end(&mut bytes)? as u64 {
        length if length < limit => compare(interface, &bytes).collect(),
        _ => vec![
            CodeInfo::from(neff::Code::LimitManifest)
                .found(format!("the metaneff is over {limit} bytes, and was not checked")),
        ],
    };
    Ok(findings
        .into_iter()
        .map(|finding| Finding { severity: Severity::Warning, ..finding })
        .collect())
}
