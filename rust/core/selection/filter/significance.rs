//! Tests of a likelihood-ratio statistic against the chi-squared distribution.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

/// The level below which a feature counts as related to the target, or to another feature.
pub const LEVEL: f64 = 0.01;

/// Beyond this many degrees of freedom, Wilson and Hilferty's normal approximation takes over.
const MOST_SUMMED: usize = 256;

/// Whether chance gives so large a statistic with a probability below `level`, which is small.
pub fn is_significant(statistic: f64, freedom: usize, level: f64) -> bool {
    freedom > 0 && statistic > freedom as f64 && chi_squared_tail(statistic, freedom) < level
}

/// The upper tail, from Q(a + 1, x) = Q(a, x) + xᵃ e⁻ˣ / Γ(a + 1) with a and x the halves.
fn chi_squared_tail(statistic: f64, freedom: usize) -> f64 {
    if freedom > MOST_SUMMED || statistic > 1e3 {
        let variance = 2.0 / (9.0 * freedom as f64);
        let normal = (libm::cbrt(statistic / freedom as f64) - 1.0 + variance) / variance.sqrt();
        return 0.5 * libm::erfc(normal / SQRT_2);
    }
    let half = statistic / 2.0;
    let (mut shape, mut tail, mut term) = if freedom.is_multiple_of(2) {
        (0.0, 0.0, libm::exp(-half))
    } else {
        (0.5, libm::erfc(half.sqrt()), libm::exp(-half) * half.sqrt() * FRAC_2_SQRT_PI)
    };
    for _ in 0..freedom / 2 {
        tail += term;
        shape += 1.0;
        term *= half / shape;
    }
    tail
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tabulated_critical_values_have_a_tail_of_one_percent() {
        for (critical, freedom) in
            [(6.635, 1), (9.210, 2), (15.086, 5), (135.807, 100), (1106.969, 1000)]
        {
            assert!((chi_squared_tail(critical, freedom) - 0.01).abs() < 2e-5, "{freedom}");
        }
    }
}
