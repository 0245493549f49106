//! What each column is for, from the options and the header.

use qmal_core::{Setting, names_malware};

use super::cells::Cells;
use crate::names::{FAMILY_NAMES, LABEL_NAMES, letters};
use crate::read::{Header, Reading};
use crate::{Error, Result, TableOptions, TimeColumn};

/// The options that name columns.
#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Role {
    Label,
    Time,
    Id,
    Group,
    Split,
    Categorical,
    Drop,
    Keep,
}

impl Role {
    fn setting(self) -> Setting {
        Setting::named(self.into())
    }
}

pub(super) struct Roles {
    /// The column that was named, or else those that could be the label.
    pub labels: Vec<usize>,
    pub time: Option<usize>,
    pub id: Option<usize>,
    pub group: Option<usize>,
    pub split: Option<usize>,
    pub by: Option<usize>,
    /// Ascending.
    pub categorical: Vec<usize>,
    /// By column, as are the readings.
    pub is_kept: Vec<bool>,
    pub readings: Vec<Reading>,
}

impl Roles {
    pub(super) fn assign(header: &Header, options: &TableOptions) -> Result<Self> {
        let mut claims = NamedColumns { header, owners: vec![None; header.names.len()] };
        let time = match &options.time {
            TimeColumn::Named(name) => Some(name),
            _ => None,
        };
        let named_label = claims.take(Role::Label, &options.label)?.pop();
        let time = claims.take(Role::Time, time)?.pop();
        let id = claims.take(Role::Id, &options.id)?.pop();
        let group = claims.take(Role::Group, &options.group)?.pop();
        let split = claims.take(Role::Split, &options.split)?.pop();
        let categorical = claims.take(Role::Categorical, &options.categorical)?;
        claims.take(Role::Drop, &options.drop)?;
        let of_format = header.time.filter(|&column| {
            options.time == TimeColumn::Automatic && claims.owners[column].is_none()
        });
        of_format.inspect(|&column| claims.owners[column] = Some(Role::Time));
        let mut readings: Vec<_> = claims.owners.iter().map(|&owner| reading(owner)).collect();
        let mut is_kept = vec![false; readings.len()];
        claims
            .take(Role::Keep, &options.keep)?
            .into_iter()
            .for_each(|column| is_kept[column] = true);

        let labels = named_label.map_or_else(|| claims.usual_labels(), |label| vec![label]);
        labels.iter().for_each(|&label| readings[label] = Reading::Words);
        // It may have any other role as well.
        let by = options.by.as_ref().map(|name| header.require(Setting::named("by"), name));
        let by = by.transpose()?;
        if let Some(column) = by.filter(|&column| readings[column] == Reading::Nothing) {
            readings[column] = Reading::Words;
        }
        Ok(Self {
            by,
            labels,
            time: time.or(of_format),
            id,
            group,
            split,
            categorical,
            is_kept,
            readings,
        })
    }

    /// Where no name says which column is the label, takes those of words such as benign and malware.
    pub(super) fn with_labels_by_value(mut self, cells: &Cells<'_>) -> Self {
        let holds_both = |&column: &usize| {
            let is_open = self.readings[column] == Reading::Numbers && !self.is_kept[column];
            is_open
                && cells.words(column).take(1_000).any(|word| names_malware(word).is_some())
                && {
                    let names = cells.categories(column).names;
                    let has = |side| names.iter().any(|name| names_malware(name) == Some(side));
                    names.len() <= 3 && has(true) && has(false)
                }
        };
        if self.labels.is_empty() {
            self.labels = (0..self.readings.len()).filter(holds_both).collect();
        }
        self
    }

    /// The column that figures are broken down by: the named one, or else one with a usual name for
    /// families among the `text` columns and the group.
    pub(super) fn families(&self, header: &Header, text: &[usize]) -> Option<usize> {
        let is_usual = |column: &usize| {
            FAMILY_NAMES.contains(&&*letters(&header.names[*column]))
                && !self.labels.contains(column)
        };
        self.by.or_else(|| text.iter().copied().chain(self.group).find(is_usual))
    }

    pub(super) fn label(&self, header: &Header) -> Result<usize> {
        let choices = match self.labels[..] {
            [only] => return Ok(only),
            [] => header.choices("label"),
            _ => header.names_of(self.labels.iter().copied()),
        };
        Err(Error::UnknownLabel { path: header.path.clone(), choices })
    }
}

fn reading(owner: Option<Role>) -> Reading {
    match owner {
        None => Reading::Numbers,
        Some(Role::Drop) => Reading::Nothing,
        Some(_) => Reading::Words,
    }
}

/// The first option that named each column.
struct NamedColumns<'a> {
    header: &'a Header,
    owners: Vec<Option<Role>>,
}

impl NamedColumns<'_> {
    /// The columns that an option names, ascending.
    fn take<'a>(
        &mut self,
        option: Role,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        for name in names {
            let column = self.header.require(option.setting(), name)?;
            let owner = *self.owners[column].get_or_insert(option);
            if owner != option && !can_share(owner, option) {
                let (path, name) = (self.header.path.clone(), self.header.names[column].to_owned());
                let options = Box::new([owner, option].map(Role::setting));
                return Err(Error::TwoRoles { path, name, options });
            }
            columns.push(column);
        }
        columns.sort_unstable();
        columns.dedup();
        Ok(columns)
    }

    /// The unclaimed columns with the most usual kind of name for a label.
    fn usual_labels(&self) -> Vec<usize> {
        let unclaimed = |usual: &[&str]| {
            let mut columns = self.header.among(usual);
            columns.retain(|&column| self.owners[column].is_none());
            columns.sort_unstable();
            columns
        };
        LABEL_NAMES.into_iter().map(unclaimed).find(|found| !found.is_empty()).unwrap_or_default()
    }
}

/// Whether a column that `first` named may be named by `second`, which is taken later.
fn can_share(first: Role, second: Role) -> bool {
    match (first, second) {
        (Role::Label, _) => second == Role::Group,
        (_, Role::Keep) => first == Role::Categorical,
        (_, Role::Drop) => first != Role::Categorical,
        _ => true,
    }
}
