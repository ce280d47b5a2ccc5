//! Lining a motif up with known ones by Pearson's correlation.
//!
//! A matrix that is centred and scaled to length 1 is zero where it has uniform columns, so the
//! correlation at an offset is the dot product of the columns that overlap.

use fearless_simd::dispatch;

use crate::lanes::dot;
use crate::motifs::alphabet::Strand;
use crate::{Result, Runtime};

/// Correlations this close are equal, and the first of them wins.
const TIE: f64 = 1e-12;

/// Products summed between two looks at the stop flag.
const WORK_A_CHECK: usize = 1 << 20;

/// How well a known motif lines up with the query, whose first column lies at `offset` in it.
#[derive(Clone, Copy, Debug)]
pub struct Match {
    pub index: usize,
    pub similarity: f64,
    pub offset: isize,
    pub strand: Strand,
}

/// The best match among `known`. All matrices have rows of `size` probabilities.
pub fn best_match<'a>(
    query: &[f64],
    known: impl Iterator<Item = &'a [f64]>,
    size: usize,
    both_strands: bool,
    runtime: &Runtime,
) -> Result<Match> {
    let forward = standardized(query, size);
    let reverse: Vec<f64> = forward.iter().rev().copied().collect();
    let strands = [(Strand::Forward, &forward), (Strand::Reverse, &reverse)];
    let strands = &strands[..1 + usize::from(both_strands)];
    let mut best = Match { index: 0, similarity: f64::MIN, offset: 0, strand: Strand::Forward };
    let mut work = 0;
    for (index, matrix) in known.enumerate() {
        let matrix = standardized(matrix, size);
        let offsets = 1 - (query.len() / size) as isize..(matrix.len() / size) as isize;
        dispatch!(runtime.simd(), simd => for offset in offsets.clone() {
            let (overhang, skipped) = ((-offset).max(0) as usize, offset.max(0) as usize);
            for &(strand, query) in strands {
                let (ours, theirs) = (&query[overhang * size..], &matrix[skipped * size..]);
                let similarity = dot(simd, &ours[..ours.len().min(theirs.len())], theirs);
                if similarity > best.similarity + TIE {
                    best = Match { index, similarity, offset, strand };
                }
            }
        });
        work += query.len() * matrix.len();
        if work >= WORK_A_CHECK {
            work = 0;
            runtime.check()?;
        }
    }
    Ok(best)
}

fn standardized(matrix: &[f64], size: usize) -> Vec<f64> {
    let centred = matrix.iter().map(|probability| probability - 1.0 / size as f64);
    let length = centred.clone().map(|value| value * value).sum::<f64>().sqrt();
    let scale = 1.0 / length.max(1e-9);
    centred.map(|value| value * scale).collect()
}
