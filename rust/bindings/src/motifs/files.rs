//! The loops under the readers of FASTA and motif files.

use numpy::{PyArray2, PyReadwriteArray1};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use spinsift::invalid;
use spinsift::motifs::fasta::Records;
use spinsift::motifs::log_odds;

use crate::arrays::shaped;
use crate::running::{Run, to_python};

type Parsed<'py, 'a> = (Bound<'py, PyList>, Bound<'py, PyList>, Option<(usize, &'a str)>);

/// The headers and sequences of FASTA text, and any line that is neither, with its number.
#[pyfunction]
fn parse_fasta<'py, 'a>(py: Python<'py>, text: &'a str, run: Run) -> PyResult<Parsed<'py, 'a>> {
    let records = run.call(py, |runtime| Records::parse(text, runtime))?;
    let (headers, texts) = (PyList::empty(py), PyList::empty(py));
    for (header, residues) in records.iter() {
        py.check_signals()?;
        headers.append(PyString::from_bytes(py, header.as_bytes())?)?;
        texts.append(PyString::from_bytes(py, residues)?)?;
    }
    Ok((headers, texts, records.stray_line))
}

/// Lines of numbers as a matrix. Python's `float` would take most of the time of reading motifs.
#[pyfunction]
fn parse_matrix<'py>(py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (mut values, mut rows, mut size) = (Vec::new(), 0, 0);
    for line in text.lines().filter(|line| !line.trim_start().is_empty()) {
        for word in line.split_ascii_whitespace() {
            let number = word.parse().map_err(|_| invalid!("{word:?} is not a number"));
            values.push(number.map_err(to_python)?);
        }
        rows += 1;
        size = if rows == 1 { values.len() } else { size };
        if values.len() != rows * size {
            return Err(to_python(invalid!("its rows differ in length; is the file cut short?")));
        }
    }
    shaped(py, values, [rows, size])
}

/// Scales each row of a flat matrix, which errors call `name`, to sum to 1.
#[pyfunction]
fn normalize_rows(name: &str, mut values: PyReadwriteArray1<'_, f64>, size: usize) -> PyResult<()> {
    log_odds::normalize_rows(name, values.as_slice_mut()?, size).map_err(to_python)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(normalize_rows, module)?)?;
    module.add_function(wrap_pyfunction!(parse_fasta, module)?)?;
    module.add_function(wrap_pyfunction!(parse_matrix, module)?)
}
