//! AMD's extended instruction sets.

use nacre_ir::attribute::{Attributes, SCOPE};
use nacre_ir::{AluOp, Build, Intrinsic};
use nacre_spirv::{
    AmdGcnShader as Gcn, AmdShaderBallot as Ballot, AmdShaderTrinaryMinmax as Three, ExtendedSet, Scope,
};

use super::{Call, glsl};
use crate::error::Result;
use crate::families::checked_intrinsic;

pub(super) fn lower(call: &mut Call<'_, '_>, set: ExtendedSet, number: u32) -> Result<()> {
    match set {
        ExtendedSet::AmdGcnShader => match Gcn(number) {
            Gcn::CubeFaceIndexAMD => call.alu(AluOp::CubeFaceIndex),
            Gcn::CubeFaceCoordAMD => call.alu(AluOp::CubeFaceCoord),
            _ => {
                let attributes = Attributes::new(Intrinsic::CLOCK).with(SCOPE, Scope::Subgroup);
                checked_intrinsic(call.context, call.instruction, Intrinsic::CLOCK, &[], &attributes)
            }
        },
        ExtendedSet::AmdShaderTrinaryMinmax => call.alu(match Three(number) {
            Three::FMin3AMD => AluOp::Fmin3,
            Three::UMin3AMD => AluOp::Umin3,
            Three::SMin3AMD => AluOp::Imin3,
            Three::FMax3AMD => AluOp::Fmax3,
            Three::UMax3AMD => AluOp::Umax3,
            Three::SMax3AMD => AluOp::Imax3,
            Three::FMid3AMD => AluOp::Fmed3,
            Three::UMid3AMD => AluOp::Umed3,
            _ => AluOp::Imed3,
        }),
        ExtendedSet::AmdShaderBallot => {
            let intrinsic = match Ballot(number) {
                Ballot::SwizzleInvocationsAMD => Intrinsic::QUAD_SWIZZLE,
                Ballot::SwizzleInvocationsMaskedAMD => Intrinsic::MASKED_SWIZZLE,
                Ballot::WriteInvocationAMD => Intrinsic::WRITE_INVOCATION,
                _ => Intrinsic::COUNT_BELOW,
            };
            if let &[_, pattern] = call.arguments {
                let pattern = call.context.integer(pattern)?.source;
                let is_constant = call.builder().body().constant(pattern.value).is_some();
                ensure!(is_constant, "the pattern of {} must be a constant", call.name);
            }
            checked_intrinsic(call.context, call.instruction, intrinsic, call.arguments, &[])
        }
        ExtendedSet::AmdShaderExplicitVertexParameter => {
            let vertex = call.context.scalar_integer(call.arguments[1])?.source;
            glsl::interpolate(call, Intrinsic::INTERPOLATE_AT_VERTEX, Some(vertex))
        }
        _ => Err(unsupported!("{} of {}", call.name, set.import_name())),
    }
}
