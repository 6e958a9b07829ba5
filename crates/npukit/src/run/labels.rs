//! Text files that list classes, as people type and export them.

use crate::text::decode;
use crate::{Context, Error, Source, Usage};

/// The lines that are not blank, trimmed, each with its number.
#[cfg(feature = "host")]
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r')).map(str::trim);
    (1..).zip(lines).filter(|(_, line)| !bare(line).is_empty())
}

/// A value without the quotes and the empty cells that a spreadsheet puts around it.
pub fn bare(text: &str) -> &str {
    let text =
        text.trim_matches(|character: char| ",;".contains(character) || character.is_whitespace());
    let unquoted = |quote| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner: &&str| !inner.contains(quote))
    };
    unquoted('"').or(unquoted('\'')).map_or(text, str::trim)
}

/// The [`names`] in a file. It fails unless there are as many as one of the `class_counts`: with one
/// too many or too few, every class could get its neighbour's name.
pub fn read(
    file: &Source,
    class_counts: &[usize],
    context: &Context,
) -> Result<Vec<String>, Error> {
    let names = names(&decode(&file.read(context)?), class_counts);
    match class_counts.first() {
        _ if class_counts.contains(&names.len()) => Ok(names),
        Some(&classes) => Err(Usage::LabelCount { labels: names.len(), classes }.into()),
        None => Err(Usage::LabelsWithoutClasses.into()),
    }
}

/// The classes' names, one on each line. A line that starts with `#` is a comment, unless it takes
/// all lines to give one of the `class_counts`: a model that reads text may have `#` as a class.
fn names(text: &str, class_counts: &[usize]) -> Vec<String> {
    let typed =
        Vec::from_iter(text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()));
    let is_whole = class_counts.contains(&typed.len());
    let names = typed.into_iter().filter_map(|line| match bare(line) {
        "" => is_whole.then_some(line),
        name => (is_whole || !name.starts_with('#')).then_some(name),
    });
    names.map(String::from).collect()
}

#[test]
fn a_sign_is_a_name_only_if_the_model_needs_it() {
    let text = "# signs\r\n\"a, b\",\r\n\r\n,\r\nc";
    assert_eq!(names(text, &[2]), ["a, b", "c"]);
    assert_eq!(names(text, &[4]), ["# signs", "a, b", ",", "c"]);
}
