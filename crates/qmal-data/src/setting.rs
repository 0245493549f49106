//! The [`TableOptions`](crate::TableOptions) as errors name them.

use qmal_core::Setting;

pub(crate) const CATEGORICAL: Setting = Setting::named("categorical");
pub(crate) const DATE_ORDER: Setting = Setting::named("date_order");
pub(crate) const DECIMAL: Setting = Setting::named("decimal");
pub(crate) const DROP: Setting = Setting::named("drop");
pub(crate) const ID: Setting = Setting::named("id");
pub(crate) const KEEP: Setting = Setting::named("keep");
pub(crate) const LABEL: Setting = Setting::named("label");
pub(crate) const LABELS: Setting = Setting::named("labels");
pub(crate) const POSITIVE: Setting = Setting::named("positive");
pub(crate) const SPLIT: Setting = Setting::named("split");
pub(crate) const TIME: Setting = Setting::named("time");
