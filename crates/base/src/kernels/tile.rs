//! Products of small matrices that are already laid out for them, added to sums in place.
//!
//! A general routine packs both matrices for each product, and writes a result that must then be
//! added.

use super::{Matrix, multiply};

/// The rows of sums that one call works on.
pub const STRIP: usize = 8;
/// And the most columns.
pub const PANEL: usize = 32;

/// A row's part of a panel, in whole cache lines.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Panel(pub [f32; PANEL]);

/// A row of little-endian floats.
pub type Sums<'a> = &'a mut [[u8; 4]];

/// A panel of each row of a matrix.
#[derive(Clone, Copy)]
pub struct Panels<'a> {
    /// It starts with that of the first row.
    pub values: &'a [Panel],
    /// From row to row. If it is odd, the rows spread over all sets of the cache.
    pub step: usize,
}

type Kernel = fn(&[[f32; STRIP]], Panels<'_>, &mut [Sums<'_>], usize);

/// Adds `left' * right` to `sums`, from the column `first` on. `sums` may have fewer rows than a
/// strip, and end within the panel.
///
/// Each product is summed from zero in the order of the rows, so no result depends on how a matrix
/// is cut up, or on the width of the vectors.
pub fn add_product(left: &[[f32; STRIP]], right: Panels<'_>, sums: &mut [Sums<'_>], first: usize) {
    kernels().next().unwrap_or(anywhere)(left, right, sums, first);
}

/// Those that are written for this processor, the fastest first.
fn kernels() -> impl Iterator<Item = Kernel> {
    #[cfg(target_arch = "x86_64")]
    return x86::avx512().into_iter().chain(x86::avx2());
    #[cfg(not(target_arch = "x86_64"))]
    std::iter::empty()
}

fn anywhere(left: &[[f32; STRIP]], right: Panels<'_>, sums: &mut [Sums<'_>], first: usize) {
    let (rows, columns) = (sums.len(), (sums[0].len() - first).min(PANEL));
    let depth = left.len();
    let left = Matrix {
        values: left.as_flattened(),
        rows,
        columns: depth,
        row_step: 1,
        column_step: STRIP,
    };
    let right = Matrix {
        row_step: right.step * PANEL,
        ..Matrix::dense(bytemuck::cast_slice(right.values), depth, columns)
    };
    let mut products = [[0.0; PANEL]; STRIP];
    multiply(left, right, products.as_flattened_mut(), PANEL);
    sums.iter_mut().zip(&products).for_each(|(row, products)| add(&mut row[first..], products));
}

#[inline(always)]
fn add(sums: Sums<'_>, products: &[f32]) {
    for (sum, product) in sums.iter_mut().zip(products) {
        *sum = (f32::from_le_bytes(*sum) + product).to_le_bytes();
    }
}

/// Left to itself, the compiler vectorises these loops along the wrong axis.
#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "a function may use only the features that the processor has")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{Zeroable, cast};

    use super::{Kernel, PANEL, Panel, Panels, STRIP, Sums, add};

    /// The registers hold the sums of so many rows of two vectors.
    macro_rules! kernel {
        ($name:ident: $($feature:tt),*; $rows:literal rows of $vector:ty, $splat:ident, $fused:ident, $add:ident) => {
            pub fn $name() -> Option<Kernel> {
                const COLUMNS: usize = 2 * size_of::<$vector>() / size_of::<f32>();

                $(#[target_feature(enable = $feature)])*
                fn run(left: &[[f32; STRIP]], right: Panels<'_>, sums: &mut [Sums<'_>], first: usize) {
                    let width = (sums[0].len() - first).min(PANEL);
                    for (down, sums) in sums.chunks_mut($rows).enumerate() {
                        for across in 0..width.div_ceil(COLUMNS) {
                            let mut products = [[<$vector>::zeroed(); 2]; $rows];
                            for (row, factors) in left.iter().enumerate() {
                                let Panel(values) = &right.values[row * right.step];
                                let factors = factors.as_chunks::<$rows>().0[down];
                                let values: [$vector; 2] = cast(values.as_chunks::<COLUMNS>().0[across]);
                                for (products, factor) in products.iter_mut().zip(factors) {
                                    products[0] = $fused($splat(factor), values[0], products[0]);
                                    products[1] = $fused($splat(factor), values[1], products[1]);
                                }
                            }
                            // With a constant bound, the products go straight from their registers.
                            for row in 0..$rows {
                                let Some(sums) = sums.get_mut(row) else { break };
                                let sums = &mut sums[first + across * COLUMNS..];
                                let [low, high] = products[row];
                                if let Some(whole) = sums.first_chunk_mut::<COLUMNS>() {
                                    let old: [$vector; 2] = cast(*whole);
                                    *whole = cast([$add(old[0], low), $add(old[1], high)]);
                                } else {
                                    add(sums, &cast::<_, [f32; COLUMNS]>([low, high]));
                                }
                            }
                        }
                    }
                }

                // SAFETY: This is given out only if the features have been detected.
                let kernel: Kernel = |left, right, sums, first| unsafe { run(left, right, sums, first) };
                ($(is_x86_feature_detected!($feature))&&*).then_some(kernel)
            }
        };
    }

    kernel!(avx512: "avx512f"; 8 rows of __m512, _mm512_set1_ps, _mm512_fmadd_ps, _mm512_add_ps);
    kernel!(avx2: "avx2", "fma"; 4 rows of __m256, _mm256_set1_ps, _mm256_fmadd_ps, _mm256_add_ps);
}

#[test]
fn only_the_sums_of_the_panel_grow() {
    let left = Vec::from_iter((0..5).map(|row| std::array::from_fn(|at| (row * at) as f32)));
    let right =
        Vec::from_iter((0..5).map(|row| Panel(std::array::from_fn(|at| (row + at) as f32))));
    let shapes = [(STRIP, 3 + PANEL + 2), (5, 3 + 17), (1, 3 + 1)];
    let all = kernels().chain([anywhere as Kernel]);
    for (kernel, (rows, columns)) in all.flat_map(|kernel| shapes.map(|shape| (kernel, shape))) {
        let mut sums = vec![vec![1_f32.to_le_bytes(); columns]; rows];
        kernel(
            &left,
            Panels { values: &right, step: 1 },
            &mut Vec::from_iter(sums.iter_mut().map(Vec::as_mut_slice)),
            3,
        );
        for (down, across) in (0..rows).flat_map(|down| (0..columns).map(move |at| (down, at))) {
            let inside = across.checked_sub(3).filter(|&at| at < PANEL);
            let product = inside.map_or(0, |at| (0..5).map(|row| row * down * (row + at)).sum());
            assert_eq!(f32::from_le_bytes(sums[down][across]), 1.0 + product as f32);
        }
    }
}
