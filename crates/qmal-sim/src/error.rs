//! What can go wrong.

use std::path::PathBuf;

use qmal_runtime::{Cancelled, Cause, IntoCause, OverBudget};

use crate::{Bits, Circuit};

/// The result of most functions of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a circuit could not be built, run or measured. `?` converts it into `qmal_core::Error`.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum Error {
    /// The first faulty call that built a [`Circuit`].
    #[error("instruction {position} of the circuit: {cause}")]
    Instruction { position: usize, cause: Box<Error> },
    #[error("{qubit_count} qubits are more than the limit of {}", Circuit::MAX_QUBITS)]
    TooManyQubits { qubit_count: usize },
    #[error("there is no qubit {qubit} among {qubit_count} qubits")]
    NoSuchQubit { qubit: usize, qubit_count: usize },
    #[error("qubit {qubit} is named twice")]
    RepeatedQubit { qubit: usize },
    #[error("expected {expected} qubits, found {found}")]
    QubitCount { expected: usize, found: usize },
    #[error(
        "a chain needs at least 1 qubit and 1 to {} repetitions, not {qubit_count} and {repetitions}",
        crate::chain::Chain::MAX_REPETITIONS
    )]
    ChainSize { qubit_count: usize, repetitions: usize },
    #[error("fidelities need states of one chain and an output of {expected:?}; it is {found:?}")]
    ChainMismatch { expected: (usize, usize), found: (usize, usize) },
    #[error("the qubits of row {row} must ascend and stay below {limit}")]
    ChainRow { row: usize, limit: usize },
    #[error("a state needs a power of two of amplitudes, not {length}")]
    NotPowerOfTwo { length: usize },
    #[error("classical bit {bit} is past the limit of {} bits", Circuit::MAX_BITS)]
    NoSuchBit { bit: usize },
    #[error("a condition on {width} classical bits can never equal {value}")]
    Condition { width: usize, value: Bits },
    #[error("the circuit has {expected} parameters, but {found} values were given")]
    ParameterCount { expected: usize, found: usize },
    #[error("{what} is {value}, not a finite number")]
    NotFinite { what: &'static str, value: f64 },
    #[error("a gate's matrix must be square with a power of two rows, not {rows} x {columns}")]
    MatrixShape { rows: usize, columns: usize },
    #[error("the matrix is not unitary: its adjoint undoes it only to within {deviation:.1e}")]
    NotUnitary { deviation: f64 },
    #[error("instruction {position} of the circuit is a {kind}, but only gates can be used here")]
    NotAGate { position: usize, kind: &'static str },
    #[error("cannot read the Pauli operator {text:?}: {reason}")]
    PauliSyntax { text: String, reason: String },
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: Box<Error> },
    #[error("cannot be read as text: {reason}")]
    Unreadable { reason: String },
    #[error("line {line}, column {column}: {message}")]
    Qasm { line: usize, column: usize, message: String },
    #[error(
        "instruction {position} of the circuit cannot be written as OpenQASM {version}: {reason}"
    )]
    QasmExport { position: usize, version: crate::qasm::Version, reason: String },
    #[error("OpenQASM has the versions 2 and 3, not {text:?}")]
    QasmVersion { text: String },
    #[error("the parameter {name:?} {fault}")]
    Input { name: String, fault: &'static str },
    #[error(
        "a template's angles may have {} steps of arithmetic in all, nested {} deep, and indices below {}",
        crate::qasm::MAX_TEMPLATE_STEPS,
        crate::qasm::MAX_NESTING,
        crate::Template::MAX_INPUTS
    )]
    TemplateSize,
    #[error("a vector of {length} zeros has no direction to encode")]
    ZeroVector { length: usize },
    #[error("the vectors differ in length: {first} and {second}")]
    VectorLengths { first: usize, second: usize },
    #[error(
        "instruction {position} of the circuit is a {kind}, so it has no single final state; \
         sample it instead"
    )]
    NoSingleState { position: usize, kind: &'static str },
    #[error("a state of squared length {norm_sqr} has no probabilities")]
    NoProbabilities { norm_sqr: f64 },
    #[error("the outcome {outcome} of the qubits {qubits:?} has probability 0")]
    ImpossibleOutcome { qubits: Vec<usize>, outcome: u64 },
    #[error("the number of shots must be at least 1")]
    NoShots,
    #[error("the method must be automatic, statevector or mps, not {name:?}")]
    NoSuchMethod { name: String },
    #[error("the matrix-product state needs a bond above the limit of {limit}")]
    Bond { limit: usize },
    #[error("{statevector}, and a matrix-product state needs a bond above the limit of {limit}")]
    NoMethod { statevector: OverBudget, limit: usize },
    #[error("a sweep of the circuit would hold over {} qubits", crate::mps::Sweep::MAX_WINDOW)]
    WindowTooWide,
    #[error("cannot simulate this noise: {reason}")]
    Noise { reason: String },
    #[error("cannot use this device: {reason}")]
    Device { reason: String },
    #[error(
        "{needed} qubits are needed, but the simulated {device} has {available} that working links join"
    )]
    DeviceTooSmall { needed: usize, device: String, available: usize },
    #[error(
        "instruction {position} of the circuit is a {kind}, which cannot be compiled for {device}; \
         such a circuit runs only if it is already in that device's gates, on coupled qubits"
    )]
    NotCompilable { position: usize, kind: &'static str, device: String },
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

impl IntoCause for Error {
    fn into_cause(self) -> Cause {
        match self {
            Self::OverBudget(refusal) => Cause::OverBudget(refusal),
            Self::Cancelled(cancelled) => Cause::Cancelled(cancelled),
            other => Cause::Other(other.into()),
        }
    }
}

/// Refuses NaN and the infinities.
pub(crate) fn require_finite(what: &'static str, value: f64) -> Result<()> {
    if value.is_finite() { Ok(()) } else { Err(Error::NotFinite { what, value }) }
}
