use std::io::{self, Read};

/// A reader that shows a function each piece that is read.
pub struct Observed<R, F>(pub R, pub F);

impl<R: Read, F: FnMut(&[u8])> Read for Observed<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if count > 0 {
            (self.1)(&buffer[..count]);
        }
        Ok(count)
    }
}
