//! What the rules have to hand while they look at one call.

use std::sync::Arc;

use clmux_check_rules::Rule;
use clmux_kit::cl::cl_int;
use clmux_kit::{Call, Handle, In, Kind, Plain, Typed};
use smallvec::SmallVec;

use crate::model::{Limits, Model, Tracked, Value};
use crate::report::Finding;

/// One of the handles among a call's arguments.
pub(crate) struct Given {
    pub(crate) parameter: &'static str,
    pub(crate) kind: Kind,
    pub(crate) handle: Handle,
    /// `None` for an object that was made out of the layer's sight.
    pub(crate) object: Option<Tracked>,
}

/// A rule gives `None` where it meets such an object, and says nothing more.
pub(crate) struct RuleContext<'a> {
    pub(crate) call: &'a Call,
    pub(crate) model: &'a Model,
    pub(crate) given: SmallVec<[Given; 4]>,
    /// In the order of the checks. One that is broken may break those after it.
    pub(crate) findings: Vec<Finding>,
    /// For a call that could crash the driver: the rule that it breaks, and the status that it gets.
    pub(crate) refusal: Option<(Rule, cl_int)>,
    /// What a kernel's argument is being set to, if that is to be followed.
    pub(crate) argument: Option<Value<Tracked>>,
}

impl<'a> RuleContext<'a> {
    pub(crate) fn new(call: &'a Call, model: &'a Model) -> Self {
        Self {
            call,
            model,
            given: SmallVec::new(),
            findings: Vec::new(),
            refusal: None,
            argument: None,
        }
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

    pub(crate) fn object<H: Typed>(&self, handle: H) -> Option<Tracked> {
        let given =
            self.given.iter().take(4).find(|it| it.kind == H::KIND && it.handle == handle.into());
        given.map_or_else(|| self.model.get(handle), |given| given.object.clone())
    }

    /// The first handle of a kind.
    pub(crate) fn first(&self, kind: Kind) -> Option<Tracked> {
        self.given.iter().find(|given| given.kind == kind)?.object.clone()
    }

    /// The devices of the context that the call's objects belong to.
    pub(super) fn devices(&self) -> Option<Vec<Arc<Limits>>> {
        let context = self.given.first()?.object.as_ref()?.ancestor(Kind::Context)?;
        Some(context.data.context()?.devices.clone())
    }

    /// An array that the call cannot do without.
    pub(super) fn required<T: Plain>(&mut self, name: &str, list: In<'_, T>) -> Option<Vec<T>> {
        let items = list.to_vec().filter(|_| !list.is_null());
        if items.is_none() {
            self.unreadable(name, list.address().address());
        }
        items
    }

    /// An origin or a region.
    pub(super) fn three(&mut self, name: &str, list: In<'_, usize>) -> Option<[u64; 3]> {
        let items = self.required(name, list)?;
        Some(std::array::from_fn(|axis| items[axis] as u64))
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
