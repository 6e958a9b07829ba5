//! Which files of a folder belong to its NEFF. People keep results and secrets in such folders too.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use neff::Model;

use super::entry::{ListedFile, MemberFile, model_of};
use crate::finding::code;
use crate::unpacked::assembly::SUFFIX;
use crate::unpacked::header_file::HeaderFile;
use crate::{Context, Error, Finding, Severity};

/// The note names a folder, rather than each file in it, if there are more than this.
const MAX_NAMED_IN_FOLDER: usize = 8;
/// The note names this many files and folders, and counts the rest.
const MAX_NAMED: usize = 100;
/// Nobody needs to be told what is inside these.
const VERSION_CONTROL: [&str; 3] = [".git", ".hg", ".svn"];

pub struct MemberSelection {
    pub entries: Vec<MemberFile>,
    /// What is not among them, and any doubt about that.
    pub findings: Vec<Finding>,
}

/// Selects the members that the NEFF had, and the files that its manifests name. Without a header
/// file to list those members, it takes the files that are named as compilers name them.
pub fn select(
    candidates: &[ListedFile],
    unpacked: Option<&HeaderFile>,
    output: &Path,
    context: &Context,
) -> Result<MemberSelection, Error> {
    let mut wanted = HashSet::new();
    if let Some(header) = unpacked {
        wanted.extend(header.members.iter().cloned());
        wanted.extend(header.programs.keys().map(|program| format!("{program}{SUFFIX}")));
    }
    let knows_members = !wanted.is_empty();
    let mut unread = Vec::new();
    // The manifests can be large, and a folder that is as `unpack` left it needs none of them.
    if candidates.iter().any(|candidate| !wanted.contains(&candidate.name)) {
        let is_enough = |model: &Model| !knows_members && accounts_for_all(model, candidates);
        let Some(model) = read_manifests(candidates, is_enough, context)? else {
            let entries = candidates.iter().map(ListedFile::to_entry).collect::<Result<_, _>>()?;
            return Ok(MemberSelection { entries, findings: Vec::new() });
        };
        unread.extend(model.findings.iter().filter(|finding| is_unread(finding)).cloned());
        wanted.extend(model.named_members());
        let engines = model.subgraphs.iter().flat_map(|subgraph| &subgraph.engines);
        let programs = engines.flat_map(|engine| &engine.program);
        wanted.extend(programs.map(|program| format!("{program}{SUFFIX}")));
        if !knows_members {
            let names = candidates.iter().map(|candidate| &candidate.name);
            wanted.extend(names.filter(|name| model.is_customary(name)).cloned());
        }
    }

    let mut entries = Vec::new();
    let mut others = Vec::new();
    for candidate in candidates {
        if is_wanted(candidate, &wanted) {
            entries.push(candidate.to_entry()?);
        } else if !candidate.is(output) {
            others.push(candidate.name.as_str());
        }
    }
    // Text is assembled by the manifests, so it cannot be packed without them.
    if let Some(finding) = unread.first()
        && others.iter().any(|name| name.ends_with(SUFFIX))
    {
        return Err(finding.clone().into());
    }
    let mut findings = Vec::from_iter(note(&others, &entries));
    if !others.is_empty() {
        // The NEFF will fail `verify` for the same reason. This says why the files are missing too.
        for mut finding in unread {
            finding.message += ", so the files that it names may be among those left out";
            finding.severity = Severity::Warning;
            findings.push(finding);
        }
    }
    Ok(MemberSelection { entries, findings })
}

/// Whether a manifest is there, and yet what it names is not known.
pub fn is_unread(finding: &Finding) -> bool {
    finding.is(neff::Code::Json) || finding.is_limit()
}

fn is_wanted(candidate: &ListedFile, wanted: &HashSet<String>) -> bool {
    let is_inside = |name: &String| {
        name.strip_prefix(&candidate.name).is_some_and(|rest| rest.starts_with('/'))
    };
    wanted.contains(&candidate.name) || (candidate.may_hide_files() && wanted.iter().any(is_inside))
}

/// Whether every file is known to belong before the engines' manifests are read. Those hold the DMA
/// lists, which can be half of a NEFF, and compilers name the program of `X.json` `X.bin`.
fn accounts_for_all(model: &Model, candidates: &[ListedFile]) -> bool {
    if model.subgraphs.is_empty() {
        return false;
    }
    let mut known = HashSet::new();
    known.extend(model.named_members());
    for manifest in model.named_manifests() {
        if model.member_size(&manifest).is_none()
            && let Some(stem) = manifest.strip_suffix(".json")
        {
            known.insert(format!("{stem}.bin"));
        }
    }
    candidates.iter().all(|file| known.contains(&file.name) || model.is_customary(&file.name))
}

/// Follows the names from `neff.json`, and opens no other file. It stops with `None` once the
/// manifests that it has read are enough.
fn read_manifests(
    candidates: &[ListedFile],
    is_enough: impl Fn(&Model) -> bool,
    context: &Context,
) -> Result<Option<Model>, Error> {
    let mut names = HashSet::new();
    let mut model = model_of(&[], context)?;
    let mut count = 0;
    loop {
        names.extend(model.named_manifests());
        let manifests = candidates.iter().filter(|candidate| is_wanted(candidate, &names));
        let manifests = manifests.map(ListedFile::to_entry).collect::<Result<Vec<_>, _>>()?;
        if manifests.len() == count {
            return Ok(Some(model));
        }
        if is_enough(&model) {
            return Ok(None);
        }
        count = manifests.len();
        model = model_of(&manifests, &context.quiet())?;
    }
}

fn note(left_out: &[&str], packed: &[MemberFile]) -> Option<Finding> {
    let used_folders: HashSet<_> = packed.iter().flat_map(|entry| folders(&entry.name)).collect();
    // Each file goes under the outermost folder of which nothing is packed, or else by itself.
    let mut groups = BTreeMap::<&str, Vec<&str>>::new();
    for &name in left_out {
        let folder = folders(name).find(|folder| !used_folders.contains(folder));
        groups.entry(folder.unwrap_or(name)).or_default().push(name);
    }
    let mut named = Vec::new();
    for (folder, files) in groups {
        if VERSION_CONTROL.contains(&folder) {
            named.push(folder.to_owned());
        } else if files.len() > MAX_NAMED_IN_FOLDER {
            named.push(format!("{folder} ({} files)", files.len()));
        } else {
            named.extend(files.into_iter().map(String::from));
        }
    }
    let message = match named.len() {
        0 => return None,
        1..=MAX_NAMED => format!("left out {}", named.join(", ")),
        count => {
            format!("left out {} and {} more", named[..MAX_NAMED].join(", "), count - MAX_NAMED)
        }
    };
    Some(code::LEFT_OUT.found(message))
}

/// Returns the folders that lead to a member, outermost first.
fn folders(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(slash, _)| &name[..slash])
}
