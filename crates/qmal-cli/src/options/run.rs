//! The seed, memory, threads and back end of any command.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;
use qmal::Backend;
use qmal::core::{Context, MemoryBudget};
use qmal::runtime::Checkpoint;

use super::count;
use crate::failure::Result;
use crate::{interrupt, progress};

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub(crate) struct RunOptions {
    /// Fixes every random choice, whatever the number of threads
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The memory budget, such as 4GiB; a job that cannot keep to it is refused [default: half of what is available]
    #[arg(long, global = true, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// The number of threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = count)]
    threads: Option<usize>,
    /// Where quantum kernels are computed: cpu or gpu
    #[arg(long, global = true, value_name = "NAME", default_value_t)]
    backend: Backend,
    /// A part of the name of the GPU to use [default: the best one]
    #[arg(long, global = true, value_name = "NAME")]
    adapter: Option<String>,
    /// Keep finished pieces of comparisons, quantum kernels and VQC training here, and resume from them
    #[arg(long, global = true, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Show no progress
    #[arg(long, global = true)]
    quiet: bool,
}

impl RunOptions {
    pub(crate) fn context(&self) -> Result<Context> {
        if let Some(threads) = self.threads {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
        }
        let context = Context::default().with_seed(self.seed);
        let mut context = self.backend.attach(self.adapter.as_deref(), context)?;
        if let Some(ByteSize(bytes)) = self.memory {
            context = context.with_budget(MemoryBudget::bytes(bytes.try_into()?));
            crate::memory::watch(context.budget());
        }
        if let Some(path) = &self.checkpoint {
            context = context.with_checkpoint(Checkpoint::open(path)?);
        }
        if !self.quiet {
            context = context.with_progress(&progress::show());
        }
        Ok(context.with_observer(interrupt::listen()?))
    }
}
