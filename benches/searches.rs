//! What the searches themselves cost, on a criterion that is nearly free.

use criterion::{Throughput, criterion_group, criterion_main};
use spinsift::selection::criterion::{Criterion, Score};
use spinsift::selection::search::{
    self, Bagged, BestFirst, Direction, Floating, FloatingRule, Genetic, Loss, Plan, PlusMinus,
    Rows, Search, Sequential, Swap, Tabu, Thermodynamic,
};
use spinsift::{Result, Runtime};

const FEATURES: usize = 100;

/// A bumpy function of the sum of the members' weights.
struct Bumps {
    weights: Vec<f64>,
    sum: f64,
}

impl Bumps {
    fn new(weights: impl Iterator<Item = f64>) -> Self {
        Self { weights: weights.collect(), sum: 0.0 }
    }

    fn score(sum: f64) -> Score {
        let bump = (sum as u64 * 7919 % 101) as f64 / 5000.0;
        Score { value: sum / (sum + 500.0) - sum / 20_000.0 + bump, margin: 0.0 }
    }
}

impl Criterion for Bumps {
    fn feature_count(&self) -> usize {
        self.weights.len()
    }

    fn candidate_cost(&self) -> f64 {
        5.0
    }

    fn score_additions(&mut self, candidates: &[usize], _: &Runtime) -> Result<Vec<Score>> {
        Ok(candidates.iter().map(|&at| Self::score(self.sum + self.weights[at])).collect())
    }

    fn score_removals(&mut self, members: &[usize], _: &Runtime) -> Result<Vec<Score>> {
        Ok(members.iter().map(|&at| Self::score(self.sum - self.weights[at])).collect())
    }

    fn score_subsets(&mut self, subsets: &[Vec<usize>], _: &Runtime) -> Result<Vec<Score>> {
        let sum = |subset: &Vec<usize>| subset.iter().map(|&at| self.weights[at]).sum();
        Ok(subsets.iter().map(sum).map(Self::score).collect())
    }

    fn add(&mut self, feature: usize, _: &Runtime) -> Result<()> {
        self.sum += self.weights[feature];
        Ok(())
    }

    fn remove(&mut self, feature: usize, _: &Runtime) -> Result<()> {
        self.sum -= self.weights[feature];
        Ok(())
    }

    fn restrict(&self, _: &[usize], features: &[usize]) -> Result<Box<dyn Criterion + '_>> {
        Ok(Box::new(Self::new(features.iter().map(|&at| self.weights[at]))))
    }
}

fn searches() -> [(&'static str, Search); 9] {
    let (direction, patience) = (Direction::Forward, None);
    let bagged = Bagged {
        bags: 50,
        row_fraction: 0.632,
        feature_fraction: 0.7,
        patience: 5,
        bag_penalty: 0.25,
        penalty: 0.1,
        max_bag_rows: usize::MAX,
        max_rows: usize::MAX,
        shortlist: FEATURES,
        rows: Rows::new(&[0; 200], false),
        loss: Loss::Scaled(1.0),
    };
    let genetic = Genetic { population: 60, generations: 50, mutations: 1.0, patience };
    [
        ("forward", Search::Sequential(Sequential { direction, patience })),
        ("plus-minus", Search::PlusMinus(PlusMinus { additions: 2, removals: 1, patience })),
        ("sffs", Search::Floating(Floating { direction, rule: FloatingRule::Pudil, patience })),
        ("best-first", Search::BestFirst(BestFirst { patience: 20 })),
        ("genetic", Search::Genetic(genetic)),
        ("swap", Search::Swap(Swap { patience })),
        ("tabu", Search::Tabu(Tabu { patience: 300, tenure: None })),
        ("tfs", Search::Thermodynamic(Thermodynamic::default())),
        ("bagged", Search::Bagged(bagged)),
    ]
}

fn overhead(bench: &mut criterion::Criterion) {
    let runtime = Runtime::new(1);
    let mut group = bench.benchmark_group("search");
    for (name, search) in searches() {
        let plan = Plan::new(search);
        let run = || {
            let mut bumps = Bumps::new((0..FEATURES).map(|at| (1 + at * 37 % 211) as f64));
            search::run(&mut bumps, &plan, &runtime).expect("a valid plan")
        };
        group.throughput(Throughput::Elements(run().evaluations));
        group.bench_function(name, |timer| timer.iter(run));
    }
}

criterion_group!(benches, overhead);
criterion_main!(benches);
