//! Which feature set a table's columns are, and where extracted features go among them.

use std::sync::Arc;

use foldhash::HashMap;
use qmal_core::{Choice, Column};

use crate::apk::Drebin;
use crate::pe::Layout;
use crate::{Extractor, FeatureSet, NamedValues, PermissionMap};

/// The extractor for the columns of a table or a model, which it recognises by their names.
///
/// Names match in another letter case, unless that is ambiguous.
///
/// ```
/// use qmal_extract::{ColumnMatch, FeatureSet};
///
/// let columns = ["activitylist_.main", "downloads"].map(Into::into);
/// let found = ColumnMatch::of(&columns, None).unwrap();
/// assert_eq!((found.extractor().set(), found.lacking()), (FeatureSet::Drebin, &[1][..]));
/// assert_eq!(found.row(&vec![("ActivityList_.Main".into(), 1.0)]), [(0, 1.0)]);
/// ```
#[derive(Clone, Debug)]
pub struct ColumnMatch {
    extractor: Extractor,
    /// By the extractor's name.
    positions: HashMap<String, usize>,
    /// The names that have capitals, in lower case; `None` where several share one.
    lowered: HashMap<String, Option<usize>>,
    lacking: Vec<usize>,
}

impl ColumnMatch {
    /// The set that gives the most of these columns, if any gives one.
    pub fn of(columns: &[Column], permissions: Option<Arc<PermissionMap>>) -> Option<Self> {
        let names: Vec<_> = columns.iter().map(Column::to_string).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let of_programs = Layout::matching(&names);
        let sources = |set: FeatureSet| {
            let extractor = Extractor::new(set).with_permission_map(permissions.clone());
            let source = |(at, &name): (usize, &&'_ str)| match (set.layout(), &of_programs) {
                (Some(own), Some((layout, places))) if own == *layout => {
                    places[at].map(|place| layout.names()[place].clone())
                }
                (Some(_), _) => None,
                (None, _) => match set.chain() {
                    Some(chain) => chain.has_column(name),
                    None => extractor.drebin().can_produce(name),
                }
                .then(|| name.to_owned()),
            };
            (names.iter().enumerate().map(source).collect::<Vec<_>>(), extractor)
        };
        let lacks = |sources: &[Option<String>]| sources.iter().filter(|it| it.is_none()).count();
        let (sources, extractor) =
            FeatureSet::choices().into_iter().map(sources).min_by_key(|(found, _)| lacks(found))?;

        let lacking = Vec::from_iter((0..names.len()).filter(|&at| sources[at].is_none()));
        let positions: HashMap<_, _> =
            sources.into_iter().zip(0..).filter_map(|(name, at)| Some((name?, at))).collect();
        let mut lowered = HashMap::default();
        for (name, &at) in positions.iter().filter(|(name, _)| name.contains(char::is_uppercase)) {
            lowered.entry(name.to_lowercase()).and_modify(|only| *only = None).or_insert(Some(at));
        }
        (!positions.is_empty()).then_some(Self { extractor, positions, lowered, lacking })
    }

    /// What makes the features.
    pub fn extractor(&self) -> &Extractor {
        &self.extractor
    }

    /// The ascending positions of the columns that no file can fill.
    pub fn lacking(&self) -> &[usize] {
        &self.lacking
    }

    /// Whether a column is one of Drebin's restricted calls or used permissions.
    pub fn needs_permission_map(column: &Column) -> bool {
        Drebin::needs_map(column.name())
    }

    /// Those of a file's features that have a column, by its ascending position.
    pub fn row(&self, features: &NamedValues) -> Vec<(usize, f64)> {
        let position = |name: &str| {
            self.positions.get(name).copied().or_else(|| {
                let name = name.trim().to_lowercase();
                match (self.positions.get(&name), self.lowered.get(&name)) {
                    (Some(&at), None) | (None, Some(&Some(at))) => Some(at),
                    _ => None,
                }
            })
        };
        let placed = features.iter().filter_map(|(name, value)| Some((position(name)?, *value)));
        let mut row: Vec<_> = placed.collect();
        row.sort_by_key(|&(column, _)| column);
        row.dedup_by_key(|&mut (column, _)| column);
        row
    }
}
