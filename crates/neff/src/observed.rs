use std::io::{self, Read};

/// A reader that shows a function each piece that is read.
pub struct Observed<R, F> {
    pub source: R,
    pub observe: F,
}

impl<R: Read, F: FnMut(&[u8])> Read for Observed<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        if count > 0 {
            (self.observe)(&buffer[..count]);
        }
        Ok(count)
    }
}
