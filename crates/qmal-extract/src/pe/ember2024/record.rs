//! The fields of an EMBER2024 record that become features, which a PE file can fill as well.
//!
//! The data set also has APK, ELF and PDF files. Their records leave the parts of a PE file empty.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::Error as _;

use super::patterns::PATTERNS;
use crate::pe::bytes::Text;
use crate::pe::columns::part;
use crate::pe::image::{Dos, Loading, Section, Versions};

#[derive(Default, Deserialize)]
pub(in crate::pe) struct Raw {
    pub(super) sha256: Option<String>,
    pub(super) label: Option<f64>,
    pub(super) family: Option<String>,
    pub(super) first_submission_date: Option<f64>,
    pub(super) file_type: Option<String>,
    pub(super) general: General,
    pub(super) histogram: Vec<f64>,
    pub(super) byteentropy: Vec<f64>,
    pub(super) strings: Strings,
    pub(super) header: Headers,
    pub(super) section: Sections,
    /// The functions of each library.
    pub(super) imports: BTreeMap<String, Vec<String>>,
    pub(super) exports: Vec<String>,
    /// The first entry has only the flags, and each later one is a directory.
    pub(super) datadirectories: Vec<Directory>,
    /// A tool's number and how often it was used, in turn.
    pub(super) richheader: Vec<u32>,
    pub(super) authenticode: Signatures,
}

part!(General { size, entropy, is_pe; start_bytes: [u8; 4] });

#[derive(Default, Deserialize)]
pub(super) struct Strings {
    pub numstrings: f64,
    pub avlength: f64,
    pub printables: f64,
    pub printabledist: Vec<f64>,
    pub entropy: f64,
    /// How many strings match each pattern.
    pub string_counts: BTreeMap<String, f64>,
}

#[derive(Default, Deserialize)]
pub(super) struct Headers {
    pub coff: Option<Coff>,
    pub optional: Option<Optional>,
    pub dos: Option<Dos>,
}

part!(Coff {
    #[serde(rename = "timestamp")] link_time,
    number_of_sections, number_of_symbols, sizeof_optional_header, pointer_to_symbol_table;
    machine: String, characteristics: Vec<String>
});

#[derive(Default, Deserialize)]
pub(super) struct Optional {
    #[serde(flatten)]
    pub versions: Versions,
    #[serde(flatten)]
    pub loading: Loading,
    pub subsystem: String,
    pub dll_characteristics: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Sections {
    /// The name of the section in which execution starts.
    pub entry: Option<String>,
    pub sections: Vec<Section>,
    pub overlay: Overlay,
}

part!(
    /// What follows the last byte that Windows maps.
    Overlay { size, size_ratio, entropy }
);

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Directory {
    pub size: f64,
    pub virtual_address: f64,
    pub has_relocs: f64,
    pub has_dynamic_relocs: f64,
}

part!(
    #[serde(default)]
    Signatures {
        #[serde(rename = "num_certs")]
        count,
        self_signed,
        empty_program_name,
        no_countersigner,
        parse_error,
        chain_max_depth,
        latest_signing_time,
        signing_time_diff
    }
);

impl Raw {
    pub(in crate::pe) fn from_json(json: &str) -> serde_json::Result<Self> {
        let raw: Self = serde_json::from_str(json)?;
        raw.check().map_err(serde_json::Error::custom)?;
        Ok(raw)
    }

    fn check(&self) -> Result<(), String> {
        for (name, counts, length) in [
            ("histogram", &self.histogram, 256),
            ("byteentropy", &self.byteentropy, 256),
            ("printabledist", &self.strings.printabledist, Text::LETTERS.len()),
        ] {
            if counts.len() != length {
                return Err(format!("`{name}` has {} counts in place of {length}", counts.len()));
            }
        }
        let is_unknown = |key: &&String| PATTERNS.iter().all(|pattern| pattern.key != *key);
        if let Some(key) = self.strings.string_counts.keys().find(is_unknown) {
            return Err(format!("unknown string pattern `{key}`"));
        }
        let Headers { coff, optional, dos } = &self.header;
        if self.general.is_pe != 0.0 && (coff.is_none() || optional.is_none() || dos.is_none()) {
            return Err("`header` lacks `coff`, `optional` or `dos`".into());
        }
        Ok(())
    }
}
