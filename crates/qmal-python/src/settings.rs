//! Python's keyword arguments as the library's settings, and back.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use qmal::core::{Setting, SettingError};
use qmal::quantum::FidelityKernel;
use qmal::settings::{Description, Form};
use qmal::{AnyClassifier, ExperimentRecipe, ModelKind, Pipeline, Recipe, Settings, SettingsError};
use serde_json::{Value, json};

use crate::call::{invalid, raise};

/// Values as text, by keyword.
pub(crate) type Keywords = BTreeMap<String, String>;

fn descriptions() -> impl Iterator<Item = &'static Description> {
    let of_experiments = ExperimentRecipe::declarations().iter().map(|each| &each.about);
    Recipe::declarations().iter().map(|each| &each.about).chain(of_experiments)
}

fn keyword_of(name: &str) -> &str {
    descriptions().find(|about| about.name == name).map_or(name, |about| about.keyword)
}

/// The settings of a pipeline as JSON, from which the estimators get their parameters.
#[pyfunction]
pub(crate) fn declarations() -> String {
    let described = Recipe::declarations().iter().filter(|each| !each.about.is_shorthand).map(|each| {
        let Description { keyword, section, help, form, default, otherwise, .. } = &each.about;
        let (form, choices) = match form {
            Form::Flag => ("flag", &[][..]),
            Form::Whole => ("whole", &[][..]),
            Form::Number => ("number", &[][..]),
            Form::Choice(names) => ("text", &names[..]),
            Form::Text(_) => ("text", &[][..]),
        };
        let models = ModelKind::ALL.iter().filter(|&&kind| each.can_be_used_by(kind));
        json!({
            "keyword": keyword, "section": section, "help": help, "form": form, "choices": choices, "default": default,
            "otherwise": otherwise, "models": Vec::from_iter(models),
        })
    });
    Value::from_iter(described).to_string()
}

/// The names of qmal's models.
#[pyfunction]
pub(crate) fn models() -> Vec<&'static str> {
    ModelKind::ALL.iter().map(|kind| kind.name()).collect()
}

/// The settings that `keywords` give. The command line's names are taken too.
pub(crate) fn named(keywords: &Keywords) -> Settings {
    let name = |keyword: &str| {
        let is_meant =
            |about: &&Description| about.keyword == keyword || about.alias == Some(keyword);
        descriptions().find(is_meant).map_or(keyword, |about| about.name).to_owned()
    };
    keywords.iter().map(|(keyword, value)| (name(keyword), value)).collect()
}

pub(crate) fn keywords(settings: &Settings) -> Keywords {
    settings.iter().map(|(name, value)| (keyword_of(name).into(), value.into())).collect()
}

/// A setting as it is typed: `test_size=0.5`, `protocol='kfold'`.
pub(crate) fn spell(setting: &Setting) -> String {
    let keyword = if setting.name == "group" { "groups" } else { keyword_of(setting.name) };
    match setting.value.as_deref() {
        None if keyword == "extractable" => "the columns from qmal.extractable()".into(),
        None => format!("the parameter `{keyword}`"),
        Some(list) if matches!(setting.name, "keep" | "drop") => {
            format!("{keyword}={:?}", Vec::from_iter(list.split(',')))
        }
        Some(number) if number.parse::<f64>().is_ok() => format!("{keyword}={number}"),
        Some(text) => format!("{keyword}='{text}'"),
    }
}

pub(crate) fn refusal(error: SettingsError) -> PyErr {
    invalid(error.spelled(&spell))
}

pub(crate) fn warn(py: Python<'_>, message: String) -> PyResult<()> {
    py.import("warnings")?.call_method1("warn", (message,)).map(drop)
}

/// The recipe of these `models`, with a `UserWarning` for the settings that none of them has.
pub(crate) fn recipe(py: Python<'_>, given: &Settings, models: &[ModelKind]) -> PyResult<Recipe> {
    let recipe = Recipe::from_settings(given).map_err(refusal)?;
    if let Err(unused) = recipe.check_used(given, models) {
        warn(py, unused.spelled(&spell))?;
    }
    Ok(recipe)
}

pub(crate) fn kernel(py: Python<'_>, keywords: &Keywords) -> PyResult<FidelityKernel> {
    Ok(recipe(py, &named(keywords), &[ModelKind::Qsvm])?.quantum.fidelity_kernel())
}

/// The name of one of qmal's models, and its keywords.
#[derive(FromPyObject)]
pub(crate) struct OwnModel(String, pub(crate) Keywords);

impl From<ModelKind> for OwnModel {
    fn from(kind: ModelKind) -> Self {
        Self(kind.name().into(), Keywords::new())
    }
}

impl OwnModel {
    pub(crate) fn kind(&self) -> PyResult<ModelKind> {
        self.0.parse().map_err(raise)
    }

    pub(crate) fn pipeline(&self, py: Python<'_>) -> PyResult<Pipeline<AnyClassifier>> {
        Ok(self.recipe(py)?.pipeline(self.kind()?))
    }

    pub(crate) fn recipe(&self, py: Python<'_>) -> PyResult<Recipe> {
        recipe(py, &named(&self.1), &[self.kind()?])
    }
}
