//! Instructions that need every invocation of a quad, a subgroup or a workgroup.
//!
//! The subgroup operations are not among them, since they work on whoever is active.

use nacre_ir::spirv::Capability;
use nacre_ir::{Intrinsic, Operation, Texture, TextureKind, TextureOperand, Value};

use crate::error::{Result, fail};
use crate::machine::{Code, Machine};
use crate::stage::quad::{is_derivative, is_quad_whole};

impl<'a> Machine<'a> {
    /// Whether a texture instruction takes its level from the derivatives of its coordinate.
    pub(crate) fn has_implicit_level(&self, texture: Texture) -> bool {
        let is_stated = texture.has(TextureOperand::Lod) || texture.has(TextureOperand::GradientX);
        match texture.kind() {
            TextureKind::Sample | TextureKind::QueryLod => !is_stated,
            // AMD's extension changes every gather of a module, which otherwise reads the first level.
            TextureKind::Gather if !is_stated && !texture.has(TextureOperand::Reference) => {
                texture.has(TextureOperand::Bias)
                    || self.module.header().capabilities.contains(&Capability::ImageGatherBiasLodAMD)
            }
            _ => false,
        }
    }

    pub(super) fn check_convergence(&self, code: Code<'a>, value: Value, active: &[usize]) -> Result {
        let operation = code.body.operation(value);
        let needs_quad = match operation {
            Operation::Intrinsic(intrinsic) => is_derivative(intrinsic),
            Operation::Texture(texture) => self.has_implicit_level(texture),
            _ => false,
        };
        if needs_quad
            && self.has_quads()
            && let Some(who) = active.iter().find(|&&who| !is_quad_whole(active, who))
        {
            fail!(Undefined, "invocation {who} takes a derivative while some of its quad are not active");
        }
        let (count, size) = (self.invocations.len(), self.settings.subgroup_size as usize);
        let (needed, scope) = match operation {
            _ if self.needs_workgroup(code, value) => (count, "workgroup"),
            _ if self.matrix_scope(code, value).is_some() => (size, "subgroup"),
            // They need the workgroup, but do not wait for it, so each subgroup is checked alone.
            Operation::Intrinsic(Intrinsic::SET_MESH_OUTPUTS | Intrinsic::EMIT_MESH_TASKS) => {
                (size.min(count - active[0] / size * size), "subgroup")
            }
            _ => return Ok(()),
        };
        if active.len() < needed {
            fail!(Undefined, "only {} of the {needed} invocations of a {scope} are active", active.len());
        }
        Ok(())
    }
}
