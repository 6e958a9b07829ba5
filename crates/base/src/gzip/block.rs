//! The header of a deflate block. Its faults have zlib's words, and come in zlib's order.

use super::bits::Bits;
use super::codes::{END_OF_BLOCK, HuffmanCode};

/// The symbols of the code in which a header gives lengths, as it lists them.
const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

pub fn stored_length(bits: &mut Bits<'_>) -> Result<usize, &'static str> {
    bits.position = bits.position.next_multiple_of(8);
    let length = bits.take(16);
    let inverse = bits.take(16);
    (length ^ inverse == 0xFFFF).then_some(length).ok_or("invalid stored block lengths")
}

pub fn fixed_codes() -> [HuffmanCode; 2] {
    let literals = [&[8; 144][..], &[9; 112], &[7; 24], &[8; 8]].concat();
    [&literals[..], &[5; 32]]
        .map(|lengths| HuffmanCode::new(lengths, false).unwrap_or(HuffmanCode::EMPTY))
}

pub fn dynamic_codes(bits: &mut Bits<'_>) -> Result<[HuffmanCode; 2], &'static str> {
    let literals = 257 + bits.take(5);
    let distances = 1 + bits.take(5);
    let listed = 4 + bits.take(4);
    if literals > 286 || distances > 30 {
        return Err("too many length or distance symbols");
    }
    let mut own_lengths = [0; ORDER.len()];
    ORDER[..listed].iter().for_each(|&symbol| own_lengths[symbol] = bits.take(3) as u8);
    let code = HuffmanCode::new(&own_lengths, false).ok_or("invalid code lengths set")?;

    let lengths = &mut [0; 286 + 30][..literals + distances];
    let mut known = 0_usize;
    while known < lengths.len() {
        let (length, count) = match code.read(bits).unwrap_or(0) {
            16 => (known.checked_sub(1).map(|last| lengths[last]), 3 + bits.take(2)),
            17 => (Some(0), 3 + bits.take(3)),
            18 => (Some(0), 11 + bits.take(7)),
            length => (Some(length as u8), 1),
        };
        let run = lengths.get_mut(known..known + count).zip(length);
        run.map(|(run, length)| run.fill(length)).ok_or("invalid bit length repeat")?;
        known += count;
    }
    if lengths[END_OF_BLOCK] == 0 {
        return Err("invalid code -- missing end-of-block");
    }
    Ok([
        HuffmanCode::new(&lengths[..literals], true).ok_or("invalid literal/lengths set")?,
        HuffmanCode::new(&lengths[literals..], true).ok_or("invalid distances set")?,
    ])
}

/// The first bit before `end` at which a block with codes of its own could start, but not the last.
pub fn find(bytes: &[u8], end: usize) -> Option<usize> {
    const NOT_LAST_AND_DYNAMIC: u64 = 0b100;
    let at = |position| Bits { bytes, position };
    // Few places get past this, which is far quicker than reading the header.
    let has_complete_code = |position: usize| {
        let lengths = at(position + 17).peek() & ((1 << (3 * (4 + at(position + 13).take(4)))) - 1);
        (0..ORDER.len()).map(|index| 128 >> (lengths >> (3 * index) & 7) & 127).sum::<u32>() == 128
    };
    // A set bit for each of the next 48 places that has the right first three bits.
    let candidates = |first: usize| {
        let ahead = at(first).peek();
        let agrees = |bit: u32| ahead >> bit ^ (NOT_LAST_AND_DYNAMIC >> bit & 1).wrapping_sub(1);
        let places = agrees(0) & agrees(1) & agrees(2) & ((1 << 48) - 1);
        let each = std::iter::successors(Some(places), |left| Some(left & left.wrapping_sub(1)));
        each.take_while(|&left| left != 0).map(move |left| first + left.trailing_zeros() as usize)
    };
    let mut places = (0..end).step_by(48).flat_map(candidates);
    places
        .find(|&bit| bit < end && has_complete_code(bit) && dynamic_codes(&mut at(bit + 3)).is_ok())
}
