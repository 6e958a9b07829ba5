//! What a run gave, in brief.

use serde::Serialize;

use crate::{Array, Tensor};

/// How many of a vector's largest values a summary lists.
const TOP: usize = 5;

/// A short account of one output.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OutputSummary {
    /// The model's name for it.
    pub name: String,
    /// Its type as written.
    pub dtype: String,
    /// Its shape, with the batch axis if there is one.
    pub shape: Vec<u64>,
    /// Its least and greatest value.
    pub range: (f64, f64),
    /// How many of its values are NaN, if any is. The range leaves those out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nans: Option<usize>,
    /// For a vector, and for each item of a batch: the indices of its largest values, and those.
    pub top: Vec<Vec<(usize, f64)>>,
}

impl OutputSummary {
    /// For a vector: its length.
    pub fn classes(&self) -> Option<usize> {
        (self.shape.iter().product::<u64>() as usize).checked_div(self.top.len())
    }
}

pub fn summarise((tensor, array): (&Tensor, &Array)) -> OutputSummary {
    let top = |item: &[f64]| {
        let mut ranked: Vec<_> = item.iter().copied().enumerate().collect();
        ranked.retain(|it| !it.1.is_nan());
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.truncate(TOP);
        ranked
    };
    let top = match tensor.shape.iter().filter(|&&size| size != 1).collect::<Vec<_>>()[..] {
        [&length @ 1..] => {
            Vec::from_iter(array.values()).chunks(length as usize).map(top).collect()
        }
        _ => Vec::new(),
    };
    OutputSummary {
        name: tensor.name.clone(),
        dtype: array.dtype().into(),
        shape: array.shape().into(),
        range: array.range(),
        nans: Some(array.values().filter(|it| it.is_nan()).count()).filter(|&it| it > 0),
        top,
    }
}

/// The classes' names, one on each line. Blank lines are passed over.
pub fn labels(text: &str) -> Vec<String> {
    text.split(['\n', '\r'])
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .map(String::from)
        .collect()
}
