//! Which rows are about one sample, by the hashes and ids that a table has.

use std::borrow::Cow;

use qmal_core::{Dataset, DistinctRows};

use super::cells::Cells;
use super::kinds::Kinds;
use super::roles::Roles;
use crate::Result;
use crate::names::{digest, letters};
use crate::text::Notation;

/// An id's name, as [`letters`], is an id word or a hash word, perhaps after a sample word.
const ID_WORDS: &[&str] = &["id", "uid", "uuid", "guid"];
const HASH_WORDS: &[&str] = &["hash", "sha", "sha1", "sha256", "sha512", "md5"];
const SAMPLE_WORDS: &[&str] = &["sample", "file", "app", "apk", "exe", "binary", "program"];
/// What stands for no id, beside the usual spellings of a missing cell.
const PLACEHOLDERS: &[&str] = &["none", "nil", "missing", "unknown", "undefined", "unavailable"];

/// Whether a column of this name says which sample a row is about, as `sha256` and `app_id` do.
pub fn is_id_name(name: &str) -> bool {
    let name = letters(name);
    let rest = SAMPLE_WORDS.iter().find_map(|word| name.strip_prefix(word)).unwrap_or(&name);
    let algorithm = rest.strip_suffix("hash").or(rest.strip_prefix("hash")).unwrap_or(rest);
    ID_WORDS.contains(&rest) || HASH_WORDS.contains(&rest) || HASH_WORDS.contains(&algorithm)
}

/// Gives `dataset` the [ids](Dataset::with_ids) in `columns`, each a name and a cell for each row.
/// It also returns the names of the columns in which an id repeats.
///
/// Ids come from the column `named`, and from those with a [usual name](is_id_name). Unless one of
/// those holds hashes, they also come from the column of hashes that ties the fewest rows. Others,
/// such as an import hash, are shared by different files. An empty cell or a placeholder, such as
/// `unknown` or a hash of zeros, ties its row to no other.
///
/// ```
/// use qmal_core::Dataset;
///
/// let data = Dataset::new(ndarray::Array2::<f64>::zeros((4, 1)));
/// let column = ("app_id", &["a7", "a7", "unknown", "unknown"][..]);
/// let (data, repeated) = qmal_data::identify_rows(data, &[column], None)?;
/// assert_eq!((data.ids(), &*repeated[0]), (Some(&[0, 0, 1, 2][..]), "app_id"));
/// # Ok::<(), qmal_data::Error>(())
/// ```
pub fn identify_rows(
    mut dataset: Dataset,
    columns: &[(&str, &[&str])],
    named: Option<&str>,
) -> Result<(Dataset, Vec<String>)> {
    let (by_name, others): (Vec<_>, Vec<_>) =
        columns.iter().partition(|(name, _)| Some(*name) == named || is_id_name(name));
    let numbered = |&(name, cells): &(&str, &[&str])| (name.to_owned(), numbered(cells));
    let mut found: Vec<_> = by_name.iter().map(numbered).collect();
    if !by_name.iter().any(|(_, cells)| holds_hashes(cells)) {
        let hashes = others.iter().filter(|(_, cells)| holds_hashes(cells)).map(numbered);
        found.extend(hashes.min_by_key(|(_, ids)| ids.iter().flatten().count()));
    }
    found.retain(|(_, ids)| ids.iter().any(Option::is_some));
    for (_, ids) in &found {
        dataset = dataset.with_ids(ids.iter().copied())?;
    }
    Ok((dataset, found.into_iter().map(|(name, _)| name).collect()))
}

/// [`identify_rows`] with a table's columns that are not numeric features.
pub(super) fn of_table(
    dataset: Dataset,
    cells: &Cells<'_>,
    roles: &Roles,
    kinds: &Kinds,
) -> Result<(Dataset, Vec<String>)> {
    let names = &cells.header.names;
    let numbers = kinds.identifiers.iter().chain(&kinds.bookkeeping);
    let words = kinds.text.iter().chain(&roles.categorical).chain(&roles.group);
    let mut places: Vec<_> = (numbers.filter(|&&column| is_id_name(&names[column])))
        .chain(words)
        .chain(&roles.id)
        .copied()
        .filter(|column| !roles.labels.contains(column))
        .collect();
    places.sort_unstable();
    places.dedup();
    let texts: Vec<_> = places.iter().map(|&column| cells.texts(column)).collect();
    let texts: Vec<Vec<_>> =
        texts.iter().map(|all| all.iter().map(AsRef::as_ref).collect()).collect();
    let columns: Vec<_> =
        places.iter().zip(&texts).map(|(&at, all)| (&names[at], &all[..])).collect();
    identify_rows(dataset, &columns, roles.id.map(|column| &names[column]))
}

/// Whether most of a column's distinct cells have a hash or a UUID, judged on a few from top to bottom.
pub fn holds_hashes(cells: &[&str]) -> bool {
    let mut sample: Vec<_> = cells.iter().step_by(cells.len() / 500 + 1).collect();
    sample.sort_unstable();
    sample.dedup();
    let is_uuid = |cell: &str| cell.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    2 * sample.iter().filter(|cell| digest(cell).is_some() || is_uuid(cell)).count() > sample.len()
}

/// A number for each row whose id occurs in another row too.
fn numbered(cells: &[&str]) -> Vec<Option<usize>> {
    let key = |cell| match digest(cell) {
        Some(hash) => Some(Cow::from(hash.to_ascii_lowercase())),
        None => Notation::PLAIN.category(cell),
    };
    let keys: Vec<_> = cells.iter().map(|cell| key(cell.trim())).collect();
    let ids = DistinctRows::of(keys.iter());
    let mut counts = vec![0_usize; ids.first.len()];
    ids.group_of.iter().for_each(|&id| counts[id] += 1);

    let has_digit = |key: &str| key.contains(|letter: char| letter.is_ascii_digit());
    let distinct = || ids.first.iter().map(|&row| keys[row].as_deref());
    let with_digits = distinct().flatten().filter(|key| has_digit(key)).count();
    let is_shared = |(key, &count): (Option<&str>, &usize)| {
        let Some(key) = key.filter(|_| count > 1) else { return false };
        // Ids may count from 0, so only its frequency shows that it stands for no id.
        let is_zero = key == "-1" || key.chars().all(|letter| "0-".contains(letter));
        let is_common = count * (counts.len() - 1) > 2 * (cells.len() - count);
        let word = letters(key);
        !(word.is_empty()
            || PLACEHOLDERS.contains(&&*word)
            || (!has_digit(key) && 2 * with_digits > counts.len() && digest(key).is_none())
            || (is_zero && (is_common || digest(key).is_some())))
    };
    let is_shared: Vec<_> = distinct().zip(&counts).map(is_shared).collect();
    ids.group_of.iter().map(|&id| is_shared[id].then_some(id)).collect()
}
