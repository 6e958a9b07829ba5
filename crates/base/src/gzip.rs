//! Reads gzip: any number of members, and then padding.

use std::io::{self, BufRead, ErrorKind, Read};

use flate2::{Decompress, FlushDecompress, Status};

/// What a gzip member starts with.
pub const MAGIC: [u8; 2] = [0x1F, 0x8B];
const WINDOW_BITS: u8 = 15;
/// Small files may expand by any ratio.
const FREE_BYTES: u64 = 16 << 20;

/// Inflates a gzip stream. One that is cut short ends in [`ErrorKind::UnexpectedEof`].
pub struct Gunzip<R> {
    source: R,
    /// `None` once the last member has ended.
    member: Option<Decompress>,
    /// Held back until the bytes that came before it have been delivered.
    fault: Option<io::Error>,
    bytes_in: u64,
}

/// What follows the last member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Padding {
    /// Its length.
    pub bytes: u64,
    /// Whether any byte of it is not zero.
    pub has_data: bool,
}

impl<R: BufRead> Gunzip<R> {
    /// `source` is at the first byte of a member.
    pub fn new(source: R) -> Self {
        Self { source, member: Some(Decompress::new_gzip(WINDOW_BITS)), fault: None, bytes_in: 0 }
    }

    /// The compressed bytes taken so far.
    pub fn bytes_in(&self) -> u64 {
        self.bytes_in
    }

    /// Reads what is left of the source once the stream has ended.
    pub fn padding(mut self) -> io::Result<Padding> {
        let mut padding = Padding::default();
        loop {
            let rest = self.source.fill_buf()?;
            let count = rest.len();
            if count == 0 {
                return Ok(padding);
            }
            padding.has_data |= rest.iter().any(|&byte| byte != 0);
            padding.bytes += count as u64;
            self.source.consume(count);
        }
    }
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.member.as_mut().filter(|_| !buffer.is_empty()) {
            self.fault.take().map_or(Ok(()), Err)?;
            let before = (member.total_in(), member.total_out());
            let status = member.decompress(self.source.fill_buf()?, buffer, FlushDecompress::None);
            let (taken, made) = (member.total_in() - before.0, member.total_out() - before.1);
            self.source.consume(taken as usize);
            self.bytes_in += taken;
            match status {
                Err(error) => self.fault = Some(error.into()),
                Ok(Status::StreamEnd) => {
                    let next = self.source.fill_buf()?;
                    let is_member = next.starts_with(&MAGIC) || next == &MAGIC[..1];
                    self.member = is_member.then(|| Decompress::new_gzip(WINDOW_BITS));
                }
                Ok(_) if taken + made == 0 => {
                    let message = "the gzip stream is cut short";
                    return Err(io::Error::new(ErrorKind::UnexpectedEof, message));
                }
                Ok(_) => {}
            }
            if made > 0 {
                return Ok(made as usize);
            }
        }
        Ok(0)
    }
}

/// Fails, with the figures, once `stored` bytes have inflated by more than `limit` to 1.
pub fn check_expansion(stored: u64, inflated: u64, limit: u64) -> Result<(), String> {
    if inflated <= stored.saturating_mul(limit).saturating_add(FREE_BYTES) {
        return Ok(());
    }
    Err(format!(
        "{stored} stored bytes inflate to {inflated}, past the expansion limit of {limit} to 1"
    ))
}

#[test]
fn members_are_joined_and_a_fault_comes_after_the_data() {
    let mut member = Vec::new();
    let mut encoder = flate2::read::GzEncoder::new(&b"abc"[..], flate2::Compression::fast());
    encoder.read_to_end(&mut member).unwrap();

    let padded = [&member[..], &member, &[0; 5]].concat();
    let mut gunzip = Gunzip::new(&padded[..]);
    assert_eq!(io::read_to_string(&mut gunzip).unwrap(), "abcabc");
    assert_eq!(gunzip.padding().unwrap(), Padding { bytes: 5, has_data: false });

    let checksum = member.len() - 8;
    member[checksum] ^= 1;
    let mut data = Vec::new();
    assert!(Gunzip::new(&member[..]).read_to_end(&mut data).is_err() && data == b"abc");
}
