//! The stored forms of the fitted steps, which `docs/model-file.md` describes.
//!
//! These keys are the model file's format; [`qmal_core::schema`](mod@qmal_core::schema) says how they are declared.

use qmal_core::schema::Matrix;
use qmal_core::{schema, stored_as};
use serde::{Deserialize, Serialize};

use crate::scale::Curve;

schema! {
    struct Selection for crate::Selection {
        width: usize,
        kept: Vec<usize>,
    }
}

schema! {
    struct Imputation for crate::Imputation {
        columns = kept: crate::Selection,
        medians: Vec<f64>,
        missing_cells: usize,
    }
}

schema! {
    struct Scaling for crate::Scaling {
        /// For each column, its `(input, output)` knots, or none to leave it alone.
        curves: Vec<Option<Curve>>,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Projection {
    means: Vec<f64>,
    axes: Matrix<f64>,
    variances: Vec<f64>,
}

impl From<&crate::Projection> for Projection {
    fn from(projection: &crate::Projection) -> Self {
        let crate::Projection { means, axes, variances } = projection.clone();
        Self { means: means.to_vec(), axes: axes.into(), variances }
    }
}

impl From<Projection> for crate::Projection {
    fn from(Projection { means, axes, variances }: Projection) -> Self {
        Self { means: means.into(), axes: axes.into(), variances }
    }
}

stored_as!(crate::Projection => Projection);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
enum Reduction {
    Columns(crate::Selection),
    Components { scaling: crate::Scaling, projection: crate::Projection },
}

impl From<&crate::Reduction> for Reduction {
    fn from(reduction: &crate::Reduction) -> Self {
        match reduction.clone() {
            crate::Reduction::Columns(selection) => Self::Columns(selection),
            crate::Reduction::Components(scaling, projection) => {
                Self::Components { scaling, projection }
            }
        }
    }
}

impl From<Reduction> for crate::Reduction {
    fn from(stored: Reduction) -> Self {
        match stored {
            Reduction::Columns(selection) => Self::Columns(selection),
            Reduction::Components { scaling, projection } => Self::Components(scaling, projection),
        }
    }
}

stored_as!(crate::Reduction => Reduction);
