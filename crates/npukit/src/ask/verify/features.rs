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
