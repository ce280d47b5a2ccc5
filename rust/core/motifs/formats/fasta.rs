//! Cutting the text of a FASTA file into records, and writing records as one.
//!
//! Nearly every line is a header or holds only residues, which one vector pass establishes. The
//! others may be blank, comments, or residues among spaces and position numbers.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::memory::{make_room, push};
use crate::packed::Packed;
use crate::text::utf8;
use crate::{Result, Runtime, ensure, memory};

/// Bytes read between two looks at the stop flag, and written at a time.
const PIECE: usize = 1 << 18;

/// What some reader or other takes for the end of a line.
const LINE_ENDS: [char; 10] =
    ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];

/// The records of a file, up to the first line that cannot be part of one.
pub struct Records {
    /// Each header without its `>`.
    pub headers: Packed,
    /// Where each record's residues start in the text, and where the last one's end.
    pub bounds: Vec<i64>,
    /// That line's number, from 1, and its text.
    pub stray_line: Option<(usize, String)>,
}

/// Reads UTF-8 whose lines end in `\n`, and moves the residues together at its start.
///
/// ```
/// let mut text = *b">a b\nAC\n; note\n3 gt\n";
/// let records = spinsift::motifs::formats::fasta::parse(&mut text, &spinsift::Runtime::new(1))?;
/// assert_eq!((records.headers.bytes, records.bounds), ("a b".into(), vec![0, 4]));
/// assert!(text.starts_with(b"ACgt"));
/// # Ok::<(), spinsift::Error>(())
/// ```
pub fn parse(text: &mut [u8], runtime: &Runtime) -> Result<Records> {
    dispatch!(runtime.simd(), simd => read_lines(simd, text, runtime))
}

#[simd]
fn read_lines<S: Simd>(simd: S, text: &mut [u8], runtime: &Runtime) -> Result<Records> {
    let (mut headers, mut bounds) = (Packed::with_room(0, 0)?, Vec::new());
    let (mut start, mut kept, mut number, mut next_check) = (0, 0, 0, PIECE);
    let mut stray_line = None;
    while start < text.len() {
        let rest = &text[start..];
        let mut length = if rest[0] == b'>' { 0 } else { leading_residues(simd, rest) };
        number += 1;
        if rest.get(length) == Some(&b'\n') && !bounds.is_empty() {
            text.copy_within(start..start + length, kept);
            kept += length;
            // Where lines are all as long, the processor can start on one before the last is read.
            while start < next_check
                && text.get(start + 2 * length + 1) == Some(&b'\n')
                && leading_residues(simd, &text[start + length + 1..]) >= length
            {
                (start, number) = (start + length + 1, number + 1);
                text.copy_within(start..start + length, kept);
                kept += length;
            }
        } else {
            length = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
            let line = utf8(&rest[..length])?.trim_matches(is_blank);
            if let Some(header) = line.strip_prefix('>') {
                headers.push(header.trim_start().as_bytes())?;
                push(&mut bounds, kept as i64, "the sequences")?;
            } else if let Some(residues) = untidy_residues(line, !bounds.is_empty()) {
                text[kept..][..residues.len()].copy_from_slice(&residues);
                kept += residues.len();
            } else {
                stray_line = Some((number, line.to_owned()));
                break;
            }
        }
        start += length + 1;
        if start >= next_check {
            next_check = start + PIECE;
            runtime.check()?;
        }
    }
    push(&mut bounds, kept as i64, "the sequences")?;
    Ok(Records { headers, bounds, stray_line })
}

/// The residues of a line that is no header, unless it cannot be part of a FASTA file.
fn untidy_residues(line: &str, follows_a_header: bool) -> Option<Vec<u8>> {
    let line = if line.starts_with([';', '#']) { "" } else { line };
    let words = line.split(is_blank).filter(|word| !word.bytes().all(|byte| byte.is_ascii_digit()));
    let mut residues = Vec::with_capacity(line.len());
    words.for_each(|word| residues.extend_from_slice(word.as_bytes()));
    residues.iter().all(|&byte| follows_a_header && is_residue(byte)).then_some(residues)
}

/// A record's index, and how many bytes of its text have been written.
pub type Cursor = (usize, usize);

/// The next piece of a file of `count` records, and where the one after it begins.
///
/// `record` gives a header and a text. A record with no header is called by its index.
pub fn format<'a>(
    count: usize,
    record: impl Fn(usize) -> (&'a str, &'a [u8]),
    line_length: usize,
    (mut index, mut written): Cursor,
    runtime: &Runtime,
) -> Result<(Vec<u8>, Cursor)> {
    let mut piece = Vec::new();
    while index < count && piece.len() < PIECE {
        let (header, text) = record(index);
        if written == 0 {
            piece.push(b'>');
            match header.trim_end_matches(LINE_ENDS) {
                "" => piece.extend(itoa::Buffer::new().format(index).bytes()),
                header if header.contains(LINE_ENDS) => {
                    piece.extend(header.replace(LINE_ENDS, " ").bytes())
                }
                header => piece.extend_from_slice(header.as_bytes()),
            }
            piece.push(b'\n');
        }
        let rest = &text[written..];
        let stretch = &rest[..rest.len().min(PIECE.next_multiple_of(line_length))];
        if dispatch!(runtime.simd(), simd => leading_residues(simd, stretch)) == stretch.len() {
            append_lines(stretch, line_length, &mut piece)?;
            written += stretch.len();
        } else {
            append_lines(&without_spaces(rest, index)?, line_length, &mut piece)?;
            written = text.len();
        }
        if written == text.len() {
            (index, written) = (index + 1, 0);
        }
    }
    Ok((piece, (index, written)))
}

fn append_lines(residues: &[u8], line_length: usize, piece: &mut Vec<u8>) -> Result<()> {
    let lines = residues.chunks(line_length);
    make_room(piece, residues.len() + lines.len(), "the sequences")?;
    for line in lines {
        piece.extend_from_slice(line);
        piece.push(b'\n');
    }
    Ok(())
}

/// The residues in a text of sequence `index`, which may hold nothing else but white space.
fn without_spaces(text: &[u8], index: usize) -> Result<Vec<u8>> {
    let mut residues = memory::reserved(text.len(), "the sequences")?;
    for letter in utf8(text)?.chars().filter(|letter| !letter.is_whitespace()) {
        ensure!(
            letter.is_ascii() && is_residue(letter as u8),
            "sequence {index} holds {letter:?}, which is no residue"
        );
        residues.push(letter as u8);
    }
    Ok(residues)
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
