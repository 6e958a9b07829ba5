use std::io::{self, BufWriter, Read, Write};

use neff::read::Member;

use crate::host::description;
use crate::host::header_file::{self, Digests, HeaderFile};
use crate::host::output::OutputFolder;
use crate::{Context, Error};

/// Linux caches longer writes in large blocks of memory, which a virtual machine must first fetch
/// from its host. With 256 KiB, unpacking weights took a quarter longer.
const BUFFER_BYTES: u64 = 32 << 10;

pub fn unpack(
    file: impl Read,
    folder: OutputFolder,
    context: &Context,
) -> Result<OutputFolder, Error> {
    description::write(&folder, header_file::NAME, &write_members(file, &folder, context)?)?;
    Ok(folder)
}

/// Writes every member, and returns what belongs in the header file.
pub fn write_members(
    file: impl Read,
    folder: &OutputFolder,
    context: &Context,
) -> Result<HeaderFile, Error> {
    let mut digests = Digests::default();
    let mut members = Vec::new();
    // A name that cannot be written may be damage, which only the hash can tell.
    let mut refusal = None;
    let container = neff::read::members(file, &context.limits.neff(), |member| {
        members.push(member.name.clone());
        match write_member(member, folder, &mut digests) {
            Err(error @ Error::Refused(_)) => _ = refusal.get_or_insert(error),
            written => written?,
        }
        Ok::<_, Error>(())
    })?;
    let container = container.check()?;
    refusal.map_or(Ok(()), Err)?;

    let compressed = container.archive.is_some_and(|archive| archive.compressed);
    let mut header_file = HeaderFile::new(&container.header, compressed);
    (header_file.content, header_file.members) = (digests.seal(&container.header), members);
    Ok(header_file)
}

pub fn write_member(
    member: &mut Member<'_>,
    folder: &OutputFolder,
    digests: &mut Digests,
) -> Result<(), Error> {
    let (name, capacity) = (member.name.clone(), member.size.min(BUFFER_BYTES) as usize);
    folder.add(&name, |file| {
        let mut file = BufWriter::with_capacity(capacity, file);
        member.consume(|data| digests.record(&name, data, |data| io::copy(data, &mut file)))?;
        file.flush()
    })
}
