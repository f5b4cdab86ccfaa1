//! Writes each type, constant and string when it is first needed, after its parts.

use super::Stream;
use crate::cache::format::{definition as tag, extent};
use crate::{
    Constant, ConstantData, Extent, Globals, Handle, Image, Length, SideTable, Text, Type, TypeKind, Variable,
};

const UNSEEN: u32 = u32::MAX;
const WAITING: u32 = u32::MAX - 1;

#[derive(Clone, Copy)]
enum Item {
    Type(Type),
    Constant(Constant),
}

/// The positions that things have in the file, and how many have one.
struct Positions<K>(SideTable<K, u32>, u32);

impl<K: Handle> Positions<K> {
    fn new(bound: usize) -> Self {
        Self(SideTable::filled(bound, UNSEEN), 0)
    }

    fn assign(&mut self, key: K) {
        self.0[key] = self.1;
        self.1 += 1;
    }
}

pub(super) struct Definitions<'a> {
    globals: &'a Globals,
    pub(super) out: Stream,
    types: Positions<Type>,
    constants: Positions<Constant>,
    texts: Positions<Text>,
    variables: Positions<Variable>,
    stack: Vec<(Item, bool)>,
}

impl<'a> Definitions<'a> {
    pub(super) fn new(globals: &'a Globals, out: Stream) -> Self {
        let (types, constants) =
            (Positions::new(globals.types().len()), Positions::new(globals.constants().len()));
        let (texts, mut variables) =
            (Positions::new(globals.texts().len()), Positions::new(globals.variable_bound()));
        globals.variables().for_each(|(variable, _)| variables.assign(variable));
        Self { globals, out, types, constants, texts, variables, stack: Vec::new() }
    }

    pub(super) fn variable(&self, variable: Variable) -> u32 {
        self.variables.0[variable]
    }

    pub(super) fn text(&mut self, text: Text) -> u32 {
        if self.texts.0[text] == UNSEEN {
            self.texts.assign(text);
            self.out.number(tag::STRING);
            self.out.string(&self.globals[text]);
        }
        self.texts.0[text]
    }

    pub(super) fn ty(&mut self, ty: Type) -> u32 {
        self.define(Item::Type(ty))
    }

    pub(super) fn constant(&mut self, constant: Constant) -> u32 {
        self.define(Item::Constant(constant))
    }

    fn position(&mut self, item: Item) -> &mut u32 {
        match item {
            Item::Type(ty) => &mut self.types.0[ty],
            Item::Constant(constant) => &mut self.constants.0[constant],
        }
    }

    fn define(&mut self, root: Item) -> u32 {
        self.stack.push((root, false));
        while let Some((item, parts_done)) = self.stack.pop() {
            match item {
                Item::Type(ty) if parts_done => self.write_type(ty),
                Item::Constant(constant) if parts_done => self.write_constant(constant),
                _ if *self.position(item) == UNSEEN => {
                    *self.position(item) = WAITING;
                    self.stack.push((item, true));
                    self.push_parts(item);
                }
                _ => {}
            }
        }
        *self.position(root)
    }

    fn push_parts(&mut self, item: Item) {
        let mut push = |part| self.stack.push((part, false));
        match item {
            Item::Type(ty) => {
                crate::text::syntax::for_each_part(&self.globals.types()[ty], |part, extent| {
                    push(Item::Type(part));
                    if let Extent::Symbolic(constant) = extent {
                        push(Item::Constant(constant));
                    }
                });
                self.globals.types()[ty].symbolic_lengths().for_each(|length| push(Item::Constant(length)));
            }
            Item::Constant(constant) => match &self.globals[constant] {
                ConstantData::Composite(parts)
                | ConstantData::Expression(_, parts)
                | ConstantData::Computed { operands: parts, .. } => {
                    parts.iter().rev().for_each(|&part| push(Item::Constant(part)));
                }
                ConstantData::DescriptorSize(ty) => push(Item::Type(*ty)),
                _ => {}
            },
        }
    }

    fn part(&mut self, ty: Type) {
        self.out.number(self.types.0[ty]);
    }

    fn extent(&mut self, extent: Extent) {
        match extent {
            Extent::Natural => self.out.number(extent::NATURAL),
            Extent::Bytes(bytes) => self.out.numbers([extent::BYTES, bytes.into()]),
            Extent::Symbolic(constant) => {
                self.out.numbers([extent::SYMBOLIC, self.constants.0[constant].into()])
            }
        }
    }

    fn write_type(&mut self, ty: Type) {
        self.types.assign(ty);
        let (out, position) = (&mut self.out, |part: Type| u64::from(self.types.0[part]));
        match self.globals.types()[ty] {
            TypeKind::Void => out.number(tag::VOID),
            TypeKind::Sampler => out.number(tag::SAMPLER),
            TypeKind::AccelerationStructure => out.number(tag::ACCELERATION_STRUCTURE),
            TypeKind::RayQuery => out.number(tag::RAY_QUERY),
            TypeKind::HitObject => out.number(tag::HIT_OBJECT),
            TypeKind::NamedBarrier => out.number(tag::NAMED_BARRIER),
            TypeKind::Event => out.number(tag::EVENT),
            TypeKind::SampledImage(image) => out.numbers([tag::SAMPLED_IMAGE, position(image)]),
            TypeKind::Scalar(scalar) => {
                out.number(tag::SCALAR);
                out.name(scalar.name());
            }
            TypeKind::Vector { element, lanes, stride } => {
                out.numbers([tag::VECTOR, position(element), lanes.into(), stride.into()]);
            }
            TypeKind::Matrix { column, columns, stride, row_major } => {
                out.numbers([tag::MATRIX, position(column), columns.into(), stride.into(), row_major.into()]);
            }
            TypeKind::Array { element, length, stride } => {
                out.numbers([tag::ARRAY, position(element)]);
                out.optional(length);
                self.extent(stride);
            }
            TypeKind::Struct(ref record) => {
                out.number(tag::STRUCT);
                out.optional_string(record.name.as_deref());
                out.decorations(&record.decorations);
                out.count(record.members.len());
                for member in &record.members {
                    self.out.optional_string(member.name.as_deref());
                    self.part(member.ty);
                    self.extent(member.offset);
                    self.out.decorations(&member.decorations);
                }
            }
            TypeKind::Pointer { space, pointee } => {
                out.number(tag::POINTER);
                out.name(space.name());
                self.part(pointee);
            }
            TypeKind::Image(Image {
                texel,
                dimension,
                depth,
                arrayed,
                multisampled,
                sampled,
                format,
                access,
            }) => {
                out.number(tag::IMAGE);
                out.name_unless(texel.is_none(), texel.map_or("", |scalar| scalar.name()));
                out.numbers([dimension.0, arrayed.into(), multisampled.into(), format.0]);
                for optional in [depth.map(u32::from), sampled.map(u32::from), access.map(|access| access.0)]
                {
                    out.optional(optional);
                }
            }
            TypeKind::CooperativeMatrix { element, scope, rows, columns, usage } => {
                out.number(tag::COOPERATIVE_MATRIX);
                out.name(element.name());
                out.numbers([scope.0, rows, columns, usage.0]);
            }
            TypeKind::SymbolicArray { element, length, stride } => {
                out.numbers([tag::SYMBOLIC_ARRAY, position(element), self.constants.0[length].into()]);
                self.extent(stride);
            }
            TypeKind::SymbolicMatrix { element, shape } => {
                out.number(tag::SYMBOLIC_MATRIX);
                out.name(element.name());
                for length in shape {
                    self.extent(match length {
                        Length::Fixed(count) => Extent::Bytes(count),
                        Length::RunTime => Extent::Natural,
                        Length::Symbolic(constant) => Extent::Symbolic(constant),
                    });
                }
            }
            TypeKind::Buffer(space) => {
                out.number(tag::BUFFER);
                out.name(space.name());
            }
            TypeKind::Incomplete(ref name) => {
                out.number(tag::INCOMPLETE);
                out.string(name);
            }
        }
    }

    fn write_constant(&mut self, constant: Constant) {
        self.constants.assign(constant);
        let (out, position) = (&mut self.out, |&part: &Constant| self.constants.0[part]);
        match &self.globals[constant] {
            ConstantData::Zero => out.number(tag::ZERO),
            ConstantData::Undef => out.number(tag::UNDEF),
            ConstantData::Lanes(lanes) => {
                out.number(tag::LANES);
                out.list(lanes.iter().copied());
            }
            ConstantData::Composite(parts) => {
                out.number(tag::COMPOSITE);
                out.list(parts.iter().map(position));
            }
            ConstantData::Address { variable, offset } => {
                out.numbers([tag::ADDRESS, self.variables.0[*variable].into(), *offset]);
            }
            ConstantData::DescriptorSize(ty) => {
                out.number(tag::DESCRIPTOR_SIZE);
                self.part(*ty);
            }
            ConstantData::Open(open) => {
                out.numbers([tag::OPEN, open.id.into()]);
                out.optional_string(open.name.as_deref());
                out.name(open.scalar.name());
                out.number(open.default_bits);
            }
            ConstantData::Computed { op, bits, operands } => {
                out.number(tag::COMPUTED);
                out.name(op.name());
                out.number(*bits);
                out.list(operands.iter().map(position));
            }
            ConstantData::Expression(op, parts) => {
                out.number(tag::EXPRESSION);
                out.name(op.name());
                out.list(parts.iter().map(position));
            }
        }
    }
}
