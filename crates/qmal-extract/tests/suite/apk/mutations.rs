//! Seeded damage to each layer of an APK: features or a reason, and never a panic.
//!
//! `QMAL_MUTATIONS` multiplies the number of files, for a longer run.

use qmal_core::Seed;
use qmal_extract::{Apk, Extractor, FeatureSet};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::apps::{Entry, archive, dex, manifest};
use super::{drebin, rich_app};

const EDGE_BYTES: [u8; 8] = [0, 1, 2, 3, 0x7f, 0x80, 0xed, 0xff];

/// Tries damaged copies of `clean`, each within the APK that `wrap` makes of it.
fn mutate(clean: &[u8], wrap: impl Fn(&[u8]) -> Vec<u8>) {
    let count = 4_000 * std::env::var("QMAL_MUTATIONS").map_or(1, |factor| factor.parse().unwrap());
    let (mut rng, mut accepted) = (Seed::new(17).rng(), 0);
    for _ in 0..count {
        let mut bytes = clean.to_vec();
        for _ in 0..rng.random_range(1..6) {
            let start = rng.random_range(0..=bytes.len());
            let end = bytes.len().min(start + [1, 1, 2, 4, 12].choose(&mut rng).unwrap());
            match rng.random_range(0..30) {
                0 => bytes.truncate(start),
                1 => drop(bytes.drain(start..end)),
                2..10 => bytes[start..end].fill_with(|| rng.random()),
                _ => bytes[start..end].fill(*EDGE_BYTES.choose(&mut rng).unwrap()),
            }
        }
        let app = wrap(&bytes);
        let is_read = drebin(&app).is_ok();
        assert_eq!(Apk::parse(&app).is_ok(), is_read);
        if let Ok(shares) = Extractor::new(FeatureSet::MamadroidPackages).extract(&app) {
            assert!(shares.iter().all(|&(_, share)| share > 0.0 && share <= 1.0));
        }
        accepted += usize::from(is_read);
    }
    assert!((count / 100..count).contains(&accepted), "{accepted}");
}

#[test]
fn archives() {
    let mut entries = rich_app().entries();
    (entries[0].is_wide, entries[1].method) = (true, 99);
    mutate(&archive(&entries), <[u8]>::to_vec);
}

#[test]
fn manifests() {
    for is_utf8 in [false, true] {
        let clean = manifest(&rich_app().elements, "name", is_utf8);
        mutate(&clean, |bytes| archive(&[Entry::stored("AndroidManifest.xml", bytes)]));
    }
}

#[test]
fn dex_files() {
    let manifest = Entry::stored("AndroidManifest.xml", &rich_app().manifest());
    let mut clean = dex(&rich_app().code.concat());
    for version in [b"035", b"041"] {
        clean[4..7].copy_from_slice(version);
        mutate(&clean, |bytes| archive(&[manifest.clone(), Entry::stored("classes.dex", bytes)]));
    }
}
