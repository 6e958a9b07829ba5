use std::io::{self, Write};

use npukit::profile::{CoreProfile, NeffProfile, Occupancy, Profile, TimeShare};
use npukit::text::{count, duration};

use super::{Screen, Table, advice, cut, percent, section};
use crate::render::size;

pub fn print(
    screen: &mut Screen,
    profile: &Profile,
    neff: &NeffProfile,
    mut summary: Table,
    verbose: bool,
) -> io::Result<()> {
    let [slowest, others @ ..] = &neff.cores[..] else { return summary.print(screen) };
    let (kernel, launch) = (slowest.kernel_microseconds, slowest.launch_microseconds);
    let ends = [kernel, launch, (profile.microseconds - kernel - launch).max(0.0)].map(duration);
    let on = if others.is_empty() { String::new() } else { format!(" on {}", slowest.name) };
    summary.row([
        "kernel",
        &format!("{}{on}, between {} of launch and {} of teardown", ends[0], ends[1], ends[2]),
    ]);
    for core in others {
        summary.row([
            "beside it",
            &format!("{} on {}", duration(core.kernel_microseconds), core.name),
        ]);
    }
    summary.print(screen)?;

    bounds_and_places(screen, slowest, verbose)?;
    advice(screen, profile)?;
    memory(screen, slowest)?;
    others.iter().filter(|_| verbose).try_for_each(|core| {
        bounds_and_places(screen, core, verbose)?;
        memory(screen, core)
    })
}

fn bounds_and_places(screen: &mut Screen, core: &CoreProfile, verbose: bool) -> io::Result<()> {
    let share = |time: f64| percent(time, core.kernel_microseconds);
    let shares = |rows: &[TimeShare]| {
        let mut table = Table::right_aligning(&[0, 1, 2, 3, 4]);
        table.row(["critical path", "", "busy", "", "count", ""]);
        for &TimeShare {
            ref name,
            count,
            busy_microseconds: busy,
            critical_microseconds: critical,
            ..
        } in rows
        {
            table.row([
                &duration(critical),
                &share(critical),
                &duration(busy),
                &share(busy),
                &count.to_string(),
                name,
            ]);
        }
        table
    };
    section(screen, &format!("{} is bound by {}", core.name, core.bound), &shares(&core.engines))?;

    let mut table = Table::default();
    let longest = core
        .critical_path
        .iter()
        .take(3)
        .map(|it| format!("{} {}", share(it.critical_microseconds), it.name));
    table.row(["path", &Vec::from_iter(longest).join(", ")]);
    let peak =
        |time: f64| format!("{} at the peak rate, {} of the kernel", duration(time), share(time));
    table.row([
        "compute",
        &format!("{:.1} MFLOP take {}", core.flops as f64 / 1e6, peak(core.flops_microseconds)),
    ]);
    table.row(["HBM", &format!("{} take {}", size(core.hbm_bytes), peak(core.hbm_microseconds))]);
    table.row([
        "DMA",
        &format!("{} in {}", count(core.transfers, "transfer"), count(core.pieces, "piece")),
    ]);
    table.print(screen)?;

    let (places, rest) = cut(&core.places, verbose);
    section(screen, "Where", &shares(places))?;
    rest.map_or(Ok(()), |rest| writeln!(screen, "{rest}"))
}

fn memory(screen: &mut Screen, core: &CoreProfile) -> io::Result<()> {
    const BARS: [char; 9] = ['.', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let mut table = Table::default();
    for (name, Occupancy { capacity, peak, over_time, .. }) in
        [("SBUF", &core.sbuf), ("PSUM", &core.psum)]
    {
        let bar = |steps: &[u64]| {
            BARS[(8 * steps.iter().max().unwrap_or(&0)).div_ceil(*capacity) as usize]
        };
        let peak = format!("at most {} of a partition's {}", size(*peak), size(*capacity));
        table.row([name, &String::from_iter(over_time.chunks(5).map(bar)), &peak]);
    }
    section(screen, "On-chip memory in use, from start to end", &table)
}
