use std::collections::{BTreeMap, HashSet};
use std::io::{self, BufWriter, Read, Write};

use neff::read::Member;

use crate::output::OutputFolder;
use crate::unpacked::description;
use crate::unpacked::header_file::{self, Digests, HeaderFile};
use crate::{Context, Error, text};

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
    let mut files = MemberFiles::default();
    // A name that cannot be written may be damage, which only the hash can tell.
    let mut refusal = None;
    let container = neff::read::members(file, &context.limits.neff(), |member| {
        members.push(member.name.clone());
        let file = files.claim(&member.name);
        match write_member(member, &file, folder, &mut digests) {
            Err(error @ Error::Refused(_)) => _ = refusal.get_or_insert(error),
            written => written?,
        }
        Ok::<_, Error>(())
    })?;
    let container = container.check()?;
    if let Some(refusal) = refusal {
        return Err(refusal);
    }

    let compressed = container.archive.is_some_and(|archive| archive.compressed);
    let mut header_file = HeaderFile::new(&container.header, compressed);
    header_file.content = digests.seal(&container.header);
    header_file.texts = digests.of_texts();
    header_file.members = members;
    header_file.files = files.renamed;
    Ok(header_file)
}

/// Gives each member a path of its own, with nothing in it that a terminal would obey.
#[derive(Default)]
struct MemberFiles {
    taken: HashSet<String>,
    /// The path of each member for which that is not its name.
    renamed: BTreeMap<String, String>,
}

impl MemberFiles {
    fn claim(&mut self, member: &str) -> String {
        let mut path = member.replace(text::is_obeyed, "_");
        while !self.taken.insert(path.clone()) {
            path = format!("{path}-{}", self.renamed.len() + 1);
        }
        if path != member {
            self.renamed.insert(member.into(), path.clone());
        }
        path
    }
}

/// Writes a member as the file `path` of the folder.
pub fn write_member(
    member: &mut Member<'_>,
    path: &str,
    folder: &OutputFolder,
    digests: &mut Digests,
) -> Result<(), Error> {
    let name = member.name.clone();
    let capacity = member.size.min(BUFFER_BYTES) as usize;
    folder.add(path, |file| {
        let mut file = BufWriter::with_capacity(capacity, file);
        member.consume(|data| digests.record(&name, data, |data| io::copy(data, &mut file)))?;
        file.flush()
    })
}
