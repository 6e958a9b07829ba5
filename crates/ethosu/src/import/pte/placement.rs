//! Where each tensor of a method lies, and in which order.
//!
//! ExecuTorch copies a delegate's tensors into its scratch and out again. Where nothing else needs
//! that memory meanwhile, a tensor lives there instead, and the copy is saved.

use std::collections::{BTreeMap, HashMap};

use super::calls::{Call, Calls};
use super::delegate::DelegateData;
use super::port::Port;
use super::value::{Home, Layout, Values};
use crate::graph::Location;
use crate::import::storage::Storage;
use crate::import::view::Lowered;

pub struct TensorPlace {
    pub location: Location,
    pub layout: Layout,
}

pub struct TensorPlaces {
    /// The place of each tensor in use, by the index of its value.
    pub places: BTreeMap<usize, TensorPlace>,
    /// The tensors that are read before anything has written them.
    pub states: Vec<usize>,
}

/// When and how a tensor is used. The caller writes the inputs at time 0, the calls follow from
/// time 1, and the caller reads the outputs after the last call.
#[derive(Default)]
struct Life {
    writes: Vec<usize>,
    last_read: usize,
    delegate_uses: usize,
    /// Whether it must stay where the compiler planned it.
    is_pinned: bool,
    /// Whether an operator that the application supplies sees its bytes.
    is_exposed: bool,
    /// Whether it is an input or an output of the method.
    is_end: bool,
}

/// What happens to a method's values at one time.
struct Event<'a> {
    reads: &'a [usize],
    writes: &'a [usize],
    /// `None` for the method's caller.
    call: Option<&'a Call>,
}

/// A call of an Ethos-U delegate.
struct DelegateCall<'a> {
    time: usize,
    call: &'a Call,
    blob: &'a DelegateData,
}

pub fn place(
    calls: &Calls,
    values: &Values,
    is_lowered: impl Fn(&Call) -> bool,
    storage: &mut Storage,
) -> Lowered<TensorPlaces> {
    let (lives, states) = lives(calls, values, is_lowered);
    let tensors = || lives.keys().filter_map(|&index| Some((index, values.tensor(index)?)));
    let mut layouts = HashMap::new();
    for (index, tensor) in tensors() {
        let life = &lives[&index];
        let keeps_layout = life.is_pinned
            || life.is_exposed
            || calls.is_excerpt
            || matches!(tensor.home, Home::Constant(_));
        // Where it can, the caller gives and gets tensors in PyTorch's order.
        let is_plain = life.is_end && !keeps_layout;
        layouts.insert(index, if is_plain { tensor.layout.plain() } else { tensor.layout.clone() });
    }
    let fits = |index: usize, port: &Port| {
        values.tensor(index).is_some_and(|tensor| {
            tensor.layout.bytes() == port.bytes()
                && port.layout_of(&tensor.layout).lies_like(&layouts[&index])
        })
    };
    let at_ports = at_ports(calls, &lives, fits);

    let mut arenas = BTreeMap::<u32, u64>::new();
    for (_, tensor) in tensors().filter(|(index, _)| !at_ports.contains_key(index)) {
        if let Home::Planned { arena, offset, .. } = tensor.home {
            let end = arenas.entry(arena).or_default();
            *end = offset.saturating_add(tensor.layout.bytes()).max(*end);
        }
    }
    let arenas = arenas.into_iter().map(|(arena, bytes)| Ok((arena, storage.allot(bytes)?)));
    let arenas = arenas.collect::<Lowered<HashMap<_, _>>>()?;
    let places = tensors().map(|(index, tensor)| {
        let location = match (at_ports.get(&index), &tensor.home) {
            (Some(&location), _) => location,
            (None, Home::Constant(data)) => storage.constant(data.clone())?,
            (None, &Home::Planned { arena, offset, .. }) => {
                Location { offset: arenas[&arena].offset + offset as u32, ..arenas[&arena] }
            }
            (None, Home::Unplanned) => storage.allot(tensor.layout.bytes())?,
        };
        Ok((index, TensorPlace { location, layout: layouts[&index].clone() }))
    });
    Ok(TensorPlaces { places: places.collect::<Lowered<_>>()?, states })
}

/// The life of each value in use, and the tensors that are read before anything writes them.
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
    let mut events = vec![Event { reads: &[], writes: &calls.inputs, call: None }];
    for call in &calls.list {
        events.push(Event { reads: &call.inputs, writes: &call.outputs, call: Some(call) });
    }
    events.push(Event { reads: &calls.outputs, writes: &[], call: None });
    for (time, Event { reads, writes, call }) in events.into_iter().enumerate() {
        for &index in reads {
            let life = lives.entry(index).or_default();
            life.last_read = time;
            if life.writes.is_empty()
                && !life.is_pinned
                && let Some(place) = planned_at(index)
            {
                life.is_pinned = true;
                // Nothing has written it, so it is a view or a state. A view is planned on top of
                // the tensor that it shows, and so that tensor cannot move either.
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

/// The place of each tensor that can live at its delegate's port. All delegates share one scratch,
/// so such a tensor must not be alive while another delegate or its outputs use that memory.
fn at_ports(
    calls: &Calls,
    lives: &BTreeMap<usize, Life>,
    fits: impl Fn(usize, &Port) -> bool,
) -> HashMap<usize, Location> {
    let timed_calls = (1..).zip(&calls.list);
    let delegates = Vec::from_iter(
        timed_calls
            .filter_map(|(time, call)| Some(DelegateCall { time, call, blob: call.blob()? })),
    );
    let can_move = |index: usize, port: &Port| {
        let life = &lives[&index];
        life.delegate_uses == 1 && !life.is_pinned && life.writes.len() == 1 && fits(index, port)
    };
    let mut places = HashMap::new();
    // The time from which no earlier delegate needs the scratch.
    let mut free_from = 0;
    for (number, &DelegateCall { time, call, blob }) in delegates.iter().enumerate() {
        for (&index, port) in call.inputs.iter().zip(&blob.inputs) {
            let life = &lives[&index];
            if can_move(index, port) && life.writes[0] >= free_from && life.last_read == time {
                places.insert(index, port.location);
            }
        }
        free_from = time + 1;
        let next_time = delegates.get(number + 1).map_or(usize::MAX, |next| next.time);
        for (&index, port) in call.outputs.iter().zip(&blob.outputs) {
            let life = &lives[&index];
            if can_move(index, port) && life.last_read < next_time {
                places.insert(index, port.location);
                free_from = free_from.max(life.last_read + 1);
            }
        }
    }
    places
}
