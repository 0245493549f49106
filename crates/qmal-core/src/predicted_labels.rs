//! Predictions in the user's own labels.

use std::fmt::Display;
use std::str::FromStr;

use crate::{Classes, Error, Predictions, Result, ensure};

impl Predictions {
    /// The name of each row's class, or `None` where the model abstains.
    ///
    /// The `classes` are those of the training data, or of a fitted pipeline.
    ///
    /// ```
    /// use ndarray::array;
    /// use qmal_core::{Classes, Predictions};
    ///
    /// let predictions = Predictions::from_scores(array![[0.25, 0.75], [0.9, 0.1]]);
    /// let classes = Classes::new([-1, 1]);
    /// assert_eq!(predictions.names(&classes)?, [Some("1"), Some("-1")]);
    /// assert_eq!(predictions.labels_as::<i32>(&classes)?, [Some(1), Some(-1)]);
    /// # Ok::<(), qmal_core::Error>(())
    /// ```
    pub fn names<'a>(&self, classes: &'a Classes) -> Result<Vec<Option<&'a str>>> {
        self.looked_up(&Vec::from_iter(classes.names().iter().map(String::as_str)))
    }

    /// [`names`](Self::names) as the type that the training labels had, such as `i32` or `bool`.
    pub fn labels_as<T: FromStr<Err: Display> + Clone>(
        &self,
        classes: &Classes,
    ) -> Result<Vec<Option<T>>> {
        let parse = |name: &String| {
            let unreadable =
                |cause| Error::malformed("class name", format_args!("`{name}`: {cause}"));
            name.parse().map_err(unreadable)
        };
        self.looked_up(&classes.names().iter().map(parse).collect::<Result<Vec<T>>>()?)
    }

    fn looked_up<T: Clone>(&self, classes: &[T]) -> Result<Vec<Option<T>>> {
        ensure::length("classes", self.scores().ncols(), classes.len())?;
        Ok(self.labels().iter().map(|label| label.map(|class| classes[class].clone())).collect())
    }
}
