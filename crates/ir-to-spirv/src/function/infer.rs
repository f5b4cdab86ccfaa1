//! Chooses a type for each value whose operation leaves that open, as its author would have.
//!
//! Values that are only moved into each other (by phis, selects, vectors) form one set. Each
//! producer and consumer with a type of its own votes, and that makes the set floats or integers.
//! Then sets of integers that meet in an operation without a sign, such as an addition, are joined,
//! and the votes choose their signedness. Any choice is correct: a poor one costs a bitcast.

use nacre_ir::attribute::OPERATION;
use nacre_ir::{
    self as ir, AluOp, Body, FunctionData, Intrinsic, Operation, SideTable, Terminator, TextureOperand, Value,
};
use nacre_ir_opcodes::BaseType;

use super::instruction::{is_float_operand, texel_class};
use super::signature::Signatures;
use crate::module::{Carrier, CarrierKind, ModuleWriter};
use crate::number::Class;
use crate::selection::{is_bitcast, is_count, is_sign_neutral};

const CLASSES: [Class; 6] = [Class::Uint, Class::Int, Class::Float, Class::BFloat, Class::E4m3, Class::E5m2];

pub(super) struct Inferred {
    pub(super) values: SideTable<Value, Class>,
    pub(super) parameters: Vec<Class>,
    pub(super) result: Class,
}

#[derive(Clone, Copy, Default)]
struct Votes {
    exact: [u32; CLASSES.len()],
    /// For an integer of either signedness.
    integer: u32,
}

impl Votes {
    /// An integer is signed unless there is a reason, since some shading languages have no others.
    fn winner(self) -> Class {
        let [unsigned, signed, ..] = self.exact;
        let integer =
            (unsigned + signed + self.integer, if unsigned > signed { Class::Uint } else { Class::Int });
        let others = self.exact.into_iter().zip(CLASSES).skip(2);
        others.fold(integer, |best, other| if other.0 > best.0 { other } else { best }).1
    }
}

struct Sets<'a> {
    body: &'a Body,
    /// The value that stands for a set is its own parent, and has all its votes.
    parents: SideTable<Value, Value>,
    votes: SideTable<Value, Votes>,
    /// Pairs that should have one signedness, if both turn out to be integers.
    alike: Vec<(Value, Value)>,
}

impl Sets<'_> {
    fn root(&mut self, mut value: Value) -> Value {
        while self.parents[value] != value {
            self.parents[value] = self.parents[self.parents[value]];
            value = self.parents[value];
        }
        value
    }

    fn class(&mut self, value: Value) -> Class {
        let root = self.root(value);
        self.votes[root].winner()
    }

    /// Constants are declared in every type that they are wanted in, so they tie nothing together.
    fn is_constant(&self, value: Value) -> bool {
        matches!(self.body.operation(value), Operation::Constant | Operation::Undef)
    }

    fn join(&mut self, first: Value, second: Value) {
        let (first, second) = (self.root(first), self.root(second));
        if first != second && !self.is_constant(first) && !self.is_constant(second) {
            let (kept, joined) = (first.min(second), first.max(second));
            self.parents[joined] = kept;
            let (added, total) = (self.votes[joined], &mut self.votes[kept]);
            total.integer += added.integer;
            total.exact.iter_mut().zip(added.exact).for_each(|(total, count)| *total += count);
        }
    }

    fn vote(&mut self, value: Value, class: Class) {
        let (root, class) = (self.root(value), if class == Class::Single { Class::Float } else { class });
        match CLASSES.iter().position(|each| *each == class) {
            Some(position) => self.votes[root].exact[position] += 1,
            None => self.vote_integer(value),
        }
    }

    fn vote_integer(&mut self, value: Value) {
        let root = self.root(value);
        self.votes[root].integer += 1;
    }

    fn vote_carrier(&mut self, value: Value, carrier: Option<Carrier>) {
        if let Some(CarrierKind::Number(shape)) = carrier.map(|carrier| carrier.kind) {
            self.vote(value, shape.class);
        }
    }

    fn alu(&mut self, value: Value, op: AluOp) {
        let (operands, info) = (self.body.operands(value), op.info());
        let selects = matches!(op, AluOp::Bcsel | AluOp::B32csel);
        if selects || op.is_vec() || matches!(op, AluOp::Imov | AluOp::Fmov) {
            return operands[selects.into()..].iter().for_each(|source| self.join(value, source.value));
        }
        if is_bitcast(op) {
            return;
        }
        let (from, to) = (info.inputs()[0].base(), info.output().base());
        let truncates = info.is_conversion()
            && from != BaseType::Float
            && to != BaseType::Float
            && self.body.ty(value).bits() < self.body.ty(operands[0].value).bits();
        let is_neutral = is_sign_neutral(op) || truncates;
        let inputs = operands.iter().zip(info.inputs()).map(|(source, input)| (source.value, input.base()));
        let mut first = None;
        for (index, (each, base)) in
            inputs.enumerate().map(|(at, input)| (Some(at), input)).chain([(None, (value, to))])
        {
            let is_free = from == BaseType::Bool || index.is_some_and(|index| is_count(op, index));
            match base {
                _ if self.is_constant(each) || self.body.ty(each).bits() == 1 => {}
                BaseType::Float => self.vote(each, Class::Float),
                _ if is_free || base == BaseType::Bool => self.vote_integer(each),
                _ if is_neutral => {
                    self.vote_integer(each);
                    self.alike.push((*first.get_or_insert(each), each));
                }
                _ => self.vote(each, Class::of_base(base)),
            }
        }
    }

    fn intrinsic(&mut self, module: &ModuleWriter<'_>, value: Value, intrinsic: Intrinsic) {
        let (instruction, info) = (self.body.instruction(value), intrinsic.info());
        let first = instruction.operands.first().map(|source| self.body.ty(source.value));
        let pointee = first.and_then(|ty| module.scalar_shape(ty.pointer()?.1));
        let operands = instruction.operands.iter().zip(info.operands());
        let shapes = operands.map(|(source, (_, shape))| (source.value, *shape));
        for (each, shape) in shapes.chain([(value, info.result())]) {
            match (shape.class(), pointee) {
                (ir::Class::LikeResult, _) => self.join(value, each),
                (ir::Class::Any | ir::Class::Number, Some(stored)) => self.vote(each, stored.class),
                (ir::Class::Float, _) => self.vote(each, Class::Float),
                (ir::Class::Integer, _) => self.vote(each, Class::Uint),
                _ => {}
            }
        }
        // A reduction or a scan.
        match instruction.find_attribute(OPERATION).filter(|_| pointee.is_none()) {
            Some(operation) if is_sign_neutral(operation) => self.vote_integer(value),
            Some(operation) => self.vote(value, Class::of_base(operation.info().output().base())),
            None => {}
        }
    }

    fn instruction(&mut self, module: &ModuleWriter<'_>, signatures: &Signatures, value: Value) {
        let body = self.body;
        let operands = body.operands(value);
        match body.operation(value) {
            Operation::Alu(op) => self.alu(value, op),
            Operation::Symbolic(constant) => match module.ir.globals()[constant] {
                ir::ConstantData::Computed { op: AluOp::Bcsel, .. } => {}
                ir::ConstantData::Computed { op, .. } if is_sign_neutral(op) => self.vote_integer(value),
                _ => self.vote(value, module.symbolic_shape(constant, Class::Int).class),
            },
            Operation::Phi => operands.iter().for_each(|source| self.join(value, source.value)),
            Operation::Intrinsic(intrinsic) => self.intrinsic(module, value, intrinsic),
            Operation::Deref(_) => operands.iter().skip(1).for_each(|index| self.vote_integer(index.value)),
            Operation::Texture(texture) => {
                let texel = texel_class(module.ir.globals().types(), texture, body.ty(operands[0].value));
                self.vote(value, texel);
                for (role, source) in texture.operands().zip(operands) {
                    let class = if is_float_operand(texture, role) { Class::Float } else { Class::Int };
                    self.vote(source.value, if role == TextureOperand::Texel { texel } else { class });
                }
            }
            Operation::Call(callee) if module.ir.functions()[callee].native.is_some() => operands
                .iter()
                .map(|source| source.value)
                .chain([value])
                .for_each(|each| self.vote(each, Class::Float)),
            Operation::Call(callee) => {
                let Some(signature) = &signatures[callee] else { return };
                self.vote_carrier(value, signature.result);
                for (source, carrier) in operands.iter().zip(&signature.parameters) {
                    self.vote_carrier(source.value, Some(*carrier));
                }
            }
            _ => {}
        }
        if let Some(class) = relaxed_class(body, value) {
            self.vote(value, class);
        }
    }
}

/// The class that a value must have to keep its relaxed precision.
fn relaxed_class(body: &Body, value: Value) -> Option<Class> {
    let instruction = body.instruction(value);
    instruction.relaxation().filter(|_| instruction.ty.bits() == 32).map(Class::of_relaxation)
}

pub(super) fn infer(module: &ModuleWriter<'_>, signatures: &Signatures, function: &FunctionData) -> Inferred {
    let mut parameters = vec![Class::Uint; function.parameters.len()];
    let Some(body) = &function.body else {
        return Inferred { values: SideTable::new(), parameters, result: Class::Uint };
    };
    let all = || (0..body.value_bound()).map(Value::from_index);
    let parents = all().collect::<Vec<_>>().into();
    let mut sets = Sets { body, parents, votes: body.value_table(Votes::default()), alike: Vec::new() };
    body.values().for_each(|value| sets.instruction(module, signatures, value));
    let returns = body.blocks().filter(|block| body.terminator(*block) == Terminator::Return);
    let mut returned: Vec<Value> = returns.filter_map(|block| body.block_operand(block)).collect();
    returned.retain(|value| !sets.is_constant(*value));
    returned.iter().for_each(|value| sets.join(returned[0], *value));
    for (first, second) in std::mem::take(&mut sets.alike) {
        if sets.class(first).is_integer() && sets.class(second).is_integer() {
            sets.join(first, second);
        }
    }

    let mut values: SideTable<Value, Class> = all().map(|value| sets.class(value)).collect::<Vec<_>>().into();
    for value in body.values() {
        values[value] = relaxed_class(body, value).unwrap_or(values[value]);
        if let Operation::Parameter(index) = body.operation(value) {
            parameters[index as usize] = values[value];
        }
    }
    Inferred { result: returned.first().map_or(Class::Int, |value| values[*value]), values, parameters }
}
