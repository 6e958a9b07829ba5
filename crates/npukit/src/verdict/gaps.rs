//! What a check did not cover, in a few words for the verdict's own line.

use crate::Finding;
use crate::finding::code;

pub const REST: &str = "the rest of the file";

/// The findings that tell of something which was passed over.
const GAPS: &[(&str, &str)] = &[
    ("file.archive-skipped", "an inner archive that is empty or cut off"),
    ("neff.feature-unknown", "features newer than runtime 2.31"),
    ("neff.unknown-type", "variables or queues of an unknown type"),
    ("neff.act-info-missing", "the activation tables"),
    ("neff.program-sp-slots", "the SP program"),
    ("neff.opcode-unknown", "instructions with an unknown opcode"),
    ("npu1.manifest-version", "the tensors"),
    ("npu1.no-manifest", "the tensors and the exact NPU"),
    ("pte.unchecked-data", "the data in its .ptd"),
    ("pte.delegate-alone", "the rest of its program"),
    ("payload.alone", "the weights and the bounds of operations"),
    ("payload.one-part", "the model's other parts"),
    ("vela.one-operator", "whether this is the whole model"),
    ("stream.unchecked", "a part of the commands"),
    ("cpu.application-step", "the steps that are left to the application"),
];

pub fn of_finding(finding: &Finding) -> Option<&'static str> {
    let has_cut_the_check_short = finding.is_damage() || finding.code.starts_with("limit.");
    if finding.allowed && has_cut_the_check_short {
        return Some(REST);
    }
    if finding.is(code::IMAGE_MISALIGNED) && !finding.is_error() && !finding.allowed {
        return Some("its alignment once it is loaded");
    }
    GAPS.iter().find(|(code, _)| *code == finding.code).map(|&(_, gap)| gap)
}

#[test]
fn each_gap_has_a_code_that_is_no_error() {
    for (code, _) in GAPS {
        let known = crate::finding_codes().find(|known| known.code == *code);
        assert!(known.is_some_and(|known| known.severity < crate::Severity::Error), "{code}");
    }
}
