//! Float operations that take several instructions.

use nacre_ir::{AluOp, Flags};
use nacre_ir_opcodes::float_to_bits;
use nacre_spirv::{AmdGcnShader, Extension, GlslStd450 as Glsl, Op};

use super::Request;
use crate::number::{Class, Number, Shape};
use crate::output::Output;

impl Output<'_> {
    /// `OpIsNan` or `OpIsInf`.
    pub(crate) fn classify(&mut self, op: Op, number: Number) -> Number {
        let id = self.id_as(number, Class::Float);
        let result = self.result(op, Shape::BOOL.with_lanes(number.shape.lanes), &[id]);
        self.restrict(self.last_result, false);
        result
    }

    /// Writes tests for NaN and infinity as such, since a driver may assume that comparisons meet neither.
    pub(super) fn test_for_special(&mut self, request: &Request) -> Option<Number> {
        let [a, b, ..] = request.sources;
        let is_infinity = |number: Number| number.splat() == Some(float_to_bits(f64::INFINITY, request.bits));
        Some(match request.op {
            AluOp::Fne | AluOp::Funord if a == b => self.classify(Op::IsNan, a),
            AluOp::Feq | AluOp::Ford if a == b => alu!(self, Inot(Fne(a, a))),
            AluOp::Feq if self.flags.contains(Flags::KEEP_INFINITY) && (is_infinity(a) || is_infinity(b)) => {
                let other = if is_infinity(b) { a } else { b };
                let infinite = self.classify(Op::IsInf, other);
                alu!(self, Iand(infinite, Flt(real(0.0), other)))
            }
            _ => return None,
        })
    }

    /// 1.0 or 0.0, at the size of `like`.
    fn as_float(&mut self, truth: Number, like: Shape) -> Number {
        let one = Number::real(1.0).sized(like.bits);
        self.apply_as(AluOp::Bcsel, &[truth, one, Number::real(0.0)], Class::Float)
    }

    pub(super) fn expand_float(&mut self, request: &Request) -> Option<Number> {
        use AluOp::*;
        let Request { op, shape, sources: [a, b, c, _], .. } = *request;
        let zero = Number::real(0.0);
        Some(match op {
            Frcp => alu!(self, Fdiv(real(1.0), a)),
            Fsat => {
                let bounds = [0.0, 1.0].map(|bound| shape.constant(float_to_bits(bound, shape.bits)));
                let ids = [a, bounds[0], bounds[1]].map(|number| self.id_as(number, Class::Float));
                let clamp = if self.flags.contains(Flags::KEEP_NAN) { Glsl::NClamp } else { Glsl::FClamp };
                let result = self.glsl(clamp, shape, &ids);
                self.restrict(self.last_result, true);
                result
            }
            Fsign => {
                let id = self.id_as(a, Class::Float);
                let sign = self.glsl(Glsl::FSign, shape, &[id]);
                alu!(self, Bcsel(Fne(a, a), zero, sign))
            }
            FrexpSig | FrexpExp => {
                let id = self.id_as(a, Class::Float);
                let shapes = [a.shape.with_class(Class::Float), Shape::new(Class::Int, 32, shape.lanes)];
                self.member_of_pair(shapes, usize::from(op == FrexpExp), |out, ty| {
                    out.extended("GLSL.std.450", Glsl::FrexpStruct.0, ty, &[id])
                })
            }
            Fquantize2f16 if shape.bits == 16 => alu!(self, F2f16(Fquantize2f16(F2f32(a)))),
            Fquantize2f16 => alu!(self, F2f64(Fquantize2f16(F2f32(a)))),
            Fmin3 => alu!(self, Fmin(Fmin(a, b), c)),
            Fmax3 => alu!(self, Fmax(Fmax(a, b), c)),
            Fmed3 => alu!(self, Fmax(Fmin(Fmax(a, b), c), Fmin(a, b))),
            FdotReplicated2 | FdotReplicated3 | FdotReplicated4 | FdphReplicated => {
                let plain = if op == FdphReplicated {
                    Fdph
                } else {
                    [Fdot2, Fdot3, Fdot4][usize::from(a.shape.lanes) - 2]
                };
                let dot = self.apply(plain, &[a, b]);
                self.swizzle(dot, &[0; 4])
            }
            Fdph => {
                let (xyz, w) = (self.swizzle(b, &[0, 1, 2]), self.lane(b, 3));
                alu!(self, Fadd(Fdot3(a, xyz), w))
            }
            CubeFaceCoord | CubeFaceIndex => self.cube_face(op == CubeFaceIndex, a, shape),
            Funord => alu!(self, Ior(Fne(a, a), Fne(b, b))),
            Ford => alu!(self, Inot(Funord(a, b))),
            Seq | Sne | Slt | Sge | Fnot | Fand | For | Fxor => {
                let truth = match op {
                    Seq => alu!(self, Feq(a, b)),
                    Sne => alu!(self, Fne(a, b)),
                    Slt => alu!(self, Flt(a, b)),
                    Sge => alu!(self, Fge(a, b)),
                    Fnot => alu!(self, Feq(a, zero)),
                    Fand => alu!(self, Iand(Fne(a, zero), Fne(b, zero))),
                    For => alu!(self, Ior(Fne(a, zero), Fne(b, zero))),
                    _ => alu!(self, Ixor(Fne(a, zero), Fne(b, zero))),
                };
                self.as_float(truth, shape)
            }
            Fcsel => alu!(self, Bcsel(Fne(a, zero), b, c)),
            _ if op.name().starts_with("fnoise") => shape.constant(0),
            _ => return None,
        })
    }

    fn cube_face(&mut self, wants_index: bool, direction: Number, shape: Shape) -> Number {
        if self.source.extensions.contains(Extension::SPV_AMD_gcn_shader) {
            let instruction =
                if wants_index { AmdGcnShader::CubeFaceIndexAMD } else { AmdGcnShader::CubeFaceCoordAMD };
            let (ty, id) = (self.number_type(shape), self.id_as(direction, Class::Float));
            return shape.holding(self.extended("SPV_AMD_gcn_shader", instruction.0, ty, &[id]));
        }
        let [x, y, z] = [0, 1, 2].map(|index| self.lane(direction, index));
        let [width, height, depth] = [x, y, z].map(|lane| alu!(self, Fabs(lane)));
        let along_z = alu!(self, Iand(Fge(depth, width), Fge(depth, height)));
        let along_y = alu!(self, Fge(height, width));
        let major = alu!(self, Bcsel(along_z, z, Bcsel(along_y, y, x)));
        let sign = alu!(self, Bcsel(Flt(major, real(0.0)), real(-1.0), real(1.0)));
        if wants_index {
            let axis = alu!(self, Bcsel(along_z, real(4.0), Bcsel(along_y, real(2.0), real(0.0))));
            return alu!(self, Fadd(axis, B2f32(Flt(major, real(0.0)))));
        }
        let s = alu!(self, Bcsel(along_z, Fmul(sign, x), Bcsel(along_y, x, Fmul(sign, Fneg(z)))));
        let t = alu!(self, Bcsel(Iand(along_y, Inot(along_z)), Fmul(sign, z), Fneg(y)));
        let face = self.construct(&[s, t], Class::Float);
        alu!(self, Fadd(Fdiv(face, Fmul(real(2.0), Fabs(major))), real(0.5)))
    }
}
