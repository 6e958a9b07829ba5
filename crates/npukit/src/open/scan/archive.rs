//! Walks gzip and tar wrappers, and judges every kind of archive.

use std::collections::HashSet;
use std::io::{self, Read};

use base::Workers;
use base::gzip::Gunzip;

use super::layer::{Damage, Layer};
use super::{Nesting, Walk};
use crate::Error;
use crate::finding::code;
use crate::open::format::Content;
use crate::open::opened::Opened;

/// Each level of nesting takes stack, so no limit may allow more.
const DEEPEST: u64 = 100;

impl Walk<'_> {
    /// Visits what an archive holds.
    pub(super) fn archive(&mut self, file: &mut Opened<'_>, nesting: Nesting) -> Result<(), Error> {
        let nesting = nesting.open(file.content);
        let limit = self.context.limits.nesting.min(DEEPEST);
        if nesting.archives > limit {
            return Err(code::LIMIT_NESTING
                .found(format!("archives are nested past the limit of {limit}"))
                .into());
        }
        let mark = self.mark();
        self.first_entry = None;
        let may_be_copied = nesting.is_entry
            && self.purpose.copies_entries()
            && !self.selection.touches(&file.path);
        let damage = match file.content {
            Content::Zip => self.zip(file, nesting),
            Content::Gzip => self.gzip(file, nesting),
            _ => self.tar(file, nesting),
        };
        match damage? {
            None => {}
            Some(Damage::CutOff(cause)) if nesting.is_entry => self.set_aside(file, cause, mark),
            Some(Damage::Corrupt(cause)) if may_be_copied => {
                self.answers.truncate(mark.answers);
                self.warn(code::COPIED.found(format!("it is damaged: {cause}")), &file.path);
            }
            Some(Damage::CutOff(cause)) => self.refuse_as_truncated(&file.path, &cause),
            Some(Damage::Corrupt(cause)) => self.refuse(
                &file.path,
                code::ARCHIVE.found(format!("the archive is damaged: {cause}")),
            ),
        }
        Ok(())
    }

    /// Visits decompressed data, and reads it to its end so that its checksum is tested.
    pub(super) fn inflated(
        &mut self,
        path: String,
        data: impl Read,
        nesting: Nesting,
    ) -> Result<Option<Damage>, Error> {
        let expansion = self.expansion;
        let context = self.context;
        let mut layer = Layer::new(data, |count| {
            context.check().and_then(|()| expansion.add_inflated(count, context.limits.expansion))
        });
        let known = self.answers.len();
        let visited =
            Opened::new(path, &mut layer).and_then(|mut file| self.visit(&mut file, nesting));
        if visited.is_ok() {
            io::copy(&mut layer, &mut io::sink())?;
        }
        // Data that a limit stopped looks truncated from inside, which would be the wrong reason.
        let damage = layer.finish().inspect_err(|_| self.answers.truncate(known))?;
        visited.map(|()| damage)
    }

    fn gzip(&mut self, file: &mut Opened<'_>, nesting: Nesting) -> Result<Option<Damage>, Error> {
        let path = file.path.clone();
        let known = self.answers.len();
        let mut gunzip = Gunzip::new(file, Workers::INLINE);
        let damage = self.inflated(path.clone(), &mut gunzip, nesting)?;
        if damage.is_some() {
            // The tar inside has the same name, and has complained of the same damage.
            let inner = self.answers.split_off(known).into_iter();
            self.answers.extend(
                inner.filter(|answer| {
                    answer.as_ref().err().is_none_or(|verdict| verdict.path != path)
                }),
            );
            return Ok(damage);
        }
        // Tapes and block devices pad with zeros. Anything else may be a member that lost its
        // magic.
        let padding = gunzip.padding()?;
        let cause =
            || format!("the {} bytes after the gzip stream are not all zero", padding.bytes);
        Ok(padding.has_data.then(cause).map(Damage::Corrupt))
    }

    fn tar(&mut self, file: &mut Opened<'_>, nesting: Nesting) -> Result<Option<Damage>, Error> {
        let path = file.path.clone();
        let mark = self.mark();
        let mut names = HashSet::new();
        let mut first = None;
        // Any name will do, since no entry is written under its own.
        let fault = neff::read::entries(file, &self.context.limits.neff(), |entry, is_sparse| {
            names.insert(entry.name.clone());
            first.get_or_insert_with(|| entry.name.clone());
            let name = format!("{path}!{}", entry.name);
            self.at(entry.position, |walk| {
                if is_sparse {
                    walk.inflated(name, entry, nesting.entry()).map(drop)
                } else {
                    walk.visit(&mut Opened::new(name, entry)?, nesting.entry())
                }
            })
        })?;
        self.find_copies(mark, &names);
        self.first_entry = first;
        match fault {
            Some(fault) if fault.is_limit() => Err(fault.into()),
            fault => Ok(fault.map(|fault| Damage::CutOff(fault.message))),
        }
    }
}
