//! How IR values are held, and how they are reached from where they are used.

mod pointer;

use hashbrown::HashMap;
use nacre_ir::{
    AddressSpace, AluOp, Body, Flags, FloatMode, Operation, SideTable, Source, Types, Value, ValueType,
};
use nacre_ir_opcodes::BaseType;
use nacre_spirv::Op;
use smallvec::SmallVec;

use crate::alu::Alu;
use crate::code::{Code, FloatUse};
use crate::graph::Node;
use crate::module::{Carrier, CarrierKind, Pointer};
use crate::number::{Class, Content, Id, Number, Shape, common_class};
use crate::profile::Profile;

#[derive(Clone, Debug)]
pub(super) enum Held {
    Nothing,
    /// It is made where it is used: it floats, or is a pointer or a handle, which must not cross blocks.
    Rebuilt,
    Number(Number),
    /// More lanes than a SPIR-V vector has, one by one.
    Wide(Box<[Number]>),
    Pointer(Pointer),
    Opaque(Id),
    /// The 16 lanes that stand for a matrix.
    Matrix(Matrix),
    /// A column that has not been extracted.
    Column(Matrix, u8),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Matrix {
    pub(super) id: Id,
    pub(super) ty: Id,
    pub(super) column: Shape,
    pub(super) columns: u8,
}

impl Held {
    pub(super) fn of(carrier: Carrier, id: Id) -> Self {
        match carrier.kind {
            CarrierKind::Number(shape) => Self::Number(shape.holding(id)),
            CarrierKind::Pointer(ty) => Self::Pointer(Pointer { id, ty }),
            CarrierKind::Opaque => Self::Opaque(id),
        }
    }

    pub(super) fn id(&self) -> Option<Id> {
        match self {
            Self::Number(number) => number.id(),
            Self::Pointer(pointer) => Some(pointer.id),
            Self::Opaque(id) => Some(*id),
            _ => None,
        }
    }
}

pub(super) struct Values<'a, 'm> {
    pub(super) code: Code<'a, 'm>,
    pub(super) body: &'m Body,
    pub(super) types: &'m Types,
    pub(super) profile: &'m Profile,
    mode: FloatMode,
    /// The class in which each value is best held.
    classes: SideTable<Value, Class>,
    /// Each value, and the node that defines it.
    held: SideTable<Value, (Held, Node)>,
    /// What has been rebuilt or reloaded in each node.
    rebuilt: HashMap<(Node, Value), Held>,
    /// The variables that take values along detours.
    spills: HashMap<Value, (Id, Carrier)>,
    parameters: Vec<Held>,
}

impl<'a, 'm> Values<'a, 'm> {
    pub(super) fn new(
        code: Code<'a, 'm>,
        body: &'m Body,
        mode: FloatMode,
        classes: SideTable<Value, Class>,
        parameters: Vec<Held>,
    ) -> Self {
        Self {
            types: code.module.ir.globals().types(),
            profile: code.profile,
            code,
            body,
            mode,
            classes,
            held: body.value_table((Held::Rebuilt, Node::ENTRY)),
            rebuilt: HashMap::new(),
            spills: HashMap::new(),
            parameters,
        }
    }

    /// A writer of arithmetic under these restrictions.
    pub(super) fn alu_with(&mut self, flags: Flags) -> Alu<'_, 'a, 'm> {
        Alu::new(&mut self.code, flags, self.mode)
    }

    /// A writer of the integer arithmetic that brings a number into shape.
    pub(super) fn alu(&mut self) -> Alu<'_, 'a, 'm> {
        self.alu_with(Flags::NONE)
    }

    /// Gives a value to the current node, and to those that it dominates.
    pub(super) fn define(&mut self, value: Value, held: Held) {
        if let Some(id) = held.id() {
            self.inherit(id, self.body.flags(value), &[]);
        }
        self.held[value] = (held, self.code.graph.current());
    }

    /// Decorates the result of the one instruction that has just been written for `value`.
    pub(super) fn own(&mut self, value: Value, held: Held, usage: FloatUse) -> Held {
        let instruction = self.body.instruction(value);
        if let Held::Number(number @ Number { content: Content::Id(id), .. }) = held {
            if number.shape.class == Class::Float {
                self.code.restrict(id, instruction.flags, usage);
            }
            self.code.relax(number, instruction.relaxation());
        }
        held
    }

    /// Records an error, and gives a placeholder for the value.
    pub(super) fn fail(&mut self, value: Value, what: impl std::fmt::Display) -> Held {
        let id = self.code.module.unsupported(what);
        if self.body.ty(value) == ValueType::Void { Held::Nothing } else { Held::of(self.carrier(value), id) }
    }

    pub(super) fn class(&self, value: Value) -> Class {
        self.classes[value]
    }

    pub(super) fn carrier(&mut self, value: Value) -> Carrier {
        self.code.module.carrier(self.body.ty(value), self.class(value))
    }

    /// The shape of a number in a class.
    pub(super) fn shape(&self, value: Value, class: Class) -> Shape {
        let ty = self.body.ty(value);
        Shape::new(class, ty.bits(), ty.lanes())
    }

    /// The id that has just these lanes here, if there is one already.
    pub(super) fn existing(&mut self, source: Source) -> Option<Id> {
        let (held, home) = match self.body.operation(source.value) {
            Operation::Parameter(index) => (&self.parameters[index as usize], Node::ENTRY),
            _ => (&self.held[source.value].0, self.held[source.value].1),
        };
        let &Held::Number(number) = held else { return None };
        let lanes: SmallVec<[u8; 4]> = source.swizzle.iter().collect();
        let is_plain = number.shape == number.shape.physical() && self.code.graph.follows(home);
        self.code.known_swizzle(number, &lanes).filter(|_| is_plain)
    }

    /// The matrix or the column that a value is, if it is one that is at hand.
    pub(super) fn peek(&self, value: Value) -> Option<Held> {
        let (held, home) = &self.held[value];
        (matches!(held, Held::Matrix(_) | Held::Column(..)) && self.code.graph.sees(*home))
            .then(|| held.clone())
    }

    fn column(&mut self, matrix: Matrix, column: u8) -> Number {
        let ty = self.code.module.number_type(matrix.column);
        matrix.column.holding(self.code.shared(Op::CompositeExtract, ty, &[matrix.id, column.into()]))
    }

    /// Some of the 16 lanes that stand for a matrix. Those past its rows and columns are never used.
    fn matrix_lanes(&mut self, matrix: Matrix, lanes: &[u8]) -> Number {
        let mut parts = SmallVec::<[Number; 4]>::new();
        for run in lanes.chunk_by(|first, second| first / 4 == second / 4) {
            let column = self.column(matrix, (run[0] / 4).min(matrix.columns - 1));
            let rows: SmallVec<[u8; 4]> =
                run.iter().map(|lane| (lane % 4).min(matrix.column.lanes - 1)).collect();
            parts.push(self.code.swizzle(column, &rows));
        }
        self.code.construct(&parts, Class::Float)
    }

    /// A value, made available in the current node.
    pub(super) fn held(&mut self, value: Value) -> Held {
        let (held, home) = &self.held[value];
        let is_at_hand = self.code.graph.sees(*home);
        match *held {
            Held::Column(matrix, column) if is_at_hand => return Held::Number(self.column(matrix, column)),
            Held::Rebuilt => {}
            _ if is_at_hand => return held.clone(),
            _ => {}
        }
        let (is_rebuilt, key) = (matches!(held, Held::Rebuilt), (self.code.graph.current(), value));
        if self.body.operation(value).floats() {
            return self.floating(value);
        }
        if let Some(known) = self.rebuilt.get(&key) {
            return known.clone();
        }
        let held = if is_rebuilt { self.rebuild(value) } else { self.reload(value) };
        self.rebuilt.insert(key, held.clone());
        held
    }

    /// Passes a value through a variable, where a detour has made a path around its definition.
    fn reload(&mut self, value: Value) -> Held {
        let (held, home) = self.held[value].clone();
        if let Held::Matrix(matrix) = held {
            let variable =
                self.spill(home, Carrier { ty: matrix.ty, kind: CarrierKind::Opaque }, |_| matrix.id);
            return Held::Matrix(Matrix { id: self.code.op(Op::Load, matrix.ty, &[variable]), ..matrix });
        }
        if let Held::Wide(lanes) = &held {
            let lanes = lanes.iter().map(|lane| {
                let carrier = self.code.module.number_carrier(self.profile.movable(lane.shape));
                let variable = self.spill(home, carrier, |values| {
                    values.code.id_as(*lane, values.profile.movable(lane.shape).class)
                });
                self.profile.movable(lane.shape).holding(self.code.op(Op::Load, carrier.ty, &[variable]))
            });
            return Held::Wide(lanes.collect());
        }
        let (variable, carrier) = self.spills.get(&value).copied().unwrap_or_else(|| {
            let class = match held {
                Held::Number(number) => number.shape.class,
                Held::Column(..) => Class::Float,
                _ => Class::Uint,
            };
            let carrier = self.code.module.carrier(self.body.ty(value), class);
            (self.spill(home, carrier, |values| values.carry(value, carrier)), carrier)
        });
        self.spills.insert(value, (variable, carrier));
        let id = self.code.op(Op::Load, carrier.ty, &[variable]);
        Held::of(carrier, self.inherit(id, Flags::NONE, held.id().as_slice()))
    }

    fn spill(&mut self, home: Node, carrier: Carrier, make: impl FnOnce(&mut Self) -> Id) -> Id {
        let variable = self.code.temporary(carrier);
        let current = self.code.graph.revisit(home);
        let id = make(self);
        self.code.statement(Op::Store, &[variable, id]);
        self.code.graph.revisit(current);
        variable
    }

    fn floating(&mut self, value: Value) -> Held {
        let (operation, ty) = (self.body.operation(value), self.body.ty(value));
        match operation {
            Operation::Symbolic(constant) => {
                let shape = self.code.module.symbolic_shape(constant, self.class(value));
                Held::Number(shape.holding(self.code.module.scalar_constant(constant, shape)))
            }
            Operation::Parameter(index) => self.parameters[index as usize].clone(),
            Operation::Variable(variable) => {
                let data = &self.code.module.ir.globals()[variable];
                let pointer = if data.space == AddressSpace::Function {
                    let pointee = self.code.module.type_in(data.space, data.ty);
                    let pointer = self.code.local(pointee);
                    self.code.module.describe_variable(pointer.id, data);
                    pointer
                } else {
                    self.code.module.global(variable)
                };
                self.held[value] = (Held::Pointer(pointer), Node::ENTRY);
                Held::Pointer(pointer)
            }
            _ if ty.is_number() => {
                let lanes = self.body.constant(value);
                let part = |from: usize, count: u8| {
                    let lane =
                        |lanes: &[u64], at: usize| if at < count.into() { lanes[from + at] } else { 0 };
                    let content = lanes.map_or(Content::Undef, |all| {
                        Content::Constant(std::array::from_fn(|at| lane(all, at)))
                    });
                    Number { shape: Shape::new(Class::Uint, ty.bits(), count), content }
                };
                match ty.lanes() {
                    count @ ..=4 => Held::Number(part(0, count)),
                    count => Held::Wide((0..count.into()).map(|lane| part(lane, 1)).collect()),
                }
            }
            _ => {
                let carrier = self.carrier(value);
                let id = match operation {
                    Operation::Constant if carrier.is_physical_pointer() => self.null_address(carrier),
                    Operation::Constant => {
                        self.code.module.intern_constant(Op::ConstantNull, carrier.ty, &[])
                    }
                    _ => self.undefined(carrier),
                };
                Held::of(carrier, id)
            }
        }
    }

    /// Any value of a carrier's type. Not every driver takes an `OpUndef` as an address, even in
    /// code that never runs.
    pub(super) fn undefined(&mut self, carrier: Carrier) -> Id {
        if carrier.is_physical_pointer() {
            self.null_address(carrier)
        } else {
            self.code.module.undefined(carrier)
        }
    }

    /// There is no null constant of a physical pointer.
    fn null_address(&mut self, carrier: Carrier) -> Id {
        let (op, shape) = match self.profile.computes(Class::Uint, 64) {
            true => (Op::ConvertUToPtr, Shape::new(Class::Uint, 64, 1)),
            false => (Op::Bitcast, Shape::UINT.with_lanes(2)),
        };
        let zero = self.code.id(shape.constant(0));
        self.code.op(op, carrier.ty, &[zero])
    }

    /// The lanes of a scalar or a vector that is made of symbolic and other constants.
    pub(super) fn symbolic_lanes(&self, value: Value) -> Option<SmallVec<[Source; 8]>> {
        let body = self.body;
        let lanes: SmallVec<[Source; 8]> = match body.operation(value) {
            Operation::Symbolic(_) => [value.lane(0)].into_iter().collect(),
            Operation::Alu(op) if op.is_vec() => body.operands(value).into(),
            Operation::Alu(AluOp::Imov) => {
                (0..body.ty(value).lanes()).map(|lane| body.operands(value)[0].lane(lane)).collect()
            }
            _ => return None,
        };
        let is_constant = |lane: &Source| {
            matches!(body.operation(lane.value), Operation::Symbolic(_) | Operation::Constant)
        };
        lanes.iter().all(is_constant).then_some(lanes)
    }

    /// Some of those lanes as one constant of signed integers.
    pub(super) fn symbolic_integers(&mut self, lanes: &[Source]) -> Id {
        let (body, module) = (self.body, &mut *self.code.module);
        let shape = Shape::new(Class::Int, body.ty(lanes[0].value).bits(), 1);
        let ids: SmallVec<[Id; 4]> = lanes
            .iter()
            .map(|&lane| match body.operation(lane.value) {
                Operation::Symbolic(constant) => module.scalar_constant(constant, shape),
                _ => module.constant(shape, &[body.constant_splat(lane).unwrap_or(0)]),
            })
            .collect();
        if let [only] = ids[..] {
            return only;
        }
        let ty = module.number_type(shape.with_lanes(ids.len() as u8));
        module.composite(ty, &ids)
    }

    /// The lanes of a number that `lanes` lists, of which there are one to four.
    pub(super) fn lanes(&mut self, value: Value, lanes: &[u8]) -> Number {
        match self.held(value) {
            Held::Number(number) => self.code.swizzle(number, lanes),
            Held::Matrix(matrix) => self.matrix_lanes(matrix, lanes),
            Held::Wide(all) => {
                let parts: SmallVec<[Number; 4]> = lanes.iter().map(|lane| all[usize::from(*lane)]).collect();
                self.code.construct(&parts, common_class(&parts, Class::Uint))
            }
            _ => Shape::UINT
                .holding(self.code.module.unsupported("a pointer or a handle in place of a number")),
        }
    }

    pub(super) fn number(&mut self, source: impl Into<Source>) -> Number {
        let Source { value, swizzle } = self.body.explicit(source.into());
        if swizzle.count() > 4 {
            self.code.module.unsupported(format_args!("a vector of {} lanes", swizzle.count()));
        }
        self.lanes(value, &swizzle.iter().take(4).collect::<SmallVec<[u8; 4]>>())
    }

    pub(super) fn number_as(&mut self, value: Value, class: Class) -> Id {
        let number = self.number(value);
        self.code.id_as(number, class)
    }

    /// A number as integers of a size that SPIR-V can compute with. Signed ones keep their value.
    pub(super) fn integers(&mut self, value: Value) -> Number {
        let number = self.number(value);
        match number.splat() {
            Some(lane) if lane >> (number.shape.bits.min(32) - 1) == 0 => {
                Shape::UINT.with_lanes(number.shape.lanes).constant(lane)
            }
            _ if self.profile.lacks(BaseType::Int, number.shape.bits) => {
                self.alu().apply(AluOp::I2i32, &[number])
            }
            _ => number,
        }
    }

    /// The same for an index or a count, which may have either signedness.
    pub(super) fn integer(&mut self, value: Value, preferred: Class) -> Id {
        let number = self.integers(value);
        self.code.integer_id(number, preferred)
    }

    /// A boolean, which may have been lowered to 32 bits, as SPIR-V's.
    pub(super) fn truth(&mut self, value: Value) -> Id {
        let number = self.number(value);
        let truth =
            if number.shape.bits == 1 { number } else { self.alu().with_constant(AluOp::Ine, number, 0) };
        self.code.id(truth)
    }

    /// The id of a pointer or a handle.
    pub(super) fn handle(&mut self, value: Value) -> Id {
        self.held(value).id().unwrap_or(0)
    }

    /// The id of a value in a carrier's type.
    pub(super) fn carry(&mut self, value: Value, carrier: Carrier) -> Id {
        match carrier.kind {
            CarrierKind::Number(shape) => self.number_as(value, shape.class),
            CarrierKind::Pointer(ty) => {
                let pointer = self.pointer(value);
                self.retype(value, pointer, ty).id
            }
            CarrierKind::Opaque => self.handle(value),
        }
    }
}
