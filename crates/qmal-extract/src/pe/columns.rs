//! One walk over a record gives either its values or their names, so the two cannot disagree.

use std::fmt::Display;

use murmur3::murmur3_32_of_slice;

#[derive(Default)]
pub(super) struct Columns {
    values: Vec<f64>,
    /// Names are spelled out only on request.
    names: Option<Vec<String>>,
}

impl Columns {
    pub(super) fn values(walk: impl FnOnce(&mut Self)) -> Vec<f64> {
        let mut all = Self::default();
        walk(&mut all);
        all.values
    }

    pub(super) fn names(walk: impl FnOnce(&mut Self)) -> Vec<String> {
        let mut all = Self { names: Some(Vec::new()), ..Self::default() };
        walk(&mut all);
        all.names.unwrap_or_default()
    }

    pub(super) fn add(&mut self, name: impl Display, value: impl Into<f64>) {
        self.values.push(value.into());
        if let Some(names) = &mut self.names {
            names.push(name.to_string().to_lowercase());
        }
    }

    pub(super) fn add_all<'a>(
        &mut self,
        prefix: &str,
        values: impl IntoIterator<Item = (&'a str, f64)>,
    ) {
        values
            .into_iter()
            .for_each(|(name, value)| self.add(format_args!("{prefix}{name}"), value));
    }

    /// Adds `width` columns, filled by the hashing trick of scikit-learn's `FeatureHasher`: with `h`
    /// the signed MurmurHash3 of a key, its value goes to column `|h| mod width`.
    pub(super) fn add_hashed(
        &mut self,
        stem: &str,
        width: usize,
        signs: Signs,
        entries: impl IntoIterator<Item = (impl AsRef<str>, f64)>,
    ) {
        let first = self.values.len();
        (0..width).for_each(|bucket| self.add(format_args!("{stem}_bucket_{bucket}"), 0));
        for (key, value) in entries {
            let hash = murmur3_32_of_slice(key.as_ref().as_bytes(), 0).cast_signed();
            let value = if signs == Signs::OfHash && hash < 0 { -value } else { value };
            self.values[first + hash.unsigned_abs() as usize % width] += value;
        }
    }
}

/// Whether a hashed value takes the sign of its hash, so that collisions tend to cancel.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signs {
    OfHash,
    Kept,
}

/// Declares a part of a record whose plain numbers are features, each under its field's name.
macro_rules! part {
    ($(#[$about:meta])* $part:ident {
        $($(#[$from:meta])* $field:ident),* $(; $($(#[$how:meta])* $other:ident: $kind:ty),*)?
    }) => {
        #[derive(Clone, Default, serde::Deserialize)]
        $(#[$about])*
        pub(in crate::pe) struct $part {
            $($(#[$from])* pub $field: f64,)*
            $($($(#[$how])* pub $other: $kind,)*)?
        }

        impl $part {
            pub(in crate::pe) fn numbers(&self) -> impl Iterator<Item = (&'static str, f64)> {
                [$((stringify!($field), self.$field)),*].into_iter()
            }
        }
    };
}
pub(super) use part;
