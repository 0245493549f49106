//! How stored forms are declared, and those of this crate's types.
//!
//! Each crate that has a part of the model file keeps that part's plain data types in its `schema`
//! module. A working type serialises only through its stored form, so renaming one of its fields
//! is a compile error there and never a change of format. No stored form skips, flattens or omits
//! a tag, so each also works in formats that are not self-describing.

use ndarray::Array2;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Error, Result};

/// Implements `Serialize` and `Deserialize` for a working type through its stored form, given a
/// conversion, which may fail, from a reference to it and another back.
#[macro_export]
macro_rules! stored_as {
    ($working:ty => $stored:ty $(where $generic:ident: $bound:path)?) => {
        impl<$($generic: $bound + serde::Serialize)?> serde::Serialize for $working {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                #[allow(clippy::unnecessary_fallible_conversions, reason = "some conversions can fail")]
                let stored = <$stored>::try_from(self).map_err(serde::ser::Error::custom)?;
                serde::Serialize::serialize(&stored, to)
            }
        }

        impl<'de, $($generic: $bound + serde::Deserialize<'de>)?> serde::Deserialize<'de> for $working {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                let stored = <$stored as serde::Deserialize>::deserialize(from)?;
                #[allow(clippy::unnecessary_fallible_conversions, reason = "some conversions can fail")]
                let working = Self::try_from(stored);
                working.map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Declares a stored struct that has a key for each field of a working struct, with the conversions
/// and [`stored_as!`]. `key = field` names a field that is called otherwise, each value converts by
/// `Into`, and `checked by` names a function that refuses a value which breaks an invariant.
/// `without` names a field that is not stored, and starts at its default.
///
/// ```
/// #[derive(Debug, PartialEq)]
/// struct Plane {
///     w: Vec<f64>,
///     intercept: f64,
/// }
///
/// qmal_core::schema! {
///     struct StoredPlane for Plane {
///         weights = w: Vec<f64>,
///         intercept: f64,
///     } checked by |plane: &Plane| qmal_core::ensure::at_least("weights", plane.w.len(), 1)
/// }
///
/// let text = serde_json::to_string(&Plane { w: vec![2.0], intercept: 1.0 })?;
/// assert_eq!(text, r#"{"weights":[2.0],"intercept":1.0}"#);
/// assert!(serde_json::from_str::<Plane>(&text.replace("2.0", "")).is_err());
/// # Ok::<(), serde_json::Error>(())
/// ```
#[macro_export]
macro_rules! schema {
    (
        $(#[$meta:meta])*
        struct $name:ident $(<$generic:ident: $bound:path>)? for $working:ty {
            $($(#[$key_meta:meta])* $key:ident $(= $field:ident)?: $type:ty,)*
        } $(without $unsaved:ident)? $(checked by $check:expr)?
    ) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        $(#[$meta])*
        struct $name $(<$generic: $bound>)? {
            $($(#[$key_meta])* $key: $type,)*
        }

        $crate::schema!(
            @convert $name [$($generic: $bound)?] $working [$([$key $($field)? $key])*] [$($unsaved)?]
            $($check)?
        );
    };
    (
        @convert $name:ident [$($generic:ident: $bound:path)?] $working:ty
        [$([$key:ident $field:ident $($unused:ident)?])*] [$($unsaved:ident)?] $($check:expr)?
    ) => {
        #[allow(clippy::clone_on_copy, clippy::useless_conversion, reason = "fields are of any type")]
        impl<$($generic: $bound)?> From<&$working> for $name $(<$generic>)? {
            fn from(working: &$working) -> Self {
                Self { $($key: working.$field.clone().into(),)* }
            }
        }

        #[allow(clippy::useless_conversion, reason = "fields are of any type")]
        impl<$($generic: $bound)?> TryFrom<$name $(<$generic>)?> for $working {
            type Error = $crate::Error;

            fn try_from(stored: $name $(<$generic>)?) -> $crate::Result<Self> {
                let working = Self { $($field: stored.$key.into(),)* $($unsaved: Default::default())? };
                $(Ok(&working).and_then($check)?;)?
                Ok(working)
            }
        }

        $crate::stored_as!($working => $name $(<$generic>)? $(where $generic: $bound)?);
    };
}

/// A matrix, stored as its numbers of `rows` and `columns` and its `values`, row after row.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix<T>(pub Array2<T>);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename = "Matrix")]
struct Shaped<Values> {
    rows: usize,
    columns: usize,
    values: Values,
}

impl<T: Clone + Serialize> Serialize for Matrix<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let ((rows, columns), row_major) = (self.0.dim(), self.0.as_standard_layout());
        Shaped { rows, columns, values: row_major.as_slice().unwrap_or_default() }.serialize(to)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Matrix<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Shaped { rows, columns, values } = Shaped::<Vec<T>>::deserialize(from)?;
        let count = values.len();
        Array2::from_shape_vec((rows, columns), values).map(Self).map_err(|_| {
            D::Error::custom(format_args!("a matrix of {rows} x {columns} has {count} values"))
        })
    }
}

impl<T> From<Array2<T>> for Matrix<T> {
    fn from(matrix: Array2<T>) -> Self {
        Self(matrix)
    }
}

impl<T> From<Matrix<T>> for Array2<T> {
    fn from(matrix: Matrix<T>) -> Self {
        matrix.0
    }
}

/// Compressed sparse rows, as SciPy has them.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SparseMatrix {
    columns: usize,
    row_starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f64>,
}

impl From<&crate::SparseMatrix> for SparseMatrix {
    fn from(matrix: &crate::SparseMatrix) -> Self {
        Self {
            columns: matrix.ncols(),
            row_starts: matrix.offsets().to_vec(),
            indices: matrix.columns().to_vec(),
            values: matrix.values().to_vec(),
        }
    }
}

impl TryFrom<SparseMatrix> for crate::SparseMatrix {
    type Error = Error;

    fn try_from(stored: SparseMatrix) -> Result<Self> {
        Self::from_parts(stored.columns, stored.row_starts, stored.indices, stored.values)
    }
}

stored_as!(crate::SparseMatrix => SparseMatrix);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Features {
    Dense(Matrix<f64>),
    Sparse(SparseMatrix),
}

impl From<&crate::Features> for Features {
    fn from(features: &crate::Features) -> Self {
        match features.as_sparse() {
            Some(matrix) => Self::Sparse(matrix.into()),
            None => Self::Dense(Matrix(
                features.as_dense().map(|all| all.to_owned()).unwrap_or_default(),
            )),
        }
    }
}

impl TryFrom<Features> for crate::Features {
    type Error = Error;

    fn try_from(stored: Features) -> Result<Self> {
        Ok(match stored {
            Features::Dense(Matrix(matrix)) => matrix.into(),
            Features::Sparse(matrix) => crate::SparseMatrix::try_from(matrix)?.into(),
        })
    }
}

stored_as!(crate::Features => Features);

schema! {
    struct Stage for crate::Stage {
        name: String,
        counts: Vec<usize>,
        notes: Vec<String>,
    }
}

schema! {
    struct Axis for crate::novelty::axes::Axis {
        column: usize,
        least: f64,
        unit: f64,
        greatest: f64,
        mean: f32,
        weight: f32,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Prototypes {
    axes: Vec<crate::novelty::axes::Axis>,
    centres: Vec<Vec<Vec<u8>>>,
}

impl From<&crate::Prototypes> for Prototypes {
    fn from(prototypes: &crate::Prototypes) -> Self {
        Self { axes: prototypes.axes.clone(), centres: prototypes.classes.clone() }
    }
}

impl TryFrom<Prototypes> for crate::Prototypes {
    type Error = Error;

    fn try_from(stored: Prototypes) -> Result<Self> {
        Self::new(stored.axes, stored.centres)
    }
}

stored_as!(crate::Prototypes => Prototypes);
