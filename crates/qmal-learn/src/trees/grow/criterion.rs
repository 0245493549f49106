//! What is summed over the rows of a node, and how those sums score a split.

/// Rounds values to a common power of two, so that all sums and differences of them are exact.
///
/// Histogram subtraction then leaves no residue, and no result depends on the order of the rows
/// or on how threads share them.
#[derive(Clone, Copy)]
pub(crate) struct Rounding {
    shift: f64,
    step: f64,
}

impl Rounding {
    /// For values whose magnitudes add up to at most `total`.
    pub(crate) fn for_total(total: f64) -> Self {
        const EXPONENT: u64 = f64::INFINITY.to_bits();
        let power = 4.0 * f64::from_bits(total.to_bits() & EXPONENT);
        Self { shift: 1.5 * power, step: power * f64::EPSILON }
    }

    #[inline]
    pub(crate) fn nearest(self, value: f64) -> f64 {
        (value + self.shift) - self.shift
    }

    /// Never 0, so that a set of rows weighs nothing only if it is empty.
    #[inline]
    pub(crate) fn positive(self, value: f64) -> f64 {
        let rounded = self.nearest(value);
        if rounded > self.step { rounded } else { self.step }
    }
}

/// A set of rows, whose score is `square / mass`. A split gains what its sides add to the score.
#[derive(Clone, Copy, Default)]
pub(crate) struct Side {
    pub(super) square: f64,
    pub(super) mass: f64,
    /// The sum that a leaf must have enough of.
    pub(crate) cover: f64,
}

impl Side {
    pub(super) fn score(self) -> f64 {
        self.square / self.mass
    }
}

pub(crate) trait Criterion: Sync {
    /// What one row adds to a histogram cell.
    type Sample: Copy + Send + Sync;
    /// The sum over a set of rows.
    type Sums: Clone + Default + Send + Sync;

    /// The numbers in a cell.
    fn width(&self) -> usize;
    /// A row's sample, times `sign`.
    fn sample(&self, row: u32, sign: f64) -> Self::Sample;
    fn add(&self, sample: Self::Sample, histogram: &mut [f64], cell: usize);
    /// The sums of `rows`, and what is left of `total` without them.
    fn divide(&self, total: &Self::Sums, rows: &[u32]) -> [Self::Sums; 2];
    fn total(&self, rows: &[u32]) -> Self::Sums;
    fn clear(sums: &mut Self::Sums);
    /// Adds a cell to `sums`, and leaves it at zero if it is to be `taken`.
    fn collect(&self, sums: &mut Self::Sums, histogram: &mut [f64], cell: usize, taken: bool);
    /// A part of a node, and the rest of it.
    fn sides(&self, part: &Self::Sums, total: &Self::Sums) -> [Side; 2];
    fn is_pure(&self, total: &Self::Sums) -> bool;

    fn whole(&self, total: &Self::Sums) -> Side {
        self.sides(total, total)[0]
    }
}

/// A gradient and a Hessian per row, with the score G² / (H + λ).
///
/// With ± a row's weight as its gradient, the weight as its Hessian and λ = 0, the gain is twice
/// the decrease in the Gini impurity of two classes.
pub(crate) struct Newton<'a> {
    pub(crate) pairs: &'a [[f64; 2]],
    pub(crate) lambda: f64,
    /// Whether the pairs are signed weights, so that |G| = H marks a node of one class.
    pub(crate) is_gini: bool,
}

impl Criterion for Newton<'_> {
    type Sample = [f64; 2];
    type Sums = [f64; 2];

    #[inline]
    fn width(&self) -> usize {
        2
    }

    #[inline]
    fn sample(&self, row: u32, sign: f64) -> [f64; 2] {
        self.pairs[row as usize].map(|value| value * sign)
    }

    #[inline]
    fn add(&self, sample: [f64; 2], histogram: &mut [f64], cell: usize) {
        let cell = &mut histogram.as_chunks_mut().0[cell];
        *cell = plus(*cell, sample);
    }

    fn divide(&self, total: &[f64; 2], rows: &[u32]) -> [[f64; 2]; 2] {
        let part = self.total(rows);
        [part, [total[0] - part[0], total[1] - part[1]]]
    }

    fn total(&self, rows: &[u32]) -> [f64; 2] {
        rows.iter().map(|&row| self.pairs[row as usize]).fold([0.0; 2], plus)
    }

    #[inline]
    fn clear(sums: &mut [f64; 2]) {
        *sums = [0.0; 2];
    }

    #[inline]
    fn collect(&self, sums: &mut [f64; 2], histogram: &mut [f64], cell: usize, taken: bool) {
        let cell = &mut histogram.as_chunks_mut().0[cell];
        *sums = plus(*sums, if taken { std::mem::take(cell) } else { *cell });
    }

    #[inline]
    fn sides(&self, &[g, h]: &[f64; 2], total: &[f64; 2]) -> [Side; 2] {
        let side = |g: f64, h: f64| Side { square: g * g, mass: h + self.lambda, cover: h };
        [side(g, h), side(total[0] - g, total[1] - h)]
    }

    fn is_pure(&self, &[g, h]: &[f64; 2]) -> bool {
        self.is_gini && g.abs() == h
    }
}

#[inline]
pub(super) fn plus(left: [f64; 2], right: [f64; 2]) -> [f64; 2] {
    [left[0] + right[0], left[1] + right[1]]
}

/// A weight per class, with the score Σ wₖ² / W, whose gain is the decrease in Gini impurity.
pub(crate) struct Gini<'a> {
    pub(crate) labels: &'a [usize],
    pub(crate) weights: &'a [f64],
    pub(crate) class_count: usize,
}

impl Gini<'_> {
    fn class_weights(&self, rows: &[u32]) -> Vec<f64> {
        let mut cell = vec![0.0; self.class_count];
        rows.iter().for_each(|&row| self.add(self.sample(row, 1.0), &mut cell, 0));
        cell
    }
}

fn present(weights: impl Iterator<Item = (usize, f64)>) -> Vec<(usize, f64)> {
    weights.filter(|&(_, weight)| weight > 0.0).collect()
}

impl Criterion for Gini<'_> {
    type Sample = (usize, f64);
    /// Only the classes that a node has: deep in a tree they are few.
    type Sums = Vec<(usize, f64)>;

    #[inline]
    fn width(&self) -> usize {
        self.class_count
    }

    #[inline]
    fn sample(&self, row: u32, sign: f64) -> (usize, f64) {
        (self.labels[row as usize], self.weights[row as usize] * sign)
    }

    #[inline]
    fn add(&self, (class, weight): (usize, f64), histogram: &mut [f64], cell: usize) {
        histogram[cell * self.class_count + class] += weight;
    }

    fn divide(&self, total: &Self::Sums, rows: &[u32]) -> [Self::Sums; 2] {
        let part = self.class_weights(rows);
        [
            present(total.iter().map(|&(class, _)| (class, part[class]))),
            present(total.iter().map(|&(class, weight)| (class, weight - part[class]))),
        ]
    }

    fn total(&self, rows: &[u32]) -> Self::Sums {
        present(self.class_weights(rows).into_iter().enumerate())
    }

    #[inline]
    fn clear(sums: &mut Self::Sums) {
        sums.iter_mut().for_each(|(_, weight)| *weight = 0.0);
    }

    #[inline]
    fn collect(&self, sums: &mut Self::Sums, histogram: &mut [f64], cell: usize, taken: bool) {
        let cell = &mut histogram[cell * self.class_count..];
        for (class, weight) in sums {
            *weight += if taken { std::mem::take(&mut cell[*class]) } else { cell[*class] };
        }
    }

    #[inline]
    fn sides(&self, part: &Self::Sums, total: &Self::Sums) -> [Side; 2] {
        let (mut squares, mut masses) = ([0.0; 2], [0.0; 2]);
        for (&(_, part), &(_, total)) in part.iter().zip(total) {
            let weights = [part, total - part];
            squares = plus(squares, weights.map(|weight| weight * weight));
            masses = plus(masses, weights);
        }
        [0, 1].map(|side| Side { square: squares[side], mass: masses[side], cover: masses[side] })
    }

    fn is_pure(&self, total: &Self::Sums) -> bool {
        total.len() < 2
    }
}
