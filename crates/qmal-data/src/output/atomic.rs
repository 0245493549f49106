//! Files that are replaced whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const DRAFT_PREFIX: &str = ".qmal-";

/// Writes a file through `write`, and leaves any old one whole if that fails or is killed.
///
/// The new file is written beside the old one, synced, and renamed over it. It has the old one's
/// permissions, or the usual ones. A link is followed, and a device or pipe is written directly.
/// Every I/O error names the path.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("note.txt");
/// qmal_data::write_atomically(&path, |writer| writeln!(writer, "whole"))?;
/// assert_eq!(std::fs::read_to_string(&path)?, "whole\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write_atomically<T, E: From<io::Error>>(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
) -> Result<T, E> {
    let path = path.as_ref();
    replace(path, |file| {
        let mut writer = BufWriter::with_capacity(64 << 10, Named { file, path });
        let result = write(&mut writer)?;
        writer.flush()?;
        Ok(result)
    })
}

/// [`write_atomically`] with the file itself. `write_to` names the path in its own errors.
pub(super) fn replace<T, E: From<io::Error>>(
    path: &Path,
    write_to: impl FnOnce(&File) -> Result<T, E>,
) -> Result<T, E> {
    let Some((draft, target)) = draft(path).map_err(naming(path))? else {
        return write_to(&File::create(path).map_err(naming(path))?);
    };
    let result = write_to(draft.as_file())?;
    draft.as_file().sync_all().map_err(naming(path))?;
    draft.persist(target).map_err(|failure| naming(path)(failure.error))?;
    Ok(result)
}

/// Fails now, before long work, if [`write_atomically`] could not start. It changes nothing.
pub fn check_writable(path: impl AsRef<Path>) -> io::Result<()> {
    draft(path.as_ref()).map(drop).map_err(naming(path.as_ref()))
}

/// Whether this is a file that [`write_atomically`] has not renamed yet.
pub fn is_draft(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(DRAFT_PREFIX))
}

/// An empty file beside the target, and the target; nothing for a device or pipe.
fn draft(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let old = fs::metadata(path).ok();
    let names_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    match &old {
        _ if names_folder || path.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
        Some(old) if !old.is_file() => return Ok(None),
        Some(old) if old.permissions().readonly() => {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        _ => {}
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().unwrap_or(&target);
    // `tempfile` on its own would make the file private to its owner.
    let draft = tempfile::Builder::new()
        .prefix(DRAFT_PREFIX)
        .make_in(folder, |path| File::create_new(path))?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    Ok(Some((draft, target)))
}

/// Makes a folder for output, and any folders above it, unless it exists.
pub fn create_folder(path: impl AsRef<Path>) -> io::Result<()> {
    fs::create_dir_all(&path).map_err(naming(path.as_ref()))
}

pub(super) fn naming(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
}

struct Named<'a> {
    file: &'a File,
    path: &'a Path,
}

impl Write for Named<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(naming(self.path))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(naming(self.path))
    }
}
