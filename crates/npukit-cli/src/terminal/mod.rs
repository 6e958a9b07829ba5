//! Paints the library's rows on a terminal: alignment, colour, and the flags that its hints stand for.

mod blocks;
mod screen;
mod table;
mod verdict;

pub use screen::Screen;
