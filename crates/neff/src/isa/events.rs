//! A slot's wait and update: a mode byte and an index each, and after Inf1 one value for both.

use std::fmt::{self, Formatter};
use std::ops::Range;

use super::Isa;
use super::operand::{put, unsigned};

pub const VALUE: Range<usize> = 8..12;

/// The offset of the mode byte, its value, and the text. The first `#` is the index and a second
/// is the value. `$S` is a semaphore, `$E` an event and `$R` a register.
pub type Form = (usize, u8, &'static str);

#[rustfmt::skip]
const NEURON_CORE: &[Form] = &[
    (4, 1, "$S[#]==#"), (4, 2, "$S[#]<#"), (4, 3, "$S[#]<=#"), (4, 4, "$S[#]>#"), (4, 5, "$S[#]>=#"),
    (4, 6, "$E[#]"), (4, 7, "$E[#],clear"), (4, 14, "!$E[#]"), (4, 15, "!$E[#],set"),
    (4, 129, "$S[#]==$R[#]"), (4, 130, "$S[#]<$R[#]"), (4, 131, "$S[#]<=$R[#]"),
    (4, 132, "$S[#]>$R[#]"), (4, 133, "$S[#]>=$R[#]"),
    (6, 1, "$E[#].set@read"), (6, 17, "$E[#].set@complete"),
    (6, 2, "$E[#].clear@read"), (6, 18, "$E[#].clear@complete"),
    (6, 3, "$S[#]++@read"), (6, 19, "$S[#]++@complete"),
    (6, 4, "$S[#]--@read"), (6, 20, "$S[#]--@complete"),
    (6, 5, "$S[#]+=#@read"), (6, 21, "$S[#]+=#@complete"),
    (6, 7, "$S[#]-=#@read"), (6, 23, "$S[#]-=#@complete"),
    (6, 9, "$S[#]=#@read"), (6, 25, "$S[#]=#@complete"),
    (6, 133, "$S[#]+=$R[#]@read"), (6, 149, "$S[#]+=$R[#]@complete"),
    (6, 135, "$S[#]-=$R[#]@read"), (6, 151, "$S[#]-=$R[#]@complete"),
    (6, 137, "$S[#]=$R[#]@read"), (6, 153, "$S[#]=$R[#]@complete"),
];

#[rustfmt::skip]
const INF1: &[Form] = &[
    (4, 1, "$E[#]"), (4, 2, "$E[#],clear"),
    (6, 1, "$E[#].set@read"), (6, 2, "$E[#].set@write"), (6, 3, "$E[#].set@complete"),
];

pub fn forms(isa: Isa, opcode: u8) -> &'static [Form] {
    match isa {
        Isa::Inf1 => INF1,
        _ if isa.has_header(opcode) => NEURON_CORE,
        _ => &[],
    }
}

/// Writes what has a form, and copies the bytes that it stands for into `shown`.
pub fn show(isa: Isa, slot: &[u8], shown: &mut [u8], f: &mut Formatter<'_>) -> fmt::Result {
    for &(at, _, template) in forms(isa, slot[0]).iter().filter(|&&(at, mode, _)| slot[at] == mode)
    {
        shown[at] = slot[at];
        let mut parts = template.split('#');
        let mut places = [at + 1..at + 2, VALUE].into_iter();
        write!(f, " {}", parts.next().unwrap_or_default())?;
        for (part, place) in parts.zip(&mut places) {
            write!(f, "{}{part}", unsigned(&slot[place.clone()]))?;
            shown[place.clone()].copy_from_slice(&slot[place]);
        }
    }
    Ok(())
}

/// `has_value` says whether the wait or the update has set the value that they share.
pub fn parse(
    isa: Isa,
    token: &str,
    slot: &mut [u8],
    has_value: &mut bool,
) -> Result<(), &'static str> {
    let pieces = || token.split(|c: char| c.is_ascii_digit()).filter(|piece| !piece.is_empty());
    let ending = if token.ends_with(|c: char| c.is_ascii_digit()) { "#" } else { "" };
    let template = pieces().collect::<Vec<_>>().join("#") + ending;
    let form = forms(isa, slot[0]).iter().find(|(.., text)| text.eq_ignore_ascii_case(&template));
    let &(at, mode, _) = form.ok_or(
        "not a wait or update of this instruction; they look like $S[3]>=1 and $S[4]++@complete",
    )?;
    if std::mem::replace(&mut slot[at], mode) != 0 {
        return Err("an instruction has one wait and one update");
    }
    let mut numbers =
        token.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let store = |digits: &str, bytes: &mut [u8]| put(digits.parse().ok()?, false, bytes);
    numbers
        .next()
        .and_then(|index| store(index, &mut slot[at + 1..at + 2]))
        .ok_or("the index is over 255")?;
    if let Some(value) = numbers.next() {
        let before = unsigned(&slot[VALUE]);
        store(value, &mut slot[VALUE]).ok_or("the value is over 32 bits")?;
        if std::mem::replace(has_value, true) && before != unsigned(&slot[VALUE]) {
            return Err(
                "the instruction has one value field for its wait and its update, so both must use the same value",
            );
        }
    }
    Ok(())
}
