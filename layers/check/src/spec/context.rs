//! What the rules have to hand while they look at one call.

use std::sync::Arc;

use clmux_check_rules::Rule;
use clmux_kit::cl::cl_int;
use clmux_kit::{Call, Handle, In, Kind, Readable, Typed};
use clmux_state::Limits;
use smallvec::SmallVec;

use super::stop::{Stop, Unknown};
use crate::model::{Model, Tracked};
use crate::report::Finding;

/// One of the handles among a call's arguments.
pub(crate) struct Given {
    pub(crate) parameter: &'static str,
    pub(crate) kind: Kind,
    pub(crate) handle: Handle,
    /// `None` for an object that was made out of the layer's sight.
    pub(crate) object: Option<Tracked>,
}

pub(crate) struct RuleContext<'a> {
    pub(crate) call: &'a Call,
    pub(crate) model: &'a Model,
    pub(crate) given: SmallVec<[Given; 4]>,
    /// In the order of the checks. One that is broken may break those after it.
    pub(crate) findings: Vec<Finding>,
    /// For a call that could crash the driver: the rule that it breaks, and the status that it gets.
    pub(crate) refusal: Option<(Rule, cl_int)>,
}

impl<'a> RuleContext<'a> {
    pub(crate) fn new(call: &'a Call, model: &'a Model) -> Self {
        Self { call, model, given: SmallVec::new(), findings: Vec::new(), refusal: None }
    }

    pub(super) fn flag(&mut self, rule: Rule, message: impl Into<String>) -> &mut Finding {
        self.findings.push_mut(Finding::new(rule, message))
    }

    pub(super) fn refuse(
        &mut self,
        rule: Rule,
        status: cl_int,
        message: impl Into<String>,
    ) -> &mut Finding {
        self.refusal.get_or_insert((rule, status));
        self.flag(rule, message)
    }

    /// Has each finding of `rules` say where `object` came from.
    pub(super) fn about<R>(&mut self, object: &Tracked, rules: impl FnOnce(&mut Self) -> R) -> R {
        let earlier = self.findings.len();
        let result = rules(self);
        for finding in &mut self.findings[earlier..] {
            finding.about(object);
        }
        result
    }

    pub(crate) fn object<H: Typed>(&self, handle: H) -> Option<Tracked> {
        let given =
            self.given.iter().take(4).find(|it| it.kind == H::KIND && it.handle == handle.into());
        given.map_or_else(|| self.model.get(handle), |given| given.object.clone())
    }

    /// The first handle of a kind.
    pub(crate) fn first(&self, kind: Kind) -> Option<Tracked> {
        self.given.iter().find(|given| given.kind == kind)?.object.clone()
    }

    /// The objects of a kind, as far as they are known.
    pub(crate) fn all(&self, kind: Kind) -> impl Iterator<Item = &Tracked> {
        self.given.iter().filter(move |it| it.kind == kind).filter_map(|it| it.object.as_ref())
    }

    /// The queue of a command. One that is recorded may leave that to its command buffer.
    pub(super) fn queue(&self) -> Option<Tracked> {
        self.first(Kind::Queue).or_else(|| self.first(Kind::CommandBuffer)?.parent.clone())
    }

    /// Whether a device of the call's context has an extension, or may have.
    pub(super) fn has_extension(&self, name: &str) -> bool {
        let Ok(devices) = self.devices() else { return true };
        devices.iter().any(|device| device.has_extension(name))
    }

    /// Whether the platform of the call's context is known to be older than `version`.
    pub(super) fn is_before(&self, version: [u32; 2]) -> bool {
        self.devices().is_ok_and(|all| all.iter().any(|device| device.platform_version < version))
    }

    /// The object of the call's first handle.
    pub(super) fn owner(&self) -> Option<&Tracked> {
        self.given.first()?.object.as_ref()
    }

    /// The devices of the context that the call's objects belong to.
    pub(super) fn devices(&self) -> Result<Vec<Arc<Limits>>, Unknown> {
        let context = self.owner().and_then(|it| it.ancestor(Kind::Context)).ok_or(Unknown)?;
        Ok(context.data.context().ok_or(Unknown)?.devices.clone())
    }

    /// An array that the call cannot do without.
    pub(super) fn required<T: Readable>(
        &mut self,
        name: &str,
        list: In<'_, T>,
    ) -> Result<Vec<T>, Stop> {
        if !list.is_null()
            && let Some(items) = list.to_vec()
        {
            return Ok(items);
        }
        self.unreadable(name, list.address().address());
        Err(Stop::Broken)
    }

    /// An array that may be NULL.
    pub(super) fn optional<T: Readable>(
        &mut self,
        name: &str,
        list: In<'_, T>,
    ) -> Result<Option<Vec<T>>, Stop> {
        if list.is_null() { Ok(None) } else { self.required(name, list).map(Some) }
    }

    /// An origin or a region.
    pub(super) fn three(&mut self, name: &str, list: In<'_, usize>) -> Result<[u64; 3], Stop> {
        let items = self.required(name, list)?;
        Ok(std::array::from_fn(|axis| items[axis] as u64))
    }

    pub(super) fn unreadable(&mut self, name: &str, address: usize) {
        match address {
            0 => self.flag(Rule::BadPointer, format!("{name} is NULL")),
            _ => {
                self.flag(Rule::BadPointer, format!("{name} is {address:#x}, which cannot be read"))
            }
        };
    }
}

/// A finding that says where `object` came from.
pub(super) fn finding_about(object: &Tracked, rule: Rule, message: String) -> Finding {
    let mut finding = Finding::new(rule, message);
    finding.about(object);
    finding
}
