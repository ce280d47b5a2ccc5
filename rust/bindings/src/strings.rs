//! Many strings from Python, and back to it.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::{PyList, PyString};
use spinsift::packed::Packed;
use spinsift::{Result, memory};

use crate::arrays::row_major;
use crate::running::to_python;

/// Strings handled between two looks for Ctrl-C.
pub const STRINGS_A_CHECK: usize = 1 << 12;

/// The bytes and bounds of a `spinsift._strings.Strings`.
pub type Arrays<'py> = (Bound<'py, PyArray1<u8>>, Bound<'py, PyArray1<i64>>);

pub fn into_arrays(py: Python<'_>, packed: Packed) -> Arrays<'_> {
    (PyArray1::from_vec(py, packed.bytes), PyArray1::from_vec(py, packed.bounds))
}

/// A list of `str` or a `spinsift._strings.Strings`, borrowed and readable without the GIL.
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
        let mut listed = memory::reserved(list.len(), "the strings").map_err(to_python)?;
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
        match self {
            Self::Listed(strings) => &strings[index],
            Self::Packed(..) => spinsift::text::utf8(self.get(index)).unwrap_or_default(),
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        (0..self.len()).map(|index| self.get(index))
    }

    fn pack(&self, indexes: Option<&[i64]>) -> Result<Packed> {
        if let (Self::Packed(bytes, bounds), Some(indexes)) = (self, indexes) {
            return Packed::take(values(bytes), values(bounds), indexes);
        }
        let mut all = Packed::with_room(self.len(), self.iter().map(<[u8]>::len).sum())?;
        self.iter().try_for_each(|string| all.push(string))?;
        match indexes {
            Some(indexes) => Packed::take(&all.bytes, &all.bounds, indexes),
            None => Ok(all),
        }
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

/// The strings at `indexes`, where -1 gives an empty one, or all of them.
#[pyfunction]
fn pack_strings<'py>(
    py: Python<'py>,
    strings: Strings,
    indexes: Option<PyReadonlyArray1<'py, i64>>,
) -> PyResult<Arrays<'py>> {
    let indexes = indexes.as_ref().map(row_major).transpose()?;
    Ok(into_arrays(py, strings.pack(indexes).map_err(to_python)?))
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

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pack_strings, module)?)?;
    module.add_function(wrap_pyfunction!(unpack_strings, module)?)
}
