//! Objects that the driver hands to a program which need not hold a reference to them.

use clmux_kit::cl::*;
use clmux_kit::{Array, Call, Function, Kind, Outcome, Param, Queue, Value};

use crate::table::State;

/// A longer answer is text or a binary.
const MOST_HANDLES: usize = 1024;

pub(crate) const SVM_FREES: [Function; 2] =
    [Function::clEnqueueSVMFree, Function::clEnqueueSVMFreeARM];

pub(crate) fn is_query(function: Function) -> bool {
    function.name().starts_with("clGet") && function != Function::clGetEventProfilingInfo
}

impl<T: 'static> State<T> {
    /// Extensions keep adding queries for objects, so each answer is searched for them. A number
    /// that looks like a handle only makes a tool allow more.
    pub(crate) fn lend_answer(&self, call: &Call, outcome: &Outcome) {
        const WORD: usize = size_of::<usize>();
        let length = outcome.length();
        let Some(name) = call.number(Param::param_name) else { return };
        // The host's memory often lies where a released object did.
        if matches!(name as u32, CL_MEM_HOST_PTR | CL_PROGRAM_BINARIES)
            || !length.is_multiple_of(WORD)
            || length > MOST_HANDLES * WORD
        {
            return;
        }
        let answer = call.value(Param::param_value, Some(outcome));
        let Some(Value::Out(Array::Bytes(answer))) = answer else { return };
        for &bytes in answer.to_vec().unwrap_or_default().as_chunks::<WORD>().0 {
            let address = usize::from_ne_bytes(bytes);
            if let Some(object) =
                self.objects.at(address).or_else(|| self.objects.released(address))
                && object.kind != Kind::Svm
            {
                object.data.lend();
            }
        }
    }

    /// The function that frees shared memory gets the queue, whenever it runs.
    pub(crate) fn lend_to_free_function(&self, call: &Call) {
        if call.number(Param::pfn_free_func) != Some(0)
            && let Some(queue) = call.first::<Queue>().and_then(|queue| self.get(queue))
        {
            queue.data.lend();
        }
    }
}
