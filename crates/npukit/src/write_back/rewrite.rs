//! Streams a NEFF into a new one, changing some members on the way.

use neff::read::Member;
use neff::{Header, Identity, Writer};

use crate::output::{OutputFile, Written};
use crate::{Context, Error, Format, Source};

/// `edit` adds to the writer whatever each member becomes.
pub fn rewrite(
    source: &Source,
    header: Header,
    compress: bool,
    output: OutputFile,
    context: &Context,
    mut edit: impl FnMut(&mut Member<'_>, &mut Writer<OutputFile>) -> Result<(), Error>,
) -> Result<Written, Error> {
    let mut writer = Writer::new(output, header.package_version, compress)?;
    neff::read::members(source.open(context)?, &context.limits.neff(), |member| {
        edit(member, &mut writer)
    })?
    .check()?;
    writer.finish(header, Identity::Derive)?.commit(Format::Neff)
}

pub fn copy(member: &mut Member<'_>, writer: &mut Writer<OutputFile>) -> Result<(), Error> {
    Ok(writer.add(&member.name.clone(), member.size, member)?)
}
