//! Writing HTML in which all text stays text.

use html_escape::{encode_double_quoted_attribute, encode_text};

/// A word of more letters than this may be broken.
const LONG_WORD: usize = 20;

/// Markup that is safe as it stands: escaped text, or this crate's own tags and SVG.
#[derive(Clone, Default)]
pub(super) struct Html(String);

impl Html {
    pub(super) fn text(text: impl AsRef<str>) -> Self {
        Self(encode_text(text.as_ref()).into_owned())
    }

    /// Text in which a long name, such as `android.permission.SEND_SMS`, may wrap between its parts.
    pub(super) fn words(text: &str) -> Self {
        let word = |word: &str| {
            let name = word.trim_end_matches([' ', ',', '.']);
            let parts = Vec::from_iter(
                name.split_inclusive(['.', '_', '/', ';', ':', '=', '\\']).map(encode_text),
            );
            if name.chars().count() <= LONG_WORD || parts.len() < 2 {
                return Self::text(word);
            }
            let whole = encode_double_quoted_attribute(name);
            Self(format!(
                "<bdi title=\"{whole}\">{}</bdi>{}",
                parts.join("<wbr>"),
                &word[name.len()..]
            ))
        };
        text.split_inclusive(' ').map(word).collect()
    }

    /// A picture from [`plots`](crate::plots), whose text is escaped already.
    pub(super) fn picture(svg: String) -> Self {
        Self(svg)
    }

    /// A bar that is filled to `share`.
    pub(super) fn meter(share: f64) -> Self {
        Self(format!("<meter value=\"{share:.4}\"></meter> "))
    }

    /// This inside an element. `tag` is its name, then any attributes.
    pub(super) fn inside(self, tag: &'static str) -> Self {
        let name = tag.split(' ').next().unwrap_or(tag);
        Self(format!("<{tag}>{}</{name}>\n", self.0))
    }

    pub(super) fn and(mut self, more: Self) -> Self {
        self.0 += &more.0;
        self
    }

    /// A table whose first cell in each row is a heading.
    pub(super) fn table(headings: &[String], rows: impl IntoIterator<Item = Vec<Self>>) -> Self {
        let top: Self = headings.iter().map(|heading| Self::text(heading).inside("th")).collect();
        let row = |cells: Vec<Self>| {
            let tags = ["th"].into_iter().chain(std::iter::repeat("td"));
            cells
                .into_iter()
                .zip(tags)
                .map(|(cell, tag)| cell.inside(tag))
                .collect::<Self>()
                .inside("tr")
        };
        top.inside("tr").and(rows.into_iter().map(row).collect()).inside("table")
    }

    /// This under a caption, across the page.
    pub(super) fn wide(self, caption: &str) -> Self {
        Self::text(caption).inside("figcaption").and(self).inside("figure")
    }

    /// This under a caption, beside another.
    pub(super) fn half(self, caption: &str) -> Self {
        Self::text(caption).inside("figcaption").and(self).inside("figure class=\"half\"")
    }

    /// These figures under a heading; nothing if there are none.
    pub(super) fn section(self, heading: &str) -> Self {
        if self.0.is_empty() {
            self
        } else {
            Self::text(heading).inside("h2").and(self.inside("section"))
        }
    }

    /// A whole page with this body. It runs no script and loads nothing.
    pub(super) fn page(self, title: &str) -> String {
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" \
             content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             {}<style>\n{}</style>\n</head>\n{}</html>\n",
            Self::text(title).inside("title").0,
            include_str!("style.css"),
            self.inside("body").0
        )
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        parts.into_iter().fold(Self::default(), Self::and)
    }
}
