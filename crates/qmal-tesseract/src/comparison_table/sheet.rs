//! Rows of text as an aligned table, as Markdown, or as LaTeX.

use qmal_core::printable;

/// How a [`Sheet`] is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableFormat {
    /// Aligned columns, for a terminal.
    Text,
    /// A table of GitHub's Markdown.
    Markdown,
    /// A `tabular`, which needs the package `booktabs`.
    Latex,
}

/// Headings over rows of text. In every format a name stays text, whatever characters it has.
///
/// ```
/// use qmal_tesseract::{Sheet, TableFormat};
///
/// let sheet = Sheet::new(["Model", "F1"], [["my_svm", "91.5"]]);
/// assert!(sheet.to_text(TableFormat::Latex).contains(r"my\_svm & 91.5 \\"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sheet {
    /// A heading for each column.
    pub headings: Vec<String>,
    /// Each row's cells.
    pub rows: Vec<Vec<String>>,
    /// The row and column of each cell that Markdown and LaTeX set in bold.
    pub bold: Vec<(usize, usize)>,
}

impl Sheet {
    /// These headings over these rows.
    pub fn new(
        headings: impl IntoIterator<Item: Into<String>>,
        rows: impl IntoIterator<Item: IntoIterator<Item: Into<String>>>,
    ) -> Self {
        Self {
            headings: headings.into_iter().map(Into::into).collect(),
            rows: rows.into_iter().map(|row| row.into_iter().map(Into::into).collect()).collect(),
            bold: Vec::new(),
        }
    }

    /// The table, with a line feed after each line.
    pub fn to_text(&self, format: TableFormat) -> String {
        let cell = |text: &str, is_bold: bool| match (format, is_bold) {
            (TableFormat::Text, _) => printable(text).into_owned(),
            (TableFormat::Markdown, false) => markdown(text),
            (TableFormat::Markdown, true) => format!("**{}**", markdown(text)),
            (TableFormat::Latex, false) => latex(text),
            (TableFormat::Latex, true) => format!("\\textbf{{{}}}", latex(text)),
        };
        let headings: Vec<_> = self.headings.iter().map(|text| cell(text, false)).collect();
        let row = |(row, cells): (usize, &Vec<String>)| {
            let cells = cells.iter().enumerate();
            cells.map(|(column, text)| cell(text, self.bold.contains(&(row, column)))).collect()
        };
        let rows: Vec<Vec<_>> = self.rows.iter().enumerate().map(row).collect();
        match format {
            TableFormat::Text => aligned(&[vec![headings], rows].concat()),
            TableFormat::Markdown => {
                let rule = vec!["---".to_owned(); headings.len()];
                let lines = [&headings, &rule].into_iter().chain(&rows);
                lines.map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
            }
            TableFormat::Latex => {
                let line = |cells: &Vec<String>| format!("{} \\\\\n", cells.join(" & "));
                format!(
                    "\\begin{{tabular}}{{l{}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n",
                    "r".repeat(headings.len().saturating_sub(1)),
                    line(&headings),
                    String::from_iter(rows.iter().map(line)),
                )
            }
        }
    }
}

fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|text| text.chars().count()).max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |cells: &Vec<String>| {
        let padded = cells.iter().zip(&widths).map(|(text, &width)| format!("  {text:<width$}"));
        format!("{}\n", String::from_iter(padded).trim_end())
    };
    rows.iter().map(line).collect()
}

fn markdown(text: &str) -> String {
    let (text, mut escaped) = (printable(text), String::new());
    for (at, letter) in text.char_indices() {
        // Brackets are a link only before a parenthesis, so an interval stays readable.
        if "\\`*_<>|~&$".contains(letter) || (letter == '(' && text[..at].ends_with(']')) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

fn latex(text: &str) -> String {
    let (text, mut escaped) = (printable(text), String::new());
    for (at, letter) in text.char_indices() {
        let starts_number = text[at + letter.len_utf8()..]
            .starts_with(|next: char| next.is_ascii_digit())
            && !text[..at].ends_with(char::is_alphanumeric);
        match letter {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', letter]),
            '\\' => escaped += "\\textbackslash{}",
            '~' => escaped += "\\textasciitilde{}",
            '^' => escaped += "\\textasciicircum{}",
            '<' | '>' | '|' => escaped.extend(['$', letter, '$']),
            '-' if starts_number => escaped += "$-$",
            // After the `\\` that ends a line, these would be read as its options.
            '[' | '*' if at == 0 => escaped.extend(['{', letter, '}']),
            _ => escaped.push(letter),
        }
    }
    escaped
}
