//! The settings of the random forest of tensors.

use qmal_tensor::rfot::{Abstention, Modes, Rfot};
use qmal_tensor::{MAX_ORDER, MAX_RANK};

use crate::ModelKind;
use crate::settings::values::{at_least, choice, flag, share, share_or_all, span, whole};
use crate::settings::{Declaration, field, section};

type Declared = Declaration<Rfot>;

/// `original` replaces all the others, so it comes first.
pub(super) fn declarations() -> impl Iterator<Item = Declared> {
    let all = vec![
        Declared::computed(
            "original",
            flag(),
            |rfot, original| *rfot = if original { Rfot::original() } else { Rfot::default() },
            |rfot| Some(matches!(rfot.modes, Modes::Random { .. })),
        )
        .help("Start from the published method's settings, in place of qmal's"),
        Declared::new("tensors", whole(1..=100_000), field!(tensors))
            .keyword("n_tensors")
            .help("The number of tensors")
            .otherwise("200; 80 in the original"),
        Declared::new("order", span(2..=MAX_ORDER), field!(order))
            .help("The range from which a tensor draws its number of modes")
            .otherwise("4-12; 3 in the original"),
        Declared::new("rank", span(1..=MAX_RANK), field!(rank))
            .help("The range from which a tensor draws its number of components")
            .otherwise("8-24; 2-19 in the original"),
        Declared::new("decomposition", choice(), field!(solver))
            .help("The CP decomposition")
            .otherwise("apr; als in the original"),
        Declared::new("sweeps", at_least(1), field!(max_sweeps))
            .help("The most sweeps of a decomposition")
            .otherwise("3; 50 in the original"),
        Declared::new("clustering", choice(), field!(clustering))
        .help("How a component's loadings are clustered")
        .otherwise("mixture; mean-shift in the original"),
        Declared::optional("purity", share_or_all(), field!(cluster_purity))
            .help("The share of a cluster's labelled rows that must agree for it to vote")
            .otherwise("1.4 times an even share; 0.9 in the original"),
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
