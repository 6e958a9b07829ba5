//! The instructions of batch and layer normalisation.

/// For the even elements of each channel and then the odd: count, mean, and count times variance.
pub fn of_halves(values: &[f32], channels: usize) -> Vec<f32> {
    let of_half = |row: &[f32], first: usize| {
        let half = || row.iter().skip(first).step_by(2);
        let count = half().count() as f32;
        let mean = half().sum::<f32>() / count.max(1.0);
        [count, mean, half().map(|value| (value - mean) * (value - mean)).sum()]
    };
    let rows = values.chunks(values.len() / channels);
    rows.flat_map(|row| [of_half(row, 0), of_half(row, 1)]).flatten().collect()
}

/// The mean and the variance of each channel, from any number of such triples.
pub fn merged(triples: &[f32], channels: usize) -> Vec<f32> {
    let of_row = |row: &[f32]| {
        let parts = || row.as_chunks().0.iter();
        let total: f32 = parts().map(|[count, _, _]| count).sum();
        let overall = parts().map(|[count, mean, _]| count * mean).sum::<f32>() / total;
        let squares =
            parts().map(|[count, mean, own]| own + count * (mean - overall) * (mean - overall));
        [overall, squares.sum::<f32>() / total]
    };
    triples.chunks(triples.len() / channels).flat_map(of_row).collect()
}

/// `scales` are the reciprocals of the deviations.
pub fn gradient_sums(inputs: &[f32], gradients: &[f32], means: &[f32], scales: &[f32]) -> Vec<f32> {
    let count = inputs.len() / means.len();
    let rows = inputs.chunks(count).zip(gradients.chunks(count)).zip(means.iter().zip(scales));
    let sums = rows.flat_map(|((inputs, gradients), (mean, scale))| {
        let moment: f32 = inputs.iter().zip(gradients).map(|(x, g)| g * (x - mean)).sum();
        [gradients.iter().sum(), moment * scale * scale, moment * scale]
    });
    sums.collect()
}

pub fn back_propagated(
    inputs: &[f32],
    mut gradients: Vec<f32>,
    parameters: &[[f32; 5]],
) -> Vec<f32> {
    let count = inputs.len() / parameters.len();
    let rows = gradients.chunks_mut(count).zip(inputs.chunks(count));
    for ((gradients, inputs), [k, a, b, mean, n]) in rows.zip(parameters) {
        gradients.iter_mut().zip(inputs).for_each(|(g, x)| *g = k * (n * *g - a - (x - mean) * b));
    }
    gradients
}
