//! Oversampling by interpolation.

use ndarray::Array2;
use qmal_core::{Context, Dataset, Resampled, Resampler, Result, ensure};
use qmal_learn::neighbours::Neighbours;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::interpolate::{Bits, with_new_rows};
use super::rows::{Class, ClassRows, lowered};

/// SMOTE (Chawla et al., 2002). Each new row is `x + u (y - x)`, for a random row `x` of the class,
/// one of its k nearest `y` in that class, and one uniform `u` for all columns.
///
/// New rows come after the old. It costs a neighbour search within each class that grows.
///
/// ```
/// use ndarray::array;
/// use qmal_core::{Context, Dataset, Resampler};
/// use qmal_features::Smote;
///
/// let data = Dataset::labelled(array![[0.0], [1.0], [2.0], [8.0], [9.0]], [0, 0, 0, 1, 1])?;
/// let resampled = Smote::default().resample(&data, &Context::default())?;
/// assert!((8.0..=9.0).contains(&resampled.data.features().row(5).get(0)));
/// assert_eq!(resampled.stages[0].notes, ["k lowered from 5 to 1, as `1` has 2 rows"]);
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Smote {
    /// Each class is raised to this share of the largest; 1 by default.
    pub ratio: f64,
    /// The number of neighbours, which a small class lowers; 5 by default.
    pub k: usize,
    /// What becomes of 0/1 columns.
    pub bits: Bits,
}

/// ADASYN (He et al., 2008): [`Smote`] in which a row's share of the new rows follows the number of
/// other classes' rows among its k nearest. If no row of a class has any, the shares are equal.
///
/// It costs a second search, among all rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Adasyn {
    /// The ratio, k and the rule for 0/1 columns.
    pub smote: Smote,
    /// Whether each share is rounded alone, as in imbalanced-learn, so that the total can miss.
    /// By default the largest remainders round up, and the total is exact.
    pub rounded_total: bool,
}

impl Default for Smote {
    fn default() -> Self {
        Self { ratio: 1.0, k: 5, bits: Bits::default() }
    }
}

impl Smote {
    /// Oversamples the classes. `origins` draws the position, within its class, of each new row's
    /// parent.
    fn grow(
        &self,
        name: &str,
        by_class: &ClassRows<'_>,
        origins: Vec<(&Class<'_>, Vec<usize>)>,
        mut notes: Vec<String>,
        context: &Context,
    ) -> Result<Resampled> {
        ensure::at_least("the number of neighbours", self.k, 1)?;
        let mut rng = context.seed().child("partners").rng();
        let mut pairs = Vec::new();
        for (class, origins) in origins {
            let partners = self.partners(by_class.data, class, &mut notes, context)?;
            pairs.extend(origins.into_iter().map(|member| {
                let partner = partners[[member, rng.random_range(0..partners.ncols())]];
                [class.rows[member], class.rows[partner]]
            }));
        }
        let data = with_new_rows(by_class, &pairs, self.bits, context.seed().child("steps"))?;
        Ok(Resampled::new(name, data, notes))
    }

    /// Each row's nearest neighbours within its class.
    fn partners(
        &self,
        data: &Dataset,
        Class { name, rows, .. }: &Class<'_>,
        notes: &mut Vec<String>,
        context: &Context,
    ) -> Result<Array2<usize>> {
        if rows.len() == 1 {
            notes.push(format!("`{name}` has 1 row, which is copied"));
            return Ok(Array2::zeros((1, 1)));
        }
        let k = lowered(self.k, rows.len(), &format!("`{name}`"), notes)?;
        let (members, context) = &data.features().select_rows_within(rows, context)?;
        let index = Neighbours::new(members, context)?;
        let found = index.nearest_others(&Vec::from_iter(0..rows.len()), k, context)?;
        Ok(found.map(|neighbour| neighbour.row))
    }
}

impl Resampler for Smote {
    fn resample(&self, data: &Dataset, context: &Context) -> Result<Resampled> {
        let data = &data.clone().widened(context.budget())?;
        let (by_class, mut rng) =
            (ClassRows::of_complete(data)?, context.seed().child("origins").rng());
        let origins = by_class.lacking(self.ratio, context)?.into_iter().map(|(class, lacking)| {
            (class, (0..lacking).map(|_| rng.random_range(0..class.rows.len())).collect())
        });
        self.grow("smote", &by_class, origins.collect(), Vec::new(), context)
    }
}

impl Resampler for Adasyn {
    fn resample(&self, data: &Dataset, context: &Context) -> Result<Resampled> {
        let data = &data.clone().widened(context.budget())?;
        let (by_class, mut notes) = (ClassRows::of_complete(data)?, Vec::new());
        let lacking = by_class.lacking(self.smote.ratio, context)?;
        let rows: Vec<_> = lacking.iter().flat_map(|(class, _)| &class.rows).copied().collect();
        let near = by_class.neighbourhoods(&rows, self.smote.k, &mut notes, context)?;
        let mut origins = Vec::new();
        for (class, lacking) in lacking {
            let is_foreign = |other: &&usize| data.labels()[**other] != Some(class.number);
            let mut foreign: Vec<_> = class
                .rows
                .iter()
                .map(|&row| near.of(row).iter().filter(is_foreign).count())
                .collect();
            if foreign.iter().all(|&count| count == 0) {
                let name = class.name;
                notes.push(format!("no row of `{name}` is near another class, so all count alike"));
                foreign.fill(1);
            }
            let shares = self.allocate(&foreign, lacking, context).into_iter().enumerate();
            let members = shares.flat_map(|(member, share)| std::iter::repeat_n(member, share));
            origins.push((class, members.collect()));
        }
        self.smote.grow("adasyn", &by_class, origins, notes, context)
    }
}

impl Adasyn {
    /// Shares out `total` in proportion to `claims`.
    fn allocate(&self, claims: &[usize], total: usize, context: &Context) -> Vec<usize> {
        let sum: usize = claims.iter().sum();
        if self.rounded_total {
            let share = |&claim| (claim as f64 / sum as f64 * total as f64).round_ties_even();
            return claims.iter().map(|claim| share(claim) as usize).collect();
        }
        let mut shares: Vec<_> = claims.iter().map(|claim| claim * total / sum).collect();
        // Remainders take few values, so the table's order would otherwise decide among many rows.
        let mut rng = context.seed().child("remainders").rng();
        let keyed = |(at, claim)| (std::cmp::Reverse(claim * total % sum), rng.random::<u32>(), at);
        let mut order: Vec<_> = claims.iter().enumerate().map(keyed).collect();
        order.sort_unstable();
        let left = total - shares.iter().sum::<usize>();
        order[..left].iter().for_each(|&(.., at)| shares[at] += 1);
        shares
    }
}
