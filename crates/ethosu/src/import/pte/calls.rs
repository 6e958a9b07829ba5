//! A method's instructions, each with the values that it reads and writes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::delegate::DelegateData;
use super::file::{File, text};
use super::state::State;
use super::value::{Home, Values};
use super::{BACKEND, Delegate, Error, damaged, key, schema};
use crate::import::{MAX_ENDS, flatbuffer};

/// ExecuTorch 0.5 called the backend `ArmBackend`.
const BACKENDS: [&str; 2] = [BACKEND, "ArmBackend"];
/// What one call costs of the file's budget. It is fixed, so that every host refuses the same
/// files.
const CALL_BYTES: u64 = 128;
const _: () = assert!(size_of::<Call>() as u64 <= CALL_BYTES);

pub struct Calls {
    pub list: Vec<Call>,
    /// The method's own inputs, without those that are not tensors.
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    /// Whether it is one delegate, taken out of its method.
    pub is_excerpt: bool,
}

pub struct Call {
    /// Such as `aten::topk.values`; for a delegate, its backend.
    pub name: Arc<str>,
    pub action: Action,
    /// In order, with the items of lists.
    pub inputs: Vec<usize>,
    /// Tensors only.
    pub outputs: Vec<usize>,
}

pub enum Action {
    Kernel,
    Delegate {
        /// Its place in the method's table of delegates. Several calls can name one.
        number: i32,
        /// `None` unless it is for an Ethos-U.
        blob: Option<Box<DelegateData>>,
        specs: Vec<(String, String)>,
        has_planned_scratch: bool,
    },
    ControlFlow,
}

pub fn instructions(method: schema::Method<'_>) -> impl Iterator<Item = schema::Instruction<'_>> {
    method
        .chains()
        .into_iter()
        .flatten()
        .flat_map(|chain| chain.instructions().into_iter().flatten())
}

impl Calls {
    pub fn read(
        file: &File<'_>,
        method: schema::Method<'_>,
        values: &Values,
    ) -> Result<Self, Error> {
        let [inputs, outputs] = [method.inputs(), method.outputs()].map(|list| {
            let mut ends = values.flatten(file, list.into_iter().flatten())?;
            ends.retain(|&index| values.tensor(index).is_some());
            if ends.len() > MAX_ENDS {
                return Err(damaged(format!("more than {MAX_ENDS} inputs or outputs")));
            }
            Ok(ends)
        });
        let inputs = inputs?;
        let outputs = outputs?;
        let mut list = Vec::new();
        let mut is_set = vec![false; values.len()];
        inputs.iter().for_each(|&input| is_set[input] = true);
        for instruction in instructions(method) {
            file.spend(CALL_BYTES)?;
            let call = if let Some(call) = instruction.action_as_kernel() {
                kernel(file, method, call, values)?
            } else if let Some(call) = instruction.action_as_delegate() {
                delegate(file, method, call, values, &is_set)?
            } else if instruction.action_type() == schema::Action::Free {
                continue;
            } else {
                let kind = instruction.action_type().variant_name().unwrap_or("unknown");
                let name = kind.to_lowercase().into();
                Call { name, action: Action::ControlFlow, inputs: Vec::new(), outputs: Vec::new() }
            };
            call.outputs.iter().for_each(|&output| is_set[output] = true);
            list.push(call);
        }
        Ok(Self { list, inputs, outputs, is_excerpt: false })
    }

    /// Makes one delegate the whole method. `number` counts the calls of delegates, in order.
    pub fn keep_delegate(&mut self, number: usize) -> Option<()> {
        let mut call = self
            .list
            .drain(..)
            .filter(|call| matches!(call.action, Action::Delegate { .. }))
            .nth(number)?;
        call.blob()?;
        // The method's arenas are left behind.
        if let Action::Delegate { has_planned_scratch, .. } = &mut call.action {
            *has_planned_scratch = false;
        }
        *self = Self {
            inputs: call.inputs.clone(),
            outputs: call.outputs.clone(),
            list: vec![call],
            is_excerpt: true,
        };
        Some(())
    }

    /// The state of each delegate that has one. A delegate that is called twice counts once.
    pub fn states(&self) -> Vec<&State> {
        let states = self.list.iter().filter_map(|call| {
            let Action::Delegate { number, blob, .. } = &call.action else { return None };
            Some((number, blob.as_ref()?.state.as_ref()?))
        });
        BTreeMap::from_iter(states).into_values().collect()
    }
}

impl Call {
    pub fn blob(&self) -> Option<&DelegateData> {
        if let Action::Delegate { blob, .. } = &self.action { blob.as_deref() } else { None }
    }

    pub fn describe_delegate(&self) -> Option<Delegate> {
        let Action::Delegate { blob, specs, has_planned_scratch, .. } = &self.action else {
            return None;
        };
        let description = Delegate {
            backend: self.name.to_string(),
            specs: specs.clone(),
            has_planned_scratch: *has_planned_scratch,
            ..Delegate::default()
        };
        Some(match blob {
            Some(blob) => blob.describe(description),
            None => description,
        })
    }
}

/// A kernel's arguments are its inputs, then its outputs, and last its result. The result names the
/// outputs again.
fn kernel(
    file: &File<'_>,
    method: schema::Method<'_>,
    call: schema::Call<'_>,
    values: &Values,
) -> Result<Call, Error> {
    let operator =
        method.operators().and_then(|list| list.iter().nth(call.index().try_into().ok()?));
    let operator = operator
        .ok_or_else(|| damaged(format!("operator {} is named, but absent", call.index())))?;
    let parts = [text(operator.name()), text(operator.overload())];
    let name = flatbuffer::operator_name(parts.join(".").trim_end_matches('.'));

    let arguments = call.arguments().unwrap_or_default();
    let mut inputs =
        values.flatten(file, arguments.iter().take(arguments.len().saturating_sub(1)))?;
    let mut outputs = values.flatten(file, arguments.iter().next_back())?;
    if inputs.ends_with(&outputs) {
        inputs.truncate(inputs.len() - outputs.len());
    }
    outputs.retain(|&output| values.tensor(output).is_some());
    Ok(Call { name, action: Action::Kernel, inputs, outputs })
}

fn delegate(
    file: &File<'_>,
    method: schema::Method<'_>,
    call: schema::Call<'_>,
    values: &Values,
    is_set: &[bool],
) -> Result<Call, Error> {
    let number = call.index();
    let table = method.delegates().and_then(|list| list.iter().nth(number.try_into().ok()?));
    let table = table.ok_or_else(|| damaged(format!("delegate {number} is named, but absent")))?;
    let name = flatbuffer::operator_name(&text(table.backend()));
    let specs = text_specs(file, table)?;
    let blob = match table.data() {
        Some(reference) if BACKENDS.contains(&&*name) => {
            let fetch =
                |block: &str, key: &[u8]| file.block_data(key, key::tag(&specs, block).as_deref());
            let blob = DelegateData::parse(&file.delegate_data(reference)?, &fetch)?;
            file.spend(blob.stored_bytes())?;
            Some(Box::new(blob))
        }
        _ => None,
    };

    let mut inputs = values.flatten(file, call.arguments().into_iter().flatten())?;
    // Another backend does not say which arguments are inputs. They end with the last one that
    // already has a value.
    let is_input = |&index: &usize| {
        is_set[index]
            || values.tensor(index).is_none_or(|tensor| matches!(tensor.home, Home::Constant(_)))
    };
    let count = match &blob {
        None => inputs.iter().rposition(is_input).map_or(0, |last| last + 1),
        Some(blob) => {
            check_arguments(blob, &inputs, values)
                .map_err(|fault| damaged(format!("delegate {number} is called with {fault}")))?;
            blob.inputs.len()
        }
    };
    let outputs = inputs.split_off(count);
    let has_planned_scratch = call.scratch().is_some_and(|buffers| !buffers.is_empty());
    let action = Action::Delegate { number, blob, specs, has_planned_scratch };
    Ok(Call { name, action, inputs, outputs })
}

fn text_specs(
    file: &File<'_>,
    delegate: schema::Delegate<'_>,
) -> Result<Vec<(String, String)>, Error> {
    /// What a spec takes in a report beside its text, roughly.
    const SPEC_BYTES: u64 = 64;
    let mut specs = Vec::new();
    for spec in delegate.specs().into_iter().flatten() {
        let name = text(spec.key());
        let value = text(spec.value());
        file.spend(SPEC_BYTES + (name.len() + value.len()) as u64)?;
        if !value.contains(['\0', char::REPLACEMENT_CHARACTER]) {
            specs.push((name, value));
        }
    }
    Ok(specs)
}

/// Refuses what ExecuTorch's runtime refuses. An output's length may differ, since rows may be
/// padded.
fn check_arguments(
    blob: &DelegateData,
    arguments: &[usize],
    values: &Values,
) -> Result<(), String> {
    let ports = blob.inputs.len() + blob.outputs.len();
    if arguments.len() != ports {
        return Err(format!("{} tensors, but its tables list {ports}", arguments.len()));
    }
    for (number, &index) in arguments.iter().enumerate() {
        let bytes = values.tensor(index).ok_or("a value that is no tensor")?.layout.bytes();
        if let Some(port) = blob.inputs.get(number)
            && port.bytes() != bytes
        {
            return Err(format!("{bytes} bytes for input {number}, which has {}", port.bytes()));
        }
    }
    Ok(())
}
