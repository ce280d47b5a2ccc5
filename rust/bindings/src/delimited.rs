//! Bindings for delimited tables.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use spinsift::delimited::{self, Cells, Decimal, Layout, Levels};
use spinsift::{Runtime, text::utf8};

use crate::running::Run;
use crate::strings::{Arrays, Strings, into_arrays};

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
    Singles(PyReadonlyArray1<'py, f32>),
    Integers(PyReadonlyArray1<'py, i64>),
    Text(Strings, PyReadonlyArray1<'py, i64>),
}

/// A `spinsift._core._Columns`.
#[derive(IntoPyObject)]
struct Columns<'py> {
    cells: Bound<'py, PyArray1<u64>>,
    floats: Vec<usize>,
    integers: Vec<usize>,
    texts: Vec<(usize, Arrays<'py>, Bound<'py, PyArray1<u8>>)>,
    rows: usize,
    lines: Vec<(usize, usize)>,
    unlabelled_rows: usize,
}

#[pyfunction]
fn first_rows(
    text: PyReadonlyArray1<'_, u8>,
    separator: char,
    size: usize,
) -> PyResult<Vec<(usize, Vec<String>)>> {
    Ok(delimited::first_rows(text.as_slice()?, separator as u8, size, &Runtime::new(1)))
}

#[pyfunction]
fn read_delimited<'py>(
    text: PyReadonlyArray1<'py, u8>,
    header: Header,
    decimal: Option<char>,
    text_columns: Vec<usize>,
    run: Run,
) -> PyResult<Columns<'py>> {
    let (py, text) = (text.py(), text.as_slice()?);
    let layout = Layout {
        separator: header.separator as u8,
        decimal: decimal.map(|mark| if mark == ',' { Decimal::Comma } else { Decimal::Point }),
        skipped_lines: header.last_line,
        names: &header.names,
        label: header.label,
        text: &text_columns,
    };
    let table = run.call(py, |runtime| delimited::read(utf8(text)?, &layout, runtime))?;
    let texts = table.texts.into_iter().map(|(at, Levels { cells, spellings })| {
        let spellings = PyArray1::from_iter(py, spellings.into_iter().map(|kind| kind as u8));
        (at, into_arrays(py, cells), spellings)
    });
    Ok(Columns {
        cells: table.cells.into_pyarray(py),
        floats: table.floats,
        integers: table.integers,
        texts: texts.collect(),
        rows: table.rows,
        lines: table.lines,
        unlabelled_rows: table.unlabelled_rows,
    })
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
            ColumnToWrite::Singles(values) => Cells::Singles(values.as_slice()?),
            ColumnToWrite::Integers(values) => Cells::Integers(values.as_slice()?),
            ColumnToWrite::Text(levels, codes) => Cells::Text(
                (0..levels.len()).map(|at| levels.text(at)).collect(),
                codes.as_slice()?,
            ),
        })
    });
    let columns = columns.collect::<PyResult<Vec<_>>>()?;
    run.call(py, |runtime| delimited::write(&columns, rows, separator, runtime))
}
