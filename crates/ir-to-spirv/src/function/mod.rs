//! Writes one function: its signature, and its blocks in one walk in program order.

mod arithmetic;
pub(crate) mod callback;
mod control;
mod graph;
mod infer;
mod intrinsic;
mod matrix;
mod memory;
mod plan;
mod pointer;
mod subgroup;
mod texture;
mod value;

use hashbrown::HashMap;
use nacre_ir::{
    AddressSpace, AluOp, Body, Flags, Function, Hint, Location, Operation, Types, Value, ValueType, Variable,
};
use nacre_spirv::{Decoration, FunctionControl, Op, Writer};

use self::control::Frame;
use self::graph::Node;
use self::value::{Carrier, Held};
use crate::interface::asks_for_samples;
use crate::number::Class;
use crate::output::{Id, Output, Words};

/// What callers and entry points need to know of a function that has been written.
#[derive(Clone)]
pub(crate) struct Signature {
    pub(crate) id: Id,
    parameters: Vec<Carrier>,
    result: Option<Carrier>,
    pub(crate) globals: Vec<Variable>,
    pub(crate) callees: Vec<Function>,
}

struct Emitter<'a, 'm> {
    out: &'a mut Output<'m>,
    body: &'m Body,
    types: &'m Types,
    /// The class in which each value is best held.
    classes: Vec<Class>,
    /// Each value, and the node that defines it.
    values: Vec<(Held, usize)>,
    /// The pointers and handles that have been rebuilt in each node.
    rebuilt: HashMap<(usize, Value), Held>,
    /// The variables that take values across exits, and operands to phis.
    spills: HashMap<Value, (Id, Carrier)>,
    phi_variables: HashMap<Value, Id>,
    parameters: Vec<Held>,
    result: Option<Carrier>,
    locals: Writer,
    nodes: Vec<Node>,
    /// The nodes in the order that they are written in.
    order: Vec<usize>,
    frames: Vec<Frame>,
    /// Whether an exit has left the IR's graph, so that a definition may not dominate its uses.
    has_detours: bool,
    location: Option<Location>,
}

pub(crate) fn write(out: &mut Output<'_>, function: Function) {
    let data = &out.module.functions()[function];
    let mut inferred = infer::infer(out, data);
    let classes = std::iter::once(&mut inferred.result).chain(&mut inferred.parameters);
    for (class, demand) in classes.zip(out.demands.get(&function).into_iter().flatten()) {
        *class = demand.unwrap_or(*class);
    }
    let carriers = data.parameters.iter().map(|parameter| parameter.ty).zip(inferred.parameters);
    let parameters: Vec<Carrier> = carriers.map(|(ty, class)| out.carrier(ty, class)).collect();
    let result = (data.result != ValueType::Void).then(|| out.carrier(data.result, inferred.result));
    let result_type = out.result_type(result);
    let function_type: Words =
        [result_type].into_iter().chain(parameters.iter().map(|carrier| carrier.ty)).collect();
    let function_type = out.intern_type(Op::TypeFunction, &function_type);

    let id = out.fresh();
    out.name(&[id], data.name.as_deref());
    out.link(id, data.name.as_deref(), data.linkage);
    let control = match data.inline {
        Hint::Always => FunctionControl::Inline,
        Hint::Never => FunctionControl::DontInline,
        _ => FunctionControl::None,
    };
    let mut code = Writer::new();
    code.instruction(Op::Function, &[result_type, id, control.0, function_type]);
    let mut arguments = Vec::new();
    for (parameter, carrier) in data.parameters.iter().zip(&parameters) {
        let id = out.fresh();
        code.instruction(Op::FunctionParameter, &[carrier.ty, id]);
        out.name(&[id], parameter.name.as_deref());
        out.decorate_all(&[id], &parameter.decorations);
        let said =
            parameter.decorations.has(Decoration::Aliased) || parameter.decorations.has(Decoration::Restrict);
        if matches!(parameter.ty.pointer(), Some((AddressSpace::Physical, _))) && !said {
            out.decorate(&[id], Decoration::Aliased, &[]);
        }
        arguments.push(carrier.holding(id));
    }

    let mut signature = Signature { id, parameters, result, globals: Vec::new(), callees: Vec::new() };
    if let Some(body) = &data.body {
        let globals = out.module.globals();
        let variables = body.variables().map(|(variable, _)| variable);
        signature.globals =
            variables.filter(|variable| globals[*variable].space != AddressSpace::Function).collect();
        signature.callees = body.callees().collect();
        let mut emitter = Emitter {
            body,
            types: globals.types(),
            classes: inferred.values,
            values: vec![(Held::Rebuilt, 0); body.value_bound()],
            rebuilt: HashMap::new(),
            spills: HashMap::new(),
            phi_variables: HashMap::new(),
            parameters: arguments,
            result,
            locals: Writer::new(),
            nodes: Vec::new(),
            order: Vec::new(),
            frames: Vec::new(),
            has_detours: false,
            location: None,
            out,
        };
        emitter.start();
        emitter.read_sample_inputs(function);
        emitter.walk();
        emitter.finish(&mut code);
    }
    code.instruction(Op::FunctionEnd, &[]);
    let sections = &mut out.sections;
    if data.body.is_some() { &mut sections.functions } else { &mut sections.prototypes }.append(&mut code);
    out.signatures[function.index()] = Some(signature);
}

impl Emitter<'_, '_> {
    /// Drivers look for a load of the inputs that ask for per-sample shading, so unused ones get one.
    fn read_sample_inputs(&mut self, function: Function) {
        let (module, types) = (self.out.module, self.types);
        let globals = module.globals();
        if !self.out.asks_for_samples {
            return;
        }
        for entry in module.entry_points().iter().filter(|entry| entry.function == function) {
            for &variable in
                entry.interface.iter().filter(|variable| asks_for_samples(types, &globals[**variable]))
            {
                if self.body.variables().all(|(used, _)| used != variable) {
                    let ty = self.out.type_in(AddressSpace::Input, globals[variable].ty);
                    let pointer = self.out.global(variable).id;
                    self.out.op(Op::Load, ty, &[pointer]);
                }
            }
        }
    }

    fn instruction(&mut self, value: Value) {
        let instruction = self.body.instruction(value);
        // A conversion that is about to be stored with a rounding mode is written there.
        let stores_rounded =
            |next| self.store_rounding(next).is_some() && self.body.operand(next, 1) == value;
        let following = std::iter::successors(self.body.next(value), |next| self.body.next(*next));
        let is_rounding = matches!(instruction.operation, Operation::Alu(AluOp::F2f16Rtne | AluOp::F2f16Rtz));
        if self.is_rebuilt(value) || is_rounding && following.take(8).any(stores_rounded) {
            return;
        }
        self.mark_location(value);
        self.out.flags = instruction.flags;
        let (first_id, applied) = (self.out.bound, self.out.applied);
        let held = match instruction.operation {
            Operation::Alu(op) => self.alu(value, op),
            Operation::Deref(step) => Held::Pointer(self.address_arithmetic(value, step)),
            Operation::Intrinsic(intrinsic) => self.intrinsic(value, intrinsic),
            Operation::Texture(texture) => self.texture(value, texture),
            Operation::Call(callee) => self.call(value, callee),
            Operation::Callback(intrinsic, callee) => self.callback(value, intrinsic, callee),
            Operation::Extension(extension) => {
                let name = self.out.module.globals().registry()[extension].name();
                self.fail(value, format_args!("the driver's operation `{name}`"))
            }
            other => self.fail(value, format_args!("{other:?}")),
        };

        if let Some(id) = held.id().filter(|id| *id >= first_id && *id == self.out.last_result) {
            let is_float = matches!(held, Held::Number(number) if number.shape.class == Class::Float);
            if is_float && matches!(instruction.operation, Operation::Intrinsic(_)) {
                self.out.restrict(id, false);
            }
            // The steps of an expansion may need every bit, and so may the operands of its last one.
            let may_relax = instruction.ty.bits() == 32 && self.out.applied <= applied + 1;
            self.mark(
                id,
                if may_relax {
                    instruction.flags
                } else {
                    instruction.flags.without(Flags::RELAXED_PRECISION)
                },
            );
        }
        self.out.flags = Flags::NONE;
        self.values[value.index()] = (held, self.out.current);
    }

    fn mark(&mut self, id: Id, flags: Flags) {
        if flags.contains(Flags::RELAXED_PRECISION) {
            self.out.decorate(&[id], Decoration::RelaxedPrecision, &[]);
        }
        if flags.contains(Flags::NON_UNIFORM) && self.out.non_uniform.insert(id) {
            self.out.decorate(&[id], Decoration::NonUniform, &[]);
        }
    }

    fn mark_location(&mut self, value: Value) {
        let location = self.body.location(value);
        if std::mem::replace(&mut self.location, location) == location {
            return;
        }
        match location {
            Some(Location { file, line, column, .. }) => {
                let file = self.out.string(file);
                self.out.statement(Op::Line, &[file, line, column]);
            }
            None => self.out.statement(Op::NoLine, &[]),
        }
    }

    /// Records an error, and gives a placeholder for the value.
    fn fail(&mut self, value: Value, what: impl std::fmt::Display) -> Held {
        let id = self.out.unsupported(what);
        if self.body.ty(value) == ValueType::Void { Held::Nothing } else { self.carrier(value).holding(id) }
    }

    fn call(&mut self, value: Value, callee: Function) -> Held {
        let Some(signature) = &self.out.signatures[callee.index()] else {
            return self.fail(value, "recursion");
        };
        let (id, parameters, result) = (signature.id, signature.parameters.clone(), signature.result);
        let arguments = self.body.operands(value).iter().zip(parameters);
        let operands: Words = [id]
            .into_iter()
            .chain(arguments.map(|(source, carrier)| self.carry(source.value, carrier)))
            .collect();
        let ty = self.out.result_type(result);
        let id = self.out.op(Op::FunctionCall, ty, &operands);
        result.map_or(Held::Nothing, |carrier| carrier.holding(id))
    }
}
