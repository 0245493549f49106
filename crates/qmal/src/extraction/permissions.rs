//! A user's permission map, in any of its usual formats.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use qmal_core::{Context, Result};
use qmal_data::{Error, TableOptions, TextTable};
use qmal_extract::PermissionMap;

const MOST_BYTES: u64 = 64 << 20;
const CLASS_NAMES: &[&str] = &["callerclass", "classname", "class"];
const METHOD_NAMES: &[&str] = &["method", "api", "callermethod", "methodname"];
const PERMISSION_NAMES: &[&str] = &["permission", "permissions"];

/// Reads a map of up to 64 MiB from Android's methods to their permissions.
///
/// It is [JSON](PermissionMap::from_json), axplorer's lines of `method :: permission, permission`, or a
/// table with the columns `method` and `permission`, and perhaps `class`.
pub fn read_permission_map(path: &Path, context: &Context) -> Result<Arc<PermissionMap>> {
    let mut bytes = Vec::new();
    (File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)))
        .map_err(|cause| Error::Read { path: path.into(), cause })?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(Error::PastLimit { path: path.into(), limit: MOST_BYTES, what: "bytes" }.into());
    }
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let map = if text.starts_with('{') {
        PermissionMap::from_json(text)
    } else if text.lines().next().is_some_and(|line| line.contains("::")) {
        of_lists(text.lines().filter_map(|line| line.split_once("::")))
    } else {
        let rows = read_table(path, context)?;
        of_lists(rows.iter().map(|(method, permissions)| (&**method, &**permissions)))
    };
    let named =
        |fault: qmal_core::Error| Error::Malformed { path: path.into(), reason: fault.to_string() };
    Ok(map.map_err(named)?.into())
}

/// Each method has its permissions in one text.
fn of_lists<'a>(rows: impl Iterator<Item = (&'a str, &'a str)>) -> Result<PermissionMap> {
    let pairs =
        |(method, all): (&'a str, &'a str)| all.split([',', ';', ' ']).map(move |it| (method, it));
    PermissionMap::new(rows.flat_map(pairs))
}

fn read_table(path: &Path, context: &Context) -> Result<Vec<(String, String)>> {
    let wanted = [CLASS_NAMES, METHOD_NAMES, PERMISSION_NAMES];
    let table = TextTable::read(path, &wanted.concat(), &TableOptions::default(), context)?;
    // A column called `class` is taken for the label.
    let columns = || table.wanted.iter().chain(&table.label);
    let [class, method, permission] =
        wanted.map(|names| columns().find(|it| names.contains(&&*it.letters)));
    let (method, permission) = method.zip(permission).ok_or_else(|| Error::Malformed {
        path: path.into(),
        reason: "a permission map's header needs the columns `method` and `permission`".into(),
    })?;
    let row = |row: usize| {
        let class = class.map(|class| class.cells[row].trim_end_matches(';').to_owned() + ".");
        (class.unwrap_or_default() + &method.cells[row], permission.cells[row].clone())
    };
    Ok((0..table.places.len()).map(row).collect())
}
