//! Cutting the text of a FASTA file into records, and writing records as one.
//!
//! Nearly every line is a header or holds only residues, which one vector pass establishes. The
//! others may be blank, comments, or residues among spaces and position numbers.

use std::borrow::Cow;
use std::io::{self, Write};

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::motifs::packed::Packed;
use crate::{Error, Result, Runtime, invalid, memory};

/// Bytes read between two looks at the stop flag.
const PIECE: usize = 1 << 20;

/// What some reader or other takes for the end of a line.
const LINE_ENDS: [char; 10] =
    ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

/// The records of a file, up to the first line that cannot be part of one.
pub struct Records {
    /// Each header without its `>`.
    pub headers: Packed,
    pub residues: Packed,
    /// That line's number, from 1, and its text.
    pub stray_line: Option<(usize, String)>,
}

/// Reads UTF-8 text whose lines end in `\n`.
///
/// ```
/// use spinsift::motifs::formats::fasta;
/// let records = fasta::parse(b">a b\nAC\n; note\n3 gt\n", &spinsift::Runtime::new(1))?;
/// assert_eq!((records.headers.bytes, records.residues.bytes), ("a b".into(), "ACgt".into()));
/// # Ok::<(), spinsift::Error>(())
/// ```
pub fn parse(text: &[u8], runtime: &Runtime) -> Result<Records> {
    let (headers, residues) = (Packed::with_room(0, 0)?, Packed::with_room(0, text.len())?);
    let mut records = Records { headers, residues, stray_line: None };
    dispatch!(runtime.simd(), simd => read_lines(simd, text, &mut records, runtime))?;
    Ok(records)
}

#[simd]
fn read_lines<S: Simd>(
    simd: S,
    text: &[u8],
    records: &mut Records,
    runtime: &Runtime,
) -> Result<()> {
    let (mut start, mut number, mut next_check) = (0, 0, PIECE);
    while start < text.len() {
        let rest = &text[start..];
        let mut end = if rest[0] == b'>' { 0 } else { leading_residues(simd, rest) };
        number += 1;
        if rest.get(end) == Some(&b'\n') && !records.headers.is_empty() {
            records.residues.extend_last(&rest[..end])?;
        } else {
            end = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
            let line = str::from_utf8(&rest[..end]).unwrap_or("\u{fffd}").trim_matches(is_blank);
            if !records.read_untidy(line)? {
                records.stray_line = Some((number, line.to_owned()));
                break;
            }
        }
        start += end + 1;
        if start >= next_check {
            next_check = start + PIECE;
            runtime.check()?;
        }
    }
    Ok(())
}

impl Records {
    /// Reads any line. Returns whether it can be part of a FASTA file.
    fn read_untidy(&mut self, line: &str) -> Result<bool> {
        if let Some(header) = line.strip_prefix('>') {
            self.headers.push(header.trim_start().as_bytes())?;
            self.residues.push(b"")?;
        } else if !line.starts_with([';', '#']) {
            let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
            for word in line.split(is_blank).filter(|word| !is_number(word)) {
                if self.headers.is_empty() || !word.bytes().all(is_residue) {
                    return Ok(false);
                }
                self.residues.extend_last(word.as_bytes())?;
            }
        }
        Ok(true)
    }
}

/// Writes a record for each header and text. One with no header is called by its index.
pub fn write<'a>(
    records: impl Iterator<Item = (&'a str, &'a [u8])>,
    line_length: usize,
    file: &mut impl Write,
    runtime: &Runtime,
) -> Result<()> {
    for (index, (header, text)) in records.enumerate() {
        let residues = residues_of(text, index, runtime)?;
        let mut write = || -> io::Result<()> {
            match header.trim_end_matches(LINE_ENDS) {
                "" => writeln!(file, ">{index}")?,
                header if !header.contains(LINE_ENDS) => writeln!(file, ">{header}")?,
                header => writeln!(file, ">{}", header.replace(LINE_ENDS, " "))?,
            }
            for line in residues.chunks(line_length) {
                file.write_all(line)?;
                file.write_all(b"\n")?;
            }
            Ok(())
        };
        write().map_err(Error::Io)?;
    }
    file.flush().map_err(Error::Io)
}

/// The text of sequence `index` without its white space.
fn residues_of<'a>(text: &'a [u8], index: usize, runtime: &Runtime) -> Result<Cow<'a, [u8]>> {
    if dispatch!(runtime.simd(), simd => leading_residues(simd, text)) == text.len() {
        return Ok(Cow::Borrowed(text));
    }
    let mut residues = memory::reserved(text.len(), "the sequences")?;
    for letter in String::from_utf8_lossy(text).chars().filter(|letter| !letter.is_whitespace()) {
        let residue = u8::try_from(letter).ok().filter(|&byte| is_residue(byte));
        let fault = || invalid!("sequence {index} holds {letter:?}, which is no residue");
        residues.push(residue.ok_or_else(fault)?);
    }
    Ok(Cow::Owned(residues))
}

/// Files that were joined keep their byte-order marks, and DOS ends a file with Ctrl-Z.
fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{1a}')
}

fn is_residue(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || matches!(byte, b'*' | b'?' | b'-' | b'.' | b'~')
}

/// How many bytes at the start of `text` are residues.
#[inline(always)]
fn leading_residues<S: Simd>(simd: S, text: &[u8]) -> usize {
    let mut run = 0;
    while let Some(bytes) = text.get(run..run + S::u8s::LEN) {
        let mut others = ((S::u8s::from_slice(simd, bytes) | 0x20) - b'a').simd_ge(26).to_bitmask();
        while others != 0 {
            let at = others.trailing_zeros() as usize;
            if !is_residue(bytes[at]) {
                return run + at;
            }
            others &= others - 1;
        }
        run += S::u8s::LEN;
    }
    run + text[run..].iter().take_while(|&&byte| is_residue(byte)).count()
}
