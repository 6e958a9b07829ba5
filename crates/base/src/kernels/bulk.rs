//! Loops over elements, compiled once for each width of vector and chosen at run time.
//!
//! Each element gets the same arithmetic in the same order, so no result depends on the processor.

use multiversion::multiversion;

/// The groups that [`fold`] takes at once.
pub const CHAINS: usize = 8;

macro_rules! in_the_widest_vectors {
    ($($function:item)*) => {$(
        #[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
        $function
    )*};
}

in_the_widest_vectors! {
/// Replaces each value by a function of it.
pub fn update<T: Copy, F: Fn(T) -> T>(values: &mut [T], function: F) {
    for value in values {
        *value = function(*value);
    }
}

/// Replaces each value on the left by a function of it and its partner.
pub fn join<T: Copy, U: Copy, F: Fn(T, U) -> T>(left: &mut [T], right: &[U], function: F) {
    for (left, &right) in left.iter_mut().zip(right) {
        *left = function(*left, right);
    }
}

/// Does some loops of the caller's own. Only what is inlined into `work` gets the vectors.
pub fn run<T, F: FnOnce() -> T>(work: F) -> T {
    work()
}

/// Puts an item in each place.
pub fn fill<T, I: Iterator<Item = T>>(places: &mut [T], items: I) {
    for (place, item) in places.iter_mut().zip(items) {
        *place = item;
    }
}

}

/// The same loops, compiled only for the vectors that every processor has. They serve the integer
/// operators, which are many, and which programs use for little but indices and masks.
pub mod baseline {
    /// Like [`super::update`].
    pub fn update<T: Copy>(values: &mut [T], function: impl Fn(T) -> T) {
        for value in values {
            *value = function(*value);
        }
    }

    /// Like [`super::join`].
    pub fn join<T: Copy>(left: &mut [T], right: &[T], function: impl Fn(T, T) -> T) {
        for (left, &right) in left.iter_mut().zip(right) {
            *left = function(*left, right);
        }
    }
}

/// Reduces each group from its first value to its last. One such chain would wait for each step, so
/// several are taken in turn.
pub fn fold<T: Copy>(values: &[T], group: usize, function: impl Fn(T, T) -> T) -> Vec<T> {
    let mut results = Vec::new();
    let mut blocks = values.chunks_exact(CHAINS * group);
    for block in &mut blocks {
        let groups: [_; CHAINS] = std::array::from_fn(|chain| &block[chain * group..][..group]);
        results.extend((1..group).fold(groups.map(|group| group[0]), |chains, index| {
            std::array::from_fn(|chain| function(chains[chain], groups[chain][index]))
        }));
    }
    let rest = blocks.remainder().chunks(group);
    results.extend(rest.filter_map(|group| group.iter().copied().reduce(&function)));
    results
}

#[test]
fn a_fold_keeps_the_order_within_each_group() {
    let digits = Vec::from_iter((0..19 * 3).map(|index| index % 10));
    let numbers = digits.chunks(3).map(|group| 100 * group[0] + 10 * group[1] + group[2]);
    assert_eq!(fold(&digits, 3, |left, right| 10 * left + right), Vec::from_iter(numbers));
}
