//! The quantum models of a [`Recipe`](crate::Recipe).

use qmal_core::choices;
use qmal_learn::svm::{ClassWeights, LsSvm, Rbf};
use qmal_quantum::{
    Alignment, AmplitudeKernel, Ansatz, AnyKernel, EarlyStopping, FeatureMap, FidelityKernel, Hhl,
    HhlSvm, Links, Measurement, ProjectedKernel, Vqc,
};
use qmal_sim::device::Device;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::ModelKind;
use crate::settings::values::{at_least, choice, custom, flag, positive, text, whole};
use crate::settings::{Declaration, field, section};

type Declared = Declaration<QuantumRecipe>;

/// The settings of a [`Recipe`](crate::Recipe) that only quantum models have.
///
/// ```
/// use qmal::{KernelKind, ModelKind, QuantumRecipe, Recipe};
///
/// let quantum = QuantumRecipe { kernel: KernelKind::Fidelity, ..QuantumRecipe::default() };
/// assert_eq!(Recipe { quantum, ..Recipe::default() }.controls(ModelKind::HhlSvm).len(), 1);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QuantumRecipe {
    /// The feature map.
    pub map: FeatureMap,
    /// The factor on every feature before the map.
    pub scale: Option<f64>,
    /// How a kernel's scale for each feature, and its circuit's weights, are trained, if they are. An
    /// RBF kernel gets a width for each feature in the same way.
    pub alignment: Option<Alignment>,
    /// How the circuits of a fidelity kernel or a VQC are measured. With any other kernel, the
    /// shots are those of `hhl-svm`'s overlaps.
    pub measurement: Measurement,
    /// The VQC's other settings.
    pub vqc: Vqc,
    /// The kernel of `svm`, `hhl-svm` and `ls-svm`.
    pub kernel: KernelKind,
    /// The kernel of `one-class-svm`. By default it is `kernel`, but RBF in place of the amplitude one.
    pub one_class_kernel: Option<KernelKind>,
    /// The most rows that `hhl-svm` and `ls-svm` train on, in place of their own defaults.
    pub max_rows: Option<usize>,
    /// The clock of `hhl-svm`.
    pub solver: Hhl,
}

/// The kernel of a model that can have any. It parses from, and prints as, its name in lower case.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum KernelKind {
    /// The inner product of amplitude-encoded rows.
    #[default]
    Amplitude,
    /// The QSVM's kernel.
    Fidelity,
    /// The projected quantum kernel.
    Projected,
    /// The classical Gaussian kernel.
    Rbf,
}

choices!(KernelKind, "the kernel");

pub(super) fn declarations() -> impl Iterator<Item = Declared> {
    (section("Feature map", map()).map(|each| each.used_if(QuantumRecipe::has_map)))
        .chain(section("Alignment", alignment()))
        .chain(section("Measurement", measurement()))
        .chain(section("VQC", vqc()).map(|each| each.of(&[ModelKind::Vqc])))
        .chain(section("Choice of kernel, and least squares", least_squares()))
}

fn map() -> Vec<Declared> {
    vec![
        Declared::new("map", text("MAP"), field!(map)).keyword("feature_map").help(
            "zz, z, Pauli strings such as Z,YY, angle, iqp, hardware-efficient, reuploading, \
                 or a .qasm file whose angles have the features x[0], x[1] and so on",
        ),
        Declared::new("entanglement", choice(), field!(map.entanglement))
            .help("Which qubits a term joins")
            .used_if(|recipe, _| {
                recipe.map.has_layers() && recipe.map != recipe.map.without_entanglement()
            }),
        Declared::new("reps", whole(1..=FeatureMap::MAX_REPETITIONS), field!(map.repetitions))
            .help("How often the map is repeated")
            .used_if(|recipe, _| recipe.map.has_layers()),
        Declared::optional("scale", positive(), field!(scale))
            .help("The factor on every feature before the map")
            .otherwise("tuned; for vqc, set from the rows"),
    ]
}

fn alignment() -> Vec<Declared> {
    let align = Declared::computed(
        "align",
        flag(),
        |recipe, align| recipe.alignment = align.then(Alignment::default),
        |recipe| Some(recipe.alignment.is_some()),
    );
    let rows = Declared::computed(
        "align_rows",
        at_least(2),
        |recipe, rows| recipe.alignment.get_or_insert_default().rows = rows,
        |recipe| recipe.alignment.map(|alignment| alignment.rows),
    );
    let declarations = [
        align.help(
            "Train the kernel's scale for each feature, and its circuit's weights, to match the \
             labels; an RBF kernel gets a width for each feature",
        ),
        rows.help("Align, on a sample of this many training rows").otherwise("256, if aligned"),
    ];
    declarations.map(|each| each.used_if(QuantumRecipe::can_align)).into()
}

fn measurement() -> Vec<Declared> {
    let has_overlaps =
        |recipe: &QuantumRecipe, kind| recipe.kernel_of(kind) == Some(KernelKind::Fidelity);
    let is_measured =
        move |recipe: &QuantumRecipe, kind| kind == ModelKind::Vqc || has_overlaps(recipe, kind);
    let device = custom("DEVICE", str::parse, |device: &Device| device.name().to_owned());
    let errors = custom("A,B", mitigations, |_| String::new());
    vec![
        Declared::optional("shots", whole(1..=Measurement::MAX_SHOTS), field!(measurement.shots))
            .help("Estimate each probability from this many shots")
            .otherwise("exact")
            .used_if(move |recipe, kind| is_measured(recipe, kind) || kind == ModelKind::HhlSvm),
        Declared::optional("device", device, field!(measurement.device))
            .help("Compile for a simulated device and add its noise: manila, quito, or IBM's calibration JSON")
            .used_if(is_measured),
        Declared::new("mitigate_readout", flag(), field!(measurement.mitigate_readout))
            .help("Undo the device's readout errors, by its calibration")
            .used_if(is_measured),
        Declared::new("correct_depolarising", flag(), field!(measurement.correct_depolarising))
            .help("Undo a kernel's depolarising noise, by what each row gets against itself")
            .used_if(has_overlaps),
        Declared::shorthand("mitigate", errors, |recipe, [readout, depolarising]| {
            recipe.measurement.mitigate_readout |= readout;
            recipe.measurement.correct_depolarising |= depolarising;
        })
        .help("The errors to undo: readout, depolarising, or both")
        .used_if(move |recipe, kind| match recipe.measurement.correct_depolarising {
            true => has_overlaps(recipe, kind),
            false => is_measured(recipe, kind),
        }),
    ]
}

/// Whether a list has `readout`, and whether it has `depolarising`.
fn mitigations(list: &str) -> Result<[bool; 2], &'static str> {
    let (known, given) = (["readout", "depolarising"], || list.split(',').map(str::trim));
    if given().any(|name| !known.contains(&name)) {
        return Err("expected readout, depolarising, or both with a comma between them");
    }
    Ok(known.map(|name| given().any(|each| each == name)))
}

fn vqc() -> Vec<Declared> {
    vec![
        Declared::new("ansatz", choice(), field!(vqc.ansatz.kind)).help("The trainable circuit"),
        Declared::new("layers", whole(0..=Ansatz::MAX_LAYERS), field!(vqc.ansatz.layers))
            .help("The ansatz's entangling layers"),
        Declared::new("links", choice(), field!(vqc.ansatz.links))
            .help("The pairs that a layer joins")
            .used_if(|recipe, _| recipe.vqc.ansatz.layers > 0),
        Declared::new("readout", choice(), field!(vqc.readout))
            .help("The class of a bit string: by its parity, or by its index modulo the classes"),
        Declared::computed(
            "bare",
            flag(),
            |recipe, bare| recipe.vqc.trained_head = !bare,
            |recipe| Some(!recipe.vqc.trained_head),
        )
        .help("Score by the bare probability, with no trained scale and bias"),
        Declared::optional("optimiser", choice(), field!(vqc.optimiser))
            .alias("optimizer")
            .help("The method that minimises the loss")
            .otherwise(
                "spsa for shots or a device, lbfgs if all rows are quick, and otherwise adam",
            ),
        Declared::optional("iterations", at_least(1), field!(vqc.iterations))
            .keyword("max_iter")
            .help("The most steps")
            .otherwise("200 of lbfgs, 600 of adam, 1000 of the others"),
        Declared::optional("batch", at_least(1), field!(vqc.batch))
            .keyword("batch_size")
            .help("The rows in a step of adam or spsa")
            .otherwise("16 to 256, by what a row costs"),
        Declared::computed(
            "patience",
            at_least(1),
            |recipe, patience| {
                recipe.vqc.early_stopping = Some(EarlyStopping { patience, ..Default::default() })
            },
            |recipe| recipe.vqc.early_stopping.as_ref().map(|stopping| stopping.patience),
        )
        .help(
            "Hold out a tenth of the rows, and stop after this many steps without a gain on them",
        ),
        Declared::computed(
            "balanced",
            flag(),
            |recipe, balanced| {
                recipe.vqc.class_weights =
                    if balanced { ClassWeights::Balanced } else { ClassWeights::Equal };
            },
            |recipe| Some(recipe.vqc.class_weights == ClassWeights::Balanced),
        )
        .help("Give every class the same weight in the loss")
        .excludes("class_weight"),
    ]
}

fn least_squares() -> Vec<Declared> {
    const BOTH: &[ModelKind] = &[ModelKind::HhlSvm, ModelKind::LsSvm];
    vec![
        Declared::computed(
            "kernel",
            choice(),
            |recipe, kernel| (recipe.kernel, recipe.one_class_kernel) = (kernel, Some(kernel)),
            QuantumRecipe::given_kernel,
        )
        .help("The kernel of svm, hhl-svm, ls-svm and one-class-svm")
        .otherwise("amplitude; rbf for one-class-svm")
        .of(&[ModelKind::Svm, ModelKind::HhlSvm, ModelKind::LsSvm, ModelKind::OneClassSvm]),
        Declared::optional("max_rows", at_least(2), field!(max_rows))
            .help("Train on a stratified subset past this many rows")
            .otherwise("1023; 10000 for ls-svm")
            .of(BOTH),
        Declared::optional("clock", whole(2..=Hhl::MAX_CLOCK_QUBITS), field!(solver.clock_qubits))
            .keyword("clock_qubits")
            .help("The qubits of HHL's clock")
            .otherwise("by the condition number")
            .of(&[ModelKind::HhlSvm]),
    ]
}

impl QuantumRecipe {
    /// The kernel that a model of this kind would have, if it is a quantum or least-squares one.
    pub fn kernel_of(&self, kind: ModelKind) -> Option<KernelKind> {
        match kind {
            ModelKind::Qsvm => Some(KernelKind::Fidelity),
            ModelKind::ProjectedQsvm => Some(KernelKind::Projected),
            ModelKind::HhlSvm | ModelKind::LsSvm | ModelKind::Svm => Some(self.kernel),
            ModelKind::OneClassSvm => self.given_kernel().or(Some(KernelKind::Rbf)),
            _ => None,
        }
    }

    fn given_kernel(&self) -> Option<KernelKind> {
        self.one_class_kernel
            .or(Some(self.kernel).filter(|&kernel| kernel != KernelKind::default()))
    }

    /// Whether a model of this kind has a kernel that can be aligned, and two classes to align it with.
    pub(crate) fn can_align(&self, kind: ModelKind) -> bool {
        let has_scales = self.kernel_of(kind).is_some_and(|kernel| kernel != KernelKind::Amplitude);
        kind == ModelKind::RbfSvm || (has_scales && kind != ModelKind::OneClassSvm)
    }

    /// Whether a model of this kind has the feature map.
    pub fn has_map(&self, kind: ModelKind) -> bool {
        kind == ModelKind::Vqc
            || matches!(self.kernel_of(kind), Some(KernelKind::Fidelity | KernelKind::Projected))
    }

    #[cfg_attr(not(feature = "evaluation"), expect(dead_code, reason = "only a control needs it"))]
    pub(crate) fn without_entanglement(&self, kind: ModelKind) -> Option<Self> {
        let has_links = kind == ModelKind::Vqc && self.vqc.ansatz.links != Links::None;
        let map = self.map.without_entanglement();
        let ansatz = Ansatz { links: Links::None, ..self.vqc.ansatz.clone() };
        (self.has_map(kind) && (has_links || map != self.map)).then(|| Self {
            map,
            vqc: Vqc { ansatz, ..self.vqc.clone() },
            ..self.clone()
        })
    }

    /// The QSVM's kernel.
    pub fn fidelity_kernel(&self) -> FidelityKernel {
        let Self { map, scale, measurement, .. } = self.clone();
        FidelityKernel { map, scale, measurement, ..FidelityKernel::default() }
    }

    pub(crate) fn projected_kernel(&self, gamma: Option<f64>) -> ProjectedKernel {
        ProjectedKernel { map: self.map.clone(), scale: self.scale, gamma, ..Default::default() }
    }

    pub(crate) fn vqc(&self) -> Vqc {
        let Self { map, scale, measurement, vqc, .. } = self.clone();
        Vqc {
            map,
            scale,
            measurement: Measurement { correct_depolarising: false, ..measurement },
            ..vqc
        }
    }

    pub(crate) fn any_kernel(&self, kind: ModelKind, gamma: Option<f64>) -> AnyKernel {
        match self.kernel_of(kind).unwrap_or(self.kernel) {
            KernelKind::Amplitude => AmplitudeKernel.into(),
            KernelKind::Fidelity => self.fidelity_kernel().into(),
            KernelKind::Projected => self.projected_kernel(gamma).into(),
            KernelKind::Rbf => Rbf { gamma }.into(),
        }
    }

    pub(crate) fn ls_svm(&self, c: Option<f64>, gamma: Option<f64>) -> LsSvm<AnyKernel> {
        let usual = LsSvm::new(self.any_kernel(ModelKind::LsSvm, gamma));
        LsSvm { c, max_rows: self.max_rows.unwrap_or(usual.max_rows), ..usual }
    }

    pub(crate) fn hhl_svm(&self, c: Option<f64>, gamma: Option<f64>) -> HhlSvm {
        let max_rows = self.max_rows.unwrap_or(HhlSvm::default().machine.max_rows);
        HhlSvm {
            machine: LsSvm { max_rows, ..self.ls_svm(c, gamma) },
            solver: self.solver,
            shots: self.measurement.shots.filter(|_| self.kernel != KernelKind::Fidelity),
        }
    }
}
