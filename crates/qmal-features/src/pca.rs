//! Principal components.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use qmal_core::{
    Column, Context, Dataset, Error, Features, Result, Transform, Transformer, ensure,
};
use qmal_linalg::{Update, multiply, symmetric_eigen};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::select::means;

/// Up to this many columns the covariance matrix is decomposed whole.
const WHOLE_WIDTH: usize = 512;
/// Past that, the iteration carries twice as many vectors as components, plus this many.
const SPARE_VECTORS: usize = 10;
const MOST_ITERATIONS: usize = 100;
/// It stops when no kept variance moves by more than this share of the largest.
const TOLERANCE: f64 = 1e-10;
/// A direction with less than this share of the largest variance is rounding.
const NEGLIGIBLE: f64 = 1e-12;
const CHUNK_ROWS: usize = 1024;

/// Projects centred rows on the directions of greatest variance. Columns are not rescaled.
///
/// Up to 512 columns it costs `stored values x columns`. A wider table is never made dense, and takes
/// up to 100 subspace iterations of `stored values x components` each. Directions without variance
/// are left out, and each axis's largest entry is positive.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Context, Dataset, Transformer};
/// use qmal_features::Pca;
///
/// let data = Dataset::new(array![[0.0, 0.0], [3.0, 4.0], [6.0, 8.0]]);
/// let projection = Pca { components: 2 }.fit(&data, &Context::default())?;
/// assert_eq!(projection.axes().dim(), (2, 1));
/// assert!((projection.axes()[[1, 0]] - 0.8).abs() < 1e-12);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pca {
    /// The most components.
    pub components: usize,
}

/// A fitted [`Pca`]. Its columns are `pc1`, `pc2` and so on.
#[derive(Clone, Debug, PartialEq)]
pub struct Projection {
    pub(crate) means: Array1<f64>,
    pub(crate) axes: Array2<f64>,
    pub(crate) variances: Vec<f64>,
}

impl Projection {
    /// The `columns x components` unit vectors.
    pub fn axes(&self) -> ArrayView2<'_, f64> {
        self.axes.view()
    }

    /// The variance along each, divided by the weight of the rows and not by one less.
    pub fn variances(&self) -> &[f64] {
        &self.variances
    }
}

impl Transformer for Pca {
    type Fitted = Projection;

    fn fit(&self, data: &Dataset, context: &Context) -> Result<Projection> {
        ensure::at_least("the number of components", self.components, 1)?;
        let ((means, total), width) = (means(data)?, data.ncols());
        let (means, wanted) = (Array1::from(means), self.components.min(width));
        let size = if width <= WHOLE_WIDTH { width } else { width.min(2 * wanted + SPARE_VECTORS) };
        let bytes = 4 * width as u128 * size as u128 * size_of::<f64>() as u128;
        context.budget().require(format_args!("{wanted} components of {width} columns"), bytes)?;

        let mut rng = context.seed().rng();
        let mut basis = match size == width {
            true => Array2::eye(width),
            false => orthonormal(Array2::from_shape_simple_fn((width, size), || {
                rng.random::<f64>() - 0.5
            })),
        };
        let (task, mut before) =
            (context.task("principal components", MOST_ITERATIONS), Vec::new());
        for iteration in 1.. {
            let image = scatter_times(data, &means, basis.view(), context)? / total;
            let reduced = product(basis.t(), image.view())?;
            if !reduced.iter().all(|cell| cell.is_finite()) {
                return Err(Error::other("the features are too large for PCA; scale them"));
            }
            let eigen = symmetric_eigen(reduced.view()).map_err(Error::other)?;
            let mut variances: Vec<_> = eigen.values.iter().rev().take(wanted).copied().collect();
            let largest = variances.first().copied().filter(|&largest| largest > 0.0);
            let largest = largest.ok_or(Error::NoFeatures)?;
            let is_still =
                |(now, before): (&f64, &f64)| (now - before).abs() <= TOLERANCE * largest;
            let has_settled = iteration > 1 && variances.iter().zip(&before).all(is_still);
            let rotation = eigen.vectors.slice(s![.., ..;-1]);
            if size == width || has_settled || iteration == MOST_ITERATIONS {
                variances.retain(|&variance| variance > NEGLIGIBLE * largest);
                basis = product(basis.view(), rotation.slice(s![.., ..variances.len()]))?;
                before = variances;
                break;
            }
            (basis, before) = (orthonormal(product(image.view(), rotation)?), variances);
            task.advance(1)?;
        }
        for mut axis in basis.columns_mut() {
            let largest =
                axis.fold(0.0_f64, |most, &next| if next.abs() > most.abs() { next } else { most });
            axis *= largest.signum();
        }
        Ok(Projection { means, axes: basis, variances: before })
    }
}

impl Transform for Projection {
    fn transform(&self, features: &Features, context: &Context) -> Result<Features> {
        ensure::length("rows of principal axes", self.means.len(), self.axes.nrows())?;
        ensure::length("principal axes", self.variances.len(), self.axes.ncols())?;
        features.check_complete(self.means.len())?;
        let (rows, components) = (features.nrows(), self.axes.ncols());
        let bytes = rows as u128 * components as u128 * size_of::<f64>() as u128;
        context.budget().require(format_args!("{components} components of {rows} rows"), bytes)?;
        // Row by row, so that equal rows give equal results, whatever the other rows and the
        // storage.
        Ok(coordinates(features, self.axes.view(), &self.means.dot(&self.axes)).into())
    }

    fn columns(&self, _input: &[Column]) -> Vec<Column> {
        (1..=self.variances.len()).map(|number| format!("pc{number}").into()).collect()
    }
}

/// `features x axes - centre`
fn coordinates(
    features: &Features,
    axes: ArrayView2<'_, f64>,
    centre: &Array1<f64>,
) -> Array2<f64> {
    let mut table = Array2::zeros((features.nrows(), axes.ncols()));
    ndarray::Zip::indexed(table.rows_mut()).par_for_each(|row, mut out| {
        let cells = features.row(row).non_zeros();
        cells.for_each(|(column, value)| out.scaled_add(value, &axes.row(column)));
        out -= centre;
    });
    table
}

/// `Σ weight (x - mean) (x - mean)ᵀ basis`, a chunk of rows at a time.
fn scatter_times(
    data: &Dataset,
    means: &Array1<f64>,
    basis: ArrayView2<'_, f64>,
    context: &Context,
) -> Result<Array2<f64>> {
    let (centre, mut image) = (means.dot(&basis), Array2::zeros(basis.dim()));
    for rows in Vec::from_iter(0..data.nrows()).chunks(CHUNK_ROWS) {
        context.check_cancelled()?;
        let chunk = data.features().select_rows(rows).widened(context.budget())?;
        let weights =
            Array1::from_iter(rows.iter().map(|&row| data.weight(row))).insert_axis(Axis(1));
        if let Some(dense) = chunk.as_dense() {
            let centred = &dense - means;
            let along = product(centred.view(), basis)? * weights;
            multiply(image.view_mut(), Update::Add, centred.t(), along.view())
                .map_err(Error::other)?;
            continue;
        }
        // The weighted coordinates of all rows sum to 0, so this side needs no centring.
        let along = coordinates(&chunk, basis, &centre) * weights;
        for (cells, along) in chunk.rows().zip(along.rows()) {
            cells
                .non_zeros()
                .for_each(|(column, value)| image.row_mut(column).scaled_add(value, &along));
        }
    }
    Ok(image)
}

fn product(left: ArrayView2<'_, f64>, right: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
    let mut output = Array2::zeros((left.nrows(), right.ncols()));
    multiply(output.view_mut(), Update::Overwrite, left, right).map_err(Error::other)?;
    Ok(output)
}

/// Gram-Schmidt on the columns, twice over. One that depends on those before it becomes 0.
fn orthonormal(columns: Array2<f64>) -> Array2<f64> {
    let mut vectors = columns.t().as_standard_layout().into_owned();
    for at in 0..vectors.nrows() {
        let (done, mut rest) = vectors.view_mut().split_at(Axis(0), at);
        let mut vector = rest.row_mut(0);
        let before = vector.dot(&vector);
        for earlier in done.outer_iter().chain(done.outer_iter()) {
            let overlap = earlier.dot(&vector);
            vector.scaled_add(-overlap, &earlier);
        }
        let after = vector.dot(&vector);
        vector *= if after > NEGLIGIBLE * NEGLIGIBLE * before { after.sqrt().recip() } else { 0.0 };
    }
    vectors.t().as_standard_layout().into_owned()
}
