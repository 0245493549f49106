//! What a file's Authenticode signatures say. None is verified.
//!
//! They are PKCS #7 structures (RFC 2315), whose time stamps may follow RFC 3161. Only the few
//! fields that are features are looked at, so that an odd certificate does not hide them.

use der::asn1::AnyRef;
use der::{DateTime, Decode, Reader, SliceReader, Tag, Tagged};
use object::LittleEndian as LE;
use object::pe::IMAGE_DIRECTORY_ENTRY_SECURITY;

use super::record::Signatures;
use crate::pe::image::{Image, from};

/// Bounds on the members of one structure, and on signatures within signatures.
const MOST_MEMBERS: usize = 4_096;
const MOST_NESTING: usize = 16;

/// The encoded object identifiers 1.2.840.113549.1.7.2, 1.9.5 and 1.9.6.
const SIGNED_DATA: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x07\x02";
const SIGNING_TIME: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x05";
const COUNTERSIGNATURE: &[u8] = b"\x2a\x86\x48\x86\xf7\x0d\x01\x09\x06";
/// Microsoft's 1.3.6.1.4.1.311.2.1.12, 2.4.1 and 3.3.1.
const PROGRAM: &[u8] = b"\x2b\x06\x01\x04\x01\x82\x37\x02\x01\x0c";
const NESTED_SIGNATURE: &[u8] = b"\x2b\x06\x01\x04\x01\x82\x37\x02\x04\x01";
const TIME_STAMP: &[u8] = b"\x2b\x06\x01\x04\x01\x82\x37\x03\x03\x01";

pub(super) fn signatures(image: &Image<'_>) -> Signatures {
    let link_time = image.file.time_date_stamp.get(LE).into();
    let mut all = Signatures::default();
    for bytes in entries(image) {
        let with_entry = first(bytes).and_then(|entry| add(all.clone(), entry, link_time, 0));
        let Some(with_entry) = with_entry else { return Signatures { parse_error: 1.0, ..all } };
        all = with_entry;
    }
    all
}

/// The PKCS #7 entries of the certificate table.
fn entries<'a>(image: &Image<'a>) -> impl Iterator<Item = &'a [u8]> {
    let index = IMAGE_DIRECTORY_ENTRY_SECURITY;
    let table = image
        .directory(index)
        .and_then(|place| image.stored_table(index).get(..place.size as usize));
    let mut rest = table.unwrap_or_default();
    let next = move || {
        // An entry's length, its revision 2.0 and its kind come before its contents.
        let length = u32::from_le_bytes(*rest.first_chunk()?) as usize;
        let [_, _, _, _, 0, 2, kind, 0, contents @ ..] = rest.get(..length)? else { return None };
        rest = from(rest, length.next_multiple_of(8) as u64);
        Some((*kind == 2).then_some(contents))
    };
    std::iter::from_fn(next).flatten()
}

/// Adds a signature and those within it, unless one cannot be read.
fn add(
    mut all: Signatures,
    signature: AnyRef<'_>,
    link_time: f64,
    depth: usize,
) -> Option<Signatures> {
    let fields = signed_data(signature).filter(|_| depth < MOST_NESTING)?;
    let [signer] = members(*fields.last()?)?[..] else { return None };
    let (signed, unsigned) = (Attributes::of(signer, 0)?, Attributes::of(signer, 1)?);
    all.count += 1.0;
    let program = signed.values(PROGRAM).next().and_then(members);
    if program.and_then(|program| numbered(&program, 0)).is_none() {
        all.empty_program_name = 1.0;
    }

    let countersigned = unsigned.values(COUNTERSIGNATURE).map(countersigned_time);
    match unsigned.values(TIME_STAMP).map(stamped_time).chain(countersigned).next() {
        Some(time) => {
            all.latest_signing_time = all.latest_signing_time.max(time?);
            all.signing_time_diff = time? - link_time;
        }
        None => all.no_countersigner = 1.0,
    }

    let mut certificates = numbered(&fields, 0).map_or(Some(Vec::new()), members)?;
    certificates.retain(|certificate| certificate.tag() == Tag::Sequence);
    all.chain_max_depth = all.chain_max_depth.max(certificates.len() as f64);
    // thrember passes over the last certificate.
    for &certificate in certificates.iter().rev().skip(1) {
        all.self_signed = all.self_signed.max(is_self_issued(certificate)?.into());
    }
    unsigned
        .values(NESTED_SIGNATURE)
        .try_fold(all, |all, inner| add(all, inner, link_time, depth + 1))
}

/// The fields of the `SignedData` in a `ContentInfo`.
fn signed_data(content: AnyRef<'_>) -> Option<Vec<AnyRef<'_>>> {
    let [kind, wrapper] = members(content)?[..] else { return None };
    members(first(wrapper.value()).filter(|_| kind.value() == SIGNED_DATA)?)
}

fn is_self_issued(certificate: AnyRef<'_>) -> Option<bool> {
    let fields = members(first(certificate.value())?)?;
    let mut sequences = fields.into_iter().filter(|field| field.tag() == Tag::Sequence);
    // The algorithm, the issuer, the validity and the subject.
    Some(sequences.nth(1)? == sequences.nth(1)?)
}

fn countersigned_time(countersigner: AnyRef<'_>) -> Option<f64> {
    seconds(Attributes::of(countersigner, 0)?.values(SIGNING_TIME).next()?)
}

/// The time is the fifth field of a structure that is packed into the token's content.
fn stamped_time(token: AnyRef<'_>) -> Option<f64> {
    let wrapper = numbered(&members(*signed_data(token)?.get(2)?)?, 0)?;
    seconds(*members(first(first(wrapper.value())?.value())?)?.get(4)?)
}

/// Unix seconds. Time stamps have fractions of a second, which `der`'s own types refuse.
fn seconds(time: AnyRef<'_>) -> Option<f64> {
    let text = str::from_utf8(time.value()).ok()?.strip_suffix('Z')?;
    let century = match time.tag() {
        Tag::UtcTime if text < "50" => "20",
        Tag::UtcTime => "19",
        _ => "",
    };
    let text = [century, text].concat();
    let field = |at: usize| text.get(at..at + 2)?.parse().ok();
    let year = text.get(..4)?.parse().ok()?;
    let whole =
        DateTime::new(year, field(4)?, field(6)?, field(8)?, field(10)?, field(12)?).ok()?;
    let fraction: f64 = ["0.", text.get(15..).unwrap_or_default()].concat().parse().ok()?;
    Some(whole.unix_duration().as_secs_f64() + fraction).filter(|_| fraction < 1.0)
}

/// A signer's attributes: each one's identifier, and its values.
struct Attributes<'a>(Vec<(&'a [u8], Vec<AnyRef<'a>>)>);

impl<'a> Attributes<'a> {
    /// Field 0 has those that are signed, and field 1 the others.
    fn of(signer: AnyRef<'a>, field: u32) -> Option<Self> {
        let all = numbered(&members(signer)?, field).map_or(Some(Vec::new()), members)?;
        let read = |attribute| match members(attribute)?[..] {
            [identifier, values] => Some((identifier.value(), members(values)?)),
            _ => None,
        };
        all.into_iter().map(read).collect::<Option<_>>().map(Self)
    }

    fn values(&self, identifier: &'static [u8]) -> impl Iterator<Item = AnyRef<'a>> {
        let found = self.0.iter().rfind(|attribute| attribute.0 == identifier);
        found.into_iter().flat_map(|attribute| &attribute.1).copied()
    }
}

/// The value at the start of `bytes`. Padding may follow it.
fn first(bytes: &[u8]) -> Option<AnyRef<'_>> {
    AnyRef::decode(&mut SliceReader::new(bytes).ok()?).ok()
}

fn members(parent: AnyRef<'_>) -> Option<Vec<AnyRef<'_>>> {
    let (mut reader, mut all) = (SliceReader::new(parent.value()).ok()?, Vec::new());
    while !reader.is_finished() {
        all.push(AnyRef::decode(&mut reader).ok().filter(|_| all.len() < MOST_MEMBERS)?);
    }
    Some(all)
}

/// The optional field that ASN.1 writes as `[number]`.
fn numbered<'a>(fields: &[AnyRef<'a>], number: u32) -> Option<AnyRef<'a>> {
    let has_number = |tag: Tag| tag.is_context_specific() && tag.number().value() == number;
    fields.iter().copied().find(|field| has_number(field.tag()))
}
