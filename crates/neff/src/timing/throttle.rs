//! Trainium2's tensor engine runs at half speed until it has been busy for a while.
//!
//! Each figure was fitted to public traces of small NKI kernels.

/// The chip sets the speed at the end of each window of this length.
const WINDOW_NS: f64 = 3413.0;
/// An engine that was busy for at least this share of a window goes to full speed.
const BUSY_FOR_FULL_SPEED: f64 = 0.9;
/// One that was busy for no more than this share goes back to half speed.
const BUSY_FOR_HALF_SPEED: f64 = 0.25;
/// From the start of one product to that of the next, however small they are.
const LEAST_PRODUCT_NS: f64 = 27.0;
/// A stretch of work or of rest can end one window, and fill the next. Those after that are filled
/// in the same way, and so decide the same.
const DECIDING_WINDOWS: usize = 3;

/// From the start of a product that takes `full_speed_ns` until the next can start.
pub fn product_interval(full_speed_ns: f64, is_fast: bool) -> f64 {
    let interval = if is_fast { full_speed_ns } else { 2.0 * full_speed_ns };
    interval.max(LEAST_PRODUCT_NS)
}

/// The speed of the tensor engine, as its work so far has set it.
#[derive(Default)]
pub struct Throttle {
    is_fast: bool,
    window_start: f64,
    busy_in_window: f64,
    busy_until: f64,
}

impl Throttle {
    /// Lets the engine rest until `time`, and says whether it is then at full speed.
    pub fn is_fast_at(&mut self, time: f64) -> bool {
        self.add_work(time, time);
        self.is_fast
    }

    /// Counts the engine as busy from `start` to `end`, and closes each window that ends by then.
    pub fn add_work(&mut self, start: f64, end: f64) {
        let start = start.max(self.busy_until);
        let end = end.max(start);
        self.busy_until = end;
        for _ in 0..DECIDING_WINDOWS {
            let window_end = self.window_start + WINDOW_NS;
            self.busy_in_window += (end.min(window_end) - start.max(self.window_start)).max(0.0);
            if end < window_end {
                return;
            }
            let share = std::mem::take(&mut self.busy_in_window) / WINDOW_NS;
            self.is_fast =
                share >= BUSY_FOR_FULL_SPEED || self.is_fast && share > BUSY_FOR_HALF_SPEED;
            self.window_start = window_end;
        }
        self.window_start = end - end % WINDOW_NS;
        self.busy_in_window = end - start.max(self.window_start);
    }
}
