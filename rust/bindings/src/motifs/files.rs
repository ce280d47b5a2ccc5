//! The loops under the readers and writers of FASTA and motif files.

use std::io::{self, BufWriter, Write};

use numpy::{PyArray2, PyReadonlyArray2, PyReadwriteArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use spinsift::motifs::alphabet::Alphabet;
use spinsift::motifs::formats::{self, Entry, Matrix, fasta, jaspar, meme};
use spinsift::motifs::log_odds;

use super::strings::{Arrays, Strings, contiguous, into_arrays, values};
use crate::arrays::shaped;
use crate::running::{Run, to_python};

/// Bytes handed to a Python file at a time.
const BLOCK: usize = 1 << 18;

type Parsed<'py> = (Arrays<'py>, Arrays<'py>, Option<(usize, String)>);

/// The headers and sequences of FASTA text, and any line that is neither, with its number.
#[pyfunction]
fn parse_fasta<'py>(utf8: &Bound<'py, PyAny>, run: Run) -> PyResult<Parsed<'py>> {
    let (py, utf8) = (utf8.py(), contiguous(utf8)?);
    let records = run.call(py, |runtime| fasta::parse(values(&utf8), runtime))?;
    Ok((into_arrays(py, records.headers), into_arrays(py, records.residues), records.stray_line))
}

#[pyfunction]
fn write_fasta(
    py: Python<'_>,
    headers: Option<Strings>,
    texts: Strings,
    line_length: usize,
    file: Py<PyAny>,
    run: Run,
) -> PyResult<()> {
    let header = |index| headers.as_ref().map_or("", |headers| headers.text(index));
    run.call(py, |runtime| {
        let records = (0..texts.len()).map(|index| (header(index), texts.get(index)));
        let mut file = BufWriter::with_capacity(BLOCK, PythonFile(&file));
        fasta::write(records, line_length, &mut file, runtime)
    })
}

/// A buffered binary file of Python's. Its exceptions, and Ctrl-C, come out unchanged.
struct PythonFile<'a>(&'a Py<PyAny>);

impl Write for PythonFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let block = &bytes[..bytes.len().min(BLOCK)];
        let written = Python::attach(|py| {
            py.check_signals()?;
            self.0.call_method1(py, "write", (PyBytes::new(py, block),)).map(|_| block.len())
        });
        Ok(written?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A motif's name, description, letters, matrix, number of sites and log10 p-value.
type Fields<'py> =
    (String, String, Option<&'static str>, Bound<'py, PyArray2<f64>>, Option<f64>, Option<f64>);

fn fields_of(py: Python<'_>, entries: Vec<Entry>) -> PyResult<Vec<Fields<'_>>> {
    let fields = |entry: Entry| {
        let Entry { name, description, alphabet, matrix, n_sites, log10_pvalue } = entry;
        let Matrix { values, rows, columns } = matrix;
        let matrix = shaped(py, values, [rows, columns])?;
        Ok((name, description, alphabet.map(Alphabet::letters), matrix, n_sites, log10_pvalue))
    };
    entries.into_iter().map(fields).collect()
}

/// The text before the first motif, and the motifs.
#[pyfunction]
fn parse_meme<'py, 'a>(
    py: Python<'py>,
    text: &'a str,
    run: Run,
) -> PyResult<(&'a str, Vec<Fields<'py>>)> {
    let (header, entries) = run.call(py, |runtime| meme::parse(text, runtime))?;
    Ok((header, fields_of(py, entries)?))
}

#[pyfunction]
fn parse_jaspar<'py>(py: Python<'py>, text: &str, run: Run) -> PyResult<Vec<Fields<'py>>> {
    fields_of(py, run.call(py, |runtime| jaspar::parse(text, runtime))?)
}

/// Each row as text, with a space before every number.
#[pyfunction]
fn format_rows(matrix: PyReadonlyArray2<'_, f64>, digits: usize, decimals: usize) -> Vec<String> {
    let matrix = matrix.as_array();
    let rows = matrix.rows().into_iter();
    rows.map(|row| formats::fixed_point(row.iter().copied(), digits, decimals)).collect()
}

/// Scales each row of a flat matrix, which errors call `name`, to sum to 1.
#[pyfunction]
fn normalize_rows(name: &str, mut values: PyReadwriteArray1<'_, f64>, size: usize) -> PyResult<()> {
    log_odds::normalize_rows(name, values.as_slice_mut()?, size).map_err(to_python)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(format_rows, module)?)?;
    module.add_function(wrap_pyfunction!(normalize_rows, module)?)?;
    module.add_function(wrap_pyfunction!(parse_fasta, module)?)?;
    module.add_function(wrap_pyfunction!(parse_jaspar, module)?)?;
    module.add_function(wrap_pyfunction!(parse_meme, module)?)?;
    module.add_function(wrap_pyfunction!(write_fasta, module)?)
}
