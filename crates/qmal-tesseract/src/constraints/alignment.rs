//! C2: whether malware and goodware come from the same times.

use std::collections::{BTreeMap, HashSet};

use jiff::SignedDuration;
use qmal_core::{Dataset, Period};

use crate::thinning::by_class;

/// Rows of two classes are from the same window if they are at most a month apart.
const SAME_WINDOW: SignedDuration = SignedDuration::from_hours(31 * 24);
/// The total variation distance up to which two spreads over the months count as alike. A share of
/// malware that climbs from 5% to 20% over the window stays below it.
const TOLERATED_DISTANCE: f64 = 0.2;
/// The most that classes of one spread fail by chance.
const CHANCE: f64 = 1e-3;

/// How many of `rows` break C2 and how, if any do.
pub(super) fn misaligned(
    data: &Dataset,
    times: &[Period],
    rows: &[usize],
) -> Option<(usize, String)> {
    let classes = by_class(data, rows);
    let sorted_times = |rows: &[usize]| {
        let mut times: Vec<_> = rows.iter().map(|&row| times[row]).collect();
        times.sort_unstable();
        times
    };
    without_neighbours(&classes.each_ref().map(|rows| sorted_times(rows))).or_else(|| {
        // The rows of one sample are one piece of evidence.
        let samples = classes.map(|mut rows| {
            let mut counted = HashSet::new();
            rows.retain(|&row| data.ids().is_none_or(|ids| counted.insert(ids[row])));
            sorted_times(&rows)
        });
        spread_differently(&samples)
    })
}

/// The rows that have none of the other class within a month.
fn without_neighbours([malware, goodware]: &[Vec<Period>; 2]) -> Option<(usize, String)> {
    let (lone_malware, lone_goodware) = (alone(malware, goodware), alone(goodware, malware));
    (lone_malware + lone_goodware > 0).then(|| {
        let detail = format!(
            "{lone_malware} of {} malware and {lone_goodware} of {} goodware rows have none of the other class within a month",
            malware.len(),
            goodware.len()
        );
        (lone_malware + lone_goodware, detail)
    })
}

/// The malware that would have to move to other months for the classes to be spread alike, if that
/// is more than the tolerance and chance allow.
///
/// If both classes are drawn from the shares `p`, the distance between `n` and `m` rows is on average
/// at most `sum of sqrt(p (1 - p) h) / 2`, with `h = 1/n + 1/m`. By McDiarmid's inequality it passes
/// that by `sqrt(h ln(1 / CHANCE) / 2)` with probability `CHANCE` at most, however few the rows.
fn spread_differently(classes: &[Vec<Period>; 2]) -> Option<(usize, String)> {
    let all = || classes.iter().flatten();
    let (start, end) = (all().map(|time| time.start()).min()?, all().map(|time| time.end()).max()?);
    if start.duration_until(end) <= SAME_WINDOW {
        return None;
    }
    // A year in which some row has no month cannot be divided.
    let is_year = |time: &&Period| time.start().duration_until(time.end()) > SAME_WINDOW;
    let whole_years: HashSet<_> = all().filter(is_year).map(|time| time.start().year()).collect();
    let mut counts = BTreeMap::<_, [f64; 2]>::new();
    for (class, times) in classes.iter().enumerate() {
        for start in times.iter().map(|time| time.start()) {
            let month = (!whole_years.contains(&start.year())).then(|| start.month());
            counts.entry((start.year(), month)).or_default()[class] += 1.0;
        }
    }

    let [malware, goodware] = classes.each_ref().map(|times| times.len() as f64);
    let root_variances = counts.values().map(|[ours, theirs]| {
        let share = (ours + theirs) / (malware + goodware);
        (share * (1.0 - share)).sqrt()
    });
    let by_chance = (root_variances.sum::<f64>() / 2.0 + (-CHANCE.ln() / 2.0).sqrt())
        * (1.0 / malware + 1.0 / goodware).sqrt();
    let shares =
        counts.iter().map(|(&when, [ours, theirs])| (when, ours / malware, theirs / goodware));
    let excess: Vec<_> = shares.filter(|(_, ours, theirs)| ours > theirs).collect();
    let distance: f64 = excess.iter().map(|(_, ours, theirs)| ours - theirs).sum();
    let &((year, month), ours, theirs) =
        excess.iter().max_by(|left, right| (left.1 - left.2).total_cmp(&(right.1 - right.2)))?;
    (distance > by_chance.max(TOLERATED_DISTANCE)).then(|| {
        let when = month.map_or(year.to_string(), |month| format!("{year}-{month:02}"));
        let [moved, ours, theirs] = [distance, ours, theirs].map(|share| 100.0 * share);
        let detail = format!(
            "the classes' spreads over the months differ by {moved:.0}%; {when} has {ours:.0}% of the malware and {theirs:.0}% of the goodware"
        );
        ((distance * malware).round() as usize, detail)
    })
}

/// How many of `times` have none of `others` within [`SAME_WINDOW`]; both are sorted.
fn alone(times: &[Period], others: &[Period]) -> usize {
    let mut others = others.iter().peekable();
    let mut latest_end = None;
    let is_alone = |time: &&Period| {
        while let Some(other) = others.next_if(|other| other.start() <= time.start()) {
            latest_end = latest_end.max(Some(other.end()));
        }
        let before = latest_end.map(|end| end.duration_until(time.start()));
        let after = others.peek().map(|other| time.end().duration_until(other.start()));
        // Gaps run from an end to a start, so neighbouring months are 0 apart and are near.
        let precision = time.start().duration_until(time.end()).min(SAME_WINDOW);
        let near = |gap: SignedDuration| gap <= SAME_WINDOW - precision;
        !before.is_some_and(near) && !after.is_some_and(near)
    };
    times.iter().filter(is_alone).count()
}
