//! Large jobs as pure, seeded tasks with a merge, for a scheduler of your own.
//!
//! A task's result follows from its arguments alone, so it can run anywhere, twice, or in any order.
//!
//! | Job | Split | Task | Merge |
//! |---|---|---|---|
//! | A Gram matrix | [`GramTiling::new`] | [`gram_tile`] | [`GramTiling::merge`] |
//! | A forest of tensors | [`Pipeline::begin`](crate::Pipeline::begin) | [`Rfot::fit_groves`] | [`Rfot::merge`], then [`PendingFit::finish`](crate::PendingFit::finish) |
//! | A comparison of models | [`Grid::check`](crate::Grid::check) | [`Grid::run_cell`](crate::Grid::run_cell) | [`Grid::merge`](crate::Grid::merge) |
//!
//! ```
//! use qmal::core::{Classifier, Context, Model};
//! use qmal::{Pipeline, tensor::rfot::Rfot};
//!
//! let context = Context::default();
//! let data = qmal::data::Synthetic { rows: 200, ..Default::default() }.generate(&context)?;
//! let pipeline = Pipeline::new(Rfot { tensors: 50, ..Rfot::default() });
//!
//! let fit = pipeline.begin(&data, &context)?;
//! let task = |number| fit.classifier.fit_groves(&fit.training, number..number + 1, &fit.context);
//! let groves = [task(1)?, task(0)?].concat();
//! let forest = fit.classifier.merge(&fit.training, groves, &fit.context)?;
//! assert_eq!(fit.finish(forest)?.model(), pipeline.fit(&data, &context)?.model());
//! # Ok::<(), qmal::core::Error>(())
//! ```
//!
//! [`Rfot::fit_groves`]: qmal_tensor::rfot::Rfot::fit_groves
//! [`Rfot::merge`]: qmal_tensor::rfot::Rfot::merge

mod gram;

pub use self::gram::{GramTiling, gram_tile};
