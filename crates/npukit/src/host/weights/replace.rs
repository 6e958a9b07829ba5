use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::Path;

use super::replacement::Replacement;
use crate::ask::weights::with_weights;
use crate::finding::code;
use crate::host::output::OutputFile;
use crate::host::rewrite::{copy, rewrite};
use crate::{Context, Error, Format, Source, Weight, Written};

/// Writes a NEFF with some constants replaced.
///
/// Each replacement is a safetensors file, whose tensors have their own names, or a `.npy` file
/// with the name of its constant; with `None` that is the file's stem. A name with no `sg00/`
/// before it stands for that constant in every subgraph.
pub fn replace_weights(
    source: &Source,
    replacements: &[(Option<String>, Source)],
    output: &Path,
    context: &Context,
) -> Result<Written, Error> {
    let mut tensors = Vec::new();
    for (name, file) in replacements {
        tensors.extend(
            Replacement::read(name.as_deref(), file, context)
                .map_err(|error| error.about(file.name(), Format::Unknown))?,
        );
    }
    with_weights(source, context, |source, neff, weights| {
        let chosen = choose(&tensors, &weights, neff.model.subgraphs.len() > 1, context)?;
        let compress = neff.container.archive.is_some_and(|archive| archive.compressed);
        let inputs = replacements.iter().map(|(_, file)| file).chain([source]);
        let output = OutputFile::create(output, inputs)?;
        rewrite(source, (neff.container.header, compress), output, context, |member, writer| {
            match chosen.get(&*member.name) {
                // The member keeps its own .npy header.
                Some((weight, tensor)) => Ok(writer.add(
                    &member.name.clone(),
                    member.size,
                    member.take(weight.offset).chain(&tensor.data[..]),
                )?),
                None => copy(member, writer),
            }
        })
    })
}

/// For each member that changes, a constant that it holds and the last tensor that names that one.
fn choose<'a>(
    tensors: &'a [Replacement],
    weights: &'a [Weight],
    has_prefixes: bool,
    context: &Context,
) -> Result<HashMap<&'a str, (&'a Weight, &'a Replacement)>, Error> {
    let mut by_name = HashMap::<&str, Vec<usize>>::new();
    for (index, weight) in weights.iter().enumerate() {
        let bare = weight.name.split_once('/').filter(|_| has_prefixes).map(|(_, bare)| bare);
        let stem = Path::new(&weight.member).file_stem().and_then(|stem| stem.to_str());
        for name in [Some(&*weight.name), bare, stem].into_iter().flatten() {
            by_name.entry(name).or_default().push(index);
        }
    }

    let mut by_weight = BTreeMap::new();
    for tensor in tensors {
        context.check()?;
        let missing =
            || code::WEIGHT_NAME.found(format!("there is no constant named {}", tensor.name));
        for &index in by_name.get(&*tensor.name).ok_or_else(missing)? {
            tensor.check(&weights[index])?;
            by_weight.insert(index, tensor);
        }
    }

    let mut by_member = HashMap::new();
    for (index, tensor) in by_weight {
        let weight @ Weight { name, member, .. } = &weights[index];
        if let Some((other, earlier)) = by_member.insert(&**member, (weight, tensor))
            && !std::ptr::eq(earlier, tensor)
            && earlier.data != tensor.data
        {
            let other = &other.name;
            let message =
                format!("{other} and {name} share {member}, but their replacements differ");
            return Err(code::WEIGHT_LAYOUT.found(message).into());
        }
    }
    Ok(by_member)
}
