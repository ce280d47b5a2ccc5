//! The search for the one motif with the most evidence.
//!
//! Starting points come from over-represented words and from restarts of the chaotic sampler. Each
//! takes a few steps of EM, on no more of the data than it needs, and the best is fitted in full.

use std::f64::consts::LN_2;

use super::SiteModel;
use super::dataset::Dataset;
use super::model::Model;
use super::problem::Problem;
use super::refine::{Candidate, evaluate, refine};
use super::restarts::Arena;
use super::seeds::{Seed, Words, find_seeds};
use crate::Result;

/// Starting points are tried this many at a time.
const ROUND: usize = 4;

/// The widths that restarts take in turn. Each pair is about as much work as the other.
const LADDER: [usize; ROUND] = [8, 25, 12, 17];

/// The most rounds of restarts, and the estimated nanoseconds that they may take.
const MOST_ROUNDS: usize = 16;
const BUDGET: f64 = 2e7;

/// A small set needs few rounds: three, and one more for each this many letters.
const LETTERS_A_ROUND: usize = 450;

/// The sweeps of a restart. Short sequences get fewer, and so does a large set with a clear motif.
const MOST_SWEEPS: usize = 150;
const FEWEST_SWEEPS: usize = 30;

/// The most steps of EM for each start, and for the best.
const EXPLORING_STEPS: usize = 7;
const FITTING_STEPS: usize = 30;

/// A start is explored on enough data for this many sites, and on this many letters at least.
const EXPLORED_SITES: f64 = 300.0;
const EXPLORED_LETTERS: usize = 100_000;

/// The best start is fitted on enough data for this many sites before it sees all of them.
const FITTED_SITES: f64 = 10_000.0;

/// One motif accounts for another if it holds this much of it.
const ACCOUNTED_FOR: f64 = 0.75;

/// A word might rival the best if it is this much as surprising.
const RIVAL: f64 = 0.1;

/// How much higher the power of the width is for a motif that is cut to its core.
const TO_THE_CORE: f64 = 0.12;

/// The motif with the most evidence that the starting points lead to.
pub fn search(data: &Dataset, seed: u64, problem: &Problem) -> Result<Candidate> {
    let arena = Arena::new(data, problem)?;
    let mut candidates = Vec::new();
    if arena.is_whole {
        follow_words(Words::Short, &[1, ROUND], &mut candidates, data, problem)?;
    } else {
        follow_words(Words::Gapped, &[1, ROUND, ROUND, ROUND], &mut candidates, data, problem)?;
        if !candidates.iter().any(Candidate::is_clear) {
            follow_words(Words::Long, &[2], &mut candidates, data, problem)?;
        }
    }
    follow_restarts(&arena, seed, &mut candidates, data, problem)?;
    let best = best_of(&candidates);
    if !arena.is_whole && best.evidence <= 0.0 {
        return Ok(best.clone());
    }
    let best = converge(best, data, problem)?;
    if arena.is_whole && problem.site_model == SiteModel::AnyNumber && !best.is_clear() {
        return or_evenly_spread(best, candidates, data, problem);
    }
    Ok(best)
}

/// `best`, or a better motif that a leading candidate gives with at most one site a sequence.
///
/// Sites that may fall anywhere would seldom fall once in each sequence, which costs such a motif
/// up to a nat a site. So that pattern gets half of the prior for any number of sites.
fn or_evenly_spread(
    best: Candidate,
    mut candidates: Vec<Candidate>,
    data: &Dataset,
    problem: &Problem,
) -> Result<Candidate> {
    let problem = Problem { site_model: SiteModel::ZeroOrOne, ..problem.clone() };
    candidates.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
    let follow = |start: &Candidate| explore(&start.model, start.sites, data, &problem);
    let explored =
        problem.runtime.map(candidates.iter().take(ROUND), exploring_cost(data), follow)?;
    let mut even = converge(best_of(&explored), data, &problem)?;
    even.evidence -= LN_2;
    Ok(if even.evidence > best.evidence { even } else { best })
}

/// The motif that the most over-represented word leads to.
pub fn follow_best_word(data: &Dataset, problem: &Problem) -> Result<Option<Candidate>> {
    let mut candidates = Vec::new();
    follow_words(Words::Short, &[1], &mut candidates, data, problem)?;
    Ok(candidates.pop())
}

/// The last fit of a motif that is known to be real.
///
/// One that fills the greatest width allowed has found no edge of its own, and is cut to its core.
pub fn polish(start: &Candidate, data: &Dataset, problem: Problem) -> Result<Model> {
    let mut problem = problem.for_polishing();
    let polished = converge(start, data, &problem)?;
    if polished.model.width() < *problem.widths.end() || problem.widths.clone().count() == 1 {
        return Ok(polished.model);
    }
    problem.strictness.width_power += TO_THE_CORE;
    Ok(converge(&polished, data, &problem)?.model)
}

/// Explores the best words in rounds of these sizes, passing over those already accounted for.
///
/// Once there is a clear motif, only words that might rival it follow.
fn follow_words(
    words: Words,
    rounds: &[usize],
    candidates: &mut Vec<Candidate>,
    data: &Dataset,
    problem: &Problem,
) -> Result<()> {
    let seeds = find_seeds(words, data, problem)?;
    let (mut waiting, mut tried) = (seeds.iter(), Vec::<Model>::new());
    for &size in rounds {
        let is_clear = candidates.iter().any(Candidate::is_clear);
        let might_rival =
            |seed: &&Seed| !is_clear || seed.surprise > RIVAL * seeds[0].surprise + 2.0;
        let mut round = Vec::new();
        while round.len() < size
            && let Some(seed) = waiting.next().filter(might_rival)
        {
            let model = seed.model(data, problem);
            let mut known = tried.iter().chain(candidates.iter().map(|found| &found.model));
            if known.all(|other| other.holds(&model, problem.both_strands) < ACCOUNTED_FOR) {
                tried.push(model.clone());
                round.push((model, seed.excess));
            }
        }
        let follow = |(model, sites)| explore(&model, sites, data, problem);
        candidates.extend(problem.runtime.map(round, exploring_cost(data), follow)?);
    }
    Ok(())
}

/// Explores the results of restarts, for fewer rounds if they are costly or agree.
fn follow_restarts(
    arena: &Arena,
    seed: u64,
    candidates: &mut Vec<Candidate>,
    data: &Dataset,
    problem: &Problem,
) -> Result<()> {
    let mut widths = LADDER.map(|width| problem.allowed_width(width)).to_vec();
    widths.dedup();
    let sweep_cost = arena.sweep_cost(widths.iter().sum::<usize>() / widths.len());
    let landscapes = problem.runtime.map(widths, 20.0 * sweep_cost, |w| Ok(arena.landscape(w)))?;
    let is_clear = !arena.is_whole && candidates.iter().any(Candidate::is_clear);
    let sweeps =
        if is_clear { 0 } else { arena.letters_a_piece() / 2 }.clamp(FEWEST_SWEEPS, MOST_SWEEPS);
    let cost = sweeps as f64 * sweep_cost + 1e5;
    let affordable = if arena.is_whole { (BUDGET / cost) as usize / ROUND } else { 1 };
    let rounds = affordable.min(3 + data.letters() / LETTERS_A_ROUND).clamp(1, MOST_ROUNDS);
    // Restarts run faster in step, and give the same results however they are grouped.
    let together = ROUND >> problem.runtime.threads_for(ROUND as f64 * cost).min(ROUND).ilog2();
    let mut history = Vec::new();
    for round in 0..rounds {
        let follow = |first: usize| {
            let starts = arena.run(first..first + together, &landscapes, sweeps, seed, problem)?;
            problem.runtime.map(starts, exploring_cost(data), |start| match is_clear {
                true => glance(&start, best_of(candidates), data, problem),
                false => explore(&start, f64::MAX, data, problem),
            })
        };
        let firsts = (round * ROUND..(round + 1) * ROUND).step_by(together);
        let found = problem.runtime.map(firsts, together as f64 * cost, follow)?;
        candidates.extend(found.into_iter().flatten());
        history.push(best_of(candidates).evidence);
        if is_settled(candidates, &history, problem) {
            break;
        }
    }
    Ok(())
}

/// Whether more restarts are unlikely to matter. A clear motif must have been reached twice or have
/// stood for three rounds, and one that is about as likely as none must have stood for four.
///
/// `history` is the best evidence after each round.
fn is_settled(candidates: &[Candidate], history: &[f64], problem: &Problem) -> bool {
    let best = best_of(candidates);
    let is_close = |evidence: f64| evidence > 0.97 * best.evidence - 2.0;
    let agreeing = candidates.iter().filter(|other| {
        is_close(other.evidence)
            && best.model.holds(&other.model, problem.both_strands) > ACCOUNTED_FOR
    });
    let rounds_stood = history.iter().filter(|&&evidence| is_close(evidence)).count();
    match best.is_clear() {
        true => rounds_stood >= 3 || agreeing.count() >= 2,
        false => rounds_stood >= 4 && best.evidence > -1.0,
    }
}

fn best_of(candidates: &[Candidate]) -> &Candidate {
    let best = candidates.iter().min_by(|a, b| b.evidence.total_cmp(&a.evidence));
    best.expect("there is a candidate")
}

/// Roughly the nanoseconds that [`explore`] takes.
fn exploring_cost(data: &Dataset) -> f64 {
    10.0 * data.letters() as f64 + 3e4
}

/// A few steps of EM from a start that is thought to have this many sites.
fn explore(start: &Model, sites: f64, data: &Dataset, problem: &Problem) -> Result<Candidate> {
    let sites = if problem.site_model == SiteModel::One { data.count as f64 } else { sites };
    let stride = ((sites / EXPLORED_SITES) as usize).min(data.letters() / EXPLORED_LETTERS).max(1);
    let explored = refine(start, EXPLORING_STEPS, stride, data, problem)?;
    if stride > 1 { evaluate(&explored.model, data, problem) } else { Ok(explored) }
}

/// Like [`explore`], but gives up on a start that shows no promise in a sample.
fn glance(start: &Model, best: &Candidate, data: &Dataset, problem: &Problem) -> Result<Candidate> {
    let stride = (2 * data.letters() / EXPLORED_LETTERS).max(1);
    let glanced = refine(start, 3, stride, data, problem)?;
    let has_promise = glanced.evidence * stride as f64 > RIVAL * best.evidence;
    if has_promise { explore(&glanced.model, f64::MAX, data, problem) } else { Ok(glanced) }
}

/// Runs EM until it settles.
fn converge(start: &Candidate, data: &Dataset, problem: &Problem) -> Result<Candidate> {
    let stride = ((start.sites / FITTED_SITES) as usize).clamp(1, data.chunks.len().div_ceil(16));
    let fitted = refine(&start.model, FITTING_STEPS, stride, data, problem)?;
    if stride > 1 { refine(&fitted.model, 2, 1, data, problem) } else { Ok(fitted) }
}
