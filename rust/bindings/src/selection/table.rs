//! Tables and targets as `spinsift.selection._table` hands them over.

use numpy::npyffi::_PyArray_GET_ITEM_DATA;
use numpy::{
    PyArray1, PyArrayDescrMethods, PyReadonlyArray1, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use spinsift::selection::table::{Block, Cells, Layout, Table, Target};

use crate::running::{Run, to_python};

/// A Python `Table`. Take its [`view`](Self::view) before releasing the GIL.
#[derive(FromPyObject)]
pub struct TableArgument<'py> {
    n_rows: usize,
    blocks: Vec<BlockArgument<'py>>,
}

/// The cells, their number of categories, and the column starts and rows of sparse cells.
#[derive(FromPyObject)]
struct BlockArgument<'py>(
    Bound<'py, PyUntypedArray>,
    Option<usize>,
    Option<(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i32>)>,
);

/// A Python `Target`.
#[derive(FromPyObject)]
pub enum TargetArgument<'py> {
    Classes { values: PyReadonlyArray1<'py, u32>, n_classes: usize },
    Numbers { values: PyReadonlyArray1<'py, f64> },
}

impl TableArgument<'_> {
    pub fn view(&self) -> PyResult<Table<'_>> {
        let blocks = self.blocks.iter().map(BlockArgument::view).collect::<PyResult<_>>()?;
        Table::new(self.n_rows, blocks).map_err(to_python)
    }
}

impl TargetArgument<'_> {
    pub fn view(&self) -> PyResult<Target<'_>> {
        Ok(match self {
            Self::Classes { values, n_classes } => {
                Target::Classes { labels: values.as_slice()?, count: *n_classes }
            }
            Self::Numbers { values } => Target::Numbers(values.as_slice()?),
        })
    }
}

impl BlockArgument<'_> {
    fn view(&self) -> PyResult<Block<'_>> {
        let Self(array, levels, sparse) = self;
        let cells = cells(array).ok_or_else(|| PyValueError::new_err("unusable array in X"))?;
        let (layout, width) = if let Some((starts, rows)) = sparse {
            let (starts, rows) = (starts.as_slice()?, rows.as_slice()?);
            (Layout::Sparse { starts, rows }, starts.len().saturating_sub(1))
        } else {
            let size = array.dtype().itemsize();
            let stride = |axis| array.strides().get(axis).map_or(0, |&bytes| bytes as usize / size);
            let layout = Layout::Dense { row_stride: stride(0), column_stride: stride(1) };
            (layout, array.shape().get(1).copied().unwrap_or(1))
        };
        Ok(Block { cells, layout, width, levels: *levels })
    }
}

/// The memory from an array's first cell to its last, unless Rust cannot read it as it is.
fn cells<'a>(array: &'a Bound<'_, PyUntypedArray>) -> Option<Cells<'a>> {
    let dtype = array.dtype();
    if dtype.is_native_byteorder() == Some(false) {
        return None;
    }
    if array.is_empty() {
        return Some(Cells::U8(&[]));
    }
    let mut span = dtype.itemsize();
    for (&length, &stride) in array.shape().iter().zip(array.strides()) {
        span += usize::try_from(stride * (length as isize - 1)).ok()?;
    }
    // SAFETY: no stride is negative, so these bytes lie in the one buffer that `array` keeps
    // alive. They are only read. The numpy crate's own borrows do not cover strided views as
    // slices, and cost time quadratic in the number of views of one buffer.
    let bytes: &[u8] = unsafe {
        std::slice::from_raw_parts(
            (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data.cast(),
            span,
        )
    };
    use bytemuck::try_cast_slice as cast;
    Some(match (dtype.kind(), dtype.itemsize()) {
        (b'f', 8) => Cells::F64(cast(bytes).ok()?),
        (b'f', 4) => Cells::F32(cast(bytes).ok()?),
        (b'i', 8) => Cells::I64(cast(bytes).ok()?),
        (b'i', 4) => Cells::I32(cast(bytes).ok()?),
        (b'i', 2) => Cells::I16(cast(bytes).ok()?),
        (b'i', 1) => Cells::I8(cast(bytes).ok()?),
        (b'u', 8) => Cells::U64(cast(bytes).ok()?),
        (b'u', 4) => Cells::U32(cast(bytes).ok()?),
        (b'u', 2) => Cells::U16(cast(bytes).ok()?),
        (b'u' | b'b', 1) => Cells::U8(bytes),
        _ => return None,
    })
}

/// For each column: 0 if it is usable, 1 if it is constant, 2 if it holds an infinity.
#[pyfunction]
fn survey_columns<'py>(
    py: Python<'py>,
    table: TableArgument<'py>,
    run: Run,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let table = table.view()?;
    let findings = run.call(py, |runtime| table.survey(runtime))?;
    Ok(PyArray1::from_iter(py, findings.into_iter().map(|finding| finding as u8)))
}

/// The columns that number the rows.
#[pyfunction]
fn row_counters(table: TableArgument<'_>) -> PyResult<Vec<usize>> {
    let table = table.view()?;
    Ok((0..table.column_count()).filter(|&column| table.is_row_counter(column)).collect())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(survey_columns, module)?)?;
    module.add_function(wrap_pyfunction!(row_counters, module)?)
}
