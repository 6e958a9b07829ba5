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
    let is_number = |part: &str| part.parse::<u32>().is_ok();
    if !matches!(Vec::from_iter(version.split('.'))[..], [a, b, ..] if is_number(a) && is_number(b))
    {
        return feature_mask(text);
    }
    neff::feature::of_runtime(version).ok_or_else(|| {
        Error::Usage(format!(
            "the features of runtime {version} are not public, unlike those of 2.31; give the mask \
             that it logs when it refuses a NEFF"
        ))
    })
}
