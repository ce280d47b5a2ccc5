//! Seeded random streams.
//!
//! A stream belongs to a piece of work (a restart, a row, a tile), never to a thread, so one seed
//! gives one result at any thread count.

use rand::SeedableRng;
use rand::rngs::{ChaCha8Rng, Xoshiro256PlusPlus};

/// A generator whose streams do not overlap.
pub type Stream = ChaCha8Rng;

/// A faster generator for bulk draws.
pub type BulkStream = Xoshiro256PlusPlus;

/// Stream number `index` of `seed`.
pub fn stream(seed: u64, index: u64) -> Stream {
    let mut generator = Stream::seed_from_u64(seed);
    generator.set_stream(index);
    generator
}

/// A fast generator started from [`stream`] number `index` of `seed`.
pub fn bulk_stream(seed: u64, index: u64) -> BulkStream {
    BulkStream::from_rng(&mut stream(seed, index))
}
