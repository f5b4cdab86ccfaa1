//! The types and constants of numbers.

use nacre_spirv::{FPEncoding, Op};

use super::ModuleWriter;
use crate::number::{Class, Id, Shape, Words};
use crate::profile::arithmetic_capability;

impl ModuleWriter<'_> {
    pub(crate) fn number_type(&mut self, shape: Shape) -> Id {
        let Shape { class, bits, lanes } = shape.physical();
        if let Some(capability) =
            arithmetic_capability(class, bits).filter(|needed| !self.profile.has(*needed))
        {
            if self.profile.may_use(capability) {
                self.require(capability);
            } else if !self.profile.stores(bits) {
                self.unsupported(format_args!(
                    "a {bits}-bit operation that would add the capability {capability}"
                ));
            }
        }
        let width = bits.into();
        let scalar = match class {
            Class::Bool => self.intern_type(Op::TypeBool, &[]),
            Class::Float => self.intern_type(Op::TypeFloat, &[width]),
            Class::BFloat => self.intern_type(Op::TypeFloat, &[width, FPEncoding::BFloat16KHR.0]),
            Class::E4m3 => self.intern_type(Op::TypeFloat, &[width, FPEncoding::Float8E4M3EXT.0]),
            Class::E5m2 => self.intern_type(Op::TypeFloat, &[width, FPEncoding::Float8E5M2EXT.0]),
            _ => self.intern_type(Op::TypeInt, &[width, (class == Class::Int).into()]),
        };
        match lanes {
            1 => scalar,
            2..=4 => self.intern_type(Op::TypeVector, &[scalar, lanes.into()]),
            _ => self.unsupported(format_args!("a vector of {lanes} lanes")),
        }
    }

    /// A constant of a type that SPIR-V has.
    pub(crate) fn constant(&mut self, shape: Shape, lanes: &[u64]) -> Id {
        let ty = self.number_type(shape);
        if shape.lanes > 1 {
            let lanes = lanes.iter().take(shape.lanes.into());
            let parts: Words = lanes.map(|lane| self.constant(shape.with_lanes(1), &[*lane])).collect();
            return self.intern_constant(Op::ConstantComposite, ty, &parts);
        }
        let (op, words) = literal(shape, lanes[0]);
        self.intern_constant(op, ty, &words)
    }

    /// A constant unsigned 32-bit integer.
    pub(crate) fn word(&mut self, value: u32) -> Id {
        self.constant(Shape::UINT, &[value.into()])
    }

    /// A constant signed 32-bit integer. Indices are signed, since some shading languages have no
    /// other integers.
    pub(crate) fn index(&mut self, value: u32) -> Id {
        self.constant(Shape::INT, &[value.into()])
    }
}

/// The instruction and the operands that declare a scalar.
pub(super) fn literal(shape: Shape, lane: u64) -> (Op, Words) {
    let unused = 64 - shape.bits;
    let lane = if shape.class == Class::Int { ((lane << unused) as i64 >> unused) as u64 } else { lane };
    match shape.bits {
        1 => (if lane == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, Words::new()),
        64 => (Op::Constant, Words::from_slice(&[lane as u32, (lane >> 32) as u32])),
        _ => (Op::Constant, Words::from_slice(&[lane as u32])),
    }
}
