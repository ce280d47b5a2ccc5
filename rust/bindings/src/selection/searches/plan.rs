//! A search's plan as Python hands it over.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use numpy::PyReadonlyArray1;
use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use spinsift::selection::search::{
    Bagged, BestFirst, Budget, Direction, Floating, FloatingRule, Genetic, Goal, Loss, Plan,
    PlusMinus, Rows, Search, Sequential, Swap, Tabu, Thermodynamic,
};

use crate::arrays::row_major;

/// A `spinsift.selection._plan.Plan`.
#[derive(FromPyObject)]
pub struct PyPlan<'py> {
    settings: Settings<'py>,
    size: Option<usize>,
    max_size: Option<usize>,
    min_score: Option<f64>,
    tolerance: Option<f64>,
    fixed: Vec<usize>,
    initial: Option<Vec<usize>>,
    max_evaluations: Option<u64>,
    max_time: Option<f64>,
    batch: Option<NonZero<usize>>,
    checkpoint: Option<PathBuf>,
}

impl PyPlan<'_> {
    pub fn into_plan(self, seed: u64) -> PyResult<Plan> {
        let goal = (self.size.map(Goal::Size))
            .or(self.min_score.map(Goal::MinScore))
            .or(self.tolerance.map(Goal::Tolerance));
        let time = self.max_time.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok(Plan {
            search: self.settings.search()?,
            goal: goal.unwrap_or(Goal::Best),
            max_size: self.max_size,
            fixed: self.fixed,
            initial: self.initial,
            budget: Budget { evaluations: self.max_evaluations, time, batch: self.batch },
            checkpoint: self.checkpoint,
            seed,
        })
    }
}

/// A dict of a search's `kind` and its checked parameters.
#[derive(FromPyObject)]
struct Settings<'py>(Bound<'py, PyAny>);

impl<'py> Settings<'py> {
    fn get<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.0.get_item(name)?.extract().map_err(Into::into)
    }

    fn search(&self) -> PyResult<Search> {
        Ok(match self.get::<String>("kind")?.as_str() {
            "forward" => self.sequential(Direction::Forward)?,
            "backward" => self.sequential(Direction::Backward)?,
            "sffs" => self.floating(Direction::Forward)?,
            "sfbs" => self.floating(Direction::Backward)?,
            "plus-minus" => Search::PlusMinus(PlusMinus {
                additions: self.get("plus")?,
                removals: self.get("minus")?,
                patience: self.get("patience")?,
            }),
            "best-first" => Search::BestFirst(BestFirst { patience: self.get("patience")? }),
            "genetic" => Search::Genetic(Genetic {
                population: self.get("population")?,
                generations: self.get("generations")?,
                mutations: self.get("mutations")?,
                patience: self.get("patience")?,
            }),
            "swap" => Search::Swap(Swap { patience: self.get("patience")? }),
            "tabu" => {
                Search::Tabu(Tabu { patience: self.get("patience")?, tenure: self.get("tenure")? })
            }
            "tfs" => self.thermodynamic()?,
            "bagged" => self.bagged()?,
            kind => return Err(PyValueError::new_err(format!("there is no search {kind:?}"))),
        })
    }

    fn sequential(&self, direction: Direction) -> PyResult<Search> {
        Ok(Search::Sequential(Sequential { direction, patience: self.get("patience")? }))
    }

    fn floating(&self, direction: Direction) -> PyResult<Search> {
        let rule = match self.get::<String>("rule")?.as_str() {
            "mlxtend" => FloatingRule::Mlxtend,
            _ => FloatingRule::Pudil,
        };
        Ok(Search::Floating(Floating { direction, rule, patience: self.get("patience")? }))
    }

    fn thermodynamic(&self) -> PyResult<Search> {
        Ok(Search::Thermodynamic(Thermodynamic {
            epsilon: self.get("epsilon")?,
            initial_temperature: self.get("initial_temperature")?,
            final_temperature: self.get("final_temperature")?,
            cooling: self.get("cooling")?,
            window: self.get("window")?,
            relative: self.get("relative")?,
        }))
    }

    fn bagged(&self) -> PyResult<Search> {
        let loss = match (self.get("loss_scale")?, self.get("perfect_score")?) {
            (Some(scale), _) => Loss::Scaled(scale),
            (None, Some(perfect)) => Loss::Logarithmic { perfect },
            (None, None) => Loss::Relative,
        };
        let strata: PyReadonlyArray1<'_, u32> = self.get("strata")?;
        Ok(Search::Bagged(Bagged {
            bags: self.get("n_bags")?,
            row_fraction: self.get("row_fraction")?,
            feature_fraction: self.get("feature_fraction")?,
            patience: self.get("patience")?,
            bag_penalty: self.get("bag_penalty")?,
            penalty: self.get("penalty")?,
            max_bag_rows: self.get("max_bag_rows")?,
            max_rows: self.get("max_rows")?,
            shortlist: self.get("shortlist")?,
            rows: Rows::new(row_major(&strata)?, self.get("balanced")?),
            loss,
        }))
    }
}
