//! MaMaDroid's features: a Markov chain over the kinds of method that an app calls.

use std::collections::{BTreeMap, HashMap};

use qmal_core::{Dataset, Error, Result, SparseMatrix};

/// The states of family mode, with the packages behind each.
const FAMILIES: [(&str, &[&str]); 6] = [
    ("android", &["android"]),
    ("google", &["com.google"]),
    ("java", &["java"]),
    ("javax", &["javax"]),
    ("xml", &["org.xml", "org.xmlpull"]),
    ("apache", &["org.apache"]),
];
/// Families whose calls the paper leaves out of its vectors.
const LEFT_OUT: [&str; 3] = ["junit", "org.json", "org.w3c.dom"];
/// A part of a class's name is taken as mangled if it has at most this many letters.
const MANGLED_LENGTH: usize = 2;

/// MaMaDroid (Mariconti et al., NDSS 2017): each method becomes a state, and an app's row is the
/// matrix of `calls from a to b / calls from a`, flattened. A forest then classifies the rows.
///
/// A method is written as Soot does, `<java.lang.String: int length()>`, as smali does,
/// `Ljava/lang/String;->length()I`, or as the name of its class. Its state is that of the longest
/// known package that holds the class. Otherwise it is `obfuscated` if at least half of the parts of
/// the class's name have at most two letters, and else `self-defined`. A call costs a few look-ups.
///
/// ```
/// use qmal_features::MarkovChain;
///
/// let calls = [
///     ("com.example.Main", "<android.telephony.SmsManager: void sendTextMessage()>"),
///     ("com.example.Main", "Ljava/lang/String;->length()I"),
/// ];
/// let data = MarkovChain::families().features([calls])?;
/// assert_eq!(data.ncols(), 64);
/// let (column, share) = data.features().row(0).non_zeros().next().unwrap();
/// assert_eq!((&*data.columns()[column].name, share), ("self-defined>android", 0.5));
/// # Ok::<(), qmal_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MarkovChain {
    /// The known states, then `self-defined` and `obfuscated`.
    states: Vec<String>,
    /// Each known package's state, or `None` if its calls are left out.
    packages: HashMap<String, Option<usize>>,
}

impl MarkovChain {
    /// Family mode: 8 states, so 64 features. Calls from or to junit, JSON and DOM are left out.
    pub fn families() -> Self {
        let own = FAMILIES.iter().enumerate().flat_map(|(state, (_, packages))| {
            packages.iter().map(move |package| (package.to_string(), Some(state)))
        });
        let packages = own.chain(LEFT_OUT.map(|package| (package.to_owned(), None)));
        Self::new(FAMILIES.iter().map(|(name, _)| name.to_string()).collect(), packages.collect())
    }

    /// Package mode: a state for each of the platform's packages, such as `android.telephony`.
    pub fn packages(names: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let states: Vec<String> = names.into_iter().map(Into::into).collect();
        let mut packages = HashMap::new();
        for (state, name) in states.iter().enumerate() {
            if name.is_empty() || packages.insert(name.clone(), Some(state)).is_some() {
                return Err(Error::unsuitable(format_args!(
                    "the package name `{name}` is empty or repeated"
                )));
            }
        }
        const MOST: usize = 4096;
        if states.len() > MOST {
            return Err(Error::parameter(
                "the number of packages",
                states.len(),
                format!("at most {MOST}"),
            ));
        }
        Ok(Self::new(states, packages))
    }

    fn new(mut states: Vec<String>, packages: HashMap<String, Option<usize>>) -> Self {
        states.extend(["self-defined", "obfuscated"].map(String::from));
        Self { states, packages }
    }

    /// The name of a method's state, unless its calls are left out.
    pub fn state(&self, method: &str) -> Option<&str> {
        self.number(method).map(|state| self.states[state].as_str())
    }

    fn number(&self, method: &str) -> Option<usize> {
        let method = method.trim();
        let class = match method.strip_prefix('L').and_then(|rest| rest.split_once(';')) {
            Some((class, _)) => class.replace('/', "."),
            None => method.trim_start_matches('<').split([':', '(']).next()?.to_owned(),
        };
        let mut holders = class.rmatch_indices('.').map(|(end, _)| &class[..end]);
        if let Some(&state) = holders.find_map(|package| self.packages.get(package)) {
            return state;
        }
        let mangled =
            class.split('.').filter(|part| part.chars().count() <= MANGLED_LENGTH).count();
        Some(self.states.len() - 2 + usize::from(2 * mangled >= class.split('.').count()))
    }

    /// A sparse row for each app, from its `(caller, callee)` pairs. Columns are named `from>to`.
    pub fn features<S: AsRef<str>>(
        &self,
        apps: impl IntoIterator<Item = impl IntoIterator<Item = (S, S)>>,
    ) -> Result<Dataset> {
        let count = self.states.len();
        let mut table = SparseMatrix::new(count * count);
        for calls in apps {
            let (mut transitions, mut totals) = (BTreeMap::new(), vec![0.0; count]);
            for (caller, callee) in calls {
                if let Some((from, to)) =
                    self.number(caller.as_ref()).zip(self.number(callee.as_ref()))
                {
                    *transitions.entry(from * count + to).or_insert(0.0) += 1.0;
                    totals[from] += 1.0;
                }
            }
            let share = |(column, calls): (usize, f64)| (column, calls / totals[column / count]);
            table.push_row(transitions.into_iter().map(share))?;
        }
        let from = |from| self.states.iter().map(move |to| format!("{from}>{to}").into());
        Dataset::named(table.into(), Vec::from_iter(self.states.iter().flat_map(from)))
    }
}
