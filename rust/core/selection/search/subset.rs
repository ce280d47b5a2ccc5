//! Subsets of features, and the keys under which their scores are remembered.

/// Whether a move makes a subset larger or smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    pub(super) fn reversed(self) -> Self {
        match self {
            Self::Forward => Self::Backward,
            Self::Backward => Self::Forward,
        }
    }

    /// The size of a subset after one move.
    pub(super) fn size_after(self, size: usize) -> usize {
        match self {
            Self::Forward => size + 1,
            Self::Backward => size.saturating_sub(1),
        }
    }
}

/// Identifies a subset: the exclusive or of 128 pseudo-random bits for each member (Zobrist
/// hashing), so a neighbour's key takes one operation. Checkpoints store these keys.
pub(super) type Key = u128;

/// What a feature contributes to the key of a subset.
pub(super) fn feature_key(feature: usize) -> Key {
    let index = 2 * feature as u64;
    Key::from(scramble(index)) << 64 | Key::from(scramble(index + 1))
}

pub(super) fn key_of(features: &[usize]) -> Key {
    features.iter().fold(0, |key, &feature| key ^ feature_key(feature))
}

/// The output function of the SplitMix64 generator.
pub(super) fn scramble(index: u64) -> u64 {
    let bits = index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// A set of features, in increasing order.
#[derive(Clone, Debug, Default)]
pub(super) struct Subset {
    members: Vec<usize>,
    key: Key,
}

impl Subset {
    pub fn new(mut members: Vec<usize>) -> Self {
        members.sort_unstable();
        members.dedup();
        Self { key: key_of(&members), members }
    }

    pub fn members(&self) -> &[usize] {
        &self.members
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn key(&self) -> Key {
        self.key
    }

    pub fn contains(&self, feature: usize) -> bool {
        self.members.binary_search(&feature).is_ok()
    }

    /// Adds the feature, or removes it if it is a member.
    pub fn flip(&mut self, feature: usize) {
        match self.members.binary_search(&feature) {
            Ok(position) => drop(self.members.remove(position)),
            Err(position) => self.members.insert(position, feature),
        }
        self.key ^= feature_key(feature);
    }

    pub fn flipped(&self, feature: usize) -> Self {
        let mut neighbour = self.clone();
        neighbour.flip(feature);
        neighbour
    }

    /// The members that `other` lacks.
    pub fn without(&self, other: &Self) -> Vec<usize> {
        self.members.iter().copied().filter(|&feature| !other.contains(feature)).collect()
    }

    /// The features below `count` that are not members.
    pub fn complement(&self, count: usize) -> Vec<usize> {
        let mut others = Vec::with_capacity(count - self.len());
        let mut next = 0;
        for &member in &self.members {
            others.extend(next..member);
            next = member + 1;
        }
        others.extend(next..count);
        others
    }
}
