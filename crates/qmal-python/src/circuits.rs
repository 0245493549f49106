//! Running circuits.

use numpy::{Complex64, IntoPyArray, PyArray1};
use pyo3::prelude::*;
use qmal::core::Context;
use qmal::sim::device::Device;
use qmal::sim::qasm::{self, Program, Version};
use qmal::sim::{PauliSum, Simulator};

use crate::call::{Run, invalid};

/// A program's text, any names for its inputs in place of the text's, and their values.
#[derive(FromPyObject)]
pub(crate) struct Source(String, Option<Vec<String>>, Values);

#[derive(FromPyObject)]
enum Values {
    Named(Vec<(String, f64)>),
    InOrder(Vec<f64>),
}

impl Source {
    /// What `work` makes of the program and the values of its inputs.
    fn run<T: Send>(
        self,
        py: Python<'_>,
        run: Run,
        work: impl FnOnce(&Program, &[f64], &Context) -> qmal::sim::Result<T> + Send,
    ) -> PyResult<T> {
        let Self(text, names, values) = self;
        run.call(py, |context, _| {
            let mut program: Program = text.parse()?;
            program.inputs = names.unwrap_or(program.inputs);
            let values = match values {
                Values::Named(named) => program.values(&named)?,
                Values::InOrder(values) => values,
            };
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

#[pyfunction]
pub(crate) fn expectation(
    py: Python<'_>,
    source: Source,
    paulis: &str,
    device: Option<&str>,
    run: Run,
) -> PyResult<f64> {
    let (observable, device) = (paulis.parse::<PauliSum>().map_err(invalid)?, device_of(device)?);
    source.run(py, run, |program, values, context| {
        let circuit = program.bind(values)?;
        match device {
            Some(device) => device.expectation(&circuit, &[], &observable, context),
            None => Simulator::new(context.clone()).expectation(&circuit, &[], &observable),
        }
    })
}

#[pyfunction]
pub(crate) fn gradient(
    py: Python<'_>,
    source: Source,
    paulis: &str,
    device: Option<&str>,
    run: Run,
) -> PyResult<Vec<f64>> {
    let (observable, device) = (paulis.parse::<PauliSum>().map_err(invalid)?, device_of(device)?);
    let gradient = source.run(py, run, |program, values, context| {
        program.gradient(values, |circuit, angles| match device {
            Some(device) => device.gradient(circuit, angles, &observable, context),
            None => Simulator::new(context.clone()).gradient(circuit, angles, &observable),
        })
    })?;
    Ok(gradient.derivatives)
}

/// The counts as JSON.
#[pyfunction]
pub(crate) fn sample(
    py: Python<'_>,
    source: Source,
    shots: u64,
    device: Option<&str>,
    run: Run,
) -> PyResult<String> {
    let device = device_of(device)?;
    let counts = source.run(py, run, |program, values, context| {
        let circuit = program.bind(values)?;
        match device {
            Some(device) => device.run(&circuit)?.sample(&[], shots, context),
            None => Simulator::new(context.clone()).sample(&circuit, &[], shots),
        }
    })?;
    Ok(counts.to_string())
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
