//! A model's columns from a file of any length.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use qmal_core::{Column, Context, Features, Period, Setting};

use crate::batch_times::BatchTimes;
use crate::matrix::Layout;
use crate::names::{LABEL_NAMES, letters};
use crate::read::{Chunk, Header, Need, Reader, Reading, can_coerce};
use crate::setting::{DROP, ID, TIME};
use crate::{Error, Result, TableOptions, TableSource};

/// Consecutive rows of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    /// The columns that were asked for, in that order. A missing cell is NaN.
    pub features: Features,
    /// Each row's cell in the id column, if one was named.
    pub ids: Option<Vec<String>>,
    /// Each row's time, if the batches are [dated](Batches::dated) and the file has times.
    pub times: Option<Vec<Period>>,
    /// For each CSV row whose cells are all empty, the number of rows of `features` before it. Such
    /// rows are not among the features, and those at the end of the file are not listed.
    pub empty_rows: Vec<usize>,
    /// For each empty cell of a categorical column, the position of that column's first indicator.
    pub empty_categories: Vec<usize>,
    /// What each row names, in LIBSVM and JSON.
    pub names: Option<Vec<RowNames>>,
}

/// How many features a row names, in a format that leaves zeros out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RowNames {
    /// Those of the model, with a value that is not missing.
    pub known: usize,
    /// Others, with a number that is not 0.
    pub unknown: usize,
}

/// The names in a file that are neither a model's columns, nor an id or a label.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UnknownNames {
    /// How many different ones there are.
    pub count: usize,
    /// The first five.
    pub examples: Vec<String>,
}

impl UnknownNames {
    pub(crate) const EXAMPLES: usize = 5;
}

/// A model's columns, with what a reader must know of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct ModelColumns<'a> {
    /// The columns of each [`Batch`], in order.
    pub all: &'a [Column],
    /// The ascending positions of those that the model does not use. A file may lack them, or have
    /// words in them, and they are then 0.
    pub unused: &'a [usize],
    /// The ascending positions of those that were never 0 in training. Where a JSON row leaves one
    /// out, the cell is missing.
    pub never_zero: &'a [usize],
    /// Whether the caller looks at [`Batch::names`]. A single row with none of the model's names is
    /// then its to judge, and no reason to refuse the file.
    pub judges_rows: bool,
}

/// Reads given columns by name, a [`Batch`] at a time, in memory that does not grow with the file.
///
/// Other columns are ignored, but for those at the end of a matrix without names. A categorical
/// column's value sets its indicator, or none if the value is new. In LIBSVM and JSON, which leave
/// zeros out, a column that is not named is 0. Names match in another letter case, unless that is
/// ambiguous. Nothing follows an error.
///
/// ```
/// use qmal_core::{Column, Context};
/// use qmal_data::{Batches, TableOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("new.csv");
/// std::fs::write(&path, "packer,note,size\nUPX,new,7\n")?;
/// let columns = [Column::from("size"), Column::indicator("packer", "UPX")];
/// for batch in Batches::open(&path, &columns, &TableOptions::default(), &Context::default())? {
///     assert_eq!(batch?.features.stored_values(), [7.0, 1.0]);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Batches {
    reader: Reader,
    /// By the file's column.
    readings: Vec<Reading>,
    /// By the file's column: the first feature that it feeds, if the model uses that.
    feeds: Vec<Option<u32>>,
    /// By feature: its column in the file, if it is read.
    places: Vec<Option<u32>>,
    layout: Layout,
    id: Option<usize>,
    /// With the options by which later files are dated.
    times: Option<(BatchTimes, TableOptions)>,
    other_columns: UnknownNames,
    /// Rows of empty cells that no other row has followed yet.
    empty_rows: usize,
    judges_rows: bool,
    context: Context,
    coerces: bool,
    later: Option<LaterFiles>,
    /// What the files before this one had and lacked.
    earlier_unknown: UnknownNames,
    earlier_absent: Vec<usize>,
    has_ended: bool,
}

/// The files after the open one, with what it takes to open each in its turn.
struct LaterFiles {
    paths: VecDeque<PathBuf>,
    open: Box<OpenFile>,
}

type OpenFile = dyn Fn(&Path, &Context) -> Result<Batches> + Send;

impl LaterFiles {
    fn new(paths: &[&Path], model: &ModelColumns<'_>, options: &TableOptions) -> Self {
        let (all, unused, never_zero) =
            (model.all.to_vec(), model.unused.to_vec(), model.never_zero.to_vec());
        let (judges_rows, options) = (model.judges_rows, options.clone());
        let open = Box::new(move |path: &Path, context: &Context| {
            let model =
                ModelColumns { all: &all, unused: &unused, never_zero: &never_zero, judges_rows };
            Batches::open_file(path, &model, &options, context)
        });
        Self { paths: paths.iter().map(PathBuf::from).collect(), open }
    }
}

impl Batches {
    /// Reads the header, and fails if it lacks any of `columns`.
    ///
    /// The options that only concern labels, times and splits do not matter here.
    pub fn open(
        source: impl TableSource,
        columns: &[Column],
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        let columns = ModelColumns { all: columns, ..ModelColumns::default() };
        Self::open_for(source, &columns, options, context)
    }

    /// Reads the header, and fails if it lacks a column that the model uses.
    pub fn open_for(
        source: impl TableSource,
        model: &ModelColumns<'_>,
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        let paths = source.paths();
        let (first, others) = paths.split_first().ok_or(Error::NoFiles)?;
        let later = (!others.is_empty()).then(|| LaterFiles::new(others, model, options));
        Ok(Self { later, ..Self::open_file(first, model, options, context)? })
    }

    fn open_file(
        path: &Path,
        model: &ModelColumns<'_>,
        options: &TableOptions,
        context: &Context,
    ) -> Result<Self> {
        let reader = Reader::open_file(path, options, Need::Columns(model), context)?;
        let (header, width) = (&reader.header, reader.header.names.len());
        let mut places = locate(header, model)?;
        let (mut readings, mut feeds) = (vec![Reading::Nothing; width], vec![None; width]);
        for (feature, (place, column)) in places.iter().zip(model.all).enumerate() {
            let Some(place) = place.map(|place| place as usize) else { continue };
            readings[place] =
                if column.level().is_some() { Reading::Words } else { Reading::Numbers };
            if model.unused.binary_search(&feature).is_err() {
                feeds[place].get_or_insert(feature as u32);
            }
        }
        let dropped = dropped_columns(header, options);
        if let Some(&needed) = dropped.iter().find(|&&column| feeds[column].is_some()) {
            return Err(is_a_feature(header, needed, DROP));
        }
        let id = options.id.as_deref().map(|name| header.require(ID, name)).transpose()?;
        if let Some(id) = id {
            if readings[id] == Reading::Numbers && feeds[id].is_some() {
                return Err(is_a_feature(header, id, ID));
            }
            readings[id] = Reading::Words;
        }
        check_width(header, &readings, &dropped)?;
        let other_columns = other_columns(header, &readings, &dropped);
        let is_set_aside = |at: &mut u32| Some(*at as usize) == id && feeds[*at as usize].is_none();
        places.iter_mut().for_each(|place| _ = place.take_if(is_set_aside));
        // A feature that is not read comes from a column past the last, which has no cells.
        let sources = (places.iter().zip(model.all))
            .map(|(place, column)| (place.map_or(width, |at| at as usize), column.level()));
        Ok(Self {
            layout: Layout::new(sources, width + 1, reader.notation).coercing(options.coerce),
            reader,
            readings,
            feeds,
            places,
            id,
            times: None,
            other_columns,
            empty_rows: 0,
            judges_rows: model.judges_rows,
            context: context.clone(),
            coerces: options.coerce,
            later: None,
            earlier_unknown: UnknownNames::default(),
            earlier_absent: Vec::new(),
            has_ended: false,
        })
    }

    /// Reads the rows' times as well. Unless `options` name their column, it is the only one that has
    /// a name such as `date`, `first_seen` or `period`, holds times, and is no feature.
    pub fn dated(mut self, options: &TableOptions) -> Result<Self> {
        let header = &self.reader.header;
        let dropped = dropped_columns(header, options);
        let is_free = |column: usize| self.feeds[column].is_none() && !dropped.contains(&column);
        let times = BatchTimes::new(header, options, is_free)?;
        for &column in &times.columns {
            if self.readings[column] == Reading::Numbers && self.feeds[column].is_some() {
                return Err(is_a_feature(header, column, TIME));
            }
            self.readings[column] = Reading::Words;
        }
        self.other_columns = other_columns(header, &self.readings, &dropped);
        Ok(Self { times: Some((times, options.clone())), ..self })
    }

    /// How many files are still to be opened. It falls with the first batch of each later file.
    pub fn files_left(&self) -> usize {
        self.later.as_ref().map_or(0, |later| later.paths.len())
    }

    /// The unknown names in the header or, in LIBSVM and JSON, in the rows that have been read.
    /// Of several files, they are those of the one that has the most.
    pub fn unknown_names(&self) -> UnknownNames {
        let counts = self.reader.collector().and_then(|collector| collector.counts.as_ref());
        let own = counts.map_or_else(|| self.other_columns.clone(), |counts| counts.unknown());
        std::cmp::max_by_key(self.earlier_unknown.clone(), own, |names| names.count)
    }

    /// The positions of the model's columns that the file lacks, and that are 0 for that reason alone.
    ///
    /// In LIBSVM and JSON there are such only if the rows that have been read write out their zeros.
    pub fn absent_columns(&self) -> Vec<usize> {
        let collector = self.reader.collector().filter(|collector| {
            collector.counts.as_ref().is_some_and(|counts| counts.writes_every_cell())
        });
        let names = &self.reader.header.names;
        let is_unnamed =
            |place: u32| collector.is_some_and(|each| each.lacks(&names[place as usize]));
        (0..self.places.len())
            .filter(|at| {
                self.places[*at].is_none_or(is_unnamed)
                    || self.earlier_absent.binary_search(at).is_ok()
            })
            .collect()
    }

    fn read(&mut self) -> Result<Option<Batch>> {
        loop {
            let chunks = self.reader.read_some(&self.readings, &self.context)?;
            if chunks.is_empty() {
                self.check_names()?;
                if self.open_next_file()? {
                    continue;
                }
                return Ok(None);
            }
            let empty_rows = self.empty_rows_before_others(&chunks);
            if chunks.iter().any(|chunk| !chunk.lines.is_empty()) {
                return self.assemble(&chunks, empty_rows).map(Some);
            }
        }
    }

    /// Says whether there was one.
    fn open_next_file(&mut self) -> Result<bool> {
        let Some(mut later) = self.later.take() else { return Ok(false) };
        let Some(path) = later.paths.pop_front() else { return Ok(false) };
        let mut next = (later.open)(&path, &self.context)?;
        if let Some((_, options)) = &self.times {
            next = next.dated(options)?;
        }
        let (earlier_unknown, earlier_absent) = (self.unknown_names(), self.absent_columns());
        *self = Self { later: Some(later), earlier_unknown, earlier_absent, ..next };
        Ok(true)
    }

    /// Any one name may be absent, but rows that have only other names are not what the model reads.
    fn check_names(&self) -> Result<()> {
        let counts = self.reader.collector().and_then(|collector| collector.counts.as_ref());
        let most_rows = usize::from(self.judges_rows);
        if !counts.is_some_and(|counts| counts.has_only_other_names() && counts.rows() > most_rows)
        {
            return Ok(());
        }
        let header = &self.reader.header;
        let names = header.names_of((0..self.feeds.len()).filter(|&at| self.feeds[at].is_some()));
        Err(Error::MissingColumns { path: header.path.clone(), names })
    }

    /// Holds back the empty rows after the last other one, since the file may end there.
    fn empty_rows_before_others(&mut self, chunks: &[Chunk]) -> Vec<usize> {
        let (mut places, mut rows) = (Vec::new(), 0);
        for chunk in chunks {
            if !chunk.lines.is_empty() {
                places.extend(std::iter::repeat_n(rows, std::mem::take(&mut self.empty_rows)));
            }
            let inner = chunk.empty_rows.partition_point(|&before| before < chunk.lines.len());
            places.extend(chunk.empty_rows[..inner].iter().map(|before| rows + before));
            self.empty_rows += chunk.empty_rows.len() - inner;
            rows += chunk.lines.len();
        }
        places
    }

    fn assemble(&mut self, chunks: &[Chunk], empty_rows: Vec<usize>) -> Result<Batch> {
        let (mut ids, mut empty_categories) = (Vec::new(), Vec::new());
        for chunk in chunks {
            for (row, column, text) in chunk.words() {
                ids.extend((Some(column) == self.id).then(|| text.to_owned()));
                let Some(feature) = self.feeds[column] else { continue };
                if self.readings[column] == Reading::Numbers {
                    if self.coerces && can_coerce(text, &self.reader.header, self.reader.notation) {
                        continue;
                    }
                    let cell = self.reader.header.cell(chunk.lines[row], column, text);
                    return Err(self.reader.notation.refusal(cell, Error::NotAModelInput));
                }
                if self.reader.notation.category(text).is_none() {
                    empty_categories.push(feature as usize);
                }
            }
        }
        let features = self.layout.build(chunks, self.context.budget())?;
        let counts = self.reader.collector().and_then(|collector| collector.counts.as_ref());
        let names = counts.map(|counts| counts.batch.clone());
        let times = match &mut self.times {
            Some((times, _)) => times.read(chunks, &self.reader.header, self.reader.notation)?,
            None => None,
        };
        Ok(Batch {
            features,
            ids: self.id.map(|_| ids),
            times,
            empty_rows,
            empty_categories,
            names,
        })
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_ended {
            return None;
        }
        let next = self.read().transpose();
        self.has_ended = !matches!(next, Some(Ok(_)));
        next
    }
}

fn dropped_columns(header: &Header, options: &TableOptions) -> Vec<usize> {
    options.drop.iter().filter_map(|name| header.find(name)).collect()
}

/// The columns that are not read, apart from labels and those that the user or the format sets aside.
fn other_columns(header: &Header, readings: &[Reading], dropped: &[usize]) -> UnknownNames {
    let is_other = |&column: &usize| {
        readings[column] == Reading::Nothing
            && !dropped.contains(&column)
            && !header.is_unnamed(column)
            && !LABEL_NAMES[0].contains(&&*letters(&header.names[column]))
    };
    let others: Vec<_> = (0..header.first_metadata).filter(is_other).collect();
    let examples = header.names_of(others.iter().copied().take(UnknownNames::EXAMPLES));
    UnknownNames { count: others.len(), examples }
}

fn is_a_feature(header: &Header, column: usize, option: Setting) -> Error {
    let (path, name) = (header.path.clone(), header.names[column].to_owned());
    Error::NeededByModel { path, name, option }
}

/// In a matrix without names, a column more may stand anywhere, and shift all that follow it.
fn check_width(header: &Header, readings: &[Reading], dropped: &[usize]) -> Result<()> {
    if !header.is_positional {
        return Ok(());
    }
    let is_read = |&reading: &Reading| reading != Reading::Nothing;
    let known =
        readings[..header.first_metadata].iter().rposition(is_read).map_or(0, |last| last + 1);
    if (known..header.first_metadata).all(|column| dropped.contains(&column)) {
        return Ok(());
    }
    let (path, last) = (header.path.clone(), header.names[header.first_metadata - 1].to_owned());
    Err(Error::WiderThanModel { path, found: header.first_metadata, expected: known, last })
}

/// Each column's place in the file. Only one that the model does not use may have none.
fn locate(header: &Header, model: &ModelColumns<'_>) -> Result<Vec<Option<u32>>> {
    let columns = model.all;
    let find = |(at, column): (usize, &Column)| {
        let is_in_place = at < header.names.len() && header.names[at] == *column.name();
        let place = if is_in_place { Some(at) } else { header.find(column.name()) };
        place.map(|place| place as u32)
    };
    let mut places: Vec<_> = columns.iter().enumerate().map(find).collect();
    // `REBOOT` must not stand in for `reboot` when the model reads both.
    let mut owners = vec![None; header.names.len()];
    for ((at, column), &place) in (0_u32..).zip(columns).zip(&places) {
        let Some(place) = place.map(|place| place as usize) else { continue };
        if owners[place].is_none() || header.names[place] == *column.name() {
            owners[place] = Some(at);
        }
    }
    let mut names = Vec::new();
    for (at, (column, place)) in columns.iter().zip(&mut places).enumerate() {
        let is_own = |owner: u32| columns[owner as usize].name() == column.name();
        *place = place.filter(|&place| owners[place as usize].is_some_and(is_own));
        // In a matrix without names there is no telling which column is gone.
        if place.is_none() && (header.is_positional || model.unused.binary_search(&at).is_err()) {
            names.push(column.name().to_owned());
        }
    }
    names.dedup();
    if names.is_empty() {
        Ok(places)
    } else {
        Err(Error::MissingColumns { path: header.path.clone(), names })
    }
}
