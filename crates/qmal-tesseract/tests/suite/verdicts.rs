//! What an evaluation concludes: of random fits, of one answer, and of users' own scores.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ndarray::Array2;
use qmal_core::split::Split;
use qmal_core::{Classifier, Context, Dataset, Features, Model, Predictions, Result, Seed};
use qmal_tesseract::{
    Budget, Comparison, Evaluation, Evaluator, Holdout, Labelling, OneAnswerFinding, Protocol,
    Rejection, Summary, Timeline, Updates, Winner,
};
use rand::RngExt;

use crate::memoriser::Memoriser;
use crate::timeline::{after_one_month, monthly};

type Predict = Box<dyn Fn(&[usize]) -> Predictions + Send + Sync>;
type Fit = dyn Fn(usize, &Context) -> Predict + Send + Sync;

/// A classifier of the keys of [`monthly`]. Its closure gets the number of earlier fits.
#[derive(Clone)]
struct Custom {
    fit: Arc<Fit>,
    fits: Arc<AtomicUsize>,
    is_fixed_by_seed: bool,
}

struct Fitted(Predict);

impl Custom {
    fn new(fit: impl Fn(usize, &Context) -> Predict + Send + Sync + 'static) -> Self {
        Self { fit: Arc::new(fit), fits: Arc::default(), is_fixed_by_seed: false }
    }

    fn fits(&self) -> usize {
        self.fits.load(Ordering::Relaxed)
    }
}

impl Classifier for Custom {
    type Model = Fitted;

    fn name(&self) -> String {
        "custom".into()
    }

    fn fit(&self, _: &Dataset, context: &Context) -> Result<Fitted> {
        Ok(Fitted((self.fit)(self.fits.fetch_add(1, Ordering::Relaxed), context)))
    }

    fn is_fixed_by_seed(&self) -> bool {
        self.is_fixed_by_seed
    }
}

impl Model for Fitted {
    fn predict(&self, features: &Features, _: &Context) -> Result<Predictions> {
        Ok(self.0(&Vec::from_iter(features.rows().map(|row| row.get(0) as usize))))
    }
}

fn scoring(score: impl Fn(usize, usize) -> f64 + Send + Sync + 'static) -> Predict {
    Box::new(move |keys| {
        Predictions::from_scores(Array2::from_shape_fn((keys.len(), 2), |(row, class)| {
            score(keys[row], class)
        }))
    })
}

/// Right but for the keys that end in two digits below `errors`.
fn erring(errors: usize) -> Predict {
    scoring(move |key, class| f64::from(u8::from((key % 2 == class) != (key % 100 < errors))))
}

fn four_months() -> Dataset {
    let months: Vec<Vec<_>> =
        (0..4).map(|month| (200 * month..200 * (month + 1)).collect()).collect();
    monthly(&Vec::from_iter(months.iter().map(Vec::as_slice)))
}

fn fixed_rows(repeats: Option<usize>) -> [Protocol; 2] {
    let splits = vec![Split::by(800, |row| row >= 200)];
    [
        Timeline { repeats, ..after_one_month() }.into(),
        Protocol::Given { splits, transductive: false, repeats },
    ]
}

fn evaluate(classifier: &impl Classifier, protocol: &Protocol, data: &Dataset) -> Evaluation {
    Evaluator::new(protocol.clone()).evaluate(classifier, data, &Context::default()).unwrap()
}

#[test]
fn a_fit_is_repeated_if_it_reads_the_seed_or_is_random_by_itself() {
    for protocol in fixed_rows(None) {
        let by_seed = Custom::new(|_, context| erring(usize::from(context.seed() == Seed::new(1))));
        let by_itself = Custom::new(|fits, _| erring(fits));
        let steady = Custom::new(|_, _| erring(3));
        let declared = Custom { is_fixed_by_seed: true, ..Custom::new(|_, _| erring(3)) };
        for (classifier, runs, fits) in
            [(by_seed, 5, 5), (by_itself, 5, 5), (steady, 1, 2), (declared, 1, 1)]
        {
            let found = evaluate(&classifier, &protocol, &four_months());
            assert_eq!(
                (found.runs.len(), classifier.fits(), found.depends_on_seed),
                (runs, fits, runs > 1)
            );
        }
    }
}

#[test]
fn a_random_protocol_is_repeated_too() {
    let updates = |labelling| Some(Updates::new(labelling));
    for (timeline, runs) in [
        (
            Timeline {
                updates: updates(Labelling::Uncertain(Budget::Rows(5))),
                ..after_one_month()
            },
            1,
        ),
        (Timeline { updates: updates(Labelling::Random(Budget::Rows(5))), ..after_one_month() }, 5),
        (Timeline { rejection: Some(Rejection::Quartile), ..after_one_month() }, 5),
        (Timeline { repeats: Some(3), ..after_one_month() }, 3),
    ] {
        let found = evaluate(&Custom::new(|_, _| erring(3)), &timeline.into(), &four_months());
        assert_eq!(found.runs.len(), runs);
    }
}

#[test]
fn luck_in_training_widens_the_interval_and_a_single_run_names_no_winner() {
    let lucky = || Custom::new(|fits, _| erring([0, 40, 0, 40, 10][fits]));
    let steady = || Custom::new(|_, _| erring(10));
    let compare = |model: Custom, protocol| {
        let [model, baseline] =
            [model, steady()].map(|side| evaluate(&side, protocol, &four_months()));
        (Comparison::new(&model, &baseline).unwrap(), model)
    };
    let (repeated, once) = (fixed_rows(None), fixed_rows(Some(1)));
    for (repeated, once) in repeated.iter().zip(&once) {
        let (gap, model) = compare(lucky(), repeated);
        assert!((model.headline().value.unwrap() - 0.82).abs() < 1e-12);
        assert!(model.headline().interval.unwrap().contains(0.6));
        assert!(gap.winner == Winner::Tie && gap.mcnemar.p_value > 0.05, "{gap:?}");
        assert_eq!(compare(lucky(), once).0.winner, Winner::Undecided);
        assert_eq!(compare(Custom::new(|_, _| erring(0)), once).0.winner, Winner::Model);
        let (gap, _) = compare(Custom::new(|fits, _| erring(30 + fits)), repeated);
        assert!(gap.winner == Winner::Baseline && gap.mcnemar.p_value < 0.001, "{gap:?}");
    }
    let one_split = Holdout { repeats: 1, ..Holdout::default() }.into();
    assert_eq!(compare(Custom::new(|_, _| erring(0)), &one_split).0.winner, Winner::Undecided);
}

#[test]
fn four_rows_to_none_name_no_winner() {
    let (data, given) = (four_months(), Split::by(800, |row| row >= 700).into());
    let perfect = evaluate(&Custom::new(|_, _| erring(0)), &given, &data);
    for (errors, winner) in [(4, Winner::Tie), (8, Winner::Model)] {
        let wrong = move |key: usize| key >= 800 - errors;
        let fit = move |_, _: &Context| {
            scoring(move |key, class| f64::from(u8::from((key % 2 == class) != wrong(key))))
        };
        let other = evaluate(&Custom::new(fit), &given, &data);
        assert_eq!(Comparison::new(&perfect, &other).unwrap().winner, winner);
    }
}

#[test]
fn a_model_that_is_no_better_than_one_answer_is_called_so() {
    let (data, [timeline, _]) = (four_months(), fixed_rows(None));
    for (classifier, finding) in [
        (
            Custom::new(|_, _| scoring(|_, class| class as f64)),
            Some(OneAnswerFinding::GivesOneAnswer),
        ),
        (Custom::new(|_, _| erring(50)), Some(OneAnswerFinding::NoBetter)),
        (Custom::new(|_, _| erring(38)), Some(OneAnswerFinding::NoBetterOnF1)),
        (
            Custom::new(|fits, _| if fits == 0 { scoring(|_, _| 1.0) } else { erring(0) }),
            Some(OneAnswerFinding::InSomeRuns),
        ),
        (Custom::new(|_, _| erring(20)), None),
    ] {
        let model = evaluate(&classifier, &timeline, &data);
        assert_eq!(model.one_answer.as_ref().map(|found| found.finding), finding);
        let summary = Summary { classes: data.classes(), model: &model, baseline: None };
        assert_eq!(summary.to_string().contains("one answer"), finding.is_some());
        #[cfg(feature = "report")]
        {
            let page = qmal_tesseract::Report::new("", summary).to_html().unwrap();
            let top = &page[..page.find("<table>").unwrap()];
            assert_eq!(top.contains("one answer"), finding.is_some());
        }
    }
}

#[test]
fn answering_less_never_improves_a_figure() {
    for (classes, seed) in
        [2, 4].into_iter().flat_map(|classes| (0..5).map(move |seed| (classes, seed)))
    {
        let mut rng = Seed::new(seed).rng();
        let keys = Array2::from_shape_fn((200, 1), |(row, _)| row as f64);
        let data = Dataset::labelled(keys, (0..200).map(|key| key % classes)).unwrap();
        let scores = Array2::from_shape_fn((200, classes), |(key, class)| {
            rng.random::<f64>() + if key % classes == class { 0.3 } else { 0.0 }
        });
        let all = Predictions::from_scores(scores);
        let errors = (0..200).filter(|&key| all.labels()[key] != Some(key % classes));
        let doubts = all.by_confidence().split_off(120);
        let [full, without_errors, without_doubts] =
            [all.clone(), all.clone().abstaining_on(errors), all.clone().abstaining_on(doubts)]
                .map(|said| {
                    let said = Arc::new(said);
                    let classifier = Custom::new(move |_, _| {
                        let said = said.clone();
                        Box::new(move |keys| said.select_rows(keys))
                    });
                    evaluate(&classifier, &Split::by(200, |row| row >= 20).into(), &data)
                });
        assert_eq!(
            (without_errors.all.metrics, without_errors.other),
            (full.all.metrics, full.other)
        );
        let gain = without_doubts.all.metrics.minus(&full.all.metrics);
        assert!(
            [gain.accuracy, gain.precision, gain.recall, gain.f1]
                .iter()
                .all(|&gain| gain < Some(0.0))
        );
        assert!(gain.fpr > Some(0.0) && without_doubts.other.mcc < full.other.mcc);
    }
}

#[test]
fn rejecting_false_alarms_does_not_raise_aut() {
    // Its false alarms are its least confident answers.
    let unsure = || {
        Custom::new(|_, _| {
            scoring(|key, class| match (key % 10 == 0, key % 2 == class) {
                (true, right) => {
                    if right {
                        0.4
                    } else {
                        0.6
                    }
                }
                (false, right) => f64::from(u8::from(right)),
            })
        })
    };
    let [plain, rejecting] = [None, Some(Rejection::Confidence(0.9))].map(|rejection| {
        evaluate(&unsure(), &Timeline { rejection, ..after_one_month() }.into(), &four_months())
    });
    assert_eq!(rejecting.headline().value, plain.headline().value);
    assert_eq!(rejecting.timeline.unwrap().aut_answered.unwrap().f1, Some(1.0));
}

#[test]
fn a_difference_is_that_of_the_two_figures_although_each_model_labels_other_rows() {
    let keys: Vec<_> = (10..60).collect();
    let data = monthly(&[&[0, 1], &keys, &keys, &keys]);
    let updates = Some(Updates::new(Labelling::Uncertain(Budget::Rows(9))));
    let timeline = Timeline { updates, ..after_one_month() }.into();
    let mut model = evaluate(&Memoriser::saying(Some(1)), &timeline, &data);
    let mut baseline = evaluate(&Custom::new(|_, _| erring(20)), &timeline, &data);
    assert_ne!(model.runs[0].seen, baseline.runs[0].seen);
    for _ in 0..2 {
        let gap = Comparison::new(&model, &baseline).unwrap();
        assert_eq!(gap.unseen.metrics, model.unseen.metrics.minus(&baseline.unseen.metrics));
        Evaluation::share_unseen_rows(&mut [&mut model, &mut baseline]);
    }
    let is_labelled = |row: usize| model.runs[0].labelled[row] || baseline.runs[0].labelled[row];
    let is_unseen = |&row: &usize| !(row % 50..row).step_by(50).any(is_labelled);
    let unseen = (0..150).filter(is_unseen).count() as f64;
    assert_eq!((model.unseen.rows, baseline.unseen.rows), (unseen, unseen));
}

#[test]
fn a_users_scores_are_normalised_or_refused() {
    let (data, protocols) = (four_months(), fixed_rows(None));
    for protocol in &protocols {
        let votes = |key: usize, class| (1 + key) as f64 * if key % 2 == class { 2.0 } else { 1.0 };
        let logs = |key: usize, class| -(key as f64) - if key % 2 == class { 1.0 } else { 2.0 };
        for classifier in
            [Custom::new(move |_, _| scoring(votes)), Custom::new(move |_, _| scoring(logs))]
        {
            assert_eq!(evaluate(&classifier, protocol, &data).other.roc_auc, Some(1.0));
        }
        for (classifier, cause) in [
            (Custom::new(|_, _| scoring(|_, _| f64::NAN)), "NaN"),
            (Custom::new(|_, _| Box::new(|keys| erring(0)(&keys[1..]))), "one for each row"),
            (Custom::new(|_, _| Box::new(|keys| erring(0)(&keys.repeat(2)))), "one for each row"),
        ] {
            let result =
                Evaluator::new(protocol.clone()).evaluate(&classifier, &data, &Context::default());
            assert!(result.unwrap_err().to_string().contains(cause));
        }
    }
}
