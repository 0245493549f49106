//! What a user knows of some files, by hash, path or file name.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use qmal_core::{Context, Result, names_malware, printable};
use qmal_data::{Error, Place, TableOptions, TextColumn, TextTable, TimeColumn, composed};
use qmal_extract::{Walk, sha256_of};
use rayon::prelude::*;

use super::ExtractOptions;

/// Names of the column that says which file a row is about: hashes first, then paths.
const KEY_NAMES: &[&str] = &[
    "sha256",
    "sha256hash",
    "hash",
    "sha",
    "path",
    "filepath",
    "file",
    "filename",
    "name",
    "sample",
];
const FAMILY_NAMES: &[&str] = &["family", "malwarefamily", "malfamily", "familyid", "avclass"];

#[derive(Debug, Default)]
pub(super) struct KnownLabels {
    /// The label first.
    pub headings: Vec<String>,
    /// The file's columns of numbers.
    pub left_out: Vec<String>,
    /// For each distinct file, the key of its first row, and its cells under the headings.
    files: Vec<(String, Vec<String>)>,
    by_hash: HashMap<String, usize>,
}

/// One row of the label file.
struct Entry {
    place: Place,
    key: String,
    cells: Vec<String>,
}

impl KnownLabels {
    pub(super) fn read(
        options: &ExtractOptions,
        roots: &[PathBuf],
        context: &Context,
    ) -> Result<Self> {
        let mut known = Self { headings: vec!["label".into()], ..Self::default() };
        let Some(path) = &options.labels else { return Ok(known) };
        let entries = known.read_entries(path, options, context)?;
        let named = NamedFiles::find(&entries, roots, context)?;
        for Entry { place, key, cells } in entries {
            let fault = |reason| {
                let reason = format!("`{:.120}` {reason}", printable(&key));
                Error::MalformedRow { path: path.clone(), place, reason }
            };
            let hash = (named.hash_of(&key))
                .ok_or_else(|| fault("names several different files; give a path or a SHA-256"))?;
            let number = *known.by_hash.entry(hash).or_insert(known.files.len());
            let Some((_, earlier)) = known.files.get_mut(number) else {
                known.files.push((key, cells));
                continue;
            };
            if [&earlier[0], &cells[0]].iter().all(|label| !label.is_empty())
                && earlier[0].to_lowercase() != cells[0].to_lowercase()
            {
                return Err(fault("has another label above, perhaps under another name").into());
            }
            let gaps = earlier.iter_mut().zip(cells).filter(|(earlier, _)| earlier.is_empty());
            gaps.for_each(|(earlier, cell)| *earlier = cell);
        }
        Ok(known)
    }

    /// Sets the headings on the way.
    fn read_entries(
        &mut self,
        path: &Path,
        options: &ExtractOptions,
        context: &Context,
    ) -> Result<Vec<Entry>> {
        let ExtractOptions { label, time, encoding, .. } = options.clone();
        let reading = TableOptions { label, time, encoding, ..TableOptions::default() };
        let table = TextTable::read(path, &[KEY_NAMES, FAMILY_NAMES].concat(), &reading, context)?;
        let needs = |name| {
            let reason = format!("its header needs a column called `{name}`");
            Error::Malformed { path: path.into(), reason }
        };
        let (keys, mut families): (Vec<_>, Vec<_>) =
            table.wanted.into_iter().partition(|column| KEY_NAMES.contains(&&*column.letters));
        keys.first().ok_or_else(|| needs("sha256`, `path` or `file"))?;
        let (mut label, mut dates) = (table.label.ok_or_else(|| needs("label"))?, table.dates);

        // Under a name such as `legitimate`, a 1 is no malware, so that name must stay.
        if options.label.is_none()
            && names_malware(label.letters.trim_start_matches("is")) != Some(false)
        {
            label.name = "label".into();
        }
        match options.time {
            TimeColumn::Automatic => {}
            TimeColumn::Named(_) => dates.iter_mut().for_each(|column| column.name = "date".into()),
            TimeColumn::None => dates.clear(),
        }
        // Families by number would be read as a feature that gives the label away.
        let numbered = families.iter_mut().flat_map(|column| &mut column.cells);
        numbered
            .filter(|cell| cell.parse::<f64>().is_ok())
            .for_each(|cell| cell.insert_str(0, "family "));

        let mut columns = vec![label];
        for column in dates.into_iter().chain(families).chain(table.words) {
            let is_new = |other: &TextColumn| other.name != column.name;
            let is_filled = column.cells.iter().any(|cell| !cell.is_empty());
            if is_filled && column.name != "features" && columns.iter().all(is_new) {
                columns.push(column);
            }
        }
        self.headings = columns.iter().map(|column| column.name.clone()).collect();
        self.left_out = table.numeric;

        let mut entries = Vec::new();
        for (row, place) in table.places.into_iter().enumerate() {
            let take = |column: &mut TextColumn| std::mem::take(&mut column.cells[row]);
            let cells: Vec<_> = columns.iter_mut().map(take).collect();
            match keys.iter().map(|column| &column.cells[row]).find(|key| !key.is_empty()) {
                _ if cells.iter().all(String::is_empty) => {}
                Some(key) => entries.push(Entry { place, key: key.clone(), cells }),
                None if cells[0].is_empty() => {}
                None => {
                    let reason = "the label names no file".into();
                    return Err(Error::MalformedRow { path: path.into(), place, reason }.into());
                }
            }
        }
        Ok(entries)
    }

    /// The number of distinct files.
    pub(super) fn len(&self) -> usize {
        self.files.len()
    }

    /// A file's number and cells.
    pub(super) fn find(&self, sha256: &str) -> Option<(usize, &[String])> {
        self.by_hash.get(sha256).map(|&number| (number, &*self.files[number].1))
    }

    /// The keys of the labelled files whose numbers are not marked.
    pub(super) fn unmatched(&self, is_matched: &[bool]) -> Vec<String> {
        let lost =
            self.files.iter().zip(is_matched).filter(|(file, is)| !**is && !file.1[0].is_empty());
        lost.map(|((key, _), _)| format!("{:.120}", printable(key))).collect()
    }
}

/// The hashes of the files that keys name. They are needed first, since a copy may come before its file.
#[derive(Default)]
struct NamedFiles {
    by_path: HashMap<String, String>,
    /// `None` where different files share the name.
    by_name: HashMap<String, Option<String>>,
}

impl NamedFiles {
    fn find(entries: &[Entry], roots: &[PathBuf], context: &Context) -> Result<Self> {
        let keys: HashSet<_> = entries.iter().map(|it| plain_key(&it.key)).collect();
        let mut named = Vec::new();
        for root in roots {
            for path in Walk::new([root]).filter(|it| it.fault.is_none()).map(|found| found.path) {
                context.check_cancelled()?;
                let absolute = std::path::absolute(&path).unwrap_or_default();
                let inside = path.strip_prefix(root).unwrap_or(&path);
                let name = Path::new(path.file_name().unwrap_or_default());
                let spellings = [name, &path, inside, &absolute].map(plain);
                if spellings.iter().any(|spelling| keys.contains(spelling)) {
                    named.push((spellings.map(|it| keys.contains(&it).then_some(it)), path));
                }
            }
        }
        let task = context.task("finding the labelled files", named.len());
        let hashes =
            named.par_iter().map(|(_, path)| task.advance(1).map(|()| sha256_of(path).ok()));
        let hashes = hashes.collect::<Result<Vec<_>, _>>()?;

        let mut found = Self::default();
        for (([name, paths @ ..], _), hash) in named.into_iter().zip(hashes) {
            let Some(hash) = hash else { continue };
            found.by_path.extend(paths.into_iter().flatten().map(|path| (path, hash.clone())));
            if let Some(name) = name {
                let only = found.by_name.entry(name).or_insert_with(|| Some(hash.clone()));
                only.take_if(|only| *only != hash);
            }
        }
        Ok(found)
    }

    /// A key that names no file may be a hash itself. There is none for a name of different files.
    fn hash_of(&self, key: &str) -> Option<String> {
        let key = plain_key(key);
        match (self.by_path.get(&key), self.by_name.get(&key)) {
            (Some(hash), _) => Some(hash.clone()),
            (None, Some(only)) => only.clone(),
            (None, None) => Some(key.to_lowercase()),
        }
    }
}

fn plain_key(key: &str) -> String {
    plain(key.replace('\\', "/").as_ref())
}

/// A path without `./`, in one Unicode form.
fn plain(path: &Path) -> String {
    let parts: PathBuf = path.components().filter(|&part| part != Component::CurDir).collect();
    composed(&parts.to_string_lossy()).into()
}
