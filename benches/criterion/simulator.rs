//! Each kernel of the simulator by width and qubit position, and whole circuits.

use criterion::{Criterion, Throughput};
use ndarray::Array2;
use qmal_sim::circuit::Unitary;
use qmal_sim::{
    Circuit, Complex64, MemoryBudget, PauliString, PauliSum, Plan, Real, Statevector, ZEvolution,
};

const WIDTHS: [usize; 3] = [12, 18, 22];

/// Adds one gate on the first few of some neighbouring qubits.
type Kernel = fn(&mut Circuit, [usize; 5]) -> &mut Circuit;

const KERNELS: [(&str, Kernel); 8] = [
    ("rotation", |circuit, [a, ..]| circuit.ry(0.3, a)),
    ("three u", |circuit, qubits| {
        qubits[..3].iter().fold(circuit, |circuit, &a| circuit.u(0.1, 0.2, 0.3, a))
    }),
    ("phase", |circuit, [a, b, ..]| circuit.cp(0.3, a, b)),
    ("cx", |circuit, [a, b, ..]| circuit.cx(a, b)),
    ("toffoli", |circuit, [a, b, c, ..]| circuit.ccx(a, b, c)),
    ("rxx", |circuit, [a, b, ..]| circuit.rxx(0.3, a, b)),
    ("matrix on 2", |circuit, qubits| circuit.unitary(&fourier(2), &qubits[..2])),
    ("matrix on 5", |circuit, qubits| circuit.unitary(&fourier(5), &qubits)),
];

fn fourier(qubit_count: usize) -> Unitary {
    let size = 1 << qubit_count;
    let entry = |(row, column): (usize, usize)| {
        let turns = (row * column) as f64 / size as f64;
        Complex64::cis(std::f64::consts::TAU * turns) / (size as f64).sqrt()
    };
    Unitary::new(Array2::from_shape_fn((size, size), entry)).expect("the transform is unitary")
}

fn zero<T: Real>(width: usize) -> Statevector<T> {
    Statevector::zero(width, MemoryBudget::default()).expect("the state fits")
}

fn kernels<T: Real>(criterion: &mut Criterion, width: usize) {
    let mut group =
        criterion.benchmark_group(format!("kernel/{}/{width} qubits", std::any::type_name::<T>()));
    group.throughput(Throughput::Elements(1 << width));
    let mut state = zero::<T>(width);
    state.apply_hadamard_layer();
    for (name, kernel) in KERNELS {
        for lowest in [0, width / 2 - 2, width - 5] {
            let mut circuit = Circuit::new(width);
            let plan = Plan::new(kernel(&mut circuit, std::array::from_fn(|k| lowest + k)))
                .expect("it is unitary");
            group.bench_function(format!("{name}/from qubit {lowest}"), |bencher| {
                bencher.iter(|| plan.run(&mut state, &[]).expect("the widths match"));
            });
        }
    }
    group.bench_function("hadamard layer", |bencher| bencher.iter(|| state.apply_hadamard_layer()));

    let pairs: Vec<_> =
        (0..width).flat_map(|a| (0..=a).map(move |b| (1 << a | 1 << b, 0.3))).collect();
    let mut phases = ZEvolution::<T>::identity(width, MemoryBudget::default()).expect("it fits");
    group.bench_function("table of all ZZ", |bencher| {
        bencher.iter(|| phases.set(&pairs).expect("the qubits exist"));
    });
    let terms = (0..width - 1).flat_map(|qubit| [(1 << qubit, 0), (0, 3 << qubit)]);
    let ising: PauliSum = terms.map(|(x, z)| (1.0, PauliString::from_masks(x, z))).collect();
    group.bench_function("Ising energy", |bencher| {
        bencher.iter(|| state.expectation(&ising).expect("the qubits exist"));
    });
}

/// Eight layers of rotations with a ring of CXs.
fn ansatz(width: usize) -> Circuit {
    let mut circuit = Circuit::new(width);
    for _ in 0..8 {
        (0..width).fold(&mut circuit, |circuit, qubit| circuit.ry(0.7, qubit).rz(0.4, qubit));
        (0..width).fold(&mut circuit, |circuit, qubit| circuit.cx(qubit, (qubit + 1) % width));
    }
    circuit
}

fn circuits<T: Real>(criterion: &mut Criterion, width: usize) {
    let mut group =
        criterion.benchmark_group(format!("circuit/{}/{width} qubits", std::any::type_name::<T>()));
    for (name, circuit) in [("ansatz", ansatz(width)), ("qft", Circuit::qft(width))] {
        let plan = || Plan::<T>::new(&circuit).expect("it is unitary");
        group.bench_function(format!("{name}/plan"), |bencher| bencher.iter(plan));
        group.bench_function(format!("{name}/plan and run"), |bencher| {
            bencher.iter(|| plan().run(&mut zero(width), &[]).expect("the widths match"));
        });
    }
}

fn main() {
    let brief = std::time::Duration::from_millis(300);
    let criterion =
        Criterion::default().sample_size(10).warm_up_time(brief).measurement_time(brief);
    let criterion = &mut criterion.configure_from_args();
    for width in WIDTHS {
        for bench in [kernels::<f64>, kernels::<f32>, circuits::<f64>, circuits::<f32>] {
            bench(criterion, width);
        }
    }
    criterion.final_summary();
}
