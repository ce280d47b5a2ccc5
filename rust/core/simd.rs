//! The choice of instruction set.
//!
//! Each kernel is written once, generic over `fearless_simd::Simd`, and dispatched at run time on
//! [`Runtime::simd`](crate::Runtime::simd). Kernels give the same bits at every level.

pub use fearless_simd::Level;

use crate::{Result, invalid};

/// The processor's best level that does not exceed `cap`: `baseline`, `avx2` or `avx512`.
pub fn capped_level(cap: &str) -> Result<Level> {
    let best = Level::new();
    match cap {
        "baseline" => Ok(Level::baseline()),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        "avx2" => Ok(best.as_avx2().map_or(best, Level::Avx2)),
        #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
        "avx2" => Ok(best),
        "avx512" | "" => Ok(best),
        _ => Err(invalid!("SPINSIFT_SIMD must be baseline, avx2 or avx512, not {cap:?}")),
    }
}

/// The name of a level, for reports.
pub fn level_name(level: Level) -> &'static str {
    match level {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx512(_) => "avx512",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Avx2(_) => "avx2",
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        Level::Sse4_2(_) => "sse4.2",
        _ => "baseline",
    }
}
