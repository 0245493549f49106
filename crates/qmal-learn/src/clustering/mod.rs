//! Clustering of numbers on a line, by a [`GaussianMixture`] or by [`MeanShift`].
//!
//! Both work on [`Points`]: distinct values with their multiplicities. A million copies of a value
//! cost as much as one, and neither method draws random numbers.

mod mean_shift;
mod mixture;
mod points;

pub use mean_shift::{MeanShift, Modes};
pub use mixture::{Gaussian, GaussianMixture, Mixture};
pub use points::Points;
