//! APKs that Android reads although they break the rules, and those that nothing should read.

use qmal_extract::limits;

use super::apps::{App, Class, Entry, archive, chunk, dex, manifest, words};
use super::{drebin, rich_app};

const MANIFEST: &str = "AndroidManifest.xml";

#[track_caller]
fn assert_reads_alike(bytes: &[u8]) {
    assert_eq!(drebin(bytes).unwrap(), drebin(&rich_app().bytes()).unwrap());
}

#[track_caller]
fn assert_refused(bytes: &[u8], cause: &str) {
    let reason = drebin(bytes).unwrap_err().to_string();
    assert!(reason.contains(cause), "{reason}");
}

/// The rich app with another entry in the place of one.
fn replacing(entry: Entry) -> Vec<u8> {
    let mut entries = rich_app().entries();
    entries.retain(|other| other.name != entry.name);
    archive(&[entries, vec![entry]].concat())
}

#[test]
fn false_fields_in_the_archive_change_nothing() {
    for (name, bytes) in
        [(MANIFEST, rich_app().manifest()), ("classes.dex", dex(&rich_app().code[0]))]
    {
        for entry in [Entry::stored(name, &bytes), Entry::deflated(name, &bytes)] {
            assert_reads_alike(&replacing(Entry { flags: 1, ..entry.clone() }));
            assert_reads_alike(&replacing(Entry { is_wide: true, ..entry.clone() }));
            for size in [0, 9, 1 << 31] {
                assert_reads_alike(&replacing(Entry { packed_size: size, ..entry.clone() }));
                assert_reads_alike(&replacing(Entry { unpacked_size: size, ..entry.clone() }));
                assert_reads_alike(&replacing(Entry {
                    method: 0x5a5a,
                    packed_size: size,
                    ..entry.clone()
                }));
                assert_reads_alike(&replacing(Entry {
                    method: 0x5a5a,
                    unpacked_size: size,
                    ..entry.clone()
                }));
            }
        }
    }
}

#[test]
fn decoys_in_the_archive_change_nothing() {
    let decoys =
        ["classes.dex", "classes1.dex", "classes02.dex", "classes4.dex", "assets/classes3.dex"];
    let mut bytes = archive(
        &[rich_app().entries(), decoys.map(|it| Entry::stored(it, b"junk")).into()].concat(),
    );
    assert_reads_alike(&bytes);
    bytes.extend(b"a comment with PK\x05\x06 and enough after it to pass for a record");
    assert_reads_alike(&bytes);
}

#[test]
fn odd_chunks_in_the_manifest_change_nothing() {
    let clean = rich_app().manifest();
    let edited =
        |at: usize, bytes: &[u8]| [&clean[..at], bytes, &clean[at + bytes.len()..]].concat();
    let junk = chunk(0x7777, &[1; 4], &[2; 12]);
    let (pool_and_start, end) = clean[8..].split_at(clean.len() - 8 - 24);
    for odd in [
        manifest(&rich_app().elements, "name", true),
        manifest(&rich_app().elements, "", false),
        edited(0, &[0, 0]),
        edited(4, &words(&[1 << 30])),
        edited(16, &words(&[1 << 30])),
        edited(16, &words(&[1])),
        chunk(3, &[9; 8], &[&junk, pool_and_start, &junk, end, b"junk"].concat()),
        chunk(3, &[], pool_and_start),
    ] {
        assert_reads_alike(&replacing(Entry::deflated(MANIFEST, &odd)));
    }
}

#[test]
fn a_damaged_file_gets_the_reason_and_no_partial_features() {
    let (whole, text, code) = (rich_app().bytes(), rich_app().manifest(), dex(&rich_app().code[1]));
    assert_refused(b"", "no zip archive");
    assert_refused(&whole[..whole.len() / 2], "cut short");
    assert_refused(&archive(&[Entry::stored("a.txt", b"")]), "no AndroidManifest.xml");
    assert_refused(
        &replacing(Entry::deflated(MANIFEST, b"<?xml version=\"1.0\"?>")),
        "manifest is damaged",
    );
    assert_refused(&replacing(Entry::deflated(MANIFEST, &text[..text.len() - 30])), "false size");
    assert_refused(&replacing(Entry::deflated(MANIFEST, &text[..text.len() - 24])), "cut short");
    assert_refused(
        &replacing(Entry::deflated("classes2.dex", &code[..code.len() - 1])),
        "classes2.dex",
    );
    assert_refused(
        &replacing(Entry { method: 8, ..Entry::stored(MANIFEST, &[0xff; 9]) }),
        "inflate",
    );
}

#[test]
fn an_app_without_code_has_its_manifests_features() {
    let app = App { code: Vec::new(), ..App::numbered(4, true) };
    assert_eq!(drebin(&app.bytes()).unwrap(), ["ActivityList_.Screen4"]);
}

#[test]
fn a_bomb_is_refused_at_the_limit() {
    let limit = |bytes: usize| format!("limit of {bytes} ");
    assert_refused(&replacing(Entry::bomb(MANIFEST, 4_000)), &limit(limits::MANIFEST_BYTES));
    assert_refused(&replacing(Entry::bomb("classes.dex", 4_000)), &limit(limits::DEX_BYTES));

    let dex_files = (2..2_000).map(|number| Entry::stored(&format!("classes{number}.dex"), b""));
    assert_refused(&archive(&Vec::from_iter(dex_files)), &limit(limits::DEX_FILES));

    let one = archive(&[Entry::stored("a", b"")]);
    let (local, entry, end) = (&one[..33], &one[33..one.len() - 22], &one[one.len() - 22..]);
    assert_refused(
        &[local, &entry.repeat(limits::ENTRIES + 1), end].concat(),
        &limit(limits::ENTRIES),
    );
}

#[test]
fn shared_offsets_do_not_make_the_work_quadratic() {
    // Many classes with one long method between them.
    let long = Class { preamble: vec![0x01; 1 << 18], ..Class::new("La;", &[], &[]) };
    let mut code = dex(&[long]);
    let shared = code[code.len() - 32..].repeat(50_000);
    code.extend(shared);
    code[96..100].copy_from_slice(&words(&[50_001]));
    assert_refused(&replacing(Entry::stored("classes.dex", &code)), "parts overlap");

    // Many types with one long name between them.
    let mut code = dex(&[Class::new(&"a".repeat(1 << 20), &[], &[])]);
    let table = words(&[60_000, code.len()]);
    code[64..72].copy_from_slice(&table);
    code.extend(words(&[0; 60_000]));
    assert_refused(&replacing(Entry::stored("classes.dex", &code)), "limit of");

    // Many elements with one long name between them.
    let text = manifest(&vec![("activity", "a".repeat(30_000)); 1_000], "name", false);
    assert_refused(&replacing(Entry::stored(MANIFEST, &text)), "bytes of names");
}
