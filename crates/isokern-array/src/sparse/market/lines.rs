//! The lines of a text file, however it was saved.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;

/// What is kept of a line. The format allows 1,024 characters.
pub(super) const LONGEST: usize = 4096;

pub(super) struct Lines<'a> {
    source: Box<dyn BufRead + 'a>,
    /// Of the latest, from 1.
    pub number: usize,
    /// Its first bytes, one more than [`LONGEST`] at most.
    pub text: Vec<u8>,
    after_return: bool,
}

/// Takes a byte from each unit of UTF-16, which is all of any character that matters.
struct Narrowed<R>(R, fn([u8; 2]) -> u16);

impl<R: BufRead> Read for Narrowed<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        for (count, byte) in into.iter_mut().enumerate() {
            if self.0.fill_buf()?.is_empty() {
                return Ok(count);
            }
            let mut unit = [0; 2];
            self.0.read_exact(&mut unit)?;
            *byte = u8::try_from(self.1(unit)).unwrap_or(b'?');
        }
        Ok(into.len())
    }
}

/// Up to three bytes, which a pipe need not give at once.
fn first_bytes(source: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    source.take(3).read_to_end(&mut start).map(|_| start)
}

impl<'a> Lines<'a> {
    pub fn new(source: impl Read + 'a) -> io::Result<Self> {
        let joined =
            |start: &[u8], rest| BufReader::new(io::Cursor::new(start.to_vec()).chain(rest));
        let mut source: Box<dyn Read> = Box::new(source);
        let mut start = first_bytes(&mut source)?;
        if start.starts_with(&[0x1f, 0x8b]) {
            source = Box::new(MultiGzDecoder::new(joined(&start, source)));
            start = first_bytes(&mut source)?;
        }
        let source: Box<dyn BufRead> = match &start[..] {
            [0xef, 0xbb, 0xbf] => Box::new(joined(&[], source)),
            [0xff, 0xfe, rest @ ..] => {
                Box::new(BufReader::new(Narrowed(joined(rest, source), u16::from_le_bytes)))
            }
            [0xfe, 0xff, rest @ ..] => {
                Box::new(BufReader::new(Narrowed(joined(rest, source), u16::from_be_bytes)))
            }
            start => Box::new(joined(start, source)),
        };
        Ok(Self { source, number: 0, text: Vec::new(), after_return: false })
    }

    /// Whether there was another. One that is too long is read to its end only if it is a comment.
    pub fn advance(&mut self) -> io::Result<bool> {
        self.text.clear();
        if std::mem::take(&mut self.after_return) && self.source.fill_buf()?.first() == Some(&b'\n')
        {
            self.source.consume(1);
        }
        if self.source.fill_buf()?.is_empty() {
            return Ok(false);
        }
        self.number += 1;
        loop {
            let bytes = self.source.fill_buf()?;
            let end = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let len = end.unwrap_or(bytes.len());
            self.text.extend(&bytes[..len.min(LONGEST + 1 - self.text.len())]);
            self.after_return = bytes.get(len) == Some(&b'\r');
            self.source.consume(len + usize::from(end.is_some()));
            if end.is_some() || len == 0 || self.text.len() > LONGEST && !self.is_comment() {
                return Ok(true);
            }
        }
    }

    pub fn is_comment(&self) -> bool {
        self.text.trim_ascii_start().starts_with(b"%")
    }
}
