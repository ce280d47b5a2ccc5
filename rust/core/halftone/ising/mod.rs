//! The Q-Ising model.
