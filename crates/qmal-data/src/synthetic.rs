//! A made-up table with the habits of Android malware data.

use ndarray::Array2;
use qmal_core::{Context, Dataset, Period, Seed, ensure};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::Result;

const PERMISSIONS: [&str; 20] = [
    "SEND_SMS",
    "READ_SMS",
    "RECEIVE_SMS",
    "READ_PHONE_STATE",
    "READ_CONTACTS",
    "READ_CALL_LOG",
    "CALL_PHONE",
    "RECEIVE_BOOT_COMPLETED",
    "INSTALL_PACKAGES",
    "SYSTEM_ALERT_WINDOW",
    "BIND_DEVICE_ADMIN",
    "GET_TASKS",
    "GET_ACCOUNTS",
    "RECORD_AUDIO",
    "CAMERA",
    "ACCESS_FINE_LOCATION",
    "WRITE_SETTINGS",
    "WAKE_LOCK",
    "VIBRATE",
    "INTERNET",
];
/// Log-normal counts: the name, and the mean logarithm for benign apps and for malware.
const COUNTS: [(&str, [f64; 2]); 4] = [
    ("activities", [2.4, 1.9]),
    ("services", [0.8, 1.2]),
    ("urls", [2.0, 2.0]),
    ("size_kb", [8.0, 7.4]),
];
const WIDTH: usize = PERMISSIONS.len() + COUNTS.len();
const FAMILIES_IN_A_CLASS: usize = 4;
/// The chance that a family asks for a permission, and that an app departs from its family in one.
const USUAL_PERMISSION: f64 = 0.35;
const DEPARTURE: f64 = 0.08;
/// The share of rows that repeat an earlier app of their class and month.
const REPACKAGED: f64 = 0.15;
const FIRST_YEAR: i16 = 2020;
const MOST_MONTHS: usize = 1_200;

/// A seeded, synthetic table for demonstrations and tests. No row describes a real app.
///
/// It has 20 permissions (0/1), which follow one of four families in each class, and four
/// heavy-tailed counts. Some rows are duplicates and some labels wrong, so that a good model is right
/// about 95% of the time. The classes are `benign` and `malware`.
///
/// ```
/// use qmal_core::Context;
/// use qmal_data::Synthetic;
///
/// let data = Synthetic { rows: 500, months: Some(24), ..Synthetic::default() }.generate(&Context::default())?;
/// assert_eq!((data.nrows(), data.ncols()), (500, 24));
/// assert_eq!(data.times().unwrap()[499].to_string(), "2021-12");
/// # Ok::<(), qmal_data::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Synthetic {
    /// The number of rows. Default 2,000.
    pub rows: usize,
    /// The expected share of malware. Default 0.35.
    pub malware_share: f64,
    /// The share of rows whose label is drawn with no regard to their features. Default 0.08.
    pub label_noise: f64,
    /// Spreads the rows evenly over this many months from January 2020. Default none: no times.
    pub months: Option<usize>,
    /// With `months`, the share of its permissions that a malware family has copied from a benign one
    /// by the end. Default 0.5.
    pub drift: f64,
}

impl Default for Synthetic {
    fn default() -> Self {
        Self { rows: 2_000, malware_share: 0.35, label_noise: 0.08, months: None, drift: 0.5 }
    }
}

impl Synthetic {
    /// Draws the table from the context's seed.
    pub fn generate(&self, context: &Context) -> Result<Dataset> {
        self.check()?;
        context
            .budget()
            .require("the synthetic table", self.rows as u128 * (8 * WIDTH as u128 + 128))?;
        let seed = context.seed().child("synthetic table");
        let (families, mut rng) = (Families::draw(seed.child("families")), seed.rng());
        let months = self.months.unwrap_or(1);
        let month_of = |row: usize| row * months / self.rows;

        let (mut apps, mut labels) = (Vec::<[f64; WIDTH]>::new(), Vec::new());
        let mut earlier = [Vec::new(), Vec::new()];
        for row in 0..self.rows {
            if row > 0 && month_of(row) != month_of(row - 1) {
                earlier.iter_mut().for_each(Vec::clear);
            }
            let class = usize::from(rng.random_bool(self.malware_share));
            let originals = &mut earlier[class];
            if !originals.is_empty() && rng.random_bool(REPACKAGED) {
                apps.push(apps[originals[rng.random_range(0..originals.len())]]);
            } else {
                let is_noise = rng.random_bool(self.label_noise);
                let looks =
                    if is_noise { usize::from(rng.random_bool(self.malware_share)) } else { class };
                apps.push(families.app(
                    looks,
                    self.drift * month_of(row) as f64 / months as f64,
                    &mut rng,
                ));
                originals.push(row);
            }
            labels.push(["benign", "malware"][class]);
        }

        let names = PERMISSIONS.into_iter().chain(COUNTS.map(|(name, _)| name));
        let dataset = Dataset::labelled(Array2::from(apps), labels)?.with_columns(names)?;
        if self.months.is_none() {
            return Ok(dataset);
        }
        let period =
            |month: usize| Period::month(FIRST_YEAR + (month / 12) as i16, (month % 12) as i8 + 1);
        let times: qmal_core::Result<Vec<_>> = (0..self.rows).map(month_of).map(period).collect();
        Ok(dataset.with_times(times?)?)
    }

    fn check(&self) -> qmal_core::Result<()> {
        ensure::at_least("rows", self.rows, 1)?;
        let shares = [
            ("malware_share", self.malware_share),
            ("label_noise", self.label_noise),
            ("drift", self.drift),
        ];
        if let Some((name, share)) =
            shares.into_iter().find(|(_, share)| !(0.0..=1.0).contains(share))
        {
            return Err(qmal_core::Error::parameter(name, share, "from 0 to 1"));
        }
        match self.months {
            Some(months) if !(1..=MOST_MONTHS).contains(&months) => {
                Err(qmal_core::Error::parameter(
                    "months",
                    months,
                    format_args!("from 1 to {MOST_MONTHS}"),
                ))
            }
            _ => Ok(()),
        }
    }
}

/// For each class and family, each permission's habit.
struct Families([[[PermissionUse; PERMISSIONS.len()]; FAMILIES_IN_A_CLASS]; 2]);

struct PermissionUse {
    asks: bool,
    /// The drift at which a malware family takes this habit from its benign counterpart.
    lasts_until: f64,
}

impl Families {
    fn draw(seed: Seed) -> Self {
        use std::array::from_fn;
        let mut rng = seed.rng();
        let mut habit =
            || PermissionUse { asks: rng.random_bool(USUAL_PERMISSION), lasts_until: rng.random() };
        Self(from_fn(|_| from_fn(|_| from_fn(|_| habit()))))
    }

    fn app(&self, class: usize, drift: f64, rng: &mut impl Rng) -> [f64; WIDTH] {
        let family = rng.random_range(0..FAMILIES_IN_A_CLASS);
        let mut app = [0.0; WIDTH];
        let (permissions, counts) = app.split_at_mut(PERMISSIONS.len());
        for (value, (own, benign)) in
            permissions.iter_mut().zip(self.0[class][family].iter().zip(&self.0[0][family]))
        {
            let habit = if drift > own.lasts_until { benign } else { own };
            *value = f64::from(habit.asks != rng.random_bool(DEPARTURE));
        }
        for (value, (_, means)) in counts.iter_mut().zip(COUNTS) {
            *value = (means[class] + rng.sample::<f64, _>(StandardNormal)).exp().floor();
        }
        app
    }
}
