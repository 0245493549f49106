//! Authenticode, on signatures that have the right shape and sign nothing.

use super::Values;
use super::programs::Program;

const PKCS: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01";
const MICROSOFT: &[u8] = b"\x2b\x06\x01\x04\x01\x82\x37";
const SEQUENCE: u8 = 0x30;
const SET: u8 = 0x31;

/// One value in DER.
fn value(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let contents = parts.concat();
    let [high, low] = (contents.len() as u16).to_be_bytes();
    let length: &[u8] = match (high, low) {
        (0, ..0x80) => &[low],
        (0, _) => &[0x81, low],
        _ => &[0x82, high, low],
    };
    [&[tag], length, &contents].concat()
}

fn attribute(identifier: &[&[u8]], content: &[u8]) -> Vec<u8> {
    value(SEQUENCE, &[&value(6, identifier), &value(SET, &[content])])
}

fn signer(signed: &[u8], unsigned: &[u8]) -> Vec<u8> {
    value(SEQUENCE, &[&value(2, &[&[1]]), &value(0xa0, &[signed]), &value(0xa1, &[unsigned])])
}

/// Each certificate is the letters of its issuer and its subject.
fn signed_data(content: &[u8], certificates: &[[u8; 2]], signer: &[u8]) -> Vec<u8> {
    let (one, empty) = (value(2, &[&[1]]), value(SEQUENCE, &[]));
    let certificate = |names: &[u8; 2]| {
        let [issuer, subject] = names.map(|name| value(SEQUENCE, &[&value(4, &[&[name]])]));
        value(SEQUENCE, &[&value(SEQUENCE, &[&one, &empty, &issuer, &empty, &subject])])
    };
    let certificates = value(0xa0, &[&Vec::from_iter(certificates.iter().flat_map(certificate))]);
    let content = value(SEQUENCE, &[&value(0xa0, &[&value(4, &[content])])]);
    let fields =
        value(SEQUENCE, &[&one, &value(SET, &[]), &content, &certificates, &value(SET, &[signer])]);
    value(SEQUENCE, &[&value(6, &[PKCS, &[7, 2]]), &value(0xa0, &[&fields])])
}

fn nested(inner: &[u8]) -> Vec<u8> {
    attribute(&[MICROSOFT, &[2, 4, 1]], inner)
}

/// A named program, countersigned at second 100, and within it a signature with a time stamp of second 60.5.
pub(super) fn double() -> Vec<u8> {
    let name = attribute(&[MICROSOFT, &[2, 1, 12]], &value(SEQUENCE, &[&value(0xa0, &[])]));
    let facts =
        value(SEQUENCE, &[&value(2, &[&[1]]).repeat(4), &value(0x18, &[b"19700101000100.5Z"])]);
    let stamp = attribute(&[MICROSOFT, &[3, 3, 1]], &signed_data(&facts, &[], &[]));
    let inner = signed_data(&[], &[*b"ab", *b"ca", *b"cc"], &signer(&name, &stamp));
    let time = attribute(&[PKCS, &[9, 5]], &value(0x17, &[b"700101000140Z"]));
    let countersignature = attribute(&[PKCS, &[9, 6]], &signer(&time, &[]));
    signed_data(&[], &[*b"ab"], &signer(&name, &[countersignature, nested(&inner)].concat()))
}

fn features(signature: &[u8]) -> Vec<f64> {
    let values = Values::of(&Program::new(true).sign(signature).bytes());
    values.assert(&[("has_signature", 1.0), ("overlay_size", 8.0 + signature.len() as f64)]);
    values
        .0
        .iter()
        .filter(|column| column.0.starts_with("signature_"))
        .map(|column| column.1)
        .collect()
}

#[test]
fn both_kinds_of_time_stamp_and_nested_signatures_are_read() {
    assert_eq!(features(&double()), [2.0, 0.0, 0.0, 0.0, 0.0, 3.0, 100.0, 51.5]);
    let bare = signed_data(&[], &[*b"aa", *b"ab"], &signer(&[], &[]));
    assert_eq!(features(&[bare, vec![0; 5]].concat()), [1.0, 1.0, 1.0, 1.0, 0.0, 2.0, 0.0, 0.0]);
}

#[test]
fn a_signature_that_is_cut_or_nested_too_deeply_is_a_parse_error() {
    let deep =
        (0..100).fold(double(), |inner, _| signed_data(&[], &[], &signer(&[], &nested(&inner))));
    for signature in [&double()[..50], &deep] {
        assert_eq!(features(signature), [0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
    }
}
