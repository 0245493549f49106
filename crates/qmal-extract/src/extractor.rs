//! From one file's bytes to its features.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};
use std::sync::{Arc, LazyLock};

use qmal_core::{MemoryBudget, choices};
use strum::{Display, VariantArray};

use crate::apk::{self, Drebin, Source};
use crate::pe::{self, Layout};
use crate::{Error, MarkovChain, PermissionMap, Result};

/// One file's features by name. NaN is a value that a damaged table hides.
///
/// A set with [fixed columns](FeatureSet::columns) gives them all, in order. The others leave zeros out.
pub type NamedValues = Vec<(Cow<'static, str>, f64)>;

/// What is extracted, and so from which kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum FeatureSet {
    /// Drebin's eight sets of an APK, as APIGraph names them. Each feature is 1 where it is present.
    Drebin,
    /// The same, but every call into `android*` is a suspicious call, as in the AndroZoo table of Chen,
    /// Ding and Wagner.
    DrebinCalls,
    /// MaMaDroid's chain over [11 families](MarkovChain::all_families), from every call in an APK.
    Mamadroid,
    /// MaMaDroid's chain over [Android's packages](MarkovChain::android_packages).
    MamadroidPackages,
    /// 99 facts of a PE file's headers, sections and strings, as in EMBER 2017 and 2018.
    Pe,
    /// EMBER2024's vector of a PE file, without pefile's warnings.
    Ember,
}

choices!(FeatureSet, "the feature set");

impl FeatureSet {
    /// The names of the features, unless the set is too wide to write out its zeros.
    pub fn columns(self) -> Option<&'static [String]> {
        static FAMILIES: LazyLock<Vec<String>> = LazyLock::new(|| {
            let chain = MarkovChain::all_families();
            (0..chain.width()).map(|column| chain.column_name(column)).collect()
        });
        match self {
            Self::Mamadroid => Some(&FAMILIES),
            _ => self.layout().map(Layout::names),
        }
    }

    /// Whether a feature is only ever present or absent.
    pub fn is_drebin(self) -> bool {
        matches!(self, Self::Drebin | Self::DrebinCalls)
    }

    /// What its files are called: `APK` or `PE file`.
    pub fn kind_of_file(self) -> &'static str {
        if self.layout().is_some() { "PE file" } else { "APK" }
    }

    pub(crate) fn layout(self) -> Option<Layout> {
        match self {
            Self::Pe => Some(Layout::Summary),
            Self::Ember => Some(Layout::Ember2024),
            _ => None,
        }
    }

    pub(crate) fn chain(self) -> Option<&'static MarkovChain> {
        static FAMILIES: LazyLock<MarkovChain> = LazyLock::new(MarkovChain::all_families);
        static PACKAGES: LazyLock<MarkovChain> = LazyLock::new(MarkovChain::android_packages);
        match self {
            Self::Mamadroid => Some(&FAMILIES),
            Self::MamadroidPackages => Some(&PACKAGES),
            _ => None,
        }
    }
}

/// Turns files into one [`FeatureSet`]. A file is parsed and never run.
///
/// The time is linear in a PE file, or in an APK's unpacked code, of which one DEX file is held at a
/// time. [`Self::samples`] reads whole folders.
///
/// ```no_run
/// use qmal_extract::{Extractor, FeatureSet};
///
/// for (name, _) in Extractor::new(FeatureSet::Drebin).extract(&std::fs::read("app.apk")?)? {
///     println!("{name}");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extractor {
    set: FeatureSet,
    permissions: Option<Arc<PermissionMap>>,
}

impl Extractor {
    /// Without a permission map, Drebin has neither restricted calls nor used permissions.
    pub fn new(set: FeatureSet) -> Self {
        Self { set, permissions: None }
    }

    /// With this map, or without any.
    #[must_use]
    pub fn with_permission_map(self, map: Option<Arc<PermissionMap>>) -> Self {
        Self { permissions: map, ..self }
    }

    /// What it extracts.
    pub fn set(&self) -> FeatureSet {
        self.set
    }

    /// The features of the file that has these bytes.
    pub fn extract(&self, bytes: &[u8]) -> Result<NamedValues> {
        match self.set.layout() {
            Some(layout) => of_program(layout, bytes),
            None => self.of_app(&mut Cursor::new(bytes), MemoryBudget::default()),
        }
    }

    pub(crate) fn read(
        &self,
        source: &mut dyn Source,
        budget: MemoryBudget,
    ) -> Result<NamedValues> {
        match self.set.layout() {
            Some(layout) => of_program(layout, &read_program(source, budget)?),
            None => self.of_app(source, budget),
        }
    }

    pub(crate) fn drebin(&self) -> Drebin<'_> {
        let takes_every_call = self.set == FeatureSet::DrebinCalls;
        Drebin { permissions: self.permissions.as_deref(), takes_every_call }
    }

    fn of_app(&self, source: &mut dyn Source, budget: MemoryBudget) -> Result<NamedValues> {
        let Some(chain) = self.set.chain() else {
            let names = self.drebin().names(source, budget)?;
            return Ok(names.into_iter().map(|name| (name.into(), 1.0)).collect());
        };
        let transitions = apk::transitions(source, chain, budget)?;
        let Some(names) = self.set.columns() else {
            let named = |(column, share)| (chain.column_name(column).into(), share);
            return Ok(transitions.shares().map(named).collect());
        };
        let mut values: NamedValues = names.iter().map(|name| (name.into(), 0.0)).collect();
        transitions.shares().for_each(|(column, share)| values[column].1 = share);
        Ok(values)
    }
}

fn of_program(layout: Layout, bytes: &[u8]) -> Result<NamedValues> {
    Ok(layout.names().iter().map(Cow::from).zip(layout.extract(bytes)?).collect())
}

/// Reads no more than the first bytes of a file that is something else, or too large.
fn read_program(source: &mut dyn Source, budget: MemoryBudget) -> Result<Vec<u8>> {
    let (size, mut bytes) = (source.seek(io::SeekFrom::End(0))?, Vec::new());
    source.rewind()?;
    source.take(2).read_to_end(&mut bytes)?;
    if !pe::is_pe(&bytes) {
        return Ok(bytes);
    } else if size > pe::MOST_BYTES {
        return Err(pe::Error::TooLarge.into());
    }
    budget.require("", size.into()).map_err(|_| Error::OverBudget)?;
    bytes.try_reserve_exact(size as usize).map_err(|_| Error::OverBudget)?;
    source.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}
