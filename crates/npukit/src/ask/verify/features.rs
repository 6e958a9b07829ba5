//! A runtime's feature mask, as people give it.

use base::number;

use crate::Error;

/// Reads feature bits: a mask as pasted from a log, or names with commas between them.
pub fn feature_mask(text: &str) -> Result<u64, Error> {
    let one = |item: &str| {
        let item = item.trim().trim_end_matches('.').to_ascii_lowercase();
        let mask = number::parse(&item).or_else(|| number::hexadecimal(&item));
        neff::feature::mask(&item).or(mask).ok_or_else(|| {
            let known = neff::feature::names(neff::feature::RUNTIME_2_31).join(", ");
            Error::Usage(format!("{item:?} is neither a mask such as 0x7ffffff nor one of {known}"))
        })
    };
    // A whole log line ends with the mask.
    let text = text.rsplit(':').next().unwrap_or(text);
    text.split(',').try_fold(0, |mask, item| Ok(mask | one(item)?))
}

/// Like [`feature_mask`], but also reads a runtime's version, such as `2.31.24.0`.
pub fn runtime_features(text: &str) -> Result<u64, Error> {
    let version = text.trim().trim_start_matches(['v', 'V']);
    let numbers = Vec::from_iter(version.split('.').map(|part| part.parse::<u32>().ok()));
    match numbers[..] {
        // The SDK counts its patches from 0, and the runtime's third number is a build in the tens.
        [Some(major), Some(minor), Some(0..10)] => {
            return Err(Error::Usage(format!(
                "is {version} a release of the Neuron SDK? Its runtime has another version: SDK \
                 2.31.0 has runtime 2.33. Give that of the package aws-neuronx-runtime-lib, as \
                 {major}.{minor} or with all four numbers, or the mask from its log"
            )));
        }
        [Some(_), Some(_), ..] => {}
        _ => return feature_mask(text),
    }
    neff::feature::of_runtime(version).ok_or_else(|| {
        Error::Usage(format!(
            "the features of runtime {version} are not public, unlike those of 2.31; give the mask \
             that it logs when it refuses a NEFF"
        ))
    })
}
