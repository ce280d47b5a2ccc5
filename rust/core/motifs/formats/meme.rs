//! The motifs of a file in MEME's minimal format, or in the text output of MEME or STREME.

use super::{Entry, Matrix};
use crate::motifs::log_odds::normalize_rows;
use crate::{Result, Runtime, ensure, invalid};

const MATRIX: &str = "letter-probability matrix";

/// The error of a probability with two decimals.
const ROUNDING: f64 = 0.0051;

/// The text before the first motif, and the motifs.
///
/// ```
/// let text = "MEME version 4\nMOTIF M1\nletter-probability matrix: nsites=8\n.5 .5 0 0\n";
/// let (header, motifs) = spinsift::motifs::formats::meme::parse(text, &spinsift::Runtime::new(1))?;
/// assert_eq!((header, motifs[0].n_sites), ("MEME version 4\n", Some(8.0)));
/// # Ok::<(), spinsift::Error>(())
/// ```
pub fn parse<'a>(text: &'a str, runtime: &Runtime) -> Result<(&'a str, Vec<Entry>)> {
    let opens_a_motif = |&at: &usize| {
        let before = text[..at].trim_end_matches([' ', '\t']);
        (before.is_empty() || before.ends_with('\n')) && text[at + 5..].starts_with([' ', '\t'])
    };
    let starts = memchr::memmem::find_iter(text.as_bytes(), "MOTIF").filter(opens_a_motif);
    let bounds: Vec<usize> = starts.chain([text.len()]).collect();
    let entries = bounds.windows(2).map(|bounds| {
        runtime.check()?;
        let section = &text[bounds[0] + 5..bounds[1]];
        let (title, body) = section.split_once('\n').unwrap_or((section, ""));
        // MEME's own output goes on with "width = 18 sites = ..." after the names.
        let fields = title.split_once('=').and_then(|it| it.0.trim_end().strip_suffix("width"));
        let names = fields.filter(|names| names.ends_with([' ', '\t'])).unwrap_or(title);
        Entry::read(names, |entry| read_matrix(body, entry))
    });
    Ok((&text[..bounds[0]], entries.collect::<Result<_>>()?))
}

fn read_matrix(body: &str, entry: &mut Entry) -> Result<()> {
    let Some((_, rest)) = body.split_once(MATRIX) else {
        return Err(invalid!("it has no {MATRIX}; is the file cut short?"));
    };
    let (fields, rest) = rest.split_once('\n').unwrap_or((rest, ""));
    let lines = rest.lines().map(str::trim_start).filter(|line| !line.is_empty());
    let is_row = |line: &&str| matches!(line.as_bytes()[0], b'0'..=b'9' | b'.');
    let mut matrix = Matrix::parse(lines.take_while(is_row))?;
    let (rows, width) = (matrix.rows, field(fields, "w").map(number).transpose()?);
    ensure!(
        rows > 0 && width.is_none_or(|width| width == rows as f64),
        "its matrix has {rows} rows; is the file cut short?"
    );
    for (row, total) in (1..).zip(matrix.row_sums()) {
        ensure!(
            (total - 1.0).abs() <= ROUNDING * matrix.columns as f64,
            "row {row} of its matrix sums to {}, not to 1",
            total as f32
        );
    }
    normalize_rows("matrix", &mut matrix.values, matrix.columns)?;
    entry.matrix = matrix;
    entry.n_sites = field(fields, "nsites").map(number).transpose()?.filter(|&sites| sites > 0.0);
    entry.log10_pvalue = field(fields, "P").map(log10).transpose()?;
    Ok(())
}

/// The word after `key=` in a line.
fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let mut signs = line.bytes().enumerate().filter(|&(_, byte)| byte == b'=');
    signs.find_map(|(at, _)| {
        let before = line[..at].trim_end().strip_suffix(key)?;
        let is_whole = !before.ends_with(|letter: char| letter.is_alphanumeric() || letter == '_');
        line[at + 1..].split_whitespace().next().filter(|_| is_whole)
    })
}

fn number(word: &str) -> Result<f64> {
    let number = word.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or_else(|| invalid!("{word:?} is not a number of 0 or more"))
}

/// A p-value may be too small for a float, so its exponent is read apart.
fn log10(word: &str) -> Result<f64> {
    let (mantissa, exponent) = word.split_once(['e', 'E']).unwrap_or((word, "0"));
    let exponent: i64 = exponent.parse().map_err(|_| invalid!("{word:?} is not a number"))?;
    Ok(libm::log10(number(mantissa)?) + exponent as f64)
}
