//! Files on disk, extracted in parallel and handed on in order.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use qmal_core::Context;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::{Error, Extractor, FeatureSet, Found, NamedValues, Result, Walk, apk, pe};

/// Enough that one large file seldom leaves the other threads idle.
const FILES_PER_THREAD: usize = 32;
/// No further file is started once the features in a batch take this much.
const BYTES_PER_THREAD: usize = 16 << 20;

/// What became of one file.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    /// The file.
    pub path: PathBuf,
    /// In lower-case hexadecimal, if it was asked for and the file has features.
    pub sha256: Option<String>,
    /// Its features, or why it has none.
    pub features: Result<NamedValues>,
}

impl Extractor {
    /// Extracts these files in parallel, and gives them in their order, a few dozen for each thread at a
    /// time. A file that cannot be read stops nothing; only a cancellation does.
    ///
    /// ```no_run
    /// use qmal_extract::{Extractor, FeatureSet, Walk};
    ///
    /// let (extractor, context) = (Extractor::new(FeatureSet::Mamadroid), Default::default());
    /// for batch in extractor.samples(Walk::new(["apps"]), false, &context) {
    ///     for sample in batch? {
    ///         println!("{}: {:?}", sample.path.display(), sample.features);
    ///     }
    /// }
    /// # Ok::<(), qmal_core::Error>(())
    /// ```
    pub fn samples(
        &self,
        mut files: Walk,
        with_hashes: bool,
        context: &Context,
    ) -> impl Iterator<Item = qmal_core::Result<Vec<Sample>>> + Send + use<> {
        let (extractor, context) = (self.clone(), context.clone());
        let mut waiting = Vec::new();
        std::iter::from_fn(move || {
            let count = FILES_PER_THREAD * rayon::current_num_threads();
            waiting.extend(files.by_ref().take(count.saturating_sub(waiting.len())));
            (!waiting.is_empty()).then(|| extractor.batch(&mut waiting, with_hashes, &context))
        })
    }

    /// Takes the first of the `waiting` files: all, unless their features grow unusually large.
    fn batch(
        &self,
        waiting: &mut Vec<Found>,
        with_hashes: bool,
        context: &Context,
    ) -> qmal_core::Result<Vec<Sample>> {
        let held = AtomicUsize::new(0);
        let most = BYTES_PER_THREAD * rayon::current_num_threads();
        let sample = |at: usize, budget| {
            let Found { path, fault } = &waiting[at];
            if at > 0 && (held.load(Relaxed) > most || context.check_cancelled().is_err()) {
                return None;
            }
            let read = || {
                let mut file = File::open(path)?;
                let features = self.read(&mut file, budget)?;
                let size = |value: &(Cow<'_, str>, f64)| size_of_val(value) + value.0.len();
                held.fetch_add(features.iter().map(size).sum(), Relaxed);
                Ok((features, with_hashes.then(|| hash(&mut file)).transpose()?))
            };
            let outcome = fault.map_or_else(read, Err);
            let sha256 = outcome.as_ref().ok().and_then(|(_, hash)| hash.clone());
            Some(Sample {
                path: path.clone(),
                sha256,
                features: outcome.map(|(features, _)| features),
            })
        };
        let share = context.budget().split(rayon::current_num_threads());
        let all = (0..waiting.len()).into_par_iter().with_max_len(1);
        let samples: Vec<_> = all.map(|at| sample(at, share)).collect();
        // A file that is too large for one thread's share is read alone.
        let complete = |(at, first): (usize, Option<Sample>)| match first? {
            Sample { features: Err(Error::OverBudget), .. } => sample(at, context.budget()),
            first => Some(first),
        };
        let samples: Vec<_> = samples.into_iter().enumerate().map_while(complete).collect();
        context.check_cancelled()?;
        waiting.drain(..samples.len());
        Ok(samples)
    }

    /// The sample of a file in memory. Its path is empty.
    pub fn sample(&self, bytes: &[u8]) -> Sample {
        let features = self.extract(bytes);
        let sha256 = features.is_ok().then(|| hash(&mut Cursor::new(bytes)).ok()).flatten();
        Sample { path: PathBuf::new(), sha256, features }
    }
}

/// The SHA-256 of a file of any size, in lower-case hexadecimal.
pub fn sha256_of(path: &Path) -> io::Result<String> {
    hash(&mut File::open(path)?)
}

fn hash(file: &mut dyn apk::Source) -> io::Result<String> {
    file.rewind()?;
    let (mut reader, mut hasher) = (BufReader::with_capacity(64 << 10, file), Sha256::new());
    while let piece @ [_, ..] = reader.fill_buf()? {
        let length = piece.len();
        hasher.update(piece);
        reader.consume(length);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

impl FeatureSet {
    /// By a regular file's contents: [`Drebin`](Self::Drebin) for an APK, and [`Pe`](Self::Pe) for a
    /// Windows executable.
    pub fn usual_for(path: &Path) -> Option<Self> {
        let mut file = path.is_file().then(|| File::open(path))?.ok()?;
        let mut start = Vec::new();
        file.by_ref().take(64).read_to_end(&mut start).ok()?;
        // A table's header may start with these letters too, but is text.
        if pe::is_pe(&start) && start.contains(&0) {
            return Some(Self::Pe);
        }
        apk::is_apk(&mut file).then_some(Self::Drebin)
    }
}
