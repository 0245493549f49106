//! The time column.

use qmal_data::{DateOrder, Result, TableOptions, TimeColumn};

use crate::{assert_refused, feature_names, lines, read, read_with};

fn times(cells: &[&str], options: &TableOptions) -> Result<Vec<String>> {
    let text = lines("seen,x,label", cells.len(), |row| format!("\"{}\",1,0", cells[row]));
    let table = read_with(text, options)?;
    Ok(table.dataset.times().unwrap_or_default().iter().map(ToString::to_string).collect())
}

fn named() -> TableOptions {
    TableOptions { time: TimeColumn::Named("seen".into()), ..TableOptions::default() }
}

#[test]
fn each_time_keeps_its_precision() {
    let cells = ["2012", "2012", "2012", "2012", "2013-01", "2013-02-03", "2013-02-03T04:05:06"];
    assert_eq!(times(&cells, &TableOptions::default()).unwrap(), cells);
}

#[test]
fn usual_spellings_are_read() {
    let spellings: [(&str, &[&str]); 3] = [
        ("2013-03", &["2013/3", "03/2013", "Mar-13", "March 2013"]),
        (
            "2013-03-25",
            &[
                "25/03/2013",
                "3/25/13",
                "25.03.2013",
                "25-Mar-13",
                "Monday, March 25th, 2013",
                "2013-03-25 00:00:00",
            ],
        ),
        (
            "2013-03-25T14:05:00",
            &[
                "2013-03-25 14:05",
                "3/25/2013 2:05 PM",
                "2013-03-25T14:05:00.25Z",
                "Mon Mar 25 14:05:00 2013",
                "2013-03-25T16:05:00+02:00",
                "Mon, 25 Mar 2013 09:05:00 -0500",
            ],
        ),
    ];
    for (time, cells) in spellings {
        for cell in cells {
            assert_eq!(times(&[cell], &TableOptions::default()).unwrap(), [time], "{cell}");
        }
    }
}

#[test]
fn numbers_are_times_only_when_named() {
    let seconds = "2013-03-25T14:05:00";
    for (cell, time) in [
        ("2013", "2013"),
        ("20130325", "2013-03-25"),
        ("1364220300", seconds),
        ("1364220300000", seconds),
    ] {
        assert_eq!(times(&[cell], &named()).unwrap(), [time]);
        assert!(times(&[cell], &TableOptions::default()).unwrap().is_empty());
    }
    assert_eq!(
        feature_names(&read("CreationYear,version,label\n2006,1.2.10,0\n").unwrap()),
        ["CreationYear"]
    );
}

#[test]
fn numbers_under_the_name_of_a_date_are_times() {
    for (cell, time) in [
        (2013, "2013"),
        (1_364_220_300, "2013-03-25T14:05:00"),
        (201_303, "2013-03"),
        (41_358, "2013-03-25"),
    ] {
        let table = read(format!("First_Seen,x,label\n{cell},1,0\n{},1,1\n", cell + 1)).unwrap();
        assert_eq!(table.dataset.times().unwrap()[0].to_string(), time);
    }
    assert_eq!(feature_names(&read("month,label\n3,0\n4,1\n").unwrap()), ["month"]);
    let durations = "time_to_update,time,label\n30000,200000000,0\n40000,300000000,1\n";
    assert_eq!(feature_names(&read(durations).unwrap()), ["time_to_update", "time"]);
}

#[test]
fn the_order_of_day_and_month_is_never_guessed() {
    let unsettled = TableOptions::default();
    assert_eq!(times(&["01/02/2024", "13/02/2024"], &unsettled).unwrap()[0], "2024-02-01");
    assert_eq!(times(&["01/02/2024", "02/13/2024"], &unsettled).unwrap()[0], "2024-01-02");
    assert_refused(times(&["01/01/2024", "01/02/2024"], &unsettled), &["line 3", "--date-order"]);
    assert_refused(times(&["13/02/2024", "02/13/2024"], &unsettled), &["line 3", "not a time"]);
    let settled = TableOptions { date_order: Some(DateOrder::MonthFirst), ..unsettled };
    assert_eq!(times(&["01/02/2024"], &settled).unwrap(), ["2024-01-02"]);
}

#[test]
fn a_missing_or_impossible_time_is_refused() {
    for options in [TableOptions::default(), named()] {
        assert_refused(times(&["2024-01-01", ""], &options), &["line 3", "empty", "--time"]);
        assert_refused(
            times(&["2024-01-01", "2024-01-02", "2024-02-30"], &options),
            &["line 4", "2024-02-30"],
        );
    }
}

#[test]
fn several_date_columns_need_a_choice() {
    let text = "built,seen,x,label\n2020-01-01,2021-01-01,1,0\n";
    assert_refused(read(text), &["`built`, `seen`", "--time"]);
    assert_eq!(read_with(text, &named()).unwrap().summary.text_columns, ["built"]);
    let timeless =
        read_with(text, &TableOptions { time: TimeColumn::None, ..TableOptions::default() });
    assert_eq!(timeless.unwrap().dataset.times(), None);
}

#[test]
fn a_year_of_two_digits_is_not_taken_for_the_day() {
    let unsettled = TableOptions::default();
    for cells in [["20-01-01", "21-12-30"], ["01/01/20", "30/12/21"]] {
        assert_eq!(times(&cells, &unsettled).unwrap(), ["2020-01-01", "2021-12-30"]);
    }
    assert_refused(
        times(&["01/01/20", "29/02/21", "30/12/21"], &unsettled),
        &["line 3", "not a time"],
    );
    let cells = ["20-01-13", "21-12-20"];
    assert_refused(times(&cells, &unsettled), &["line 2", "year-first"]);
    let settled = TableOptions { date_order: Some(DateOrder::YearFirst), ..unsettled };
    assert_eq!(times(&cells, &settled).unwrap(), ["2020-01-13", "2021-12-20"]);
    assert_eq!(times(&["20-Jan-01"], &settled).unwrap(), ["2020-01-01"]);
}

#[test]
fn unreadable_dates_do_not_leave_a_random_split() {
    let text = "first_seen,x,label\n2020Q1,1,0\n2020Q2,2,1\n";
    assert_refused(read(text), &["line 2", "`2020Q1`", "--time"]);
    let timeless = TableOptions { time: TimeColumn::None, ..TableOptions::default() };
    assert_eq!(read_with(text, &timeless).unwrap().summary.text_columns, ["first_seen"]);
}
