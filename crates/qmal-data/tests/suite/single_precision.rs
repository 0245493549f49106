//! Files of `f32` against the same values as `f64`.

use std::path::{Path, PathBuf};

use ndarray::{Array1, Array2, ShapeBuilder, s};
use ndarray_npy::write_npy;
use qmal_core::{Context, MemoryBudget};
use qmal_data::{Files, Table, TableOptions};
use tempfile::TempDir;

use crate::streamed;

/// The first column counts the rows, the second tells the class, and the others have a value in one
/// cell of `spacing`.
fn cells(rows: usize, width: usize, spacing: usize) -> Array2<f32> {
    let odd = [f32::NAN, f32::INFINITY, -0.0];
    Array2::from_shape_fn((rows, width), |(row, column)| match column {
        0 => row as f32,
        1 => (row % 2) as f32,
        2 if row < 3 => odd[row],
        _ if (row / 2 + column) % spacing == 0 => ((row / 2 + 3 * column) % 17) as f32 / 10.0 + 1.0,
        _ => 0.0,
    })
}

/// The paths of the matrix as `f64`, as `f32` and as `f32` by column, with labels beside each.
fn written(cells: &Array2<f32>, folder: &Path) -> [PathBuf; 3] {
    let paths = ["double", "single", "fortran"].map(|name| folder.join(format!("{name}-X.npy")));
    let mut by_column = Array2::zeros(cells.dim().f());
    by_column.assign(cells);
    write_npy(&paths[0], &cells.mapv(f64::from)).unwrap();
    write_npy(&paths[1], cells).unwrap();
    write_npy(&paths[2], &by_column).unwrap();
    let labels = Array1::from_iter((0..cells.nrows() as i64).map(|row| row % 2));
    for name in ["double", "single", "fortran"] {
        write_npy(folder.join(format!("{name}-y.npy")), &labels).unwrap();
    }
    paths
}

fn read(path: &Path, options: &TableOptions) -> Table {
    Table::read(path, options, &Context::default()).unwrap()
}

/// The hash covers the values and their storage, and unlike equality it knows missing cells.
fn facts(table: &Table) -> String {
    let qmal_data::Summary { hash, missing_cells, identifier_columns, .. } = &table.summary;
    format!("{:?}", (hash, missing_cells, identifier_columns, table.dataset.groups()))
}

#[test]
fn a_matrix_of_f32_stays_so_and_is_the_table_of_f64() {
    let folder = TempDir::new().unwrap();
    let [double, singles @ ..] = &written(&cells(60, 40, 3), folder.path());
    let dropping = TableOptions { drop: vec!["x1".into()], ..TableOptions::default() };
    let label = TableOptions { label: Some("x1".into()), ..TableOptions::default() };
    let grouped = TableOptions { group: Some("x5".into()), ..dropping.clone() };
    let categorical = TableOptions { categorical: vec!["x5".into()], ..dropping.clone() };
    for options in [dropping, label, grouped, categorical] {
        let expected = read(double, &options);
        assert_eq!(expected.summary.identifier_columns, ["x0"]);
        for path in singles {
            let found = read(path, &options);
            assert_eq!(found.dataset.features().is_single(), options.categorical.is_empty());
            assert_eq!(facts(&found), facts(&expected), "{path:?}");
            let values = |path| {
                format!(
                    "{:?}",
                    streamed(path, found.dataset.columns(), &TableOptions::default()).unwrap()
                )
            };
            assert_eq!(values(path), values(double));
        }
    }
}

#[test]
fn a_large_matrix_with_many_zeros_is_sparse_as_f64_and_fits_its_own_size() {
    let (rows, width, folder) = (2200, 2000, TempDir::new().unwrap());
    let options = TableOptions { drop: vec!["x1".into()], ..TableOptions::default() };
    let context = Context::default().with_budget(MemoryBudget::bytes(5 * rows * width));
    for (spacing, stays_single) in [(5, true), (40, false)] {
        let mut cells = cells(rows, width, spacing);
        // The first block of rows is too sparse to be held as it is.
        cells.slice_mut(s![..600, 50..]).fill(0.0);
        let [double, single, _] = written(&cells, folder.path());
        let (found, expected) =
            (Table::read(single, &options, &context).unwrap(), read(&double, &options));
        assert_eq!(facts(&found), facts(&expected));
        let features = found.dataset.features();
        assert_eq!((features.is_single(), features.widens_to_sparse()), (stays_single, true));
    }
}

#[test]
fn a_copy_that_indicators_force_must_fit_the_budget() {
    let (rows, width, folder) = (600, 400, TempDir::new().unwrap());
    let [_, single, _] = written(&cells(rows, width, 2), folder.path());
    let plain = TableOptions { drop: vec!["x1".into()], ..TableOptions::default() };
    let categorical = TableOptions { categorical: vec!["x5".into()], ..plain.clone() };
    let context = Context::default().with_budget(MemoryBudget::bytes(10 * rows * width));
    assert!(Table::read(&single, &plain, &context).is_ok());
    let refusal = Table::read(&single, &categorical, &context).unwrap_err().to_string();
    assert!(refusal.contains("a table of 600 x"), "{refusal}");
}

#[test]
fn labels_by_key_and_several_files_leave_it_single() {
    let (cells, folder) = (cells(60, 40, 3), TempDir::new().unwrap());
    let paths = ["double.npy", "single.npy"].map(|name| folder.path().join(name));
    write_npy(&paths[0], &cells.mapv(f64::from)).unwrap();
    write_npy(&paths[1], &cells).unwrap();
    let labels = folder.path().join("labels.csv");
    let lines = (0..60).map(|at| at * 7 % 60).map(|row| format!("{row},{}\n", row % 2));
    std::fs::write(&labels, format!("sample,label\n{}", String::from_iter(lines))).unwrap();
    let drop = vec!["x0".into(), "x1".into()];
    let options = TableOptions { labels: Some(labels), drop, ..TableOptions::default() };
    let [expected, found] = paths.each_ref().map(|path| read(path, &options));
    assert!(found.dataset.labels().iter().copied().eq((0..60).map(|row| Some(row % 2))));
    assert!(found.dataset.features().is_single());
    assert_eq!(facts(&found), facts(&expected));

    let [double, single, fortran] = written(&cells, folder.path());
    let options = TableOptions { drop: vec!["x1".into()], ..TableOptions::default() };
    let both = |paths: [&PathBuf; 2]| {
        Table::read(Files::new(paths), &options, &Context::default()).unwrap()
    };
    let found = both([&single, &fortran]);
    assert!(found.dataset.features().is_single());
    assert_eq!(facts(&found), facts(&both([&double, &double])));
}

#[test]
fn a_matrix_that_is_cut_short_is_an_error() {
    let folder = TempDir::new().unwrap();
    for path in &written(&cells(60, 40, 3), folder.path())[1..] {
        let bytes = std::fs::read(path).unwrap();
        std::fs::write(path, &bytes[..bytes.len() - 6]).unwrap();
        let fault = Table::read(path, &TableOptions::default(), &Context::default()).unwrap_err();
        assert!(fault.to_string().contains("cut short"), "{fault}");
    }
}

#[test]
#[cfg(feature = "parquet")]
fn parquets_floats_stay_single() {
    use parquet::data_type::{DoubleType, FloatType};
    use parquet::file::writer::SerializedFileWriter;
    use parquet::schema::parser::parse_message_type;

    let (cells, folder) = (cells(60, 20, 3), TempDir::new().unwrap());
    let [double, ..] = written(&cells, folder.path());
    let kind = |column| if column == 7 { "double" } else { "float" };
    let fields = String::from_iter((0..20).map(|at| format!("optional {} x{at};", kind(at))));
    let schema = parse_message_type(&format!("message table {{ {fields} }}")).unwrap();
    let path = folder.path().join("table.parquet");
    let file = std::fs::File::create(&path).unwrap();
    let mut writer = SerializedFileWriter::new(file, schema.into(), Default::default()).unwrap();
    for rows in cells.axis_chunks_iter(ndarray::Axis(0), 50) {
        let mut group = writer.next_row_group().unwrap();
        for (at, values) in rows.columns().into_iter().enumerate() {
            let levels = Vec::from_iter(values.iter().map(|value| i16::from(!value.is_nan())));
            let singles = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
            let doubles = Vec::from_iter(singles.iter().map(|&value| f64::from(value)));
            let mut column = group.next_column().unwrap().unwrap();
            let written = match kind(at) {
                "float" => column.typed::<FloatType>().write_batch(&singles, Some(&levels), None),
                _ => column.typed::<DoubleType>().write_batch(&doubles, Some(&levels), None),
            };
            written.and_then(|_| column.close()).unwrap();
        }
        group.close().unwrap();
    }
    writer.close().unwrap();

    let options = TableOptions { label: Some("x1".into()), ..TableOptions::default() };
    let found = read(&path, &options);
    assert!(found.dataset.features().is_single());
    assert_eq!(facts(&found), facts(&read(&double, &options)));
}
