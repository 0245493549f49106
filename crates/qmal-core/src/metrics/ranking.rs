//! Figures that judge the order of scores, at every threshold at once.

/// The chance that a positive row outscores a negative one, a tie counting half.
///
/// It takes `(score, is_positive)` pairs and costs a sort. One class alone has no ROC-AUC.
///
/// ```
/// let rows = [(0.9, true), (0.5, false), (0.5, true), (0.1, false)];
/// assert_eq!(qmal_core::metrics::roc_auc(rows), Some(0.875));
/// ```
pub fn roc_auc(rows: impl IntoIterator<Item = (f64, bool)>) -> Option<f64> {
    let (mut positives, mut negatives, mut area) = (0.0, 0.0, 0.0);
    for tie in ties_from_the_top(rows) {
        area += tie.negatives * (positives + tie.positives / 2.0);
        positives += tie.positives;
        negatives += tie.negatives;
    }
    (positives > 0.0 && negatives > 0.0).then(|| area / (positives * negatives))
}

/// The `(false positive rate, true positive rate)` at every threshold, from (0, 0) to (1, 1).
///
/// Rows that tie make one step, which may be diagonal. One class alone has no points.
///
/// ```
/// let curve = qmal_core::metrics::roc_curve([(0.9, true), (0.5, false), (0.5, true)]);
/// assert_eq!(curve, [(0.0, 0.0), (0.0, 0.5), (1.0, 1.0)]);
/// ```
pub fn roc_curve(rows: impl IntoIterator<Item = (f64, bool)>) -> Vec<(f64, f64)> {
    let (mut negatives, mut positives, mut counts) = (0.0, 0.0, vec![(0.0, 0.0)]);
    for tie in ties_from_the_top(rows) {
        (negatives, positives) = (negatives + tie.negatives, positives + tie.positives);
        counts.push((negatives, positives));
    }
    counts.retain(|_| positives > 0.0 && negatives > 0.0);
    counts.into_iter().map(|(alarms, caught)| (alarms / negatives, caught / positives)).collect()
}

/// The highest recall at a threshold whose false positive rate is at most `fpr`, without
/// interpolation.
///
/// It takes `(score, is_positive)` pairs and costs a sort. There is none without a positive row, or
/// if a single false positive would already pass `fpr`.
///
/// ```
/// use qmal_core::metrics::recall_at_fpr;
///
/// let rows = [(0.9, true), (0.8, false), (0.7, true), (0.6, false), (0.5, true), (0.4, true)];
/// assert_eq!([0.5, 0.1].map(|fpr| recall_at_fpr(rows, fpr)), [Some(0.5), None]);
/// ```
pub fn recall_at_fpr(rows: impl IntoIterator<Item = (f64, bool)>, fpr: f64) -> Option<f64> {
    let ties = ties_from_the_top(rows);
    let total = |of: fn(&Tie) -> f64| ties.iter().map(of).sum::<f64>();
    let (positives, allowed) =
        (total(|tie| tie.positives), fpr * total(|tie| tie.negatives) + 1e-9);
    let mut alarms = 0.0;
    let within = ties.iter().take_while(|tie| {
        alarms += tie.negatives;
        alarms <= allowed
    });
    let caught = within.fold(0.0, |caught, tie| caught + tie.positives);
    (positives > 0.0 && allowed >= 1.0).then(|| caught / positives)
}

/// The sum, over thresholds, of precision times the step in recall, without interpolation.
///
/// It takes `(score, is_positive)` pairs and costs a sort. Without a positive row there is none.
///
/// ```
/// assert_eq!(qmal_core::metrics::average_precision([(0.9, false), (0.5, true)]), Some(0.5));
/// ```
pub fn average_precision(rows: impl IntoIterator<Item = (f64, bool)>) -> Option<f64> {
    let (mut positives, mut flagged, mut sum) = (0.0, 0.0, 0.0);
    for tie in ties_from_the_top(rows) {
        positives += tie.positives;
        flagged += tie.positives + tie.negatives;
        sum += tie.positives * positives / flagged;
    }
    (positives > 0.0).then(|| sum / positives)
}

/// The rows that share one score.
struct Tie {
    positives: f64,
    negatives: f64,
}

fn ties_from_the_top(rows: impl IntoIterator<Item = (f64, bool)>) -> Vec<Tie> {
    let mut rows: Vec<_> = rows.into_iter().collect();
    rows.sort_unstable_by(|left, right| right.0.total_cmp(&left.0));
    let tie = |rows: &[(f64, bool)]| {
        let positives = rows.iter().filter(|row| row.1).count();
        Tie { positives: positives as f64, negatives: (rows.len() - positives) as f64 }
    };
    rows.chunk_by(|left, right| left.0 == right.0).map(tie).collect()
}
