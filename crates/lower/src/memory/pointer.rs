//! Pointers as numbers, and the conversions between their forms.

use nacre_ir::spirv::Decoration;
use nacre_ir::{
    AddressFormat, AddressSpace, Build, Intrinsic, PassError, Robustness, Scalar, SideTable, Source, Target,
    Type, TypeKind, Types, ValueType, Variable,
};

use super::layout::pool_of;
use super::lowered::{BY_DESCRIPTOR, BY_OFFSET, asked_space, robustness};
use super::sizes::Layouts;
use crate::common::{add_constant, add_scaled, aligned_after, lane_of, resize, unsupported};

/// The offset, and the descriptor, of a null pointer. Zero is a real place.
pub(super) const NULL: i64 = -1;
/// The greatest alignment that is kept track of.
pub(super) const MOST_ALIGNMENT: u32 = 256;

/// What the number that stands for a pointer means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// An offset into this variable.
    Offset(Variable),
    /// Two lanes: a descriptor and an offset.
    Buffer,
    /// An address of global memory.
    Global,
    /// An address that may also be that of shared or scratch memory.
    Generic,
}

/// A pointer that has become a number.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    /// The offset or the address.
    pub(super) position: Source,
    /// For [`Form::Buffer`] alone.
    pub(super) descriptor: Option<Source>,
    pub(super) form: Form,
    /// The offset or address is `residue` more than a multiple of `modulus`, a power of two.
    pub(super) modulus: u32,
    pub(super) residue: u64,
    pub(super) may_be_null: bool,
    /// Whether it leads into a packed struct, where nothing need have its natural alignment.
    pub(super) is_packed: bool,
    /// Whether any step that led to it was marked as non-uniform.
    pub(super) is_non_uniform: bool,
    /// The offset or address as a value and a constant whose sum does not wrap, where that is kept track of.
    pub(super) apart: Option<(Source, u32)>,
}

impl Pointer {
    /// What `number`, which is as [`number`](Self::number) gives it, stands for.
    pub(super) fn unknown(builder: &impl Build, number: Source, form: Form) -> Self {
        let (lane, is_buffer) = (|lane| lane_of(builder.body(), number, lane), form == Form::Buffer);
        let start = Self::start(lane(is_buffer.into()), form, 1);
        Self { descriptor: is_buffer.then(|| lane(0)), may_be_null: true, ..start }
    }

    pub(super) fn start(position: Source, form: Form, alignment: u32) -> Self {
        Self {
            position,
            descriptor: None,
            form,
            modulus: alignment,
            residue: 0,
            may_be_null: false,
            is_packed: false,
            is_non_uniform: false,
            apart: None,
        }
    }

    pub(super) fn start_of_buffer(builder: &mut impl Build, descriptor: Source) -> Self {
        let start = Self::start(builder.integer(32, 0).into(), Form::Buffer, MOST_ALIGNMENT);
        Self { descriptor: Some(descriptor), ..start }
    }

    pub(super) fn alignment(self) -> u32 {
        aligned_after(self.modulus, self.residue)
    }

    pub(super) fn descriptor(self) -> Source {
        self.descriptor.expect("a pointer into a buffer has one")
    }

    /// The pointer as one value.
    pub(super) fn number(self, builder: &mut impl Build) -> Source {
        self.descriptor.map_or(self.position, |descriptor| builder.vector(&[descriptor, self.position]))
    }

    /// The same place in a form that has no descriptor.
    pub(super) fn moved(self, position: Source, form: Form) -> Self {
        debug_assert!(form != Form::Buffer);
        Self { position, descriptor: None, form, apart: None, ..self }
    }

    /// The same pointer, whose constant steps from here on are kept apart from the others. A variable
    /// step must then not be negative, unless this is a 64-bit address.
    pub(super) fn keeping_apart(self) -> Self {
        Self { apart: self.apart.or(Some((self.position, 0))), ..self }
    }

    pub(super) fn plus(self, builder: &mut impl Build, bytes: i64) -> Self {
        if bytes == 0 {
            return self;
        }
        let apart = self
            .apart
            .and_then(|(rest, constant)| Some((rest, constant.checked_add(bytes.try_into().ok()?)?)));
        let position = match apart {
            Some((rest, constant)) => add_constant(builder, rest, constant.into()),
            None => add_constant(builder, self.position, bytes),
        };
        Self { residue: self.residue.wrapping_add(bytes as u64), position, apart, ..self }
    }

    pub(super) fn indexed(self, builder: &mut impl Build, index: Source, stride: u64) -> Self {
        if let Some(index) = builder.body().constant_signed(index) {
            return self.plus(builder, index.wrapping_mul(stride as i64));
        }
        let (start, constant) = self.apart.unwrap_or((self.position, 0));
        let rest = add_scaled(builder, start, index, stride);
        let position = add_constant(builder, rest, constant.into());
        let apart = self.apart.map(|_| (rest, constant));
        Self { modulus: aligned_after(self.modulus, stride), position, apart, ..self }
    }
}

/// What holds for all the pointers of a module.
pub(super) struct Memory<'a> {
    pub(super) target: &'a Target,
    pub(super) is_kernel: bool,
    /// Whether a pointer to shared memory comes from outside, and so may lie past the module's own.
    pub(super) has_shared_arguments: bool,
    pub(super) address_bits: u8,
    /// Whether a storage buffer may be larger than its 32-bit offsets can reach.
    pub(super) has_vast_buffers: bool,
    pub(super) is_plain: SideTable<Type, bool>,
    pub(super) layouts: Layouts,
    /// For each space, the variable that a pointer of unknown origin points into.
    pub(super) bases: Vec<(AddressSpace, Variable)>,
}

pub(crate) fn is_descriptor_array(types: &Types, space: AddressSpace, mut ty: Type) -> bool {
    let whole = ty;
    while let TypeKind::Array { element, .. } = types[ty] {
        ty = element;
    }
    let is_block = |record: &nacre_ir::Struct| {
        record.decorations.has(Decoration::Block) || record.decorations.has(Decoration::BufferBlock)
    };
    ty != whole
        && matches!(space, AddressSpace::Uniform | AddressSpace::Storage)
        && matches!(&types[ty], TypeKind::Struct(record) if is_block(record))
}

impl Memory<'_> {
    pub(super) fn format(&self, space: AddressSpace) -> AddressFormat {
        match self.target.address_format(space) {
            // Outside kernels, no pointer to constant data comes from elsewhere.
            AddressFormat::Global if space == AddressSpace::Constant && !self.is_kernel => {
                AddressFormat::Offset
            }
            format => format,
        }
    }

    /// Whether the constant steps of a pointer should be kept apart from the others: for a displacement,
    /// or so that neighbours share the arithmetic of a wide address.
    pub(super) fn keeps_apart(&self, space: AddressSpace, form: Form) -> bool {
        let row = match form {
            Form::Global | Form::Generic => return self.address_bits == 64,
            Form::Offset(_) => BY_OFFSET,
            Form::Buffer => BY_DESCRIPTOR,
        };
        // C, and a robust buffer, let an index be negative.
        self.target.most_displacement(asked_space(self.target, row, space)) > 0
            && !self.is_kernel
            && robustness(self.target, space) == Robustness::Unchecked
    }

    pub(super) fn base(&self, space: AddressSpace) -> Option<Variable> {
        let pool = pool_of(space).unwrap_or(space);
        self.bases.iter().find(|base| base.0 == pool).map(|base| base.1)
    }

    /// Whether a `points_into` that asks about `space` is left to the driver, which alone knows where
    /// shared memory ends once arguments point to more of it.
    pub(super) fn only_driver_knows(&self, space: AddressSpace) -> bool {
        self.has_shared_arguments && pool_of(space) != Some(AddressSpace::Private)
    }

    /// Refuses a step of up to `bytes` bytes, or of any length, if an offset might not hold it.
    pub(super) fn check_reach(&self, space: AddressSpace, bytes: Option<u64>) -> Result<(), PassError> {
        /// Well below 4 GiB, since steps add up.
        const SAFE_STEP: u64 = 1 << 28;
        if self.has_vast_buffers
            && space == AddressSpace::Storage
            && bytes.is_none_or(|bytes| bytes >= SAFE_STEP)
        {
            return unsupported(
                "Shader64BitIndexingEXT on a storage buffer, since the target's offsets have 32 bits",
            );
        }
        Ok(())
    }

    /// Whether the values of a type become numbers.
    pub(super) fn lowers(&self, types: &Types, ty: ValueType) -> bool {
        ty.pointer().is_some_and(|(space, pointee)| {
            self.format(space) != AddressFormat::Logical
                && self.is_plain.get(pointee).is_none_or(|&plain| plain)
                && !is_descriptor_array(types, space, pointee)
        })
    }

    /// The type of the number for a pointer that [`lowers`](Self::lowers); otherwise `ty` itself.
    pub(super) fn lowered_type(&self, types: &Types, ty: ValueType) -> ValueType {
        match ty.pointer().filter(|_| self.lowers(types, ty)) {
            Some((AddressSpace::Uniform | AddressSpace::Storage, _)) => ValueType::number(32, 2),
            Some((space, _)) if self.format(space) == AddressFormat::Offset => ValueType::WORD,
            Some(_) => ValueType::number(self.address_bits, 1),
            None => ty,
        }
    }

    /// The form of a pointer into `space` of which nothing more is known.
    pub(super) fn usual_form(&self, space: AddressSpace) -> Result<Form, PassError> {
        match (space, self.base(space)) {
            (AddressSpace::Uniform | AddressSpace::Storage, _) => Ok(Form::Buffer),
            (AddressSpace::Generic, _) => Ok(Form::Generic),
            _ if self.format(space) != AddressFormat::Offset => Ok(Form::Global),
            (_, Some(base)) => Ok(Form::Offset(base)),
            _ => unsupported(format!("a pointer that may lead into any of several {space} variables")),
        }
    }

    pub(super) fn address_of(&self, builder: &mut impl Build, pointer: Source) -> Source {
        builder
            .intrinsic(Intrinsic::ADDRESS_OF, ValueType::number(self.address_bits, 1), &[pointer], &[])
            .into()
    }

    pub(super) fn window(&self, builder: &mut impl Build, base: Variable) -> Source {
        let base = builder.variable(base);
        self.address_of(builder, base.into())
    }

    /// The same pointer in another form.
    pub(super) fn convert(
        &self,
        builder: &mut impl Build,
        pointer: Pointer,
        form: Form,
    ) -> Result<Pointer, PassError> {
        let keep_null = |builder: &mut _, converted: Source, (from, to): (i64, i64)| {
            if !pointer.may_be_null {
                return converted;
            }
            let from = Build::integer(builder, Build::ty(builder, pointer.position).bits(), from);
            let to = Build::integer(builder, Build::ty(builder, converted).bits(), to);
            let is_null = Build::ieq(builder, pointer.position, from);
            Build::bcsel(builder, is_null, to, converted)
        };
        let number = match (pointer.form, form) {
            (from, to) if from == to => return Ok(pointer),
            (Form::Global | Form::Generic, Form::Global | Form::Generic) => {
                return Ok(Pointer { form, ..pointer });
            }
            (Form::Offset(base), Form::Global | Form::Generic) => {
                let (start, offset) =
                    (self.window(builder, base), resize(builder, pointer.position, false, self.address_bits));
                let address = builder.iadd(start, offset);
                keep_null(builder, address, (NULL, 0))
            }
            (Form::Global | Form::Generic, Form::Offset(base)) => {
                let start = self.window(builder, base);
                let (start, address) =
                    (resize(builder, start, false, 32), resize(builder, pointer.position, false, 32));
                let offset = builder.isub(address, start);
                keep_null(builder, offset, (0, NULL))
            }
            (Form::Buffer, Form::Global | Form::Generic) => {
                let descriptor = [pointer.descriptor()];
                let start =
                    builder.intrinsic(Intrinsic::BUFFER_ADDRESS, ValueType::number(64, 1), &descriptor, &[]);
                let offset = resize(builder, pointer.position, false, 64);
                builder.iadd(start, offset)
            }
            _ => return unsupported("a pointer that is cast between unrelated address spaces"),
        };
        // Buffers and pools are promised to start this well aligned, at least.
        Ok(Pointer { modulus: pointer.modulus.min(16), ..pointer.moved(number, form) })
    }

    /// A deref of type `ty` again, for an instruction that has no lowered form.
    pub(super) fn to_deref(&self, builder: &mut impl Build, pointer: Pointer, ty: ValueType) -> Source {
        let (space, pointee) = ty.pointer().expect("a pointer");
        let byte = builder.globals_mut().types_mut().vector(Scalar::U8, 1);
        let start = match pointer.form {
            Form::Global | Form::Generic => return builder.cast(pointer.position, space, pointee, 0).into(),
            Form::Offset(base) => {
                let (own_space, base) = (builder.globals()[base].space, builder.variable(base));
                builder.cast(base, own_space, byte, 0)
            }
            Form::Buffer => {
                let descriptor = [pointer.descriptor()];
                builder.intrinsic(
                    Intrinsic::BUFFER_START,
                    ValueType::Pointer { space, pointee: byte },
                    &descriptor,
                    &[],
                )
            }
        };
        let place = builder.offset(start, pointer.position, 1);
        builder.cast(place, space, pointee, 0).into()
    }
}
