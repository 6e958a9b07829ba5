use std::io::{self, Write};

use npukit::profile::{EthosProfile, OperationTime, Profile, StepTime, SystemInfo};

use super::{Screen, Table, advice, cut, percent, section};
use crate::render::size;

pub fn print(
    screen: &mut Screen,
    profile: &Profile,
    ethos: &EthosProfile,
    mut summary: Table,
    verbose: bool,
) -> io::Result<()> {
    let SystemInfo { system_config, memory_mode, origin, megahertz, memories, .. } = &ethos.system;
    summary.row(["cycles", &format!("{} at {megahertz} MHz", ethos.cycles)]);
    summary.row([
        "MACs",
        &format!("{}; the multipliers are {} used", ethos.macs, percent(ethos.utilisation, 1.0)),
    ]);
    let origin = match *origin {
        "default" => "Vela's default; see --system-config and --memory-mode",
        "file" => "from the compile flags",
        _ => "as given",
    };
    summary.row(["system", &format!("{system_config}, {memory_mode} ({origin})")]);
    for it in memories.iter().filter(|it| !it.holds.is_empty()) {
        summary.row([
            "memory",
            &format!("{}, {} B a cycle: {}", it.name, it.bytes_per_cycle, it.holds.join(", ")),
        ]);
    }
    summary.print(screen)?;

    if ethos.steps.len() > 1 {
        let mut table = Table::right_aligning(&[0, 1, 2, 3, 4]);
        table.row(["step", "cycles", "MACs", "used", "bytes", "bound by", ""]);
        let (steps, rest) = cut(&ethos.steps, verbose);
        for StepTime { position, operator, cycles, macs, utilisation, bytes, bound, .. } in steps {
            let cycles = cycles.map_or("not priced".into(), |it| it.to_string());
            let (used, bound) = (
                utilisation.map(|it| percent(it, 1.0)).unwrap_or_default(),
                bound.as_deref().unwrap_or_default(),
            );
            table.row([
                &position.to_string(),
                &cycles,
                &macs.to_string(),
                &used,
                &size(*bytes),
                bound,
                operator.as_deref().unwrap_or("NPU"),
            ]);
        }
        section(screen, "Steps", &table)?;
        rest.map_or(Ok(()), |rest| writeln!(screen, "{rest}"))?;
    }

    let mut layers = Vec::from_iter(&ethos.layers);
    layers.sort_by_key(|layer| std::cmp::Reverse(layer.cycles));
    let (layers, rest) = cut(&layers, verbose);
    section(screen, "Layers, the slowest first", &rows(ethos, layers.iter().copied()))?;
    rest.map_or(Ok(()), |rest| writeln!(screen, "{rest}"))?;
    if verbose {
        section(
            screen,
            "Operations (transfers run at the same time as the others)",
            &rows(ethos, &ethos.operations),
        )?;
    }
    advice(screen, profile)
}

fn rows<'a>(ethos: &EthosProfile, rows: impl IntoIterator<Item = &'a OperationTime>) -> Table {
    let (mut table, memories) =
        (Table::right_aligning(&[0, 1, 2, 3, 4, 5, 6]), &ethos.system.memories);
    table.row([
        "at",
        "cycles",
        "",
        "MACs",
        "used",
        &memories[0].name,
        &memories[1].name,
        "bound by",
        "",
    ]);
    // TensorFlow joins the names of fused layers with semicolons.
    for it in rows {
        let step = if ethos.steps.len() > 1 { format!("{}.", it.step) } else { String::new() };
        table.row([
            &format!("{step}{}", it.operation),
            &it.cycles.to_string(),
            &percent(it.cycles as f64, ethos.cycles as f64),
            &it.macs.to_string(),
            &percent(it.utilisation, 1.0),
            &size(it.bytes[0]),
            &size(it.bytes[1]),
            it.bound.as_deref().unwrap_or_default(),
            &it.name.as_ref().map_or(it.summary.clone(), |name| {
                format!("{} {}", it.kind, name.split(';').next().unwrap_or(name))
            }),
        ]);
    }
    table
}
