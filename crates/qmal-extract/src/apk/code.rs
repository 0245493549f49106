//! What an app's code calls, and the addresses that it holds.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;
use std::sync::LazyLock;

use foldhash::HashSet;
use qmal_core::MemoryBudget;
use regex::bytes::Regex;

use super::dex::Visitor;
use super::{Manifest, Source, read};
use crate::limits::{self, Allowance};
use crate::markov::Transitions;
use crate::{MarkovChain, Result};

/// The facts behind an app's features, for those who define features of their own.
///
/// An [`Extractor`](crate::Extractor) makes the same pass, and is quicker because it keeps less.
///
/// ```no_run
/// use qmal_extract::{Apk, Tag};
///
/// let app = Apk::parse(&std::fs::read("app.apk")?)?;
/// let may_send = app.manifest.names(Tag::UsesPermission).any(|name| name.ends_with("SEND_SMS"));
/// let sends = app.external_calls().any(|call| call.contains("->sendTextMessage("));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Apk {
    /// The names in the manifest.
    pub manifest: Manifest,
    /// The classes that the app defines, as `Lpkg/Class;`.
    pub classes: BTreeSet<String>,
    /// The methods that an instruction calls, as `Lpkg/Class;->name(arguments)result`.
    pub calls: BTreeSet<String>,
    /// The HTTP and HTTPS addresses in the strings that an instruction loads.
    pub urls: BTreeSet<String>,
    /// How many instructions call from one of [MaMaDroid's families](MarkovChain::all_families) into
    /// another, by `from>to`.
    pub family_calls: BTreeMap<String, u64>,
}

impl Apk {
    /// Reads an APK in time linear in its unpacked code, within the [`limits`].
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let chain = MarkovChain::all_families();
        let names = Allowance::new(limits::DEX_BYTES, "bytes of names");
        let mut facts = Facts { apk: Self::default(), calls: Calls::new(&chain), names };
        let manifest = read(&mut Cursor::new(bytes), MemoryBudget::default(), &mut facts)?;
        let named = |(column, count)| (chain.column_name(column), count);
        let family_calls = facts.calls.transitions.counts().map(named).collect();
        Ok(Self { manifest, family_calls, ..facts.apk })
    }

    /// The [calls](Self::calls) into classes that the app does not define.
    pub fn external_calls(&self) -> impl Iterator<Item = &str> {
        let classes: HashSet<_> = self.classes.iter().map(String::as_str).collect();
        let is_external = move |call: &&str| !classes.contains(class_and_name(call).0);
        self.calls.iter().map(String::as_str).filter(is_external)
    }
}

/// `Lpkg/Class;` and `name`, of `Lpkg/Class;->name(arguments)result`.
pub(super) fn class_and_name(signature: &str) -> (&str, &str) {
    let (class, rest) = signature.split_once('>').unwrap_or_default();
    (class.trim_end_matches('-'), rest.split('(').next().unwrap_or_default())
}

pub(super) fn urls(text: &[u8]) -> impl Iterator<Item = &str> {
    static URL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)https?://[A-Za-z0-9._~:/?#@!$&*+,;=%-]+").expect("the pattern is valid")
    });
    // Most strings are settled by this cheaper test.
    let found = text.contains(&b':').then(|| URL.find_iter(text)).into_iter().flatten();
    found.filter_map(|url| str::from_utf8(url.as_bytes()).ok())
}

/// Adds a name to a set, and pays for it if it is new.
pub(super) fn keep(set: &mut BTreeSet<String>, name: &str, names: &mut Allowance) -> Result<()> {
    if !set.contains(name) {
        names.spend_on(name)?;
        set.insert(name.into());
    }
    Ok(())
}

/// Counts an app's calls from each state of the chain to each other.
pub(crate) fn transitions(
    source: &mut dyn Source,
    chain: &MarkovChain,
    budget: MemoryBudget,
) -> Result<Transitions> {
    let mut calls = Calls::new(chain);
    read(source, budget, &mut calls).map(|_| calls.transitions)
}

struct Calls<'a> {
    chain: &'a MarkovChain,
    /// Of each class in the current DEX file.
    states: Vec<Option<usize>>,
    transitions: Transitions,
}

impl<'a> Calls<'a> {
    fn new(chain: &'a MarkovChain) -> Self {
        Self { chain, states: Vec::new(), transitions: chain.transitions() }
    }
}

impl Visitor for Calls<'_> {
    fn classes(&mut self, descriptors: &[Cow<'_, str>]) {
        self.states = descriptors.iter().map(|class| self.chain.number(class)).collect();
    }

    fn call(&mut self, caller: usize, callee: usize) {
        self.transitions.add(self.states[caller], self.states[callee]);
    }

    fn reads_names(&self) -> bool {
        false
    }
}

struct Facts<'a> {
    apk: Apk,
    calls: Calls<'a>,
    names: Allowance,
}

impl Visitor for Facts<'_> {
    fn classes(&mut self, descriptors: &[Cow<'_, str>]) {
        self.calls.classes(descriptors);
    }

    fn definition(&mut self, class: &str) -> Result<()> {
        keep(&mut self.apk.classes, class, &mut self.names)
    }

    fn call(&mut self, caller: usize, callee: usize) {
        self.calls.call(caller, callee);
    }

    fn reads_names(&self) -> bool {
        true
    }

    fn method(&mut self, signature: &str) -> Result<()> {
        keep(&mut self.apk.calls, signature, &mut self.names)
    }

    fn string(&mut self, text: &[u8]) -> Result<()> {
        urls(text).try_for_each(|url| keep(&mut self.apk.urls, url, &mut self.names))
    }
}
