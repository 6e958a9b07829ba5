//! One streaming pass over a NEFF: header, hash and members.
//!
//! ```
//! # let mut writer = neff::Writer::new(std::io::Cursor::new(Vec::new()), 2, true)?;
//! # writer.add_bytes("neff.json", b"{}")?;
//! # let file = writer.finish(neff::Header::default(), neff::Identity::Derive)?.into_inner();
//! let mut names = Vec::new();
//! let container = neff::read::members(&file[..], &neff::Limits::default(), |member| {
//!     names.push(member.name.clone());
//!     Ok::<_, neff::Error>(())
//! })?;
//! container.check()?;
//! assert_eq!(names, ["neff.json"]);
//! # Ok::<(), neff::Error>(())
//! ```

mod archive;
mod inflate;
mod payload;
mod visitor;

use std::io::{self, Read};

use archive::Admit;
pub(crate) use archive::is_plain_path;
pub use archive::{Archive, Member, archive, entries};
use payload::Payload;
use visitor::{Halt, Visitor, visiting};

use crate::digest::{self, Digest};
use crate::{Code, Error, Finding, Header, Limits};

/// What a pass over the container found.
#[derive(Clone, Debug)]
pub struct Container {
    /// The header.
    pub header: Header,
    /// The archive; `None` if it was not read to its end.
    pub archive: Option<Archive>,
    /// Bytes read from the source, those after the payload included.
    pub file_bytes: u64,
    /// In the runtime's order, so that damage comes before what it caused.
    pub findings: Vec<Finding>,
}

impl Container {
    /// Fails with the first error. Until this passes, nothing read from a member can be trusted.
    pub fn check(self) -> Result<Self, Error> {
        match self.findings.iter().find(|finding| finding.is_error()) {
            Some(finding) => Err(finding.clone().into()),
            None => Ok(self),
        }
    }
}

/// Checks the header and the hash, and leaves the archive unread.
pub fn hash_only(mut source: impl Read) -> Result<Container, Error> {
    visiting(|_| Ok(()), |_| pass(&mut source, None))
}

/// Hands each regular member to `visit`, which need not read it to its end.
///
/// A fault in the file ends up in [`Container::findings`], even if it first made `visit` fail.
pub fn members<E: From<Error>>(
    mut source: impl Read,
    limits: &Limits,
    visit: impl FnMut(&mut Member<'_>) -> Result<(), E>,
) -> Result<Container, E> {
    visiting(visit, |visit| pass(&mut source, Some((limits, visit))))
}

/// With no `walk`, the payload is only hashed.
fn pass(
    mut source: &mut dyn Read,
    walk: Option<(&Limits, &mut Visitor<'_>)>,
) -> Result<Container, Halt> {
    let mut bytes = Vec::with_capacity(Header::BYTES);
    source.take(Header::BYTES as u64).read_to_end(&mut bytes)?;
    let header = Header::parse(&bytes)?;
    let Some(digest) = Digest::for_package(header.package_version) else {
        let message = format!("package version {}; 1 and 2 are known", header.package_version);
        return Err(Code::PackageVersion.found(message).at_offset(0).into());
    };

    let mut findings = Vec::new();
    let mut payload = Payload::new(&mut source, header.data_size, digest)?;
    let archive = match walk {
        Some((limits, visit)) => {
            archive::walk(&mut payload, Admit::Members, limits, &mut findings, visit)?
        }
        None => None,
    };
    let file_bytes = header.data_size.saturating_add(Header::BYTES as u64);
    let mut container = Container { header, archive, file_bytes, findings };
    // A refusal by a limit must be quick, so it does not wait for the hash.
    if container.findings.last().is_some_and(Finding::is_limit) {
        return Ok(container);
    }

    let (stored_bytes, computed) = payload.finish()?;
    let trailing = io::copy(&mut source, &mut io::sink())?;
    container.file_bytes = Header::BYTES as u64 + stored_bytes + trailing;
    if let Some(damage) = damage(&container.header, stored_bytes, &computed) {
        // Whatever the archive reader said of damaged bytes is noise.
        if container.archive.is_none() {
            container.findings.clear();
        }
        container.findings.insert(0, damage);
    }
    if trailing > 0 {
        let finding = Code::TrailingData.found(format!("{trailing} bytes follow the payload"));
        container.findings.push(finding.at_offset(container.file_bytes - trailing));
    }
    Ok(container)
}

fn damage(header: &Header, stored_bytes: u64, computed: &[u8]) -> Option<Finding> {
    let expected = header.data_size;
    if stored_bytes < expected || stored_bytes == 0 {
        let code = if stored_bytes == 0 { Code::HeaderTruncated } else { Code::Truncated };
        return Some(code.found(format!(
            "truncated by {} bytes: the header promises {expected} bytes of payload, found {stored_bytes}",
            expected - stored_bytes
        )));
    }
    let algorithm = if header.package_version == 1 { "SHA-256" } else { "MD5" };
    (!digest::matches(&header.hash, computed)).then(|| {
        let stored = hex::encode(&header.hash[..computed.len()]);
        let computed = hex::encode(computed);
        Code::Hash.found(format!(
            "hash mismatch: the header's {algorithm} is {stored}, the payload's is {computed}"
        ))
    })
}
