//! qmal's side of the comparisons in `benches/peers`: times one job and prints a JSON object.

mod apk;
mod devices;
mod gram;
mod pe;
mod pipeline;
mod reading;
mod resampling;
mod rfot;
mod shap;
mod simulator;
mod svm;
mod tables;
mod tensors;
mod trees;
mod variational;

use std::io::Write;
use std::time::Instant;

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Times one job. The printed object has `seconds`, and what else the job reports.
#[derive(Parser)]
enum Job {
    Apk(apk::Job),
    Devices(devices::Job),
    Gram(gram::Job),
    Pe(pe::Job),
    Pipeline(pipeline::Job),
    Product(gram::ProductJob),
    Reading(reading::Job),
    Resampling(resampling::Job),
    Rfot(rfot::Job),
    Shap(shap::Job),
    Simulator(simulator::Job),
    Svm(svm::Job),
    Tensors(tensors::Job),
    Trees(trees::Job),
    Variational(variational::Job),
}

fn main() -> Result<()> {
    let report = match Job::parse() {
        Job::Apk(job) => job.run()?,
        Job::Devices(job) => job.run()?,
        Job::Gram(job) => job.run()?,
        Job::Pe(job) => job.run()?,
        Job::Pipeline(job) => job.run()?,
        Job::Product(job) => job.run()?,
        Job::Reading(job) => job.run()?,
        Job::Resampling(job) => job.run()?,
        Job::Rfot(job) => job.run()?,
        Job::Shap(job) => job.run()?,
        Job::Simulator(job) => job.run()?,
        Job::Svm(job) => job.run()?,
        Job::Tensors(job) => job.run()?,
        Job::Trees(job) => job.run()?,
        Job::Variational(job) => job.run()?,
    };
    Ok(writeln!(std::io::stdout(), "{report}")?)
}

/// The shortest of `repeats` runs in seconds, and the result of the last.
fn best_seconds<T>(repeats: usize, mut run: impl FnMut() -> Result<T>) -> Result<(f64, T)> {
    let mut timed = || {
        let start = Instant::now();
        run().map(|result| (start.elapsed().as_secs_f64(), result))
    };
    let (mut best, mut result) = timed()?;
    for _ in 1..repeats {
        // Two results at once would double the peak memory.
        drop(result);
        let seconds;
        (seconds, result) = timed()?;
        best = best.min(seconds);
    }
    Ok((best, result))
}
