//! Bindings for delimited tables.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use spinsift::delimited::{self, Cells, Column, Decimal, Layout};

use crate::running::Run;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(first_rows, module)?)?;
    module.add_function(wrap_pyfunction!(write_delimited, module)?)?;
    module.add_function(wrap_pyfunction!(read_delimited, module)?)
}

/// The fields of a `spinsift.io._header.Header`.
#[derive(FromPyObject)]
struct Header {
    separator: char,
    last_line: usize,
    names: Vec<String>,
    label: Option<usize>,
}

#[derive(FromPyObject)]
enum ColumnToWrite<'py> {
    Floats(PyReadonlyArray1<'py, f64>),
    Integers(PyReadonlyArray1<'py, i64>),
    Text(Vec<String>, PyReadonlyArray1<'py, i64>),
}

type Read<'py> = (Vec<Bound<'py, PyAny>>, Bound<'py, PyArray1<usize>>, usize);

#[pyfunction]
fn first_rows(text: &str, separator: char, size: usize) -> Vec<(usize, usize, Vec<String>)> {
    delimited::first_rows(text, separator as u8, size)
}

#[pyfunction]
fn read_delimited<'py>(
    py: Python<'py>,
    text: &str,
    header: Header,
    decimal: Option<char>,
    text_columns: Vec<usize>,
    run: Run,
) -> PyResult<Read<'py>> {
    let layout = Layout {
        separator: header.separator as u8,
        decimal: decimal.map(|mark| if mark == ',' { Decimal::Comma } else { Decimal::Point }),
        skipped_lines: header.last_line,
        names: &header.names,
        label: header.label,
        text: &text_columns,
    };
    let table = run.call(py, |runtime| delimited::read(text, &layout, runtime))?;
    let columns = table.columns.into_iter().map(|column| match column {
        Column::Integers(values) => values.into_pyarray(py).into_bound_py_any(py),
        Column::Floats(values) => values.into_pyarray(py).into_bound_py_any(py),
        Column::Text { levels, spellings, codes } => {
            let spellings = PyArray1::from_iter(py, spellings.into_iter().map(|kind| kind as u8));
            (levels, spellings, codes.into_pyarray(py)).into_bound_py_any(py)
        }
    });
    Ok((columns.collect::<PyResult<_>>()?, table.lines.into_pyarray(py), table.unlabelled_rows))
}

#[pyfunction]
fn write_delimited(
    py: Python<'_>,
    columns: Vec<ColumnToWrite<'_>>,
    rows: usize,
    separator: char,
    run: Run,
) -> PyResult<Vec<String>> {
    let columns = columns.iter().map(|column| {
        Ok(match column {
            ColumnToWrite::Floats(values) => Cells::Floats(values.as_slice()?),
            ColumnToWrite::Integers(values) => Cells::Integers(values.as_slice()?),
            ColumnToWrite::Text(levels, codes) => Cells::Text(levels, codes.as_slice()?),
        })
    });
    let columns = columns.collect::<PyResult<Vec<_>>>()?;
    run.call(py, |runtime| delimited::write(&columns, rows, separator, runtime))
}
