//! The Q-Ising sampler and each stage of restoration, on one thread, in pixels a second.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use spinsift::Runtime;
use spinsift::halftone::ising::{Lattice, QIsing, Schedule};
use spinsift::halftone::kernels::Kernel;
use spinsift::halftone::restore::{
    Diffusion, Halftone, Model, Options, Orientation, identify, posterior, restore,
};

const SIDE: usize = 512;
const SCHEDULE: Schedule = Schedule { sweeps: 20, burn_in: 5, seed: 0 };

/// Rolling shades, diffused with `kernel`.
fn halftone(kernel: &Kernel) -> Vec<u8> {
    let shade = |at: usize| {
        0.5 + 0.4 * ((at / SIDE) as f64 / 37.0).sin() * ((at % SIDE) as f64 / 23.0).cos()
    };
    let mut values: Vec<f64> = (0..(SIDE + 3) * SIDE).map(shade).collect();
    let quantise = |at: usize| {
        let level = values[at].round().clamp(0.0, 1.0);
        for tap in kernel.taps() {
            values[(at + tap.down * SIDE).wrapping_add_signed(tap.right)] +=
                tap.weight * (values[at] - level);
        }
        255 * level as u8
    };
    (0..SIDE * SIDE).map(quantise).collect()
}

fn q_ising(criterion: &mut Criterion) {
    let (bits, runtime) = (halftone(&Kernel::named("floyd-steinberg").unwrap()), Runtime::new(1));
    let lattice = Lattice { height: SIDE, width: SIDE, periodic: false };
    let mut group = criterion.benchmark_group("q-ising");
    group.throughput(Throughput::Elements(SCHEDULE.sweeps * bits.len() as u64));
    for levels in [4, 256] {
        let model = QIsing { levels, coupling: 1.45, field: 1.0, temperature: 1.0 };
        group.bench_function(format!("{levels} levels"), |bencher| {
            bencher.iter(|| model.moments(lattice, &bits, None, SCHEDULE, &runtime).unwrap());
        });
    }
}

fn restoration(criterion: &mut Criterion) {
    let runtime = Runtime::new(1);
    for name in ["floyd-steinberg", "jarvis"] {
        let kernel = Kernel::named(name).unwrap();
        let pixels = halftone(&kernel);
        let dots = Halftone::new(&pixels, SIDE, SIDE, 1).unwrap();
        let diffusion =
            Diffusion { kernel, serpentine: false, orientation: Orientation::default() };
        let given = |model: &Model, refine| Options {
            model: Some(model.clone()),
            refine,
            keep_line_art: true,
        };
        let model = Model::ErrorDiffusion(diffusion);
        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(pixels.len() as u64)).sample_size(10);
        group.bench_function("identify", |bencher| {
            bencher.iter(|| identify(dots, &runtime).unwrap())
        });
        for (stage, options) in [
            ("survey and blur", given(&Model::Other, false)),
            ("solve", given(&model, false)),
            ("solve and refine", given(&model, true)),
        ] {
            group.bench_function(stage, |bencher| {
                bencher.iter(|| restore(dots, options.clone(), &runtime).unwrap())
            });
        }
        group.bench_function("posterior", |bencher| {
            bencher.iter(|| posterior(dots, given(&model, false), SCHEDULE, &runtime).unwrap());
        });
    }
}

criterion_group!(benches, q_ising, restoration);
criterion_main!(benches);
