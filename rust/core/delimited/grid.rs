//! The one buffer that every block writes its cells into, column after column.

use super::WHAT;
use crate::{Result, memory};

/// Eight bytes a cell: a number's bits, or a [`Span`](super::levels::Span) of text.
pub struct Grid {
    cells: Vec<u64>,
    /// The rows set aside for each block. It may use fewer.
    shares: Vec<usize>,
    height: usize,
}

impl Grid {
    pub fn new(width: usize, shares: Vec<usize>) -> Result<Self> {
        let height = shares.iter().sum();
        Ok(Self { cells: memory::zeroed(width.saturating_mul(height), WHAT)?, shares, height })
    }

    /// For each block, its part of each column.
    pub fn parts(&mut self) -> Vec<Vec<&mut [u64]>> {
        let mut parts: Vec<_> = self.shares.iter().map(|_| Vec::new()).collect();
        for mut column in self.cells.chunks_exact_mut(self.height.max(1)) {
            for (parts, &share) in parts.iter_mut().zip(&self.shares) {
                parts.extend(column.split_off_mut(..share));
            }
        }
        parts
    }

    /// The columns without the rows that the blocks did not use.
    pub fn close_gaps(mut self, used: &[usize]) -> Vec<u64> {
        if used != self.shares {
            let (mut from, mut to) = (0, 0);
            for (share, used) in self.shares.iter().zip(used).cycle() {
                if from == self.cells.len() {
                    break;
                }
                self.cells.copy_within(from..from + used, to);
                (from, to) = (from + share, to + used);
            }
            self.cells.truncate(to);
        }
        self.cells
    }
}

/// Moves column `order[at]` to position `at`, in place.
pub fn reorder(cells: &mut [u64], height: usize, order: &[usize]) {
    let mut columns: Vec<_> = cells.chunks_exact_mut(height).collect();
    let mut sources = order.to_vec();
    for start in 0..order.len() {
        let mut at = start;
        loop {
            let source = std::mem::replace(&mut sources[at], at);
            if source == start || source == at {
                break;
            }
            let [here, there] = columns.get_disjoint_mut([at, source]).expect("two columns");
            here.swap_with_slice(there);
            at = source;
        }
    }
}
