//! Many strings in two buffers, as Arrow lays them out, so that none needs an object of its own.

use crate::{Result, ensure, memory};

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
        memory::make_room(&mut self.bytes, string.len(), WHAT)?;
        self.bytes.extend_from_slice(string);
        memory::push(&mut self.bounds, self.bytes.len() as i64, WHAT)
    }

    /// The strings at `indexes` among those that `bounds` marks. A negative index gives an empty one.
    pub fn take(bytes: &[u8], bounds: &[i64], indexes: &[i64]) -> Result<Self> {
        const SHORT: usize = 16;
        let span = |index: i64| match usize::try_from(index) {
            Ok(index) => (bounds[index] as usize, (bounds[index + 1] - bounds[index]) as usize),
            Err(_) => (0, 0),
        };
        let count = bounds.len() as i64 - 1;
        let highest = indexes.iter().copied().max().unwrap_or(-1);
        ensure!(highest < count, "there is no string {highest} among {count}");
        let (mut taken, mut total) = (Self::with_room(indexes.len(), 0)?, 0);
        taken.bounds.extend(indexes.iter().map(|&index| {
            total += span(index).1;
            total as i64
        }));
        taken.bytes = memory::zeroed(total + SHORT, WHAT)?;
        // Few strings that are taken many times repay a copy that can be read past its end.
        let padded = (bytes.len() < indexes.len()).then(|| [bytes, &[0; SHORT]].concat());
        let bytes = padded.as_deref().unwrap_or(bytes);
        for (&index, &bound) in indexes.iter().zip(&taken.bounds) {
            let ((start, len), target) = (span(index), &mut taken.bytes[bound as usize..]);
            match bytes[start..].first_chunk::<SHORT>() {
                // A copy of a fixed size is quicker, and the next string overwrites the excess.
                Some(short) if len <= SHORT => target[..SHORT].copy_from_slice(short),
                _ => target[..len].copy_from_slice(&bytes[start..start + len]),
            }
        }
        taken.bytes.truncate(total);
        Ok(taken)
    }
}
