//! A column of names in which letter case, Unicode form and the spelling of numbers do not matter.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use qmal_core::DistinctRows;

use crate::names::folded;
use crate::text::Notation;

pub(super) struct Categories {
    /// Each category in its commonest spelling, in alphabetical order.
    pub names: Vec<String>,
    /// Each row's place in `names`, unless its cell is missing.
    pub of_row: Vec<Option<usize>>,
}

impl Categories {
    pub(super) fn of(cells: &[&str], notation: Notation) -> Self {
        let spellings = DistinctRows::of(cells.iter());
        let mut counts = vec![0_usize; spellings.first.len()];
        spellings.group_of.iter().for_each(|&spelling| counts[spelling] += 1);
        let mut categories = BTreeMap::<_, Vec<_>>::new();
        for (spelling, &row) in spellings.first.iter().enumerate() {
            if let Some(name) = notation.category(cells[row]) {
                categories.entry(folded(&name).into_owned()).or_default().push((
                    Reverse(counts[spelling]),
                    name,
                    spelling,
                ));
            }
        }
        let (mut names, mut of_spelling) = (Vec::new(), vec![None; counts.len()]);
        for alike in categories.values() {
            alike.iter().for_each(|&(_, _, spelling)| of_spelling[spelling] = Some(names.len()));
            names.extend(alike.iter().min().map(|(_, name, _)| name.to_string()));
        }
        Self {
            names,
            of_row: spellings.group_of.iter().map(|&spelling| of_spelling[spelling]).collect(),
        }
    }

    pub(super) fn missing(&self) -> usize {
        self.of_row.iter().filter(|category| category.is_none()).count()
    }
}
