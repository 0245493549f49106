//! The settings of the random forest of tensors.

use qmal_tensor::MAX_RANK;
use qmal_tensor::rfot::{Abstention, MAX_WIDE_ORDER, Method, Rfot};

use crate::ModelKind;
use crate::settings::values::{at_least, choice, flag, share, share_or_all, span, whole};
use crate::settings::{Declaration, field, section};

type Declared = Declaration<Rfot>;

/// `original` and `method` replace all the others, so they come first.
pub(super) fn declarations() -> impl Iterator<Item = Declared> {
    let all = vec![
        Declared::computed(
            "original",
            flag(),
            |rfot, original| *rfot = if original { Rfot::original() } else { Rfot::default() },
            |rfot| Some(rfot.method == Method::Package),
        )
        .help("Short for the method `package`"),
        Declared::computed(
            "method",
            choice(),
            |rfot, method| *rfot = Rfot::of(method),
            |rfot| Some(rfot.method),
        )
        .help("Start from the settings of qmal's wide tensors, of the RFoT package, or of the RFoT poster")
        .otherwise("wide"),
        Declared::new("tensors", whole(1..=100_000), field!(tensors))
            .keyword("n_tensors")
            .help("The number of tensors")
            .otherwise("50; 80 for the package and the poster"),
        Declared::new("order", span(2..=MAX_WIDE_ORDER), field!(order))
            .help("The range from which a tensor draws its number of modes")
            .otherwise("64; 3 for the package; 3-8 for the poster"),
        Declared::new("rank", span(1..=MAX_RANK), field!(rank))
            .help("The range from which a tensor draws its number of components")
            .otherwise("24; 2-19 for the package and the poster"),
        Declared::new("decomposition", choice(), field!(solver))
            .help("The CP decomposition")
            .otherwise("apr; als for the package and the poster"),
        Declared::new("sweeps", at_least(1), field!(max_sweeps))
            .help("The most sweeps of a decomposition")
            .otherwise("2; 50 for the package and the poster"),
        Declared::optional("clustering", choice(), field!(clustering))
            .help("How the package's or the poster's method clusters a component's loadings")
            .otherwise("mean-shift for the package; mixture for the poster"),
        Declared::optional("purity", share_or_all(), field!(cluster_purity))
            .help("The share of a cluster's labelled rows that must agree for it to vote")
            .otherwise("0.9 for the package; none for the poster"),
        Declared::optional("component_purity", share_or_all(), field!(component_purity))
            .help("The share of a component's labelled rows that must agree with their clusters for it to vote")
            .otherwise("0.9 for the poster; none for the package"),
        Declared::computed(
            "target_coverage",
            share_or_all(),
            |rfot, share| rfot.abstention = Abstention::Coverage(share),
            |rfot| if let Abstention::Coverage(share) = rfot.abstention { Some(share) } else { None },
        )
        .help("Answer this share of the rows, the most confident; 1 answers every row that has a vote"),
        Declared::computed(
            "target_precision",
            share(),
            |rfot, share| rfot.abstention = Abstention::Precision(share),
            |rfot| if let Abstention::Precision(share) = rfot.abstention { Some(share) } else { None },
        )
        .help("Answer only as many rows as leave this share of each class's answers right")
        .excludes("target_coverage"),
    ];
    section("RFoT", all).map(|each| each.of(&[ModelKind::Rfot]))
}
