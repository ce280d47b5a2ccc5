//! Many strings in two buffers, as Arrow lays them out, so that none needs an object of its own.

use crate::{Result, memory};

const WHAT: &str = "the text";

/// Strings laid end to end. String `i` is `bytes[bounds[i]..bounds[i + 1]]`.
#[derive(Debug)]
pub struct Packed {
    pub bytes: Vec<u8>,
    pub bounds: Vec<i64>,
}

impl Packed {
    /// No strings yet, and room for `count` of them of `bytes` bytes in all.
    pub fn with_room(count: usize, bytes: usize) -> Result<Self> {
        let mut bounds = memory::reserved(count + 1, WHAT)?;
        bounds.push(0);
        Ok(Self { bytes: memory::reserved(bytes, WHAT)?, bounds })
    }

    #[inline]
    pub fn push(&mut self, string: &[u8]) -> Result<()> {
        make_room(&mut self.bytes, string.len(), WHAT)?;
        make_room(&mut self.bounds, 1, WHAT)?;
        self.bytes.extend_from_slice(string);
        self.bounds.push(self.bytes.len() as i64);
        Ok(())
    }
}

/// Grows a vector whose final size is not known, failing where `reserve` would abort.
#[inline(always)]
pub(super) fn make_room<T>(values: &mut Vec<T>, more: usize, what: &'static str) -> Result<()> {
    #[cold]
    fn grow<T>(values: &mut Vec<T>, more: usize, what: &'static str) -> Result<()> {
        let mut larger = memory::reserved(2 * values.len() + more.max(16), what)?;
        larger.append(values);
        *values = larger;
        Ok(())
    }
    if more > values.capacity() - values.len() { grow(values, more, what) } else { Ok(()) }
}
