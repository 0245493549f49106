//! The public data sets, from the folder that `QMAL_DATA` names.

use std::path::{Path, PathBuf};

use qmal_core::Context;
use qmal_data::{Inspection, Result, Table, TableOptions, TimeColumn};

use crate::{assert_refused, names};

fn path(name: &str) -> PathBuf {
    let folder =
        std::env::var_os("QMAL_DATA").expect("QMAL_DATA names the folder of the data sets");
    Path::new(&folder).join(name)
}

fn read(name: &str, options: &TableOptions) -> Result<Table> {
    Table::read(path(name), options, &Context::default())
}

#[test]
#[ignore = "needs QMAL_DATA"]
fn tables_load_without_options() {
    // Rows, features, classes, missing cells and the time column.
    let tables = [
        ("drebin215.csv.gz", (15_036, 215, 2, 5, None)),
        ("apigraph_2012_2018.csv.gz", (320_315, 1_159, 2, 0, Some("period"))),
        ("clamp_raw.csv.gz", (5_184, 55, 2, 2 * 5_184, None)),
        ("clamp_integrated.csv.gz", (5_210, 68, 2, 0, None)),
        ("ember2018_mini.csv", (454, 9, 2, 0, None)),
        ("ember2017_head10.jsonl", (10, 99, 1, 150, Some("appeared"))),
        ("lamda_families.csv.gz", (51_411, 4_561, 154, 0, Some("period"))),
    ];
    for (name, expected) in tables {
        let Table { dataset, summary, .. } = read(name, &TableOptions::default()).unwrap();
        let classes = dataset.classes().count();
        let found = (
            dataset.nrows(),
            dataset.ncols(),
            classes,
            summary.missing_cells,
            summary.time.as_deref(),
        );
        assert_eq!(found, expected, "{name}");
    }
}

#[test]
#[ignore = "needs QMAL_DATA"]
fn apigraph_families_give_the_label_away() {
    let options = TableOptions { categorical: names("family"), ..TableOptions::default() };
    assert_refused(read("apigraph_2012_2018.csv.gz", &options), &["given away by `family`"]);
}

#[test]
#[ignore = "needs QMAL_DATA"]
fn kronodroid_loads_once_its_leak_and_time_are_settled() {
    let name = "kronodroid_2019_2020_subset.csv.gz";
    let mut options = TableOptions::default();
    assert_refused(read(name, &options), &["given away by `Detection_Ratio`"]);
    options.drop = names("Detection_Ratio");
    assert_refused(read(name, &options), &["`Highest-date`, `year_month`"]);
    options.time = TimeColumn::Named("Highest-date".into());
    let table = read(name, &options).unwrap();
    assert_eq!(table.dataset.nrows(), 2_913);
    assert!(table.summary.suspects.iter().any(|suspect| suspect.column == "TimesSubmitted"));
}

#[test]
#[ignore = "needs QMAL_DATA"]
fn inspection_finds_the_known_faults() {
    let inspect =
        |name| Inspection::of(path(name), &TableOptions::default(), &Context::default()).unwrap();
    let drebin = inspect("drebin215.csv.gz");
    assert_eq!((drebin.rows - drebin.duplicate_rows, drebin.missing_cells), (7_258, 5));
    let kronodroid = inspect("kronodroid_2019_2020_subset.csv.gz");
    for column in ["Detection_Ratio", "MalFamily", "Categories"] {
        assert!(kronodroid.leaks.iter().any(|leak| leak.column == column), "{column}");
    }
}
