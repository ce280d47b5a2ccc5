//! The ways a call can fail.

/// The result of any fallible call in this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An argument is unusable. The message names it and says what was found.
    #[error("{0}")]
    InvalidInput(String),
    /// The work does not fit in the memory there is.
    #[error("not enough memory for {what}: {:.0} MB needed", *bytes as f64 / 1e6)]
    OutOfMemory { what: &'static str, bytes: usize },
    /// A file could not be read or written.
    #[error(transparent)]
    Io(std::io::Error),
    /// The caller asked the work to stop.
    #[error("interrupted")]
    Interrupted,
    /// Code supplied by the caller failed. Its error is carried out unchanged.
    #[error(transparent)]
    Callback(Box<dyn std::error::Error + Send + Sync>),
}

/// Builds an [`Error::InvalidInput`] from a format string.
#[macro_export]
macro_rules! invalid {
    ($($message:tt)+) => { $crate::Error::InvalidInput(format!($($message)+)) };
}

/// Returns an [`Error::InvalidInput`] unless the condition holds. A comparison with NaN fails it.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::invalid!($($message)+).into());
        }
    };
}
