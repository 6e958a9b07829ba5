use std::io::Read;

use neff::metaneff::{Interface, MetaNeff};
use neff::{Executable, Instance, Neff, Runtime, read};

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
    let mut foreign = None;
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
    verdict.proved = Some(false);
    // Its errors then say why there is nothing to prove.
    if executable.check().is_err() {
        let reason = "its programs cannot be read";
        verdict.not_proved = Some(reason.into());
        verdict.conclude(&options.policy);
        if verdict.ok && options.prove {
            let finding = CodeInfo::from(neff::Code::Unproved).found(reason);
            verdict.add(Finding { severity: Severity::Error, ..finding });
        }
        return;
    }
    let device = match options.target {
        Some(Device::Neuron(chip)) => Some(chip),
        _ => None,
    };
    let proof = neff::analysis::prove(executable, device);
    verdict.proved = Some(verdict.ok && proof.holds);
    verdict.not_proved = proof.obstacle;
    proof.left_out.into_iter().for_each(|what| verdict.leave_out(what));

    verdict.conclude(&options.policy);
    let loads = verdict.ok;
    let mut subgraphs = executable.neff.model.subgraphs.iter();
    let is_for_inf1 = subgraphs.any(|subgraph| subgraph.target == Some(neff::Target::Inf1));
    let mut findings = Vec::from_iter(proof.findings.into_iter().map(Finding::from));
    // What keeps it from loading is nearly always what the proof cannot follow.
    findings.retain(|finding| loads || !finding.is(neff::Code::Unproved));
    for finding in findings.iter_mut().filter(|finding| finding.is(neff::Code::Unproved)) {
        if options.prove {
            finding.severity = Severity::Error;
        } else if is_for_inf1 {
            finding.severity = Severity::Note;
        }
    }
    options.policy.apply(&mut findings);
    // Most real files have such notes, and the verdict's own line says what they do.
    findings.retain(|finding| options.prove || finding.severity > Severity::Note);
    findings.into_iter().for_each(|finding| verdict.add(finding));
}

fn compare(interface: &Interface, metaneff: &[u8]) -> impl Iterator<Item = Finding> + use<> {
    let findings = MetaNeff::parse(metaneff)
        .map_or_else(|finding| vec![finding], |metaneff| interface.check(&metaneff));
    findings.into_iter().map(Finding::from)
}

/// Checks the metaneff that follows a NEFF in a pickle. Only their order pairs them, so it counts
/// as that NEFF's only if the two name the same tensors.
pub fn check_neighbour(
    interface: &Interface,
    metaneff: &mut dyn Read,
    verdict: &mut Verdict,
    context: &Context,
) -> Result<(), Error> {
    let limit = context.limits.manifest_bytes;
    let mut bytes = Vec::new();
    let mut findings: Vec<_> = if (metaneff.take(limit).read_to_end(&mut bytes)? as u64) < limit {
        compare(interface, &bytes).collect()
    } else {
        let message = format!("the metaneff is over {limit} bytes, and was not checked");
        vec![CodeInfo::from(neff::Code::LimitManifest).found(message)]
    };
    let is_of_a_pair = |finding: &Finding| {
        [neff::Code::MetaneffSize, neff::Code::MetaneffDirection, neff::Code::MetaneffAlias]
            .into_iter()
            .any(|code| finding.is(code))
    };
    if !findings.iter().all(is_of_a_pair) {
        findings.iter_mut().for_each(|finding| finding.severity = Severity::Warning);
        verdict.leave_out("whether it fits its framework's file");
    }
    findings.into_iter().for_each(|finding| verdict.add(finding));
    Ok(())
}
