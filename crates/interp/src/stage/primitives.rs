//! The stages that make primitives: geometry, tessellation control, task and mesh.

use nacre_ir::attribute::STREAM;
use nacre_ir::spirv::{BuiltIn, Capability, ExecutionMode};
use nacre_ir::{AddressSpace, Intrinsic, Stage};

use super::interface::{INTERFACE_LIMIT, Place};
use super::ports::{Ending, Port, Ports, Strip};
use crate::datum::Datum;
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::machine::Machine;
use crate::memory::Pointer;

impl Machine<'_> {
    /// The result of `intrinsic`, if it is one of these stages'.
    pub(crate) fn primitive_step(&mut self, intrinsic: Intrinsic, step: &Step<'_>) -> Result<Option<Datum>> {
        let &Step { who, operands, .. } = step;
        let word = |operand: usize| operands[operand].first() as u32;
        match (self.entry.stage, intrinsic) {
            (Stage::Geometry, Intrinsic::EMIT_VERTEX) => {
                self.emit_vertex(who, step.instruction.attribute(STREAM))?
            }
            (Stage::Geometry, Intrinsic::END_PRIMITIVE) => {
                let (strips, stream) = (&self.produced.strips, step.instruction.attribute(STREAM));
                self.invocations[who].open_strips.retain(|open| strips[*open].stream != stream);
            }
            (Stage::Mesh, Intrinsic::SET_MESH_OUTPUTS) if who == step.active[0] => {
                self.set_mesh_outputs([word(0), word(1)])?;
            }
            (Stage::Mesh, Intrinsic::SET_MESH_OUTPUTS) => {}
            (Stage::Mesh, Intrinsic::WRITE_PACKED_INDICES) => {
                self.write_packed_indices(who, word(0), word(1))?
            }
            (Stage::Task, Intrinsic::EMIT_MESH_TASKS) => {
                self.produced.mesh_tasks.get_or_insert([word(0), word(1), word(2)]);
                self.stop(who, Ending::Returned);
            }
            _ => return Ok(None),
        }
        self.outcome.acted_on_undefined |= step.has_undefined_operand();
        Ok(Some(Datum::VOID))
    }

    fn stated(&self, mode: ExecutionMode) -> Option<u32> {
        self.entry.modes.get(mode)?.first().copied()
    }

    fn emit_vertex(&mut self, who: usize, stream: u32) -> Result {
        let most = self.stated(ExecutionMode::OutputVertices).unwrap_or(u32::MAX);
        if self.invocations[who].emitted_vertices >= most {
            fail!(Undefined, "invocation {who} emits more than the {most} vertices that it declares");
        }
        let vertex =
            self.take_own_outputs(who)?.extract(|port| self.outputs.qualifiers(port).stream == stream);
        self.forget_outputs(who, |_| true)?;
        // Strips are kept, so their size is charged to the budget.
        self.spend(size_of::<Strip>() as u64)?;
        let (strips, invocation) = (&mut self.produced.strips, &mut self.invocations[who]);
        invocation.emitted_vertices += 1;
        match invocation.open_strips.iter().find(|&&open| strips[open].stream == stream) {
            Some(&open) => strips[open].vertices.push(vertex),
            None => {
                invocation.open_strips.push(strips.len());
                strips.push(Strip { invocation: who as u32, stream, vertices: vec![vertex] });
            }
        }
        Ok(())
    }

    fn set_mesh_outputs(&mut self, counts: [u32; 2]) -> Result {
        let modes =
            [(ExecutionMode::OutputVertices, "vertices"), (ExecutionMode::OutputPrimitivesEXT, "primitives")];
        for (count, (mode, what)) in counts.into_iter().zip(modes) {
            let most = self.stated(mode).unwrap_or(u32::MAX).min(INTERFACE_LIMIT as u32);
            if count > most {
                fail!(Undefined, "the mesh has {count} {what}, but may have only {most}");
            }
        }
        self.mesh_counts.get_or_insert(counts);
        Ok(())
    }

    fn write_packed_indices(&mut self, who: usize, offset: u32, indices: u32) -> Result {
        if u64::from(offset) >= INTERFACE_LIMIT {
            fail!(OutOfBounds, "index {offset} is out of bounds of any mesh");
        }
        let start = Place::start(Port::BuiltIn(BuiltIn::PrimitiveIndicesNV)).plus(offset);
        for (index, byte) in (0..).zip(indices.to_le_bytes()) {
            self.set_output(who, start.plus(index), 32, Some(byte.into()))?;
        }
        // What the variable holds would be copied over these at the end.
        self.forget_outputs(who, |place| {
            place.port == start.port && (offset..offset + 4).contains(&place.word)
        })
    }

    /// A mesh's outputs may be written only after its counts are set, and only below them.
    pub(crate) fn check_mesh_output(&self, place: Place) -> Result {
        let sets_counts = self.module.header().capabilities.contains(&Capability::MeshShadingEXT);
        let (Some(index), Stage::Mesh, true) = (place.vertex, self.entry.stage, sets_counts) else {
            return Ok(());
        };
        let Some([vertices, primitives]) = self.mesh_counts else {
            fail!(Undefined, "an output of the mesh is written before its counts are set");
        };
        let (count, what) = match self.outputs.qualifiers(place.port).is_per_primitive {
            true => (primitives, "primitive"),
            false => (vertices, "vertex"),
        };
        if index >= count {
            fail!(Undefined, "{what} {index} is written, but the mesh has only {count}");
        }
        Ok(())
    }

    pub(crate) fn check_mesh_variable(&self, pointer: Pointer) -> Result {
        self.outputs.at(pointer).map_or(Ok(()), |wire| self.check_mesh_output(wire.place))
    }

    /// Parts the primitives' outputs from the vertices', and leaves as many of each as there are.
    pub(super) fn finish_primitives(&mut self) -> Result {
        if self.entry.stage == Stage::Task {
            self.produced.payload = self.payload(0, AddressSpace::TaskPayload)?;
        }
        let most = |mode| self.stated(mode).unwrap_or(0).min(INTERFACE_LIMIT as u32);
        let [vertex_count, primitive_count] = match self.entry.stage {
            Stage::TessellationControl => [self.invocations.len() as u32, 0],
            // The older kind of mesh shader has no count of vertices, and an output for the other.
            Stage::Mesh if self.module.header().capabilities.contains(&Capability::MeshShadingNV) => {
                let count = self.produced.shared.word(Port::BuiltIn(BuiltIn::PrimitiveCountNV), 0);
                let primitives = count.unwrap_or(0).min(most(ExecutionMode::OutputPrimitivesEXT));
                [most(ExecutionMode::OutputVertices), primitives]
            }
            _ => self.mesh_counts.take().unwrap_or_default(),
        };
        self.spend(u64::from(vertex_count + primitive_count) * size_of::<Ports>() as u64)?;
        let (produced, wires) = (&mut self.produced, &self.outputs);
        produced.shared.trim();
        for ports in &mut produced.vertices {
            ports.trim();
            produced.primitives.push(ports.extract(|port| wires.qualifiers(port).is_per_primitive));
        }
        produced.vertices.resize(vertex_count as usize, Ports::default());
        produced.primitives.resize(primitive_count as usize, Ports::default());
        Ok(())
    }
}
