//! Which of Android's methods need which permissions.

use std::collections::{BTreeMap, BTreeSet};

use qmal_core::{Error, Result, printable};
use serde::Deserialize;
use serde_json::Value;

/// The permissions that guard Android's methods, which Drebin's restricted calls and used permissions
/// need. Such a map comes from an analysis of Android itself, such as PScout or axplorer.
///
/// Letter case and arguments do not tell methods apart. Only classes in `android*` count.
///
/// ```
/// use qmal_extract::PermissionMap;
///
/// let map = PermissionMap::new([("Landroid/hardware/Camera;->open(I)", "android.permission.CAMERA")])?;
/// assert!(map.permissions("android.hardware.Camera.open").eq(["android.permission.CAMERA"]));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PermissionMap {
    /// By `android.pkg.class.method`, in lower case.
    methods: BTreeMap<String, BTreeSet<String>>,
    /// In lower case.
    permissions: BTreeSet<String>,
}

/// What a key of a JSON map leads to.
#[derive(Deserialize)]
#[serde(untagged)]
enum Listed {
    Name(String),
    Names(Vec<String>),
    /// PScout's: a class and a method, and then their types.
    Methods(Vec<Vec<Value>>),
}

impl PermissionMap {
    /// A map from `(method, permission)` pairs. A method is written as `android.pkg.Class.method`, or
    /// as smali or androguard does. A permission without a dot is one of `android.permission`.
    pub fn new(
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self> {
        let mut map = Self::default();
        for (method, permission) in pairs {
            let (method, permission) = (key(method.as_ref()), permission.as_ref().trim());
            if permission.is_empty() || !is_in_android(&method) {
                continue;
            }
            let package = if permission.contains('.') { "" } else { "android.permission." };
            let permission = printable(&[package, permission].concat()).into_owned();
            map.permissions.insert(permission.to_lowercase());
            map.methods.entry(method).or_default().insert(permission);
        }
        match map.methods.is_empty() {
            true => Err(malformed("it gives a permission to no method of a class in `android`")),
            false => Ok(map),
        }
    }

    /// Reads a JSON object from methods to their permissions, as androguard has axplorer's maps, or
    /// from permissions to lists of `[class, method, ...]`, as Drebin's reimplementation has PScout's.
    pub fn from_json(text: &str) -> Result<Self> {
        let entries: BTreeMap<String, Listed> = serde_json::from_str(text).map_err(malformed)?;
        let mut pairs = Vec::new();
        for (name, listed) in entries {
            let listed = match listed {
                Listed::Name(only) => vec![only],
                Listed::Names(names) => names,
                Listed::Methods(methods) => {
                    let spell = |parts: &Vec<Value>| {
                        Vec::from_iter(parts.iter().take(2).filter_map(Value::as_str)).join(".")
                    };
                    pairs.extend(methods.iter().map(|method| (spell(method), name.clone())));
                    continue;
                }
            };
            // A permission's last part is in capitals, which a method's is not.
            let is_permission =
                !name.rsplit('.').next().unwrap_or_default().contains(char::is_lowercase);
            let pair =
                |other| if is_permission { (other, name.clone()) } else { (name.clone(), other) };
            pairs.extend(listed.into_iter().map(pair));
        }
        Self::new(pairs)
    }

    /// The permissions of `android.pkg.Class.method`.
    pub fn permissions(&self, method: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.methods.get(&method.to_lowercase()).into_iter().flatten().map(String::as_str)
    }

    pub(super) fn has_permission(&self, permission: &str) -> bool {
        self.permissions.contains(&permission.to_lowercase())
    }
}

fn malformed(reason: impl std::fmt::Display) -> Error {
    Error::malformed("permission map", reason)
}

/// `android.pkg.class.method`, for any spelling.
fn key(method: &str) -> String {
    let name = method.trim().split('(').next().unwrap_or_default().trim_end_matches('-');
    let name = name.strip_prefix('L').unwrap_or(name);
    name.replace(";->", ".").replace(";-", ".").replace('/', ".").to_lowercase()
}

fn is_in_android(method: &str) -> bool {
    method.starts_with("android") && !method.starts_with("android.permission.")
}
