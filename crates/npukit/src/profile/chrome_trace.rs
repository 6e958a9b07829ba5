//! A profile's lanes in Chrome's trace format.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use crate::profile::{Profile, Span};

#[derive(Serialize)]
struct Slice<'a> {
    ph: char,
    pid: usize,
    tid: usize,
    ts: f64,
    dur: f64,
    name: &'a str,
    args: Origin<'a>,
}

#[derive(Serialize)]
struct Origin<'a> {
    number: usize,
    place: &'a str,
}

pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let how = if profile.measured { "measured" } else { "estimated" };
    let mut out = io::BufWriter::new(out);
    write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
    let mut tid = 0;
    for (pid, lanes) in (1..).zip(profile.lanes.chunk_by(|a, b| a.group == b.group)) {
        let name = format!("{}, {how}", lanes[0].group);
        let process =
            json!({"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}});
        write!(out, "{}\n{process}", if pid == 1 { "" } else { "," })?;
        for lane in lanes {
            tid += 1;
            let thread = json!({"ph": "M", "pid": pid, "tid": tid, "name": "thread_name", "args": {"name": lane.name}});
            write!(out, ",\n{thread}")?;
            for Span { start, end, name, number, place, .. } in &lane.spans {
                // Perfetto counts whole nanoseconds, and drops a slice that then overlaps its neighbour.
                let [start, end] = [start, end].map(|time| (time * 1e3).round());
                let (ts, dur, args) =
                    (start / 1e3, (end - start) / 1e3, Origin { number: *number, place });
                out.write_all(b",\n")?;
                serde_json::to_writer(&mut out, &Slice { ph: 'X', pid, tid, ts, dur, name, args })?;
            }
        }
    }
    writeln!(out, "\n]}}")?;
    out.flush()
}
