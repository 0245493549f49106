//! The names of imports and exports, as far as pefile lists them.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use crate::pe::image::{Exports, Image, Import, Imports};

/// pefile reads about this many entries of the import lists, and as many different exports.
const MOST_ENTRIES: usize = 8_192;

/// The functions that three libraries export under fixed ordinals, as pefile knows them. A line
/// has the library, an ordinal, and the names from that ordinal on.
static ORDINALS: LazyLock<HashMap<&str, HashMap<u16, &str>>> = LazyLock::new(|| {
    let mut all = HashMap::<_, HashMap<_, _>>::default();
    for mut words in include_str!("ordinals.txt").lines().map(str::split_whitespace) {
        if let (Some(library), Some(Ok(first))) = (words.next(), words.next().map(str::parse)) {
            all.entry(library).or_default().extend((first..).zip(words));
        }
    }
    all
});

/// A name of letters, digits and these `marks`.
fn spelled<'a>(name: &'a [u8], marks: &[u8]) -> Option<&'a str> {
    let is_allowed = |byte: &u8| byte.is_ascii_alphanumeric() || marks.contains(byte);
    str::from_utf8(name).ok().filter(|_| name.iter().all(is_allowed))
}

/// A library that is listed twice has only its later functions.
pub(super) fn imports(image: &Image<'_>) -> BTreeMap<String, Vec<String>> {
    let (mut all, mut allowance) = (BTreeMap::new(), MOST_ENTRIES + 1);
    for library in Imports::of(image).libraries {
        let name = spelled(library.name, b"._-!#$%&'()@^`{}~+,;=[]:\\/").unwrap_or("*invalid*");
        let known = ORDINALS.get(&*name.to_lowercase());
        let spell = |import: &Import| match (*import, known) {
            (Import::Named(address), _) => {
                let function = spelled(image.name_at(address), b"_@?$.()<>");
                function.filter(|function| !function.is_empty()).map(String::from)
            }
            (Import::Ordinal(0), _) => None,
            (Import::Ordinal(ordinal), None) => Some(format!("{name}:ordinal{ordinal}")),
            (Import::Ordinal(ordinal), Some(known)) => Some(
                known.get(&ordinal).map_or_else(|| format!("ord{ordinal}"), |&name| name.into()),
            ),
        };
        let functions: Vec<_> =
            library.functions.iter().take(allowance).filter_map(spell).collect();
        let lists = if library.has_two_lists { 2 } else { 1 };
        allowance = allowance.saturating_sub(lists * (library.functions.len() + 1));
        if !functions.is_empty() {
            all.insert(name.to_owned(), functions);
        }
    }
    all
}

/// The names, and then the ordinals of the functions that have none.
pub(super) fn exports(image: &Image<'_>) -> Vec<String> {
    let exports = Exports::of(image);
    let by_ordinal = |position: usize| format!("ordinal{}", exports.base + position as u64);
    let (mut all, mut named, mut is_plausible) = (Vec::new(), HashSet::default(), plausible(10));
    for (name, position) in exports.names() {
        let Some(function) = exports.function(position) else { return Vec::new() };
        if function == 0 {
            continue;
        }
        let name = spelled(image.name_at(name), b"_@?$.()<>!\"#%&'*+,-/:[\\]^`{|}~");
        let Some(name) = name.filter(|&name| is_plausible((name, function))) else { break };
        all.push(if name.is_empty() { by_ordinal(position) } else { name.into() });
        named.insert(position);
    }
    let mut is_plausible = plausible(120);
    let unnamed = (exports.functions().enumerate())
        .filter(|(position, function)| *function != 0 && !named.contains(position))
        .take_while(|&(_, function)| is_plausible(function));
    all.extend(unnamed.map(|(position, _)| by_ordinal(position)));
    all
}

/// A test that fails once an entry has come too often, or too many different ones have.
fn plausible<Entry: Hash + Eq>(most_repeats: usize) -> impl FnMut(Entry) -> bool {
    let mut counts = HashMap::<Entry, usize>::default();
    move |entry| {
        let count = counts.entry(entry).or_default();
        *count += 1;
        *count <= most_repeats && counts.len() <= MOST_ENTRIES
    }
}
