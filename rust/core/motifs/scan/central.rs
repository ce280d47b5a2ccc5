//! How far sites lie from the centres of their sequences, and how far they would by chance.

use crate::motifs::sequences::Sequences;
use crate::{Result, Runtime, ensure, memory};

/// Numbers of sites by the distance, in whole letters, from a site's centre to its sequence's.
pub struct Distances {
    pub observed: Vec<f64>,
    /// Were each site at any window of its sequence that holds no unknown letter.
    pub expected: Vec<f64>,
}

/// Counts `sites`, each a sequence and a start in its input text, by distance from the centre.
pub fn distances_from_center(
    sequences: &Sequences,
    width: usize,
    sites: impl Iterator<Item = (usize, usize)>,
    runtime: &Runtime,
) -> Result<Distances> {
    let bins = sequences.iter().map(<[u8]>::len).max().unwrap_or(0) / 2 + 1;
    let mut observed = memory::zeroed(bins, "distances from the centre")?;
    let mut expected = memory::zeroed(bins, "distances from the centre")?;
    for (index, start) in sites {
        runtime.check()?;
        ensure!(index < sequences.len(), "a site is in sequence {index}, which is not there");
        let codes = sequences.get(index);
        let distance = |start: usize| (2 * start + width).abs_diff(codes.len()) / 2;
        let windows = || known_windows(codes, sequences.alphabet().unknown(), width);
        let site = windows().find(|&window| sequences.input_position(index, window) == start);
        let Some(site) = site else {
            return Err(crate::invalid!("sequence {index} cannot hold a site at {start}"));
        };
        observed[distance(site)] += 1.0;
        let chance = 1.0 / windows().count() as f64;
        windows().for_each(|window| expected[distance(window)] += chance);
    }
    Ok(Distances { observed, expected })
}

/// The starts of the windows with no unknown letter.
fn known_windows(codes: &[u8], unknown: u8, width: usize) -> impl Iterator<Item = usize> {
    let mut run = 0;
    codes.iter().enumerate().filter_map(move |(at, &code)| {
        run = if code == unknown { 0 } else { run + 1 };
        (run >= width).then(|| at + 1 - width)
    })
}
