//! Specialization constants, and what is computed from them.

use nacre_ir::{AluOp, Constant, ConstantData, EntryPoint, FloatMode, Length, SymbolicSize};
use nacre_ir_opcodes::BaseType;
use nacre_spirv::{BuiltIn, Decoration, ExecutionMode, Op};

use super::ModuleWriter;
use crate::number::{Class, Id, Shape, Words};
use crate::selection::{core_instruction, is_sign_neutral};

/// The instruction that `OpSpecConstantOp` names for an operation on operands of this size.
fn instruction(op: AluOp, bits: u8) -> Option<Op> {
    use BaseType::{Float, Int, Uint};
    let (info, is_boolean) = (op.info(), bits == 1);
    Some(match op {
        AluOp::Bcsel => Op::Select,
        AluOp::Fquantize2f16 => Op::QuantizeToF16,
        AluOp::Inot if is_boolean => Op::LogicalNot,
        AluOp::Iand if is_boolean => Op::LogicalAnd,
        AluOp::Ior if is_boolean => Op::LogicalOr,
        AluOp::Ieq if is_boolean => Op::LogicalEqual,
        AluOp::Ine if is_boolean => Op::LogicalNotEqual,
        _ if is_boolean => return None,
        AluOp::F2f16 | AluOp::F2f32 | AluOp::F2f64 => Op::FConvert,
        _ if info.is_conversion() => {
            let conversion = nacre_ir_opcodes::Conversion::of(op, bits)?;
            let is_plain =
                !conversion.saturates() && conversion.rounding() == nacre_ir_opcodes::Rounding::Unspecified;
            match (conversion.source().base(), conversion.destination().base()) {
                _ if !is_plain => return None,
                (Int, Int) => Op::SConvert,
                (Uint, Uint) => Op::UConvert,
                (Int, Float) => Op::ConvertSToF,
                (Uint, Float) => Op::ConvertUToF,
                (Float, Int) => Op::ConvertFToS,
                (Float, Uint) => Op::ConvertFToU,
                _ => return None,
            }
        }
        _ => return core_instruction(op),
    })
}

impl ModuleWriter<'_> {
    /// Declares the open constants, which an application can see whether or not they are used.
    pub(crate) fn declare_open_constants(&mut self) {
        for (constant, open) in self.ir.globals().open_constants() {
            self.scalar_constant(constant, Shape::new(Class::of(open.scalar), open.scalar.bits(), 1));
        }
    }

    /// The type in which a symbolic constant takes no cast; `free` if it can have any.
    pub(crate) fn symbolic_shape(&self, constant: Constant, free: Class) -> Shape {
        let globals = self.ir.globals();
        let class = match globals[constant] {
            ConstantData::Open(ref open) => Class::of(open.scalar),
            ConstantData::Computed { op: AluOp::Bcsel, .. } => free,
            ConstantData::Computed { op, .. } if is_sign_neutral(op) && free.is_integer() => free,
            ConstantData::Computed { op, .. } => Class::of_base(op.info().output().base()),
            _ => free,
        };
        Shape::new(class, globals.symbolic_bits(constant).unwrap_or(32), 1)
    }

    /// The type that an operation takes each operand in, when its result has the class `result`.
    fn operand_shapes(
        &self,
        op: AluOp,
        bits: u8,
        operands: &[Constant],
        result: Class,
    ) -> Vec<(Constant, Shape)> {
        let shape = |(input, &operand): (&nacre_ir_opcodes::AluOperand, &Constant)| {
            let (class, own) = (Class::of_base(input.base()), self.ir.globals().symbolic_bits(operand));
            let bits = own.unwrap_or(input.bits_or(bits));
            (
                operand,
                match op {
                    AluOp::Bcsel => Shape::new(result, bits, 1),
                    AluOp::Udiv | AluOp::Umod => Shape::new(Class::Uint, bits, 1),
                    // The others take integers of either signedness.
                    _ if class.is_integer() => {
                        let free = if result.is_integer() && is_sign_neutral(op) { result } else { class };
                        let natural = self.symbolic_shape(operand, free).class;
                        Shape::new(if natural.is_integer() { natural } else { free }, bits, 1)
                    }
                    _ => Shape::new(class, bits, 1),
                },
            )
        };
        op.info().inputs().iter().zip(operands).map(shape).collect()
    }

    /// A scalar constant, symbolic or not, in this type. Chains of them may have any length.
    pub(crate) fn scalar_constant(&mut self, root: Constant, wanted: Shape) -> Id {
        let (globals, mut pending) = (self.ir.globals(), vec![(root, wanted)]);
        while let Some((constant, shape)) = pending.pop() {
            if self.scalars.contains_key(&(constant, shape)) {
                continue;
            }
            let natural = self.symbolic_shape(constant, shape.class);
            let operands = match &globals[constant] {
                ConstantData::Lanes(_) => Vec::new(),
                _ if natural != shape => vec![(constant, natural)],
                ConstantData::Computed { op, bits, operands } => {
                    self.operand_shapes(*op, *bits, operands, shape.class)
                }
                _ => Vec::new(),
            };
            let Some(ids) = operands.iter().map(|operand| self.scalars.get(operand).copied()).collect()
            else {
                pending.extend([(constant, shape)].into_iter().chain(operands));
                continue;
            };
            let id = self.declare_scalar(constant, shape, natural, ids);
            self.scalars.insert((constant, shape), id);
        }
        self.scalars[&(root, wanted)]
    }

    fn declare_scalar(
        &mut self,
        constant: Constant,
        shape: Shape,
        natural: Shape,
        mut operands: Words,
    ) -> Id {
        let ty = self.number_type(shape);
        let op = match &self.ir.globals()[constant] {
            ConstantData::Lanes(lanes) => return self.constant(shape, lanes),
            // A shader's constants have no bitcast, and an addition changes the signedness as well.
            _ if natural != shape && natural.class.is_integer() && shape.class.is_integer() => {
                operands.push(self.constant(shape, &[0]));
                Op::IAdd
            }
            _ if natural != shape => Op::Bitcast,
            ConstantData::Open(open) => {
                let (op, words) = super::numbers::literal(shape, open.default_bits);
                let op = match op {
                    Op::ConstantTrue => Op::SpecConstantTrue,
                    Op::ConstantFalse => Op::SpecConstantFalse,
                    _ => Op::SpecConstant,
                };
                let id = self.declare(op, Some(ty), &words);
                self.name(&[id], open.name.as_deref());
                self.decorate(&[id], Decoration::SpecId, &[open.id]);
                return id;
            }
            ConstantData::Computed { op, bits, .. } => match instruction(*op, *bits) {
                Some(instruction) => instruction,
                None => return self.unsupported(format_args!("`{op}` in a specialization constant")),
            },
            _ => return self.unsupported("a constant that is no scalar"),
        };
        operands.insert(0, op.0.into());
        self.intern_constant(Op::SpecConstantOp, ty, &operands)
    }

    /// A composite of constants, which depends on specialization if any of its parts does.
    pub(crate) fn composite(&mut self, ty: Id, parts: &[Id]) -> Id {
        let is_symbolic = parts.iter().any(|&part| self.is_specialized_later(part));
        self.intern_constant(
            if is_symbolic { Op::SpecConstantComposite } else { Op::ConstantComposite },
            ty,
            parts,
        )
    }

    fn is_specialized_later(&self, id: Id) -> bool {
        !self.scalars.is_empty()
            && self
                .declaration(id)
                .is_some_and(|op| (Op::SpecConstantTrue.0..=Op::SpecConstantOp.0).contains(&op.0))
    }

    /// The constant for an array's length, or a matrix's rows or columns; none at run time.
    pub(super) fn length(&mut self, length: Length) -> Option<Id> {
        match length {
            Length::Fixed(count) => Some(self.word(count)),
            Length::RunTime => None,
            Length::Symbolic(constant) => {
                Some(self.scalar_constant(constant, self.symbolic_shape(constant, Class::Uint)))
            }
        }
    }

    /// Writes a symbolic workgroup size in the form that the source gave it.
    pub(super) fn workgroup_size(&mut self, function: Id, entry: &EntryPoint, size: SymbolicSize) {
        let ids = size.sizes.map(|constant| self.scalar_constant(constant, Shape::UINT));
        // The built-in holds for every entry point that has a workgroup.
        let agrees = |other: &EntryPoint| {
            other.workgroup_size().is_none() && other.symbolic_size.is_none_or(|it| it == size)
        };
        if !size.is_built_in {
            self.sections
                .modes
                .begin(Op::ExecutionModeId)
                .word(function)
                .word(ExecutionMode::LocalSizeId.0)
                .words(&ids);
            return;
        } else if !self.ir.entry_points().iter().all(agrees) {
            self.unsupported(format_args!(
                "a built-in workgroup size of {:?} that is not every entry point's",
                entry.name
            ));
        }
        let ty = self.number_type(Shape::UINT.with_lanes(3));
        let (id, is_new) = self.intern_variant(Op::SpecConstantComposite, Some(ty), &ids, [1, 0]);
        if is_new {
            self.decorate(&[id], Decoration::BuiltIn, &[BuiltIn::WorkgroupSize.0]);
        }
        // The built-in overrides this, but tools that reflect a module look for it.
        let defaults =
            self.ir.globals().evaluate_constants(FloatMode::default(), |open| Some(open.default_bits));
        let literals = size.sizes.map(|constant| defaults[constant].map_or(1, |size| size.max(1) as u32));
        self.sections
            .modes
            .begin(Op::ExecutionMode)
            .word(function)
            .word(ExecutionMode::LocalSize.0)
            .words(&literals);
    }
}
