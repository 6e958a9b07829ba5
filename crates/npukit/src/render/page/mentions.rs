//! The places in a program that a text mentions.
//!
//! Findings, advice and tables all name a slot or an operation in the same few ways. A user who
//! types one of those into the viewer's search means the same place.

use std::fmt;
use std::ops::Range;

use neff::Engine;

/// A place in a listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mention<'a> {
    /// `sg00 dve slot 12`, or only `dve 12`.
    Slot { core: Option<&'a str>, engine: Engine, slot: usize },
    /// `kernel.py:40`.
    Line(&'a str),
    /// `step 2`.
    Step(usize),
    /// `step 2 operation 3`, or only `operation 3`.
    Operation { step: Option<usize>, number: usize },
}

/// In a form that [`Mention::typed`] takes back.
impl fmt::Display for Mention<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Slot { core: Some(core), engine, slot } => write!(f, "{core} {engine} {slot}"),
            Self::Slot { core: None, engine, slot } => write!(f, "{engine} {slot}"),
            Self::Line(line) => f.write_str(line),
            Self::Step(step) => write!(f, "step {step}"),
            Self::Operation { step: Some(step), number } => {
                write!(f, "step {step} operation {number}")
            }
            Self::Operation { step: None, number } => write!(f, "operation {number}"),
        }
    }
}

impl<'a> Mention<'a> {
    /// The place that a text names, if it says nothing else.
    pub fn typed(text: &'a str) -> Option<Self> {
        let found = find(text, None);
        let mut rest = text.to_owned();
        found.iter().rev().for_each(|(range, _)| rest.replace_range(range.clone(), ""));
        let (_, last) = found.last()?;
        words(&rest).is_empty().then_some(*last)
    }
}

/// Each mention, with where it is in the text. One that names no core or no step has the last that
/// the text has named; `core` is the one before any.
pub fn find<'a>(text: &'a str, mut core: Option<&'a str>) -> Vec<(Range<usize>, Mention<'a>)> {
    let ranges = words(text);
    let words = Vec::from_iter(ranges.iter().map(|range| &text[range.clone()]));
    let mut step = None;
    let mut found = Vec::new();
    for (index, &word) in words.iter().enumerate() {
        if is_core(word) {
            core = Some(word);
        } else if is_line(word) {
            found.push((ranges[index].clone(), Mention::Line(word)));
        }
        let Some(number) = number(word) else { continue };
        let (before, slot_words) = match &words[..index] {
            [before @ .., "slot"] => (before, 1),
            before => (before, 0),
        };
        let (length, mention) = match before {
            [.., "step"] => (1, Mention::Step(*step.insert(number))),
            [.., "operation"] => (1, Mention::Operation { step, number }),
            [earlier @ .., name] => {
                let Some(engine) = Engine::ALL.into_iter().find(|it| it.key() == *name) else {
                    continue;
                };
                let has_core = earlier.last().is_some_and(|word| is_core(word));
                (1 + usize::from(has_core), Mention::Slot { core, engine, slot: number })
            }
            [] => continue,
        };
        found.push((ranges[index - slot_words - length].start..ranges[index].end, mention));
    }
    found
}

/// Without the punctuation around them.
fn words(text: &str) -> Vec<Range<usize>> {
    let mut words = Vec::new();
    let mut start = 0;
    for piece in text.split([' ', '(', ')', ',', ';']) {
        let length = piece.trim_end_matches(['.', ':']).len();
        words.extend((length > 0).then_some(start..start + length));
        start += piece.len() + 1;
    }
    words
}

fn number(word: &str) -> Option<usize> {
    word.parse().ok().filter(|_| !word.starts_with('+'))
}

fn is_core(word: &str) -> bool {
    word.strip_prefix("sg").and_then(number).is_some()
}

fn is_line(word: &str) -> bool {
    word.rsplit_once(':').is_some_and(|(file, line)| file.contains('.') && number(line).is_some())
}

#[test]
fn a_mention_takes_its_core_and_its_step_from_the_text_before_it() {
    fn listed(text: &str) -> Vec<String> {
        let each = find(text, None).into_iter();
        each.map(|(range, mention)| format!("{} = {mention}", &text[range])).collect()
    }
    assert_eq!(
        listed("sg01 act slot 0 (COPY, a/k.py:4) waits for 16 of dve 7. See pool 2x2, and pe 3%"),
        ["sg01 act slot 0 = sg01 act 0", "a/k.py:4 = a/k.py:4", "dve 7 = sg01 dve 7"]
    );
    assert_eq!(
        listed("step 2 (NPU): it overtakes operation 3."),
        ["step 2 = step 2", "operation 3 = step 2 operation 3"]
    );
    for (_, mention) in find("dve 1, sg00 pe slot 2, k.py:3, operation 4, step 5 operation 6", None)
    {
        assert_eq!(Mention::typed(&mention.to_string()), Some(mention));
    }
    assert_eq!(Mention::typed("copy dve 1"), None);
}
