//! Which of all the files that a user has dropped make up the next run.

use std::path::Path;

use crate::Source;
use crate::file_name::extension;
use crate::run::arrange::{Order, Side, are_numbered_alike, rank_folder};
use crate::run::picture;
use crate::text::natural_key;

/// The files of the last drop that has any with this extension, in natural order.
pub fn last_ending_in(drops: &[Vec<Source>], wanted: &str) -> Vec<Source> {
    let of_drop = |files: &Vec<Source>| {
        let own = files.iter().filter(|file| extension(file.name()) == wanted);
        Some(in_natural_order(own.cloned().collect())).filter(|own| !own.is_empty())
    };
    drops.iter().rev().find_map(of_drop).unwrap_or_default()
}

/// The rank in whose folder a file lies.
pub fn rank_of(file: &Source) -> Option<usize> {
    let folder = Path::new(file.name()).parent()?.file_name()?.to_str()?;
    let rank = folder.trim_start_matches(char::is_alphabetic).parse().ok()?;
    (folder == rank_folder(rank)).then_some(rank)
}

/// One rank's files for its inputs.
pub struct Choice {
    pub files: Vec<Source>,
    pub order: Order,
}

impl Choice {
    /// A file replaces an earlier one of its name. Otherwise drops add up until there is a file for
    /// each of the `needed` inputs, and the one after that starts afresh.
    pub fn of(drops: &[Vec<Source>], rank: usize, side: &Side<'_>, needed: usize) -> Self {
        let mut choice = Self { files: Vec::new(), order: Order::Chosen };
        let is_named = |file: &Source| side.is_named_by(stem(file));
        for drop in drops {
            let mut new = of_rank(drop, rank);
            // A folder may also hold outputs, and more.
            if new.len() > needed && new.iter().any(is_named) {
                new.retain(is_named);
            }
            let is_new = |file: &&Source| choice.files.iter().all(|old| stem(old) != stem(file));
            let count = choice.files.len() + new.iter().filter(is_new).count();
            let has_archive =
                choice.files.iter().chain(&new).any(|file| extension(file.name()) == "npz");
            if !new.is_empty() && (count > needed || has_archive) {
                let are_all_named = new.iter().all(is_named);
                choice.files.retain(|old| are_all_named && is_named(old));
                choice.order = Order::Chosen;
            }
            choice.add(new);
        }
        if choice.files.is_sorted_by(|one, next| are_numbered_alike(stem(one), stem(next))) {
            choice.files = in_natural_order(choice.files);
        }
        choice
    }

    fn add(&mut self, files: Vec<Source>) {
        if files.len() > 1 {
            self.order = Order::OfTheirNames;
        }
        let earlier = self.files.len();
        for file in files {
            match self.files[..earlier].iter_mut().find(|old| stem(old) == stem(&file)) {
                Some(old) => *old = file,
                None => self.files.push(file),
            }
        }
    }

    /// Whether they are several pictures, which a model with one input takes as a batch.
    pub fn are_pictures(&self) -> bool {
        self.files.len() > 1
            && self.files.iter().all(|file| picture::is_named_like_one(file.name()))
    }
}

/// Those in the rank's folder, and the shared ones that have other names.
fn of_rank(files: &[Source], rank: usize) -> Vec<Source> {
    let own = Vec::from_iter(files.iter().filter(|file| rank_of(file) == Some(rank)));
    let is_shared =
        |file: &&Source| rank_of(file).is_none() && own.iter().all(|own| stem(own) != stem(file));
    in_natural_order(files.iter().filter(is_shared).chain(own.clone()).cloned().collect())
}

fn in_natural_order(mut files: Vec<Source>) -> Vec<Source> {
    files
        .sort_by_cached_key(|file| natural_key(file.name().rsplit('/').next().unwrap_or_default()));
    files
}

fn stem(file: &Source) -> &str {
    Path::new(file.name()).file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

#[test]
fn drops_add_up_until_the_inputs_are_complete() {
    let model = crate::open("../../examples/shapes/shapes_vela.tflite").unwrap();
    let tensor = model.info().unwrap().inputs.remove(0);
    let tensors =
        ["left", "right"].map(|name| crate::Tensor { name: name.into(), ..tensor.clone() });
    let chosen = |drops: &str| {
        let files = |drop: &str| drop.split(' ').map(|name| Source::bytes(name, [])).collect();
        let drops = Vec::from_iter(drops.split(", ").map(files));
        let choice = Choice::of(&drops, 1, &Side::of_ethos("input", &tensors), 2);
        Vec::from_iter(choice.files.iter().map(Source::name)).join(" ")
    };
    assert_eq!(chosen("b.npy, a.npy"), "b.npy a.npy");
    assert_eq!(chosen("x2.npy, x1.npy"), "x1.npy x2.npy");
    assert_eq!(chosen("b.npy, a.npy, c.npy"), "c.npy");
    assert_eq!(chosen("b.npy, a.npy, new/b.npy"), "new/b.npy a.npy");
    assert_eq!(chosen("left.npy a.npy, right.npy"), "left.npy right.npy");
    assert_eq!(chosen("left.npy right.npy scores.npy"), "left.npy right.npy");
    assert_eq!(
        chosen("left.npy right.npy rank0/left.npy rank1/left.npy"),
        "rank1/left.npy right.npy"
    );
}
