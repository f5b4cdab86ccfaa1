//! Chooses float or integer types for the values whose operations leave that open.
//!
//! Values that are only moved into each other (by phis, selects, vectors) form one set. Each
//! producer and consumer with a type of its own votes, and the set takes the commonest class. Any
//! choice is correct: a poor one costs a bitcast.

use nacre_ir::{
    self as ir, AluOp, Body, FunctionData, Intrinsic, Operation, Terminator, TextureOperand, Value,
};
use nacre_ir_opcodes::BaseType;

use super::texture::{is_float_operand, texel_class};
use super::value::{Carrier, CarrierKind};
use crate::alu::is_bitcast;
use crate::number::Class;
use crate::output::Output;

const CLASSES: [Class; 6] = [Class::Uint, Class::Int, Class::Float, Class::BFloat, Class::E4m3, Class::E5m2];

pub(super) struct Inferred {
    pub(super) values: Vec<Class>,
    pub(super) parameters: Vec<Class>,
    pub(super) result: Class,
}

#[derive(Clone, Copy, Default)]
struct Votes {
    exact: [u32; CLASSES.len()],
    /// For an integer of either signedness.
    integer: u32,
}

struct Sets<'a> {
    body: &'a Body,
    parents: Vec<u32>,
    votes: Vec<Votes>,
}

impl Sets<'_> {
    fn root(&mut self, mut index: usize) -> usize {
        while self.parents[index] as usize != index {
            self.parents[index] = self.parents[self.parents[index] as usize];
            index = self.parents[index] as usize;
        }
        index
    }

    /// Constants are declared in every type that they are wanted in, so they tie nothing together.
    fn join(&mut self, first: usize, second: Value) {
        if !matches!(self.body.operation(second), Operation::Constant | Operation::Undef) {
            let (first, second) = (self.root(first), self.root(second.index()));
            self.parents[first.max(second)] = first.min(second) as u32;
        }
    }

    fn vote(&mut self, value: Value, class: Class) {
        let class = if class == Class::Single { Class::Float } else { class };
        match CLASSES.iter().position(|each| *each == class) {
            Some(position) => self.votes[value.index()].exact[position] += 1,
            None => self.votes[value.index()].integer += 1,
        }
    }

    fn vote_base(&mut self, value: Value, is_float: bool) {
        self.vote(value, if is_float { Class::Float } else { Class::Word });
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
            operands[selects.into()..].iter().for_each(|source| self.join(value.index(), source.value));
        } else if !is_bitcast(op) {
            self.vote_base(value, info.output().base() == BaseType::Float);
            for (source, input) in operands.iter().zip(info.inputs()) {
                self.vote_base(source.value, input.base() == BaseType::Float);
            }
        }
    }

    fn intrinsic(&mut self, out: &Output<'_>, value: Value, intrinsic: Intrinsic) {
        let (operands, info) = (self.body.operands(value), intrinsic.info());
        let first = operands.first().map(|source| self.body.ty(source.value));
        let pointee = first.and_then(|ty| out.scalar_shape(ty.pointer()?.1));
        let results = [(value, info.result())];
        let shapes = operands.iter().zip(info.operands()).map(|(source, (_, shape))| (source.value, *shape));
        for (each, shape) in shapes.chain(results) {
            match (shape.class(), pointee) {
                (ir::Class::LikeResult, _) => self.join(value.index(), each),
                (ir::Class::Any | ir::Class::Number, Some(stored)) => self.vote(each, stored.class),
                (ir::Class::Float | ir::Class::Integer, _) => {
                    self.vote_base(each, shape.class() == ir::Class::Float)
                }
                _ => {}
            }
        }
        if matches!(
            intrinsic,
            Intrinsic::REDUCE
                | Intrinsic::INCLUSIVE_SCAN
                | Intrinsic::EXCLUSIVE_SCAN
                | Intrinsic::COMBINE_PART
        ) {
            let operation = AluOp::ALL[self.body.attributes(value)[1] as usize];
            self.vote_base(value, operation.info().output().base() == BaseType::Float);
        }
    }

    fn instruction(&mut self, out: &Output<'_>, value: Value) {
        let body = self.body;
        let operands = body.operands(value);
        match body.operation(value) {
            Operation::Alu(op) => self.alu(value, op),
            Operation::Phi => operands.iter().for_each(|source| self.join(value.index(), source.value)),
            Operation::Intrinsic(intrinsic) => self.intrinsic(out, value, intrinsic),
            Operation::Deref(_) => {
                operands.iter().skip(1).for_each(|index| self.vote_base(index.value, false))
            }
            Operation::Texture(texture) => {
                let texel = texel_class(out.module.globals().types(), texture, body.ty(operands[0].value));
                self.vote(value, texel);
                for (role, source) in texture.operands().zip(operands) {
                    match role {
                        TextureOperand::Texel => self.vote(source.value, texel),
                        _ => self.vote_base(source.value, is_float_operand(texture, role)),
                    }
                }
            }
            Operation::Call(callee) => {
                let Some(signature) = &out.signatures[callee.index()] else { return };
                self.vote_carrier(value, signature.result);
                for (source, carrier) in operands.iter().zip(&signature.parameters) {
                    self.vote_carrier(source.value, Some(*carrier));
                }
            }
            _ => {}
        }
    }
}

fn winner(votes: Votes) -> Class {
    let [unsigned, signed, ..] = votes.exact;
    let integer =
        (unsigned + signed + votes.integer, if signed > unsigned { Class::Int } else { Class::Uint });
    let others = votes.exact.into_iter().zip(CLASSES).skip(2);
    others.fold(integer, |best, other| if other.0 > best.0 { other } else { best }).1
}

pub(super) fn infer(out: &Output<'_>, function: &FunctionData) -> Inferred {
    let mut parameters = vec![Class::Uint; function.parameters.len()];
    let Some(body) = &function.body else {
        return Inferred { values: Vec::new(), parameters, result: Class::Uint };
    };
    // One more set than values, for the result.
    let result = body.value_bound();
    let mut sets =
        Sets { body, parents: (0..=result as u32).collect(), votes: vec![Votes::default(); result + 1] };
    body.values().for_each(|value| sets.instruction(out, value));
    for block in body.blocks().filter(|block| body.terminator(*block) == Terminator::Return) {
        body.block_operand(block).into_iter().for_each(|returned| sets.join(result, returned));
    }
    for index in 0..=result {
        let (root, own) = (sets.root(index), sets.votes[index]);
        if root != index {
            sets.votes[root].integer += own.integer;
            sets.votes[root].exact.iter_mut().zip(own.exact).for_each(|(total, count)| *total += count);
        }
    }
    let roots: Vec<usize> = (0..=result).map(|index| sets.root(index)).collect();
    let values: Vec<Class> = roots.into_iter().map(|root| winner(sets.votes[root])).collect();
    for value in body.values() {
        if let Operation::Parameter(index) = body.operation(value) {
            parameters[index as usize] = values[value.index()];
        }
    }
    Inferred { result: values[result], values, parameters }
}
