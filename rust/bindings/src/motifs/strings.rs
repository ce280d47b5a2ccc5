//! Many strings from Python, and back to it.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyList, PyString};
use spinsift::motifs::packed::Packed;
use spinsift::{Result, ensure, memory};

use crate::arrays::row_major;
use crate::running::to_python;

/// Strings handled between two looks for Ctrl-C.
pub const STRINGS_A_CHECK: usize = 1 << 12;

/// The bytes and bounds of a `spinsift.motifs._strings.Strings`.
pub type Arrays<'py> = (Bound<'py, PyArray1<u8>>, Bound<'py, PyArray1<i64>>);

pub fn into_arrays(py: Python<'_>, packed: Packed) -> Arrays<'_> {
    (PyArray1::from_vec(py, packed.bytes), PyArray1::from_vec(py, packed.bounds))
}

/// A list of `str` or a `spinsift.motifs._strings.Strings`, borrowed and readable without the GIL.
pub enum Strings {
    Listed(Vec<PyBackedStr>),
    Packed(PyBuffer<u8>, PyBuffer<i64>),
}

impl FromPyObject<'_, '_> for Strings {
    type Error = PyErr;

    fn extract(strings: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let Ok(list) = strings.cast::<PyList>() else {
            let (bytes, bounds) = (strings.getattr("data")?, strings.getattr("bounds")?);
            return Ok(Self::Packed(contiguous(&bytes)?, contiguous(&bounds)?));
        };
        // PyO3's own conversion would abort if the list did not fit in memory.
        let mut listed = memory::reserved(list.len(), "the sequences").map_err(to_python)?;
        for string in list.iter() {
            listed.push(string.cast_into::<PyString>()?.try_into()?);
        }
        Ok(Self::Listed(listed))
    }
}

impl Strings {
    pub fn len(&self) -> usize {
        match self {
            Self::Listed(strings) => strings.len(),
            Self::Packed(_, bounds) => bounds.item_count() - 1,
        }
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        match self {
            Self::Listed(strings) => strings[index].as_bytes(),
            Self::Packed(bytes, bounds) => {
                &values(bytes)[values(bounds)[index] as usize..values(bounds)[index + 1] as usize]
            }
        }
    }

    /// String `index`, which both kinds hold as UTF-8.
    pub fn text(&self, index: usize) -> &str {
        spinsift::text::utf8(self.get(index)).unwrap_or_default()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.get(index))
    }

    fn pack(&self, indexes: impl ExactSizeIterator<Item = usize> + Clone) -> Result<Packed> {
        let count = self.len();
        ensure!(indexes.clone().all(|index| index < count), "there are only {count} strings");
        let bytes = indexes.clone().map(|index| self.get(index).len()).sum();
        let mut packed = Packed::with_room(indexes.len(), bytes)?;
        for index in indexes {
            packed.push(self.get(index))?;
        }
        Ok(packed)
    }
}

fn contiguous<T: Element>(array: &Bound<'_, PyAny>) -> PyResult<PyBuffer<T>> {
    let buffer = PyBuffer::get(array)?;
    let fault = || to_python(spinsift::invalid!("expected a C-contiguous array"));
    buffer.is_c_contiguous().then_some(buffer).ok_or_else(fault)
}

/// The values of a buffer from [`contiguous`].
#[inline]
fn values<T: Element>(buffer: &PyBuffer<T>) -> &[T] {
    match buffer.len_bytes() / size_of::<T>() {
        0 => &[],
        // SAFETY: the buffer holds this many aligned values in a row for as long as it is borrowed,
        // and belongs to a private object that nothing writes to.
        count => unsafe { std::slice::from_raw_parts(buffer.buf_ptr().cast(), count) },
    }
}

/// The strings at `indexes`, or all of them.
#[pyfunction]
fn pack_strings<'py>(
    py: Python<'py>,
    strings: Strings,
    indexes: Option<PyReadonlyArray1<'py, i64>>,
) -> PyResult<Arrays<'py>> {
    let packed = match &indexes {
        Some(indexes) => strings.pack(row_major(indexes)?.iter().map(|&index| index as usize)),
        None => strings.pack(0..strings.len()),
    };
    Ok(into_arrays(py, packed.map_err(to_python)?))
}

#[pyfunction]
fn unpack_strings(py: Python<'_>, strings: Strings) -> PyResult<Bound<'_, PyList>> {
    let (list, mut since_check) = (PyList::empty(py), 0);
    for string in strings.iter() {
        list.append(PyString::from_bytes(py, string)?)?;
        since_check += 1 + string.len() / 256;
        if since_check >= STRINGS_A_CHECK {
            since_check = 0;
            py.check_signals()?;
        }
    }
    Ok(list)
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

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(are_strings, module)?)?;
    module.add_function(wrap_pyfunction!(pack_strings, module)?)?;
    module.add_function(wrap_pyfunction!(sequence_names, module)?)?;
    module.add_function(wrap_pyfunction!(unpack_strings, module)?)
}
