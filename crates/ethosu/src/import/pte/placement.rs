//! Where each tensor of a method lies, and in which order.
//!
//! ExecuTorch copies a delegate's tensors into its scratch and out again. Where nothing else needs
//! that memory meanwhile, a tensor lives there instead, and the copy is saved.

use std::collections::{BTreeMap, HashMap};

use super::calls::{Call, Calls};
use super::port::Port;
use super::value::{Home, Layout, Values};
use crate::graph::Location;
use crate::import::storage::Storage;
use crate::import::view::Lowered;

pub struct Place {
    pub location: Location,
    pub layout: Layout,
}

pub struct Placement {
    /// By value, for each tensor in use.
    pub places: BTreeMap<usize, Place>,
    /// The tensors that are read before anything has written them.
    pub states: Vec<usize>,
}

/// Times count calls from 1. The caller writes inputs at 0, and reads outputs after the last.
#[derive(Default)]
struct Life {
    writes: Vec<usize>,
    last_read: usize,
    delegate_uses: usize,
    /// Whether it must stay as the compiler planned it.
    is_pinned: bool,
    /// Whether an operator that only the application knows sees its bytes.
    is_exposed: bool,
    is_end: bool,
}

pub fn place(
    calls: &Calls,
    values: &Values,
    is_lowered: impl Fn(&Call) -> bool,
    storage: &mut Storage,
) -> Lowered<Placement> {
    let (lives, states) = lives(calls, values, is_lowered);
    let tensors =
        || lives.iter().filter_map(|(&index, life)| Some((index, life, values.tensor(index)?)));
    // A caller gives and gets PyTorch's order.
    let layouts: HashMap<_, _> = tensors()
        .map(|(index, life, tensor)| {
            let is_free = !(life.is_pinned
                || life.is_exposed
                || calls.is_excerpt
                || matches!(tensor.home, Home::Constant(_)));
            (
                index,
                if life.is_end && is_free { tensor.layout.plain() } else { tensor.layout.clone() },
            )
        })
        .collect();
    let fits = |index: usize, port: &Port| {
        values.tensor(index).is_some_and(|tensor| {
            tensor.layout.bytes() == port.bytes()
                && port.layout_of(&tensor.layout).lies_like(&layouts[&index])
        })
    };
    let at_ports = at_ports(calls, &lives, fits);

    let mut arenas = BTreeMap::<u32, u64>::new();
    for (_, _, tensor) in tensors().filter(|(index, ..)| !at_ports.contains_key(index)) {
        if let Home::Planned { arena, offset, .. } = tensor.home {
            let end = arenas.entry(arena).or_default();
            *end = offset.saturating_add(tensor.layout.bytes()).max(*end);
        }
    }
    let arenas = arenas.into_iter().map(|(arena, bytes)| Ok((arena, storage.allot(bytes)?)));
    let arenas = arenas.collect::<Lowered<HashMap<_, _>>>()?;
    let places = tensors().map(|(index, _, tensor)| {
        let location = match (at_ports.get(&index), &tensor.home) {
            (Some(&location), _) => location,
            (None, Home::Constant(data)) => storage.constant(data.clone())?,
            (None, &Home::Planned { arena, offset, .. }) => {
                Location { offset: arenas[&arena].offset + offset as u32, ..arenas[&arena] }
            }
            (None, Home::Unplanned) => storage.allot(tensor.layout.bytes())?,
        };
        Ok((index, Place { location, layout: layouts[&index].clone() }))
    });
    Ok(Placement { places: places.collect::<Lowered<_>>()?, states })
}

fn lives(
    calls: &Calls,
    values: &Values,
    is_lowered: impl Fn(&Call) -> bool,
) -> (BTreeMap<usize, Life>, Vec<usize>) {
    let planned_at = |index: usize| match values.tensor(index)?.home {
        Home::Planned { arena, offset, .. } => Some((arena, offset)),
        _ => None,
    };
    let mut lives = BTreeMap::<usize, Life>::new();
    let mut states = Vec::new();
    let mut owners = HashMap::new();
    let inner = calls.list.iter().map(|call| (&call.inputs[..], &call.outputs[..], Some(call)));
    let events = [(&[][..], &calls.inputs[..], None)].into_iter().chain(inner).chain([(
        &calls.outputs[..],
        &[][..],
        None,
    )]);
    for (time, (reads, writes, call)) in events.enumerate() {
        for &index in reads {
            let life = lives.entry(index).or_default();
            life.last_read = time;
            if let Some(place) =
                planned_at(index).filter(|_| life.writes.is_empty() && !life.is_pinned)
            {
                life.is_pinned = true;
                // A view has no instruction: it is planned on top of the tensor that it shows.
                match owners.get(&place) {
                    Some(&owner) => lives.entry(owner).or_default().is_pinned = true,
                    None => states.push(index),
                }
            }
        }
        for &index in writes {
            lives.entry(index).or_default().writes.push(time);
            owners.extend(planned_at(index).map(|place| (place, index)));
        }
        for &index in reads.iter().chain(writes) {
            let life = lives.entry(index).or_default();
            match call {
                None => life.is_end = true,
                Some(call) if call.blob().is_some() => life.delegate_uses += 1,
                Some(call) => life.is_exposed |= !is_lowered(call),
            }
        }
    }
    (lives, states)
}

/// The place of each tensor that can live at its delegate's port.
fn at_ports(
    calls: &Calls,
    lives: &BTreeMap<usize, Life>,
    fits: impl Fn(usize, &Port) -> bool,
) -> HashMap<usize, Location> {
    let delegates = Vec::from_iter(
        (1..).zip(&calls.list).filter_map(|(time, call)| Some((time, call, call.blob()?))),
    );
    let mut places = HashMap::new();
    let mut free_from = 0;
    for (number, &(now, call, blob)) in delegates.iter().enumerate() {
        let next = delegates.get(number + 1).map_or(usize::MAX, |it| it.0);
        let written_at = |index: usize, port: &Port| match &lives[&index] {
            Life { writes, delegate_uses: 1, is_pinned: false, .. }
                if writes.len() == 1 && fits(index, port) =>
            {
                Some(writes[0])
            }
            _ => None,
        };
        for (&index, port) in call.inputs.iter().zip(&blob.inputs) {
            if written_at(index, port).is_some_and(|time| time >= free_from)
                && lives[&index].last_read == now
            {
                places.insert(index, port.location);
            }
        }
        free_from = now + 1;
        for (&index, port) in call.outputs.iter().zip(&blob.outputs) {
            if written_at(index, port).is_some() && lives[&index].last_read < next {
                places.insert(index, port.location);
                free_from = free_from.max(lives[&index].last_read + 1);
            }
        }
    }
    places
}
