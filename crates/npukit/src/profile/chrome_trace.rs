//! A profile's lanes in Chrome's trace format.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use crate::profile::{NANOSECONDS_PER_MICROSECOND, Profile, Span};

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
            let args = json!({"name": lane.name});
            let thread =
                json!({"ph": "M", "pid": pid, "tid": tid, "name": "thread_name", "args": args});
            write!(out, ",\n{thread}")?;
            for Span { start, end, name, number, place, .. } in &lane.spans {
                // Perfetto counts whole nanoseconds, and drops a slice that then overlaps its
                // neighbour.
                let [start, end] =
                    [start, end].map(|time| (time * NANOSECONDS_PER_MICROSECOND).round());
                let ts = start / NANOSECONDS_PER_MICROSECOND;
                let dur = (end - start) / NANOSECONDS_PER_MICROSECOND;
                let args = Origin { number: *number, place };
                out.write_all(b",\n")?;
                serde_json::to_writer(&mut out, &Slice { ph: 'X', pid, tid, ts, dur, name, args })?;
            }
        }
    }
    writeln!(out, "\n]}}")?;
    out.flush()
}
