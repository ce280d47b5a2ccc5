//! The filters and SVM-RFE, on a wide table and on a tall one.

use criterion::{Criterion, criterion_group, criterion_main};
use rand::RngExt;
use spinsift::selection::filter::mrmr::{Formula, Mrmr, Request, Selection};
use spinsift::selection::filter::{self, Binning, Elimination, MarkovBlanket, SvmRfe};
use spinsift::selection::table::{Table, Target};
use spinsift::{Runtime, random};

const SIZE: usize = 20;

/// Uniform columns, of which every fourth moves with the class.
fn cells(labels: &[u32], column_count: usize) -> Vec<f64> {
    let mut random = random::bulk_stream(0, 0);
    let mut cells = Vec::new();
    for column in 0..column_count {
        let shift = if column % 4 == 0 { 0.3 * random.random::<f64>() } else { 0.0 };
        cells.extend(labels.iter().map(|&label| random.random::<f64>() + shift * f64::from(label)));
    }
    cells
}

fn filters(bench: &mut Criterion) {
    let runtime = &Runtime::new(1);
    for (row_count, column_count) in [(100, 2000), (5000, 60)] {
        let labels: Vec<u32> = (0..row_count as u32).map(|row| row % 2).collect();
        let cells = cells(&labels, column_count);
        let table = &Table::from_columns(&cells, row_count).expect("a valid table");
        let target = Target::Classes { labels: &labels, count: 2 };
        let mut group = bench.benchmark_group(format!("filters/{row_count}x{column_count}"));
        let mut time = |name: &str, work: &dyn Fn() -> spinsift::Result<()>| {
            group.bench_function(name, |timer| timer.iter(|| work().expect("valid input")));
        };

        let request = Request { size: Some(SIZE), ..Request::default() };
        for formula in
            [Formula::Mid, Formula::Normalized, Formula::Jmi, Formula::Cmim, Formula::Fcq]
        {
            time(&format!("{formula:?}"), &|| {
                Mrmr::new(formula).select(
                    table,
                    target,
                    &request,
                    &mut Selection::default(),
                    runtime,
                )
            });
        }
        let binning = Binning::Quantile;
        time("mutual information", &|| {
            filter::mutual_information(table, target, binning, None, runtime).map(drop)
        });
        time("spreads", &|| filter::spreads(table, target, runtime).map(drop));
        let blanket =
            MarkovBlanket { size: SIZE, blanket_size: 2, binning, guard: None, fixed: vec![] };
        time("Markov blanket", &|| {
            blanket.eliminate(table, target, &mut Elimination::default(), runtime)
        });
        let rfe = SvmRfe {
            size: SIZE,
            penalty: 1.0,
            step: 1,
            standardize: false,
            fixed: vec![],
            excluded: vec![],
        };
        time("SVM-RFE", &|| rfe.eliminate(table, target, &mut Elimination::default(), runtime));
    }
}

criterion_group!(benches, filters);
criterion_main!(benches);
