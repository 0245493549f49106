//! APKs and PE files as a model's rows, checked as they are extracted.

use std::sync::Arc;

use qmal_core::{Context, Error, Features, Model, Result, Setting, SparseMatrix, Transform};
use qmal_data::TableSource;
use qmal_extract::{PermissionMap, Sample, Walk};

use super::file::Source;
use super::row::Use;
use super::{CheckedBatch, CheckedBatches, InputCheck, InputReport};
use crate::extraction::{count_files, existing};
use crate::{FittedPipeline, ModelExtractor};

const ID: Setting = Setting::named("id");

/// Files that are extracted as their rows are asked for.
pub(super) struct Folder {
    extractor: ModelExtractor,
    samples: Box<dyn Iterator<Item = Result<Vec<Sample>>> + Send>,
    /// How many there are, if that is known.
    files: usize,
    pub id_is_hash: bool,
}

impl<M: Model, S: Transform> FittedPipeline<M, S> {
    /// Opens APKs or PE files, or folders of them, and extracts [what the model needs](Self::extractor).
    ///
    /// Each file gets a row, in the order of the paths. One that cannot be read has the reason and no
    /// verdict. `id` is `path`, as by default, or `sha256`.
    ///
    /// ```no_run
    /// use qmal::{SavedModel, core::Context};
    ///
    /// let (model, context) = (SavedModel::load("drebin.qmal")?, Context::default());
    /// model.extract_checked("apps", None, None, false, &context)?.for_each(|batch| {
    ///     let labels = batch.predict(&model, &context)?.names(model.classes())?;
    ///     println!("{:?} {labels:?} {:?}", batch.ids, batch.reasons);
    ///     qmal::core::Result::<()>::Ok(())
    /// })?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn extract_checked(
        &self,
        source: impl TableSource,
        id: Option<&str>,
        map: Option<Arc<PermissionMap>>,
        accept_changes: bool,
        context: &Context,
    ) -> Result<CheckedBatches<'_>> {
        let id_is_hash = match id.map(str::to_lowercase).as_deref() {
            None | Some("path") => false,
            Some("sha256") => true,
            Some(other) => {
                return Err(Error::parameter(ID.name, other, "`path` or `sha256` for executables"));
            }
        };
        let roots = existing(&source.paths())?;
        let extractor = self.extractor(map, accept_changes, context)?;
        let files = count_files(&roots, context)?;
        if files == 0 {
            return Err(Error::unsuitable(format_args!("{} holds no file", roots[0].display())));
        }
        let samples =
            Box::new(extractor.extractor().samples(Walk::new(roots), id_is_hash, context));
        Ok(self.checked(Folder { extractor, samples, files, id_is_hash }, accept_changes, context))
    }

    /// [`Self::extract_checked`] for samples that the extractor has already made, as of bytes in memory.
    pub fn check_samples(
        &self,
        extractor: ModelExtractor,
        samples: Vec<Sample>,
        accept_changes: bool,
        context: &Context,
    ) -> CheckedBatches<'_> {
        let (files, samples) = (samples.len(), Box::new(std::iter::once(Ok(samples))));
        self.checked(
            Folder { extractor, samples, files, id_is_hash: false },
            accept_changes,
            context,
        )
    }

    fn checked(
        &self,
        folder: Folder,
        accept_changes: bool,
        context: &Context,
    ) -> CheckedBatches<'_> {
        let mut check = self.input_check(accept_changes);
        // These have been judged already, and must not count as empty columns too.
        folder
            .extractor
            .columns
            .lacking()
            .iter()
            .for_each(|&at| check.row_check.uses[at] = Use::Unused);
        check.report.warnings.extend(folder.extractor.lacking().map(ToString::to_string));
        CheckedBatches { source: Source::Folder(Box::new(folder)), check, context: context.clone() }
    }
}

impl Folder {
    pub(super) fn for_each<E: From<Error>>(
        mut self,
        mut check: InputCheck<'_>,
        context: &Context,
        mut visit: impl FnMut(CheckedBatch) -> Result<(), E>,
    ) -> Result<InputReport, E> {
        let task = context.task("extracting", self.files);
        while let Some(samples) = self.samples.next().transpose()? {
            task.advance(samples.len()).map_err(Error::from)?;
            visit(self.check(samples, &mut check)?)?;
        }
        Ok(check.finish()?)
    }

    fn check(&self, samples: Vec<Sample>, check: &mut InputCheck<'_>) -> Result<CheckedBatch> {
        let mut matrix = SparseMatrix::new(check.columns.len());
        let (mut ids, mut reasons, mut judged) = (Vec::new(), Vec::new(), Vec::new());
        for (at, Sample { path, sha256, features }) in samples.into_iter().enumerate() {
            let (entries, reason) = self.extractor.row(&features, &check.row_check);
            matrix.push_row(entries)?;
            judged.extend(reason.is_none().then_some(at));
            reasons.push(reason);
            ids.push(if self.id_is_hash {
                sha256.unwrap_or_default()
            } else {
                path.to_string_lossy().into()
            });
        }
        let (features, unusable) = (Features::from(matrix), reasons.len() - judged.len());
        check.report.rows += unusable;
        check.report.rows_without_verdict += unusable;
        for (reason, &at) in check.add(&features.select_rows(&judged))?.into_iter().zip(&judged) {
            reasons[at] = reason;
        }
        Ok(CheckedBatch { features, ids: Some(ids), times: None, reasons })
    }
}
