//! A runtime's feature mask, as people give it.

use base::number;

use crate::{Error, Usage};

/// The SDK counts its patches from 0, but the runtime's third number is a build in the tens.
const LEAST_RUNTIME_BUILD: u32 = 10;

/// Reads feature bits: a mask as pasted from a log, or names with commas between them.
pub fn feature_mask(text: &str) -> Result<u64, Error> {
    let one = |item: &str| {
        let item = item.trim().trim_end_matches('.').to_ascii_lowercase();
        let mask = number::parse(&item).or_else(|| number::hexadecimal(&item));
        neff::feature::mask(&item)
            .or(mask)
            .ok_or_else(|| Error::from(Usage::UnknownFeature { text: item.clone() }))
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
        [Some(major), Some(minor), Some(0..LEAST_RUNTIME_BUILD)] => {
            return Err(Usage::SdkVersion { version: version.into(), major, minor }.into());
        }
        [Some(_), Some(_), ..] => {}
        _ => return feature_mask(text),
    }
    neff::feature::of_runtime(version)
        .ok_or_else(|| Usage::UnknownRuntime { version: version.into() }.into())
}
