//! Whether a motif is commoner in the input than in a control.

use super::dataset::Dataset;
use super::model::Model;
use super::problem::Problem;
use super::sites::count_sites;
use crate::Result;

/// A motif is enriched if it is this much commoner than in the control and that is no accident,
/// or if it is so much commoner that a small control need not prove it.
const ENRICHED: f64 = 1.2;
const ENRICHED_DEVIATIONS: f64 = 3.0;
const PLAINLY_ENRICHED: f64 = 4.0;

/// Compares the sites a window, in two sets that have the same null model.
pub fn is_enriched(
    model: &Model,
    data: &Dataset,
    control: &Dataset,
    problem: &Problem,
) -> Result<bool> {
    let (sites, windows) = count_sites(model, data, problem)?;
    let (control_sites, control_windows) = count_sites(model, control, problem)?;
    let (total, share) = (sites + control_sites, windows / (windows + control_windows));
    let deviations = (sites - total * share) / (total * share * (1.0 - share)).sqrt();
    let ratio = (sites / windows) / (control_sites / control_windows);
    Ok(control_sites == 0.0
        || ratio > PLAINLY_ENRICHED
        || (ratio > ENRICHED && deviations > ENRICHED_DEVIATIONS))
}
