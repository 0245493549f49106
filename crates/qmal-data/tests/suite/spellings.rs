//! Files as people and spreadsheets save them.

use qmal_core::Seed;
use qmal_data::{DecimalMark, TableOptions};
use rand::RngExt;

use crate::{assert_refused, gzip, lines, read, read_with};

const CLEAN: &str =
    "size,entropy,signed,label\n1200,7.5,1,malware\n0,-0.25,0,benign\n2500000,,1,benign\n";

#[test]
fn the_clean_file_has_the_right_values() {
    let table = read(CLEAN).unwrap();
    let values = format!("{:?}", table.dataset.features().stored_values());
    assert_eq!(values, "[1200.0, 7.5, 1.0, 0.0, -0.25, 0.0, 2500000.0, NaN, 1.0]");
    assert_eq!(table.dataset.labels(), [Some(1), Some(0), Some(0)]);
    assert_eq!(table.summary.missing_cells, 1);
    assert_ne!(table.summary.hash, read(CLEAN.replace("7.5", "7.6")).unwrap().summary.hash);
}

#[test]
fn other_spellings_give_the_clean_result() {
    let german = CLEAN.replace(',', ";").replace('.', ",");
    let texts = [
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,,\n"),
        CLEAN.replace("label\n", "label,\n"),
        CLEAN.replace(",,", ",N/A,"),
        CLEAN.replace(",1,", ",TRUE,").replace(",0,", ",false,"),
        CLEAN.replace("1200", "\"1,200\"").replace("2500000", "2 500 000"),
        CLEAN
            .replace("1200", "0x4B0")
            .replace("-0.25", "\u{2212}25%")
            .replace("2500000", "2.5E+06"),
        CLEAN.replace("1,benign", "1, BENIGN "),
        CLEAN.replace("1,benign", "1,benign.\u{200b}"),
        CLEAN.trim_end().to_owned(),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\", \""))).collect(),
        CLEAN
            .lines()
            .zip(["", "7", "3", "9"])
            .map(|(line, index)| format!("{index},{line}\n"))
            .collect(),
        format!("\u{feff}{CLEAN}"),
        format!("Samples,,,\nExported 1 May, 2024\n\n{CLEAN}"),
        format!("sep=;\n{german}"),
        german.replace("1200", "1.200").replace("2500000", "2.500.000,00"),
    ];
    let utf16: Vec<_> =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = read(CLEAN).unwrap().summary.hash;
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, gzip(CLEAN.as_bytes())]) {
        let text = String::from_utf8_lossy(&bytes);
        assert_eq!(
            read(&bytes).unwrap_or_else(|error| panic!("{text}: {error}")).summary.hash,
            clean,
            "{text}"
        );
    }
}

#[test]
fn an_unsettled_decimal_mark_needs_the_option() {
    for (text, point, comma) in
        [("x;y\n1.234;0\n", 1.234, 1234.0), ("x,y\n\"1,234\",0\n", 1234.0, 1.234)]
    {
        assert_refused(read(text), &["line 2", "`x`", "234", "--decimal"]);
        for (mark, value) in [(DecimalMark::Point, point), (DecimalMark::Comma, comma)] {
            let options = TableOptions { decimal_mark: Some(mark), ..TableOptions::default() };
            assert_eq!(
                read_with(text, &options).unwrap().dataset.features().stored_values(),
                [value]
            );
        }
    }
}

#[test]
fn broken_files_are_refused_by_cause_and_line() {
    assert_refused(read(""), &["no rows"]);
    assert_refused(read("x,label\n"), &["no rows"]);
    assert_refused(read("1,5,0\n2,3,1\n"), &["line 1", "header"]);
    assert_refused(read("a,b,label\n1,2,0\n\n1,1\n3,4,1\n"), &["line 4", "2 cells", "has 3"]);
    assert_refused(read("a,b,label\r\n1,2,0\r\n1,2,1,9\r\n"), &["line 3", "4 cells"]);
    assert_refused(read("a,label\n1,0\n\"2,1\n3,0\n"), &["line 3", "quote"]);
    assert_refused(read(b"a,label\n1,caf\xe9\n"), &["line 2", "UTF-8"]);
    let packed = gzip(CLEAN.as_bytes());
    assert_refused(read(&packed[..packed.len() - 12]), &["cannot read"]);
}

/// Several blocks of text, with runs of zeros of every length and line breaks inside quotes.
#[test]
fn a_long_file_matches_what_was_written_on_any_number_of_threads() {
    let (rows, width) = (8_000, 70);
    let (mut rng, mut values) = (Seed::new(1).rng(), Vec::new());
    let header: String = (0..width).map(|column| format!("f{column},")).collect();
    let text = lines(&format!("note,{header}label"), rows, |row| {
        let mut draw = |_| match rng.random_range(0..30) {
            0 => rng.random::<f64>() - 0.5,
            1 | 2 => f64::from(rng.random_range(0..20)),
            _ => 0.0,
        };
        values.extend((0..width).map(&mut draw));
        let cells: String = values[row * width..].iter().map(|value| format!("{value},")).collect();
        format!("\"a \"\"long\"\",\n{}\",{cells}{}", "note ".repeat(20), row % 2)
    });
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert_eq!(
            pool.install(|| read(&text)).unwrap().dataset.features().stored_values(),
            values
        );
        assert_refused(
            pool.install(|| read(format!("{text}x,1\n"))),
            &[&format!("line {}:", 2 * rows + 2)],
        );
    }
}
