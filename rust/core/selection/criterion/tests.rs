//! A walk of moves must give the scores that each subset gets from scratch.

use rand::RngExt;

use super::*;
use crate::random;
use crate::selection::table::{Block, Cells, Layout, Table, Target};

const ROWS: usize = 70;
const LEVELS: usize = 4;

struct Data {
    numbers: Vec<f64>,
    codes: Vec<u8>,
    labels: Vec<u32>,
    amounts: Vec<f64>,
}

impl Data {
    /// Numeric columns 0 to 6, of which 2 has wild cells, 4 is full of ties, 5 is huge and 6 is the
    /// sum of 0 and 1. Categories 7 to 11.
    fn new(class_count: usize) -> Self {
        let mut random = random::stream(7, 0);
        let labels: Vec<u32> = (0..ROWS).map(|row| (row % class_count) as u32).collect();
        let mut numbers: Vec<f64> = (0..6 * ROWS)
            .map(|cell| random.random::<f64>() * 3.0 + f64::from(labels[cell % ROWS]))
            .collect();
        numbers[4 * ROWS..5 * ROWS].iter_mut().for_each(|cell| *cell = cell.round() / 10.0);
        numbers[5 * ROWS..].iter_mut().for_each(|cell| *cell *= 1e7);
        numbers[2 * ROWS..3 * ROWS].iter_mut().step_by(9).for_each(|cell| *cell = -99.0);
        let sums: Vec<f64> = (0..ROWS).map(|row| numbers[row] + numbers[ROWS + row]).collect();
        numbers.extend(sums);
        let codes = (0..5 * ROWS).map(|_| random.random_range(0..LEVELS as u8)).collect();
        let amounts = numbers[..ROWS].iter().map(|cell| cell + random.random::<f64>()).collect();
        Self { numbers, codes, labels, amounts }
    }

    fn table(&self) -> Table<'_> {
        let layout = Layout::Dense { row_stride: 1, column_stride: ROWS };
        let blocks = vec![
            Block { cells: Cells::F64(&self.numbers), layout, width: 7, levels: None },
            Block { cells: Cells::U8(&self.codes), layout, width: 5, levels: Some(LEVELS) },
        ];
        Table::new(ROWS, blocks).unwrap()
    }
}

fn three_folds() -> Vec<Fold> {
    let fold = |index| {
        let (test, train) = (0..ROWS).partition(|row| row / 5 % 3 == index);
        Fold { train, test }
    };
    (0..3).map(fold).collect()
}

/// Scores every flip at each step of a random walk, then compares it with a fresh score.
fn walk(specification: &Specification, tolerance: f64) {
    let (runtime, mut random) = (Runtime::new(1), random::stream(1, 0));
    let mut criterion = specification.build(&runtime).unwrap();
    let all = 0..criterion.feature_count();
    let mut members = Vec::new();
    for _ in 0..60 {
        let outside: Vec<usize> = all.clone().filter(|it| !members.contains(it)).collect();
        let mut scores = criterion.score_removals(&members, &runtime).unwrap();
        scores.extend(criterion.score_additions(&outside, &runtime).unwrap());
        let flips = [members.clone(), outside].concat();
        let flipped = |flip: &usize| -> Vec<usize> {
            all.clone().filter(|it| members.contains(it) != (it == flip)).collect()
        };
        let subsets: Vec<Vec<usize>> = flips.iter().map(flipped).collect();
        let fresh = criterion.score_subsets(&subsets, &runtime).unwrap();
        for ((score, fresh), subset) in scores.iter().zip(fresh).zip(&subsets) {
            // With a group, which feature counts as the singular one depends on their order.
            let is_singular = (score.value + fresh.value).is_nan()
                && [0, 1, 5].iter().all(|it| subset.contains(it));
            assert!(
                is_singular || (score.value - fresh.value).abs() <= tolerance,
                "{score:?}, not {fresh:?}, for {subset:?} from {members:?} by {:?}",
                specification.model
            );
        }
        let choice = random.random_range(all.clone());
        if choice < members.len() {
            criterion.remove(members.swap_remove(choice), &runtime).unwrap();
        } else if !scores[choice].value.is_nan() {
            criterion.add(flips[choice], &runtime).unwrap();
            members.push(flips[choice]);
        }
    }
}

#[test]
fn moves_give_the_scores_of_fresh_subsets() {
    let mixed: [&[usize]; 8] = [&[0], &[1], &[2, 7], &[4], &[5], &[6, 3], &[8], &[9, 10]];
    let categories: [&[usize]; 4] = [&[7], &[8], &[9], &[10, 11]];
    let cases = [
        (Estimator::Neighbours(1), Metric::Accuracy, 0.0),
        (Estimator::Neighbours(3), Metric::Brier, 1e-12),
        (Estimator::SoftNeighbours, Metric::Brier, 1e-4),
        (Estimator::LinearDiscriminant { ridge: None }, Metric::LogLoss, 1e-9),
        (Estimator::LinearDiscriminant { ridge: Some(0.01) }, Metric::Brier, 1e-9),
        (Estimator::QuadraticDiscriminant { ridge: None }, Metric::Brier, 1e-9),
        (Estimator::LeastSquares { ridge: None }, Metric::R2, 1e-9),
    ];
    for (count, standardize) in [(2, true), (3, false)] {
        let data = Data::new(count);
        for (estimator, metric, tolerance) in cases {
            let target = match metric {
                Metric::R2 => Target::Numbers(&data.amounts),
                _ => Target::Classes { labels: &data.labels, count },
            };
            let model = Model { standardize, robust: standardize, ..Model::plain(estimator) };
            for features in [&mixed[..], &categories] {
                for folds in [None, Some(three_folds())] {
                    let features = features.iter().map(|columns| columns.to_vec()).collect();
                    let table = data.table();
                    walk(
                        &Specification { table, target, features, model, folds, metric },
                        tolerance,
                    );
                }
            }
        }
    }
}

#[test]
fn a_restriction_keeps_its_share_of_the_folds() {
    let (data, runtime) = (Data::new(2), Runtime::new(1));
    let estimator = Estimator::LinearDiscriminant { ridge: None };
    let whole = Specification {
        table: data.table(),
        target: Target::Classes { labels: &data.labels, count: 2 },
        features: (0..4).map(|column| vec![column]).collect(),
        model: Model::plain(estimator),
        folds: Some(three_folds()),
        metric: Metric::Brier,
    };
    let mut part = whole.clone();
    part.features = vec![vec![3]];
    for fold in part.folds.iter_mut().flatten() {
        fold.train.retain(|&row| row >= 20);
        fold.test.retain(|&row| row >= 20);
    }
    let criterion = whole.build(&runtime).unwrap();
    let rows: Vec<usize> = (20..ROWS).rev().collect();
    let scores = criterion.restrict(&rows, &[1, 3]).unwrap().score_additions(&[1], &runtime);
    assert!((scores.unwrap()[0].value - part.score_all(&runtime).unwrap().0).abs() < 1e-12);
}
