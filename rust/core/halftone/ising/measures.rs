//! The paper's measures of the edges in a restoration, equations (12) to (15), for one image.

use super::Lattice;
use crate::{Result, Runtime, ensure};

/// Counts of edges, which are bonds whose two sites differ, and sums of the estimate's steps.
///
/// As in the paper, G is the grey estimate, H the halftone and O the original.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EdgeStatistics {
    pub length_o: u64,
    pub length_h: u64,
    pub length_g: u64,
    /// Equation (12): edges of both the estimate and the halftone.
    pub length_gh: u64,
    /// Equation (13): Σ |Δẑ| over the edges of the halftone.
    pub gradient_gh: u64,
    /// Equation (14): edges of all three.
    pub length_gho: u64,
    /// Equation (15): Σ |Δẑ| over the edges of both the halftone and the original.
    pub gradient_gho: u64,
}

/// The statistics of `images`, which are the original, the halftone and the estimate.
pub fn edge_statistics(
    lattice: Lattice,
    images: [&[u8]; 3],
    runtime: &Runtime,
) -> Result<EdgeStatistics> {
    lattice.check()?;
    ensure!(images.iter().all(|image| image.len() == lattice.sites()), "the images differ in size");
    let Lattice { height, width, .. } = lattice;
    let run = |start: usize, len: usize| images.map(|image| &image[start..start + len]);
    let rows = runtime.map(0..height, width as f64, |row| {
        let (first, mut totals) = (row * width, [0; 7]);
        add_bonds(&mut totals, run(first, width - 1), run(first + 1, width - 1));
        if lattice.wraps(width) {
            add_bonds(&mut totals, run(first, 1), run(first + width - 1, 1));
        }
        if let [_, Some(below)] = lattice.neighbours(row, height) {
            add_bonds(&mut totals, run(first, width), run(below * width, width));
        }
        Ok(totals)
    })?;
    let [length_o, length_h, length_g, length_gh, gradient_gh, length_gho, gradient_gho] =
        std::array::from_fn(|measure| rows.iter().map(|totals| totals[measure]).sum());
    Ok(EdgeStatistics {
        length_o,
        length_h,
        length_g,
        length_gh,
        gradient_gh,
        length_gho,
        gradient_gho,
    })
}

/// Adds the bonds that join `from[i]` to `to[i]`, in the order of [`EdgeStatistics`].
fn add_bonds(totals: &mut [u64; 7], from: [&[u8]; 3], to: [&[u8]; 3]) {
    // So many steps of 255 fit in 16 bits, where the loop vectorises well.
    const BLOCK: usize = 256;
    for start in (0..from[0].len()).step_by(BLOCK) {
        let len = BLOCK.min(from[0].len() - start);
        let [from, to] = [from, to].map(|side| side.map(|image| &image[start..start + len]));
        let mut sums = [0_u16; 7];
        for at in 0..len {
            let (o, h) = (u8::from(from[0][at] != to[0][at]), u8::from(from[1][at] != to[1][at]));
            let step = from[2][at].abs_diff(to[2][at]);
            let g = step.min(1);
            let terms = [o, h, g, g & h, step * h, g & h & o, step * (h & o)];
            for (sum, term) in sums.iter_mut().zip(terms) {
                *sum += u16::from(term);
            }
        }
        for (total, sum) in totals.iter_mut().zip(sums) {
            *total += u64::from(sum);
        }
    }
}
