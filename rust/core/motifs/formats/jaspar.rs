//! The motifs of a JASPAR file: a header, then a row of counts for each letter.

use super::{Entry, Matrix};
use crate::motifs::alphabet::Alphabet;
use crate::motifs::log_odds::normalize_rows;
use crate::{Result, Runtime, ensure};

/// A row's letter, if it has one, and its numbers.
type Row<'a> = (Option<char>, &'a str);

/// Reads rows with or without letters and brackets. A lone matrix needs no header.
///
/// ```
/// let text = ">M1\nA [3 0]\nC [1 0]\nG [0 4]\nT [0 0]\n";
/// let motifs = spinsift::motifs::formats::jaspar::parse(text, &spinsift::Runtime::new(1))?;
/// assert_eq!(motifs[0].matrix.values[..4], [0.75, 0.25, 0.0, 0.0]);
/// # Ok::<(), spinsift::Error>(())
/// ```
pub fn parse(text: &str, runtime: &Runtime) -> Result<Vec<Entry>> {
    let lines = (1..).zip(text.lines().map(str::trim));
    let mut lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).peekable();
    let (mut entries, mut rows) = (Vec::new(), Vec::new());
    while lines.peek().is_some() {
        runtime.check()?;
        let title = lines.next_if(|(_, line)| line.starts_with('>')).map_or("", |it| &it.1[1..]);
        rows.clear();
        while let Some((number, line)) = lines.next_if(|(_, line)| !line.starts_with('>')) {
            rows.push(row(line, number)?);
        }
        entries.push(Entry::read(title, |entry| read_matrix(&mut rows, entry))?);
    }
    ensure!(!entries.is_empty(), "the file holds no motifs");
    Ok(entries)
}

fn row(line: &str, number: usize) -> Result<Row<'_>> {
    let (letter, rest) = match line.as_bytes() {
        [letter, b' ' | b'\t' | b'[' | b':' | b'|', ..] if letter.is_ascii_alphabetic() => {
            (Some(char::from(letter.to_ascii_uppercase())), &line[1..])
        }
        _ => (None, line),
    };
    let rest = rest.trim_start_matches([' ', '\t', ':', '|']);
    let counts = rest.strip_prefix('[').unwrap_or(rest);
    let counts = counts.strip_suffix(']').unwrap_or(counts);
    let is_text = line.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b' ');
    let is_numeric =
        |byte| matches!(byte, b'0'..=b'9' | b' ' | b'\t' | b'.' | b'+' | b'-' | b'e' | b'E');
    // Folding, unlike `all`, is vectorised.
    ensure!(
        !is_text && counts.bytes().fold(true, |all, byte| all & is_numeric(byte)),
        "line {number} ({:?}) is no row of counts; the file holds {}",
        line.chars().take(30).collect::<String>(),
        if is_text { "sequences" } else { "neither MEME nor JASPAR motifs" }
    );
    ensure!(
        rest.starts_with('[') == rest.ends_with(']'),
        "line {number} has an unmatched bracket; is the file cut short?"
    );
    Ok((letter, counts))
}

fn read_matrix(rows: &mut [Row], entry: &mut Entry) -> Result<()> {
    rows.sort_by_key(|&(letter, _)| letter);
    let letters: String = rows.iter().filter_map(|&(letter, _)| letter).collect();
    let alphabet = Alphabet::from_letters(if letters.is_empty() { "ACGT" } else { &letters });
    entry.alphabet = alphabet.ok().filter(|alphabet| alphabet.size() == rows.len());
    ensure!(
        entry.alphabet.is_some(),
        "its matrix has {} rows, not one for each letter of an alphabet",
        rows.len()
    );
    entry.matrix = Matrix::parse(rows.iter().map(|&(_, counts)| counts))?.transposed();
    let total = entry.matrix.row_sums().fold(0.0, f64::max);
    // Rows of probabilities say nothing of the number of sites.
    entry.n_sites = (total > 1.5 && total < 1e300).then(|| (total * 1e3).round() / 1e3);
    normalize_rows("matrix", &mut entry.matrix.values, rows.len())
}
