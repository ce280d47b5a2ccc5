//! Each dithering loop on one thread, in pixels a second.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::Rng;
use spinsift::halftone::dither::{Image, Inks, Mask, Method, Options, Packing, Pixels, dither};
use spinsift::halftone::kernels::Kernel;
use spinsift::{Runtime, random};

const WIDTH: usize = 2048;
const HEIGHT: usize = 512;

fn noise(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    random::stream(0, 0).fill_bytes(&mut bytes);
    bytes
}

fn inks(colours: &[[u8; 3]]) -> Inks {
    Inks::new(colours, &(0..=255).take(colours.len()).collect::<Vec<u8>>()).unwrap()
}

fn greys(levels: u8) -> Inks {
    inks(&(0..levels).map(|level| [255 / (levels - 1) * level; 3]).collect::<Vec<_>>())
}

fn dithering(criterion: &mut Criterion) {
    let bytes = noise(3 * WIDTH * HEIGHT);
    let colours = bytes.as_chunks().0;
    let grey = Image::new(Pixels::Grey(&bytes[..WIDTH * HEIGHT]), WIDTH, HEIGHT).unwrap();
    let rgb = Image::new(Pixels::Rgb(colours), WIDTH, HEIGHT).unwrap();
    let kernel = |name| Kernel::named(name).unwrap();
    let raster = |name| Method::Raster(kernel(name));
    let bayer = || Method::Ordered(Mask::named("bayer").unwrap());
    let cases = [
        ("floyd-steinberg", grey, greys(2), raster("floyd-steinberg")),
        ("jarvis", grey, greys(2), raster("jarvis")),
        ("16 levels", grey, greys(16), raster("floyd-steinberg")),
        ("serpentine", grey, greys(2), Method::Serpentine(kernel("floyd-steinberg"))),
        ("bayer", grey, greys(2), bayer()),
        ("7 colours", rgb, inks(&colours[..7]), raster("floyd-steinberg")),
        ("256 colours", rgb, inks(&colours[..256]), raster("floyd-steinberg")),
        ("7 colours, bayer", rgb, inks(&colours[..7]), bayer()),
    ];
    let (runtime, mut output) = (Runtime::new(1), vec![0; WIDTH * HEIGHT]);
    let mut group = criterion.benchmark_group("dither");
    group.throughput(Throughput::Elements((WIDTH * HEIGHT) as u64));
    for (name, image, inks, method) in cases {
        let options = Options::new(method);
        group.bench_function(name, |bencher| {
            bencher.iter(|| dither(&image, &inks, &options, &mut output, &runtime).unwrap());
        });
    }
}

fn packing(criterion: &mut Criterion) {
    let runtime = Runtime::new(1);
    let codes: Vec<u8> = noise(WIDTH * HEIGHT).iter().map(|byte| byte & 1).collect();
    let mut group = criterion.benchmark_group("pack");
    group.throughput(Throughput::Elements((WIDTH * HEIGHT) as u64));
    for bits in [1, 2, 4] {
        let packing = Packing { bits, invert: false, low_first: false, align: 1, blank: 0 };
        let mut output = vec![0; HEIGHT * packing.row_bytes(WIDTH).unwrap()];
        group.bench_function(format!("{bits} bits"), |bencher| {
            bencher.iter(|| packing.pack(&codes, WIDTH, &mut output, &runtime).unwrap());
        });
    }
}

criterion_group!(benches, dithering, packing);
criterion_main!(benches);
