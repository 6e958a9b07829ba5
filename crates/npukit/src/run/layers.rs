//! Whole tensors from a trace, and the first of them that differs from a reference.

use std::collections::HashMap;

use base::DType;
use ethosu::graph::{Graph, Tensor};
use ethosu::stream::Element;
use ethosu::stream::layers::{self as plan, Stripe};

use super::compare::{Tolerance, difference};
use super::runnable::{Event, Runnable};
use crate::debug_database::Names;
use crate::finding::code;
use crate::{Array, Error, Finding};

/// The result of one layer.
pub struct Layer {
    /// Counted through the whole run.
    pub number: usize,
    /// Such as `conv` or `TRANSPOSE`.
    pub kind: String,
    /// Empty if it is unknown.
    pub name: String,
    /// Where `disasm` shows it.
    pub place: String,
    pub array: Array,
}

/// Gathers a run's stripes into layers.
pub struct Stitcher<'a> {
    model: &'a Runnable,
    names: &'a Names,
    /// The step that is under way: its layers with their values, and the layer of each operation.
    open: Vec<(plan::Layer, Vec<i64>)>,
    stripes: HashMap<usize, (usize, Stripe)>,
    count: usize,
}

impl<'a> Stitcher<'a> {
    pub fn new(model: &'a Runnable, names: &'a Names) -> Self {
        Self { model, names, open: Vec::new(), stripes: HashMap::new(), count: 0 }
    }

    /// At the end of a step, gives its layers.
    pub fn observe(&mut self, position: usize, event: &Event<'_>) -> Result<Vec<Layer>, Error> {
        match *event {
            Event::Operation { index, operation, values } => {
                if index == 0 {
                    self.begin(position);
                }
                if let Some(((_, from), &(layer, stripe))) =
                    operation.result().zip(self.stripes.get(&index))
                {
                    let (layer, whole) = &mut self.open[layer];
                    let (first, depth) = (stripe.row * layer.shape.width, layer.shape.depth);
                    whole.resize(whole.len().max((first + from.height * from.width) * depth), 0);
                    for (pixel, values) in (first..).zip(values.chunks(from.depth)) {
                        whole[pixel * depth + stripe.channel..][..from.depth]
                            .copy_from_slice(values);
                    }
                }
                Ok(Vec::new())
            }
            Event::End(arena) => self.end(position, |tensor| arena.tensor(tensor)),
        }
    }

    fn begin(&mut self, position: usize) {
        let operations =
            Vec::from_iter(self.model.programs[position].iter().flat_map(|it| it.operations()));
        self.open =
            plan::layers(&operations).into_iter().map(|layer| (layer, Vec::new())).collect();
        let layers = self.open.iter().enumerate();
        let stripes = layers.flat_map(|(at, (layer, _))| {
            layer.stripes.iter().map(move |&it| (it.operation, (at, it)))
        });
        self.stripes = stripes.collect();
    }

    fn end<'b>(
        &mut self,
        position: usize,
        read: impl Fn(&Tensor) -> Option<&'b [u8]>,
    ) -> Result<Vec<Layer>, Error> {
        let Graph { steps, tensors, outputs, .. } = &self.model.graph;
        let operations =
            Vec::from_iter(self.model.programs[position].iter().flat_map(|it| it.operations()));
        let step = if steps.len() > 1 { format!("step {position}, ") } else { String::new() };
        let mut layers = Vec::new();
        for (plan::Layer { element, shape, stripes }, values) in self.open.drain(..) {
            // A branch has passed it over.
            if values.len() != shape.height * shape.width * shape.depth {
                continue;
            }
            let (first, count) = (stripes[0].operation, stripes.len());
            let shape = [1, shape.height, shape.width, shape.depth].map(|size| size as u64);
            layers.push(Layer {
                number: 0,
                kind: operations[first].kind(),
                name: self
                    .names
                    .get(&(position, operations[first].offset()))
                    .cloned()
                    .unwrap_or_default(),
                place: format!(
                    "{step}operation {first}{}",
                    if count > 1 { format!(" and {} more", count - 1) } else { String::new() }
                ),
                array: Array::from_integers(
                    element_type(element),
                    shape.into(),
                    values.into_iter(),
                )?,
            });
        }

        // The file names a step's outputs. One that no single layer wrote is added.
        let outputs = if steps.len() > 1 { steps[position].outputs() } else { outputs };
        for tensor in outputs.iter().map(|&index| &tensors[index]) {
            let (Some(data), shape) = (read(tensor), tensor.shape.iter().map(|&size| size.into()))
            else {
                continue;
            };
            let Ok(array) = Array::new(tensor.dtype, shape.collect(), data.into()) else {
                continue;
            };
            let (name, is_part) = (tensor.name.clone(), !operations.is_empty());
            match layers.iter_mut().rfind(|layer| is_part && layer.array.data() == data) {
                Some(layer) if name.is_empty() => layer.array = array,
                Some(layer) => (layer.name, layer.array) = (name, array),
                None => {
                    let kind = if is_part { "output" } else { steps[position].name() }.into();
                    layers.push(Layer {
                        number: 0,
                        kind,
                        name,
                        place: format!("step {position}"),
                        array,
                    });
                }
            }
        }
        layers.iter_mut().zip(self.count..).for_each(|(layer, number)| layer.number = number);
        self.count += layers.len();
        Ok(layers)
    }
}

impl Layer {
    /// Its file's name, less the extension.
    pub fn stem(&self) -> String {
        format!(
            "{:03}_{}",
            self.number,
            plain(if self.name.is_empty() { &self.kind } else { &self.name })
        )
    }
}

/// A name as a file can have it. Converters join the names of fused layers with semicolons.
fn plain(name: &str) -> String {
    let words =
        name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").chars().take(120).collect()
}

/// Pairs each reference with a layer, and reports the earliest pair that differs.
///
/// A reference goes with the layer of its name; else with one that equals it; else with the next
/// one of its type and size that nothing has claimed.
pub fn first_difference(layers: &[Layer], references: &[(String, Array)]) -> (usize, Vec<Finding>) {
    let fits = |layer: &Layer, array: &Array| {
        layer.array.dtype() == array.dtype() && layer.array.data().len() == array.data().len()
    };
    let is_named = |layer: &Layer, stem: &str| {
        let unnumbered = stem.split_once('_').filter(|(number, _)| number.parse::<u32>().is_ok());
        let stems = [Some(stem), unnumbered.map(|(_, rest)| rest)];
        !layer.name.is_empty()
            && stems.into_iter().flatten().any(|stem| plain(stem) == plain(&layer.name))
    };
    let mut partners = vec![None; references.len()];
    let mut is_claimed = vec![false; layers.len()];
    type Rule<'a> = &'a dyn Fn(&Layer, &str, &Array) -> bool;
    let rules: [Rule<'_>; 3] = [
        &|layer, stem, _| is_named(layer, stem),
        &|layer, _, array| layer.array.data() == array.data(),
        &|layer, _, array| layer.array.shape().last() == array.shape().last(),
    ];
    for (pass, rule) in rules.into_iter().enumerate() {
        let mut after = 0;
        for ((stem, array), partner) in references.iter().zip(&mut partners) {
            let suits = |&at: &usize| fits(&layers[at], array) && rule(&layers[at], stem, array);
            let free = |from: usize| (from..layers.len()).filter(|&at| !is_claimed[at]).find(suits);
            *partner = match (*partner, pass) {
                (Some(found), _) => Some(found),
                // Several operations may have a layer's name, and the last has its result.
                (None, 0) => (0..layers.len()).rfind(suits),
                // A reshape leaves two tensors that are one layer.
                (None, 1) => free(0).or_else(|| (0..layers.len()).find(suits)),
                (None, _) => free(after),
            };
            if let Some(at) = *partner {
                (is_claimed[at], after) = (true, at + 1);
            }
        }
    }

    let pairs = references
        .iter()
        .zip(&partners)
        .filter_map(|(it, partner)| Some((&layers[(*partner)?], it)));
    let differing = pairs.filter_map(|(layer, (stem, array))| {
        Some((layer, stem, difference(&layer.array, array, Tolerance::default())?))
    });
    let first = differing.min_by_key(|(layer, ..)| layer.number).map(|(layer, stem, how)| {
        let Layer { number, kind, name, place, .. } = layer;
        let name = if name.is_empty() { String::new() } else { format!(" {name}") };
        code::RUN_LAYER.found(format!(
            "layer {number}{name} ({kind}; {place}) is the first to differ, from {stem}.npy: {how}"
        ))
    });
    let unpaired = references.iter().zip(&partners).filter(|(_, partner)| partner.is_none());
    let unpaired: Vec<_> = unpaired.map(|((stem, _), _)| stem).collect();
    let compared = references.len() - unpaired.len();
    let gap = match unpaired.first() {
        _ if compared == 0 => Some(code::RUN_MISMATCH.found(
            "no reference tensor has the type and size of a layer, so nothing was compared",
        )),
        Some(first) => Some(code::RUN_UNCOMPARED.found(format!(
            "{} of the reference tensors match no layer, such as {first}.npy",
            unpaired.len()
        ))),
        None => None,
    };
    (compared, first.into_iter().chain(gap).collect())
}

/// The type of an array with the values of a feature map.
pub fn element_type(element: Element) -> DType {
    DType::from_name(&element.to_string()).unwrap_or(DType::Unknown)
}
