//! Running circuits.

use std::num::NonZeroUsize;

use numpy::{Complex64, IntoPyArray, PyArray1};
use pyo3::prelude::*;
use qmal::core::Context;
use qmal::sim::device::Device;
use qmal::sim::qasm::{self, Program, Version};
use qmal::sim::{PauliSum, Simulator, Truncated};

use crate::call::{Run, invalid};

/// A program's text, any names for its inputs in place of the text's, and their values.
#[derive(FromPyObject)]
pub(crate) struct Source(String, Option<Vec<String>>, Values);

#[derive(FromPyObject)]
enum Values {
    Named(Vec<(String, f64)>),
    InOrder(Vec<f64>),
}

/// The method, any limit on the bond, and whether to truncate.
#[derive(FromPyObject)]
pub(crate) struct Engine(String, Option<NonZeroUsize>, bool);

impl Engine {
    fn simulator(&self, context: &Context) -> qmal::sim::Result<Simulator> {
        let simulator = Simulator::new(context.clone()).with_method(self.0.parse()?);
        Ok(simulator.with_max_bond(self.1.unwrap_or(Simulator::MAX_BOND)))
    }
}

impl Source {
    /// The program and the values of its inputs.
    fn read(self) -> qmal::sim::Result<(Program, Vec<f64>)> {
        let Self(text, names, values) = self;
        let mut program: Program = text.parse()?;
        program.inputs = names.unwrap_or(program.inputs);
        let values = match values {
            Values::Named(named) => program.values(&named)?,
            Values::InOrder(values) => values,
        };
        Ok((program, values))
    }

    /// What `work` makes of the program and the values of its inputs.
    fn run<T: Send>(
        self,
        py: Python<'_>,
        run: Run,
        work: impl FnOnce(&Program, &[f64], &Context) -> qmal::sim::Result<T> + Send,
    ) -> PyResult<T> {
        run.call(py, |context, _| {
            let (program, values) = self.read()?;
            Ok(work(&program, &values, context)?)
        })
    }
}

fn device_of(name: Option<&str>) -> PyResult<Option<Device>> {
    name.map(str::parse).transpose().map_err(invalid)
}

#[pyfunction]
pub(crate) fn statevector(
    py: Python<'_>,
    source: Source,
    run: Run,
) -> PyResult<Bound<'_, PyArray1<Complex64>>> {
    let amplitudes: Vec<_> = source.run(py, run, |program, values, context| {
        let state = Simulator::new(context.clone()).state(&*program.bind(values)?, &[])?;
        Ok(state.amplitudes().collect())
    })?;
    Ok(amplitudes.into_pyarray(py))
}

/// The mean and its truncation error.
#[pyfunction]
pub(crate) fn expectation(
    py: Python<'_>,
    source: Source,
    paulis: &str,
    device: Option<&str>,
    engine: Engine,
    run: Run,
) -> PyResult<(f64, f64)> {
    let (observable, device) = (paulis.parse::<PauliSum>().map_err(invalid)?, device_of(device)?);
    source.run(py, run, |program, values, context| {
        let circuit = program.bind(values)?;
        if let Some(device) = device {
            return Ok((device.expectation(&circuit, &[], &observable, context)?, 0.0));
        }
        let simulator = engine.simulator(context)?;
        simulator.truncating(engine.2).expectation(&circuit, &[], &observable).map(pair)
    })
}

/// The real and imaginary parts of the overlap, and its truncation error.
#[pyfunction]
pub(crate) fn overlap(
    py: Python<'_>,
    bra: Source,
    ket: Source,
    engine: Engine,
    run: Run,
) -> PyResult<(f64, f64, f64)> {
    bra.run(py, run, |program, values, context| {
        let (other, its_values) = ket.read()?;
        let (bra, ket) = (program.bind(values)?, other.bind(&its_values)?);
        let overlap = engine.simulator(context)?.truncating(engine.2).overlap(&bra, &ket)?;
        Ok((overlap.value.re, overlap.value.im, overlap.error))
    })
}

fn pair<V>(Truncated { value, error }: Truncated<V>) -> (V, f64) {
    (value, error)
}

#[pyfunction]
pub(crate) fn gradient(
    py: Python<'_>,
    source: Source,
    paulis: &str,
    device: Option<&str>,
    engine: Engine,
    run: Run,
) -> PyResult<Vec<f64>> {
    let (observable, device) = (paulis.parse::<PauliSum>().map_err(invalid)?, device_of(device)?);
    let gradient = source.run(py, run, |program, values, context| {
        program.gradient(values, |circuit, angles| match device {
            Some(device) => device.gradient(circuit, angles, &observable, context),
            None => engine.simulator(context)?.gradient(circuit, angles, &observable),
        })
    })?;
    Ok(gradient.derivatives)
}

/// The counts as JSON, and their truncation error.
#[pyfunction]
pub(crate) fn sample(
    py: Python<'_>,
    source: Source,
    shots: u64,
    device: Option<&str>,
    engine: Engine,
    run: Run,
) -> PyResult<(String, f64)> {
    let device = device_of(device)?;
    let (counts, error) = source.run(py, run, |program, values, context| {
        let circuit = program.bind(values)?;
        match device {
            Some(device) => Ok((device.run(&circuit)?.sample(&[], shots, context)?, 0.0)),
            None => engine
                .simulator(context)?
                .truncating(engine.2)
                .sample(&circuit, &[], shots)
                .map(pair),
        }
    })?;
    Ok((counts.to_string(), error))
}

#[pyfunction]
pub(crate) fn to_qasm(
    py: Python<'_>,
    source: Source,
    version: &str,
    device: Option<&str>,
    run: Run,
) -> PyResult<String> {
    let (version, device) = (version.parse::<Version>().map_err(invalid)?, device_of(device)?);
    source.run(py, run, |program, values, _| {
        let circuit = program.bind(values)?;
        match device {
            Some(device) => qasm::write_as(&*device.prepare(&circuit)?, version),
            None => qasm::write_as(&circuit, version),
        }
    })
}
