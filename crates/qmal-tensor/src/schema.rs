//! The stored forms of a random forest of tensors, which `docs/model-file.md` describes.
//!
//! These keys are the model file's format; [`qmal_core::schema`](mod@qmal_core::schema) says how they are declared.

use qmal_core::schema::Matrix;
use qmal_core::{schema, stored_as};
use qmal_learn::trees::RandomForestModel;
use serde::{Deserialize, Serialize};

use crate::rfot::member::Member;
use crate::rfot::model::Voting;
use crate::rfot::{self, Solver, clusters, layout, wide};

schema! {
    struct Rfot for rfot::model::Forest {
        columns: usize,
        voting: Voting,
        thresholds: Vec<Option<f64>>,
        #[serde(default)]
        least_lead: Option<f64>,
        tensors: Vec<Member>,
        #[serde(default)]
        groves: Vec<wide::WideGrove>,
    }
}

schema! {
    struct Grove for wide::WideGrove {
        tensors: Vec<wide::WideTensor>,
        intercepts: Vec<f64>,
        trees: RandomForestModel,
        tree_weight: f64,
    }
}

schema! {
    struct WideTensor for wide::WideTensor {
        cuts: Vec<wide::Cut>,
        base: Vec<f32>,
        ratios: Matrix<f32>,
        weights: Matrix<f32>,
    }
}

schema! {
    struct Cut for wide::Cut {
        column: usize,
        at: f64,
        share: f32,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Tensor {
    modes: Vec<layout::Bins>,
    entry: Entry,
    solver: Solver,
    factors: Vec<Matrix<f32>>,
    clusters: Vec<clusters::Cluster>,
}

/// Where a cell's value comes from.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
enum Entry {
    Bin(layout::Bins),
    Value { column: usize, unit: f64 },
}

impl From<&Member> for Tensor {
    fn from(member: &Member) -> Self {
        let Member { layout, solver, factors, clusters } = member.clone();
        let entry = match layout.entry {
            layout::Entry::Bin(bins) => Entry::Bin(bins),
            layout::Entry::Value { column, unit } => Entry::Value { column, unit },
        };
        let factors = factors.into_iter().map(Into::into).collect();
        Self { modes: layout.modes, entry, solver, factors, clusters }
    }
}

impl From<Tensor> for Member {
    fn from(Tensor { modes, entry, solver, factors, clusters }: Tensor) -> Self {
        let entry = match entry {
            Entry::Bin(bins) => layout::Entry::Bin(bins),
            Entry::Value { column, unit } => layout::Entry::Value { column, unit },
        };
        let factors = factors.into_iter().map(Into::into).collect();
        Self { layout: layout::Layout { modes, entry }, solver, factors, clusters }
    }
}

stored_as!(Member => Tensor);

schema! {
    struct Bins for layout::Bins {
        column: usize,
        cuts: Vec<f64>,
    }
}

schema! {
    struct Cluster for clusters::Cluster {
        component: usize,
        loadings: rfot::Span,
        class: usize,
        labelled_rows: usize,
        purity: f32,
        weight: f32,
    }
}

schema! {
    struct Span for rfot::Span {
        above: Option<f64>,
        at_most: Option<f64>,
    }
}
