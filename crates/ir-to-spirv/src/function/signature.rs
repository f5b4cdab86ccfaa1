//! The types that functions take and give.

use hashbrown::HashMap;
use nacre_ir::{Body, Function, Intrinsic, Module, Operation, SideTable, Value, ValueType};

use crate::module::Carrier;
use crate::number::{Class, Id};

/// What callers need to know of a function that has been written.
#[derive(Clone)]
pub(super) struct Signature {
    pub(super) id: Id,
    pub(super) parameters: Vec<Carrier>,
    pub(super) result: Option<Carrier>,
}

/// Callees are written before their callers, so only one that calls itself lacks a signature.
pub(super) type Signatures = SideTable<Function, Option<Signature>>;

/// The classes that a function's result and then its parameters must have, where they are not free.
pub(super) type Demands = Vec<Option<Class>>;

/// SPIR-V ties the types of a function that a matrix operation calls to the matrices'.
pub(super) fn demands_of(module: &Module, body: &Body, value: Value, intrinsic: Intrinsic) -> Demands {
    let element = |value: Value| match body.ty(value) {
        ValueType::Opaque(ty) => module.globals().types().matrix_element(ty).map(Class::of),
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
pub(super) fn demands(module: &Module) -> HashMap<Function, Demands> {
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
