//! The methods that every builder has.

use arrayvec::ArrayVec;
use nacre_ir_opcodes::{AluOp, BaseType, float_to_bits};
use smallvec::SmallVec;

use crate::attribute::Attributes;
use crate::{
    AddressSpace, Body, Deref, Extension, Flags, Function, Globals, Instruction, Intrinsic, Operation,
    Source, Swizzle, Texture, TextureKind, TextureOperand, TextureOptions, Type, Value, ValueType, Variable,
};

macro_rules! alu_methods {
    ($(($op:ident, $method:ident, $doc:expr, [$($input:ident),*]))*) => {$(
        #[doc = $doc]
        #[inline]
        fn $method(&mut self, $($input: impl Into<Source>),*) -> Source {
            self.alu(AluOp::$op, &[$($input.into()),*])
        }
    )*};
}

fn derivative(op: AluOp) -> Option<Intrinsic> {
    Some(match op {
        AluOp::Fddx => Intrinsic::DDX,
        AluOp::Fddy => Intrinsic::DDY,
        AluOp::FddxFine => Intrinsic::DDX_FINE,
        AluOp::FddyFine => Intrinsic::DDY_FINE,
        AluOp::FddxCoarse => Intrinsic::DDX_COARSE,
        AluOp::FddyCoarse => Intrinsic::DDY_COARSE,
        _ => return None,
    })
}

/// The type of an operation's result, from the `(bits, lanes)` that its signature gives for the
/// result and each input, where 0 means "as the sources have". Lists each source's lanes, and
/// repeats a scalar that meets vectors.
#[inline(always)]
fn infer(
    body: &Body,
    output: (u8, u8),
    inputs: impl Fn(usize) -> (u8, u8),
    sources: &mut [Source],
) -> ValueType {
    let (mut bits, mut lanes) = (32, 1);
    for (index, source) in sources.iter_mut().enumerate() {
        *source = body.explicit(*source);
        let (fixed_bits, fixed_lanes) = inputs(index);
        if fixed_bits == 0 {
            bits = body.ty(source.value).bits();
        }
        if fixed_lanes == 0 {
            lanes = lanes.max(source.swizzle.count());
        }
    }
    if lanes > 1 {
        for (index, source) in sources.iter_mut().enumerate() {
            if inputs(index).1 == 0 && source.swizzle.count() == 1 {
                *source = source.splat(0, lanes);
            }
        }
    }
    let or_else = |fixed: u8, inferred: u8| if fixed == 0 { inferred } else { fixed };
    ValueType::number(or_else(output.0, bits), or_else(output.1, lanes))
}

/// Builds instructions one after another.
///
/// Sizes are inferred from the ALU table, and a scalar that meets vectors is repeated. Arithmetic
/// gives a [`Source`], since a builder that simplifies may answer with lanes of an older value.
/// Operands that do not fit are not noticed here, but by [the validator](crate::Module::validate).
pub trait Build {
    /// The code so far.
    fn body(&self) -> &Body;

    /// The code so far, to change it.
    fn body_mut(&mut self) -> &mut Body;

    /// The module's globals.
    fn globals(&self) -> &Globals;

    /// The module's globals, to add types and variables.
    fn globals_mut(&mut self) -> &mut Globals;

    /// The flags that new instructions get.
    fn flags(&self) -> Flags;

    /// Sets the flags that new instructions get. A [relaxation](crate::Relaxation::flags) goes only to
    /// those that it fits: that of floats, not to an `iadd`.
    fn set_flags(&mut self, flags: Flags);

    /// Adds an instruction with exactly its own flags. Its operands are in the form that a body
    /// stores: see [`Source`]. Only an ALU instruction's result may be swizzled.
    fn emit(&mut self, instruction: Instruction<'_>) -> Source;

    /// A load or a store with these operands, which need no move, and attributes.
    #[doc(hidden)]
    #[inline(always)]
    fn access(
        &mut self,
        intrinsic: Intrinsic,
        ty: ValueType,
        operands: &[Source],
        attributes: [u32; 3],
    ) -> Value {
        debug_assert!(operands.iter().all(|operand| operand.swizzle == Swizzle::WHOLE));
        let instruction =
            Instruction::new(Operation::Intrinsic(intrinsic), ty, operands).with_attributes(&attributes);
        self.emit_shaped(flagged(instruction, self.flags().without(Flags::EXACT))).value
    }

    /// [`emit`](Self::emit) for a hot caller that knows the instruction's shape.
    #[doc(hidden)]
    #[inline(always)]
    fn emit_shaped(&mut self, instruction: Instruction<'_>) -> Source {
        self.emit(instruction)
    }

    /// The type of what `source` reads.
    #[inline]
    fn ty(&self, source: impl Into<Source>) -> ValueType {
        self.body().source_type(source.into())
    }

    /// A value equal to `source`, by a move if need be.
    #[inline]
    fn value(&mut self, source: impl Into<Source>) -> Value {
        let source = source.into();
        self.body().whole(source).or_else(|| self.body_mut().swizzle_floating(source)).unwrap_or_else(|| {
            self.emit(Instruction::new(Operation::Alu(AluOp::Imov), self.ty(source), &[source])).value
        })
    }

    /// Adds an instruction with exactly its own flags, putting its operands in form first.
    fn instruction(&mut self, instruction: Instruction<'_>) -> Source {
        let swizzles = match instruction.operation {
            Operation::Alu(_) => true,
            Operation::Extension(extension) => self.globals().registry()[extension].is_alu(),
            _ => false,
        };
        if !swizzles && instruction.operands.iter().all(|operand| operand.swizzle == Swizzle::WHOLE) {
            return self.emit(instruction);
        }
        let operands: SmallVec<[Source; 8]> = (instruction.operands.iter())
            .map(|&operand| if swizzles { self.body().explicit(operand) } else { self.value(operand).into() })
            .collect();
        self.emit(instruction.with_operands(&operands))
    }

    /// The constant with these lanes, cut to `bits` bits each.
    #[inline]
    fn constant(&mut self, bits: u8, lanes: &[u64]) -> Value {
        self.body_mut().add_constant(bits, lanes)
    }

    /// A constant integer, cut to `bits` bits.
    #[inline]
    fn integer(&mut self, bits: u8, number: i64) -> Value {
        self.constant(bits, &[number as u64])
    }

    /// The float of 16, 32 or 64 bits that is nearest to `number`.
    fn float(&mut self, bits: u8, number: f64) -> Value {
        self.constant(bits, &[float_to_bits(number, bits)])
    }

    /// A constant boolean.
    fn boolean(&mut self, truth: bool) -> Value {
        self.constant(1, &[truth.into()])
    }

    /// The zero, or null, of a type.
    fn zero(&mut self, ty: ValueType) -> Value {
        self.body_mut().add_floating(Operation::Constant, ty)
    }

    /// Any value of a type.
    fn undef(&mut self, ty: ValueType) -> Value {
        self.body_mut().add_floating(Operation::Undef, ty)
    }

    /// The function's parameter `index`, which has type `ty`.
    fn parameter(&mut self, index: u32, ty: ValueType) -> Value {
        self.body_mut().add_floating(Operation::Parameter(index), ty)
    }

    /// An ALU operation. Float restrictions are left off one that has nothing to do with floats.
    fn alu(&mut self, op: AluOp, sources: &[Source]) -> Source {
        if let Some(intrinsic) = derivative(op) {
            return self.intrinsic(intrinsic, self.ty(sources[0]), sources, &[]).into();
        }
        // With a known number of operands, the loops over them are unrolled.
        match *sources {
            [a] => arithmetic(self, op, &mut [a]),
            [a, b] => arithmetic(self, op, &mut [a, b]),
            [a, b, c] => arithmetic(self, op, &mut [a, b, c]),
            _ => {
                let mut operands = ArrayVec::<Source, 16>::new();
                sources.iter().for_each(|&source| operands.push(source));
                arithmetic(self, op, &mut operands)
            }
        }
    }

    nacre_ir_opcodes::for_each_alu_op!(alu_methods);

    /// The vector of these scalars; a swizzle if they are lanes of one value.
    ///
    /// # Panics
    /// If no number has that many lanes.
    fn vector(&mut self, scalars: &[Source]) -> Source {
        let value = scalars[0].value;
        if scalars.iter().all(|scalar| scalar.value == value) {
            let mut lanes = ArrayVec::<u8, 16>::new();
            scalars.iter().for_each(|scalar| lanes.push(scalar.swizzle.get(0)));
            if let Some(swizzle) = Swizzle::new(&lanes) {
                return Source { value, swizzle };
            }
        }
        self.alu(AluOp::vec(scalars.len() as u8).expect("a lane count of 1 to 5, 8 or 16"), scalars)
    }

    /// These lanes of `source`.
    fn swizzle(&mut self, source: impl Into<Source>, lanes: &[u8]) -> Source {
        let source = source.into();
        let scalars: ArrayVec<Source, 16> = lanes.iter().map(|&lane| source.lane(lane)).collect();
        self.vector(&scalars)
    }

    /// An intrinsic whose result has type `ty`. [`Attributes`] makes its attributes.
    #[inline]
    fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        ty: ValueType,
        operands: &[Source],
        attributes: &[u32],
    ) -> Value {
        let flags = if intrinsic.info().result().class() == crate::Class::Float {
            self.flags()
        } else {
            self.flags().without(Flags::EXACT)
        };
        let instruction = Instruction::new(Operation::Intrinsic(intrinsic), ty, operands);
        self.instruction(flagged(instruction.with_attributes(attributes), flags)).value
    }

    /// A driver's own intrinsic, whose result has type `ty`.
    fn extension(
        &mut self,
        extension: Extension,
        ty: ValueType,
        operands: &[Source],
        attributes: &[u32],
    ) -> Value {
        let instruction = Instruction::new(Operation::Extension(extension), ty, operands);
        self.instruction(flagged(instruction.with_attributes(attributes), self.flags())).value
    }

    /// A driver's own ALU operation.
    fn extension_alu(&mut self, extension: Extension, sources: &[Source]) -> Source {
        let info = &self.globals().registry()[extension];
        let mut operands: ArrayVec<Source, 16> = sources.iter().copied().collect();
        let shape = |index: usize| (info.operands()[index].1.bits(), info.operands()[index].1.lanes());
        let ty = infer(self.body(), (info.result().bits(), info.result().lanes()), shape, &mut operands);
        self.emit(flagged(Instruction::new(Operation::Extension(extension), ty, &operands), self.flags()))
    }

    /// A texture instruction whose result has type `ty`, with its operands in any order.
    /// `attributes` are the bits of its access and its scope; [`texture_with`](Self::texture_with)
    /// takes them by name.
    fn texture(
        &mut self,
        kind: TextureKind,
        options: TextureOptions,
        ty: ValueType,
        operands: &[(TextureOperand, Source)],
        attributes: [u32; 2],
    ) -> Value {
        self.texture_with(kind, options, ty, operands, &attributes)
    }

    /// A texture instruction whose result has type `ty`, with its operands in any order.
    /// [`Attributes::texture`] makes its attributes.
    fn texture_with(
        &mut self,
        kind: TextureKind,
        options: TextureOptions,
        ty: ValueType,
        operands: &[(TextureOperand, Source)],
        attributes: &[u32],
    ) -> Value {
        let mut sorted: SmallVec<[(TextureOperand, Source); 8]> = operands.into();
        sorted.sort_unstable_by_key(|operand| operand.0);
        let texture = Texture::new(kind, options, sorted.iter().map(|operand| operand.0));
        let operands: SmallVec<[Source; 8]> = sorted.iter().map(|operand| operand.1).collect();
        let instruction =
            Instruction::new(Operation::Texture(texture), ty, &operands).with_attributes(attributes);
        self.instruction(flagged(instruction, self.flags().without(Flags::EXACT))).value
    }

    /// A call of a function whose result has type `ty`.
    fn call(&mut self, function: Function, ty: ValueType, arguments: &[Source]) -> Value {
        self.instruction(Instruction::new(Operation::Call(function), ty, arguments)).value
    }

    /// A pointer to a variable.
    #[inline]
    fn variable(&mut self, variable: Variable) -> Value {
        let ty = self.globals()[variable].pointer_type();
        self.body_mut().intern_variable(variable, ty)
    }

    /// A pointer to a member of a struct.
    ///
    /// # Panics
    /// Unless `pointer` points to a struct that has this member.
    fn member(&mut self, pointer: Value, index: u32) -> Value {
        let (space, record) = pointer_type(self, pointer);
        let pointee = self.globals().types().members(record)[index as usize].ty;
        deref(self, Deref::Member(index), ValueType::Pointer { space, pointee }, &[pointer.into()])
    }

    /// A pointer to an array's element, a matrix's column or a vector's lane.
    ///
    /// # Panics
    /// Unless `pointer` points to one of those.
    fn element(&mut self, pointer: Value, index: impl Into<Source>) -> Value {
        let (space, whole) = pointer_type(self, pointer);
        let pointee = self.globals().types().element(whole).expect("a pointer to something with elements");
        deref(self, Deref::Element, ValueType::Pointer { space, pointee }, &[pointer.into(), index.into()])
    }

    /// A pointer to member or element `index`.
    ///
    /// # Panics
    /// Unless `pointer` points to something that has one.
    fn part(&mut self, pointer: Value, index: u32) -> Value {
        if self.globals().types().element(pointer_type(self, pointer).1).is_none() {
            return self.member(pointer, index);
        }
        let index = self.integer(32, index.into());
        self.element(pointer, index)
    }

    /// A pointer `steps` times `stride` bytes on.
    fn offset(&mut self, pointer: Value, steps: impl Into<Source>, stride: u32) -> Value {
        deref(self, Deref::Offset(stride), self.ty(pointer), &[pointer.into(), steps.into()])
    }

    /// A pointer or an address as a pointer of another type, with a known alignment or 0.
    fn cast(
        &mut self,
        source: impl Into<Source>,
        space: AddressSpace,
        pointee: Type,
        alignment: u32,
    ) -> Value {
        deref(self, Deref::Cast(alignment), ValueType::Pointer { space, pointee }, &[source.into()])
    }

    /// A plain load.
    ///
    /// # Panics
    /// Unless `pointer` points to something that is one value.
    fn load(&mut self, pointer: Value) -> Value {
        let ty = self.globals().types().value_type(pointer_type(self, pointer).1);
        let ty = ty.expect("a pointer to a scalar, a vector, a pointer or a handle");
        self.intrinsic(Intrinsic::LOAD, ty, &[pointer.into()], &Attributes::new(Intrinsic::LOAD))
    }

    /// A plain store.
    fn store(&mut self, pointer: Value, value: impl Into<Source>) {
        self.intrinsic(
            Intrinsic::STORE,
            ValueType::Void,
            &[pointer.into(), value.into()],
            &Attributes::new(Intrinsic::STORE),
        );
    }
}

#[inline(always)]
fn arithmetic(builder: &mut (impl Build + ?Sized), op: AluOp, operands: &mut [Source]) -> Source {
    let (inputs, output) = (op.info().inputs(), op.info().output());
    assert!(operands.len() == inputs.len(), "the number of sources of {}", op.name());
    let shape = |index: usize| (inputs[index].bits(), inputs[index].lanes());
    let ty = infer(builder.body(), (output.bits(), output.lanes()), shape, operands);
    let has_floats = output.base() == BaseType::Float || inputs[0].base() == BaseType::Float;
    let flags = if has_floats { builder.flags() } else { builder.flags().without(Flags::EXACT) };
    builder.emit_shaped(flagged(Instruction::new(Operation::Alu(op), ty, operands), flags))
}

/// `instruction` with a builder's `flags`, but relaxed only if their type fits its operation.
#[inline(always)]
fn flagged(instruction: Instruction<'_>, mut flags: Flags) -> Instruction<'_> {
    if flags.intersects(Flags::RELAXATION) {
        flags = fitting_flags(instruction.operation, flags);
    }
    instruction.with_flags(flags)
}

/// Apart from [`flagged`], so that the instruction is not copied just after its flags are written, which stalls.
#[cold]
fn fitting_flags(operation: Operation, flags: Flags) -> Flags {
    let bare = Instruction::new(operation, ValueType::Void, &[]).with_flags(flags);
    bare.with_relaxation(bare.relaxation()).flags
}

#[inline]
fn pointer_type(builder: &(impl Build + ?Sized), pointer: Value) -> (AddressSpace, Type) {
    builder.body().ty(pointer).pointer().expect("a pointer")
}

#[inline(always)]
fn deref(builder: &mut (impl Build + ?Sized), step: Deref, ty: ValueType, operands: &[Source]) -> Value {
    let flags = builder.flags() & Flags::NON_UNIFORM;
    let instruction = Instruction::new(Operation::Deref(step), ty, operands).with_flags(flags);
    if operands.iter().all(|operand| operand.swizzle == Swizzle::WHOLE) {
        builder.emit_shaped(instruction).value
    } else {
        builder.instruction(instruction).value
    }
}
