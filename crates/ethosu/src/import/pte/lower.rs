//! A method's calls as the steps of a graph.

use base::DType;
use primitives::{Element, Operation, Primitive, RECORD_BYTES};

use super::calls::{Call, Calls};
use super::file::File;
use super::placement::{Place, Placement, place};
use super::port::Port;
use super::value::{Home, Value, Values};
use super::{COMPILER, Error, damaged};
use crate::graph::{Bytes, Graph, Operator, Part, Quantization, Step, Tensor, Work, region};
use crate::import::memory::Needs;
use crate::import::storage::Storage;
use crate::import::view::{Lowered, View, ensure, misfit, nest};

/// The kernels that have primitives.
#[derive(Clone, Copy, PartialEq)]
enum Kernel {
    Quantize,
    Dequantize,
    /// Into another order in memory, and perhaps another type.
    Reorder,
}

impl Kernel {
    fn of(call: &Call) -> Option<Self> {
        match call.name.split_once("::")? {
            ("quantized_decomposed" | "cortex_m", "quantize_per_tensor.out") => {
                Some(Self::Quantize)
            }
            ("quantized_decomposed" | "cortex_m", "dequantize_per_tensor.out") => {
                Some(Self::Dequantize)
            }
            ("dim_order_ops", "_to_dim_order_copy.out" | "_clone_dim_order.out") => {
                Some(Self::Reorder)
            }
            _ => None,
        }
    }
}

/// The scale and zero point of a conversion, and the range that it clamps to.
fn conversion(call: &Call, values: &Values) -> Option<(Quantization, [i32; 2])> {
    let integer = |number: usize| match values.get(*call.inputs.get(number)?) {
        &Value::Integer(integer) => i32::try_from(integer).ok(),
        _ => None,
    };
    let &Value::Real(scale) = values.get(*call.inputs.get(1)?) else { return None };
    Some((
        Quantization { scale: scale as f32, zero_point: integer(2)? },
        [integer(3)?, integer(4)?],
    ))
}

/// Tensors have no scales. Those come from the conversions beside them or, where the export left
/// these out, from methods that each return a `constant`.
pub fn note_quantization(
    calls: &Calls,
    values: &mut Values,
    constant: impl Fn(&str) -> Option<f64>,
) {
    for call in &calls.list {
        let integers = match Kernel::of(call) {
            Some(Kernel::Quantize) => call.outputs.first(),
            Some(Kernel::Dequantize) => call.inputs.first(),
            _ => None,
        };
        if let Some((&index, (quantization, _))) = integers.zip(conversion(call, values)) {
            values.quantize(index, quantization);
        }
    }
    for (kind, ends) in [("input", &calls.inputs), ("output", &calls.outputs)] {
        for (number, &index) in ends.iter().enumerate() {
            if let [Some(scale), Some(zero)] =
                ["scale", "zp"].map(|it| constant(&format!("{kind}{number}_{it}")))
            {
                values
                    .quantize(index, Quantization { scale: scale as f32, zero_point: zero as i32 });
            }
        }
    }
}

struct Builder<'a> {
    values: &'a Values,
    placement: Placement,
    storage: Storage,
    graph: Graph,
}

pub fn graph(file: &File<'_>, calls: &Calls, values: &Values) -> Result<Graph, Error> {
    let mut needs = Needs::default();
    let mut parts = Vec::new();
    let mut npu = None;
    needs.add(region::SCRATCH, 0);
    for blob in calls.list.iter().filter_map(Call::blob) {
        parts.push(blob.part(&mut needs));
        if *npu.get_or_insert(blob.payload.accelerator) != blob.payload.accelerator {
            return Err(damaged("the delegates of one method are compiled for different NPUs"));
        }
    }
    let constants = needs.weights().into();
    let regions = needs.into_regions();
    let mut storage = Storage::new(&regions, file.length());
    let placement =
        place(calls, values, |call| Kernel::of(call).is_some(), &mut storage).map_err(damaged)?;
    let graph = Graph { compiler: COMPILER.into(), npu, regions, constants, ..Graph::default() };

    let mut builder = Builder { values, placement, storage, graph };
    let mut parts = parts.into_iter();
    for call in &calls.list {
        match call.blob().and_then(|blob| Some((blob, parts.next()?))) {
            Some((blob, part)) => builder.delegate(call, [&blob.inputs, &blob.outputs], part),
            None => builder.operator(call),
        }
    }
    builder.graph.inputs = builder.ends("input", &calls.inputs);
    builder.graph.outputs = builder.ends("output", &calls.outputs);
    builder.graph.states = builder.ends("state", &builder.placement.states.clone());

    let Builder { storage, mut graph, placement, .. } = builder;
    let homes = placement.places.keys().filter_map(|&index| Some(&values.tensor(index)?.home));
    graph.constants.extend(homes.filter_map(|home| {
        if let Home::Constant(data) = home { Some(data.clone()) } else { None }
    }));
    storage.add_to(&mut graph.regions);
    file.spend(
        graph.regions.iter().skip(1).filter(|it| it.data.is_some()).map(|it| it.bytes).sum(),
    )?;
    Ok(graph)
}

impl Builder<'_> {
    fn ends(&mut self, kind: &str, indices: &[usize]) -> Vec<usize> {
        let end = |(number, &index): (usize, &usize)| {
            let tensor = self.tensor(index, None);
            self.graph.tensors[tensor].name = format!("{kind}{number}");
            tensor
        };
        indices.iter().enumerate().map(end).collect()
    }

    /// Adds a tensor for a value that is one: in its own place, or else at a delegate's port.
    fn tensor(&mut self, index: usize, elsewhere: Option<&Place>) -> usize {
        let Place { location, layout } = elsewhere.unwrap_or(&self.placement.places[&index]);
        let quantization = self.values.tensor(index).and_then(|it| it.quantization);
        let shape = if layout.is_plain() { layout.shape.clone() } else { layout.shape_in_memory() };
        self.add(Tensor {
            name: String::new(),
            dtype: layout.dtype,
            shape,
            quantization,
            location: Some(*location),
        })
    }

    fn add(&mut self, tensor: Tensor) -> usize {
        self.graph.tensors.push(tensor);
        self.graph.tensors.len() - 1
    }

    fn delegate(&mut self, call: &Call, [inputs, outputs]: [&[Port]; 2], mut part: Part) {
        let mut copies_out = Vec::new();
        let ends = call
            .inputs
            .iter()
            .zip(inputs)
            .map(|it| (it, true))
            .chain(call.outputs.iter().zip(outputs).map(|it| (it, false)));
        for ((&index, port), is_input) in ends {
            let Some(tensor) = self.values.tensor(index) else { continue };
            let at_port = Place { location: port.location, layout: port.layout_of(&tensor.layout) };
            let own = self.tensor(index, None);
            let delegated = self.tensor(index, Some(&at_port));
            if is_input { &mut part.inputs } else { &mut part.outputs }.push(delegated);
            if self.placement.places[&index].location == port.location {
                continue;
            }

            let views = (port.bytes() == tensor.layout.bytes())
                .then(|| Ok([view(&at_port)?, self.view(index)?]));
            let views = views.unwrap_or_else(|| {
                Err(format!("the delegate has {} bytes for the tensor", port.bytes()))
            });
            let primitives = views.and_then(|[port, own]| match is_input {
                true => self.emit(Primitive::new(Operation::Copy), &port, &own),
                false => self.emit(Primitive::new(Operation::Copy), &own, &port),
            });
            let (from, to) = if is_input { (own, delegated) } else { (delegated, own) };
            let copy = Operator {
                name: "copy".into(),
                inputs: vec![Some(from)],
                outputs: vec![to],
                work: work(primitives),
            };
            if is_input { &mut self.graph.steps } else { &mut copies_out }.push(Step::Cpu(copy));
        }
        self.graph.steps.push(Step::Npu(part));
        self.graph.steps.append(&mut copies_out);
    }

    fn operator(&mut self, call: &Call) {
        let work = work(self.primitives(call));
        // The application needs the numbers too.
        let listed = if let Work::Primitives(_) = work { &call.inputs[..1] } else { &call.inputs };
        let inputs = listed.iter().map(|&index| self.argument(index)).collect();
        let outputs = call.outputs.iter().map(|&index| self.tensor(index, None)).collect();
        self.graph.steps.push(Step::Cpu(Operator {
            name: call.name.clone(),
            inputs,
            outputs,
            work,
        }));
    }

    /// A number or a list of them becomes a constant.
    fn argument(&mut self, index: usize) -> Option<usize> {
        let longs = |list: &[i64]| list.iter().flat_map(|it| it.to_le_bytes()).collect::<Bytes>();
        let (dtype, shape, data) = match self.values.get(index) {
            Value::Tensor(_) => return Some(self.tensor(index, None)),
            &Value::Integer(integer) => (DType::Int64, Vec::new(), longs(&[integer])),
            Value::Integers(list) => {
                self.storage.spend(8 * list.len() as u64).ok()?;
                (DType::Int64, vec![list.len() as u32], longs(list))
            }
            &Value::Real(real) => {
                (DType::Float32, Vec::new(), Bytes::from_iter((real as f32).to_le_bytes()))
            }
            Value::Tensors(_) | Value::Other => return None,
        };
        let location = self.storage.constant(data).ok();
        Some(self.add(Tensor { name: String::new(), dtype, shape, quantization: None, location }))
    }

    fn primitives(&mut self, call: &Call) -> Lowered<Vec<Primitive>> {
        let kernel = Kernel::of(call).ok_or("npukit has no primitives for this operator")?;
        let (Some(&input), &[output]) = (call.inputs.first(), &call.outputs[..]) else {
            return Err(misfit());
        };
        let mut from = self.view(input)?;
        let mut to = self.view(output)?;
        if kernel == Kernel::Reorder {
            ensure(from.element == to.element, "it changes the type")?;
            return self.emit(Primitive::new(Operation::Copy), &to, &from);
        }

        let (Quantization { scale, zero_point }, range) =
            conversion(call, self.values).ok_or("its scale is not a constant")?;
        let everything =
            [f32::NEG_INFINITY, f32::INFINITY].map(|bound| bound.to_bits().cast_signed());
        let (operation, integers, floats, factor, clamp) = match kernel {
            Kernel::Quantize => (Operation::QuantizeEven, &mut to, &from, 1.0 / scale, range),
            _ => (Operation::Dequantize, &mut from, &to, scale, everything),
        };
        ensure(
            floats.is_float() && !integers.is_float(),
            "it is not between float32 and integers",
        )?;
        integers.zero_point = zero_point;
        let mut primitive = Primitive::new(operation);
        primitive.parameters.set_clamp(clamp);
        primitive.parameters.set_extra(factor.to_bits());
        self.emit(primitive, &to, &from)
    }

    fn view(&self, index: usize) -> Lowered<View> {
        let tensor = self.values.tensor(index).ok_or_else(misfit)?;
        let is_preset = matches!(tensor.home, Home::Planned { is_preset: true, .. });
        ensure(!is_preset, "it uses a buffer that starts with contents of its own")?;
        view(&self.placement.places[&index])
    }

    fn emit(&mut self, template: Primitive, to: &View, from: &View) -> Lowered<Vec<Primitive>> {
        let paid =
            |primitive: Lowered<Primitive>| self.storage.spend(RECORD_BYTES as u64).and(primitive);
        nest(template, &[to, from])?.map(paid).collect()
    }
}

/// With PyTorch's axes.
fn view(Place { location, layout }: &Place) -> Lowered<View> {
    let element =
        Element::from_name(if layout.dtype == DType::Bool { "uint8" } else { layout.dtype.name() });
    let element = element.ok_or_else(|| format!("it works on {}", layout.dtype.name()))?;
    let shape = Vec::from_iter(layout.shape_in_memory().into_iter().map(i64::from));
    let stored = View::dense(location.region, location.offset, element, &shape)?;
    Ok(stored
        .arrange((0..shape.len()).map(|axis| layout.order.iter().position(|&own| own == axis))))
}

fn work(primitives: Lowered<Vec<Primitive>>) -> Work {
    primitives
        .map_or_else(|reason| Work::Application { reason, options: Bytes::new() }, Work::Primitives)
}
