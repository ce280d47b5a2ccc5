//! Cutting the text of a FASTA file into records.
//!
//! Nearly every line is a header or holds only residues, which one vector pass establishes. The
//! others may be blank, comments, or residues among spaces and position numbers.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::sequences::push;
use crate::{Result, Runtime, memory};

/// Bytes read between two looks at the stop flag.
const PIECE: usize = 1 << 20;

/// The records of a file, up to the first line that cannot be part of one.
pub struct Records<'a> {
    /// Each header without its `>`, and its residues.
    entries: Vec<(&'a str, Residues<'a>)>,
    joined: Vec<u8>,
    /// That line's number, from 1, and its text.
    pub stray_line: Option<(usize, &'a str)>,
}

enum Residues<'a> {
    /// All on one line, as most tools write short sequences: they need no copy.
    InText(&'a str),
    Joined(Range<usize>),
}

impl<'a> Records<'a> {
    /// Reads text whose lines end in `\n`.
    ///
    /// ```
    /// use spinsift::motifs::fasta::Records;
    /// let records = Records::parse(">a b\nAC\n; note\n3 gt\n", &spinsift::Runtime::new(1))?;
    /// assert!(records.iter().eq([("a b", &b"ACgt"[..])]));
    /// # Ok::<(), spinsift::Error>(())
    /// ```
    pub fn parse(text: &'a str, runtime: &Runtime) -> Result<Self> {
        let joined = memory::reserved(text.len(), "the sequences")?;
        let mut records = Self { entries: Vec::new(), joined, stray_line: None };
        let (mut start, mut number, mut next_check) = (0, 0, PIECE);
        while start < text.len() {
            let rest = &text[start..];
            let run = dispatch!(runtime.simd(), simd => leading_residues(simd, rest.as_bytes()));
            let is_plain = rest.as_bytes().get(run) == Some(&b'\n');
            let line = &rest[..if is_plain { run } else { rest.find('\n').unwrap_or(rest.len()) }];
            (start, number) = (start + line.len() + 1, number + 1);
            if !(is_plain && records.extend(line) || records.read_untidy(line)?) {
                records.stray_line = Some((number, line.trim_matches(is_blank)));
                break;
            }
            if start >= next_check {
                next_check = start + PIECE;
                runtime.check()?;
            }
        }
        Ok(records)
    }

    /// Each record's header and residues.
    pub fn iter(&self) -> impl Iterator<Item = (&'a str, &[u8])> {
        self.entries.iter().map(|(header, residues)| match residues {
            Residues::InText(line) => (*header, line.as_bytes()),
            Residues::Joined(range) => (*header, &self.joined[range.clone()]),
        })
    }

    /// Adds to the last record, if there is one.
    fn extend(&mut self, more: &'a str) -> bool {
        let Some((_, residues)) = self.entries.last_mut() else { return false };
        let start = match residues {
            Residues::InText("") => {
                *residues = Residues::InText(more);
                return true;
            }
            Residues::InText(first) => {
                self.joined.extend_from_slice(first.as_bytes());
                self.joined.len() - first.len()
            }
            Residues::Joined(range) => range.start,
        };
        self.joined.extend_from_slice(more.as_bytes());
        *residues = Residues::Joined(start..self.joined.len());
        true
    }

    /// Reads any line. Returns whether it can be part of a FASTA file.
    fn read_untidy(&mut self, line: &'a str) -> Result<bool> {
        let line = line.trim_matches(is_blank);
        if let Some(header) = line.strip_prefix('>') {
            push(&mut self.entries, (header.trim_start(), Residues::InText("")), "the sequences")?;
            return Ok(true);
        }
        if line.is_empty() || line.starts_with([';', '#']) {
            return Ok(true);
        }
        let mut words =
            line.split(is_blank).filter(|word| !word.bytes().all(|b| b.is_ascii_digit()));
        Ok(words.all(|word| word.bytes().all(is_residue) && self.extend(word)))
    }
}

/// Files that were joined keep their byte-order marks, and DOS ends a file with Ctrl-Z.
fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{1a}')
}

fn is_residue(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || b"*?-.~".contains(&byte)
}

/// How many bytes at the start of `text` are residues.
#[simd]
fn leading_residues<S: Simd>(simd: S, text: &[u8]) -> usize {
    let mut run = 0;
    loop {
        while let Some(bytes) = text.get(run..run + S::u8s::LEN) {
            let others = ((S::u8s::from_slice(simd, bytes) | 0x20) - b'a').simd_ge(26).to_bitmask();
            if others != 0 {
                run += others.trailing_zeros() as usize;
                break;
            }
            run += S::u8s::LEN;
        }
        if !text.get(run).is_some_and(|&byte| byte != b'\n' && is_residue(byte)) {
            return run;
        }
        run += 1;
    }
}
