use std::io::{self, BufWriter, ErrorKind, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use npukit::text::clean;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// A buffered standard stream that knows whether colour is wanted.
///
/// Once its reader has gone, text is dropped and the work goes on, so that the exit status covers
/// every file.
pub struct Screen {
    stream: BufWriter<Box<dyn Write>>,
    colour: bool,
    sections: usize,
    outlives_reader: bool,
}

impl Screen {
    pub fn stdout() -> Self {
        Self::new(AutoStream::choice(&io::stdout()), Box::new(io::stdout()))
    }

    pub fn stderr() -> Self {
        Self::new(AutoStream::choice(&io::stderr()), Box::new(io::stderr()))
    }

    fn new(choice: ColorChoice, stream: Box<dyn Write>) -> Self {
        let colour = choice != ColorChoice::Never;
        Self { stream: BufWriter::new(stream), colour, sections: 0, outlives_reader: true }
    }

    /// Makes a closed pipe an error, for work whose only result is its text.
    pub fn end_with_reader(&mut self) {
        self.outlives_reader = false;
    }

    fn forgive_closed_pipe(&mut self, error: io::Error) -> io::Result<()> {
        if error.kind() != ErrorKind::BrokenPipe || !self.outlives_reader {
            return Err(error);
        }
        *self.stream.get_mut() = Box::new(io::sink());
        Ok(())
    }

    /// Text that is safe to print, in a style.
    pub(super) fn paint(&self, style: Style, text: &str) -> String {
        let style = if self.colour { style } else { Style::new() };
        format!("{style}{}{style:#}", clean(text))
    }

    /// Starts the report on one file, with a blank line after the last one.
    pub(super) fn title(&mut self, path: &str, rest: &str) -> io::Result<()> {
        let gap = if self.sections == 0 { "" } else { "\n" };
        self.sections += 1;
        let path = self.paint(BOLD, path);
        writeln!(self, "{gap}{path}: {}", clean(rest))
    }
}

impl Write for Screen {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream
            .write(bytes)
            .or_else(|error| self.forgive_closed_pipe(error).map(|()| bytes.len()))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush().or_else(|error| self.forgive_closed_pipe(error))
    }
}
