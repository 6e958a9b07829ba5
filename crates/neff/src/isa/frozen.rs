//! Holds the tables to listings that the first release assembled, so that stored text keeps its bytes.
//!
//! A round trip cannot show a misplaced operand, because `raw=` absorbs whatever a layout misses.
//! In these listings every operand fills its whole field, with a value that no other in its line
//! has. Add lines for what is new, and never change one.

use std::collections::HashSet;

use super::operand::Encoding;
use super::{Isa, events, opcode};

macro_rules! listing {
    ($isa:ident, $name:literal) => {
        Listing {
            isa: Isa::$isa,
            text: include_str!(concat!("../../tests/frozen/", $name, ".asm")),
            hex: include_str!(concat!("../../tests/frozen/", $name, ".hex")),
        }
    };
}

const LISTINGS: [Listing; 4] = [
    listing!(NeuronCore, "neuron-core"),
    listing!(NeuronCoreV4, "neuron-core-v4"),
    listing!(Inf1, "inf1"),
    listing!(ShortSp, "short-sp"),
];

/// Both texts have one line for each slot.
struct Listing {
    isa: Isa,
    text: &'static str,
    hex: &'static str,
}

impl Listing {
    fn program(&self) -> Vec<u8> {
        hex::decode(self.hex.lines().collect::<String>()).unwrap()
    }
}

/// Everything that can be written in an instruction set: mnemonics, operands, values and events.
fn vocabulary(isa: Isa) -> HashSet<String> {
    let mut words = HashSet::new();
    for (byte, row) in (0..=255).zip(isa.table()) {
        let Some(row) = row else { continue };
        words.insert(row.mnemonic.into());
        for previous in [None, Some(opcode::COLLECTIVE_2)] {
            for field in isa.layout(byte, previous) {
                words.insert(format!("{} {}", row.mnemonic, field.name));
                // NeuronCore has every list of names. An operand that is zero is not written.
                if let (Isa::NeuronCore, Encoding::Enum(names)) = (isa, field.encoding) {
                    let written = names.iter().filter(|(value, _)| *value != 0);
                    words.extend(written.map(|(value, name)| format!("{name} = {value}")));
                }
            }
        }
        words.extend(events::forms(isa, byte).iter().map(|&(.., text)| text.into()));
    }
    words
}

/// The part of the [`vocabulary`] that a listing's bytes use.
fn used(listing: &Listing) -> HashSet<String> {
    let mut words = HashSet::new();
    let program = listing.program();
    for instruction in listing.isa.instructions(&program) {
        let mnemonic = instruction.mnemonic();
        let slot = instruction.bytes();
        words.insert(mnemonic.into());
        for field in instruction.layout {
            let bytes = &slot[field.range()];
            if !bytes.contains(&0) {
                words.insert(format!("{mnemonic} {}", field.name));
            }
            if let Encoding::Enum(names) = field.encoding {
                let named = names.iter().filter(|(value, _)| [*value] == bytes);
                words.extend(named.map(|(value, name)| format!("{name} = {value}")));
            }
        }
        let forms = events::forms(listing.isa, slot[0]).iter();
        words.extend(
            forms.filter(|(at, mode, _)| slot[*at] == *mode).map(|&(.., text)| text.into()),
        );
    }
    words
}

#[test]
fn the_text_assembles_to_the_bytes() {
    for listing in &LISTINGS {
        let (_, program) = listing.isa.assemble(listing.text, &[]).unwrap();
        assert_eq!(program.len(), listing.program().len());
        let slots = program.chunks(listing.isa.slot_bytes()).map(hex::encode);
        for ((slot, frozen), line) in slots.zip(listing.hex.lines()).zip(listing.text.lines()) {
            assert_eq!(slot, frozen, "{line}");
        }
    }
}

#[test]
fn the_bytes_disassemble_to_the_text() {
    for listing in &LISTINGS {
        assert!(!listing.text.contains("raw=") && !listing.text.contains(".slot"));
        let program = listing.program();
        for (instruction, line) in listing.isa.instructions(&program).zip(listing.text.lines()) {
            assert_eq!(instruction.to_string(), line);
        }
    }
}

#[test]
fn every_mnemonic_and_operand_is_frozen() {
    for listing in &LISTINGS {
        let mut frozen = used(listing);
        if listing.isa == Isa::NeuronCoreV4 {
            // Its listing has only what it adds.
            frozen.extend(used(&LISTINGS[0]));
        }
        let missing = &vocabulary(listing.isa) - &frozen;
        assert!(missing.is_empty(), "the {:?} listing lacks {missing:?}", listing.isa);
    }
}
