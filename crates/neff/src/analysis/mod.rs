//! What holds for every run of a program: whether it ends, races or leaves the chip's memory.

pub(crate) mod bounds;
pub(crate) mod footprint;
mod history;
pub(crate) mod order;
mod race;
mod ranks;
mod signals;
mod span;

use indexmap::IndexMap;

use self::footprint::Footprint;
pub use self::ranks::Rank;
pub use self::signals::{Awaited, Signals};
use crate::check::Findings;
use crate::executable::step::{Position, Unsupported};
use crate::{Code, Core, Executable, Finding, Target};

/// What [`prove`] found.
pub struct Proof {
    /// Whether all three were decided, and none was found.
    pub holds: bool,
    /// Faults, and what could not be decided.
    pub findings: Vec<Finding>,
}

/// Looks for deadlocks, races and operands outside SBUF or PSUM. `device` decides how large those are
/// for a file that does not name its chip.
pub fn prove(executable: &Executable, device: Option<Target>) -> Proof {
    let mut findings = Findings::default();
    match executable.programs(false) {
        Err(error) => findings.push(Code::Unproved.found(format!("nothing was proved: {error}"))),
        Ok(_) => {
            for subgraph in &executable.neff.model.subgraphs {
                match Core::new(executable, subgraph) {
                    Ok(core) => prove_core(&core, core.chip(device), &mut findings),
                    Err(Unsupported(what)) => {
                        let message = format!("nothing was proved: npukit cannot follow {what}");
                        findings.push(Code::Unproved.found(message).in_member(&subgraph.member));
                    }
                }
            }
        }
    }
    let findings = findings.into_list();
    Proof { holds: findings.iter().all(|finding| finding.code == Code::Unchecked), findings }
}

fn prove_core(core: &Core<'_>, chip: Target, findings: &mut Findings) {
    let undecided = |subject: &str, at: Position, what: &str| {
        let message = format!(
            "{subject} undecided: npukit cannot follow {what}, at {} {}",
            core.name(),
            core.describe(at)
        );
        core.locate(at, Code::Unproved.found(message))
    };
    let signals = Signals::new(core).map_err(|(at, Unsupported(what))| {
        findings.push(undecided("deadlock and races are", at, &what));
    });
    let order = signals.as_ref().ok().and_then(|signals| {
        order::find(core, signals, order::in_turn()).map_err(|stuck| findings.extend(stuck)).ok()
    });
    if chip == Target::Mariana {
        let message = "races and bounds are undecided: the operands of Trn3 are not known";
        return findings.push(Code::Unproved.found(message).in_member(&core.subgraph.member));
    }

    let mut races =
        signals.as_ref().ok().filter(|_| order.is_some()).map(|it| race::Check::new(core, it));
    let (mut unknown, mut unchecked) = (IndexMap::new(), IndexMap::<_, (Position, u64)>::new());
    for at in order.unwrap_or_else(|| core.positions().collect()) {
        let action = core.action(at);
        let footprint = action.and_then(|action| Footprint::of(core, &action));
        let footprint = footprint.unwrap_or_else(|Unsupported(what)| {
            unknown.entry(core.mnemonic(at)).or_insert((at, what));
            Footprint::default()
        });
        if let Some(what) = footprint.left_out {
            unchecked.entry(what).or_insert((at, 0)).1 += 1;
        }
        let outside = bounds::fault(core, chip, at, &footprint);
        // Where such an operand lands is not known.
        let footprint = if outside.is_some() { Footprint::default() } else { footprint };
        findings.extend(outside);
        if let Some(check) = &mut races {
            match check.step(at, footprint) {
                Ok(race) => findings.extend(race),
                Err(Unsupported(what)) => {
                    findings.push(undecided("races are", at, &what));
                    races = None;
                }
            }
        }
    }
    findings.extend(races.into_iter().flat_map(race::Check::end));
    for (at, what) in unknown.into_values() {
        findings.push(undecided("races and bounds are", at, &what));
    }
    for (what, (at, count)) in unchecked {
        let message = format!(
            "the race check leaves out {what}: {count} in {}, the first at {}",
            core.name(),
            core.describe(at)
        );
        findings.push(core.locate(at, Code::Unchecked.found(message)));
    }
}
