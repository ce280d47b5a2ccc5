//! A k-d tree over a few columns, which gives the same votes as a scan in O(log rows) each.

use std::ops::Range;

use fearless_simd::{f64x8, prelude::*};

use super::search::{Found, Search};
use super::space::Columns;
use crate::selection::criterion::lanes::{Doubles, LANES, Line, splat};
use crate::selection::criterion::layout::Split;
use crate::{Result, Runtime, memory};

/// A point fits in one line.
pub const MOST_COLUMNS: usize = LANES;

const LEAF_POINTS: usize = 48;

/// A split is chosen by this many of a node's points.
const SAMPLE_POINTS: usize = 15;

/// Nodes of at least this many points look at the stop flag.
const CHECKED_POINTS: usize = 1 << 14;

/// A training row.
#[derive(Clone, Copy)]
struct Point {
    position: u32,
    class: u32,
}

enum Contents {
    Children([usize; 2]),
    /// Lines of `classes`. Their coordinates lie in `coordinates`, a line for each column.
    Points(Range<usize>),
    /// Rows at one point, as a count for each of some classes.
    Duplicates(Vec<(u32, f64)>),
}

struct Node {
    /// The corners of the box around the node's points.
    low: Doubles,
    high: Doubles,
    contents: Contents,
}

pub struct Tree<'a> {
    columns: Vec<&'a [f64]>,
    /// The most that each column adds to a squared distance.
    caps: Doubles,
    /// Children come before their parent.
    nodes: Vec<Node>,
    coordinates: Vec<Doubles>,
    /// The class of each point, and a bit for each lane that holds one.
    classes: Vec<([u32; LANES], u64)>,
}

impl<'a> Tree<'a> {
    pub fn new(
        table: &'a Columns<f64>,
        chosen: &[usize],
        split: &Split,
        runtime: &Runtime,
    ) -> Result<Self> {
        let mut caps = Line([f64::INFINITY; LANES]);
        for (cap, _) in
            caps.iter_mut().zip(chosen).filter(|(_, column)| table.is_category(**column))
        {
            *cap = 1.0;
        }
        let mut points = memory::reserved(split.training.len(), "a search tree")?;
        for class in 0..split.class_starts.len() - 1 {
            let point = |&position| Point { position, class: class as u32 };
            points.extend(split.class_rows(class).iter().map(point));
        }
        let lines = points.len() / LANES * 5 / 4;
        let mut tree = Self {
            columns: chosen.iter().map(|&column| table.values(column)).collect(),
            caps,
            nodes: Vec::new(),
            coordinates: memory::reserved(lines * chosen.len(), "a search tree")?,
            classes: memory::reserved(lines, "a search tree")?,
        };
        tree.grow(&mut points, runtime)?;
        Ok(tree)
    }

    /// The coordinates of a row, padded with zeros.
    #[inline(always)]
    fn locate(&self, position: u32) -> Doubles {
        let mut place = Doubles::ZERO;
        for (coordinate, values) in place.iter_mut().zip(&self.columns) {
            *coordinate = values[position as usize];
        }
        place
    }

    fn bounds<'p>(&self, points: impl Iterator<Item = &'p Point> + Clone) -> (Doubles, Doubles) {
        let (mut low, mut high) = (Doubles::ZERO, Doubles::ZERO);
        for (axis, values) in self.columns.iter().enumerate() {
            let values = points.clone().map(|point| values[point.position as usize]);
            (low[axis], high[axis]) = values.fold((f64::MAX, f64::MIN), |(low, high), it| {
                (if it < low { it } else { low }, if it > high { it } else { high })
            });
        }
        (low, high)
    }

    /// The column along which a box is longest, unless the box is a point.
    fn longest_side(&self, (low, high): (Doubles, Doubles)) -> Option<usize> {
        let side = |axis: usize| (high[axis] - low[axis]).min(self.caps[axis]);
        let longest = (0..LANES).max_by(|&one, &other| side(one).total_cmp(&side(other)));
        longest.filter(|&axis| side(axis) > 0.0)
    }

    /// Adds the nodes of some points, and returns their root.
    fn grow(&mut self, points: &mut [Point], runtime: &Runtime) -> Result<usize> {
        if points.len() >= CHECKED_POINTS {
            runtime.check()?;
        }
        let node = match (points.len() > LEAF_POINTS).then(|| self.divide(points)) {
            None => self.leaf(points),
            Some(None) => self.pile(points),
            Some(Some(count)) => {
                let (before, after) = points.split_at_mut(count);
                let children = [self.grow(before, runtime)?, self.grow(after, runtime)?];
                let [one, other] = children.map(|child| &self.nodes[child]);
                Node {
                    low: Line(std::array::from_fn(|axis| one.low[axis].min(other.low[axis]))),
                    high: Line(std::array::from_fn(|axis| one.high[axis].max(other.high[axis]))),
                    contents: Contents::Children(children),
                }
            }
        };
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    /// Parts points near a median, keeping equal values together, unless they are all one point.
    fn divide(&self, points: &mut [Point]) -> Option<usize> {
        let sample: [Point; SAMPLE_POINTS] =
            std::array::from_fn(|at| points[(2 * at + 1) * points.len() / (2 * SAMPLE_POINTS)]);
        let axis = self.longest_side(self.bounds(sample.iter()));
        let values =
            self.columns[axis.or_else(|| self.longest_side(self.bounds(points.iter())))?];
        let mut sample = sample.map(|point| values[point.position as usize]);
        let median = *sample.select_nth_unstable_by(SAMPLE_POINTS / 2, f64::total_cmp).1;
        let mut move_first = |limit: f64| {
            let mut count = 0;
            for index in 0..points.len() {
                let is_first = values[points[index].position as usize] < limit;
                points.swap(index, count);
                count += usize::from(is_first);
            }
            count
        };
        Some(match move_first(median) {
            0 => move_first(median.next_up()),
            count => count,
        })
    }

    fn leaf(&mut self, points: &[Point]) -> Node {
        let first = self.classes.len();
        for line in points.chunks(LANES) {
            let filled: [Point; LANES] = std::array::from_fn(|lane| line[lane.min(line.len() - 1)]);
            self.classes.push((filled.map(|point| point.class), (1 << line.len()) - 1));
            let gather =
                |values: &&[f64]| Line(filled.map(|point| values[point.position as usize]));
            self.coordinates.extend(self.columns.iter().map(gather));
        }
        let (low, high) = self.bounds(points.iter());
        Node { low, high, contents: Contents::Points(first..self.classes.len()) }
    }

    fn pile(&self, points: &mut [Point]) -> Node {
        points.sort_unstable_by_key(|point| point.class);
        let classes = points.chunk_by(|one, other| one.class == other.class);
        let counts = classes.map(|rows| (rows[0].class, rows.len() as f64)).collect();
        let place = self.locate(points[0].position);
        Node { low: place, high: place, contents: Contents::Duplicates(counts) }
    }

    /// The least squared distance from a point to a node's box.
    #[inline(always)]
    fn gap<S: Simd>(&self, simd: S, query: f64x8<S>, node: usize) -> f64 {
        let Node { low, high, .. } = &self.nodes[node];
        let gaps = (low.load(simd) - query).max(query - high.load(simd)).max(splat(simd, 0.0));
        (gaps * gaps).min(self.caps.load(simd)).reduce_sum()
    }

    /// Offers the training rows near a row to a search. `waiting` is room for the nodes to visit.
    #[inline(always)]
    pub fn search<S: Simd>(
        &self,
        simd: S,
        position: u32,
        waiting: &mut Vec<(usize, f64)>,
        search: &mut Search,
    ) {
        let place = self.locate(position);
        let (query, root) = (place.load(simd), self.nodes.len() - 1);
        waiting.push((root, self.gap(simd, query, root)));
        while let Some((node, gap)) = waiting.pop() {
            if gap > search.reach() {
                continue;
            }
            match &self.nodes[node].contents {
                &Contents::Children([one, other]) => {
                    let one = (one, self.gap(simd, query, one));
                    let other = (other, self.gap(simd, query, other));
                    waiting.extend(if one.1 < other.1 { [other, one] } else { [one, other] });
                }
                Contents::Points(lines) => self.scan(simd, &place, lines.clone(), search),
                Contents::Duplicates(counts) => {
                    for &(class, count) in counts {
                        search.offer(Found { distance: gap, class, count });
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn scan<S: Simd>(&self, simd: S, query: &Doubles, lines: Range<usize>, search: &mut Search) {
        let width = self.columns.len();
        for line in lines {
            let mut distances = splat(simd, 0.0);
            let coordinates = self.coordinates[line * width..][..width].iter();
            for ((values, &centre), &cap) in coordinates.zip(&query.0).zip(&self.caps.0) {
                let differences = values.load(simd) - centre;
                distances += (differences * differences).min(splat(simd, cap));
            }
            let (classes, mut left) = self.classes[line];
            // The nearest goes first, as it often puts the others out of reach.
            while {
                left &= distances.simd_le(splat(simd, search.reach())).to_bitmask();
                left != 0
            } {
                let open = fearless_simd::mask64x8::from_bitmask(simd, left);
                let distance = open.select(distances, splat(simd, f64::MAX)).reduce_min();
                let is_nearest = distances.simd_eq(splat(simd, distance)).to_bitmask() & left;
                let lane = is_nearest.trailing_zeros() as usize;
                search.offer(Found { distance, class: classes[lane], count: 1.0 });
                left ^= 1 << lane;
            }
        }
    }
}
