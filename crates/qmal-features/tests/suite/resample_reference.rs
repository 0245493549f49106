//! Against imbalanced-learn.

use ndarray::Array2;
use qmal_core::{Context, Dataset, Features};
use qmal_learn::neighbours::Neighbours;
use serde_json::Value;

use crate::{list, matrix, resample, sources};

fn for_each_case(check: impl Fn(&Dataset, &Value)) {
    let file: Value = serde_json::from_str(include_str!("../reference/resampling.json")).unwrap();
    for case in file["cases"].as_array().unwrap() {
        check(&Dataset::labelled(matrix(&case["x"]), list::<usize>(&case["y"])).unwrap(), case);
    }
}

fn classes(expected: &Value) -> &str {
    if expected["strategy"] == "all" { "all" } else { "larger" }
}

#[test]
fn the_neighbours_are_scikit_learns() {
    for_each_case(|data, case| {
        let (rows, context) = (Vec::from_iter(0..data.nrows()), Context::default());
        let index = Neighbours::new(data.features(), &context).unwrap();
        let found = index.nearest_others(&rows, 5, &context).unwrap();
        assert_eq!(found.map(|neighbour| neighbour.row as f64), matrix(&case["neighbours"]));
    });
}

#[test]
fn cleaning_keeps_the_same_rows() {
    for_each_case(|data, case| {
        for expected in case["enn"].as_array().unwrap() {
            let keep = if expected["kind_sel"] == "all" { "unanimous" } else { "majority" };
            let how = format!("enn:k={},keep={keep},classes={}", expected["k"], classes(expected));
            let (cleaned, mut kept) = (resample(&how, data), list::<usize>(&expected["kept"]));
            // Where imbalanced-learn empties a class, qmal leaves it whole and says so.
            let counts = data.select_rows(&kept).class_counts();
            assert_eq!(cleaned.stages[0].notes.is_empty(), !counts.contains(&0));
            kept.extend((0..data.nrows()).filter(|&row| counts[data.labels()[row].unwrap()] == 0));
            kept.sort_unstable();
            assert_eq!(sources(&cleaned), kept, "{how}");
        }
        for expected in case["tomek"].as_array().unwrap() {
            let how = format!("tomek:classes={}", classes(expected));
            assert_eq!(sources(&resample(&how, data)), list::<usize>(&expected["kept"]), "{how}");
        }
    });
}

#[test]
fn the_ratio_gives_the_same_counts() {
    for_each_case(|data, case| {
        for (key, methods) in
            [("smote", ["smote", "over"]), ("cluster_centroids", ["centroids", "under"])]
        {
            for (expected, method) in case[key]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(|one| methods.map(|method| (one, method)))
            {
                let how = format!("{method}:{}", expected["strategy"].as_f64().unwrap_or(1.0));
                assert_eq!(
                    resample(&how, data).stages[0].counts,
                    list::<usize>(&expected["counts"]),
                    "{how}"
                );
            }
        }
    });
}

#[test]
fn new_rows_lie_between_a_row_and_a_neighbour_of_its_own_class() {
    for_each_case(|data, case| {
        let (old, partners) =
            (data.features().as_dense().unwrap(), matrix(&case["same_class_neighbours"]));
        for method in ["smote", "adasyn"] {
            let resampled = resample(method, data);
            let table = resampled.data.features().as_dense().unwrap();
            assert_eq!(table.slice(ndarray::s![..data.nrows(), ..]), old);
            for (row, source) in sources(&resampled).into_iter().enumerate().skip(data.nrows()) {
                let offset = &table.row(row) - &old.row(source);
                let leads_to = |&partner: &f64| {
                    let way = &old.row(partner as usize) - &old.row(source);
                    let step = offset.dot(&way) / way.dot(&way);
                    (0.0..=1.0).contains(&step)
                        && (&offset - step * way).iter().all(|miss| miss.abs() < 1e-9)
                };
                assert!(partners.row(source).iter().any(leads_to), "{method}, row {row}");
                assert_eq!(resampled.data.labels()[row], data.labels()[source]);
            }
        }
    });
}

#[test]
fn adasyn_shares_out_the_same_rows_or_else_the_exact_total() {
    for_each_case(|data, case| {
        let [rounded, exact] = ["adasyn:total=rounded", "adasyn"].map(|how| resample(how, data));
        assert_eq!(rounded.stages[0].counts, list::<usize>(&case["adasyn"]["counts"]));
        let largest = data.class_counts().into_iter().max().unwrap();
        assert!(exact.stages[0].counts.iter().all(|&count| count == largest));
        for class in case["adasyn"]["classes"].as_array().unwrap() {
            for (row, share) in
                list::<usize>(&class["rows"]).into_iter().zip(list::<usize>(&class["allocation"]))
            {
                let new =
                    |result| sources(result).iter().filter(|&&source| source == row).count() - 1;
                assert!(new(&rounded) == share && new(&exact).abs_diff(share) <= 1);
            }
        }
    });
}

#[test]
fn enn_after_smote_keeps_the_same_rows() {
    for_each_case(|data, case| {
        let expected = &case["smote_enn"];
        let new: Array2<f64> = matrix(&expected["synthetic_x"]);
        let labels = [&case["y"], &expected["synthetic_y"]].map(list::<usize>).concat();
        let grown = Dataset::labelled(data.features().stack(&Features::from(new)).unwrap(), labels);
        let cleaned = resample("enn:classes=all", &grown.unwrap());
        assert_eq!(sources(&cleaned), list::<usize>(&expected["kept"]));
        assert_eq!(resample("smote-enn", data), resample("smote+enn:classes=all", data));
    });
}
