//! What differs between stages: who runs together, what goes in and out, and their own instructions.

mod built_in;
pub(crate) mod interface;
mod lowered;
pub(crate) mod ports;
mod primitives;
pub(crate) mod quad;
mod ray;
mod stack;

use nacre_ir::spirv::ExecutionMode;
use nacre_ir::{EntryPoint, Stage};
use smallvec::SmallVec;

use self::ports::{Ending, InvocationOutputs, Outputs, Ports};
use crate::error::Result;
use crate::interpreter::Settings;
use crate::machine::Machine;

/// What an invocation has besides its values and variables.
#[derive(Clone, Debug, Default)]
pub(crate) struct Invocation {
    /// Its index in its subgroup, which a shader call may change.
    pub(crate) place: usize,
    pub(crate) ending: Ending,
    /// Whether it has stopped without returning. A helper is discarded, but has not stopped.
    pub(crate) has_stopped: bool,
    /// The outputs that are its own, other than those still in variables.
    pub(crate) ports: Ports,
    /// The bits of the distance to the hit that was last accepted from it.
    nearest_hit: Option<u32>,
    emitted_vertices: u32,
    /// Its frame of the stack, once it has used that.
    stack: Option<Vec<Option<u8>>>,
    resume: Option<u32>,
    /// The positions in [`Outputs::strips`] of the strips that it has not ended.
    open_strips: SmallVec<[usize; 1]>,
}

impl Invocation {
    pub(crate) fn new(place: usize, is_helper: bool) -> Self {
        Self {
            place,
            ending: if is_helper { Ending::Discarded } else { Ending::Returned },
            ..Self::default()
        }
    }

    pub(crate) fn is_helper(&self) -> bool {
        self.ending == Ending::Discarded
    }
}

/// The invocations that run together, which is called a workgroup in every stage.
pub(crate) fn workgroup_size(entry: &EntryPoint, settings: &Settings) -> [u32; 3] {
    let stated = |mode| entry.modes.get(mode).and_then(|operands| operands.first().copied());
    let count = match entry.stage {
        Stage::Compute | Stage::Kernel | Stage::Task | Stage::Mesh => {
            return entry.workgroup_size().unwrap_or(settings.workgroup_size);
        }
        Stage::TessellationControl => stated(ExecutionMode::OutputVertices),
        Stage::Geometry => stated(ExecutionMode::Invocations),
        _ => None,
    };
    [count.unwrap_or(settings.invocations), 1, 1]
}

/// Whether all the invocations of a workgroup write to one set of outputs.
pub(crate) fn shares_outputs(stage: Stage) -> bool {
    matches!(stage, Stage::TessellationControl | Stage::Task | Stage::Mesh)
}

impl Machine<'_> {
    fn has_outputs(&self) -> bool {
        !matches!(self.entry.stage, Stage::Compute | Stage::Kernel)
    }

    pub(crate) fn start_outputs(&mut self) {
        self.produced = Outputs::default();
        if self.has_outputs() {
            self.produced.invocations.resize(self.invocations.len(), InvocationOutputs::default());
        }
    }

    /// Keeps what an invocation leaves, before its memory goes.
    pub(crate) fn finish_invocation(&mut self, who: usize) -> Result {
        if !self.has_outputs() {
            return Ok(());
        }
        // What a geometry shader has not emitted is lost.
        let keeps_ports = !self.invocations[who].is_helper() && self.entry.stage != Stage::Geometry;
        let keeps_ports = keeps_ports && !shares_outputs(self.entry.stage);
        let ports = if keeps_ports { self.take_own_outputs(who)? } else { Ports::default() };
        let (ending, payload) = (self.invocations[who].ending, self.incoming_payload(who)?);
        let resume = self.invocations[who].resume;
        let stack = if resume.is_some() { std::mem::take(self.stack(who)) } else { Vec::new() };
        self.produced.invocations[who] = InvocationOutputs { ports, ending, payload, resume, stack };
        Ok(())
    }

    pub(crate) fn finish_workgroup(&mut self) -> Result {
        if !self.has_outputs() {
            return Ok(());
        }
        if shares_outputs(self.entry.stage) {
            self.store_outputs(0)?;
            self.finish_primitives()?;
        }
        self.produced.strips.sort_by_key(|strip| (strip.invocation, strip.stream));
        // All workgroups' outputs are kept, so their size is charged to the budget.
        self.spend((size_of::<Outputs>() + size_of_val(&self.produced.invocations[..])) as u64)?;
        self.outcome.workgroups.push(std::mem::take(&mut self.produced));
        Ok(())
    }
}
