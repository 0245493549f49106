//! Angles that are affine in a circuit's parameters.

use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::Arc;

use crate::Result;
use crate::error::require_finite;

/// A symbol for the value at this index of the slice that a circuit is run with.
///
/// Arithmetic on it gives an [`Angle`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Parameter(pub usize);

/// An angle in radians: a constant plus multiples of [`Parameter`]s.
///
/// ```
/// use qmal_sim::Parameter;
///
/// let angle = 2.0 * Parameter(0) - Parameter(1) + 0.5;
/// assert_eq!(angle.value(&[3.0, 1.0]), 5.5);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Angle {
    offset: f64,
    terms: Terms,
}

/// Only an angle of several parameters goes to the heap.
#[derive(Clone, Debug, Default)]
enum Terms {
    #[default]
    None,
    One((Parameter, f64)),
    Many(Arc<[(Parameter, f64)]>),
}

impl PartialEq for Angle {
    fn eq(&self, other: &Self) -> bool {
        (self.offset, self.terms()) == (other.offset, other.terms())
    }
}

impl Angle {
    /// From its [`offset`](Self::offset) and [`terms`](Self::terms), unless those do not ascend.
    pub(crate) fn from_parts(offset: f64, terms: Vec<(Parameter, f64)>) -> Option<Self> {
        let ascend = terms.is_sorted_by(|first, second| first.0 < second.0);
        let terms = match terms[..] {
            [] => Terms::None,
            [term] => Terms::One(term),
            _ => Terms::Many(terms.into()),
        };
        ascend.then_some(Self { offset, terms })
    }

    /// The constant part.
    pub fn offset(&self) -> f64 {
        self.offset
    }

    /// Each parameter once, in order, with the angle's derivative by it.
    pub fn terms(&self) -> &[(Parameter, f64)] {
        match &self.terms {
            Terms::None => &[],
            Terms::One(term) => std::slice::from_ref(term),
            Terms::Many(terms) => terms,
        }
    }

    /// The value, if no parameter enters it.
    pub fn constant(&self) -> Option<f64> {
        self.terms().is_empty().then_some(self.offset)
    }

    /// The value at `values`; NaN if they lack one of its parameters.
    pub fn value(&self, values: &[f64]) -> f64 {
        self.terms().iter().fold(self.offset, |sum, &(Parameter(index), slope)| {
            sum + slope * values.get(index).unwrap_or(&f64::NAN)
        })
    }

    pub(crate) fn check(&self) -> Result<()> {
        require_finite("an angle", self.offset)?;
        self.terms().iter().try_for_each(|term| require_finite("a parameter's factor", term.1))
    }

    pub(super) fn substitute(&self, angles: &[Angle]) -> Self {
        self.terms().iter().fold(self.offset.into(), |sum: Self, &(Parameter(index), slope)| {
            sum + angles[index].clone() * slope
        })
    }

    fn map(self, function: impl Fn(f64) -> f64) -> Self {
        let scale = |(parameter, slope)| (parameter, function(slope));
        let terms = match self.terms {
            Terms::None => Terms::None,
            Terms::One(term) => Terms::One(scale(term)),
            Terms::Many(terms) => Terms::Many(terms.iter().copied().map(scale).collect()),
        };
        Self { offset: function(self.offset), terms }
    }
}

impl From<f64> for Angle {
    fn from(offset: f64) -> Self {
        Self { offset, terms: Terms::None }
    }
}

impl From<Parameter> for Angle {
    fn from(parameter: Parameter) -> Self {
        Self { offset: 0.0, terms: Terms::One((parameter, 1.0)) }
    }
}

impl From<&Angle> for Angle {
    fn from(angle: &Angle) -> Self {
        angle.clone()
    }
}

fn add(left: Angle, right: Angle) -> Angle {
    let offset = left.offset + right.offset;
    let terms = match (left.terms(), right.terms()) {
        ([], _) => right.terms,
        (_, []) => left.terms,
        (left, right) => {
            let mut terms = [left, right].concat();
            terms.sort_by_key(|term| term.0);
            let like_terms = terms.chunk_by(|first, second| first.0 == second.0);
            Terms::Many(
                like_terms.map(|like| (like[0].0, like.iter().map(|t| t.1).sum())).collect(),
            )
        }
    };
    Angle { offset, terms }
}

macro_rules! affine_arithmetic {
    ($($operand:ty),*) => {$(
        impl<T: Into<Angle>> Add<T> for $operand {
            type Output = Angle;
            fn add(self, other: T) -> Angle {
                add(self.into(), other.into())
            }
        }
        impl<T: Into<Angle>> Sub<T> for $operand {
            type Output = Angle;
            fn sub(self, other: T) -> Angle {
                add(self.into(), other.into().neg())
            }
        }
        impl Mul<f64> for $operand {
            type Output = Angle;
            fn mul(self, factor: f64) -> Angle {
                Angle::from(self).map(|value| value * factor)
            }
        }
        impl Div<f64> for $operand {
            type Output = Angle;
            fn div(self, divisor: f64) -> Angle {
                Angle::from(self).map(|value| value / divisor)
            }
        }
        impl Neg for $operand {
            type Output = Angle;
            fn neg(self) -> Angle {
                Angle::from(self).map(|value| -value)
            }
        }
        impl Add<$operand> for f64 {
            type Output = Angle;
            fn add(self, other: $operand) -> Angle {
                other + self
            }
        }
        impl Sub<$operand> for f64 {
            type Output = Angle;
            fn sub(self, other: $operand) -> Angle {
                Angle::from(self) - other
            }
        }
        impl Mul<$operand> for f64 {
            type Output = Angle;
            fn mul(self, other: $operand) -> Angle {
                other * self
            }
        }
    )*};
}

affine_arithmetic!(Parameter, Angle, &Angle);

/// Parameter `k` reads `θk`. Numbers are rounded to four decimals.
impl fmt::Display for Angle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rounded = |value: f64| (value.abs() * 1e4).round() / 1e4;
        let sign = |value: f64, is_first: bool| match (value < 0.0, is_first) {
            (true, _) => "-",
            (false, true) => "",
            (false, false) => "+",
        };
        for (position, &(Parameter(index), slope)) in self.terms().iter().enumerate() {
            formatter.write_str(sign(slope, position == 0))?;
            if slope.abs() != 1.0 {
                write!(formatter, "{}", rounded(slope))?;
            }
            write!(formatter, "θ{index}")?;
        }
        if self.offset != 0.0 || self.terms().is_empty() {
            let sign = sign(self.offset, self.terms().is_empty());
            write!(formatter, "{sign}{}", rounded(self.offset))?;
        }
        Ok(())
    }
}
