//! All that is known of one setting.

use qmal_core::Setting;

use super::values::Values;
use super::{Settings, SettingsError};
use crate::ModelKind;

/// What a front end needs to offer a setting.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// The name. With `-` for `_`, it is the command line's flag.
    pub name: &'static str,
    /// Python's keyword: the name, unless scikit-learn or Qiskit has its own word.
    pub keyword: &'static str,
    /// Another spelling of the name.
    pub alias: Option<&'static str>,
    /// The heading that it stands under.
    pub section: &'static str,
    /// What it does, in a line.
    pub help: &'static str,
    /// What its value looks like.
    pub form: Form,
    /// The default, if that is always the same value.
    pub default: Option<String>,
    /// Otherwise, what happens without the setting, such as `tuned`.
    pub otherwise: Option<&'static str>,
    /// Whether it only spells other settings more briefly.
    pub is_shorthand: bool,
}

/// What the value of a setting looks like.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    /// `true` or `false`.
    Flag,
    /// A whole number.
    Whole,
    /// Any number.
    Number,
    /// One of these names.
    Choice(Vec<String>),
    /// Text with a syntax of its own, and a word that stands for it in help.
    Text(&'static str),
}

type Write<R> = Box<dyn Fn(&mut R, &str) -> Result<(), String> + Send + Sync>;
type Read<R> = Box<dyn Fn(&R) -> Option<String> + Send + Sync>;
type IsUsed<R> = Box<dyn Fn(&R, ModelKind) -> bool + Send + Sync>;

/// One setting of a recipe `R`: its description, its range, its field, and the models that have it.
///
/// ```
/// use qmal::{ModelKind, Recipe};
///
/// let trees = Recipe::declarations().iter().find(|each| each.about.name == "trees").unwrap();
/// assert!(trees.is_used(&Recipe::default(), ModelKind::Forest));
/// assert!(!trees.is_used(&Recipe::default(), ModelKind::Qsvm));
/// ```
pub struct Declaration<R> {
    /// Its name, help and default.
    pub about: Description,
    needs: Option<&'static str>,
    excludes: Option<&'static str>,
    write: Write<R>,
    read: Read<R>,
    is_used: IsUsed<R>,
}

/// Where a value lies in a recipe, from [`field!`].
pub(crate) struct Field<R, T> {
    pub(crate) get: fn(&R) -> &T,
    pub(crate) get_mut: fn(&mut R) -> &mut T,
}

macro_rules! field {
    ($($part:ident).+) => {
        $crate::settings::Field { get: |all| &all.$($part).+, get_mut: |all| &mut all.$($part).+ }
    };
}
pub(crate) use field;

impl<R> Declaration<R> {
    /// The setting's value in a recipe, or `None` if the recipe leaves it open.
    pub fn value(&self, recipe: &R) -> Option<String> {
        (self.read)(recipe)
    }

    /// Whether a model of this kind, as the recipe builds it, has the setting.
    pub fn is_used(&self, recipe: &R, kind: ModelKind) -> bool {
        (self.is_used)(recipe, kind)
    }
}

impl<R: Default + 'static> Declaration<R> {
    /// A setting that is one field. Its default is the field's.
    pub(crate) fn new<T: Clone + 'static>(
        name: &'static str,
        values: Values<T>,
        field: Field<R, T>,
    ) -> Self {
        let write = move |recipe: &mut R, value| *(field.get_mut)(recipe) = value;
        Self::computed(name, values, write, move |recipe| Some((field.get)(recipe).clone()))
    }

    /// A setting whose field is `None` unless it is given.
    pub(crate) fn optional<T: Clone + 'static>(
        name: &'static str,
        values: Values<T>,
        field: Field<R, Option<T>>,
    ) -> Self {
        let write = move |recipe: &mut R, value| *(field.get_mut)(recipe) = Some(value);
        Self::computed(name, values, write, move |recipe| (field.get)(recipe).clone())
    }

    /// A briefer spelling of other settings.
    pub(crate) fn shorthand<T: 'static>(
        name: &'static str,
        values: Values<T>,
        write: fn(&mut R, T),
    ) -> Self {
        let mut declaration = Self::computed(name, values, write, |_| None);
        declaration.about.is_shorthand = true;
        declaration
    }

    /// A setting that is not one field as it stands.
    pub(crate) fn computed<T: 'static>(
        name: &'static str,
        Values { form, parse, show }: Values<T>,
        write: impl Fn(&mut R, T) + Send + Sync + 'static,
        read: impl Fn(&R) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        let read = move |recipe: &R| read(recipe).map(|value| show(&value));
        let about = Description {
            name,
            keyword: name,
            alias: None,
            section: "",
            help: "",
            form,
            default: read(&R::default()),
            otherwise: None,
            is_shorthand: false,
        };
        Self {
            about,
            needs: None,
            excludes: None,
            write: Box::new(move |recipe, text| parse(text).map(|value| write(recipe, value))),
            read: Box::new(read),
            is_used: Box::new(|_, _| true),
        }
    }

    pub(crate) fn help(mut self, help: &'static str) -> Self {
        self.about.help = help;
        self
    }

    /// Says what happens without the setting, where that is no single value.
    pub(crate) fn otherwise(mut self, words: &'static str) -> Self {
        (self.about.default, self.about.otherwise) = (None, Some(words));
        self
    }

    pub(crate) fn keyword(mut self, keyword: &'static str) -> Self {
        self.about.keyword = keyword;
        self
    }

    pub(crate) fn alias(mut self, alias: &'static str) -> Self {
        self.about.alias = Some(alias);
        self
    }

    #[cfg_attr(not(feature = "evaluation"), expect(dead_code, reason = "only protocols need it"))]
    pub(crate) fn needs(self, other: &'static str) -> Self {
        Self { needs: Some(other), ..self }
    }

    pub(crate) fn excludes(self, other: &'static str) -> Self {
        Self { excludes: Some(other), ..self }
    }

    /// Limits the setting to these kinds of model.
    pub(crate) fn of(self, kinds: &'static [ModelKind]) -> Self {
        self.used_if(move |_, kind| kinds.contains(&kind))
    }

    /// Limits the setting to the models, as a recipe builds them, that pass a test.
    pub(crate) fn used_if(
        self,
        test: impl Fn(&R, ModelKind) -> bool + Send + Sync + 'static,
    ) -> Self {
        let before = self.is_used;
        Self { is_used: Box::new(move |all, kind| before(all, kind) && test(all, kind)), ..self }
    }

    /// The same setting, of a recipe that has this one's recipe as a field.
    pub(crate) fn within<W: 'static>(self, Field { get, get_mut }: Field<W, R>) -> Declaration<W> {
        let Self { about, needs, excludes, write, read, is_used } = self;
        Declaration {
            about,
            needs,
            excludes,
            write: Box::new(move |whole, text| write(get_mut(whole), text)),
            read: Box::new(move |whole| read(get(whole))),
            is_used: Box::new(move |whole, kind| is_used(get(whole), kind)),
        }
    }
}

/// Puts declarations under one heading.
pub(crate) fn section<R>(
    heading: &'static str,
    declarations: impl IntoIterator<Item = Declaration<R>>,
) -> impl Iterator<Item = Declaration<R>> {
    declarations.into_iter().map(move |mut declaration| {
        declaration.about.section = heading;
        declaration
    })
}

/// The default recipe with the `given` values. They are set in the order of their declarations, so
/// that a preset comes before the settings that adjust it.
pub(crate) fn apply<R: Default>(
    declarations: &[Declaration<R>],
    given: &Settings,
) -> Result<R, SettingsError> {
    let is_declared = |name| declarations.iter().any(|each| each.about.name == name);
    if let Some((name, _)) = given.iter().find(|&(name, _)| !is_declared(name)) {
        return Err(SettingsError::Unknown { name: name.to_owned() });
    }
    let mut recipe = R::default();
    for Declaration { about, needs, excludes, write, read, .. } in declarations {
        let Some(text) = given.get(about.name) else { continue };
        let setting = Setting::named(about.name);
        if let Err(reason) = write(&mut recipe, text) {
            return Err(SettingsError::Invalid { setting: setting.set_to(text), reason });
        }
        // A flag that is off asks for nothing.
        if about.form == Form::Flag && read(&recipe) == about.default {
            continue;
        }
        if let Some(needed) = needs.filter(|name| given.get(name).is_none()) {
            return Err(SettingsError::Needs { setting, needed: Setting::named(needed) });
        }
        if let Some(other) = excludes.filter(|name| given.get(name).is_some()) {
            return Err(SettingsError::Conflict { setting, other: Setting::named(other) });
        }
    }
    Ok(recipe)
}
