//! Shuffles that keep the count of every word of `order + 1` letters.
//!
//! A sequence is an Euler path in the graph of its words of `order` letters. A uniformly random
//! path follows from a random tree of last exits towards the final word (Wilson's algorithm) and a
//! random order of each word's other exits (Altschul and Erickson 1985; Kandel et al. 1996).

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::dataset::Dataset;

/// Shuffles each run of known letters on its own, so that masks stay where they are.
pub fn shuffle(data: &mut Dataset, order: usize, rng: &mut impl Rng) {
    let alphabet = data.alphabet();
    let mut exits = vec![Vec::new(); alphabet.size().pow(order as u32)];
    for sequences in data.chunks.iter_mut().map(|chunk| &mut chunk.sequences) {
        for index in 0..sequences.len() {
            let runs = sequences.get_mut(index).split_mut(|&code| code == alphabet.unknown());
            for run in runs.filter(|run| run.len() > order + 1) {
                shuffle_run(run, order, alphabet.size(), &mut exits, rng);
            }
        }
    }
}

/// `exits` holds an empty list for each word, and does again on return.
fn shuffle_run(
    run: &mut [u8],
    order: usize,
    size: usize,
    exits: &mut [Vec<u8>],
    rng: &mut impl Rng,
) {
    let words = exits.len();
    let next = |word: usize, code: u8| (word * size + usize::from(code)) % words;
    let (start, rest) = run.split_at_mut(order);
    let first = start.iter().fold(0, |word, &code| next(word, code));
    let last = rest.iter().fold(first, |word, &code| {
        exits[word].push(code);
        next(word, code)
    });

    // Exits are taken from the back, so a word's last exit is kept at the front.
    let mut in_tree: Vec<bool> = (0..words).map(|w| w == last || exits[w].is_empty()).collect();
    for origin in 0..words {
        let mut word = origin;
        while !in_tree[word] {
            let chosen = rng.random_range(0..exits[word].len() as u32);
            exits[word].swap(0, chosen as usize);
            word = next(word, exits[word][0]);
        }
        word = origin;
        while !std::mem::replace(&mut in_tree[word], true) {
            word = next(word, exits[word][0]);
        }
    }
    for (word, exits) in exits.iter_mut().enumerate().filter(|(_, exits)| !exits.is_empty()) {
        exits[usize::from(word != last)..].shuffle(rng);
    }
    rest.iter_mut().fold(first, |word, code| {
        *code = exits[word].pop().expect("an Euler path uses every exit");
        next(word, *code)
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random;

    #[test]
    fn shuffles_keep_the_words_and_change_their_order() {
        let mut rng = random::stream(0, 0);
        let original: Vec<u8> = (0..120).map(|_| rng.random_range(0..4)).collect();
        for order in 0..3 {
            let words = |codes: &[u8]| {
                let mut words: Vec<_> = codes.windows(order + 1).map(<[u8]>::to_vec).collect();
                words.sort();
                words
            };
            let mut shuffled = original.clone();
            shuffle_run(&mut shuffled, order, 4, &mut vec![Vec::new(); 1 << (2 * order)], &mut rng);
            assert_eq!(words(&shuffled), words(&original));
            assert_ne!(shuffled, original);
        }
    }
}
