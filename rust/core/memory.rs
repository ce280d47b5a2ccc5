//! Allocation that fails with an error instead of aborting the process.
//!
//! Any buffer whose size follows the input comes from here. `what` completes the sentence
//! "not enough memory for ...".

use bytemuck::Zeroable;
use sysinfo::{MemoryRefreshKind, System};

use crate::{Error, Result};

/// Smaller requests do not repay asking the system how much is free.
const WORTH_ASKING: usize = 128 << 20;

/// Smaller requests are covered by the headroom.
const WORTH_PROBING: usize = 64 << 10;

/// What is kept free under `ulimit -v` for the small allocations that abort if they fail.
const HEADROOM: usize = 64 << 20;

/// Refuses work that needs more than the memory that is free.
///
/// An operating system may grant such a request and kill the process when the pages are used.
pub fn require(bytes: usize, what: &'static str) -> Result<()> {
    if (bytes >= WORTH_ASKING && free_bytes().is_some_and(|free| bytes as u64 > free))
        || (bytes >= WORTH_PROBING && !limit_allows(bytes.saturating_add(HEADROOM)))
    {
        return Err(Error::OutOfMemory { what, bytes });
    }
    Ok(())
}

/// Refuses to go on when a limit on address space is nearly reached.
pub fn require_headroom() -> Result<()> {
    let refusal = Error::OutOfMemory { what: "working space", bytes: HEADROOM };
    if limit_allows(HEADROOM) { Ok(()) } else { Err(refusal) }
}

/// Whether this much more fits under the limit on address space, if there is one.
pub(crate) fn limit_allows(bytes: usize) -> bool {
    room_under_limit().is_none_or(|room| bytes <= room)
}

#[cfg(target_os = "linux")]
fn room_under_limit() -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the call only fills in `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    if limit.rlim_cur == libc::RLIM_INFINITY {
        return None;
    }
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let used_kb: usize = status.split_once("VmSize:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(usize::try_from(limit.rlim_cur).ok()?.saturating_sub(used_kb * 1024))
}

#[cfg(not(target_os = "linux"))]
fn room_under_limit() -> Option<usize> {
    None
}

/// An empty vector with room for `capacity` values.
pub fn reserved<T>(capacity: usize, what: &'static str) -> Result<Vec<T>> {
    let bytes = capacity.saturating_mul(size_of::<T>());
    require(bytes, what)?;
    let mut values = Vec::new();
    values.try_reserve_exact(capacity).map_err(|_| Error::OutOfMemory { what, bytes })?;
    Ok(in_huge_pages(values))
}

/// `len` copies of `value`.
pub fn filled<T: Clone>(value: T, len: usize, what: &'static str) -> Result<Vec<T>> {
    let mut values = reserved(len, what)?;
    values.resize(len, value);
    Ok(values)
}

/// `len` zeros, in pages that the system provides as they are first used.
pub fn zeroed<T: Zeroable>(len: usize, what: &'static str) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    require(bytes, what)?;
    let values = bytemuck::allocation::try_zeroed_vec(len);
    values.map(in_huge_pages).map_err(|()| Error::OutOfMemory { what, bytes })
}

/// Appends to a vector whose final size is not known.
#[inline(always)]
pub fn push<T>(values: &mut Vec<T>, value: T, what: &'static str) -> Result<()> {
    make_room(values, 1, what)?;
    values.push(value);
    Ok(())
}

/// Grows a vector whose final size is not known, failing where `reserve` would abort.
#[inline(always)]
pub fn make_room<T>(values: &mut Vec<T>, more: usize, what: &'static str) -> Result<()> {
    #[cold]
    fn grow<T>(values: &mut Vec<T>, more: usize, what: &'static str) -> Result<()> {
        let extra = values.len() + more.max(16);
        let bytes = extra.saturating_add(values.len()).saturating_mul(size_of::<T>());
        require(bytes, what)?;
        values.try_reserve_exact(extra).map_err(|_| Error::OutOfMemory { what, bytes })?;
        Ok(())
    }
    if more > values.capacity() - values.len() { grow(values, more, what) } else { Ok(()) }
}

/// Asks Linux to back a large buffer with huge pages, as NumPy does: touching fresh memory 4 kB at
/// a time can cost more than the work done in it.
fn in_huge_pages<T>(values: Vec<T>) -> Vec<T> {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let (start, bytes) = (values.as_ptr().cast::<u8>(), values.capacity() * size_of::<T>());
        if bytes >= 2 * HUGE_PAGE {
            let skipped = start.align_offset(HUGE_PAGE);
            let first = start.wrapping_add(skipped).cast_mut().cast();
            // SAFETY: the range starts inside the allocation, and the advice changes no content.
            unsafe { libc::madvise(first, bytes - skipped, libc::MADV_HUGEPAGE) };
        }
    }
    values
}

fn free_bytes() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::everything());
    // A container's own "free" leaves out the page cache, which it would give up.
    let container =
        system.cgroup_limits().map_or(u64::MAX, |cap| cap.total_memory.saturating_sub(cap.rss));
    let free = (system.available_memory() + system.free_swap()).min(container);
    (system.total_memory() > 0).then_some(free)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn impossible_requests_are_errors() {
        assert!(matches!(zeroed::<u64>(usize::MAX, "a test"), Err(Error::OutOfMemory { .. })));
        assert!(matches!(filled(1_u8, usize::MAX / 4, "a test"), Err(Error::OutOfMemory { .. })));
    }
}
