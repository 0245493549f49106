//! Clustering of rows by [`KMeans`], and of numbers on a line by a [`GaussianMixture`] or by [`MeanShift`].
//!
//! The last two work on [`Points`]: distinct values with their multiplicities. A million copies of a value
//! cost as much as one, and neither method draws random numbers.

mod k_means;
mod mean_shift;
mod mixture;
mod points;

pub use k_means::{Clusters, KMeans};
pub use mean_shift::{MeanShift, Modes};
pub use mixture::{Gaussian, GaussianMixture, Mixture};
pub use points::Points;
