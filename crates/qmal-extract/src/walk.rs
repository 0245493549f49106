//! The files in a folder, in order, in memory that does not grow with their number.

use std::collections::{BinaryHeap, VecDeque};
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::PathBuf;

use crate::Error;

/// The most names of one folder that are held. A larger folder is listed again for each such page.
const PAGE: usize = 1 << 15;

/// The files among some paths and in the folders below them, in the order of their names.
///
/// A link is followed only if it is one of the given paths. Other links, devices and folders that cannot
/// be listed come with the reason why they give no features.
///
/// ```no_run
/// let files = qmal_extract::Walk::new(["samples"]).filter(|found| found.fault.is_none()).count();
/// ```
#[derive(Debug)]
pub struct Walk {
    roots: VecDeque<PathBuf>,
    /// From the outermost to the innermost.
    open: Vec<Listing>,
    page: usize,
}

/// Something in a folder that is not itself a readable folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// It starts with one of the paths that were given.
    pub path: PathBuf,
    /// Why it is not a file to read, if so.
    pub fault: Option<Error>,
}

#[derive(Debug)]
struct Listing {
    folder: PathBuf,
    /// The rest of the page, with the next name last.
    names: Vec<OsString>,
    /// Where the next page starts after, unless this is the last.
    continues_after: Option<OsString>,
}

impl Listing {
    fn read(folder: PathBuf, after: &OsString, page: usize) -> io::Result<Self> {
        let mut first = BinaryHeap::new();
        for entry in fs::read_dir(&folder)? {
            let name = entry?.file_name();
            if name > *after && (first.len() < page || first.peek() > Some(&name)) {
                first.push(name);
                if first.len() > page {
                    first.pop();
                }
            }
        }
        let continues_after = first.peek().filter(|_| first.len() == page).cloned();
        let mut names = first.into_sorted_vec();
        names.reverse();
        Ok(Self { folder, names, continues_after })
    }
}

impl Walk {
    /// Walks these files and folders, in this order.
    pub fn new(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Self { roots: paths.into_iter().map(Into::into).collect(), open: Vec::new(), page: PAGE }
    }

    /// Opens the page of a folder that follows a name, or says why it cannot.
    fn enter(&mut self, folder: PathBuf, after: &OsString) -> Option<Found> {
        let listing = Listing::read(folder.clone(), after, self.page);
        let fault = listing.map(|listing| self.open.push(listing)).err()?;
        Some(Found { path: folder, fault: Some(fault.into()) })
    }
}

impl Iterator for Walk {
    type Item = Found;

    fn next(&mut self) -> Option<Found> {
        loop {
            let found = match self.open.last_mut().map(|open| (open.names.pop(), &open.folder)) {
                Some((None, _)) => {
                    let Listing { folder, continues_after, .. } = self.open.pop()?;
                    continues_after.and_then(|after| self.enter(folder, &after))
                }
                next => {
                    let inner = next.and_then(|(name, folder)| Some(folder.join(name?)));
                    let (facts, path) = match inner {
                        Some(path) => (path.symlink_metadata(), path),
                        None => self.roots.pop_front().map(|path| (path.metadata(), path))?,
                    };
                    match facts {
                        Ok(facts) if facts.is_dir() => self.enter(path, &OsString::new()),
                        Ok(facts) if facts.is_file() => Some(Found { path, fault: None }),
                        Ok(_) => Some(Found { path, fault: Some(Error::NotAFile) }),
                        Err(fault) => Some(Found { path, fault: Some(fault.into()) }),
                    }
                }
            };
            if found.is_some() {
                return found;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_of_a_page_does_not_change_the_order() {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["a", "b/a", "b/b", "b/c/a", "c", "d", "e"].map(|it| folder.path().join(it));
        fs::create_dir_all(folder.path().join("b/c")).unwrap();
        paths.iter().rev().for_each(|path| fs::write(path, "").unwrap());
        for page in 1..7 {
            let walk = Walk { page, ..Walk::new([folder.path()]) };
            assert_eq!(Vec::from_iter(walk.map(|found| found.path)), paths, "{page}");
        }
    }
}
