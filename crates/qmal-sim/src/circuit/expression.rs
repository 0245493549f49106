//! Angles that are any function of a row's features and of trainable weights.

use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// A real function of the features `x[k]` of a row, and of weights `w[k]`.
///
/// It is built by arithmetic, or parsed from text with the syntax of [OpenQASM](crate::qasm), and
/// prints as such text. Its value and its gradient each cost time linear in its length.
///
/// ```
/// use qmal_sim::Expression;
///
/// let (x, w) = (Expression::feature, Expression::weight);
/// let angle = w(0) * x(1).sin() + 2.0;
/// assert_eq!(angle, "w[0] * sin(x[1]) + 2".parse()?);
/// assert_eq!(angle.value(&[7.0, 0.0], &[3.0]), 2.0);
/// # Ok::<(), qmal_sim::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Expression(Form);

#[derive(Clone, Debug, PartialEq)]
enum Form {
    Constant(f64),
    /// In postfix order, so that nothing recurses.
    Steps(Vec<Step>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Number(f64),
    Feature(usize),
    Weight(usize),
    Function(Function),
    /// With the number of steps in its right operand.
    Operator(Operator, usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
}

/// A sign binds tighter than a product and looser than a power: `-2^2` is -4.
const SIGN_BINDING: u8 = 3;
/// How tightly a name, a number or a call binds.
const ATOM_BINDING: u8 = 5;

impl Operator {
    pub(crate) fn named(symbol: &str) -> Option<Self> {
        Some(match symbol {
            "+" => Self::Add,
            "-" => Self::Subtract,
            "*" => Self::Multiply,
            "/" => Self::Divide,
            "**" => Self::Power,
            _ => return None,
        })
    }

    /// How tightly it binds, and how tightly its right operand must.
    fn binding(self) -> (u8, u8) {
        match self {
            Self::Add | Self::Subtract => (1, 2),
            Self::Multiply | Self::Divide => (2, 3),
            Self::Power => (4, 4),
        }
    }

    fn symbol(self) -> &'static str {
        match self {
            Self::Add => " + ",
            Self::Subtract => " - ",
            Self::Multiply => " * ",
            Self::Divide => " / ",
            Self::Power => "^",
        }
    }

    pub(crate) fn at(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Power => left.powf(right),
        }
    }

    fn slopes(self, left: f64, right: f64) -> [f64; 2] {
        match self {
            Self::Add => [1.0, 1.0],
            Self::Subtract => [1.0, -1.0],
            Self::Multiply => [right, left],
            Self::Divide => [right.recip(), -left / (right * right)],
            Self::Power => [right * left.powf(right - 1.0), left.powf(right) * left.ln()],
        }
    }
}

/// Declares each function with its method, its names in a program, and its derivative.
macro_rules! functions {
    ($(#[doc = $doc:literal] $variant:ident $method:ident $($name:literal)|+ => $slope:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum Function {
            Negate,
            $($variant,)*
        }

        impl Function {
            pub(crate) fn named(name: &str) -> Option<Self> {
                match name {
                    $($($name)|+ => Some(Self::$variant),)*
                    _ => None,
                }
            }

            fn name(self) -> &'static str {
                match self {
                    Self::Negate => "-",
                    $(Self::$variant => stringify!($method),)*
                }
            }

            pub(crate) fn at(self, x: f64) -> f64 {
                match self {
                    Self::Negate => -x,
                    $(Self::$variant => x.$method(),)*
                }
            }

            fn slope(self, x: f64) -> f64 {
                let slope: fn(f64) -> f64 = match self {
                    Self::Negate => |_| -1.0,
                    $(Self::$variant => $slope,)*
                };
                slope(x)
            }
        }

        impl Expression {$(
            #[doc = $doc]
            #[must_use]
            pub fn $method(self) -> Self {
                self.apply(Function::$variant)
            }
        )*}
    };
}

functions! {
    /// The sine.
    Sin sin "sin" => f64::cos;
    /// The cosine.
    Cos cos "cos" => |x| -x.sin();
    /// The tangent.
    Tan tan "tan" => |x| x.cos().powi(-2);
    /// The arcsine.
    Asin asin "asin" | "arcsin" => |x| (1.0 - x * x).sqrt().recip();
    /// The arccosine.
    Acos acos "acos" | "arccos" => |x| -(1.0 - x * x).sqrt().recip();
    /// The arctangent.
    Atan atan "atan" | "arctan" => |x| (1.0 + x * x).recip();
    /// The exponential.
    Exp exp "exp" => f64::exp;
    /// The natural logarithm.
    Ln ln "ln" | "log" => f64::recip;
    /// The square root.
    Sqrt sqrt "sqrt" => |x| 0.5 / x.sqrt();
    /// The absolute value.
    Abs abs "abs" => f64::signum;
}

impl Expression {
    /// The feature `x[index]`.
    pub fn feature(index: usize) -> Self {
        Self(Form::Steps(vec![Step::Feature(index)]))
    }

    /// The weight `w[index]`.
    pub fn weight(index: usize) -> Self {
        Self(Form::Steps(vec![Step::Weight(index)]))
    }

    /// This to the power of `exponent`.
    #[must_use]
    pub fn pow(self, exponent: impl Into<Self>) -> Self {
        self.join(Operator::Power, exponent.into())
    }

    /// The value, if neither a feature nor a weight enters it.
    pub fn constant(&self) -> Option<f64> {
        match self.0 {
            Form::Constant(value) => Some(value),
            Form::Steps(_) => None,
        }
    }

    /// The index of each feature, as often as it occurs.
    pub fn features(&self) -> impl Iterator<Item = usize> {
        let index = |step: &Step| if let Step::Feature(index) = *step { Some(index) } else { None };
        self.steps().iter().filter_map(index)
    }

    /// The index of each weight, as often as it occurs.
    pub fn weights(&self) -> impl Iterator<Item = usize> {
        let index = |step: &Step| if let Step::Weight(index) = *step { Some(index) } else { None };
        self.steps().iter().filter_map(index)
    }

    /// The value; NaN if a feature or a weight is missing.
    pub fn value(&self, features: &[f64], weights: &[f64]) -> f64 {
        self.constant().unwrap_or_else(|| self.values(features, weights)[self.len() - 1])
    }

    /// Adds `factor` times the derivative by each weight to `gradient`. Where there is no finite
    /// derivative, as for `sqrt(w[0] * x[0])` at `x[0] = 0`, nothing is added.
    pub fn add_gradient(
        &self,
        features: &[f64],
        weights: &[f64],
        factor: f64,
        gradient: &mut [f64],
    ) {
        if self.weights().next().is_none() {
            return;
        }
        let values = self.values(features, weights);
        let mut slopes = vec![factor; values.len()];
        for (at, step) in self.steps().iter().enumerate().rev() {
            let slope = slopes[at];
            match *step {
                Step::Weight(index) if slope.is_finite() && index < gradient.len() => {
                    gradient[index] += slope;
                }
                Step::Function(function) => slopes[at - 1] = slope * function.slope(values[at - 1]),
                Step::Operator(operator, length) => {
                    let (left, right) = (at - 1 - length, at - 1);
                    [slopes[left], slopes[right]] =
                        operator.slopes(values[left], values[right]).map(|own| slope * own);
                }
                _ => {}
            }
        }
    }

    /// The number of steps; 0 for a constant.
    pub(crate) fn len(&self) -> usize {
        self.steps().len()
    }

    /// Whether it is a constant plus multiples of features and weights.
    pub(crate) fn is_affine(&self) -> bool {
        // Constant parts are folded, so each is one number.
        let is_number = |at: usize| matches!(self.steps()[at], Step::Number(_));
        self.steps().iter().enumerate().all(|(at, step)| match *step {
            Step::Function(function) => function == Function::Negate,
            Step::Operator(Operator::Multiply, length) => {
                is_number(at - 1) || is_number(at - 1 - length)
            }
            Step::Operator(Operator::Divide, _) => is_number(at - 1),
            Step::Operator(Operator::Power, _) => false,
            _ => true,
        })
    }

    /// Every number that is written in it.
    pub(crate) fn numbers(&self) -> impl Iterator<Item = f64> {
        let number = |step: &Step| if let Step::Number(value) = *step { Some(value) } else { None };
        self.steps().iter().filter_map(number).chain(self.constant())
    }

    #[inline]
    pub(crate) fn apply(self, function: Function) -> Self {
        match self.0 {
            Form::Constant(value) => function.at(value).into(),
            Form::Steps(mut steps) => {
                steps.push(Step::Function(function));
                Self(Form::Steps(steps))
            }
        }
    }

    #[inline]
    pub(crate) fn join(self, operator: Operator, right: Self) -> Self {
        if let Some((left, right)) = self.constant().zip(right.constant()) {
            return operator.at(left, right).into();
        }
        let (mut steps, right) = (self.into_steps(), right.into_steps());
        steps.extend(right.iter().copied().chain([Step::Operator(operator, right.len())]));
        Self(Form::Steps(steps))
    }

    fn steps(&self) -> &[Step] {
        match &self.0 {
            Form::Constant(_) => &[],
            Form::Steps(steps) => steps,
        }
    }

    fn into_steps(self) -> Vec<Step> {
        match self.0 {
            Form::Constant(value) => vec![Step::Number(value)],
            Form::Steps(steps) => steps,
        }
    }

    /// The result of each step.
    fn values(&self, features: &[f64], weights: &[f64]) -> Vec<f64> {
        let mut values = Vec::with_capacity(self.len());
        for (at, step) in self.steps().iter().enumerate() {
            values.push(match *step {
                Step::Number(value) => value,
                Step::Feature(index) => *features.get(index).unwrap_or(&f64::NAN),
                Step::Weight(index) => *weights.get(index).unwrap_or(&f64::NAN),
                Step::Function(function) => function.at(values[at - 1]),
                Step::Operator(operator, length) => {
                    operator.at(values[at - 1 - length], values[at - 1])
                }
            });
        }
        values
    }
}

impl From<f64> for Expression {
    fn from(value: f64) -> Self {
        Self(Form::Constant(value))
    }
}

impl Neg for Expression {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Function::Negate)
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident $operator:ident),*) => {$(
        impl<T: Into<Expression>> $trait<T> for Expression {
            type Output = Self;
            fn $method(self, right: T) -> Self {
                self.join(Operator::$operator, right.into())
            }
        }
        impl $trait<Expression> for f64 {
            type Output = Expression;
            fn $method(self, right: Expression) -> Expression {
                Expression::from(self).join(Operator::$operator, right)
            }
        }
    )*};
}

arithmetic!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide);

/// Text that parses back to an equal expression.
impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The text of each operand, and how tightly it binds.
        let mut stack: Vec<(String, u8)> = Vec::new();
        for step in self.clone().into_steps() {
            let mut operand = |least: u8| {
                let (text, binding) = stack.pop().expect("an operator follows its operands");
                if binding < least { format!("({text})") } else { text }
            };
            let entry = match step {
                Step::Number(value) if value.is_sign_negative() => {
                    (format!("{value:?}"), SIGN_BINDING)
                }
                Step::Number(value) => (format!("{value:?}"), ATOM_BINDING),
                Step::Feature(index) => (format!("x[{index}]"), ATOM_BINDING),
                Step::Weight(index) => (format!("w[{index}]"), ATOM_BINDING),
                Step::Function(Function::Negate) => {
                    (format!("-{}", operand(SIGN_BINDING)), SIGN_BINDING)
                }
                Step::Function(function) => {
                    (format!("{}({})", function.name(), operand(0)), ATOM_BINDING)
                }
                Step::Operator(operator, _) => {
                    let (binding, of_right) = operator.binding();
                    let right = operand(of_right);
                    let left = operand(binding + u8::from(operator == Operator::Power));
                    (left + operator.symbol() + &right, binding)
                }
            };
            stack.push(entry);
        }
        formatter.write_str(&stack[0].0)
    }
}
