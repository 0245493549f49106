//! PE files, and EMBER's records of them.

mod ember2024;
mod irregular;
mod programs;
mod samples;
mod signatures;
mod summary;

use qmal_extract::pe::Layout;

/// The columns of both layouts by name.
struct Values(Vec<(&'static str, f64)>);

impl Values {
    fn of(bytes: &[u8]) -> Self {
        let named = |layout: Layout| {
            let values = layout.extract(bytes).unwrap();
            assert_eq!(values.len(), layout.names().len());
            layout.names().iter().map(String::as_str).zip(values)
        };
        Self(named(Layout::Summary).chain(named(Layout::Ember2024)).collect())
    }

    fn get(&self, name: &str) -> f64 {
        self.0.iter().find(|column| column.0 == name).expect(name).1
    }

    /// The buckets of a hashed group that are not 0.
    fn buckets(&self, stem: &str) -> Vec<(usize, f64)> {
        let prefix = format!("{stem}_bucket_");
        let group = self.0.iter().filter(|column| column.0.starts_with(&prefix));
        group.map(|column| column.1).enumerate().filter(|bucket| bucket.1 != 0.0).collect()
    }

    #[track_caller]
    fn assert(&self, expected: &[(&str, f64)]) {
        expected.iter().for_each(|&(name, value)| assert_eq!(self.get(name), value, "{name}"));
    }
}

#[test]
fn columns_are_found_by_name_or_as_thrembers_numbered_vector() {
    let matching =
        |names: &[String]| Layout::matching(&Vec::from_iter(names.iter().map(String::as_str)));
    for (layout, width) in [(Layout::Summary, 99), (Layout::Ember2024, 2_480)] {
        assert_eq!(matching(layout.names()), Some((layout, (0..width).map(Some).collect())));
    }
    let numbered = |stem, numbers: std::ops::Range<usize>| {
        matching(&Vec::from_iter(numbers.map(|at| format!("{stem}{at}"))))
    };
    let (layout, positions) = numbered("x", 0..2_568).unwrap();
    assert_eq!(
        (layout, positions[2_479], positions[2_480]),
        (Layout::Ember2024, Some(2_479), None)
    );
    assert_eq!(numbered("F", 1..2_481).unwrap().1[0], Some(0));
    assert_eq!(
        [numbered("x", 0..2_381), numbered("x", 2..2_570), numbered("x", 0..0)],
        [None, None, None]
    );
    assert!(
        qmal_extract::pe::REDEFINED
            .iter()
            .all(|name| Layout::Summary.names().iter().any(|own| own == name))
    );
}
