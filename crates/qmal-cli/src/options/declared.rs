//! Flags that are made from the library's declarations of its settings.

use std::ffi::OsStr;
use std::marker::PhantomData;

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use qmal::settings::{Description, Form};
use qmal::{ExperimentRecipe, GridRecipe, Recipe, ScoreRecipe, Settings};

/// The settings that a command offers.
pub(crate) trait Offer {
    fn descriptions() -> impl Iterator<Item = &'static Description>;
}

macro_rules! offers {
    ($($(#[$doc:meta])* $name:ident = $recipe:ident, $section:pat,)*) => {$(
        $(#[$doc])*
        pub(crate) struct $name;

        impl Offer for $name {
            fn descriptions() -> impl Iterator<Item = &'static Description> {
                let all = $recipe::declarations().iter().map(|each| &each.about);
                all.filter(|about| matches!(about.section, $section))
            }
        }
    )*};
}

offers! {
    /// All that a model and its steps have.
    OfPipeline = Recipe, _,
    /// The steps before a model.
    OfFeatures = Recipe, "Features",
    /// A fidelity kernel.
    OfKernel = Recipe, "Feature map" | "Measurement",
    /// Shots, a simulated device, and mitigation.
    OfMeasurement = Recipe, "Measurement",
    /// How rows are divided.
    OfProtocol = ExperimentRecipe, "Protocol" | "Timeline",
    /// The baseline and the protocol.
    OfExperiment = ExperimentRecipe, _,
    /// What a comparison of many models shows.
    OfGrid = GridRecipe, _,
    /// How each of them is tested.
    OfCells = ExperimentRecipe, "Protocol" | "Timeline" | "Probes",
    /// How predictions from elsewhere are divided.
    OfScoring = ScoreRecipe, _,
}

/// A flag for each setting on offer, and the values of those that were given.
pub(crate) struct Flags<O> {
    pub(crate) given: Settings,
    offer: PhantomData<O>,
}

impl<O: Offer> Args for Flags<O> {
    fn augment_args(command: Command) -> Command {
        command.args(O::descriptions().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<O: Offer> FromArgMatches for Flags<O> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let value = |about: &Description| match about.form {
            Form::Flag => matches.get_flag(about.name).then(|| true.to_string()),
            _ => Some(Vec::from_iter(matches.get_many(about.name)?.map(String::as_str)).join(",")),
        };
        let given = O::descriptions().filter_map(|about| Some((about.name, value(about)?)));
        Ok(Self { given: given.collect(), offer: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

fn flag(about: &'static Description) -> Arg {
    let default = about.default.as_deref().filter(|_| about.form != Form::Flag).or(about.otherwise);
    let default = default.map(|default| format!(" [default: {default}]")).unwrap_or_default();
    let flag = Arg::new(about.name)
        .long(&*about.name.replace('_', "-").leak())
        .aliases(about.alias)
        .help(format!("{}{default}", about.help))
        .help_heading(about.section);
    match &about.form {
        Form::Flag => flag.action(ArgAction::SetTrue),
        Form::Whole => flag.value_name("N").allow_negative_numbers(true),
        Form::Number => flag.value_name("X").allow_negative_numbers(true),
        Form::Choice(names) => flag.value_name("NAME").value_parser(Suggested(names)),
        // A list may also be given an item at a time.
        Form::Text(list @ "A,B") => flag.value_name(*list).action(ArgAction::Append),
        Form::Text(placeholder) => flag.value_name(*placeholder),
    }
}

/// Shows the names in help and to a shell, and leaves it to the library to check them.
#[derive(Clone)]
struct Suggested(&'static [String]);

impl TypedValueParser for Suggested {
    type Value = String;

    fn parse_ref(
        &self,
        command: &Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(|name| name.as_str().into())))
    }
}
