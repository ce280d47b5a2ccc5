//! What the bags of a bagged search agree on.

/// What forward selection made of one subsample.
pub(super) struct Bag {
    pub offered: Vec<usize>,
    /// In order of entry.
    pub kept: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    offered: u32,
    kept: u32,
    entry_sum: usize,
}

impl Tally {
    fn share(self) -> f64 {
        f64::from(self.kept) / f64::from(self.offered)
    }

    fn mean_entry(self) -> f64 {
        self.entry_sum as f64 / f64::from(self.kept)
    }
}

/// The features that any bag kept: by the share of their bags that did, then by earlier entry.
pub(super) fn ranking(bags: &[Bag], feature_count: usize) -> Vec<usize> {
    let mut tallies = vec![Tally::default(); feature_count];
    for bag in bags {
        for &feature in &bag.offered {
            tallies[feature].offered += 1;
        }
        for (entry, &feature) in bag.kept.iter().enumerate() {
            tallies[feature].kept += 1;
            tallies[feature].entry_sum += entry;
        }
    }
    let mut ranking: Vec<usize> = (0..feature_count).filter(|&at| tallies[at].kept > 0).collect();
    ranking.sort_by(|&one, &other| {
        let (one, other) = (tallies[one], tallies[other]);
        other.share().total_cmp(&one.share()).then(one.mean_entry().total_cmp(&other.mean_entry()))
    });
    ranking
}

/// How many features the median bag kept.
pub(super) fn typical_size(bags: &[Bag]) -> usize {
    let mut sizes: Vec<usize> = bags.iter().map(|bag| bag.kept.len()).collect();
    sizes.sort_unstable();
    sizes.get(sizes.len() / 2).copied().unwrap_or(0)
}
