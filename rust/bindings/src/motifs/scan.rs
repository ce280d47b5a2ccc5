use pyo3::prelude::*;

use super::sequences::detect_alphabet;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(detect_alphabet, module)?)
}
