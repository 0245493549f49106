//! The random forest of tensors (RFoT): many labels from a few, and no answer where it cannot tell.
//!
//! Each tensor has the rows as its first mode and the bins of some features as its others, so a row
//! is one cell. A CP decomposition gives each row a loading on each component, and the labelled
//! rows turn loadings into votes. Unlabelled rows shape the bins and the factors. Each [`Method`]
//! does this in its own way.
//!
//! ```
//! use ndarray::{Array2, array};
//! use qmal_core::{Classes, Classifier, Context, Dataset, Labels, Model};
//! use qmal_tensor::rfot::Rfot;
//!
//! // Odd rows are malware, and have large values. Only the first 20 of 200 rows are labelled.
//! let value = |(row, column): (usize, usize)| (row % 2 * 100 + row * (column + 3) % 17) as f64;
//! let labels = (0..200).map(|row| (row < 20).then_some(row % 2));
//! let data = Dataset::new(Array2::from_shape_fn((200, 3), value))
//!     .with_labels(Labels::new(Classes::new(["benign", "malware"]), labels)?)?;
//!
//! let context = Context::default();
//! let model = Rfot { tensors: 20, ..Rfot::default() }.fit(&data, &context)?;
//! let new_rows = array![[3.0, 9.0, 5.0], [104.0, 111.0, 108.0]].into();
//! assert_eq!(model.predict(&new_rows, &context)?.labels(), [Some(0), Some(1)]);
//! # Ok::<(), qmal_core::Error>(())
//! ```

mod abstention;
mod cells;
pub(crate) mod clusters;
mod columns;
mod explanation;
mod fit;
mod held_out;
mod labelled;
pub(crate) mod layout;
pub(crate) mod member;
pub(crate) mod model;
mod parameters;
pub(crate) mod wide;

pub use abstention::Abstention;
pub use explanation::{Condition, Evidence, Explanation, Vote};
pub use fit::Grove;
pub use layout::Span;
pub use model::RfotModel;
pub use parameters::{Clustering, Method, Part, Rfot, Solver};
pub use wide::MAX_WIDE_ORDER;
