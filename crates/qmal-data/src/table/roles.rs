//! What each column is for, from the options and the header alone.

use super::Purpose;
use crate::text::{Header, Reading};
use crate::{Error, Result, TableOptions, TimeColumn};

/// Usual names of a label column, as [`letters`]. A later list counts only if no earlier name occurs.
const LABEL_NAMES: [&[&str]; 3] = [
    &[
        "label",
        "labels",
        "class",
        "classlabel",
        "target",
        "malware",
        "ismalware",
        "malicious",
        "ismalicious",
    ],
    &[
        "y",
        "verdict",
        "classification",
        "groundtruth",
        "legitimate",
        "benign",
        "isbenign",
        "goodware",
    ],
    &["family", "malwarefamily", "malfamily"],
];

pub(super) struct Roles {
    pub label: Option<usize>,
    pub time: Option<usize>,
    pub id: Option<usize>,
    pub group: Option<usize>,
    pub split: Option<usize>,
    /// Ascending.
    pub categorical: Vec<usize>,
    /// By column, as are the readings.
    pub is_kept: Vec<bool>,
    pub readings: Vec<Reading>,
}

impl Roles {
    pub(super) fn assign(
        header: &Header,
        options: &TableOptions,
        purpose: Purpose,
    ) -> Result<Self> {
        let mut claims = Claims { header, owners: vec![None; header.names.len()] };
        let time = match &options.time {
            TimeColumn::Named(name) => Some(name),
            _ => None,
        };
        let named_label = claims.take("--label", &options.label)?.pop();
        let time = claims.take("--time", time)?.pop();
        let id = claims.take("--id", &options.id)?.pop();
        let group = claims.take("--group", &options.group)?.pop();
        let split = claims.take("--split", &options.split)?.pop();
        let categorical = claims.take("--categorical", &options.categorical)?;
        claims.take("--drop", &options.drop)?;
        let mut readings: Vec<_> = claims.owners.iter().map(|&owner| reading(owner)).collect();
        let mut is_kept = vec![false; readings.len()];
        claims.take("--keep", &options.keep)?.into_iter().for_each(|column| is_kept[column] = true);

        let labels = named_label.map_or_else(|| claims.usual_labels(), |label| vec![label]);
        if purpose == Purpose::Learning && labels.len() != 1 {
            let choices =
                if labels.is_empty() { header.choices("label") } else { header.names_of(labels) };
            return Err(Error::UnknownLabel { path: header.path.clone(), choices });
        }
        labels.iter().for_each(|&label| readings[label] = Reading::Words);
        Ok(Self {
            label: labels.first().copied(),
            time,
            id,
            group,
            split,
            categorical,
            is_kept,
            readings,
        })
    }
}

fn reading(owner: Option<&str>) -> Reading {
    match owner {
        None => Reading::Numbers,
        Some("--drop") => Reading::Nothing,
        Some(_) => Reading::Words,
    }
}

/// The first option that named each column.
struct Claims<'a> {
    header: &'a Header,
    owners: Vec<Option<&'static str>>,
}

impl Claims<'_> {
    /// The columns that an option names, ascending.
    fn take<'a>(
        &mut self,
        option: &'static str,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        for name in names {
            let column = self.header.require(option, name)?;
            let owner = *self.owners[column].get_or_insert(option);
            if owner != option && !can_share(owner, option) {
                let (path, name) = (self.header.path.clone(), self.header.names[column].clone());
                return Err(Error::TwoRoles { path, name, options: [owner, option] });
            }
            columns.push(column);
        }
        columns.sort_unstable();
        columns.dedup();
        Ok(columns)
    }

    /// The unclaimed columns with the most usual kind of name for a label.
    fn usual_labels(&self) -> Vec<usize> {
        let names: Vec<_> = self.header.names.iter().map(|name| letters(name)).collect();
        let among = |usual: &&[&str]| -> Vec<_> {
            let is_label =
                |&column: &usize| self.owners[column].is_none() && usual.contains(&&*names[column]);
            (0..names.len()).filter(is_label).collect()
        };
        LABEL_NAMES.iter().map(among).find(|columns| !columns.is_empty()).unwrap_or_default()
    }
}

/// Whether a column that `first` named may be named by `second`, which is taken later.
fn can_share(first: &str, second: &str) -> bool {
    match (first, second) {
        ("--label", _) => second == "--group",
        (_, "--keep") => first == "--categorical",
        (_, "--drop") => first != "--categorical",
        _ => true,
    }
}

/// A name in lower case, without spaces and punctuation.
pub(super) fn letters(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
