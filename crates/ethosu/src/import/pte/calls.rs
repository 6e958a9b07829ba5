//! A method's instructions, each with the values that it reads and writes.

use std::sync::Arc;

use super::delegate::Blob;
use super::file::{File, text};
use super::value::{Home, Values};
use super::{Delegate, Error, damaged, schema};
use crate::import::{MAX_ENDS, flatbuffer};

/// The second is its name in version 0.5.
const BACKENDS: [&str; 2] = ["EthosUBackend", "ArmBackend"];

pub struct Calls {
    pub list: Vec<Call>,
    /// The method's own, less any that is no tensor.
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
    /// With a blob if it is for an Ethos-U.
    Delegate {
        blob: Option<Blob>,
        specs: Vec<(String, String)>,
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
            Some(ends)
                .filter(|it| it.len() <= MAX_ENDS)
                .ok_or_else(|| damaged(format!("more than {MAX_ENDS} inputs or outputs")))
        });
        let (inputs, outputs, mut list) = (inputs?, outputs?, Vec::new());
        let mut is_set = vec![false; values.len()];
        inputs.iter().for_each(|&input| is_set[input] = true);
        for instruction in instructions(method) {
            file.spend(size_of::<Call>() as u64)?;
            let call = if let Some(call) = instruction.action_as_kernel() {
                kernel(file, method, call, values)?
            } else if let Some(call) = instruction.action_as_delegate() {
                delegate(file, method, call, values, &is_set)?
            } else if instruction.action_type() == schema::Action::Free {
                continue;
            } else {
                let name = instruction
                    .action_type()
                    .variant_name()
                    .unwrap_or("unknown")
                    .to_lowercase()
                    .into();
                Call { name, action: Action::ControlFlow, inputs: Vec::new(), outputs: Vec::new() }
            };
            call.outputs.iter().for_each(|&output| is_set[output] = true);
            list.push(call);
        }
        Ok(Self { list, inputs, outputs, is_excerpt: false })
    }

    /// Makes one delegate the whole method. They are counted in the order in which they are called.
    pub fn keep_delegate(&mut self, number: usize) -> Option<()> {
        let call = self
            .list
            .drain(..)
            .filter(|call| matches!(call.action, Action::Delegate { .. }))
            .nth(number)?;
        call.blob()?;
        *self = Self {
            inputs: call.inputs.clone(),
            outputs: call.outputs.clone(),
            list: vec![call],
            is_excerpt: true,
        };
        Some(())
    }
}

impl Call {
    pub fn blob(&self) -> Option<&Blob> {
        if let Action::Delegate { blob, .. } = &self.action { blob.as_ref() } else { None }
    }

    pub fn describe_delegate(&self) -> Option<Delegate> {
        let Action::Delegate { blob, specs } = &self.action else { return None };
        let (scratch_bytes, fast_scratch_bytes) =
            blob.as_ref().map_or((0, 0), |it| (it.scratch_bytes, it.fast_scratch_bytes));
        let npu = blob.as_ref().map(|blob| blob.payload.accelerator);
        Some(Delegate {
            backend: self.name.to_string(),
            specs: specs.clone(),
            npu,
            scratch_bytes,
            fast_scratch_bytes,
        })
    }
}

/// A kernel's arguments end in its outputs, and then its result, which names those again.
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
    let data = table.data().filter(|_| BACKENDS.contains(&&*name)).map(|it| file.delegate_data(it));
    let blob = data.map(|data| Blob::parse(file, &data?)).transpose()?;

    let mut specs = Vec::new();
    for spec in table.specs().into_iter().flatten() {
        let (key, value) = (text(spec.key()), text(spec.value()));
        file.spend(64 + (key.len() + value.len()) as u64)?;
        specs
            .extend((!value.contains(['\0', char::REPLACEMENT_CHARACTER])).then_some((key, value)));
    }
    let mut inputs = values.flatten(file, call.arguments().into_iter().flatten())?;
    let is_input = |&index: &usize| {
        is_set[index] || values.tensor(index).is_none_or(|it| matches!(it.home, Home::Constant(_)))
    };
    let count = match &blob {
        None => inputs.iter().rposition(is_input).map_or(0, |last| last + 1),
        Some(Blob { inputs: own, outputs, .. }) if own.len() + outputs.len() != inputs.len() => {
            return Err(damaged(format!(
                "delegate {number} is called with {} tensors, but its tables list {}",
                inputs.len(),
                own.len() + outputs.len()
            )));
        }
        Some(_) if inputs.iter().any(|&index| values.tensor(index).is_none()) => {
            return Err(damaged(format!(
                "delegate {number} is called with a value that is no tensor"
            )));
        }
        Some(blob) => blob.inputs.len(),
    };
    let outputs = inputs.split_off(count);
    Ok(Call { name, action: Action::Delegate { blob, specs }, inputs, outputs })
}
