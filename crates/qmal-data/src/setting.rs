//! The [`TableOptions`](crate::TableOptions) as errors name them.

use qmal_core::Setting;

pub(crate) const CATEGORICAL: Setting = Setting::named("categorical");
pub(crate) const COERCE: Setting = Setting::named("coerce");
pub(crate) const DATE_ORDER: Setting = Setting::named("date_order");
pub(crate) const DECIMAL: Setting = Setting::named("decimal");
pub(crate) const DROP: Setting = Setting::named("drop");
pub(crate) const ENCODING: Setting = Setting::named("encoding");
pub(crate) const HEADER: Setting = Setting::named("header");
pub(crate) const ID: Setting = Setting::named("id");
pub(crate) const LABEL: Setting = Setting::named("label");
pub(crate) const LABELS: Setting = Setting::named("labels");
pub(crate) const LABELS_IN_ORDER: Setting = Setting::named("labels_in_order");
pub(crate) const POSITIVE: Setting = Setting::named("positive");
pub(crate) const SPLIT: Setting = Setting::named("split");
pub(crate) const SUMMARY_ROWS: Setting = Setting::named("summary_rows");
pub(crate) const TIME: Setting = Setting::named("time");
