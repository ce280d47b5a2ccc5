//! Sequences from Python, and sites back to it.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyList, PyString, PyTuple};
use spinsift::motifs::alphabet::{Alphabet, Strand};
use spinsift::motifs::log_odds::LogOdds;
use spinsift::motifs::sequences::{Sequences, Site};
use spinsift::packed::Packed;
use spinsift::{Result, Runtime, ensure, memory};

use crate::arrays::row_major;
use crate::running::{Run, to_python};
use crate::strings::{Arrays, STRINGS_A_CHECK, Strings, into_arrays};

/// The alphabet is detected from about this many sequences.
const SAMPLE: usize = 256;

/// A `spinsift.motifs._sequences.Sequences`. The strings are borrowed, not copied.
pub struct Texts {
    texts: Strings,
    alphabet: PyBackedStr,
    mask_lowercase: bool,
    center: Option<usize>,
}

// Derived, this would turn a `MemoryError` into a `TypeError`.
impl FromPyObject<'_, '_> for Texts {
    type Error = PyErr;

    fn extract(sequences: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            texts: sequences.getattr("texts")?.extract()?,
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
        let mut sequences = encode(&self.texts, alphabet, self.mask_lowercase, runtime)?;
        if let Some(length) = self.center {
            sequences.keep_center(length);
        }
        Ok(sequences)
    }
}

fn encode(texts: &Strings, alphabet: Alphabet, mask: bool, runtime: &Runtime) -> Result<Sequences> {
    if let Strings::Listed(texts) = texts {
        return Sequences::encode(texts, alphabet, mask, runtime);
    }
    let mut slices = memory::reserved(texts.len(), "the sequences")?;
    slices.extend(texts.iter());
    Sequences::encode(&slices, alphabet, mask, runtime)
}

/// The letters of the alphabet that a sample of these sequences is written in.
#[pyfunction]
fn detect_alphabet(texts: &Bound<'_, PyAny>) -> PyResult<&'static str> {
    let sample = (0..texts.len()?).step_by(texts.len()? / SAMPLE + 1);
    let alphabet = if let Ok(list) = texts.cast::<PyList>() {
        let texts = sample.map(|at| list.get_item(at)?.extract::<PyBackedStr>());
        Alphabet::detect(texts.collect::<PyResult<Vec<_>>>()?.iter().map(|text| text.as_bytes()))
    } else {
        let texts: Strings = texts.extract()?;
        Alphabet::detect(sample.map(|at| texts.get(at)))
    };
    Ok(alphabet.letters())
}

/// For each of `positions`, the gaps before it in the text of the sequence that `indexes` names.
#[pyfunction]
fn gaps_before<'py>(
    py: Python<'py>,
    texts: Strings,
    indexes: PyReadonlyArray1<'py, i64>,
    positions: PyReadonlyArray1<'py, i64>,
    run: Run,
) -> PyResult<Bound<'py, PyArray1<i64>>> {
    let places = row_major(&indexes)?.iter().zip(row_major(&positions)?);
    let gaps = run.call(py, |runtime| {
        // Every letter has a code in protein.
        let sequences = encode(&texts, Alphabet::Protein, false, runtime)?;
        let mut gaps = memory::reserved(places.len(), "the sites")?;
        for (&index, &position) in places {
            ensure!((index as usize) < sequences.len(), "there is no sequence {index}");
            gaps.push(sequences.gaps_before(index as usize, position.max(0) as usize) as i64);
        }
        Ok(gaps)
    })?;
    Ok(PyArray1::from_vec(py, gaps))
}

/// A name for each run of equal `indexes`, and each index's run. A name is the sequence's label, or
/// with `are_headers` the first word of that, or else its index.
#[pyfunction]
fn sequence_names<'py>(
    py: Python<'py>,
    labels: Option<Strings>,
    are_headers: bool,
    indexes: PyReadonlyArray1<'py, i64>,
) -> PyResult<(Arrays<'py>, Bound<'py, PyArray1<i64>>)> {
    let indexes = row_major(&indexes)?;
    let mut names = Packed::with_room(0, 0).map_err(to_python)?;
    let mut runs = memory::reserved(indexes.len(), "the names").map_err(to_python)?;
    for (number, run) in indexes.chunk_by(i64::eq).enumerate() {
        let label = labels.as_ref().map_or("", |labels| labels.text(run[0] as usize));
        let first_word = || label.split_whitespace().next().unwrap_or_default();
        match if are_headers { first_word() } else { label } {
            "" => names.push(run[0].to_string().as_bytes()),
            name => names.push(name.as_bytes()),
        }
        .map_err(to_python)?;
        runs.extend(run.iter().map(|_| number as i64));
        if number % STRINGS_A_CHECK == 0 {
            py.check_signals()?;
        }
    }
    Ok((into_arrays(py, names), PyArray1::from_vec(py, runs)))
}

/// Whether a list holds nothing but `str`.
#[pyfunction]
fn are_strings(items: &Bound<'_, PyList>) -> bool {
    items.iter().all(|item| item.is_exact_instance_of::<PyString>())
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
        let mut columns = Self::with_room(sites.len(), sites.len() * width)?;
        for &site in sites {
            columns.push(sequences, site, width, log_odds.score(sequences, site));
        }
        Ok(columns)
    }

    pub fn with_room(sites: usize, letters: usize) -> Result<Self> {
        Ok(Self {
            sequence: memory::reserved(sites, "the sites")?,
            start: memory::reserved(sites, "the sites")?,
            end: memory::reserved(sites, "the sites")?,
            reverse: memory::reserved(sites, "the sites")?,
            score: memory::reserved(sites, "the sites")?,
            letters: memory::reserved(letters, "the sites")?,
        })
    }

    pub fn push(&mut self, sequences: &Sequences, site: Site, width: usize, score: f64) {
        let alphabet = sequences.alphabet().letters().as_bytes();
        let position = |at| sequences.input_position(site.sequence, site.start + at) as i64;
        self.sequence.push(site.sequence as i64);
        self.start.push(position(0));
        self.end.push(position(width - 1) + 1);
        self.reverse.push(site.strand == Strand::Reverse);
        self.score.push(score);
        self.letters.extend(sequences.site_codes(site, width).map(|code| alphabet[code as usize]));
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

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(are_strings, module)?)?;
    module.add_function(wrap_pyfunction!(sequence_names, module)?)?;
    module.add_function(wrap_pyfunction!(detect_alphabet, module)?)?;
    module.add_function(wrap_pyfunction!(gaps_before, module)?)
}
