//! The Q-Ising model of Saika, "Inverse-Halftoning for Error Diffusion" (ICONIP 2007).
//!
//! Each site of a square lattice holds a level z from 0 to Q − 1, with probability proportional to
//! exp[−(J Σ (zᵢ − zⱼ)² + h Σ (zᵢ − τᵢ)²) / T]. The first sum runs over each nearest-neighbour bond
//! once, and τ is a halftone with values 0 and Q − 1. With h = 0 this is the paper's prior.
//!
//! Both are sampled by heat bath. A sweep costs the number of sites times the number of levels that
//! a site can reach, which is 5 at the paper's settings whatever Q is.
//!
//! ```
//! use spinsift::halftone::ising::{Lattice, QIsing, Schedule};
//! let model = QIsing { levels: 4, coupling: 1.0, field: 1.0, temperature: 1.0 };
//! let lattice = Lattice { height: 2, width: 2, periodic: false };
//! let schedule = Schedule { sweeps: 200, burn_in: 50, seed: 0 };
//! let runtime = spinsift::Runtime::new(1);
//! let moments = model.moments(lattice, &[1, 1, 1, 0], None, schedule, &runtime)?;
//! assert!(moments.mean[0] > moments.mean[3]);
//! # Ok::<(), spinsift::Error>(())
//! ```

mod chain;
mod heat_bath;
mod measures;

use chain::Chain;
pub use measures::{EdgeStatistics, Levels, edge_statistics, square_error};

use crate::{Result, Runtime, ensure, memory};

/// The most sites that a lattice may have.
pub const MAX_SITES: usize = 1 << 30;

/// The most sweeps whose squared levels can be summed in 32 bits.
const SWEEPS_A_TALLY: u64 = 1 << 16;

/// The parameters of the model.
#[derive(Clone, Copy, Debug)]
pub struct QIsing {
    /// Q, from 2 to 256.
    pub levels: usize,
    /// J, the pull between neighbours.
    pub coupling: f64,
    /// h, the pull of the halftone.
    pub field: f64,
    /// T.
    pub temperature: f64,
}

/// A rectangle of sites. If it is periodic, bonds join the two ends of each side longer than 2.
#[derive(Clone, Copy, Debug)]
pub struct Lattice {
    pub height: usize,
    pub width: usize,
    pub periodic: bool,
}

impl Lattice {
    fn sites(self) -> usize {
        self.height.saturating_mul(self.width)
    }

    /// The ends of a side of 2 are neighbours already, and a bond counts once.
    fn wraps(self, side: usize) -> bool {
        self.periodic && side > 2
    }

    /// The positions before and after `at` on a side, where there are any.
    fn neighbours(self, at: usize, side: usize) -> [Option<usize>; 2] {
        let wraps = self.wraps(side);
        [
            at.checked_sub(1).or(wraps.then_some(side - 1)),
            if at + 1 < side { Some(at + 1) } else { wraps.then_some(0) },
        ]
    }

    fn check(self) -> Result<()> {
        ensure!(
            (1..=MAX_SITES).contains(&self.sites()),
            "a lattice must have from 1 to {MAX_SITES} sites, not {} x {}",
            self.height,
            self.width
        );
        Ok(())
    }
}

/// How long a chain runs. The first `burn_in` of its `sweeps` are left out of the averages.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub sweeps: u64,
    pub burn_in: u64,
    pub seed: u64,
}

/// The mean level of each site over a chain, and its standard deviation.
pub struct Moments {
    pub mean: Vec<f64>,
    pub std: Vec<f64>,
}

impl QIsing {
    /// A snapshot of the prior, `sweeps` sweeps after a uniformly random start.
    pub fn sample_prior(
        self,
        lattice: Lattice,
        sweeps: u64,
        seed: u64,
        runtime: &Runtime,
    ) -> Result<Vec<u8>> {
        let prior = Self { field: 0.0, ..self };
        prior.check(lattice)?;
        let mut chain = Chain::random(prior, lattice, seed, runtime)?;
        runtime.expect(sweeps);
        chain.run(sweeps, false, runtime)?;
        chain.levels()
    }

    /// The moments of the posterior given `halftone`, in which any value but 0 is white.
    ///
    /// The chain starts from `initial`, or else from the halftone.
    pub fn moments(
        self,
        lattice: Lattice,
        halftone: &[u8],
        initial: Option<&[u8]>,
        schedule: Schedule,
        runtime: &Runtime,
    ) -> Result<Moments> {
        self.check(lattice)?;
        let Schedule { sweeps, burn_in, seed } = schedule;
        ensure!(burn_in < sweeps, "burn_in must be below sweeps ({sweeps}), not {burn_in}");
        let sites = lattice.sites();
        ensure!(halftone.len() == sites, "halftone must have {sites} pixels");
        if let Some(initial) = initial {
            ensure!(initial.len() == sites, "initial must have {sites} pixels");
            let highest = initial.iter().fold(0, |highest, &level| level.max(highest));
            ensure!(usize::from(highest) < self.levels, "initial holds the level {highest}");
        }
        memory::require(sites * 26, "the chain and its moments")?;
        let mut sums = memory::zeroed(sites, "the posterior mean")?;
        let mut squares = memory::zeroed(sites, "the posterior deviation")?;
        let mut chain = Chain::given(self, lattice, halftone, initial, seed, runtime)?;
        runtime.expect(sweeps);
        chain.run(burn_in, false, runtime)?;
        for done in (burn_in..sweeps).step_by(SWEEPS_A_TALLY as usize) {
            chain.run(SWEEPS_A_TALLY.min(sweeps - done), true, runtime)?;
            chain.add_tallies(&mut sums, &mut squares, runtime)?;
        }
        Moments::from_sums(sums, squares, (sweeps - burn_in) as f64, runtime)
    }

    fn check(self, lattice: Lattice) -> Result<()> {
        let Self { levels, coupling, field, temperature } = self;
        ensure!((2..=256).contains(&levels), "levels must be from 2 to 256, not {levels}");
        ensure!(
            coupling >= 0.0 && field >= 0.0 && (coupling + field).is_finite(),
            "coupling and field must be finite and not negative, not {coupling} and {field}"
        );
        ensure!(temperature > 0.0, "temperature must be above 0, not {temperature}");
        lattice.check()
    }
}

impl Moments {
    fn from_sums(
        mut mean: Vec<f64>,
        mut std: Vec<f64>,
        count: f64,
        runtime: &Runtime,
    ) -> Result<Self> {
        const BLOCK: usize = 1 << 14;
        let blocks = mean.chunks_mut(BLOCK).zip(std.chunks_mut(BLOCK));
        runtime.map(blocks, 3.0 * BLOCK as f64, |(sums, squares)| {
            for (sum, square) in sums.iter_mut().zip(squares) {
                *sum /= count;
                *square = (*square / count - *sum * *sum).max(0.0).sqrt();
            }
            Ok(())
        })?;
        Ok(Self { mean, std })
    }
}
