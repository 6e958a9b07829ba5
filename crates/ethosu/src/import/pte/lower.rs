//! A method's calls as the steps of a graph.

use base::DType;
use primitives::{Element, Operation, Primitive, RECORD_BYTES};

use super::calls::{Call, Calls};
use super::delegate::DelegateData;
use super::file::File;
use super::placement::{TensorPlace, TensorPlaces, place};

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

/// The constant arguments of a kernel that quantises or dequantises.
struct Conversion {
    quantization: Quantization,
    /// The least and the greatest integer.
    range: [i32; 2],
}

impl Conversion {
    /// Such a kernel takes a tensor, a scale, a zero point, and the two ends of the range.
    fn of(call: &Call, values: &Values) -> Option<Self> {
        let &[_, scale, zero_point, least, greatest, ..] = &call.inputs[..] else { return None };
        let &Value::Real(scale) = values.get(scale) else { return None };
        let integer = |index: usize| match values.get(index) {
            &Value::Integer(integer) => i32::try_from(integer).ok(),
            _ => None,
        };
        Some(Self {
            quantization: Quantization { scale: scale as f32, zero_point: integer(zero_point)? },
            range: [integer(least)?, integer(greatest)?],
        })
    }
}

/// Gives tensors their scales, which the file does not store with them. A scale comes from the
/// conversion beside the tensor. If the export left that out, it comes from a method such as
/// `input0_scale`, whose result `constant` looks up.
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
        if let Some(&index) = integers
            && let Some(conversion) = Conversion::of(call, values)
        {
            values.quantize(index, conversion.quantization);
        }
    }
    for (kind, ends) in [("input", &calls.inputs), ("output", &calls.outputs)] {
        for (number, &index) in ends.iter().enumerate() {
            if let Some(scale) = constant(&format!("{kind}{number}_scale"))
                && let Some(zero_point) = constant(&format!("{kind}{number}_zp"))
            {
                let quantization =
                    Quantization { scale: scale as f32, zero_point: zero_point as i32 };
                values.quantize(index, quantization);
            }
        }
    }
}

/// Into a delegate, or out of it.
#[derive(Clone, Copy)]
enum Direction {
    In,
    Out,
}

/// How a tensor of the method reaches a delegate.
struct Link {
    /// The graph's tensor that the delegate reads or writes.
    at_port: usize,
    /// `None` if the method's tensor lives at the port.
    copy: Option<Step>,
}

struct Builder<'a> {
    values: &'a Values,
    placement: TensorPlaces,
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
        if let Some(blob) = call.blob()
            && let Some(part) = parts.next()
        {
            builder.delegate(call, blob, part);
        } else {
            builder.operator(call);
        }
    }
    builder.graph.inputs = builder.ends("input", &calls.inputs);
    builder.graph.outputs = builder.ends("output", &calls.outputs);
    builder.graph.states = builder.ends("state", &builder.placement.states.clone());

    let Builder { storage, mut graph, placement, .. } = builder;
    for &index in placement.places.keys() {
        if let Some(tensor) = values.tensor(index)
            && let Home::Constant(data) = &tensor.home
        {
            graph.constants.push(data.clone());
        }
    }
    storage.add_to(&mut graph.regions);
    // Region 0 has the weights, which each delegate has paid for already.
    let baked = graph.regions.iter().skip(1).filter(|region| region.data.is_some());
    file.spend(baked.map(|region| region.bytes).sum())?;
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

    /// Adds the graph's tensor for the value at `index`, in the value's own place or `elsewhere`.
    fn tensor(&mut self, index: usize, elsewhere: Option<&TensorPlace>) -> usize {
        let TensorPlace { location, layout } = elsewhere.unwrap_or(&self.placement.places[&index]);
        let quantization = self.values.tensor(index).and_then(|tensor| tensor.quantization);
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

    /// Adds a delegate's step, with a copy for each tensor that does not live at its port.
    fn delegate(&mut self, call: &Call, blob: &DelegateData, mut part: Part) {
        for (&index, port) in call.inputs.iter().zip(&blob.inputs) {
            let Some(link) = self.link(index, port, Direction::In) else { continue };
            part.inputs.push(link.at_port);
            self.graph.steps.extend(link.copy);
        }
        let mut copies_out = Vec::new();
        for (&index, port) in call.outputs.iter().zip(&blob.outputs) {
            let Some(link) = self.link(index, port, Direction::Out) else { continue };
            part.outputs.push(link.at_port);
            copies_out.extend(link.copy);
        }
        self.graph.steps.push(Step::Npu(part));
        self.graph.steps.append(&mut copies_out);
    }

    /// Joins the value at `index` to a delegate's port. `None` if the value is not a tensor.
    fn link(&mut self, index: usize, port: &Port, direction: Direction) -> Option<Link> {
        let layout = &self.values.tensor(index)?.layout;
        let port_place = TensorPlace { location: port.location, layout: port.layout_of(layout) };
        let own = self.tensor(index, None);
        let at_port = self.tensor(index, Some(&port_place));
        if self.placement.places[&index].location == port.location {
            return Some(Link { at_port, copy: None });
        }

        let primitives = if port.bytes() == layout.bytes() {
            self.copy(index, &port_place, direction)
        } else {
            Err(format!("the delegate has {} bytes for the tensor", port.bytes()))
        };
        let (from, to) = match direction {
            Direction::In => (own, at_port),
            Direction::Out => (at_port, own),
        };
        let copy = Operator {
            name: "copy".into(),
            inputs: vec![Some(from)],
            outputs: vec![to],
            work: work(primitives),
        };
        Some(Link { at_port, copy: Some(Step::Cpu(copy)) })
    }

    fn copy(
        &mut self,
        index: usize,
        port: &TensorPlace,
        direction: Direction,
    ) -> Lowered<Vec<Primitive>> {
        let port = view(port)?;
        let own = self.view(index)?;
        match direction {
            Direction::In => self.emit(Primitive::new(Operation::Copy), &port, &own),
            Direction::Out => self.emit(Primitive::new(Operation::Copy), &own, &port),
        }
    }

    fn operator(&mut self, call: &Call) {
        let work = work(self.primitives(call));
        // Primitives have the other arguments built in, but the application needs them all.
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

    /// The graph's tensor for an operator's argument. A number or a list of numbers becomes a
    /// constant.
    fn argument(&mut self, index: usize) -> Option<usize> {
        let longs =
            |list: &[i64]| list.iter().flat_map(|long| long.to_le_bytes()).collect::<Bytes>();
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
        let &input = call.inputs.first().ok_or_else(misfit)?;
        let [output] = call.outputs[..] else { return Err(misfit()) };
        let mut from = self.view(input)?;
        let mut to = self.view(output)?;
        if kernel == Kernel::Reorder {
            ensure(from.element == to.element, "it changes the type")?;
            return self.emit(Primitive::new(Operation::Copy), &to, &from);
        }

        let Conversion { quantization, range } =
            Conversion::of(call, self.values).ok_or("its scale is not a constant")?;
        let (integers, floats) =
            if kernel == Kernel::Quantize { (&mut to, &from) } else { (&mut from, &to) };
        ensure(
            floats.is_float() && !integers.is_float(),
            "it is not between float32 and integers",
        )?;
        integers.zero_point = quantization.zero_point;

        let mut primitive;
        if kernel == Kernel::Quantize {
            primitive = Primitive::new(Operation::QuantizeEven);
            primitive.parameters.set_clamp(range);
            primitive.parameters.set_extra((1.0 / quantization.scale).to_bits());
        } else {
            let unbounded = [f32::NEG_INFINITY, f32::INFINITY];
            primitive = Primitive::new(Operation::Dequantize);
            primitive.parameters.set_clamp(unbounded.map(|bound| bound.to_bits().cast_signed()));
            primitive.parameters.set_extra(quantization.scale.to_bits());
        }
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

/// The tensor's elements, with the axes in PyTorch's order.
fn view(TensorPlace { location, layout }: &TensorPlace) -> Lowered<View> {
    let element =
        Element::from_name(if layout.dtype == DType::Bool { "uint8" } else { layout.dtype.name() });
    let element = element.ok_or_else(|| format!("it works on {}", layout.dtype.name()))?;
    let shape = Vec::from_iter(layout.shape_in_memory().into_iter().map(i64::from));
    let stored = View::dense(location.region, location.offset, element, &shape)?;
    let place_in_memory = |axis: usize| layout.order.iter().position(|&own| own == axis);
    Ok(stored.arrange((0..shape.len()).map(place_in_memory)))
}

fn work(primitives: Lowered<Vec<Primitive>>) -> Work {
    primitives
        .map_or_else(|reason| Work::Application { reason, options: Bytes::new() }, Work::Primitives)
}
