//! From format 1 to format 2, by editing the JSON.
//!
//! Only the objects on the way to an edit are parsed. Numbers are copied as text, so no bit of them
//! changes and a large forest costs little more than a copy. An edit passes over what does not have
//! its shape, which the schema then refuses.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeOwned, DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use self::Edit::{Columns, Components, Inline, Matrix, Remove, Rename, Vector, Within};
use super::schema;

const PIPELINE: &[Edit] = &[
    Inline("preparation"),
    Rename("stages", "resampling"),
    Rename("tuned", "tuning"),
    Within("columns", &[Columns]),
    Within("imputation", &[Rename("kept", "columns")]),
    Within("selection/components", &[Components]),
    Within("selection/components/projection/means", &[Vector]),
    Within("selection/components/projection/axes", &[Matrix]),
    // The winner's position in a grid. Its values are in the model.
    Within("tuning", &[Remove("choice")]),
    Within("model/qsvm", SVM),
    Within("model/projected-qsvm", SVM),
    Within("model/rbf-svm", SVM),
    Within("model/ls-svm", LS_SVM),
    Within("model/hhl-svm/machine", LS_SVM),
    Within("model/vqc", VQC),
    Within("model/linear-svm", LINEAR),
    Within("model/logistic", LINEAR),
    Within("model/knn", TRAINING_ROWS),
    Within("model/rfot/tensors/*", &[Inline("layout"), Within("factors/*", &[Matrix])]),
];
const SVM: &[Edit] = &[Within("support_vectors", FEATURES)];
const LS_SVM: &[Edit] =
    &[Within("", TRAINING_ROWS), Rename("roots", "weight_roots"), Within("solutions", &[Matrix])];
const VQC: &[Edit] = &[Inline("design")];
const LINEAR: &[Edit] = &[Within("planes", &[Rename("planes", "coefficients")])];
const TRAINING_ROWS: &[Edit] = &[Within("rows", FEATURES), Rename("rows", "training_rows")];
const FEATURES: &[Edit] = &[
    Within("dense", &[Matrix]),
    Within(
        "sparse",
        &[
            Rename("columns", "indices"),
            Rename("width", "columns"),
            Rename("offsets", "row_starts"),
        ],
    ),
];

/// The objects that hold the large parts. They are parsed in one pass, and not in one for each level.
const LARGE: [&str; 5] = [
    "preparation/imputation",
    "model/*/planes",
    "model/*/support_vectors/*",
    "model/*/rows/*",
    "model/*/machine/rows/*",
];

/// Opens the `pipeline` of a model file of format 1.
pub(super) fn pipeline_from_v1<T: DeserializeOwned>(text: &RawValue) -> serde_json::Result<T> {
    migrate(Objects(LARGE.to_vec()).deserialize(text)?, PIPELINE)
}

/// Opens a bundle's manifest of version 1.
#[cfg(feature = "data")]
pub(crate) fn manifest_from_v1<T: DeserializeOwned>(text: &RawValue) -> serde_json::Result<T> {
    migrate(Json::Text(text), &[Within("job/vqc", VQC)])
}

fn migrate<T: DeserializeOwned>(mut json: Json<'_>, edits: &[Edit]) -> serde_json::Result<T> {
    json.edit("", edits);
    serde_json::from_str(&serde_json::to_string(&json)?)
}

enum Edit {
    /// Edits what is at a path of keys, in which `*` stands for each item of a list.
    Within(&'static str, &'static [Edit]),
    Rename(&'static str, &'static str),
    Remove(&'static str),
    /// Puts the keys of an inner object in its place.
    Inline(&'static str),
    /// ndarray's `{"v", "dim", "data"}` becomes `{"rows", "columns", "values"}`.
    Matrix,
    /// The same of one dimension becomes a list.
    Vector,
    /// A list of `{"name", "level"}` becomes `{"names", "levels"}`.
    Columns,
    /// A pair becomes `{"scaling", "projection"}`.
    Components,
}

/// JSON that is parsed only as deep as it has been edited.
#[derive(Serialize)]
#[serde(untagged)]
enum Json<'a> {
    Text(&'a RawValue),
    Object(BTreeMap<&'a str, Json<'a>>),
    List(Vec<Json<'a>>),
    Columns(schema::Columns),
}

/// Parses an object, and those within it that are on these paths, in which `*` is any key.
struct Objects(Vec<&'static str>);

impl<'a> DeserializeSeed<'a> for Objects {
    type Value = Json<'a>;

    fn deserialize<D: Deserializer<'a>>(self, from: D) -> Result<Json<'a>, D::Error> {
        from.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Objects {
    type Value = Json<'a>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut entries: A) -> Result<Json<'a>, A::Error> {
        let mut keys = BTreeMap::new();
        while let Some(key) = entries.next_key::<&str>()? {
            let paths = self.0.iter().copied().map(first_step);
            let onward = paths.filter(|&(first, _)| first == key || first == "*");
            let onward: Vec<_> = onward.map(|(_, rest)| rest).collect();
            let value = match onward.is_empty() {
                true => Json::Text(entries.next_value()?),
                false => entries.next_value_seed(Self(onward))?,
            };
            keys.insert(key, value);
        }
        Ok(Json::Object(keys))
    }
}

fn first_step(path: &str) -> (&str, &str) {
    path.split_once('/').unwrap_or((path, ""))
}

#[derive(Deserialize)]
struct Column<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    level: Option<Cow<'a, str>>,
}

impl<'a> Json<'a> {
    fn edit(&mut self, path: &'static str, edits: &[Edit]) {
        match first_step(path) {
            ("", _) => {
                for edit in edits {
                    self.apply(edit);
                }
            }
            ("*", rest) => {
                self.items().into_iter().flatten().for_each(|item| item.edit(rest, edits))
            }
            (key, rest) => {
                if let Some(inner) = self.keys().and_then(|keys| keys.get_mut(key)) {
                    inner.edit(rest, edits);
                }
            }
        }
    }

    /// `None` if this has not the shape that the edit is for.
    fn apply(&mut self, edit: &Edit) -> Option<()> {
        match *edit {
            Within(path, edits) => self.edit(path, edits),
            Rename(old, new) => {
                let value = self.keys()?.remove(old)?;
                self.keys()?.insert(new, value);
            }
            Remove(key) => drop(self.keys()?.remove(key)),
            Inline(key) => {
                let mut inner = self.keys()?.remove(key)?;
                self.keys()?.append(inner.keys()?);
            }
            Matrix => {
                let (rows, columns) = self.keys()?.remove("dim")?.parse()?;
                let values = self.keys()?.remove("data")?;
                *self = Self::object([("rows", rows), ("columns", columns)]);
                self.keys()?.insert("values", values);
            }
            Vector => *self = self.keys()?.remove("data")?,
            Columns => {
                let columns = self.parse::<Vec<Column<'_>>>()?.into_iter();
                *self =
                    Self::Columns(schema::Columns::new(columns.map(|old| (old.name, old.level))));
            }
            Components => {
                let (scaling, projection) = self.parse()?;
                *self = Self::object([("scaling", scaling), ("projection", projection)]);
            }
        }
        Some(())
    }

    fn parse<T: Deserialize<'a>>(&self) -> Option<T> {
        let &Self::Text(text) = self else { return None };
        serde_json::from_str(text.get()).ok()
    }

    fn object(entries: impl IntoIterator<Item = (&'a str, &'a RawValue)>) -> Self {
        Self::Object(entries.into_iter().map(|(key, text)| (key, Self::Text(text))).collect())
    }

    fn keys(&mut self) -> Option<&mut BTreeMap<&'a str, Self>> {
        if let Some(entries) = self.parse::<BTreeMap<&str, &RawValue>>() {
            *self = Self::object(entries);
        }
        if let Self::Object(keys) = self { Some(keys) } else { None }
    }

    fn items(&mut self) -> Option<&mut Vec<Self>> {
        if let Some(items) = self.parse::<Vec<&RawValue>>() {
            *self = Self::List(items.into_iter().map(Self::Text).collect());
        }
        if let Self::List(items) = self { Some(items) } else { None }
    }
}
