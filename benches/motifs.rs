//! The chaotic sampler and discovery, on random sequences with a planted word.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::RngExt;
use spinsift::motifs::alphabet::Alphabet;
use spinsift::motifs::sequences::Sequences;
use spinsift::motifs::{discover, sampler};
use spinsift::{Runtime, random};

const WIDTH: usize = 14;

/// Every second sequence holds a copy of one word, with a tenth of its letters drawn afresh.
fn planted(alphabet: Alphabet, count: usize, length: usize) -> Sequences {
    let mut rng = random::stream(0, 0);
    let letters = 0..alphabet.unknown();
    let word: Vec<u8> = (0..WIDTH).map(|_| rng.random_range(letters.clone())).collect();
    let sequence = |index: usize| {
        let mut codes: Vec<u8> = (0..length).map(|_| rng.random_range(letters.clone())).collect();
        let start = rng.random_range(0..=length - WIDTH);
        for (code, &letter) in codes[start..].iter_mut().zip(&word) {
            if index.is_multiple_of(2) && rng.random_bool(0.9) {
                *code = letter;
            }
        }
        codes
    };
    Sequences::from_codes(alphabet, &(0..count).map(sequence).collect::<Vec<_>>()).unwrap()
}

fn neuron_updates(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("chaotic_sampler");
    let options = sampler::Options { sweeps: 200, restarts: 1, ..sampler::Options::new(WIDTH) };
    group.throughput(Throughput::Elements((30 * (300 - WIDTH + 1) * options.sweeps) as u64));
    for alphabet in [Alphabet::Dna, Alphabet::Protein] {
        let (sequences, runtime) = (planted(alphabet, 30, 300), Runtime::new(1));
        for record_spikes in [false, true] {
            let options = sampler::Options { record_spikes, ..options };
            group.bench_function(
                format!("{alphabet:?}/record_spikes={record_spikes}"),
                |bencher| {
                    bencher.iter(|| {
                        sampler::sample(black_box(&sequences), &options, &runtime).unwrap()
                    });
                },
            );
        }
    }
}

fn discovery(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("discover");
    group.sample_size(10);
    for (alphabet, count) in [(Alphabet::Protein, 30), (Alphabet::Dna, 50), (Alphabet::Dna, 5000)] {
        let (sequences, runtime) = (planted(alphabet, count, 200), Runtime::new(1));
        let both_strands = alphabet.is_nucleic();
        let options = discover::Options { both_strands, ..discover::Options::new(6..=30) };
        group.throughput(Throughput::Elements(sequences.total_length() as u64));
        group.bench_function(format!("{alphabet:?}/{count}x200"), |bencher| {
            bencher.iter(|| {
                discover::discover(black_box(&sequences), None, &options, &runtime).unwrap()
            });
        });
    }
}

criterion_group!(benches, neuron_updates, discovery);
criterion_main!(benches);
