//! Sequences from Python, and sites back to it.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyList, PyTuple};
use spinsift::motifs::alphabet::{Alphabet, Strand};
use spinsift::motifs::log_odds::LogOdds;
use spinsift::motifs::sequences::{Sequences, Site};
use spinsift::{Result, Runtime, memory};

use crate::running::to_python;

/// A `spinsift.motifs._sequences.Sequences`. The strings are borrowed, not copied.
pub struct Texts {
    texts: Vec<PyBackedStr>,
    alphabet: PyBackedStr,
    mask_lowercase: bool,
    center: Option<usize>,
}

// Derived, this would turn a `MemoryError` into a `TypeError`.
impl FromPyObject<'_, '_> for Texts {
    type Error = PyErr;

    fn extract(sequences: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            texts: borrowed_strings(&sequences.getattr("texts")?)?,
            alphabet: sequences.getattr("alphabet")?.extract()?,
            mask_lowercase: sequences.getattr("mask_lowercase")?.extract()?,
            center: sequences.getattr("center")?.extract()?,
        })
    }
}

impl Texts {
    /// Encodes and masks the sequences. This needs no GIL.
    pub fn encode(&self, runtime: &Runtime) -> Result<Sequences> {
        let alphabet = Alphabet::from_letters(&self.alphabet)?;
        let mut sequences = Sequences::encode(&self.texts, alphabet, self.mask_lowercase, runtime)?;
        if let Some(length) = self.center {
            sequences.keep_center(length);
        }
        Ok(sequences)
    }
}

/// PyO3's own conversion would abort if the list did not fit in memory.
fn borrowed_strings(list: &Bound<'_, PyAny>) -> PyResult<Vec<PyBackedStr>> {
    let list = list.cast::<PyList>()?;
    let mut strings = memory::reserved(list.len(), "the sequences").map_err(to_python)?;
    for string in list {
        strings.push(string.extract()?);
    }
    Ok(strings)
}

/// The letters of the alphabet that these sequences are written in.
#[pyfunction]
pub fn detect_alphabet(texts: Vec<PyBackedStr>) -> &'static str {
    Alphabet::detect(&texts).letters()
}

/// Sites as columns, with positions in the input text.
pub struct SiteColumns {
    sequence: Vec<i64>,
    start: Vec<i64>,
    end: Vec<i64>,
    reverse: Vec<bool>,
    score: Vec<f64>,
    letters: Vec<u8>,
}

impl SiteColumns {
    /// Describes `sites`, which must hold no unknown letter. This needs no GIL.
    pub fn new(sequences: &Sequences, log_odds: &LogOdds, sites: &[Site]) -> Result<Self> {
        let mut columns = Self::with_room(sites.len(), log_odds.width())?;
        columns.extend(sequences, log_odds, sites);
        Ok(columns)
    }

    pub fn with_room(sites: usize, width: usize) -> Result<Self> {
        Ok(Self {
            sequence: memory::reserved(sites, "the sites")?,
            start: memory::reserved(sites, "the sites")?,
            end: memory::reserved(sites, "the sites")?,
            reverse: memory::reserved(sites, "the sites")?,
            score: memory::reserved(sites, "the sites")?,
            letters: memory::reserved(sites * width, "the sites")?,
        })
    }

    pub fn extend(&mut self, sequences: &Sequences, log_odds: &LogOdds, sites: &[Site]) {
        let (width, alphabet) = (log_odds.width(), sequences.alphabet().letters().as_bytes());
        for &site in sites {
            let position = |at| sequences.input_position(site.sequence, site.start + at) as i64;
            self.sequence.push(site.sequence as i64);
            self.start.push(position(0));
            self.end.push(position(width - 1) + 1);
            self.reverse.push(site.strand == Strand::Reverse);
            self.score.push(log_odds.score(sequences, site));
            self.letters
                .extend(sequences.site_codes(site, width).map(|c| alphabet[usize::from(c)]));
        }
    }
}

/// The tuple of arrays that `SiteTable.from_core` takes.
impl<'py> IntoPyObject<'py> for SiteColumns {
    type Target = PyTuple;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        (
            PyArray1::from_vec(py, self.sequence),
            PyArray1::from_vec(py, self.start),
            PyArray1::from_vec(py, self.end),
            PyArray1::from_vec(py, self.reverse),
            PyArray1::from_vec(py, self.score),
            PyArray1::from_vec(py, self.letters),
        )
            .into_pyobject(py)
    }
}
