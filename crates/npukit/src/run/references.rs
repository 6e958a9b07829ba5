//! Finds the first layer of a run that differs from its reference tensor.

use super::compare::{Tolerance, difference};
use super::layers::{LayerResult, plain};
use crate::finding::code;
use crate::{Array, Finding};

/// What some layer should compute.
pub struct Reference {
    /// The name of its file, without the extension.
    pub stem: String,
    pub array: Array,
}

/// The ways to find a reference's layer, in the order in which they are tried. Each also requires
/// the same type and size.
#[derive(Clone, Copy)]
enum Rule {
    /// The layer has the reference's name.
    SameName,
    /// The layer has the reference's values.
    SameValues,
    /// It is the next layer that has no reference yet, and has as many channels.
    NextFree,
}

/// Pairs each reference with a layer. Adds a finding about the earliest pair that differs, and one
/// about references that have no layer. Returns how many pairs there are.
pub fn compare(
    layers: &[LayerResult],
    references: &[Reference],
    findings: &mut Vec<Finding>,
) -> usize {
    let mut pairs = Vec::new();
    let mut unpaired = Vec::new();
    for (reference, partner) in references.iter().zip(partners(layers, references)) {
        match partner {
            Some(index) => pairs.push((&layers[index], reference)),
            None => unpaired.push(&reference.stem),
        }
    }

    findings.extend(first_difference(&pairs));
    if pairs.is_empty() {
        let message =
            "no reference tensor has the type and size of a layer, so nothing was compared";
        findings.push(code::RUN_MISMATCH.found(message));
    } else if let Some(first) = unpaired.first() {
        let count = unpaired.len();
        let message =
            format!("{count} of the reference tensors match no layer, such as {first}.npy");
        findings.push(code::RUN_UNCOMPARED.found(message));
    }
    pairs.len()
}

/// Returns the index of each reference's layer.
fn partners(layers: &[LayerResult], references: &[Reference]) -> Vec<Option<usize>> {
    let mut partners = vec![None; references.len()];
    let mut is_claimed = vec![false; layers.len()];
    for rule in [Rule::SameName, Rule::SameValues, Rule::NextFree] {
        let mut after_previous = 0;
        for (reference, partner) in references.iter().zip(&mut partners) {
            if partner.is_none() {
                *partner = rule.find(reference, layers, &is_claimed, after_previous);
            }
            if let Some(index) = *partner {
                is_claimed[index] = true;
                after_previous = index + 1;
            }
        }
    }
    partners
}

impl Rule {
    /// `after_previous` is the index that follows the layer of the previous reference.
    fn find(
        self,
        reference: &Reference,
        layers: &[LayerResult],
        is_claimed: &[bool],
        after_previous: usize,
    ) -> Option<usize> {
        let suits = |&index: &usize| self.suits(reference, &layers[index]);
        let free_from =
            |start: usize| (start..layers.len()).filter(|&index| !is_claimed[index]).find(suits);
        match self {
            // Several operations may have a layer's name, and the last has its result.
            Self::SameName => (0..layers.len()).rfind(suits),
            // A reshape leaves two tensors that are one layer.
            Self::SameValues => free_from(0).or_else(|| (0..layers.len()).find(suits)),
            Self::NextFree => free_from(after_previous),
        }
    }

    fn suits(self, Reference { stem, array }: &Reference, layer: &LayerResult) -> bool {
        if layer.array.dtype() != array.dtype() || layer.array.data().len() != array.data().len() {
            return false;
        }
        match self {
            Self::SameName => is_named_after(stem, &layer.name),
            Self::SameValues => layer.array.data() == array.data(),
            Self::NextFree => layer.array.shape().last() == array.shape().last(),
        }
    }
}

/// Whether a file's stem is a layer's name, with or without a number such as `003_` before it.
fn is_named_after(stem: &str, name: &str) -> bool {
    if name.is_empty() {
        return false;
    }
    let name = plain(name);
    plain(stem) == name
        || stem
            .split_once('_')
            .is_some_and(|(number, rest)| number.parse::<u32>().is_ok() && plain(rest) == name)
}

fn first_difference(pairs: &[(&LayerResult, &Reference)]) -> Option<Finding> {
    let differing = pairs.iter().filter_map(|(layer, reference)| {
        let how = difference(&layer.array, &reference.array, Tolerance::default())?;
        Some((layer, &reference.stem, how))
    });
    let (layer, stem, how) = differing.min_by_key(|(layer, ..)| layer.number)?;
    let LayerResult { number, kind, name, place, .. } = layer;
    let name = if name.is_empty() { String::new() } else { format!(" {name}") };
    Some(code::RUN_LAYER.found(format!(
        "layer {number}{name} ({kind}; {place}) is the first to differ, from {stem}.npy: {how}"
    )))
}
