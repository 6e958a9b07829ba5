//! Ways to lose data, pass a damaged file or refuse a good one.

mod ethos;
mod files;
mod neff;
