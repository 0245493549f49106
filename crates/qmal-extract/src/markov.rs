//! MaMaDroid's features: a Markov chain over the kinds of method that an app calls.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;
use qmal_core::{Dataset, Error, Result, SparseMatrix};

/// The states of family mode, with how the names of their classes start.
const FAMILIES: [(&str, &str); 9] = [
    ("android", "android."),
    ("google", "com.google."),
    ("java", "java."),
    ("javax", "javax."),
    ("xml", "org.xml"),
    ("apache", "org.apache."),
    ("junit", "junit."),
    ("json", "org.json."),
    ("dom", "org.w3c.dom."),
];
/// The paper leaves the later ones out of its vectors.
const FAMILIES_IN_THE_PAPER: usize = 6;
/// A part of a class's name is taken as mangled if it has at most this many letters.
const MANGLED_LENGTH: usize = 2;
const MOST_PACKAGES: usize = 4096;

/// MaMaDroid (Mariconti et al., NDSS 2017): each method becomes a state, and an app's row is the
/// matrix of `calls from a to b / calls from a`, flattened. A forest then classifies the rows.
///
/// A method is written as Soot does, `<java.lang.String: int length()>`, as smali does,
/// `Ljava/lang/String;->length()I`, or as the name of its class. Its state is that of the longest
/// known package that holds the class. Otherwise it is `obfuscated` if more than half of the parts of
/// the class's name have at most two letters, and else `self-defined`. A call costs a few look-ups.
///
/// ```
/// use qmal_extract::MarkovChain;
///
/// let calls = [
///     ("com.example.Main", "<android.telephony.SmsManager: void sendTextMessage()>"),
///     ("com.example.Main", "Ljava/lang/String;->length()I"),
/// ];
/// let data = MarkovChain::families().features([calls])?;
/// assert_eq!(data.ncols(), 64);
/// let (column, share) = data.features().row(0).non_zeros().next().unwrap();
/// assert_eq!((data.columns()[column].name(), share), ("self-defined>android", 0.5));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MarkovChain {
    /// The known states, then `self-defined` and `obfuscated`.
    states: Vec<String>,
    /// Each known package's state, in package mode.
    packages: Option<HashMap<String, usize>>,
    /// In bytes.
    longest_package: usize,
}

impl MarkovChain {
    /// Family mode as in the paper: 8 states, so 64 features. Calls from or to junit, JSON and DOM are
    /// left out.
    pub fn families() -> Self {
        Self::new(FAMILIES[..FAMILIES_IN_THE_PAPER].iter().map(|family| family.0.into()), false)
    }

    /// Family mode with junit, JSON and DOM: 11 states, so 121 features.
    pub fn all_families() -> Self {
        Self::new(FAMILIES.iter().map(|family| family.0.into()), false)
    }

    /// Package mode over the main packages of Android 7, its support library and Google's services.
    pub fn android_packages() -> Self {
        Self::new(include_str!("packages.txt").split_whitespace().map(String::from), true)
    }

    /// Package mode: a state for each of these packages, such as `android.telephony`.
    pub fn packages(names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        if names.len() > MOST_PACKAGES {
            let expected = format!("at most {MOST_PACKAGES}");
            return Err(Error::parameter("the number of packages", names.len(), expected));
        }
        match (0..names.len()).find(|&at| names[at].is_empty() || names[..at].contains(&names[at]))
        {
            Some(at) => Err(Error::unsuitable(format_args!(
                "the package name `{}` is empty or repeated",
                names[at]
            ))),
            None => Ok(Self::new(names.into_iter(), true)),
        }
    }

    fn new(known: impl Iterator<Item = String>, are_packages: bool) -> Self {
        let mut states: Vec<_> = known.collect();
        let packages = are_packages.then(|| states.iter().cloned().zip(0..).collect());
        let longest_package = states.iter().map(String::len).max().unwrap_or_default();
        states.extend(["self-defined", "obfuscated"].map(String::from));
        Self { states, packages, longest_package }
    }

    /// The name of a method's state, unless its calls are left out.
    pub fn state(&self, method: &str) -> Option<&str> {
        self.number(method).map(|state| self.states[state].as_str())
    }

    pub(crate) fn number(&self, method: &str) -> Option<usize> {
        let (class, self_defined) = (class_of(method), self.states.len() - 2);
        let known = match &self.packages {
            Some(packages) => {
                let start = &class[..class.floor_char_boundary(self.longest_package + 1)];
                start.rmatch_indices('.').find_map(|(end, _)| packages.get(&class[..end])).copied()
            }
            None => FAMILIES.iter().position(|family| class.starts_with(family.1)),
        };
        if known.is_some() {
            return known.filter(|&state| state < self_defined);
        }
        let mangled = class.split('.').filter(|part| part.chars().nth(MANGLED_LENGTH).is_none());
        Some(self_defined + usize::from(2 * mangled.count() > class.split('.').count()))
    }

    pub(crate) fn width(&self) -> usize {
        self.states.len().pow(2)
    }

    pub(crate) fn column_name(&self, column: usize) -> String {
        let count = self.states.len();
        format!("{}>{}", self.states[column / count], self.states[column % count])
    }

    pub(crate) fn has_column(&self, name: &str) -> bool {
        let is_state = |name: &str| self.states.iter().any(|state| state == name);
        name.split_once('>').is_some_and(|(from, to)| is_state(from) && is_state(to))
    }

    pub(crate) fn transitions(&self) -> Transitions {
        Transitions { states: self.states.len(), calls: HashMap::default() }
    }

    /// A sparse row for each app, from its `(caller, callee)` pairs. Columns are named `from>to`.
    pub fn features<S: AsRef<str>>(
        &self,
        apps: impl IntoIterator<Item = impl IntoIterator<Item = (S, S)>>,
    ) -> Result<Dataset> {
        let mut table = SparseMatrix::new(self.width());
        for calls in apps {
            let mut transitions = self.transitions();
            for (caller, callee) in calls {
                transitions.add(self.number(caller.as_ref()), self.number(callee.as_ref()));
            }
            table.push_row(transitions.shares())?;
        }
        let columns = (0..self.width()).map(|column| self.column_name(column).into());
        Dataset::named(table.into(), Vec::from_iter(columns))
    }
}

/// The dotted name of a method's class. An array counts as its element.
fn class_of(method: &str) -> Cow<'_, str> {
    let method = method.trim().trim_start_matches('[');
    match method.strip_prefix('L').and_then(|rest| rest.split_once(';')) {
        Some((class, _)) => class.replace('/', ".").into(),
        None => method.trim_start_matches('<').split([':', '(']).next().unwrap_or_default().into(),
    }
}

/// One app's calls from each state to each other.
pub(crate) struct Transitions {
    states: usize,
    /// By column.
    calls: HashMap<usize, u64>,
}

impl Transitions {
    pub(crate) fn add(&mut self, from: Option<usize>, to: Option<usize>) {
        if let Some((from, to)) = from.zip(to) {
            *self.calls.entry(from * self.states + to).or_default() += 1;
        }
    }

    /// By ascending column, without zeros.
    pub(crate) fn counts(&self) -> impl Iterator<Item = (usize, u64)> {
        BTreeMap::from_iter(self.calls.clone()).into_iter()
    }

    /// The counts, each as a share of the calls from its state.
    pub(crate) fn shares(&self) -> impl Iterator<Item = (usize, f64)> {
        let mut totals = vec![0_u64; self.states];
        self.calls.iter().for_each(|(column, calls)| totals[column / self.states] += calls);
        let share = move |(column, calls): (usize, u64)| {
            (column, calls as f64 / totals[column / self.states] as f64)
        };
        self.counts().map(share)
    }
}
