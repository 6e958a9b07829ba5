//! The walk over a tar archive, compressed or not.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};

use base::Workers;
use base::gzip::Padding;
use tar::EntryType;

use super::inflate::Inflate;
use super::visitor::{Halt, Visitor, visiting};
use crate::{Code, Error, Finding, Limits};

const BUFFER_BYTES: usize = 64 << 10;
/// The `tar` crate holds long names and PAX records in memory, whatever size they claim.
const MAX_ENTRY_HEADER_BYTES: u64 = 1 << 20;
const MAX_NAME_BYTES: usize = 4096;
/// A long name counts as one member for each this many bytes, so the limit bounds memory too.
const NAME_BYTES_PER_MEMBER: usize = 128;
/// A mask or a tensor of zeros shrinks as far as DEFLATE goes, like a bomb. Constants are never held
/// unasked, so this many bytes of them do not count as expansion: a float32 mask for 16,384 tokens,
/// twice over.
const EXEMPT_CONSTANT_BYTES: u64 = 2 << 30;

/// An archive that was read to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Archive {
    /// Whether it is gzip-compressed.
    pub compressed: bool,
    /// The length of the tar stream.
    pub tar_bytes: u64,
    /// Bytes between the end of the gzip stream and the end of the payload.
    pub padding_bytes: u64,
}

/// A regular file in the archive, positioned at its first byte.
pub struct Member<'a> {
    /// A plain relative path with `/` separators: never absolute, and with no `..`.
    pub name: String,
    /// Its length.
    pub size: u64,
    /// Where its header is in the tar stream.
    pub position: u64,
    is_sparse: bool,
    data: &'a mut dyn Read,
    remaining: u64,
    fault: Option<io::Error>,
}

impl Member<'_> {
    /// Has `consume` read the member, on another thread if it is large, while this one inflates.
    pub fn consume<T: Send>(
        &mut self,
        consume: impl FnOnce(&mut dyn Read) -> io::Result<T> + Send,
    ) -> io::Result<T> {
        Workers::for_bytes(self.remaining).relay(self, consume)
    }
}

impl Read for Member<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let fault = match self.data.read(buffer) {
            Ok(0) if self.remaining > 0 && !buffer.is_empty() => io::Error::other(format!(
                "the archive ends {} bytes before the end of {}",
                self.remaining, self.name
            )),
            Ok(count) => {
                self.remaining -= count as u64;
                return Ok(count);
            }
            Err(fault) => fault,
        };
        let copy = io::Error::other(fault.to_string());
        self.fault.get_or_insert(fault);
        Err(copy)
    }
}

/// Hands each regular member of a bare `.tar` or `.tar.gz` to `visit`. Returns what was wrong.
pub fn archive<E: From<Error>>(
    mut source: impl Read,
    limits: &Limits,
    visit: impl FnMut(&mut Member<'_>) -> Result<(), E>,
) -> Result<Vec<Finding>, E> {
    let (_, findings) =
        visiting(visit, |visit| walk_bare(&mut source, Admit::Members, limits, visit))?;
    Ok(findings)
}

/// Like [`archive`], but hands over each entry that has data, under whatever name it has: such a
/// name is fit to show, and never to write under. `visit` is also told whether the entry is sparse,
/// in which case nothing bounds its length. Returns what ended the walk early.
pub fn entries<E: From<Error>>(
    mut source: impl Read,
    limits: &Limits,
    mut visit: impl FnMut(&mut Member<'_>, bool) -> Result<(), E>,
) -> Result<Option<Finding>, E> {
    let visit = |entry: &mut Member<'_>| visit(entry, entry.is_sparse);
    let (archive, mut findings) =
        visiting(visit, |visit| walk_bare(&mut source, Admit::Data, limits, visit))?;
    Ok(if archive.is_none() { findings.pop() } else { None })
}

fn walk_bare(
    source: &mut dyn Read,
    admit: Admit,
    limits: &Limits,
    visit: &mut Visitor<'_>,
) -> Result<(Option<Archive>, Vec<Finding>), Halt> {
    let mut findings = Vec::new();
    let mut source = BufReader::with_capacity(BUFFER_BYTES, source);
    let archive = walk(&mut source, admit, limits, &mut findings, visit)?;
    Ok((archive, findings))
}

/// Which entries a walk visits.
#[derive(Clone, Copy)]
pub(super) enum Admit {
    /// Those that a NEFF may have. Any other is a finding.
    Members,
    /// All that can hold data.
    Data,
}

/// Why the walk ended early.
enum Stop {
    Archive(io::Error),
    Visitor,
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Archive(error)
    }
}

/// `None` if the archive could not be read to its end. The last of the `findings` then says why.
pub(super) fn walk(
    stored: &mut dyn BufRead,
    admit: Admit,
    limits: &Limits,
    findings: &mut Vec<Finding>,
    visit: &mut Visitor<'_>,
) -> Result<Option<Archive>, Halt> {
    match try_walk(stored, admit, limits, findings, visit) {
        Ok(archive) => Ok(Some(archive)),
        Err(Stop::Visitor) => Err(Halt::Visitor),
        Err(Stop::Archive(error)) => {
            findings.push(error.downcast().unwrap_or_else(|error| {
                Code::Archive.found(format!("the archive cannot be read: {error}"))
            }));
            Ok(None)
        }
    }
}

fn try_walk(
    stored: &mut dyn BufRead,
    admit: Admit,
    limits: &Limits,
    findings: &mut Vec<Finding>,
    visit: &mut Visitor<'_>,
) -> Result<Archive, Stop> {
    let exempt_bytes = Cell::new(0);
    let inflate = Inflate::new(stored, limits.expansion, &exempt_bytes)?;
    let mut plain = BufReader::with_capacity(BUFFER_BYTES, inflate);
    let allowance = Cell::new(0);
    let mut tar = tar::Archive::new(Rationed { source: &mut plain, allowance: &allowance });
    let mut entries = tar.entries()?;
    let mut names = HashSet::new();
    let mut count = 0;
    let mut scratch = vec![0; 4 * BUFFER_BYTES];
    loop {
        allowance.set(MAX_ENTRY_HEADER_BYTES);
        let Some(mut entry) = entries.next().transpose()? else { break };
        allowance.set(u64::MAX);

        let path = entry.path_bytes();
        count += 1 + (path.len().min(MAX_NAME_BYTES) / NAME_BYTES_PER_MEMBER) as u64;
        if count > limits.members {
            let message = format!("the archive is past the limit of {} members", limits.members);
            return Err(io::Error::other(Code::LimitMembers.found(message)).into());
        }
        let kind = entry.header().entry_type();
        let size = entry.size();
        let name = match admit {
            Admit::Members => member_name(&path, kind, &mut names),
            Admit::Data => Ok(data_name(&path, kind, size)),
        };
        let name = match name {
            Ok(Some(name)) => name,
            Ok(None) => continue,
            Err(finding) => {
                findings.push(finding);
                continue;
            }
        };
        let is_sparse = kind.is_gnu_sparse();
        let position = entry.raw_header_position();
        let mut start = Vec::new();
        if name.ends_with(".npy") {
            entry.by_ref().take(npy::MAGIC.len() as u64).read_to_end(&mut start)?;
        }
        if start == npy::MAGIC {
            exempt_bytes.update(|bytes| bytes.saturating_add(size).min(EXEMPT_CONSTANT_BYTES));
        }
        let mut member = Member {
            name,
            size,
            position,
            is_sparse,
            data: &mut start.as_slice().chain(&mut entry),
            remaining: size,
            fault: None,
        };
        let visited = visit(&mut member);
        while visited.is_continue()
            && member.fault.is_none()
            && member.read(&mut scratch).is_ok_and(|n| n > 0)
        {}
        if let Some(fault) = member.fault {
            return Err(Stop::Archive(fault));
        }
        if visited.is_break() {
            return Err(Stop::Visitor);
        }
    }

    // Reading on to the end checks the gzip trailer.
    io::copy(&mut plain, &mut io::sink())?;
    let inflate = plain.into_inner();
    let compressed = inflate.is_compressed();
    let tar_bytes = inflate.bytes_out();
    let Padding { bytes: padding_bytes, has_data } = inflate.padding()?;
    if has_data {
        let message = format!("the {padding_bytes} bytes after the gzip stream are not all zero");
        findings.push(Code::TrailingData.found(message));
    }
    Ok(Archive { compressed, tar_bytes, padding_bytes })
}

/// The name under which an entry is a member; `None` for one that holds no data, like a folder.
fn member_name(
    path: &[u8],
    kind: EntryType,
    names: &mut HashSet<String>,
) -> Result<Option<String>, Finding> {
    if kind.is_dir() || kind.is_pax_global_extensions() || path.ends_with(b"/") && kind.is_file() {
        return Ok(None);
    }
    let shown = shown(path);
    let refuse = |code: Code, message: &str| Err(code.found(message).in_member(&shown));
    let name = str::from_utf8(path).unwrap_or_default().trim_start_matches("./");
    if path.starts_with(b"/") || shown.split(['/', '\\']).any(|part| part == "..") {
        return refuse(Code::MemberPath, "this member would land outside the output folder");
    }
    if name.len() > MAX_NAME_BYTES || !is_plain_path(name) {
        return refuse(Code::MemberPath, "this name is not a plain UTF-8 path");
    }
    if kind.is_symlink() || kind.is_hard_link() {
        return refuse(Code::MemberLink, "this member is a link");
    }
    if !kind.is_file() && !kind.is_contiguous() {
        return refuse(Code::MemberLink, "this member is not a regular file");
    }
    if !names.insert(name.into()) {
        return refuse(Code::MemberDuplicate, "this name appears twice");
    }
    Ok(Some(name.into()))
}

/// The name of an entry that has data, or that is an empty file.
fn data_name(path: &[u8], kind: EntryType, size: u64) -> Option<String> {
    let is_data = (size > 0 || kind.is_file()) && !kind.is_pax_global_extensions();
    is_data.then(|| shown(path).trim_start_matches("./").into())
}

fn shown(path: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(path.get(..MAX_NAME_BYTES).unwrap_or(path))
}

pub(crate) fn is_plain_path(name: &str) -> bool {
    let special = |part| matches!(part, "" | "." | "..");
    !name.contains('\0')
        && !name.split('/').any(special)
        && !name.split('\\').any(|part| part == "..")
}

/// A reader that fails once it has given its allowance.
struct Rationed<'a, R> {
    source: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance
            .set(left.ok_or_else(|| io::Error::other("an entry has over 1 MiB of headers"))?);
        Ok(count)
    }
}
