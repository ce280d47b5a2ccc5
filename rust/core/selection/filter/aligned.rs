//! Buffers that start on a cache line. A vector that straddles two lines costs two loads.

use std::ops::{Deref, DerefMut};

use bytemuck::Zeroable;

use crate::{Result, memory};

const LINE_BYTES: usize = 64;

#[derive(Debug)]
pub struct Aligned<T> {
    padded: Vec<T>,
    start: usize,
}

impl<T: Zeroable> Aligned<T> {
    pub fn zeroed(len: usize, what: &'static str) -> Result<Self> {
        let spare = LINE_BYTES / size_of::<T>();
        let mut padded: Vec<T> = memory::zeroed(len.saturating_add(spare), what)?;
        let start = padded.as_ptr().align_offset(LINE_BYTES).min(spare);
        padded.truncate(start + len);
        Ok(Self { padded, start })
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.padded[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.padded[self.start..]
    }
}
