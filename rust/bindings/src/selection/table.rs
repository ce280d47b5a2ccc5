//! Tables as Python hands them over.
