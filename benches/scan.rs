//! Encoding, p-values and scanning, on one thread.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::RngExt;
use spinsift::motifs::alphabet::Alphabet;
use spinsift::motifs::log_odds::LogOdds;
use spinsift::motifs::scan::{Query, scan};
use spinsift::motifs::sequences::Sequences;
use spinsift::{Runtime, random};

const COUNT: usize = 5_000;
const LENGTH: usize = 200;
const WIDTH: usize = 15;

fn random_texts(alphabet: Alphabet) -> Vec<Vec<u8>> {
    let (mut rng, letters) = (random::stream(0, 0), alphabet.letters().as_bytes());
    let mut letter = || letters[rng.random_range(0..letters.len())];
    (0..COUNT).map(|_| (0..LENGTH).map(|_| letter()).collect()).collect()
}

fn random_motif(alphabet: Alphabet) -> LogOdds {
    let (mut rng, size) = (random::stream(0, 1), alphabet.size());
    let weights: Vec<f64> =
        (0..WIDTH * size).map(|_| rng.random_range(0.2..1.0_f64).powi(4)).collect();
    LogOdds::new(alphabet, &weights, &vec![1.0 / size as f64; size]).unwrap()
}

fn scanning(criterion: &mut Criterion) {
    let runtime = Runtime::new(1);
    for alphabet in [Alphabet::Dna, Alphabet::Protein] {
        let (texts, log_odds) = (random_texts(alphabet), random_motif(alphabet));
        let queries = [Query { log_odds, both_strands: alphabet.is_nucleic() }];
        let encode = || Sequences::encode(black_box(&texts), alphabet, false, &runtime).unwrap();
        let search = |sequences| scan(black_box(&queries), sequences, 1e-4, &runtime).unwrap();
        let (sequences, none) = (encode(), Sequences::from_codes(alphabet, &[[]]).unwrap());

        let mut group = criterion.benchmark_group(format!("{alphabet:?}"));
        group.bench_function("p-values", |bencher| bencher.iter(|| search(&none)));
        group.throughput(Throughput::Elements((COUNT * LENGTH) as u64));
        group.bench_function("encode", |bencher| bencher.iter(encode));
        group.bench_function("scan", |bencher| bencher.iter(|| search(&sequences)));
        group.finish();
    }
}

criterion_group!(benches, scanning);
criterion_main!(benches);
