//! Hardware that takes over kernel matrices from the CPU, and the record of which did what.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use qmal_core::{Context, MemoryBudget, Result};
use serde::{Deserialize, Serialize};

use super::tiles::{Backend, Shape, Tiling};
use crate::{Encoding, Method};

/// Hardware with [`Backend`]s of its own, such as a GPU. [`accelerate`] puts it into a context.
///
/// Each of its back ends takes the place of the CPU's for the same [`Method`]. A method that it
/// lacks stays on the CPU, and is still chosen where it is estimated to be quicker.
pub trait Accelerator: Send + Sync {
    /// What results call it.
    fn name(&self) -> String;

    /// Its back end for one matrix by `method`, if it has one for this map. That may take `budget`
    /// of the host's memory.
    fn backend<'a>(
        &self,
        method: Method,
        encoding: &'a Encoding<'a>,
        budget: MemoryBudget,
    ) -> Result<Option<Box<dyn Backend + 'a>>>;
}

/// `context`, in which every [`FidelityKernel`](crate::FidelityKernel) uses `accelerator`, and
/// [`Usage`] is recorded.
pub fn accelerate(context: Context, accelerator: Arc<dyn Accelerator>) -> Context {
    let usage = Mutex::new(Usage { adapter: accelerator.name(), ..Usage::default() });
    context.with_accelerator(Some(Arc::new(Attached { accelerator, usage })))
}

/// Where the values of fidelity kernels were computed. It prints as sentences.
///
/// Only values that were really computed count: not those of equal rows, of the other triangle of a
/// Gram matrix, or from a checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The [name](Accelerator::name) of the accelerator.
    pub adapter: String,
    /// The number of values that it computed.
    pub adapter_values: u64,
    /// The number that the CPU computed instead, by the reason.
    pub cpu_values: BTreeMap<String, u64>,
}

impl Usage {
    /// That of all work so far in a context from [`accelerate`]; `None` for any other context.
    pub fn of(context: &Context) -> Option<Self> {
        Attached::to(context).map(|attached| attached.usage().clone())
    }

    /// Does `work`, and tells the usage of that alone. It counts for `context` as well.
    pub fn watch<T>(context: &Context, work: impl FnOnce(&Context) -> T) -> (T, Option<Self>) {
        let Some(outer) = Attached::to(context) else { return (work(context), None) };
        let inner = accelerate(context.clone(), outer.accelerator.clone());
        (work(&inner), Self::of(&inner).inspect(|usage| outer.usage().add(usage)))
    }

    /// The total for each adapter among `usages`.
    pub fn totals<'a>(usages: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut totals = BTreeMap::<_, Self>::new();
        for usage in usages {
            let total = totals.entry(&usage.adapter);
            total.and_modify(|total| total.add(usage)).or_insert_with(|| usage.clone());
        }
        totals.into_values().collect()
    }

    fn add(&mut self, other: &Self) {
        self.adapter_values += other.adapter_values;
        for (reason, values) in &other.cpu_values {
            *self.cpu_values.entry(reason.clone()).or_default() += values;
        }
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let adapter = &self.adapter;
        match (self.adapter_values, self.cpu_values.is_empty()) {
            (0, true) => write!(out, "Nothing ran on {adapter}: no fidelity kernel was computed.")?,
            (0, false) => write!(out, "Nothing ran on {adapter}.")?,
            (values, _) => write!(out, "{values} kernel values were computed on {adapter}.")?,
        }
        self.cpu_values.iter().try_for_each(|(reason, values)| {
            write!(out, " The CPU computed {values} kernel values, because {reason}.")
        })
    }
}

/// Where a matrix is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Adapter,
    /// With the reason why it is not the adapter.
    Cpu(&'static str),
}

impl Place {
    pub(super) const NOISY: Self = Self::Cpu("only it simulates the noise of a device");
    pub(super) const OWN: Self = Self::Cpu("the caller gave a back end of its own");

    /// That of a method for which the adapter has no back end.
    pub(super) fn lacking(method: Method) -> Self {
        Self::Cpu(match method {
            Method::Counts => "features of two values need only a look-up by their counts",
            Method::Halves => "the halves of the circuit are quicker than whole states",
            Method::Mps => "matrix-product states are quicker than whole states",
            Method::Chain => "the adapter has no kernel for a chain this deep or this long",
            _ => "the adapter has no kernel for a circuit this large",
        })
    }

    /// That of the counts, or of the chain on sparse rows.
    pub(super) fn of_shortcut(method: Method) -> Self {
        match method {
            Method::Chain => Self::Cpu("its chain skips the features on which two rows agree"),
            _ => Self::lacking(method),
        }
    }

    /// Adds `values` to the context's usage, if it has one.
    pub(super) fn record(self, values: usize, context: &Context) {
        let Some(attached) = Attached::to(context).filter(|_| values > 0) else { return };
        let mut usage = attached.usage();
        *match self {
            Self::Adapter => &mut usage.adapter_values,
            Self::Cpu(reason) => usage.cpu_values.entry(reason.to_owned()).or_default(),
        } += values as u64;
    }
}

/// What a context holds of an accelerator.
pub(super) struct Attached {
    accelerator: Arc<dyn Accelerator>,
    usage: Mutex<Usage>,
}

impl Attached {
    pub(super) fn to(context: &Context) -> Option<&Self> {
        context.accelerator()?.downcast_ref()
    }

    /// Puts the accelerator's back end in the place of the CPU's, if it has one that fits `shape`.
    pub(super) fn replace<'a>(
        &self,
        backend: &mut Box<dyn Backend + 'a>,
        (encoding, shape): (&'a Encoding<'a>, Shape),
        budget: MemoryBudget,
    ) -> Result<Place> {
        Ok(match self.accelerator.backend(backend.method(), encoding, budget)? {
            None => Place::lacking(backend.method()),
            Some(own) if Tiling::quickest(&[&*own], shape).is_none() => {
                Place::Cpu("two rows do not fit the adapter's memory")
            }
            Some(own) => {
                *backend = own;
                Place::Adapter
            }
        })
    }

    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
