//! The few labels that a user has, by hash, path or file name.

use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;
use qmal_core::Context;

use super::extraction::Row;
use crate::error::shown;
use crate::names::{LABEL_NAMES, composed, folded};
use crate::read::{Header, Reader, Reading};
use crate::{Error, Place, Result, TableOptions};

/// Names of the column that says which file a label is for: hashes first, then paths.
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

pub(super) struct KnownLabels {
    path: PathBuf,
    /// Each label's place, key and text.
    entries: Vec<(Place, String, String)>,
}

impl KnownLabels {
    pub(super) fn read(path: &Path, context: &Context) -> Result<Self> {
        let mut reader = Reader::open(&[path], &TableOptions::default(), context)?;
        let keys = columns(&reader.header, KEY_NAMES, "sha256`, `path` or `file")?;
        let label = columns(&reader.header, &LABEL_NAMES.concat(), "label")?[0];
        let mut readings = vec![Reading::Nothing; reader.header.names.len()];
        keys.iter().chain([&label]).for_each(|&column| readings[column] = Reading::Words);

        let mut entries = Vec::new();
        for chunk in reader.read_all(&readings, context)? {
            for (&line, row) in chunk.lines.iter().zip(chunk.words_by_row()) {
                let cell = |column| row.iter().find(|word| word.0 == column).map(|word| word.1);
                let known = |text: &str| reader.notation.category(text).map(String::from);
                let Some(label) = cell(label).and_then(known) else { continue };
                let place = (reader.header.place)(line);
                let key = keys.iter().filter_map(|&key| cell(key)).find(|key| known(key).is_some());
                let key =
                    key.ok_or_else(|| Error::in_row(path, place, "the label names no file"))?;
                entries.push((place, key.into(), label));
            }
        }
        Ok(Self { path: path.into(), entries })
    }

    /// Labels the rows, copies of a file included, and returns the keys that name none.
    pub(super) fn apply(&self, folder: &Path, rows: &mut [Row]) -> Result<Vec<String>> {
        let (mut exact, mut by_name) = (HashMap::default(), HashMap::<_, Vec<_>>::default());
        for Row { path, executable, .. } in &*rows {
            let hash = executable.sha256.as_str();
            let inside = path.strip_prefix(folder).unwrap_or(path);
            let absolute = std::path::absolute(path).unwrap_or_default();
            exact.extend([Path::new(hash), path, inside, &absolute].map(|key| (plain(key), hash)));
            by_name
                .entry(plain(path.file_name().unwrap_or_default().as_ref()))
                .or_default()
                .push(hash);
        }

        let (mut labels, mut unmatched) = (HashMap::<String, &String>::default(), Vec::new());
        for (place, key, label) in &self.entries {
            let fault = |reason| {
                Error::in_row(&self.path, *place, format_args!("`{}` {reason}", shown(key)))
            };
            let name = plain(key.replace('\\', "/").as_ref());
            let hash =
                match (exact.get(&name).or(exact.get(&name.to_lowercase())), by_name.get(&name)) {
                    (Some(hash), _) => *hash,
                    (None, Some(hashes)) if hashes.iter().all(|hash| *hash == hashes[0]) => {
                        hashes[0]
                    }
                    (None, Some(_)) => {
                        return Err(fault(
                            "names several different files; give a path or a SHA-256",
                        ));
                    }
                    (None, None) => {
                        unmatched.push(shown(key));
                        continue;
                    }
                };
            if folded(labels.entry(hash.into()).or_insert(label)) != folded(label) {
                return Err(fault("has another label above, perhaps under another name"));
            }
        }
        for row in rows {
            row.label = labels.get(&row.executable.sha256).map(|&label| label.clone());
        }
        Ok(unmatched)
    }
}

/// The columns that have one of the `usual` names, in the order of those; there is at least one.
fn columns(header: &Header, usual: &[&str], suggestion: &str) -> Result<Vec<usize>> {
    let found = header.among(usual);
    if found.is_empty() {
        let reason = format_args!("its header needs a column called `{suggestion}`");
        return Err(Error::malformed(&header.path, reason));
    }
    Ok(found)
}

/// A path without `./`, in one Unicode form.
fn plain(path: &Path) -> String {
    let parts: PathBuf = path.components().filter(|&part| part != Component::CurDir).collect();
    composed(&parts.to_string_lossy()).into()
}
