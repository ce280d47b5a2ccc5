//! Images whose greys or grain would pass for a halftone's, judged from patches in steps.

use super::plane::Plane;

/// Dithering turns back after one pixel in at least this share of its changes of level.
const TURNS_IF_SPECKLED: f32 = 0.02;

/// A shade close to a level is flat but for lone dots, each of them two changes and a turn. The
/// contours of a posterised image have fewer turns.
const TURNS_IF_LONE_DOTS: f32 = 0.44;

/// The side of the blocks that are flat or mixed, and the turns in one that is well mixed.
const BLOCK: usize = 8;
const TURNS_IF_MIXED: usize = 20;

/// A posterised image has more flat blocks than this for each mixed one.
const FLAT_TO_MIXED: usize = 16;

/// The length of a run of paper, and the most that it varies, as a share of its patch's variation.
const RUN: usize = 24;
const PAPER_VARIATION: f32 = 0.1;

/// In a patch of print so many of the runs are paper, and in a page of it so many of the patches.
const RUNS_OF_PAPER: f32 = 0.06;
const PATCHES_OF_PRINT: f32 = 0.8;

/// Whether levels alternate, as they do not in a gradient or drawing that has few greys.
pub fn has_specks(patches: &[Plane]) -> bool {
    share_of_turns(patches) >= TURNS_IF_SPECKLED
}

/// The share of the changes of level that are undone at the next pixel.
fn share_of_turns(patches: &[Plane]) -> f32 {
    let (mut changes, mut specks) = (0, 0);
    for patch in patches {
        for line in lines(patch, (0, 0), usize::MAX) {
            changes += line.windows(2).filter(|two| two[0] != two[1]).count();
            specks += turns(&line);
        }
    }
    if changes == 0 { 1.0 } else { specks as f32 / changes as f32 }
}

/// Whether smooth areas rest on one level, where dithering would mix two. White is `top`.
pub fn is_posterised(patches: &[Plane], top: f32) -> bool {
    let (mut flat, mut mixed) = (0, 0);
    for patch in patches {
        for corner in corners(patch, BLOCK) {
            let rows = (corner.0..corner.0 + BLOCK).map(|row| &patch.row(row)[corner.1..][..BLOCK]);
            let widened = |(low, high): (f32, f32), &value: &f32| (low.min(value), high.max(value));
            let (low, high) = rows.flatten().fold((top, 0.0), widened);
            match (high - low + 0.5) as u8 {
                0 => flat += usize::from(0.5 < low && high < top - 0.5),
                1 => {
                    let turns: usize = lines(patch, corner, BLOCK).map(|line| turns(&line)).sum();
                    mixed += usize::from(turns >= TURNS_IF_MIXED);
                }
                _ => {}
            }
        }
    }
    flat > FLAT_TO_MIXED * (mixed + 1) && share_of_turns(patches) < TURNS_IF_LONE_DOTS
}

/// Whether the busiest patches have blank runs, as between lines of text and not between dots.
pub fn is_print(patches: &[Plane]) -> bool {
    let variation = |line: Vec<f32>| line.windows(2).map(|two| (two[1] - two[0]).powi(2)).sum();
    let measure = |patch: &Plane| {
        let runs = corners(patch, RUN).flat_map(|corner| lines(patch, corner, RUN));
        let variations: Vec<f32> = runs.map(variation).collect();
        let mean = variations.iter().sum::<f32>() / variations.len().max(1) as f32;
        let blank = variations.iter().filter(|&&run| run < PAPER_VARIATION * mean).count();
        (mean, blank as f32 > RUNS_OF_PAPER * variations.len() as f32)
    };
    let mut measured: Vec<(f32, bool)> = patches.iter().map(measure).collect();
    let busiest = measured.iter().fold(0.0, |most, patch| patch.0.max(most));
    measured.retain(|patch| 2.0 * patch.0 >= busiest);
    measured.iter().filter(|patch| patch.1).count() as f32
        > PATCHES_OF_PRINT * measured.len() as f32
}

/// The top left corners of the whole squares of this `side` in a patch.
fn corners(patch: &Plane, side: usize) -> impl Iterator<Item = (usize, usize)> {
    let (down, across) = (patch.size.height / side, patch.size.width / side);
    (0..down * across).map(move |at| (at / across * side, at % across * side))
}

/// The rows, then the columns, of as much of a square as lies in the patch.
fn lines(
    patch: &Plane,
    (top, left): (usize, usize),
    side: usize,
) -> impl Iterator<Item = Vec<f32>> {
    let (rows, columns) =
        ((top..patch.size.height).take(side), (left..patch.size.width).take(side));
    let (across, down) = (columns.clone(), rows.clone());
    let rows = rows.map(move |row| across.clone().map(|column| patch.row(row)[column]).collect());
    rows.chain(columns.map(move |column| down.clone().map(|row| patch.row(row)[column]).collect()))
}

/// How often a line goes up and straight down again, or down and up.
fn turns(line: &[f32]) -> usize {
    line.windows(3).filter(|three| (three[1] - three[0]) * (three[2] - three[1]) < 0.0).count()
}
