//! Intrinsics that are given a function, whose types SPIR-V ties to the matrices'.

use hashbrown::HashMap;
use nacre_ir::{Body, Function, Intrinsic, Module, Operation, TypeKind, Value, ValueType};
use nacre_spirv::Op;

use super::Emitter;
use super::value::{CarrierKind, Held};
use crate::number::Class;
use crate::output::Words;

/// The classes that a function's result and then its parameters must have, where they are not free.
pub(crate) type Demands = Vec<Option<Class>>;

fn demands_of(module: &Module, body: &Body, value: Value, intrinsic: Intrinsic) -> Demands {
    let element = |value: Value| match body.ty(value) {
        ValueType::Opaque(ty) => match module.globals().types()[ty] {
            TypeKind::CooperativeMatrix { element, .. } => Some(Class::of(element)),
            _ => None,
        },
        _ => None,
    };
    let mut demands = vec![element(value)];
    match intrinsic {
        Intrinsic::MATRIX_MAP => demands.extend([Some(Class::Uint); 2]),
        _ => demands.push(element(value)),
    }
    demands.extend(body.operands(value).iter().map(|operand| element(operand.value)));
    demands
}

/// What is demanded of each function that a callback names.
pub(crate) fn demands(module: &Module) -> HashMap<Function, Demands> {
    let mut all = HashMap::new();
    for body in module.functions().bodies().filter(|body| body.callbacks().next().is_some()) {
        for value in body.values() {
            if let Operation::Callback(intrinsic, callee) = body.operation(value) {
                all.insert(callee, demands_of(module, body, value, intrinsic));
            }
        }
    }
    all
}

impl Emitter<'_, '_> {
    pub(super) fn callback(&mut self, value: Value, intrinsic: Intrinsic, callee: Function) -> Held {
        let Some(signature) = self.out.signatures[callee.index()].clone() else {
            return self.fail(value, "recursion");
        };
        let (body, demands) = (self.body, demands_of(self.out.module, self.body, value, intrinsic));
        let mut carriers = signature.result.iter().chain(&signature.parameters).zip(&demands);
        let fits = carriers.all(|(carrier, demand)| {
            demand.is_none_or(
                |class| matches!(carrier.kind, CarrierKind::Number(shape) if shape.class == class),
            )
        });
        if !fits {
            return self.fail(value, "one function for matrices of different elements");
        }
        let mut operands = Words::from_slice(&[self.handle(body.operand(value, 0))]);
        operands.extend(body.attributes(value).iter().copied().chain([signature.id]));
        // The first operand goes with the third parameter, or is the only one.
        for (index, source) in body.operands(value).iter().enumerate().skip(1) {
            operands.push(match demands[index + 3] {
                Some(_) => self.handle(source.value),
                None => self.carry(source.value, signature.parameters[index + 2]),
            });
        }
        let op = match intrinsic {
            Intrinsic::MATRIX_MAP => Op::CooperativeMatrixPerElementOpNV,
            _ => Op::CooperativeMatrixReduceNV,
        };
        self.with_operands(value, intrinsic, op, &operands)
    }
}
