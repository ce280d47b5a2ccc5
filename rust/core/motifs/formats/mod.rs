//! The text of FASTA files, of their headers, and of motif files.

pub mod fasta;
pub mod jaspar;
pub mod meme;
pub mod region;

use super::alphabet::Alphabet;
use crate::{Error, Result, ensure, invalid};

/// A motif as a file gives it.
#[derive(Debug, Default)]
pub struct Entry {
    pub name: String,
    pub description: String,
    /// Known only if the motif's own lines name it.
    pub alphabet: Option<Alphabet>,
    /// A row of probabilities for each position.
    pub matrix: Matrix,
    pub n_sites: Option<f64>,
    pub log10_pvalue: Option<f64>,
}

impl Entry {
    /// A motif named by the first word of `title` and described by the others, which `fill` completes.
    fn read(title: &str, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<Self> {
        let mut words = title.split_whitespace();
        let name = words.next().unwrap_or_default().to_owned();
        let description = words.collect::<Vec<_>>().join(" ");
        let mut entry = Self { name, description, ..Self::default() };
        match fill(&mut entry) {
            Err(Error::InvalidInput(fault)) if !entry.name.is_empty() => {
                Err(invalid!("motif {}: {fault}", entry.name))
            }
            outcome => outcome.map(|()| entry),
        }
    }
}

/// Rows of numbers, all of one length.
#[derive(Debug, Default)]
pub struct Matrix {
    pub values: Vec<f64>,
    pub rows: usize,
    pub columns: usize,
}

impl Matrix {
    fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> Result<Self> {
        let (mut values, mut rows, mut columns) = (Vec::with_capacity(64), 0, 0);
        for line in lines {
            for word in line.split_ascii_whitespace() {
                let number = fast_float2::parse(word);
                values.push(number.map_err(|_| invalid!("{word:?} is not a number"))?);
            }
            rows += 1;
            columns = if rows == 1 { values.len() } else { columns };
            ensure!(
                columns > 0 && values.len() == rows * columns,
                "its rows differ in length; is the file cut short?"
            );
        }
        Ok(Self { values, rows, columns })
    }

    fn transposed(&self) -> Self {
        let column = |at: usize| self.values[at..].iter().step_by(self.columns).copied();
        let mut values = Vec::with_capacity(self.values.len());
        (0..self.columns).for_each(|at| values.extend(column(at)));
        Self { values, rows: self.columns, columns: self.rows }
    }

    fn row_sums(&self) -> impl Iterator<Item = f64> {
        self.values.chunks(self.columns).map(|row| row.iter().sum())
    }
}

/// Numbers that are not negative, each after a space and padded to `digits` before the point.
///
/// ```
/// assert_eq!(spinsift::motifs::formats::fixed_point([0.996, 12.0].into_iter(), 2, 2), "  1.00 12.00");
/// ```
pub fn fixed_point(numbers: impl Iterator<Item = f64>, digits: usize, decimals: usize) -> String {
    let (mut text, scale) = (String::with_capacity(256), 10_u64.pow(decimals as u32));
    let mut integer = itoa::Buffer::new();
    for number in numbers {
        // Writing a float takes several times as long as writing two integers.
        let units = (number * scale as f64 + 0.5) as u64;
        if units == u64::MAX {
            text.push_str(&format!(" {number:.decimals$}"));
            continue;
        }
        let whole = integer.format(units / scale);
        text.extend(std::iter::repeat_n(' ', 1 + digits.saturating_sub(whole.len())));
        text.extend([whole, "."]);
        text.push_str(&integer.format(scale + units % scale)[1..]);
    }
    text
}
