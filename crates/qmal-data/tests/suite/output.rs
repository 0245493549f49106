//! Writing results.

use std::{fs, io};

use ndarray::{Array2, array};
use qmal_core::{Classes, Predictions};
use qmal_data::{PredictionWriter, check_writable, write_atomically, write_npy, write_npy_rows};

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    fs::write(&path, "old").unwrap();
    check_writable(&path).unwrap();
    let failed = write_atomically(&path, |writer| {
        writer.write_all(&[b'x'; 200_000])?;
        Err::<(), _>(io::Error::other("stop"))
    });
    assert_eq!(failed.unwrap_err().to_string(), "stop");
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn an_unwritable_path_is_named_early() {
    let folder = tempfile::tempdir().unwrap();
    for path in [folder.path().to_owned(), folder.path().join("absent/model.json")] {
        let message = check_writable(&path).unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot write {}: ", path.display())), "{message}");
    }
}

#[test]
fn an_array_is_read_back_from_a_file_with_the_usual_permissions() {
    let folder = tempfile::tempdir().unwrap();
    let [path, usual] = ["gram.npy", "usual"].map(|name| folder.path().join(name));
    let gram = array![[1.0, 0.5], [0.25, 1.0]];
    write_npy(&path, &gram).unwrap();
    assert_eq!(ndarray_npy::read_npy::<_, Array2<f64>>(&path).unwrap(), gram);
    fs::write(&usual, "").unwrap();
    assert_eq!(path.metadata().unwrap().permissions(), usual.metadata().unwrap().permissions());
}

#[test]
fn a_matrix_that_is_given_by_rows_is_read_back_at_any_size() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rows.npy");
    // The first is large enough to be written in parallel bands.
    for shape in [(751, 749), (3, 2), (0, 4), (2, 0)] {
        let expected = Array2::from_shape_fn(shape, |(row, column)| (row * 2000 + column) as f64);
        let copy_row = |row, values: &mut [f64]| expected.row(row).assign_to(values);
        write_npy_rows(&path, shape, &copy_row).unwrap();
        assert!(ndarray_npy::read_npy::<_, Array2<f64>>(&path).unwrap() == expected);
    }
    let error = write_npy_rows(folder.path().join("absent/rows.npy"), (1, 1), &|_, _| ());
    assert!(error.unwrap_err().to_string().contains("rows.npy"));
}

#[test]
fn predictions_count_on_across_batches_and_hold_no_formula() {
    let mut text = Vec::new();
    let mut writer =
        PredictionWriter::new(&mut text, &Classes::new(["-1", "=A1"]), Some("@id")).unwrap();
    for (label, id) in [(Some(0), "-2+3"), (Some(1), "a,b"), (None, "7")] {
        let predictions = Predictions::new(vec![label], array![[0.25, 0.75]]).unwrap();
        writer.write(&predictions, Some(&[id.to_owned()])).unwrap();
    }
    writer.finish().unwrap();
    let expected = "row,label,score,score_-1,score_=A1,'@id,probability,novelty,reason\n0,-1,0.25,0.25,0.75,'-2+3,,,\n\
                    1,'=A1,0.75,0.25,0.75,\"a,b\",,,\n2,,0.75,0.25,0.75,7,,,the model abstains\n";
    assert_eq!(String::from_utf8(text).unwrap(), expected);
}

#[test]
fn ids_and_class_names_cannot_steer_a_terminal() {
    let (mut text, classes) = (Vec::new(), Classes::new(["a\u{1b}[2J", "b\u{9b}1m"]));
    let mut writer = PredictionWriter::new(&mut text, &classes, Some("reason")).unwrap();
    let predictions = Predictions::from_scores(array![[1.0, 0.0], [0.5, 0.5]]);
    let ids = ["x\u{1b}]0;\u{7}".to_owned(), "y\rz".to_owned()];
    writer.write_checked(&predictions, Some(&ids), &[None, Some("it is empty")]).unwrap();
    writer.finish().unwrap();
    let expected = "row,label,score,score_a?[2J,score_b?1m,input_reason,probability,novelty,reason\n\
                    0,a?[2J,1.0,1.0,0.0,x?]0;?,,,\n1,,,,,y?z,,,it is empty\n";
    assert_eq!(String::from_utf8(text).unwrap().replace('\u{fffd}', "?"), expected);
}
