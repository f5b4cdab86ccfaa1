//! Variables, loads, stores and copies.
//!
//! A small composite is loaded and stored leaf by leaf. A large one is copied, through a temporary
//! if need be, and a constant table is copied from a private variable, so that it stays data.

use nacre_ir::attribute::{
    ACCESS, ALIGNMENT, Attributes, SCOPE, SOURCE_ACCESS, SOURCE_ALIGNMENT, SOURCE_SCOPE, of_access,
};
use nacre_ir::{Access, Build, Flags, Intrinsic, Source, Type, TypeKind, Types, Value, ValueType};
use nacre_spirv::{MemoryAccess, Op, Scope};

use crate::context::{Context, Held, Pointer};
use crate::error::Result;
use crate::families;
use crate::index::{KnownId, Marks};
use crate::ty::{Sort, Ty};

/// A constant array of more leaves than this is stored by a copy.
const MOST_STORED_CONSTANTS: u32 = 8;

/// How memory is accessed: the attributes of a load or a store.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MemoryOperands {
    access: Access,
    alignment: u32,
    /// The scope that a write is made available to.
    available_to: u32,
    /// The scope whose writes are made visible to a read.
    visible_from: u32,
}

impl MemoryOperands {
    /// The same, for memory with these qualifiers.
    #[inline]
    pub(crate) fn with_marks(self, marks: Marks) -> Self {
        let access = self.access | marks.access();
        Self {
            access: if access.intersects(Access::ORDERED) {
                access.without(Access::READ_ONLY)
            } else {
                access
            },
            ..self
        }
    }

    /// The attributes of a load.
    #[inline]
    pub(crate) fn reading(self) -> [u32; 3] {
        of_access(self.access.without(Access::MAKE_AVAILABLE), self.alignment, Scope(self.visible_from))
    }

    /// The same for a store.
    #[inline]
    pub(crate) fn writing(self) -> [u32; 3] {
        of_access(
            self.access.without(Access::MAKE_VISIBLE | Access::READ_ONLY),
            self.alignment,
            Scope(self.available_to),
        )
    }

    /// Either of the two, for `intrinsic`, which has other attributes too.
    pub(crate) fn for_intrinsic(self, intrinsic: Intrinsic, writes: bool) -> Attributes {
        let [access, alignment, scope] = if writes { self.writing() } else { self.reading() };
        Attributes::new(intrinsic)
            .with(ACCESS, Access::from_attribute(access))
            .with(ALIGNMENT, alignment)
            .with(SCOPE, Scope(scope))
    }

    pub(crate) fn aligned(alignment: u32) -> Self {
        Self { alignment, ..Self::default() }
    }
}

/// Whether two types differ at most in the layout of a matrix or of its column.
fn is_laid_out_from(types: &Types, mut actual: Type, mut declared: Type) -> bool {
    while actual != declared {
        let alike = match (&types[actual], &types[declared]) {
            (one, other) if let Some((one, other)) = one.as_array().zip(other.as_array()) => {
                (one.1, one.2) == (other.1, other.2)
            }
            (TypeKind::Matrix { .. }, TypeKind::Matrix { .. })
            | (TypeKind::Vector { .. }, TypeKind::Vector { .. }) => true,
            _ => false,
        };
        match (types.element(actual), types.element(declared)) {
            (Some(one), Some(other)) if alike && types.part_count(actual) == types.part_count(declared) => {
                (actual, declared) = (one, other)
            }
            _ => return false,
        }
    }
    true
}

impl Context<'_> {
    /// The memory operands at the start of `words`, if there are any, and the words after them.
    #[inline]
    pub(crate) fn memory_operands<'w>(&mut self, words: &'w [u32]) -> Result<(MemoryOperands, &'w [u32])> {
        match words {
            [] => Ok((MemoryOperands::default(), words)),
            [mask, rest @ ..] => self.given_memory_operands(MemoryAccess(*mask), rest),
        }
    }

    fn given_memory_operands<'w>(
        &mut self,
        mask: MemoryAccess,
        mut rest: &'w [u32],
    ) -> Result<(MemoryOperands, &'w [u32])> {
        let mut operands = MemoryOperands::default();
        for bit in mask.iter() {
            let info = bit.info().ok_or_else(|| unsupported!("the unknown memory operand {bit}"))?;
            self.require(info.requirements(), format_args!("the memory operand {bit}"))?;
            let parameters = rest.split_off(..info.parameters().len());
            let parameters =
                parameters.ok_or_else(|| invalid!("the memory operand {bit} lacks its parameter"))?;
            match bit {
                MemoryAccess::Volatile => operands.access |= Access::VOLATILE,
                MemoryAccess::Nontemporal => operands.access |= Access::NONTEMPORAL,
                MemoryAccess::NonPrivatePointer => operands.access |= Access::NON_PRIVATE,
                MemoryAccess::Aligned => {
                    operands.alignment = parameters[0];
                    ensure!(
                        parameters[0].count_ones() <= 1,
                        "the alignment {} is no power of two",
                        parameters[0]
                    );
                }
                MemoryAccess::MakePointerAvailable | MemoryAccess::MakePointerVisible => {
                    let scope = self.index.word_constant(parameters[0])?;
                    ensure!(Scope(scope).info().is_some(), "there is no scope {scope}");
                    if bit == MemoryAccess::MakePointerVisible {
                        (operands.access, operands.visible_from) =
                            (operands.access | Access::MAKE_VISIBLE, scope);
                    } else {
                        (operands.access, operands.available_to) =
                            (operands.access | Access::MAKE_AVAILABLE, scope);
                    }
                }
                // The rest only say what does not alias.
                _ => {}
            }
        }
        Ok((operands, rest))
    }

    /// `pointer` as one to `pointee`: a typed one is checked, and an untyped one cast.
    #[inline]
    pub(crate) fn typed_pointer(&mut self, pointer: Pointer, pointee: Ty) -> Result<Value> {
        match pointer.pointee {
            Some(declared) if self.index.same_type(declared, pointee) => Ok(pointer.value),
            Some(declared) => Err(invalid!("the pointer points to {declared}, not to {pointee}")),
            None => self.view_as(pointer.value, pointee),
        }
    }

    /// An untyped pointer as one to `pointee`. It keeps a matrix layout that its chain gave it.
    pub(super) fn view_as(&mut self, pointer: Value, pointee: Ty) -> Result<Value> {
        let wanted = self.memory_type(pointee)?;
        Ok(match self.builder.ty(pointer).pointer() {
            Some((space, actual)) if !is_laid_out_from(self.builder.globals().types(), actual, wanted) => {
                self.cast_to(pointer, ValueType::Pointer { space, pointee: wanted })
            }
            _ => pointer,
        })
    }

    pub(super) fn local_variable(&mut self, id: u32) -> Result<Held> {
        let marks = self.index.definitions[id as usize].marks;
        let (content, initializer) = self.index.variable_content(id)?;
        let held = match content {
            // Some tools declare one for the result of a function that has none. It has no bytes to access.
            Some(content) if content.sort == Sort::Void => Held::Known(KnownId::UNDEF),
            Some(content) if marks & (Marks::TRACKED | Marks::ESCAPES) == Marks::TRACKED => {
                self.new_place_for(id, content)?
            }
            _ => {
                let variable = self.importer().new_variable(id)?;
                Held::Pointer(self.builder.variable(variable), Marks::empty())
            }
        };
        if let (Some(content), Some(initializer)) = (content, initializer) {
            let value = self.typed(initializer, content)?;
            match held {
                Held::Pointer(pointer, _) => {
                    self.write_memory(pointer, value, content, MemoryOperands::default())?
                }
                _ => self.put(held, value, content)?,
            }
        }
        Ok(held)
    }

    /// Checks that `id`, which is held in slots or is a matrix's element, points to `ty`.
    #[inline]
    fn check_pointee(&self, id: u32, pointer: Ty, ty: Ty) -> Result<()> {
        ensure!(
            self.index.pointee(pointer).is_some_and(|declared| self.index.same_type(declared, ty)),
            "%{id} does not point to {ty}"
        );
        Ok(())
    }

    #[inline]
    pub(super) fn load(&mut self, ty: Ty, words: &[u32]) -> Result<Held> {
        let (place, pointer_type) = self.operand(words[3])?;
        let operands = self.memory_operands(&words[4..])?.0;
        let is_stored_next = || {
            self.index.definitions[words[2] as usize].marks & (Marks::STORED_NEXT | Marks::ESCAPES)
                == Marks::STORED_NEXT
        };
        if !ty.is_number() && is_stored_next() {
            return self.load_to_store(words[3], place, pointer_type, ty, operands);
        }
        self.load_through(words[3], place, pointer_type, ty, operands)
    }

    /// Loads a value that is stored at once, and has no other use.
    fn load_to_store(
        &mut self,
        id: u32,
        place: Held,
        pointer_type: Ty,
        ty: Ty,
        operands: MemoryOperands,
    ) -> Result<Held> {
        if !matches!((place, ty.sort), (Held::Pointer(..), Sort::Array | Sort::Struct)) {
            return self.load_through(id, place, pointer_type, ty, operands);
        }
        self.importer().check_loadable(ty)?;
        let pointer = self.pointer_of(id, place, pointer_type)?;
        self.frame.unread = (operands, self.builder.flags() & Flags::NON_UNIFORM);
        Ok(Held::Unread(self.typed_pointer(pointer, ty)?, pointer.marks))
    }

    /// Takes up the load whose value is [`Held::Unread`], and gives its memory operands.
    fn resume_load(&mut self, marks: Marks) -> MemoryOperands {
        let (operands, flags) = self.frame.unread;
        self.add_flags(flags);
        operands.with_marks(marks)
    }

    #[inline]
    fn load_through(
        &mut self,
        id: u32,
        place: Held,
        pointer_type: Ty,
        ty: Ty,
        operands: MemoryOperands,
    ) -> Result<Held> {
        match place {
            Held::Slots { .. } => {
                self.check_pointee(id, pointer_type, ty).and_then(|()| self.take(place, ty))
            }
            Held::MatrixElement(start) => {
                self.check_pointee(id, pointer_type, ty)?;
                let (_, matrix, position) = self.load_matrix(start);
                let element = families::matrix_extract(self, matrix, position)?;
                self.hold(element, ty)
            }
            _ => {
                let pointer = self.pointer_of(id, place, pointer_type)?;
                let value = self.typed_pointer(pointer, ty)?;
                // A storage image's qualifiers are about its texels, not about its descriptor.
                let marks = if ty.sort == Sort::Handle { Marks::empty() } else { pointer.marks };
                self.read_memory(value, ty, operands.with_marks(marks))
            }
        }
    }

    /// The pointer to the matrix of a [`Held::MatrixElement`], the matrix, and the element's index.
    fn load_matrix(&mut self, start: u32) -> (Value, Source, Source) {
        let [Held::Pointer(pointer, _), Held::Leaf(position), ..] = self.tables.parts[start as usize..]
        else {
            unreachable!("an access chain stores a pointer and an index")
        };
        (pointer, self.builder.load(pointer).into(), position)
    }

    #[inline]
    pub(super) fn store(&mut self, words: &[u32]) -> Result<()> {
        let (place, pointer_type) = self.operand(words[1])?;
        let (mut held, mut ty) = self.operand(words[2])?;
        let operands = self.memory_operands(&words[3..])?.0;
        // Before legalization, a struct may be stored as another that has the same parts.
        if ty.is_composite()
            && self.index.before_legalization
            && pointer_type.sort == Sort::Pointer
            && let Some(stored) = self.index.pointee(pointer_type)
            && stored.id != ty.id
            && self.are_alike(ty, stored)?
        {
            if !matches!(held, Held::Unread(..)) {
                held = self.copy_logical(stored, words[2])?;
            }
            ty = stored;
        }
        self.store_through(words[1], place, pointer_type, held, ty, operands)
    }

    /// Stores a number through the typed pointer `id`.
    pub(crate) fn store_leaf(&mut self, id: u32, source: Source) -> Result<()> {
        let pointer = self.pointer(id)?;
        let ty = pointer.pointee.ok_or_else(|| unsupported!("an untyped pointer for a second result"))?;
        ensure!(
            ty.is_number() && ty.number() == self.builder.ty(source),
            "%{id} points to {ty}, which is not what is stored"
        );
        self.write_memory(
            pointer.value,
            Held::Leaf(source),
            ty,
            MemoryOperands::default().with_marks(pointer.marks),
        )
    }

    #[inline]
    fn store_through(
        &mut self,
        id: u32,
        place: Held,
        pointer_type: Ty,
        mut held: Held,
        ty: Ty,
        operands: MemoryOperands,
    ) -> Result<()> {
        match place {
            Held::Slots { .. } => {
                self.check_pointee(id, pointer_type, ty)?;
                if let Held::Unread(source, marks) = held {
                    let operands = self.resume_load(marks);
                    held = self.read_memory(source, ty, operands)?;
                }
                self.put(place, held, ty)
            }
            Held::MatrixElement(start) => {
                self.check_pointee(id, pointer_type, ty)?;
                let element = self.source_of(held, ty)?;
                let (pointer, matrix, position) = self.load_matrix(start);
                let matrix = families::matrix_insert(self, matrix, position, element)?;
                self.check_writable(pointer)?;
                self.builder.store(pointer, matrix);
                Ok(())
            }
            _ => {
                let pointer = self.pointer_of(id, place, pointer_type)?;
                let value = self.typed_pointer(pointer, ty)?;
                self.write_memory(value, held, ty, operands.with_marks(pointer.marks))
            }
        }
    }

    pub(super) fn copy_memory(&mut self, op: Op, words: &[u32]) -> Result<()> {
        let is_sized = op == Op::CopyMemorySized;
        let (target_operands, rest) = self.memory_operands(&words[3 + usize::from(is_sized)..])?;
        let source_operands = if rest.is_empty() { target_operands } else { self.memory_operands(rest)?.0 };
        if is_sized {
            let (target, source) = (self.pointer(words[1])?, self.pointer(words[2])?);
            let operands = [target.value.into(), source.value.into(), self.scalar_integer(words[3])?.source];
            let accesses =
                [target_operands.with_marks(target.marks), source_operands.with_marks(source.marks)];
            return self.emit_copy(Intrinsic::COPY_BYTES, &operands, accesses);
        }
        let ((target, target_type), (source, source_type)) =
            (self.operand(words[1])?, self.operand(words[2])?);
        let pointee = |ty: Ty| (ty.sort == Sort::Pointer).then(|| self.index.pointee(ty)).flatten();
        let ty = pointee(target_type)
            .or(pointee(source_type))
            .ok_or_else(|| invalid!("a copy needs a typed pointer"))?;
        let held = self.load_to_store(words[2], source, source_type, ty, source_operands)?;
        self.store_through(words[1], target, target_type, held, ty, target_operands)
    }

    #[inline]
    fn check_writable(&self, pointer: Value) -> Result<()> {
        match self.builder.ty(pointer).pointer() {
            Some((space, _)) if space.is_read_only() => Err(invalid!("the {space} space cannot be written")),
            _ => Ok(()),
        }
    }

    fn emit_copy(
        &mut self,
        intrinsic: Intrinsic,
        operands: &[Source],
        [target, source]: [MemoryOperands; 2],
    ) -> Result<()> {
        self.check_writable(operands[0].value)?;
        let attributes = target
            .for_intrinsic(intrinsic, true)
            .with(SOURCE_ACCESS, source.access.without(Access::MAKE_AVAILABLE))
            .with(SOURCE_ALIGNMENT, source.alignment)
            .with(SOURCE_SCOPE, Scope(source.visible_from));
        self.builder.intrinsic(intrinsic, ValueType::Void, operands, &attributes);
        Ok(())
    }

    /// Copies a whole `ty`. The qualifiers of any member hold for all, on a side that others can see.
    fn copy(
        &mut self,
        target: Value,
        source: Value,
        ty: Ty,
        mut accesses: [MemoryOperands; 2],
    ) -> Result<()> {
        self.importer().sized_type(ty)?;
        for (pointer, access) in [target, source].into_iter().zip(&mut accesses) {
            if self.builder.ty(pointer).pointer().is_some_and(|(space, _)| !space.is_private()) {
                *access = access.with_marks(self.index.facts(ty).marks);
            }
        }
        self.emit_copy(Intrinsic::COPY, &[target.into(), source.into()], accesses)
    }

    /// The pointer to part `position` of what `pointer` points to, and how that is accessed.
    fn part_access(
        &mut self,
        pointer: Value,
        position: u32,
        operands: MemoryOperands,
    ) -> (Value, MemoryOperands) {
        let mut operands = operands.with_marks(self.member_marks(pointer, position));
        if let (1.., Some((_, ty))) = (operands.alignment, self.builder.ty(pointer).pointer()) {
            let types = self.builder.globals().types();
            let offset = types.element_stride(ty).map(|stride| stride.wrapping_mul(position.into()));
            let offset = offset.or_else(|| types.member_offset(ty, position)).unwrap_or(1);
            operands.alignment = 1 << (u64::from(operands.alignment) | offset).trailing_zeros();
        }
        (self.builder.part(pointer, position), operands)
    }

    /// The type of the value that a pointer to a leaf points to.
    fn stored_type(&self, pointer: Value) -> Result<ValueType> {
        let pointee = self.builder.ty(pointer).pointer().map(|pointer| pointer.1);
        let stored = pointee.and_then(|ty| self.builder.globals().types().value_type(ty));
        stored.ok_or_else(|| invalid!("what the pointer points to cannot be loaded or stored"))
    }

    /// Reads the `ty` that `pointer` is known to point to.
    #[inline]
    pub(super) fn read_memory(&mut self, pointer: Value, ty: Ty, operands: MemoryOperands) -> Result<Held> {
        if ty.is_number() {
            return Ok(Held::Leaf(self.read_number(pointer, ty, operands).into()));
        }
        self.read_other(pointer, ty, operands)
    }

    /// Kept apart from the functions that recurse, whose frames have to be small even without optimization.
    #[inline]
    fn read_number(&mut self, pointer: Value, ty: Ty, operands: MemoryOperands) -> Value {
        self.builder.access(Intrinsic::LOAD, ty.number(), &[pointer.into()], operands.reading())
    }

    fn read_other(&mut self, pointer: Value, ty: Ty, operands: MemoryOperands) -> Result<Held> {
        self.importer().check_loadable(ty)?;
        if !ty.is_composite() {
            let stored = self.stored_type(pointer)?;
            let loaded =
                self.builder.intrinsic(Intrinsic::LOAD, stored, &[pointer.into()], &operands.reading());
            return self.hold(loaded.into(), ty);
        }
        if !self.index.is_small(ty) {
            let temporary = self.temporary_for(ty)?;
            self.copy(temporary, pointer, ty, [MemoryOperands::default(), operands])?;
            return Ok(Held::Memory(temporary));
        }
        self.gather(ty, |context, position, part_type| {
            let (part, operands) = context.part_access(pointer, position, operands);
            context.read_memory(part, part_type, operands)
        })
    }

    /// Writes a value where `pointer` is known to point to its type.
    #[inline]
    pub(super) fn write_memory(
        &mut self,
        pointer: Value,
        held: Held,
        ty: Ty,
        operands: MemoryOperands,
    ) -> Result<()> {
        if ty.is_composite() {
            return self.write_composite(pointer, held, ty, operands);
        }
        self.write_leaf(pointer, held, ty, operands)
    }

    #[inline]
    fn write_leaf(&mut self, pointer: Value, held: Held, ty: Ty, operands: MemoryOperands) -> Result<()> {
        self.check_writable(pointer)?;
        let mut source = self.source_of(held, ty)?;
        if !ty.is_number() {
            source = self.conform(source, self.stored_type(pointer)?)?;
        }
        let stored = [pointer.into(), self.builder.value(source).into()];
        self.builder.access(Intrinsic::STORE, ValueType::Void, &stored, operands.writing());
        Ok(())
    }

    fn write_composite(
        &mut self,
        pointer: Value,
        held: Held,
        ty: Ty,
        operands: MemoryOperands,
    ) -> Result<()> {
        let (plainly, facts) = (MemoryOperands::default(), self.index.facts(ty));
        let is_table = ty.sort == Sort::Array && facts.leaves > MOST_STORED_CONSTANTS && facts.is_plain;
        match held {
            Held::Unread(source, marks) => {
                let reading = self.resume_load(marks);
                self.copy(pointer, source, ty, [operands, reading])
            }
            Held::Memory(source) => self.copy(pointer, source, ty, [operands, plainly]),
            Held::Known(KnownId::UNDEF) if !self.index.is_small(ty) => self.check_writable(pointer),
            Held::Known(known) if is_table && known != KnownId::UNDEF || !self.index.is_small(ty) => {
                let table = self.importer().constant_variable(known, ty)?;
                let source = self.builder.variable(table);
                self.copy(pointer, source, ty, [operands, plainly])
            }
            _ => {
                self.spend(self.index.part_count(ty).into())?;
                (0..self.index.part_count(ty)).try_for_each(|position| {
                    let (part, part_type) = self.part(held, ty, position)?;
                    let (target, operands) = self.part_access(pointer, position, operands);
                    self.write_memory(target, part, part_type, operands)
                })
            }
        }
    }
}
