//! What a model that learns from goodware alone sees of a data set.

use crate::{Classes, Dataset, Error, Labels, Result};

/// The usual opposites of goodware's names. That of any other name is `malware`.
const OPPOSITES: [(&str, &str); 6] =
    [("0", "1"), ("-1", "1"), ("0.0", "1.0"), ("false", "true"), ("False", "True"), ("no", "yes")];

impl Dataset {
    /// This data set with two classes, goodware and then malware, even if it has no malware.
    ///
    /// Without labels, every row is `goodware`. A single class is goodware too, unless its name says
    /// that it is malware, which is an error, as more than two classes are.
    ///
    /// ```
    /// let data = qmal_core::Dataset::new(ndarray::array![[1.0], [2.0]]).with_malware_class()?;
    /// assert_eq!(data.classes().names(), ["goodware", "malware"]);
    /// assert_eq!(data.class_counts(), [2, 0]);
    /// # Ok::<(), qmal_core::Error>(())
    /// ```
    pub fn with_malware_class(&self) -> Result<Self> {
        let (goodware, numbers) = match self.classes().names() {
            [] => ("goodware", vec![Some(0); self.nrows()]),
            [only] => (only.as_str(), self.labels().to_vec()),
            [_, _] => return Ok(self.clone()),
            names => {
                return Err(Error::unsuitable(format!(
                    "a one-class model tells goodware from malware, but the labels have {} classes",
                    names.len()
                )));
            }
        };
        let second =
            Labels::from_names([goodware, "malware"].map(Some), None).map(|it| it.numbers()[1]);
        if !matches!(second, Ok(Some(1))) {
            return Err(no_goodware(goodware));
        }
        let malware = OPPOSITES.iter().find(|pair| pair.0 == goodware).map_or("malware", |it| it.1);
        self.clone().with_labels(Labels::new(Classes::new([goodware, malware]), numbers)?)
    }

    /// The goodware rows of [`with_malware_class`](Self::with_malware_class). It fails if there are none.
    pub fn goodware(&self) -> Result<Self> {
        let all = self.with_malware_class()?;
        let (rows, others): (Vec<_>, Vec<_>) =
            all.labelled_rows().into_iter().partition(|&row| all.labels()[row] == Some(0));
        match (rows.len(), others.len()) {
            (0, 0) => {
                Err(Error::unsuitable("a one-class model needs a row of goodware, but has none"))
            }
            (0, _) => Err(no_goodware(&all.classes().names()[1])),
            (count, _) if count == all.nrows() => Ok(all),
            _ => Ok(all.select_rows(&rows)),
        }
    }
}

fn no_goodware(malware: &str) -> Error {
    Error::unsuitable(format!(
        "a one-class model learns from goodware, but every labelled row is `{}`, which means malware",
        malware.escape_debug()
    ))
}
