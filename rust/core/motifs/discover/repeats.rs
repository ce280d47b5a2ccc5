//! Runs of one letter and tandem repeats of a short unit.
//!
//! A Markov background that is fitted to many of them expects them everywhere. Ordinary sequence
//! then looks surprising, and any stretch of it can pass for a motif.

use super::dataset::{Chunk, Dataset};
use super::model::LONGEST_PERIOD;
use crate::{Result, Runtime};

/// A letter scores 1 if it equals the one a period before it, and loses this much if not.
const MISMATCH: usize = 3;

/// A stretch that scores this much is a repeat.
const LEAST_SCORE: usize = 9;

/// A copy of `data` with its repeats masked.
pub fn without_repeats(data: &Dataset, runtime: &Runtime) -> Result<Dataset> {
    let (mut rest, unknown) = (data.copy(runtime)?, data.alphabet().unknown());
    let mask = |chunk: &mut Chunk| {
        for period in 1..=LONGEST_PERIOD {
            for index in 0..chunk.sequences.len() {
                mask_repeats(chunk.sequences.get_mut(index), period, unknown);
            }
            runtime.check()?;
        }
        Ok(())
    };
    runtime.map(&mut rest.chunks, data.cost_a_chunk(5.0), mask)?;
    Ok(rest)
}

fn mask_repeats(codes: &mut [u8], period: usize, unknown: u8) {
    let next_score = |score: usize, codes: &[u8], at: usize| {
        let is_match = (codes[at] == codes[at - period]) & (codes[at] != unknown);
        (score + (MISMATCH + 1) * usize::from(is_match)).saturating_sub(MISMATCH)
    };
    let (mut score, mut start, mut at) = (0, 0, period);
    while at < codes.len() {
        score = next_score(score, codes, at);
        at += 1;
        start = if score == 0 { at - period } else { start };
        if score == LEAST_SCORE {
            let (mut best, mut end) = (score, at);
            while at < codes.len() && score + LEAST_SCORE > best {
                score = next_score(score, codes, at);
                at += 1;
                if score > best {
                    (best, end) = (score, at);
                }
            }
            codes[start..end].fill(unknown);
            (score, start, at) = (0, end, end + period);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeat_is_masked_across_a_change_and_no_further() {
        let mut codes = *b"GTTGCACACACACACATACACACACAGGTCTGACACAT";
        mask_repeats(&mut codes, 2, b'N');
        assert_eq!(&codes, b"GTTGNNNNNNNNNNNNNNNNNNNNNNGGTCTGACACAT");
    }
}
