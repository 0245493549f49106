//! The adapters of this machine, and the choice among them.

use std::fmt;

use crate::error::{GpuError, only_by_name};

/// A device as one driver offers it. A card may be there twice, for CUDA and for Vulkan.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Adapter {
    pub(crate) name: String,
    pub(crate) api: Api,
    /// Its place among the devices of that API.
    pub(crate) number: usize,
    pub(crate) kind: Kind,
    /// Why it cannot be used, as a clause.
    pub(crate) obstacle: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Api {
    Cuda,
    Vulkan,
}

/// The best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Card,
    /// A GPU that works in the host's memory.
    Integrated,
    /// A driver that runs on the CPU.
    Software,
}

impl Adapter {
    /// The best of `adapters` whose name has `wanted`, in any case.
    pub(crate) fn choose(adapters: &[Self], wanted: Option<&str>) -> Result<Self, GpuError> {
        let usable = adapters.iter().filter(|adapter| adapter.obstacle.is_none());
        let best = usable.filter(|adapter| adapter.answers_to(wanted)).min_by_key(|it| it.kind);
        best.cloned().ok_or_else(|| GpuError::NoAdapter {
            wanted: wanted.map(str::to_owned),
            found: adapters.iter().map(Self::with_objection).collect(),
        })
    }

    /// Software must be called by the start of its own name, so that `vulkan` never means it.
    fn answers_to(&self, wanted: Option<&str>) -> bool {
        let (own, wanted) = (self.to_string(), wanted.unwrap_or_default().trim());
        let (own, wanted) = (own.to_lowercase(), wanted.to_lowercase());
        match self.kind {
            Kind::Software => !wanted.is_empty() && own.starts_with(&wanted),
            _ => own.contains(&wanted),
        }
    }

    fn with_objection(&self) -> String {
        match (self.obstacle, self.kind) {
            (Some(obstacle), _) => format!("{self}, {obstacle}"),
            (None, Kind::Software) => format!("{self}, {}", only_by_name(&self.name)),
            (None, _) => self.to_string(),
        }
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let api = if self.api == Api::Cuda { "CUDA" } else { "Vulkan" };
        let remark = if self.kind == Kind::Software { ", software on the CPU" } else { "" };
        write!(out, "{} [{api} {}{remark}]", self.name, self.number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_adapter_of_that_name_is_chosen_and_software_only_by_its_own() {
        let adapter = |number, name: &str, kind, obstacle| Adapter {
            name: name.into(),
            api: Api::Vulkan,
            number,
            kind,
            obstacle,
        };
        let all = [
            adapter(0, "llvmpipe (LLVM 15)", Kind::Software, None),
            adapter(1, "Old card", Kind::Card, Some("which has no double precision")),
            adapter(2, "Laptop", Kind::Integrated, None),
            adapter(3, "New card", Kind::Card, None),
        ];
        let chosen = |count, wanted| Adapter::choose(&all[..count], wanted).map(|it| it.number);
        for (wanted, number) in [(None, 3), (Some("CARD"), 3), (Some("vulkan 2"), 2)] {
            assert_eq!(chosen(4, wanted), Ok(number));
        }
        assert_eq!(chosen(4, Some("llvmpipe")), Ok(0));
        for wanted in [None, Some(""), Some("vulkan"), Some("15"), Some("old")] {
            let refusal = chosen(2, wanted).unwrap_err().to_string();
            assert!(refusal.contains("no double precision") && refusal.contains("`llvmpipe`"));
        }
        assert!(chosen(0, None).unwrap_err().to_string().contains("no driver"));
    }
}
