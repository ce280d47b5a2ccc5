//! One floating step of each native criterion: score the additions, add, score the removals, remove.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use rand::RngExt;
use spinsift::selection::criterion::{Estimator, Fold, Metric, Model, Specification};
use spinsift::selection::table::{Block, Cells, Layout, Table, Target};
use spinsift::{Runtime, random};

const ROWS: usize = 600;
const COLUMNS: usize = 40;
const MEMBERS: usize = 15;

fn five_folds() -> Vec<Fold> {
    let fold = |index| {
        let (test, train) = (0..ROWS).partition(|row| row % 5 == index);
        Fold { train, test }
    };
    (0..5).map(fold).collect()
}

fn floating_step(benches: &mut Criterion) {
    let mut random = random::stream(0, 0);
    let labels: Vec<u32> = (0..ROWS).map(|_| random.random_range(0..2)).collect();
    let cell = |index: usize| random.random::<f64>() * 3.5 + f64::from(labels[index % ROWS]) / 2.0;
    let numbers: Vec<f64> = (0..ROWS * COLUMNS).map(cell).collect();
    let codes: Vec<u8> = numbers.iter().map(|&number| number as u8).collect();
    let layout = Layout::Dense { row_stride: 1, column_stride: ROWS };
    let numeric = Block { cells: Cells::F64(&numbers), layout, width: COLUMNS, levels: None };
    let categorical = Block { cells: Cells::U8(&codes), levels: Some(4), ..numeric };

    let lda = Estimator::LinearDiscriminant { ridge: None };
    let qda = Estimator::QuadraticDiscriminant { ridge: None };
    let cases = [
        ("1nn", Estimator::Neighbours(1), Metric::Accuracy, numeric),
        ("1nn on categories", Estimator::Neighbours(1), Metric::Accuracy, categorical),
        ("5nn", Estimator::Neighbours(5), Metric::Accuracy, numeric),
        ("soft 1nn", Estimator::SoftNeighbours, Metric::Brier, numeric),
        ("lda", lda, Metric::Accuracy, numeric),
        ("lda on categories", lda, Metric::Accuracy, categorical),
        ("lda by Brier", lda, Metric::Brier, numeric),
        ("lda by AUC", lda, Metric::Auc, numeric),
        ("qda", qda, Metric::Accuracy, numeric),
        ("linear", Estimator::LeastSquares { ridge: None }, Metric::R2, numeric),
    ];
    let runtime = Runtime::new(1);
    let features: Vec<usize> = (0..COLUMNS).collect();
    for (validation, folds) in [("leave-one-out", None), ("5-fold", Some(five_folds()))] {
        let mut group = benches.benchmark_group(validation);
        group.throughput(Throughput::Elements(COLUMNS as u64 + 1));
        for (name, estimator, metric, block) in cases {
            let specification = Specification {
                table: Table::new(ROWS, vec![block]).unwrap(),
                target: match metric {
                    Metric::R2 => Target::Numbers(&numbers[(COLUMNS - 1) * ROWS..]),
                    _ => Target::Classes { labels: &labels, count: 2 },
                },
                features: features.iter().map(|&column| vec![column]).collect(),
                model: Model::plain(estimator),
                folds: folds.clone(),
                metric,
            };
            let mut criterion = specification.build(&runtime).unwrap();
            (0..MEMBERS).for_each(|feature| criterion.add(feature, &runtime).unwrap());
            group.bench_function(name, |bencher| {
                bencher.iter(|| {
                    let additions = criterion.score_additions(&features[MEMBERS..], &runtime)?;
                    criterion.add(MEMBERS, &runtime)?;
                    let removals = criterion.score_removals(&features[..=MEMBERS], &runtime)?;
                    criterion.remove(MEMBERS, &runtime).map(|()| (additions, removals))
                });
            });
        }
    }
}

criterion_group!(benches, floating_step);
criterion_main!(benches);
