//! The options that a check passed over.

use crate::finding::code;
use crate::{Depth, Finding, Format, VerifyOptions};

pub fn notes(format: Format, options: &VerifyOptions) -> impl Iterator<Item = Finding> + use<> {
    let VerifyOptions { depth, target, sram, runtime_features, allow_legacy, metaneff, .. } =
        options;
    let (is_ethos, is_neff) = (format.is_ethos(), format == Format::Neff);
    let (in_table, in_full) = (*depth >= Depth::Container, *depth == Depth::Full);
    let has_target = is_ethos || is_neff || format == Format::Library;
    // What it is, whether it is given, whether it is for this format, and whether the check gets to it.
    let rows = [
        ("the target", target.is_some(), has_target, if is_neff { in_full } else { in_table }),
        ("the size of SRAM", sram.is_some(), is_ethos, in_table),
        ("allowing CPU operators", options.allow_cpu, is_ethos, true),
        ("the runtime's feature mask", runtime_features.is_some(), is_neff, true),
        ("allowing legacy NEFFs", *allow_legacy, is_neff, in_full),
        ("proving", options.prove, is_neff, in_full),
        ("the metaneff", metaneff.is_some(), is_neff, in_full),
    ];
    rows.into_iter().filter_map(move |row| match row {
        (what, true, false, _) => Some(Finding::unused(what, format)),
        (what, true, true, false) => Some(
            code::OPTION_UNUSED.found(format!("{what} had no effect: the check stops before it")),
        ),
        _ => None,
    })
}
