//! How many items a classifier gets right.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::RunOptions;
use super::classes::Classes;
use super::item_files::{ItemFile, ItemFiles};
use crate::finding::code;
use crate::run::labels;
use crate::run::summary::{top_of_rows, vector_length};
use crate::text::count;
use crate::{Array, Context, Error, Finding, Severity, Tensor, Usage};

/// What the model made of one file of a batch.
#[derive(Clone, Debug, Serialize)]
pub struct Classified {
    /// The picture or the array.
    pub path: String,
    /// The index of its largest score, if an output is a vector.
    pub class: Option<usize>,
    /// Its right class, if that is known.
    pub expected: Option<usize>,
}

/// How many items got their right class.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Accuracy {
    /// Those whose class has the largest score. Among equal scores, the lowest class wins.
    pub correct: usize,
    /// Those whose class is among the five largest.
    pub correct_in_top5: usize,
    /// Those whose class is known.
    pub total: usize,
    /// How many classes the model has.
    pub classes: usize,
    /// Each pair of classes that were mistaken for each other, the most frequent first.
    pub confusions: Vec<Confusion>,
    /// The items that are not correct, in order.
    pub misses: Vec<Miss>,
}

/// How often items of one class got another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Confusion {
    /// The right class.
    pub expected: usize,
    /// The model's.
    pub found: usize,
    /// How many items.
    pub count: usize,
}

/// An item that did not get its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Miss {
    /// Its place in the batch, from 0.
    pub item: usize,
    /// The right class.
    pub expected: usize,
    /// The model's, unless all its scores are NaN.
    pub found: Option<usize>,
}

/// Scores a batch as its outputs come.
#[derive(Default)]
pub struct Scorer {
    pub labels: Vec<String>,
    /// The position of the output with the scores, if there is one.
    output: Option<usize>,
    /// For each row of scores; empty if no class is known.
    expected: Vec<Option<usize>>,
    /// For each row so far.
    found: Vec<Option<usize>>,
    accuracy: Accuracy,
    least: Option<f64>,
    warnings: Vec<Finding>,
}

/// What a scorer adds to a run.
#[derive(Default)]
pub struct Score {
    pub labels: Vec<String>,
    pub files: Vec<Classified>,
    pub accuracy: Option<Accuracy>,
    pub findings: Vec<Finding>,
}

impl Scorer {
    /// For so many `runs` of a model with these outputs. The right classes come from the user's
    /// file, or else from the folders in which the `files` lie.
    pub fn new(
        outputs: &[Tensor],
        runs: usize,
        files: Option<&ItemFiles>,
        options: &RunOptions,
        context: &Context,
    ) -> Result<Self, Error> {
        let mut scorer = Self { least: options.min_accuracy, ..Self::default() };
        let mut candidates = candidates(outputs, options.classes.is_some());
        if let Some(file) = &options.labels {
            let counts = Vec::from_iter(candidates.iter().map(|&(_, classes)| classes));
            scorer.labels = labels::read(file, &counts, context)?;
            candidates.retain(|&(_, classes)| classes == scorer.labels.len());
        }

        if let Some(&(output, class_count)) = candidates.first() {
            scorer.output = Some(output);
            scorer.accuracy.classes = class_count;
            let classes = Classes::new(class_count, &scorer.labels);
            let rows =
                runs * (outputs[output].shape.iter().product::<u64>() as usize / class_count);
            let files = files.filter(|files| files.items.len() == rows);
            match (&options.classes, files) {
                (Some(list), _) => {
                    let files = files.map_or(&[][..], |files| &files.items);
                    let expected = classes.read(list, rows, files, context)?;
                    scorer.expected = expected.into_iter().map(Some).collect();
                }
                (None, Some(files)) => scorer.expect_folders(files, &classes),
                (None, None) => {}
            }
        } else if options.classes.is_some() {
            return Err(Usage::ClassesWithoutScores.into());
        }
        if scorer.least.is_some() && scorer.expected.iter().all(Option::is_none) {
            return Err(Usage::AccuracyWithoutClasses.into());
        }
        Ok(scorer)
    }

    fn expect_folders(&mut self, files: &ItemFiles, classes: &Classes) {
        let mut unknown = BTreeSet::new();
        let mut loose = Vec::new();
        for file in &files.items {
            let folder = file.class_folder();
            let class = folder.as_ref().and_then(|name| classes.of_folder(name));
            match folder {
                Some(name) if class.is_none() => _ = unknown.insert(name),
                Some(_) => {}
                None => loose.push(file),
            }
            self.expected.push(class);
        }

        let noun = if files.are_pictures { "picture" } else { "file" };
        if let Some(first) = unknown.first() {
            self.warnings.push(code::RUN_UNCOMPARED.found(format!(
                "{} of the folders, such as {first}, are named after no label or class number, \
                 so their {noun}s do not count towards accuracy",
                unknown.len()
            )));
        }
        if let Some(first) = loose.first()
            && self.expected.iter().any(Option::is_some)
        {
            self.warnings.push(code::RUN_UNCOMPARED.found(format!(
                "accuracy leaves out {} in no class's folder, such as {}",
                count(loose.len() as u64, noun),
                first.path().display()
            )));
        }
    }

    /// Takes the outputs of the next runs.
    pub fn add(&mut self, outputs: &[Array]) {
        let Some(output) = self.output.filter(|_| !self.expected.is_empty()) else { return };
        let accuracy = &mut self.accuracy;
        for top in top_of_rows(&outputs[output], accuracy.classes) {
            let item = self.found.len();
            let found = top.first().map(|&(class, _)| class);
            self.found.push(found);
            let Some(&Some(expected)) = self.expected.get(item) else { continue };
            accuracy.total += 1;
            accuracy.correct_in_top5 +=
                usize::from(top.iter().any(|&(class, _)| class == expected));
            if found == Some(expected) {
                accuracy.correct += 1;
            } else {
                accuracy.misses.push(Miss { item, expected, found });
            }
        }
    }

    /// There is no accuracy if the batch was cut short.
    pub fn finish(self, files: Option<&ItemFiles>) -> Score {
        let Self { labels, expected, found, mut accuracy, least, mut warnings, .. } = self;
        let files = files.map_or(&[][..], |files| &files.items);
        let of_file = |rows: &[Option<usize>], item: usize| {
            rows.get(item).copied().flatten().filter(|_| expected.len() == files.len())
        };
        let classified = |(item, file): (usize, &ItemFile)| Classified {
            path: file.path().display().to_string(),
            class: of_file(&found, item),
            expected: of_file(&expected, item),
        };
        let files = files.iter().enumerate().map(classified).collect();

        accuracy.confusions = confusions(&accuracy.misses);
        let is_whole = accuracy.total > 0 && found.len() == expected.len();
        if let Some(least) = least {
            // A limit that holds for only some of the items has not been checked.
            warnings.iter_mut().for_each(|warning| warning.severity = Severity::Error);
            warnings.extend(shortfall(&accuracy, least).filter(|_| is_whole));
        }
        Score { labels, files, accuracy: is_whole.then_some(accuracy), findings: warnings }
    }
}

/// The position and the number of classes of each output that could have scores: the vectors, and
/// then with `in_rows` the others, by their last axis.
fn candidates(outputs: &[Tensor], in_rows: bool) -> Vec<(usize, usize)> {
    let last_axis = |tensor: &Tensor| {
        let length = *tensor.shape.iter().rfind(|&&size| size != 1)?;
        (in_rows && length > 0).then_some(length as usize)
    };
    let by = |length: &dyn Fn(&Tensor) -> Option<usize>| {
        Vec::from_iter(
            outputs.iter().enumerate().filter_map(|(at, tensor)| Some((at, length(tensor)?))),
        )
    };
    [by(&vector_length), by(&last_axis)].concat()
}

fn confusions(misses: &[Miss]) -> Vec<Confusion> {
    let mut counts = BTreeMap::<_, usize>::new();
    for pair in misses.iter().filter_map(|miss| Some((miss.expected, miss.found?))) {
        *counts.entry(pair).or_default() += 1;
    }
    let pairs =
        counts.into_iter().map(|((expected, found), count)| Confusion { expected, found, count });
    let mut pairs = Vec::from_iter(pairs);
    pairs.sort_by_key(|pair| Reverse(pair.count));
    pairs
}

fn shortfall(&Accuracy { correct, total, .. }: &Accuracy, least: f64) -> Option<Finding> {
    // 0.07 x 100 is a little more than 7 in floating point.
    const ROUNDING: f64 = 1e-6;
    let needed = (least * total as f64 - ROUNDING).ceil() as usize;
    let percent = (100.0 * least) as f32;
    (correct < needed).then(|| {
        let items = count(total as u64, "item");
        code::BUDGET_ACCURACY
            .found(format!("{correct} of {items} are right, and {percent}% takes {needed}"))
    })
}
