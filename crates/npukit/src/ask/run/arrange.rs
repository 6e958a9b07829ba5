//! Which file is for which tensor. `what` is `input` or `output`.

use crate::ask::run::binding::{listed, position};
use crate::{Error, Source, Tensor};

/// Names come first, then files in order, then each folder's `NAME.npy`.
pub fn files(
    what: &str,
    tensors: &[Tensor],
    unnamed: &[Source],
    named: &[(String, Source)],
) -> Result<Vec<Option<Source>>, Error> {
    let mut places = vec![None; tensors.len()];
    for (name, file) in named {
        let position = position(what, tensors, name)?;
        if places[position].replace(file.clone()).is_some() {
            return Err(Error::Usage(format!(
                "the {what} {} is given twice",
                tensors[position].name
            )));
        }
    }
    let folders =
        Vec::from_iter(unnamed.iter().filter_map(Source::as_path).filter(|it| it.is_dir()));
    let files =
        unnamed.iter().filter(|file| file.as_path().is_none_or(|it| !folders.contains(&it)));
    let mut free = places.iter_mut().filter(|place| place.is_none());
    for file in files {
        let too_many =
            || format!("no {what} is left for {}; the model has {}", file.name(), listed(tensors));
        *free.next().ok_or_else(|| Error::Usage(too_many()))? = Some(file.clone());
    }

    for folder in folders {
        let mut is_of_use = false;
        for (tensor, place) in tensors.iter().zip(&mut places) {
            let names = [Some(&tensor.name), tensor.key.as_ref()].into_iter().flatten();
            if let Some(path) =
                names.map(|name| folder.join(file_name(name))).find(|it| it.is_file())
            {
                place.get_or_insert(Source::path(path));
                is_of_use = true;
            }
        }
        if !is_of_use && !tensors.is_empty() {
            let (folder, example) = (folder.display(), file_name(&tensors[0].name));
            return Err(Error::Usage(format!(
                "{folder} has no file for an {what}, such as {example}"
            )));
        }
    }
    Ok(places)
}

/// Fails unless each tensor has a file.
pub fn all(
    what: &str,
    tensors: &[Tensor],
    places: Vec<Option<Source>>,
) -> Result<Vec<Source>, Error> {
    let missing = listed(tensors.iter().zip(&places).filter(|it| it.1.is_none()).map(|it| it.0));
    let files = places.into_iter().collect::<Option<_>>();
    files.ok_or_else(|| {
        Error::Usage(format!("every {what} needs a file, and there is none for {missing}"))
    })
}

/// A name from a model never leads into another folder.
pub fn file_name(tensor: &str) -> String {
    format!("{}.npy", tensor.replace(['/', '\\', '\0'], "_"))
}
