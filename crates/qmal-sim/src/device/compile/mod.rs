//! From any circuit to a device's own gates on coupled qubits.
//!
//! 1. [`lower`] rewrites gates as CX, ZZ and one-qubit gates, which [`gates`] merges and cancels.
//! 2. [`order`] finds which of them commute, and [`route`] searches for a layout and swaps.
//! 3. [`native`] writes the result in the basis gates.

mod coupling;
mod gates;
mod lower;
mod native;
mod order;
mod route;

use self::coupling::Coupling;
use self::gates::{Gates, Simple};
use self::order::Order;
use self::route::Event;
use super::calibration::Calibration;
use crate::{Circuit, Error, Result};

pub(super) fn compile(circuit: &Circuit, device: &Calibration) -> Result<Circuit> {
    let (measurements, bit_count) = circuit.final_measurements()?;
    let gates_alone = circuit.unitary_part().map_err(|error| match error {
        Error::NoSingleState { position, kind } => {
            Error::NotCompilable { position, kind, device: device.name.clone() }
        }
        other => other,
    });
    let mut whole = gates_alone?.into_owned();
    measurements.iter().fold(&mut whole, |whole, &(qubit, bit)| whole.measure(qubit, bit));
    let (circuit, active) = whole.without_idle_qubits()?;
    let (needed, coupling) = (circuit.qubit_count(), Coupling::new(device));
    if needed > coupling.usable().len() {
        let (device, available) = (device.name.clone(), coupling.usable().len());
        return Err(Error::DeviceTooSmall { needed, device, available });
    }
    let (gates, wire_of) = lower::lower(&*circuit.unitary_part()?)?;
    let order = Order::new(needed, gates);
    let (mut layout, events) = route::route(&order, &coupling);
    let placed = place(order, &events, &mut layout, device.qubits.len());

    let mut compiled = native::write(placed, device);
    compiled.widen(0, bit_count);
    compiled.reserve_parameters(circuit.parameter_count());
    for (qubit, bit) in measurements {
        let wire = wire_of[active.partition_point(|&other| other < qubit)];
        compiled.measure(layout[wire], bit);
    }
    Ok(compiled)
}

/// The gates on physical qubits. `layout` goes from the first to the last place of each wire.
fn place(mut order: Order, events: &[Event], layout: &mut [usize], width: usize) -> Vec<Simple> {
    let mut placed = Gates::new(width, false);
    for event in events {
        if let Some(node) = event.gate {
            for gate in order.take_before(node) {
                placed.push(gate.moved(layout));
            }
        }
        // The second CX of a ZZ, or a CX itself, cancels the first of a swap.
        let pair = match event.gate.map(|node| order.nodes[node].gate.moved(layout)) {
            Some(Simple::Zz(first, second, angle)) => {
                let (link, turn) = (Simple::Cx(first, second), Simple::Rz(second, angle));
                [link.clone(), turn, link].into_iter().for_each(|gate| placed.push(gate));
                Some([first, second])
            }
            Some(Simple::Cx(control, target)) => {
                placed.push(Simple::Cx(control, target));
                Some([control, target])
            }
            _ => None,
        };
        if let Some([first, second]) = event.swap.map(|edge| pair.unwrap_or(edge)) {
            for (control, target) in [(first, second), (second, first), (first, second)] {
                placed.push(Simple::Cx(control, target));
            }
            route::exchange(layout, [first, second]);
        }
    }
    order.endings.iter().flatten().for_each(|gate| placed.push(gate.moved(layout)));
    placed.finish()
}
