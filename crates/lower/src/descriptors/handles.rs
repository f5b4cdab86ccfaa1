//! The descriptors of images, samplers and acceleration structures.
//!
//! Beside each handle that comes from a variable, this builds the numbers for its image and its
//! sampler. They follow it through `combine`, `image_of`, selects and phis, and the texture instructions
//! and atomics then take them. An acceleration structure stays a handle, made by `scene_at`, and
//! any other use, such as a store, gets one again from `handle_of`.

use nacre_ir::attribute::{
    ACCESS, ARRAYED, Attributes, BINDLESS, BINDLESS_SAMPLER, DIMENSION, IMAGE_FORMAT, MEMORY, MULTISAMPLED,
    OPERATION, SCOPE, SEMANTICS, STORAGE,
};
use nacre_ir::spirv::MemorySemantics;
use nacre_ir::{
    AddressSpace, AluOp, Body, Build, Cursor, DescriptorPlace, Flags, Globals, Image, Instruction, Intrinsic,
    Module, Operation, PassError, SideTable, Source, Texture, TextureKind, TextureOperand as Role,
    TextureOptions, TypeKind, Value, ValueType, Variable,
};

use super::places::{Path, Places, describe, descriptor};
use crate::common::{sweep, unsupported};
use crate::memory::addresses::atomics::ATOMIC_ACCESS;

#[derive(Clone, Copy)]
struct Number {
    source: Source,
    is_bindless: bool,
}

/// What stands for a handle.
#[derive(Clone, Copy)]
struct Numbers {
    /// The image's and the sampler's.
    parts: [Option<Number>; 2],
    /// `NON_UNIFORM`, if the handle or anything that led to it has that mark.
    mark: Flags,
    /// One of the variables that it may come from, for errors.
    origin: Variable,
}

struct Lowerer<'a> {
    globals: &'a mut Globals,
    body: &'a mut Body,
    places: &'a Places,
    numbers: SideTable<Value, Option<Numbers>>,
    /// The instructions that have been replaced, and by what.
    replaced: Vec<(Value, Value)>,
}

/// The attributes that describe an image which a number names, as far as the instruction lists them.
fn described(attributes: Attributes, image: &Image, number: Number) -> Attributes {
    (attributes
        .with(DIMENSION, image.dimension)
        .with(ARRAYED, image.arrayed)
        .with(MULTISAMPLED, image.multisampled))
    .with_if_listed(STORAGE, image.sampled == Some(false))
    .with(IMAGE_FORMAT, image.format)
    .with(BINDLESS, number.is_bindless)
}

/// The options that say what an image's type said of its texels.
fn with_texel_kind(kind: TextureKind, options: TextureOptions, image: &Image) -> TextureOptions {
    use TextureKind::*;
    match image.texel.filter(|_| matches!(kind, Sample | Gather | Fetch | Read | Write | FragmentFetch)) {
        Some(texel) if texel.is_float() => options | TextureOptions::FLOAT_TEXEL,
        Some(texel) if texel.is_signed() && !options.contains(TextureOptions::ZERO_EXTEND) => {
            options | TextureOptions::SIGN_EXTEND
        }
        _ => options,
    }
}

/// Builds a handle like `old` from its numbers.
fn handle_of(cursor: &mut Cursor<'_>, old: Value, Numbers { parts, mark, .. }: Numbers) -> Value {
    let [image, sampler] = parts.map(|part| part.is_some_and(|it| it.is_bindless));
    let attributes =
        Attributes::new(Intrinsic::HANDLE_OF).with(BINDLESS, image).with(BINDLESS_SAMPLER, sampler);
    let operands: Vec<Source> = parts.into_iter().flatten().map(|part| part.source).collect();
    cursor.set_flags(mark);
    cursor.intrinsic(Intrinsic::HANDLE_OF, cursor.ty(old), &operands, &attributes)
}

impl Lowerer<'_> {
    fn refuse<T>(&self, origin: Variable, what: &str) -> Result<T, PassError> {
        unsupported(format!("a descriptor for {}, whose handle {what}", describe(self.globals, origin)))
    }

    fn get(&self, value: Value) -> Option<Numbers> {
        self.numbers.get(value).copied().flatten()
    }

    /// Builds the numbers for the handle that `path` leads to, before `user`.
    fn read(&mut self, path: &Path, user: Value) -> Result<Numbers, PassError> {
        let mut cursor = Cursor::before(self.globals, self.body, user);
        let (index, mut parts) = (self.places.index(&mut cursor, path), [None; 2]);
        for (request, place) in self.places.of(path.variable) {
            let (source, is_bindless) =
                (descriptor(&mut cursor, place, index)?, !matches!(place, DescriptorPlace::Table { .. }));
            parts[usize::from(request.is_sampler)] =
                Some(Number { source: cursor.value(source).into(), is_bindless });
        }
        Ok(Numbers { parts, mark: path.mark, origin: path.variable })
    }

    /// Whether `handle` has numbers of the same kinds as `like`, or is undefined.
    fn is_like(&self, handle: Value, like: Numbers) -> bool {
        let shape =
            |of: Numbers| of.parts.map(|part| part.map(|it| (self.body.ty(it.source.value), it.is_bindless)));
        self.get(handle)
            .map_or(self.body.operation(handle) == Operation::Undef, |own| shape(own) == shape(like))
    }

    /// The parts that `handle` brings to a phi or a select whose other operands are `like` this.
    fn matching(&mut self, handle: Value, like: Numbers) -> Result<[Option<Source>; 2], PassError> {
        if !self.is_like(handle, like) {
            return self
                .refuse(like.origin, "takes turns in a loop with one that has another kind of descriptor");
        }
        Ok(match self.get(handle) {
            Some(own) => own.parts.map(|part| Some(part?.source)),
            None => like.parts.map(|part| {
                Some(self.body.add_floating(Operation::Undef, self.body.ty(part?.source.value)).into())
            }),
        })
    }

    fn lower(&mut self, value: Value) -> Result<Option<Numbers>, PassError> {
        use Intrinsic as I;
        let (operation, ty, operands) =
            (self.body.operation(value), self.body.ty(value), self.body.operands(value).to_vec());
        let is_resource =
            |it: &&Source| matches!(self.body.ty(it.value).pointer(), Some((AddressSpace::Resource, _)));
        let path = operands
            .iter()
            .filter(is_resource)
            .find_map(|operand| self.places.path(self.body, operand.value));
        let handle = operands.iter().find_map(|operand| self.get(operand.value));
        let texel = operands
            .iter()
            .map(|it| it.value)
            .find(|&it| self.body.operation(it) == Operation::Intrinsic(I::TEXEL_POINTER));
        if let Some(texel) = texel
            && let Some(path) = self.places.path(self.body, self.body.operand(texel, 0))
        {
            return self.atomic(value, texel, &path).map(|()| None);
        }
        let mut numbers = match (operation, path, handle) {
            (_, None, None) => return Ok(None),
            (
                Operation::Deref(_)
                | Operation::Intrinsic(I::TEXEL_POINTER | I::BUFFER_POINTER | I::DECLARE_RESOURCE),
                ..,
            ) => return Ok(None),
            (Operation::Intrinsic(I::LOAD), Some(path), _) => {
                // A heap may also hold plain data.
                let ValueType::Opaque(opaque) = ty else { return Ok(None) };
                let numbers = self.read(&path, value)?;
                if let (TypeKind::AccelerationStructure, Some(address)) =
                    (&self.globals.types()[opaque], numbers.parts[0])
                {
                    let scene = Cursor::before(self.globals, self.body, value).intrinsic(
                        I::SCENE_AT,
                        ty,
                        &[address.source],
                        &[],
                    );
                    self.replaced.push((value, scene));
                    return Ok(None);
                }
                numbers
            }
            (Operation::Intrinsic(I::IMAGE_OF), _, Some(both)) => {
                Numbers { parts: [both.parts[0], None], ..both }
            }
            (Operation::Intrinsic(I::COMBINE), ..)
                if let [Some(image), Some(sampler)] = [0, 1].map(|at| self.get(operands[at].value)) =>
            {
                Numbers {
                    parts: [image.parts[0], sampler.parts[1]],
                    mark: image.mark | sampler.mark,
                    ..image
                }
            }
            (Operation::Intrinsic(I::SELECT), _, Some(mut like))
                if operands[1..].iter().all(|it| self.is_like(it.value, like)) =>
            {
                let (then, otherwise) =
                    (self.matching(operands[1].value, like)?, self.matching(operands[2].value, like)?);
                like.mark = operands.iter().fold(like.mark, |mark, it| {
                    mark | self.get(it.value).map_or(self.body.flags(it.value), |it| it.mark)
                });
                let mut cursor = Cursor::before(self.globals, self.body, value);
                let op = if cursor.ty(operands[0]).bits() == 1 { AluOp::Bcsel } else { AluOp::B32csel };
                for (part, (then, otherwise)) in like.parts.iter_mut().zip(then.into_iter().zip(otherwise)) {
                    if let (Some(part), Some(then), Some(otherwise)) = (part, then, otherwise) {
                        part.source = cursor.alu(op, &[operands[0], then, otherwise]);
                    }
                }
                like
            }
            // The operands of back edges come later, and so do those that stay handles.
            (Operation::Phi, None, Some(like)) => {
                let is_later = |operand: Value| self.body.block(operand) >= self.body.block(value);
                if !operands.iter().all(|it| is_later(it.value) || self.is_like(it.value, like)) {
                    return Ok(None);
                }
                self.add_phis(value, like)
            }
            (Operation::Texture(texture), ..) => return self.texture(value, texture).map(|()| None),
            (_, Some(path), _) => {
                return self.refuse(
                    path.variable,
                    "is reached through a pointer that is stored, selected or passed on",
                );
            }
            _ => {
                for (index, operand) in operands.iter().enumerate() {
                    if let Some(numbers) = self.get(operand.value) {
                        let handle = handle_of(
                            &mut Cursor::before(self.globals, self.body, value),
                            operand.value,
                            numbers,
                        );
                        self.body.set_operand(value, index, handle);
                    }
                }
                return Ok(None);
            }
        };
        numbers.mark = (numbers.mark | self.body.flags(value)) & Flags::NON_UNIFORM;
        Ok(Some(numbers))
    }

    fn add_phis(&mut self, phi: Value, mut like: Numbers) -> Numbers {
        let block = self.body.block(phi).expect("a phi is in a block");
        for part in like.parts.iter_mut().flatten() {
            part.source = self.body.add_phi(block, Some(phi), self.body.ty(part.source.value)).into();
        }
        // A mark on any operand counts, and those of the back edges are not known yet.
        like.mark |= self.body.possible_flags();
        like
    }

    fn texture(&mut self, value: Value, texture: Texture) -> Result<(), PassError> {
        let instruction = self.body.instruction(value);
        let image =
            self.globals.image_of(self.body, &instruction).expect("a texture instruction has an image");
        let (mut attributes, mut flags, mut operands) =
            (instruction.copy_attributes(), instruction.flags, Vec::new());
        let takes_sampler =
            matches!(texture.kind(), TextureKind::Sample | TextureKind::Gather | TextureKind::QueryLod);
        let mut options = texture.options();
        for (role, &operand) in texture.operands().zip(instruction.operands) {
            let Some(numbers) = self.get(operand.value) else {
                operands.push((role, operand));
                continue;
            };
            flags |= numbers.mark;
            if let Some(number) = numbers.parts[0] {
                (attributes, options) =
                    (described(attributes, &image, number), with_texel_kind(texture.kind(), options, &image));
                operands.push((Role::Image, number.source));
            }
            if let Some(number) = numbers.parts[1].filter(|_| takes_sampler) {
                attributes = attributes.with(BINDLESS_SAMPLER, number.is_bindless);
                operands.push((Role::Sampler, number.source));
            }
        }
        let (ty, mut cursor) = (instruction.ty, Cursor::before(self.globals, self.body, value));
        let new = cursor.texture_with(texture.kind(), options, ty, &operands, &attributes);
        self.body.set_flags(new, flags);
        self.replaced.push((value, new));
        Ok(())
    }

    fn atomic(&mut self, value: Value, texel: Value, path: &Path) -> Result<(), PassError> {
        use Intrinsic as I;
        let pointee = self
            .body
            .ty(self.body.operand(texel, 0))
            .pointer()
            .and_then(|(_, ty)| self.globals.types().image(ty).copied());
        let (Some(image), Some(number)) = (pointee, self.read(path, value)?.parts[0]) else {
            return self.refuse(path.variable, "is no image's");
        };
        let (atomic, place) = (self.body.instruction(value), &self.body.operands(texel)[1..]);
        let operands: Vec<Source> =
            [number.source].iter().chain(place).chain(&atomic.operands[1..]).copied().collect();
        let (own, flags) = (
            atomic.copy_attributes(),
            atomic.flags | (path.mark | self.body.flags(texel)) & Flags::NON_UNIFORM,
        );
        let like = |intrinsic| described(Attributes::new(intrinsic).like(&own), &image, number);
        let (intrinsic, attributes) = match atomic.operation {
            Operation::Intrinsic(I::ATOMIC) => (I::ATOMIC_IMAGE, like(I::ATOMIC_IMAGE)),
            Operation::Intrinsic(I::ATOMIC_STORE) => {
                (I::ATOMIC_IMAGE, like(I::ATOMIC_IMAGE).with(OPERATION, AluOp::Imov))
            }
            Operation::Intrinsic(I::ATOMIC_COMPARE_EXCHANGE) => {
                (I::COMPARE_EXCHANGE_IMAGE, like(I::COMPARE_EXCHANGE_IMAGE))
            }
            Operation::Intrinsic(I::ATOMIC_LOAD) => {
                let new = self.atomic_read(value, &image, number, &operands);
                self.body.set_flags(new, flags);
                self.replaced.push((value, new));
                return Ok(());
            }
            _ => {
                return self
                    .refuse(path.variable, "leads to a pointer to a texel that is selected or passed on");
            }
        };
        let instruction =
            Instruction::new(Operation::Intrinsic(intrinsic), self.body.ty(operands[3].value), &operands);
        let new = Cursor::before(self.globals, self.body, value)
            .instruction(instruction.with_attributes(&attributes).with_flags(flags));
        self.replaced.push((value, new.value));
        Ok(())
    }

    /// An atomic load stays a read, between the barriers that its semantics ask for.
    fn atomic_read(&mut self, value: Value, image: &Image, number: Number, operands: &[Source]) -> Value {
        let (ty, scope, semantics) =
            (self.body.ty(value), self.body.attribute(value, SCOPE), self.body.attribute(value, SEMANTICS).0);
        let ordering =
            MemorySemantics(semantics & !MemorySemantics::Volatile.0 | MemorySemantics::ImageMemory.0);
        let barrier =
            Attributes::new(Intrinsic::MEMORY_BARRIER).with(MEMORY, scope).with(SEMANTICS, ordering);
        let attributes =
            described(Attributes::texture(), image, number).with(ACCESS, ATOMIC_ACCESS).with(SCOPE, scope);
        let roles = [Role::Image, Role::Coordinate, Role::Sample]
            .into_iter()
            .take(2 + usize::from(image.multisampled));
        let operands: Vec<_> = roles.zip(operands.iter().copied()).collect();
        let mut cursor = Cursor::before(self.globals, self.body, value);
        let sequential = MemorySemantics::SequentiallyConsistent.0;
        if semantics & sequential != 0 {
            cursor.intrinsic(Intrinsic::MEMORY_BARRIER, ValueType::Void, &[], &barrier);
        }
        let options = with_texel_kind(TextureKind::Read, TextureOptions::NONE, image);
        let read = cursor.texture_with(TextureKind::Read, options, ty, &operands, &attributes);
        if semantics & (sequential | MemorySemantics::Acquire.0 | MemorySemantics::AcquireRelease.0) != 0 {
            cursor.intrinsic(Intrinsic::MEMORY_BARRIER, ValueType::Void, &[], &barrier);
        }
        read
    }

    fn run(mut self) -> Result<bool, PassError> {
        let values = crate::in_place::pick(self.body, |value| {
            !matches!(self.body.operation(value), Operation::Alu(_))
        });
        let is_handle_phi = |&it: &Value| {
            self.body.operation(it) == Operation::Phi && matches!(self.body.ty(it), ValueType::Opaque(_))
        };
        let phis: Vec<Value> = values.iter().copied().filter(is_handle_phi).collect();
        for value in values {
            self.numbers[value] = self.lower(value)?;
        }
        for block in self.body.blocks() {
            if let Some(returned) = self.body.block_operand(block)
                && let Some(numbers) = self.get(returned)
            {
                let handle =
                    handle_of(&mut Cursor::at_end(self.globals, self.body, block), returned, numbers);
                self.body.set_block_operand(block, Some(handle));
            }
        }
        for phi in phis {
            let operands = self.body.operands(phi).to_vec();
            let Some(own) = self.get(phi) else {
                for (edge, operand) in operands.iter().enumerate() {
                    if let Some((numbers, block)) = self.get(operand.value).zip(self.body.block(phi)) {
                        let from = self.body.predecessors(block)[edge];
                        let handle = handle_of(
                            &mut Cursor::at_end(self.globals, self.body, from),
                            operand.value,
                            numbers,
                        );
                        self.body.set_operand(phi, edge, handle);
                    }
                }
                continue;
            };
            let given = operands
                .iter()
                .map(|operand| self.matching(operand.value, own))
                .collect::<Result<Vec<_>, _>>()?;
            for (at, part) in own.parts.iter().enumerate() {
                if let Some(part) = part {
                    self.body.set_phi_sources(
                        part.source.value,
                        &given.iter().filter_map(|it| it[at]).collect::<Vec<_>>(),
                    );
                }
            }
            // Nothing else reads the old phi, so this lets it go even in a cycle.
            let nothing = self.body.add_floating(Operation::Undef, self.body.ty(phi));
            self.body.set_phi_sources(phi, &vec![nothing.into(); operands.len()]);
        }
        if self.replaced.is_empty() && self.numbers.values().all(Option::is_none) {
            return Ok(false);
        }
        let mut replacements = self.body.value_table(None);
        self.replaced.iter().for_each(|&(old, new)| replacements[old] = Some(new));
        self.body.replace_uses(|value| replacements[value]);
        self.replaced.iter().for_each(|&(old, _)| self.body.remove(old));
        sweep(self.globals, self.body);
        Ok(true)
    }
}

pub(super) fn lower(module: &mut Module, places: &Places) -> Result<bool, PassError> {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for body in functions.bodies_mut() {
        if body.variables().any(|(variable, _)| globals[variable].space == AddressSpace::Resource) {
            changed |=
                Lowerer { numbers: body.value_table(None), globals, body, places, replaced: Vec::new() }
                    .run()?;
        }
    }
    Ok(changed)
}
