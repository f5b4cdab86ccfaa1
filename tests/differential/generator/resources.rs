//! Descriptors that are chosen at run time, and the images and buffers behind them.

use nacre::ir::spirv::{Dim, ImageFormat, MemorySemantics, Scope};
use nacre::ir::{
    Access, AddressSpace, AluOp, Build, ConstructKind, Flags, Image, Intrinsic, Scalar, Source, TextureKind,
    TextureOperand as Role, TextureOptions, TypeKind, Value, ValueType,
};

use super::{DESCRIPTORS, Generator, binding};

impl Generator<'_> {
    fn mark(&mut self, value: Value, is_marked: bool) -> Value {
        if is_marked {
            let flags = self.builder.body().flags(value) | Flags::NON_UNIFORM;
            self.builder.body_mut().set_flags(value, flags);
        }
        value
    }

    /// Reads through one of several descriptors, in any of the ways that make that valid.
    pub(super) fn read_resource(&mut self) -> Source {
        let is_uniform = self.choices.chance(25);
        let any = if is_uniform { self.uniform_word() } else { self.input_word() };
        let index = self.with_constant(AluOp::Umod, any, DESCRIPTORS.into());
        let access = self.choices.pick(&[Self::read_buffer, Self::read_texture]);
        let value = if is_uniform || !self.may_converge() || self.choices.chance(60) {
            access(self, index, !is_uniform)
        } else {
            // Each trip serves the invocations that want the same as the first.
            self.convergent = true;
            self.enter(ConstructKind::Loop, None, false);
            let level = self.open.len() - 1;
            let first = self.builder.intrinsic(
                Intrinsic::BROADCAST_FIRST,
                ValueType::WORD,
                &[index],
                &[Scope::Subgroup.0],
            );
            let is_served = self.alu(AluOp::Ieq, &[index, first.into()]);
            let early = self.choices.chance(50).then(|| access(self, first.into(), false));
            self.enter(ConstructKind::If, Some(is_served), false);
            let value = early.unwrap_or_else(|| access(self, first.into(), false));
            self.break_from(level);
            self.close();
            self.close();
            value
        };
        self.unrepeatable.push(value.value);
        self.remember(value)
    }

    fn read_buffer(&mut self, index: Source, is_marked: bool) -> Source {
        let space = self.choices.pick(&[AddressSpace::Uniform, AddressSpace::Storage]);
        let all = self.world.buffer_array(self.builder.globals_mut(), space);
        let (all, member) = (self.builder.variable(all), self.choices.below(2) as u32);
        let place = |this: &mut Self, index: Source, is_marked| {
            let buffer = this.builder.element(all, index);
            let buffer = this.mark(buffer, is_marked);
            this.builder.member(buffer, member)
        };
        let pointer = if space == AddressSpace::Storage && is_marked && self.choices.chance(40) {
            let [then, otherwise] = [0, 1].map(|index| {
                let index = self.constant(32, index);
                place(self, index, false)
            });
            let condition = self.with_constant(AluOp::Ieq, index, 0);
            let chosen = if self.choices.chance(50) {
                let (ty, operands) = (self.builder.ty(then), [condition, then.into(), otherwise.into()]);
                self.builder.intrinsic(Intrinsic::SELECT, ty, &operands, &[])
            } else {
                self.builder.open_if(condition);
                self.builder.close_with(then, otherwise)
            };
            self.mark(chosen, true)
        } else {
            place(self, index, is_marked)
        };
        self.builder.load(pointer).into()
    }

    fn word_below(&mut self, count: u32) -> Source {
        let index = self.index(count);
        self.resize(index, 32, false)
    }

    fn integers(&mut self, count: usize, span: usize) -> Source {
        let lanes: Vec<u64> =
            (0..count).map(|_| (self.choices.below(span) as u32).wrapping_sub(2).into()).collect();
        self.builder.constant(32, &lanes).into()
    }

    fn floats(&mut self, count: u8, is_steady: bool) -> Source {
        let lane = |_| match is_steady {
            true => self.steady_float(),
            false => {
                let word = self.known(ValueType::WORD);
                self.small_float(word)
            }
        };
        let lanes: Vec<Source> = (0..count).map(lane).collect();
        self.builder.vector(&lanes)
    }

    fn one_of(&mut self, numbers: &[f32]) -> Source {
        let number = self.choices.pick(numbers);
        self.constant(32, number.to_bits().into())
    }

    /// Coordinates are sixteenths and projectors powers of two, so that no lowering changes a
    /// rounding; and no level is half way between two.
    fn read_texture(&mut self, index: Source, is_marked: bool) -> Source {
        let shapes = [
            (Dim::Dim2D, false),
            (Dim::Dim2D, true),
            (Dim::Dim1D, false),
            (Dim::Dim3D, false),
            (Dim::Cube, false),
        ];
        let which = self.choices.weighted(&[(4, 0), (2, 1), (1, 2), (1, 3), (1, 4)]);
        let mut image = Image::new(Some(Scalar::F32), shapes[which].0);
        image.arrayed = shapes[which].1;
        let (is_cube, is_flat) = (image.dimension == Dim::Cube, image.dimension == Dim::Dim2D);
        let axes = if is_cube { 3 } else { image.dimension.0 as u8 + 1 };
        let plain = self.builder.globals_mut().types_mut().add(TypeKind::Image(image));
        let all = self.world.resource(
            self.builder.globals_mut(),
            binding::TEXTURES + which as u32,
            TypeKind::SampledImage(plain),
            DESCRIPTORS,
        );
        let all = self.builder.variable(all);
        let one = self.builder.element(all, index);
        let one = self.mark(one, is_marked);
        let mut handle = self.builder.load(one);

        let kind = self.choices.weighted(&[
            (8, TextureKind::Sample),
            (3 * usize::from(is_flat), TextureKind::Gather),
            (3 * usize::from(!is_cube), TextureKind::Fetch),
            (1, TextureKind::Size),
        ]);
        if matches!(kind, TextureKind::Fetch | TextureKind::Size) {
            handle =
                self.builder.intrinsic(Intrinsic::IMAGE_OF, ValueType::Opaque(plain), &[handle.into()], &[]);
        }
        let (mut operands, mut lanes, count) =
            (vec![(Role::Image, handle.into())], 4, axes + u8::from(image.arrayed));
        let moves = !is_cube && self.choices.chance(45);
        match kind {
            TextureKind::Size => {
                lanes = count - u8::from(is_cube);
                operands.push((Role::Lod, self.word_below(3)));
            }
            TextureKind::Fetch => {
                let mut place: Vec<Source> = (0..count).map(|_| self.word_below(2)).collect();
                if moves {
                    place[0] = self.with_constant(AluOp::Iadd, place[0], 2);
                    let offset = [(-2i32) as u32 as u64, 0, 0];
                    operands.push((Role::Offset, self.builder.constant(32, &offset[..axes.into()]).into()));
                }
                operands.extend([
                    (Role::Coordinate, self.builder.vector(&place)),
                    (Role::Lod, self.word_below(2)),
                ]);
            }
            _ => {
                // A quad needs one descriptor for that.
                let is_implicit = kind == TextureKind::Sample
                    && !is_marked
                    && self.may_take_derivatives()
                    && self.choices.chance(70);
                operands.push((Role::Coordinate, self.floats(count, is_implicit)));
                if is_flat && self.choices.chance(25) {
                    lanes = if kind == TextureKind::Gather { 4 } else { 1 };
                    operands.push((Role::Reference, self.floats(1, false)));
                } else if kind == TextureKind::Gather {
                    let component = self.choices.below(4) as u64;
                    operands.push((Role::Component, self.constant(32, component)));
                }
                if kind == TextureKind::Gather && self.choices.chance(30) {
                    operands.push((Role::Offsets, self.integers(8, 5)));
                } else if moves {
                    operands.push((Role::Offset, self.integers(axes.into(), 5)));
                }
                if kind == TextureKind::Sample {
                    if !is_cube && !image.arrayed && self.choices.chance(35) {
                        operands.push((Role::Projector, self.one_of(&[2.0, 0.5, -1.0])));
                    }
                    self.choose_level(&mut operands, axes, is_implicit, moves);
                }
            }
        }
        self.builder
            .texture(kind, TextureOptions::NONE, ValueType::number(32, lanes), &operands, [0; 2])
            .into()
    }

    fn choose_level(&mut self, operands: &mut Vec<(Role, Source)>, axes: u8, is_implicit: bool, moves: bool) {
        // With gradients, a lowered offset is right only for the first level.
        if !is_implicit && (moves || self.choices.chance(60)) {
            return operands.push((Role::Lod, self.one_of(&[0.0, 0.25, 1.0, 1.75, 5.0])));
        }
        if !is_implicit {
            operands.extend([Role::GradientX, Role::GradientY].map(|role| (role, self.floats(axes, false))));
        } else if self.choices.chance(50) {
            operands.push((Role::Bias, self.one_of(&[-1.0, -2.0, 1.0])));
        }
        if self.choices.chance(20) {
            operands.push((Role::MinLod, self.one_of(&[1.0, 2.0])));
        }
    }

    /// Reads, writes or updates the invocation's own column of a storage image.
    pub(super) fn storage_image(&mut self) -> Option<Source> {
        let mut image = Image::new(Some(Scalar::U32), Dim::Dim2D);
        let is_fetched = self.features.memory_model && self.choices.chance(30);
        let view = |this: &mut Self, image| {
            let variable = this.world.resource(
                this.builder.globals_mut(),
                binding::STORAGE_IMAGE,
                TypeKind::Image(image),
                1,
            );
            this.builder.variable(variable)
        };
        let sampled = image;
        (image.sampled, image.format) = (Some(false), ImageFormat::R32ui);
        let (pointer, row, zero) = (view(self, image), self.word_below(2), self.constant(32, 0));
        let coordinate = self.builder.vector(&[self.who.into(), row]);
        let order = if self.features.memory_model { Access::NON_PRIVATE } else { Access::NONE };
        let access = (order | self.maybe_volatile()).bits();
        let texture = |this: &mut Self, kind, pointer, more: Option<(Role, Source)>| {
            let mut operands =
                vec![(Role::Image, this.builder.load(pointer).into()), (Role::Coordinate, coordinate)];
            operands.extend(more);
            let ty = if kind == TextureKind::Write { ValueType::Void } else { ValueType::number(32, 4) };
            this.builder.texture(kind, TextureOptions::NONE, ty, &operands, [access, 0]).lane(0)
        };
        let value = self.known(ValueType::WORD);
        let result = match self.choices.below(5) {
            // A sampled view of the same memory sees the writes that barriers order before it.
            _ if is_fetched => {
                let pointer = view(self, sampled);
                self.memory_barrier(MemorySemantics::ImageMemory);
                let texel = texture(self, TextureKind::Fetch, pointer, Some((Role::Lod, zero)));
                self.memory_barrier(MemorySemantics::ImageMemory);
                texel
            }
            0 | 1 => {
                let texel = self.builder.vector(&[value; 4]);
                texture(self, TextureKind::Write, pointer, Some((Role::Texel, texel)));
                return None;
            }
            2 if self.features.atomics => {
                let word = self.builder.globals_mut().types_mut().vector(Scalar::U32, 1);
                let ty = ValueType::Pointer { space: AddressSpace::Image, pointee: word };
                let texel = self.builder.intrinsic(
                    Intrinsic::TEXEL_POINTER,
                    ty,
                    &[pointer.into(), coordinate, zero],
                    &[],
                );
                let attributes = [Scope::Device.0, 0, AluOp::Iadd as u32];
                self.builder
                    .intrinsic(Intrinsic::ATOMIC, ValueType::WORD, &[texel.into(), value], &attributes)
                    .into()
            }
            _ => texture(self, TextureKind::Read, pointer, None),
        };
        let result = self.builder.value(result);
        Some(self.remember(result))
    }
}
