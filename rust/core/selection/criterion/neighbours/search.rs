//! The nearest rows to one row, kept up to date as they are met in any order.

use super::votes::TIED;

/// Rows of one class at one distance.
#[derive(Clone, Copy)]
pub struct Found {
    pub distance: f64,
    pub class: u32,
    pub count: f64,
}

/// The state of a search, which successive searches reuse.
#[derive(Default)]
pub struct Search {
    /// By ascending distance, and none beyond `reach`.
    found: Vec<Found>,
    wanted: f64,
    /// The distance of the last place so far, and the furthest that ties with it.
    radius: f64,
    reach: f64,
}

impl Search {
    /// Starts to look for the `wanted` nearest rows, and all that tie with the last.
    pub fn start(&mut self, wanted: usize) {
        self.found.clear();
        (self.wanted, self.radius, self.reach) = (wanted as f64, f64::MAX, f64::MAX);
    }

    /// A row that is further than this need not be offered.
    #[inline(always)]
    pub fn reach(&self) -> f64 {
        self.reach
    }

    #[inline]
    pub fn offer(&mut self, new: Found) {
        let mut place = self.found.len();
        while place > 0 && self.found[place - 1].distance > new.distance {
            place -= 1;
        }
        match self.found[..place].last_mut() {
            Some(same) if (same.distance, same.class) == (new.distance, new.class) => {
                same.count += new.count;
            }
            _ => {
                self.found.push(new);
                (place + 1..self.found.len()).rev().for_each(|at| self.found.swap(at - 1, at));
            }
        }
        let mut total = 0.0;
        let mut fills = |found: &&Found| {
            total += found.count;
            total >= self.wanted
        };
        let Some(last) = self.found.iter().find(&mut fills) else { return };
        (self.radius, self.reach) = (last.distance, last.distance * (1.0 + TIED));
        while self.found.last().is_some_and(|found| found.distance > self.reach) {
            self.found.pop();
        }
    }

    /// Gives out the votes as a scan would. A row that found itself names its class as `own`.
    pub fn vote(&mut self, own: Option<usize>, mut give: impl FnMut(usize, f64)) {
        let mut open = self.wanted;
        let is_self = |found: &&mut Found| Some(found.class as usize) == own;
        if let Some(itself) = self.found.iter_mut().find(is_self) {
            itself.count -= 1.0;
            open -= 1.0;
        }
        let is_tied = |found: &Found| found.distance >= self.radius * (1.0 - TIED);
        let mut claims = 0.0;
        for found in &self.found {
            if is_tied(found) { claims += found.count } else { open -= found.count }
        }
        for found in &self.found {
            give(found.class as usize, found.count * if is_tied(found) { open } else { claims });
        }
    }
}
