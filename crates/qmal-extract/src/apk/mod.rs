//! Android apps: the manifest, and one pass over the code.

mod archive;
mod bytes;
mod code;
mod dex;
mod drebin;
mod instructions;
mod manifest;
mod permissions;

use qmal_core::MemoryBudget;

pub(crate) use archive::{Source, dex_name};
pub use code::Apk;
pub(crate) use code::transitions;
pub(crate) use drebin::Drebin;
pub use manifest::{Manifest, Tag};
pub use permissions::PermissionMap;

use self::archive::{Archive, Part};
use self::dex::Visitor;
use crate::limits::{self, Allowance};
use crate::{Error, Result};

/// Whether this is a zip archive with a manifest. Only its directory is read.
pub(crate) fn is_apk(source: &mut dyn Source) -> bool {
    Archive::open(source, MemoryBudget::bytes(0)).is_ok_and(|archive| archive.has(Part::Manifest))
}

/// Reads the manifest, and visits the DEX files that Android loads: `classes.dex`, `classes2.dex`
/// and so on, up to the first gap.
fn read(
    source: &mut dyn Source,
    budget: MemoryBudget,
    visitor: &mut impl Visitor,
) -> Result<Manifest> {
    let (mut archive, mut bytes) = (Archive::open(source, budget)?, Vec::new());
    if !archive.unpack(Part::Manifest, &mut bytes)? {
        return Err(Error::NotAnApk("the archive has no AndroidManifest.xml"));
    }
    let manifest = Manifest::parse(&bytes)?;
    let (mut number, mut work) = (1, Allowance::for_reading_code());
    while archive.unpack(Part::Dex(number), &mut bytes)? {
        work.raise(limits::DEX_READINGS * bytes.len());
        dex::visit(&bytes, number, &mut work, visitor)?;
        number += 1;
    }
    Ok(manifest)
}
