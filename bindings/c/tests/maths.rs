//! The C runtime's own functions of floats give the nearest float.

unsafe extern "C" {
    safe fn npukit_exp(value: f32) -> f32;
    safe fn npukit_tanh(value: f32) -> f32;
    safe fn npukit_sqrt(value: f32) -> f32;
}

#[test]
fn they_equal_the_platforms_doubles_rounded() {
    let edges =
        [0.0, -0.0, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::MIN_POSITIVE, 88.8, -103.9];
    for x in (0..=u32::MAX).step_by(4099).map(f32::from_bits).chain(edges) {
        let exact = f64::from(x);
        let ours = [npukit_exp(x), npukit_tanh(x), npukit_sqrt(x)];
        let nearest = [exact.exp(), exact.tanh(), exact.sqrt()].map(|value| value as f32);
        let bits =
            |values: [f32; 3]| values.map(|value| (!value.is_nan()).then(|| value.to_bits()));
        assert_eq!(bits(ours), bits(nearest), "{x:e}");
    }
}
