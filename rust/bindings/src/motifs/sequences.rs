//! Sequences from Python, and sites back to it.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyList, PyString, PyTuple};
use spinsift::motifs::alphabet::{Alphabet, Strand};
use spinsift::motifs::fasta::Records;
use spinsift::motifs::log_odds::LogOdds;
use spinsift::motifs::sequences::{Sequences, Site};
use spinsift::{Result, Runtime, memory};

use crate::running::Run;

/// A `spinsift.motifs._sequences.Sequences`. The strings are borrowed, not copied.
#[derive(FromPyObject)]
pub struct Texts {
    texts: Vec<PyBackedStr>,
    alphabet: PyBackedStr,
    mask_lowercase: bool,
    center: Option<usize>,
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

/// The letters of the alphabet that these sequences are written in.
#[pyfunction]
pub fn detect_alphabet(texts: Vec<PyBackedStr>) -> &'static str {
    Alphabet::detect(&texts).letters()
}

type Parsed<'py, 'a> = (Bound<'py, PyList>, Bound<'py, PyList>, Option<(usize, &'a str)>);

/// The headers and sequences of FASTA text, and any line that is neither, with its number.
#[pyfunction]
pub fn parse_fasta<'py, 'a>(py: Python<'py>, text: &'a str, run: Run) -> PyResult<Parsed<'py, 'a>> {
    let records = run.call(py, |runtime| Records::parse(text, runtime))?;
    let (headers, texts) = (PyList::empty(py), PyList::empty(py));
    for (header, residues) in records.iter() {
        py.check_signals()?;
        headers.append(PyString::from_bytes(py, header.as_bytes())?)?;
        texts.append(PyString::from_bytes(py, residues)?)?;
    }
    Ok((headers, texts, records.stray_line))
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
        let width = log_odds.width();
        let position = |site: Site, at| sequences.input_position(site.sequence, site.start + at);
        let alphabet = sequences.alphabet().letters().as_bytes();
        let mut letters = memory::reserved(sites.len() * width, "the sites")?;
        for &site in sites {
            letters.extend(sequences.site_codes(site, width).map(|c| alphabet[usize::from(c)]));
        }
        Ok(Self {
            sequence: column(sites, |site| site.sequence as i64)?,
            start: column(sites, |site| position(site, 0) as i64)?,
            end: column(sites, |site| position(site, width - 1) as i64 + 1)?,
            reverse: column(sites, |site| site.strand == Strand::Reverse)?,
            score: column(sites, |site| log_odds.score(sequences, site))?,
            letters,
        })
    }
}

fn column<T>(sites: &[Site], value: impl Fn(Site) -> T) -> Result<Vec<T>> {
    let mut values = memory::reserved(sites.len(), "the sites")?;
    values.extend(sites.iter().copied().map(value));
    Ok(values)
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
