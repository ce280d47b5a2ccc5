//! The search for the one motif with the most evidence.
//!
//! Starting points come from over-represented words and from restarts of the chaotic sampler. Each
//! takes a few steps of EM, on no more of the data than it needs, and the best is fitted in full.

use super::dataset::Dataset;
use super::model::Model;
use super::problem::Problem;
use super::refine::{Candidate, evaluate, refine};
use super::restarts::{Arena, Sampler};
use super::seeds::{Seed, find_seeds};
use super::significance::DECISIVE;
use super::tune;
use crate::Result;

/// Starting points are tried this many at a time.
const ROUND: usize = 4;

/// The widths that restarts take in turn.
const LADDER: [usize; ROUND] = [8, 12, 17, 25];

/// A start is explored on enough data for this many sites, and on this many letters at least.
const EXPLORED_SITES: f64 = 300.0;
const EXPLORED_LETTERS: usize = 100_000;

/// The best start is fitted on enough data for this many sites before it sees all of them.
const FITTED_SITES: f64 = 10_000.0;

/// A seed is passed over if a motif already tried holds this much of it.
const EXPLAINED: f64 = 0.75;

/// The best motif, and how many rounds of restarts the search was allowed.
pub struct Found {
    pub best: Candidate,
    pub rounds: usize,
}

/// Searches with at most `most_rounds` rounds of restarts, and fewer if they are costly.
pub fn search(data: &Dataset, most_rounds: usize, seed: u64, problem: &Problem) -> Result<Found> {
    let arena = Arena::new(data, problem)?;
    let mut candidates = from_seeds(data, !arena.is_whole, problem)?;

    let mut widths = LADDER.map(|width| problem.allowed_width(width)).to_vec();
    widths.dedup();
    let samplers: Vec<_> =
        widths.iter().map(|&width| Sampler::new(&arena, width, problem)).collect::<Result<_>>()?;
    let sweeps = tune("SW", 150.0) as usize;
    let mean_width = (widths.iter().sum::<usize>() / widths.len()) as f64;
    let sweep_cost = mean_width * (0.01 * arena.neurons() as f64 + 3.0 * arena.pieces() as f64);
    let cost = sweeps as f64 * sweep_cost + 1e5;
    let affordable = if arena.is_whole { tune("BUD", 3e7) / (cost * ROUND as f64) } else { 1.0 };
    let rounds = (affordable as usize).clamp(1, most_rounds);
    for round in 0..rounds {
        let restarts = round * ROUND..(round + 1) * ROUND;
        candidates.extend(problem.runtime.map(restarts, cost, |restart| {
            let sampler = &samplers[restart % samplers.len()];
            explore(&sampler.run(sweeps, seed, restart as u64, problem)?, f64::MAX, data, problem)
        })?);
        if is_settled(&candidates, round + 1) {
            break;
        }
    }
    if tune("DEBUG", 0.0) > 1.0 {
        for c in &candidates {
            super::show("  cand", c);
        }
    }
    let best = candidates.into_iter().reduce(|a, b| if b.evidence > a.evidence { b } else { a });
    let best = best.expect("there was a round of restarts");
    let best = if best.evidence > 0.0 { converge(&best, data, problem)? } else { best };
    Ok(Found { best, rounds })
}

/// Runs EM until it settles.
pub fn converge(start: &Candidate, data: &Dataset, problem: &Problem) -> Result<Candidate> {
    let stride = ((start.sites / FITTED_SITES) as usize).clamp(1, data.chunks.len().div_ceil(16));
    let fitted = refine(&start.model, tune("CONV", 30.0) as usize, stride, data, problem)?;
    if stride > 1 { refine(&fitted.model, 3, 1, data, problem) } else { Ok(fitted) }
}

/// Whether more restarts are unlikely to matter: a clear motif has been reached more than once.
fn is_settled(candidates: &[Candidate], rounds: usize) -> bool {
    let best = candidates.iter().map(|candidate| candidate.evidence).fold(f64::MIN, f64::max);
    let reached = candidates.iter().filter(|candidate| candidate.evidence > 0.97 * best - 1.0);
    best >= DECISIVE && (reached.count() > 1 || rounds >= tune("SET", 4.0) as usize)
}

/// Explores the best words, passing over those that belong to a motif already tried.
fn from_seeds(data: &Dataset, is_large: bool, problem: &Problem) -> Result<Vec<Candidate>> {
    let seeds = find_seeds(data, is_large, problem)?;
    let mut seeds = seeds.iter().map(|seed| (seed, seed.model(0, data, problem)));
    let mut candidates: Vec<Candidate> = Vec::new();
    let mut tried: Vec<Model> = Vec::new();
    for _ in 0..if is_large { 3 } else { 1 } {
        let mut round: Vec<(&Seed, Model)> = Vec::new();
        while round.len() < ROUND
            && let Some((seed, model)) = seeds.next()
        {
            if tried.iter().all(|other| other.holds(&model, problem.both_strands) < EXPLAINED) {
                tried.push(model.clone());
                round.push((seed, model));
            }
        }
        let cost = 10.0 * data.letters() as f64 + 1e5;
        let explored = problem
            .runtime
            .map(round, cost, |(seed, model)| explore(&model, seed.excess, data, problem))?;
        tried.extend(explored.iter().map(|candidate| candidate.model.clone()));
        candidates.extend(explored);
    }
    Ok(candidates)
}

/// A few steps of EM from a start that is thought to have this many sites.
fn explore(start: &Model, sites: f64, data: &Dataset, problem: &Problem) -> Result<Candidate> {
    let stride = ((sites / EXPLORED_SITES) as usize).min(data.letters() / EXPLORED_LETTERS).max(1);
    let explored = refine(start, tune("EX", 7.0) as usize, stride, data, problem)?;
    if stride > 1 { evaluate(&explored.model, data, problem) } else { Ok(explored) }
}
