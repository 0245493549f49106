use ndarray::{Array2, array};
use qmal_core::{Classes, Context, Dataset, Diagnostics, Labels};
use qmal_tesseract::{Comparison, Evaluator, Holdout, KFold, Protocol, Report, SemiSupervised};
use qmal_tesseract::{Summary, Timeline, plots};

use crate::memoriser::Memoriser;
use crate::timeline::{after_one_month, monthly};

const MARKUP: &str = "</svg><script>alert('&')</script>";

/// The page of a model that abstains on new rows, beside a baseline, with markup in every name.
fn page(protocol: Protocol, data: &Dataset) -> String {
    let evaluate = |fallback| {
        let classifier = Memoriser::saying(fallback);
        Evaluator::new(protocol.clone()).evaluate(&classifier, data, &Context::default()).unwrap()
    };
    let (mut model, baseline) = (evaluate(None), evaluate(Some(0)));
    model.model = MARKUP.into();
    model.runs[0].diagnostics = Diagnostics::default()
        .with("features", vec![MARKUP.to_owned()])
        .with("importances", vec![1.0])
        .with("loss_history", vec![0.7, f64::NAN, 0.2])
        .with(MARKUP, MARKUP);
    let gap = Comparison::new(&model, &baseline).unwrap();
    let summary =
        Summary { classes: data.classes(), model: &model, baseline: Some((&baseline, &gap)) };
    let settings = Diagnostics::default().with("command", MARKUP);
    Report { settings, kfold: vec![&baseline], ..Report::new(MARKUP, summary) }.to_html().unwrap()
}

#[test]
fn every_protocol_gets_a_page_in_which_names_stay_text() {
    let keys: Vec<_> = (0..40).collect();
    let data = monthly(&[&keys, &keys[10..], &[], &[2, 4], &[41, 42]]);
    for classes in [2, 12] {
        let names = Classes::new((0..classes).map(|class| format!("{MARKUP}{class}")));
        let numbers = data.features().rows().map(|row| Some(row.get(0) as usize % classes));
        let data = data.clone().with_labels(Labels::new(names, numbers).unwrap()).unwrap();
        for (protocol, pictures) in [
            (Protocol::from(after_one_month()), 6),
            (Holdout::default().into(), 3),
            (KFold::default().into(), 3),
            (SemiSupervised { labelled_share: 0.5, repeats: 1 }.into(), 3),
        ] {
            let page = page(protocol, &data);
            assert_eq!(
                [page.matches("<svg").count(), page.matches("</svg>").count()],
                [pictures; 2]
            );
            assert!(page.contains("&lt;script&gt;alert(") && !page.contains("<script"));
            assert!(!page.contains("NaN") && !page.contains("src=") && !page.contains("href="));
            assert_eq!(page.contains("(others)"), classes > 8);
        }
    }
}

#[test]
fn a_violation_stands_above_the_scores_and_the_counts_are_right() {
    let page = page(after_one_month().into(), &monthly(&[&[0, 1], &[0, 1, 1, 3]]));
    assert!(page.find("C3 is violated").unwrap() < page.find("<table>").unwrap());
    let page = page.replace('\n', "");
    assert!(page.contains("<tr><th>malware (1)</th><td>0</td><td>2</td><td>1</td></tr>"), "{page}");
}

#[test]
fn plots_take_empty_and_extreme_input() {
    for losses in [&[][..], &[0.0], &[f64::INFINITY, -3.0], &[f64::MAX, f64::MIN], &[1e-320, 0.0]] {
        assert!(plots::loss_curve(losses).unwrap().ends_with("</svg>\n"));
    }
    let cells =
        |matrix: Array2<f64>| plots::heat_map(matrix.view()).unwrap().matches("<rect").count();
    let bare = cells(Array2::zeros((0, 0)));
    assert_eq!(cells(array![[1.0, 0.0], [f64::NAN, 1.0]]), bare + 3);
    assert_eq!(cells(Array2::zeros((1000, 1000))), bare + 75);

    let data = monthly(&[&[0, 1], &[0, 1], &[2, 3]]);
    let evaluate = |protocol: Protocol| {
        Evaluator::new(protocol)
            .evaluate(&Memoriser::default(), &data, &Context::default())
            .unwrap()
    };
    assert!(plots::decay(&[&evaluate(Holdout::default().into())], None).is_err());
    let timeline: Timeline = after_one_month();
    assert!(plots::decay(&[&evaluate(timeline.into())], None).unwrap().contains("2014-03"));
}

#[test]
fn answered_rows_come_with_their_share_and_the_baseline_on_as_many() {
    let page =
        page(after_one_month().into(), &monthly(&[&[0, 1], &[0, 1, 1, 3]])).replace('\n', "");
    let section = &page[page.find("Answered rows only: 75.0% of all").unwrap()..];
    assert!(section.contains("Share of each class answered") && section.contains("66.67"));
}
