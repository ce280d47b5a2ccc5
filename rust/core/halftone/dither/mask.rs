//! Threshold masks for ordered dithering.

use std::sync::OnceLock;

use rand::Rng;

use crate::{Result, ensure, random};

const BLUE_NOISE_SIDE: usize = 64;

/// A tile of thresholds from 0 to 1. A pixel takes the lighter ink where its tone exceeds them.
#[derive(Clone, Debug)]
pub struct Mask {
    thresholds: Vec<f64>,
    width: usize,
}

impl Mask {
    /// A mask from its rows.
    pub fn new(rows: &[Vec<f64>]) -> Result<Self> {
        let width = rows.first().map_or(0, Vec::len);
        ensure!(
            width > 0 && rows.iter().all(|row| row.len() == width),
            "thresholds must have rows of one length, and not be empty"
        );
        let thresholds = rows.concat();
        ensure!(
            thresholds.iter().all(|threshold| (0.0..=1.0).contains(threshold)),
            "thresholds must be from 0 to 1"
        );
        Ok(Self { thresholds, width })
    }

    /// `bayer2`, `bayer4`, `bayer8` (also `bayer`), `bayer16` or `blue-noise`.
    pub fn named(name: &str) -> Option<Self> {
        static BLUE_NOISE: OnceLock<Vec<usize>> = OnceLock::new();
        let bayer = |side: usize| Self::from_ranks(&bayer_ranks(side), side);
        Some(match name {
            "bayer2" => bayer(2),
            "bayer4" => bayer(4),
            "bayer" | "bayer8" => bayer(8),
            "bayer16" => bayer(16),
            "blue-noise" => {
                // Not `get_or_init`: a process forked while another thread held that would hang.
                if BLUE_NOISE.get().is_none() {
                    drop(BLUE_NOISE.set(void_and_cluster()));
                }
                Self::from_ranks(BLUE_NOISE.get()?, BLUE_NOISE_SIDE)
            }
            _ => return None,
        })
    }

    pub(super) fn rows(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.thresholds.chunks(self.width)
    }

    pub(super) fn width(&self) -> usize {
        self.width
    }

    fn from_ranks(ranks: &[usize], width: usize) -> Self {
        let each = 1.0 / ranks.len() as f64;
        Self { thresholds: ranks.iter().map(|&rank| (rank as f64 + 0.5) * each).collect(), width }
    }
}

/// Bayer's order: the bits of x ^ y and of y, interleaved and reversed.
fn bayer_ranks(side: usize) -> Vec<usize> {
    let rank = |x: usize, y: usize| {
        (0..side.ilog2()).fold(0, |rank, bit| rank << 2 | ((x ^ y) >> bit & 1) << 1 | y >> bit & 1)
    };
    (0..side * side).map(|at| rank(at % side, at / side)).collect()
}

/// Ulichney's void-and-cluster order: each dot goes where the earlier ones are sparsest.
fn void_and_cluster() -> Vec<usize> {
    const CELLS: usize = BLUE_NOISE_SIDE * BLUE_NOISE_SIDE;
    let (mut seed, mut stream) = (Dots::new(), random::stream(0, 0));
    while seed.count < CELLS / 10 {
        let cell = stream.next_u32() as usize % CELLS;
        if !seed.has(cell) {
            seed.flip(cell);
        }
    }
    loop {
        let removed = seed.flip(seed.tightest_cluster());
        if seed.flip(seed.largest_void()) == removed {
            break;
        }
    }
    let (mut ranks, mut thinned) = (vec![0; CELLS], seed.clone());
    for rank in (0..seed.count).rev() {
        ranks[thinned.flip(thinned.tightest_cluster())] = rank;
    }
    for rank in seed.count..CELLS {
        ranks[seed.flip(seed.largest_void())] = rank;
    }
    ranks
}

/// Dots on a torus, and how crowded each cell is.
#[derive(Clone)]
struct Dots {
    /// The influence of a dot, for each row and twice over for each column.
    influence: Vec<[i32; 2 * BLUE_NOISE_SIDE]>,
    crowding: Vec<i32>,
    count: usize,
}

impl Dots {
    /// A dot's influence on its own cell, which exceeds the sum of all others.
    const OCCUPIED: i32 = 1 << 29;

    fn new() -> Self {
        let side = BLUE_NOISE_SIDE;
        let influence = |y: usize, x: usize| {
            let square = [y, x % side].iter().map(|&at| at.min(side - at).pow(2)).sum::<usize>();
            // A Gaussian of σ = 1.5, with a faint tail that ranks voids beyond its reach.
            let near = libm::exp(-(square as f64) / 4.5) * f64::from(1 << 24);
            if square == 0 { Self::OCCUPIED } else { near as i32 + (1 << 16) / square as i32 }
        };
        let influence = (0..side).map(|y| std::array::from_fn(|x| influence(y, x))).collect();
        Self { influence, crowding: vec![0; side * side], count: 0 }
    }

    fn has(&self, cell: usize) -> bool {
        self.crowding[cell] >= Self::OCCUPIED
    }

    /// Adds or removes the dot of a cell, and returns the cell.
    fn flip(&mut self, cell: usize) -> usize {
        let side = BLUE_NOISE_SIDE;
        let negate = -i32::from(self.has(cell));
        self.count = if self.has(cell) { self.count - 1 } else { self.count + 1 };
        for (y, row) in self.crowding.chunks_mut(side).enumerate() {
            let influence = &self.influence[(y + side - cell / side) % side][side - cell % side..];
            for (crowding, influence) in row.iter_mut().zip(influence) {
                *crowding += (influence ^ negate) - negate;
            }
        }
        cell
    }

    fn tightest_cluster(&self) -> usize {
        self.find(self.crowding.iter().copied().fold(i32::MIN, i32::max))
    }

    fn largest_void(&self) -> usize {
        self.find(self.crowding.iter().copied().fold(i32::MAX, i32::min))
    }

    fn find(&self, crowding: i32) -> usize {
        let mut rows = self.crowding.chunks(BLUE_NOISE_SIDE);
        let start = BLUE_NOISE_SIDE * rows.position(|row| row.contains(&crowding)).unwrap_or(0);
        start + self.crowding[start..].iter().position(|&value| value == crowding).unwrap_or(0)
    }
}
