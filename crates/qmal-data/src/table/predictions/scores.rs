//! Another program's scores as shares from 0 to 1, in their own order.

use ndarray::Array2;
use qmal_core::metrics::roc_auc;
use qmal_core::{Classes, Context, Predictions};

use crate::names::prediction_columns::CLASS_SCORE;
use crate::table::cells::Cells;
use crate::{Error, Result};

/// A score is that of one class if it ranks that class's predictions first with this ROC-AUC.
const DECIDES_THE_LABEL: f64 = 0.99;

/// What a file's scores turned out to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    None,
    EachClass,
    Malware,
    /// Taken as that, for want of any sign.
    PerhapsMalware,
    Goodware,
    /// Of two classes, the probability of the predicted one.
    Confidence,
    /// Of more, which leaves the other classes' scores open.
    ConfidenceAmongMany,
}

impl Meaning {
    pub(super) fn ranks_every_class(self) -> bool {
        !matches!(self, Self::None | Self::ConfidenceAmongMany)
    }

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::EachClass => "one for each class",
            Self::Malware => "higher for malware",
            Self::PerhapsMalware => "higher for malware, but the predicted labels differ from them",
            Self::Goodware => "higher for goodware, as the predicted labels show",
            Self::Confidence | Self::ConfidenceAmongMany => "the confidence in the predicted label",
        }
    }
}

/// The `lines x classes` scores, from a `column` of them or from one for each class.
pub(super) fn read(
    cells: &Cells<'_>,
    column: Option<usize>,
    classes: &Classes,
    answers: &[Option<usize>],
    context: &Context,
) -> Result<(Array2<f64>, Meaning)> {
    let shape = (answers.len(), classes.count());
    let bytes = 8 * shape.0 as u128 * shape.1 as u128;
    context.budget().require(format_args!("the scores of {} classes", shape.1), bytes)?;
    let column = column.filter(|&column| cells.counts[column].missing < cells.rows());
    let given = column.map(|column| numbers(cells, column, answers)).transpose()?;

    if let Some(each) = of_each_class(cells, classes, answers)? {
        let repeats = |given: &Vec<f64>| {
            let answered = || (0..shape.0).filter(|&at| answers[at].is_some());
            answered().all(|at| given[at] == each[[at, 1]])
                || answered()
                    .all(|at| answers[at].is_some_and(|class| given[at] == each[[at, class]]))
        };
        if given.as_ref().is_none_or(repeats) {
            let checked = Predictions::from_scores(each).checked(shape.0, shape.1)?;
            return Ok((checked.scores().to_owned(), Meaning::EachClass));
        }
    }
    let meaning = match &given {
        None => Meaning::None,
        Some(given) if shape.1 == 2 => meaning_of_two(given, answers),
        Some(_) => Meaning::ConfidenceAmongMany,
    };
    let shares = given.map_or(vec![1.0; shape.0], as_shares);
    let score = |(at, class): (usize, usize)| {
        let favoured = match meaning {
            Meaning::Malware | Meaning::PerhapsMalware => Some(1),
            Meaning::Goodware => Some(0),
            _ => answers[at],
        };
        match favoured.filter(|_| !shares[at].is_nan()) {
            None => 1.0 / shape.1 as f64,
            Some(favoured) if favoured == class => shares[at],
            Some(_) => (1.0 - shares[at]) / (shape.1 - 1) as f64,
        }
    };
    Ok((Array2::from_shape_fn(shape, score), meaning))
}

/// A column's numbers. Only a line without an answer may lack one.
fn numbers(cells: &Cells<'_>, column: usize, answers: &[Option<usize>]) -> Result<Vec<f64>> {
    let numbers = cells.numbers(column);
    let Some(row) = (0..numbers.len()).find(|&at| numbers[at].is_nan() && answers[at].is_some())
    else {
        return Ok(numbers);
    };
    let cell = cells.cell(row, column, &cells.texts(column)[row]);
    Err(cells.notation.refusal(cell, |cell| Error::UnexpectedCell {
        cell: cell.into(),
        expected: "a finite number, which a score must be".into(),
    }))
}

fn of_each_class(
    cells: &Cells<'_>,
    classes: &Classes,
    answers: &[Option<usize>],
) -> Result<Option<Array2<f64>>> {
    let find = |class| cells.header.find(&format!("{CLASS_SCORE}{class}"));
    let columns: Option<Vec<_>> = classes.names().iter().map(find).collect();
    let Some(columns) = columns.filter(|columns| columns.len() > 1) else { return Ok(None) };
    let mut scores = Array2::zeros((answers.len(), columns.len()));
    for (mut scores, column) in scores.columns_mut().into_iter().zip(columns) {
        let known = numbers(cells, column, answers)?.into_iter();
        scores
            .iter_mut()
            .zip(known)
            .for_each(|(to, from)| *to = if from.is_nan() { 0.0 } else { from });
    }
    Ok(Some(scores))
}

/// A score is that of malware, unless the predicted labels show that it is not.
fn meaning_of_two(scores: &[f64], answers: &[Option<usize>]) -> Meaning {
    let answered =
        || scores.iter().zip(answers).filter_map(|(&score, &said)| Some((score, said? == 1)));
    let is_at_least_half = [0.5..=1.0, 50.0..=100.0]
        .iter()
        .any(|upper_half| answered().all(|(score, _)| upper_half.contains(&score)));
    match roc_auc(answered()) {
        Some(agreement) if agreement <= 1.0 - DECIDES_THE_LABEL => Meaning::Goodware,
        Some(agreement) if agreement < DECIDES_THE_LABEL && is_at_least_half => Meaning::Confidence,
        Some(agreement) if agreement < DECIDES_THE_LABEL => Meaning::PerhapsMalware,
        _ => Meaning::Malware,
    }
}

/// Shares stay, percentages and votes are divided by the largest, and a margin `m` becomes
/// `(1 + m / (1 + |m|)) / 2`. The logistic function would make all large margins tie at 1.
fn as_shares(mut scores: Vec<f64>) -> Vec<f64> {
    let (least, largest) = scores
        .iter()
        .fold((0.0, 1.0), |(least, largest), score| (score.min(least), score.max(largest)));
    for score in &mut scores {
        *score =
            if least < 0.0 { (1.0 + *score / (1.0 + score.abs())) / 2.0 } else { *score / largest };
    }
    scores
}
