use std::io::{self, Write};

use npukit::info::{Details, EthosInfo, Info, Memory, MetaneffInfo, NeffInfo, SubgraphInfo};
use npukit::text::natural_key;
use npukit::{Format, Tensor};

use super::table::Table;
use super::text::count;
use super::{Screen, library, place, program, size, steps};

/// Without `-v`, a longer list of tensors is cut.
const SHORT_LIST: usize = 12;

pub fn info(screen: &mut Screen, info: &Info, verbose: bool) -> io::Result<()> {
    let (format, bytes, place) = (info.format, size(info.file_bytes), place(&info.place));
    screen.title(&info.path, &format!("{format}, {bytes}{place}"))?;
    match &info.details {
        Details::Ethos(details) => ethos(screen, info, details, verbose),
        Details::Neff(details) => neff(screen, info, details, verbose),
        Details::Metaneff(details) => metaneff(screen, info, details, verbose),
        Details::Library(details) => library::library(screen, details),
        Details::Ucpl(details) => library::ucpl(screen, details),
        Details::Trace(details) => trace(screen, info, details),
    }
}

fn trace(screen: &mut Screen, info: &Info, trace: &npukit::info::TraceInfo) -> io::Result<()> {
    let (mut table, duration) = (Table::default(), npukit::text::duration);
    table.row(["NEFF", &trace.name]);
    table.row(["UUID", &trace.uuid]);
    table.row(["instance", &format!("{}, runtime {}", known(&info.target), trace.runtime)]);
    table.row(["version", &trace.version.to_string()]);
    table.row(["time", &duration(trace.microseconds)]);
    for (name, microseconds, records) in &trace.cores {
        table.row(["core", &format!("{name}: {}, {records} records", duration(*microseconds))]);
    }
    table.print(screen)
}

fn known(value: &Option<String>) -> &str {
    value.as_deref().unwrap_or("unknown")
}

fn ethos(screen: &mut Screen, info: &Info, details: &EthosInfo, verbose: bool) -> io::Result<()> {
    let mut table = Table::default();
    table.row(["target", known(&info.target)]);
    table.row(["compiler", known(&info.compiler)]);
    table.row(["fingerprint", known(&info.fingerprint)]);
    if !details.regions.is_empty() {
        let baked = details.regions.iter().filter(|region| region.memory == "flash");
        let weights = size(baked.map(|region| region.bytes).sum());
        table.row([
            "flash",
            &format!("{weights} of weights, {} of commands", size(details.stream_bytes)),
        ]);
    }
    if info.target.is_some() || !details.regions.is_empty() {
        table.row(["arena", &format!("{} bytes", details.arena_bytes)]);
    }
    if let Some(details) = &details.program {
        program::rows(&mut table, details, verbose);
    }
    if details.dram_bytes > 0 {
        table.row(["SRAM", &format!("{} bytes, for the fast scratch", details.sram_bytes)]);
        table.row(["DRAM", &format!("{} bytes", details.dram_bytes)]);
    }
    if let Some(macs) = details.macs.filter(|_| !details.steps.is_empty()) {
        table.row(["MACs", &macs.to_string()]);
    }
    if info.format == Format::Vela {
        table.row(["resolver", &details.resolver_operators.join(", ")]);
    }
    if !details.cpu_operators.is_empty() {
        table.row(["on CPU", &details.cpu_operators.join(", ")]);
    }
    for (label, list) in
        [("input", &info.inputs), ("output", &info.outputs), ("state", &details.states)]
    {
        tensors(&mut table, label, list.iter().collect(), verbose, |tensor| {
            let scale = tensor.scale.zip(tensor.zero_point);
            let scale = scale.map(|(scale, zero)| format!("scale {scale}, zero point {zero}"));
            let place = match tensor.region.zip(tensor.offset) {
                _ if details.regions.is_empty() => None,
                Some((region, offset)) => {
                    verbose.then(|| format!("at {offset} in region {region}"))
                }
                None => Some("never read".into()),
            };
            scale.into_iter().chain(place).collect::<Vec<_>>().join(", ")
        });
    }
    let is_alone = info.format == Format::Payload && info.outputs.is_empty();
    for (index, region) in details.regions.iter().enumerate().filter(|_| verbose || is_alone) {
        let place = match region.baked_at {
            Some(at) => format!("baked at byte {at}"),
            None if is_alone => "as far as the commands reach".into(),
            None if details.dram_bytes == 0 => "in the arena".into(),
            None => format!("in the arena, {}", region.memory.to_uppercase()),
        };
        table.row([
            &format!("region {index}"),
            &format!("{}, {} bytes, {place}", region.role, region.bytes),
        ]);
    }
    table.print(screen)?;
    // One NPU part is the whole model, which has been described.
    match &details.steps[..] {
        [] => Ok(()),
        [only] if only.operator.is_none() => Ok(()),
        all => steps::steps(screen, all, verbose),
    }
}

fn neff(screen: &mut Screen, info: &Info, details: &NeffInfo, verbose: bool) -> io::Result<()> {
    let mut table = Table::default();
    let instances = details.instances.map(|names| format!(" ({names})")).unwrap_or_default();
    let cores = count(details.num_nc as usize, "NeuronCore");
    let logical =
        if details.lnc_size > 1 { format!(", LNC={}", details.lnc_size) } else { String::new() };
    table.row(["target", &format!("{}{instances}, {cores}{logical}", known(&info.target))]);
    table.row(["compiler", known(&info.compiler)]);
    details.compiler_flags.iter().for_each(|flags| table.row(["flags", flags]));
    table.row(["fingerprint", known(&info.fingerprint)]);
    if !details.features.is_empty() {
        table.row([
            "features",
            &format!("{} ({:#x})", details.features.join(", "), details.feature_bits),
        ]);
    }
    if verbose {
        let body = if details.compressed { "gzip" } else { "uncompressed" };
        let (version, package) = (&details.neff_version, details.package_version);
        table.row(["version", &format!("{version}, package {package}, {body}")]);
        table.row(["name", &details.name]);
        table.row(["uuid", &details.uuid]);
    }
    for (label, list) in [("input", &info.inputs), ("output", &info.outputs)] {
        let mut list: Vec<_> = list.iter().collect();
        list.sort_by_key(|tensor| natural_key(&tensor.name));
        tensors(&mut table, label, list, verbose, |tensor| size(tensor.bytes));
    }
    for details in details.subgraphs.iter().flat_map(|subgraph| &subgraph.libraries) {
        library::row(&mut table, details);
    }
    memory(&mut table, &details.memory, if verbose { &[] } else { &details.subgraphs });
    table.print(screen)?;

    if verbose {
        details.subgraphs.iter().try_for_each(|details| subgraph(screen, details))?;
        let mut members = Table::right_aligning(&[1]);
        for member in &details.members {
            members.row(["member", &member.bytes.to_string(), &member.name]);
        }
        writeln!(screen)?;
        members.print(screen)?;
    }
    Ok(())
}

/// The parts that are not zero, with the descriptors of `subgraphs` queue by queue.
fn memory(table: &mut Table, memory: &Memory, subgraphs: &[SubgraphInfo]) {
    for (part, bytes, is_estimate) in memory.parts().into_iter().filter(|part| part.1 > 0) {
        table.row(["memory", part, &size(bytes), if is_estimate { "estimate" } else { "" }]);
    }
    let mut queues = std::collections::BTreeMap::<_, u64>::new();
    for queue in
        subgraphs.iter().flat_map(|subgraph| &subgraph.queues).filter(|queue| queue.ring_bytes > 0)
    {
        let total = queues.entry(&queue.name).or_default();
        *total = total.saturating_add(queue.ring_bytes);
    }
    for (name, bytes) in queues {
        table.row(["", &format!("  {name}"), &size(bytes), ""]);
    }
    table.row(["memory", "total", &size(memory.total), "estimate"]);
}

fn subgraph(screen: &mut Screen, subgraph: &SubgraphInfo) -> io::Result<()> {
    let programs =
        subgraph.programs.iter().map(|(engine, bytes)| format!("{engine} {}", bytes / 64));
    screen.title(&subgraph.name, &format!("slots: {}", programs.collect::<Vec<_>>().join(", ")))?;
    let mut table = Table::default();
    for (id, group) in subgraph.replica_groups.iter().enumerate() {
        table.row([&format!("group {id}"), &format!("{group:?}")]);
    }
    for queue in &subgraph.queues {
        let kind =
            format!("{}, {}", known(&queue.kind), queue.owner.as_deref().unwrap_or("no owner"));
        let blocks = count(queue.blocks as usize, "block");
        let load = format!(
            "{blocks} move {}; descriptors take about {}",
            size(queue.moved_bytes),
            size(queue.ring_bytes)
        );
        table.row(["queue", &queue.name, &kind, if queue.blocks > 0 { &load } else { "" }]);
    }
    for variable in &subgraph.variables {
        let label = format!("var {}", variable.id.map_or("?".into(), |id| id.to_string()));
        let kind =
            format!("{}, {}", known(&variable.kind), variable.placement.unwrap_or("not placed"));
        table.row([&label, &variable.name, &kind, &variable.bytes.map(size).unwrap_or_default()]);
    }
    table.print(screen)
}

fn metaneff(
    screen: &mut Screen,
    info: &Info,
    details: &MetaneffInfo,
    verbose: bool,
) -> io::Result<()> {
    let mut table = Table::default();
    for (label, list) in [("input", &info.inputs), ("output", &info.outputs)] {
        tensors(&mut table, label, list.iter().collect(), verbose, |tensor| {
            tensor.role.into_iter().chain(tensor.key.as_deref()).collect::<Vec<_>>().join(" ")
        });
    }
    if !details.aliases.is_empty() {
        let pairs = details
            .aliases
            .iter()
            .map(|(output, input)| format!("output {output} is input {input}"));
        let text = if verbose {
            pairs.collect::<Vec<_>>().join(", ")
        } else {
            details.aliases.len().to_string()
        };
        table.row(["aliases", &text]);
    }
    table.print(screen)
}

fn tensors(
    table: &mut Table,
    label: &str,
    list: Vec<&Tensor>,
    verbose: bool,
    more: impl Fn(&Tensor) -> String,
) {
    let shown = if verbose || list.len() <= SHORT_LIST { list.len() } else { SHORT_LIST - 1 };
    for tensor in &list[..shown] {
        table.row([label, &tensor.name, &tensor.type_and_shape(), &more(tensor)]);
    }
    if shown < list.len() {
        table.row([label, &format!("... {} more; -v lists them", list.len() - shown)]);
    }
}
