//! The loops under the readers and writers of FASTA and motif files.

use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray1,
};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use spinsift::memory;
use spinsift::motifs::alphabet::Alphabet;
use spinsift::motifs::formats::{self, Entry, Matrix, fasta, jaspar, meme, region::region_of};
use spinsift::motifs::log_odds;
use spinsift::packed::Packed;

use crate::arrays::{row_major, shaped};
use crate::running::{Run, to_python};
use crate::strings::{Arrays, STRINGS_A_CHECK, Strings, into_arrays};

type Parsed<'py> = (Arrays<'py>, Bound<'py, PyArray1<i64>>, Option<(usize, String)>);

/// Moves the sequences of FASTA text together. Returns their headers, their bounds, and any line
/// that is neither, with its number.
#[pyfunction]
fn parse_fasta(mut utf8: PyReadwriteArray1<'_, u8>, run: Run) -> PyResult<Parsed<'_>> {
    let (py, utf8) = (utf8.py(), utf8.as_slice_mut()?);
    let records = run.call(py, |runtime| fasta::parse(utf8, runtime))?;
    Ok((
        into_arrays(py, records.headers),
        PyArray1::from_vec(py, records.bounds),
        records.stray_line,
    ))
}

/// The piece of a FASTA file that begins at `cursor`, and where the next one does.
#[pyfunction]
fn format_fasta(
    py: Python<'_>,
    headers: Option<Strings>,
    texts: Strings,
    line_length: usize,
    cursor: fasta::Cursor,
    run: Run,
) -> PyResult<(Bound<'_, PyBytes>, fasta::Cursor)> {
    let record = |at| (headers.as_ref().map_or("", |headers| headers.text(at)), texts.get(at));
    let (piece, cursor) =
        run.call(py, |runtime| fasta::format(texts.len(), record, line_length, cursor, runtime))?;
    let copy = |bytes: &mut [u8]| {
        bytes.copy_from_slice(&piece);
        Ok(())
    };
    Ok((PyBytes::new_with(py, piece.len(), copy)?, cursor))
}

type Regions<'py> = (Arrays<'py>, Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<bool>>);

/// The chromosomes, starts and reversals of sequences of these lengths. An unknown start is -1.
#[pyfunction]
fn genomic_regions<'py>(
    headers: Strings,
    lengths: PyReadonlyArray1<'py, i64>,
    run: Run,
) -> PyResult<Regions<'py>> {
    let (py, lengths) = (lengths.py(), row_major(&lengths)?);
    let (chromosomes, starts, reversals) = run.call(py, |runtime| {
        let mut chromosomes = Packed::with_room(lengths.len(), 0)?;
        let mut starts = memory::filled(-1, lengths.len(), "the regions")?;
        let mut reversals = memory::filled(false, lengths.len(), "the regions")?;
        for (at, &length) in lengths.iter().enumerate() {
            let region = region_of(headers.text(at), length);
            chromosomes.push(region.as_ref().map_or("", |region| region.chromosome).as_bytes())?;
            if let Some(region) = region {
                (starts[at], reversals[at]) = (region.start, region.is_reverse);
            }
            if at % STRINGS_A_CHECK == 0 {
                runtime.check()?;
            }
        }
        Ok((chromosomes, starts, reversals))
    })?;
    Ok((into_arrays(py, chromosomes), starts.into_pyarray(py), reversals.into_pyarray(py)))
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
    module.add_function(wrap_pyfunction!(genomic_regions, module)?)?;
    module.add_function(wrap_pyfunction!(normalize_rows, module)?)?;
    module.add_function(wrap_pyfunction!(parse_fasta, module)?)?;
    module.add_function(wrap_pyfunction!(parse_jaspar, module)?)?;
    module.add_function(wrap_pyfunction!(parse_meme, module)?)?;
    module.add_function(wrap_pyfunction!(format_fasta, module)?)
}
