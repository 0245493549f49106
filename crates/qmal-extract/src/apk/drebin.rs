//! Drebin's eight sets (Arp et al., NDSS 2014), under the names of its public reimplementation,
//! from which APIGraph's table descends.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use foldhash::HashSet;
use qmal_core::MemoryBudget;

use super::code::{class_and_name, keep, urls};
use super::dex::Visitor;
use super::{PermissionMap, Source, Tag, read};
use crate::Result;
use crate::limits::Allowance;

/// The prefixes of the first four sets. Components have one for each kind.
const FROM_MANIFEST: [(Tag, &str); 7] = [
    (Tag::UsesFeature, "HardwareComponentsList"),
    (Tag::UsesPermission, "RequestedPermissionList"),
    (Tag::Activity, "ActivityList"),
    (Tag::Service, "ServiceList"),
    (Tag::Receiver, "BroadcastReceiverList"),
    (Tag::Provider, "ContentProviderList"),
    (Tag::Action, "IntentFilterList"),
];
const RESTRICTED: &str = "RestrictedApiList";
const USED: &str = "UsedPermissionsList";
const SUSPICIOUS: &str = "SuspiciousApiList";
const ADDRESS: &str = "URLDomainList";

/// Suspicious in any class whose name starts with `android`.
const METHODS: [&str; 12] = [
    "getExternalStorageDirectory",
    "getSimCountryIso",
    "execHttpRequest",
    "sendTextMessage",
    "getSubscriberId",
    "getDeviceId",
    "getPackageInfo",
    "getSystemService",
    "getWifiState",
    "setWifiEnabled",
    "setWifiDisabled",
    "Cipher",
];
/// Suspicious anywhere in a called method's signature. The last [`IN_STRINGS`] also are in a string.
/// The published tables were made with the misspelt `HttpURLconnection`.
const FRAGMENTS: [&str; 8] = [
    "Ljava/net/HttpURLconnection;->setRequestMethod(Ljava/lang/String;)",
    "Ljava/net/HttpURLconnection",
    "Lorg/apache/http/client/methods/HttpPost",
    "Landroid/telephony/SmsMessage;->getMessageBody",
    "Ljava/io/IOException;->printStackTrace",
    "Ljava/lang/Runtime;->exec",
    "system/bin/su",
    "android/os/Exec",
];
const IN_STRINGS: usize = 2;

/// The rules for Drebin's names.
#[derive(Clone, Copy)]
pub(crate) struct Drebin<'a> {
    /// Without it, there are no restricted calls and no used permissions.
    pub permissions: Option<&'a PermissionMap>,
    /// Whether every call into `android*` is suspicious, and is spelled with dots.
    pub takes_every_call: bool,
}

impl Drebin<'_> {
    /// An app's names, in order.
    pub(crate) fn names(
        self,
        source: &mut dyn Source,
        budget: MemoryBudget,
    ) -> Result<Vec<String>> {
        let mut found = Found {
            rules: self,
            names: BTreeSet::new(),
            guarded: BTreeSet::new(),
            allowance: Allowance::for_names(),
        };
        let manifest = read(source, budget, &mut found)?;
        let Found { mut names, guarded, .. } = found;
        for (tag, set) in FROM_MANIFEST {
            names.extend(manifest.names(tag).map(|name| format!("{set}_{name}")));
        }
        let requested: HashSet<_> = manifest.names(Tag::UsesPermission).collect();
        for call in guarded {
            let needed = self.permissions.into_iter().flat_map(|map| map.permissions(&call));
            let mut used = needed.filter(|needed| requested.contains(needed)).peekable();
            if used.peek().is_none() {
                names.insert(format!("{RESTRICTED}_{call}"));
            }
            names.extend(used.map(|permission| format!("{USED}_{permission}")));
        }
        Ok(names.into_iter().collect())
    }

    /// Whether some app would have this name, in any letter case.
    pub(crate) fn can_produce(self, name: &str) -> bool {
        let Some((set, value)) = name.split_once('_') else { return false };
        let is = |known: &str| known.eq_ignore_ascii_case(set);
        if is(SUSPICIOUS) {
            let value = value.to_ascii_lowercase();
            let is_call = match value.rsplit_once('.') {
                Some(_) if self.takes_every_call => value.starts_with("android"),
                Some((class, method)) => {
                    class.starts_with("landroid")
                        && METHODS.iter().any(|known| known.eq_ignore_ascii_case(method))
                }
                None => false,
            };
            is_call || FRAGMENTS.iter().any(|known| self.spell(known).eq_ignore_ascii_case(&value))
        } else if is(RESTRICTED) {
            self.permissions.is_some_and(|map| map.permissions(value).next().is_some())
        } else if is(USED) {
            self.permissions.is_some_and(|map| map.has_permission(value))
        } else {
            is(ADDRESS) || FROM_MANIFEST.iter().any(|(_, known)| is(known))
        }
    }

    /// Whether a name is in one of the two sets that need a permission map.
    pub(crate) fn needs_map(name: &str) -> bool {
        let set = name.split('_').next().unwrap_or_default();
        [RESTRICTED, USED].iter().any(|known| known.eq_ignore_ascii_case(set))
    }

    fn spell(self, suspicious: &str) -> String {
        if self.takes_every_call { dotted(suspicious) } else { suspicious.into() }
    }
}

/// `java.lang.Runtime.exec` for `Ljava/lang/Runtime;->exec`.
fn dotted(name: &str) -> String {
    name.strip_prefix('L').unwrap_or(name).replace(";->", ".").replace('/', ".")
}

struct Found<'a> {
    rules: Drebin<'a>,
    names: BTreeSet<String>,
    /// The calls that need a permission, dotted.
    guarded: BTreeSet<String>,
    allowance: Allowance,
}

impl Found<'_> {
    fn add(&mut self, set: &str, value: &str) -> Result<()> {
        keep(&mut self.names, &[set, "_", value].concat(), &mut self.allowance)
    }

    fn add_fragments(&mut self, text: &[u8], fragments: &[&str]) -> Result<()> {
        static ANY: LazyLock<AhoCorasick> = LazyLock::new(|| {
            let search =
                AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(FRAGMENTS);
            search.expect("the fragments are few")
        });
        if !ANY.is_match(text) {
            return Ok(());
        }
        let mut found =
            fragments.iter().filter(|it| memchr::memmem::find(text, it.as_bytes()).is_some());
        found.try_for_each(|found| self.add(SUSPICIOUS, &self.rules.spell(found)))
    }
}

impl Visitor for Found<'_> {
    fn reads_names(&self) -> bool {
        true
    }

    fn method(&mut self, signature: &str) -> Result<()> {
        self.add_fragments(signature.as_bytes(), &FRAGMENTS)?;
        if !signature.starts_with("Landroid") {
            return Ok(());
        }
        let (class, name) = class_and_name(signature);
        let call = || [class.trim_end_matches(';'), ".", name].concat();
        if self.rules.takes_every_call || METHODS.contains(&name) {
            self.add(SUSPICIOUS, &self.rules.spell(&call()))?;
        }
        if let Some(map) = self.rules.permissions {
            let call = dotted(&call());
            if map.permissions(&call).next().is_some() {
                keep(&mut self.guarded, &call, &mut self.allowance)?;
            }
        }
        Ok(())
    }

    fn string(&mut self, text: &[u8]) -> Result<()> {
        self.add_fragments(text, &FRAGMENTS[FRAGMENTS.len() - IN_STRINGS..])?;
        urls(text).filter_map(host).try_for_each(|host| self.add(ADDRESS, host))
    }
}

/// Without the user and the port. An address such as `http://%s/` has none.
fn host(url: &str) -> Option<&str> {
    let authority = url.split_once("://")?.1.split(['/', '?', '#']).next()?;
    let ends_host = |letter: char| !letter.is_ascii_alphanumeric() && !"._-".contains(letter);
    authority.rsplit('@').next()?.split(ends_host).next().filter(|host| !host.is_empty())
}
