//! The protocols as plain data and as text.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use qmal_tesseract::{
    Budget, Holdout, KFold, Labelling, Length, RatioSearch, Rejection, SearchTarget,
    SemiSupervised, TestRatio, Timeline, TrainingRatio, Updates,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

fn assert_round_trips<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) {
    assert_eq!(&bincode::deserialize::<T>(&bincode::serialize(value).unwrap()).unwrap(), value);
    assert_eq!(&serde_json::from_str::<T>(&serde_json::to_string(value).unwrap()).unwrap(), value);
}

fn assert_parses_back<T: Display + FromStr<Err: Debug> + PartialEq + Debug>(values: &[T]) {
    for value in values {
        assert_eq!(&value.to_string().parse::<T>().unwrap(), value);
    }
}

#[test]
fn every_protocol_round_trips_in_a_format_without_names() {
    assert_round_trips(&Timeline {
        start: Some(jiff::civil::date(2013, 1, 1)),
        updates: Some(Updates::new(Labelling::Uncertain(Budget::Share(0.05)))),
        rejection: Some(Rejection::Conformal(0.1)),
        training_ratio: Some("search".parse().unwrap()),
        repeats: Some(3),
        ..Timeline::default()
    });
    assert_round_trips(&(
        Timeline::default(),
        Holdout::default(),
        KFold::default(),
        TestRatio::default(),
    ));
    assert_round_trips(&SemiSupervised { labelled_share: 0.1, repeats: 2 });
}

#[test]
fn printed_settings_parse_back() {
    assert_parses_back(&[0.0, 0.07, 0.005, 1.0 / 3.0, 0.5, 1.0].map(Budget::Share));
    assert_eq!(
        [Budget::Share(0.07), Budget::Rows(50)].map(|budget| budget.to_string()),
        ["7%", "50"]
    );
    assert_parses_back(&["month", "2 weeks"].map(|text| text.parse::<Length>().unwrap()));
    assert_parses_back(&[Rejection::Quartile, Rejection::Share(0.2), Rejection::Confidence(0.9)]);
    let search = RatioSearch::new(SearchTarget::Recall);
    assert_parses_back(&[search, RatioSearch { step: 0.1, ..search }].map(TrainingRatio::Search));
    assert_parses_back(&[TrainingRatio::Fixed(0.25)]);
}
