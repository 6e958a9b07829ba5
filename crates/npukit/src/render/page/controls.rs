//! Advice for a reader of the viewer, who has its controls and no flags.

use crate::render::Hint;

/// What advice says, and what the viewer says in its place.
const REWORDINGS: [(&str, &str); 17] = [
    ("pass --allow-cpu to `verify` and `pack`", "tick “Allow CPU operators”"),
    ("--pixels converts", "ticking “Bytes are pixel values” converts"),
    ("Give those inputs with -i or --weights", "drop those inputs, or a file of weights"),
    ("with that --target", "for that target"),
    ("with --sram", "and the size of your SRAM"),
    (": `npukit pack MODEL.tflite --target TARGET -o MODEL.npub`", ", with `npukit pack` or Vela"),
    ("`npukit info` lists the inputs", "“Inputs and outputs” lists the inputs"),
    ("`npukit info` gives", "“Inputs and outputs” gives"),
    ("`npukit info` lists the steps", "“Steps” lists them"),
    ("`npukit info` shows the parts", "“Device memory” shows the parts"),
    ("`npukit disasm` shows", "“Disassembly” shows"),
    ("`npukit disasm --stats` counts", "“Engines” counts"),
    ("`npukit profile` says", "“Time” says"),
    ("`npukit verify` says", "“Verdict” says"),
    ("`npukit diff` shows", "“Compare” shows"),
    ("`npukit run`", "“Run”"),
    ("`npukit pack` removes", "“Download .npub” removes"),
];
const RAISING_A_LIMIT: &str = "raise --max-";
/// What shows that a sentence's flag is for another program.
const OTHER_PROGRAMS: [&str; 6] = [
    "Vela's --",
    "compiler's --",
    "--optimise",
    "--output-format",
    "--retry_failed_compilation",
    "--separate-io-regions",
];

/// A sentence about a flag that has no control is left out.
pub fn advice(text: &str) -> String {
    if text.contains(RAISING_A_LIMIT) {
        return "If you trust the file, use the npukit command, whose limits can be raised.".into();
    }
    let text = REWORDINGS.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
    let is_of_use = |sentence: &&str| {
        !sentence.contains("--") || OTHER_PROGRAMS.iter().any(|sign| sentence.contains(sign))
    };
    let mut advice = String::new();
    for sentence in text.split_inclusive(". ").filter(is_of_use) {
        let mut letters = sentence.chars();
        advice.extend(
            letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters),
        );
    }
    advice.trim_end().into()
}

/// A row's last cell, with the control that its hint stands for.
pub fn hinted(text: &str, hint: Hint) -> String {
    match hint {
        Hint::MayBePixels => format!("{text}; tick “Bytes are pixel values” if they are"),
        Hint::DefaultSystem => {
            format!("{}; choose a board as the target)", text.trim_end_matches(')'))
        }
        _ => text.into(),
    }
}

#[test]
fn no_advice_names_a_flag_of_npukit() {
    let all = Vec::from_iter(crate::finding_codes().map(|code| code.advice));
    for (old, _) in REWORDINGS {
        assert!(all.iter().any(|text| text.contains(old)), "nothing says {old}");
    }
    assert_eq!(
        advice(crate::finding::code::RUN_FAULT.advice),
        "Check the inputs that are indices."
    );
    for text in all.into_iter().map(advice) {
        let flags = ["--allow", "--max-", "--pixels", "--sram", "--trace", "--expect"];
        assert!(!flags.iter().any(|flag| text.contains(flag)), "{text}");
    }
}
