//! The function's writer: its signature, and its blocks in one walk in program order.
//!
//! `control` walks the blocks and has `instruction` write what is in them. Both reach the IR's
//! values through `values`, in the types that `infer` has chosen.

mod control;
mod debug;
mod infer;
mod instruction;
mod signature;
mod values;

use nacre_ir::{AddressSpace, Body, FunctionData, Hint, ValueType, Variable};
use nacre_spirv::{Decoration, FunctionControl, Op, Writer};

use self::infer::{Inferred, infer};
use self::signature::{Signature, Signatures};
use self::values::{Held, Values};
use crate::Error;
use crate::code::Code;
use crate::module::{Carrier, ModuleWriter};
use crate::number::Words;

/// Writes every function, callees first.
pub(crate) fn write_all(module: &mut ModuleWriter<'_>) -> Result<(), Error> {
    let ir = module.ir;
    let (demands, sample_inputs) = (signature::demands(ir), module.sample_inputs());
    let mut signatures: Signatures = ir.functions().table(None);
    for function in ir.call_order().into_iter().filter(|&function| ir.functions()[function].native.is_none())
    {
        let data = &ir.functions()[function];
        let mut inferred = infer(module, &signatures, data);
        let classes = std::iter::once(&mut inferred.result).chain(&mut inferred.parameters);
        for (class, demand) in classes.zip(demands.get(&function).into_iter().flatten()) {
            *class = demand.unwrap_or(*class);
        }
        let mut words = Writer::new();
        let signature = declare(module, data, &inferred, &mut words);
        let arguments = parameters(module, data, &signature.parameters, &mut words);
        if let Some(body) = &data.body {
            let mut code = Code::new(module);
            if let Some(node) = data.debug {
                let operands = [code.module.debug_node(node), signature.id];
                debug::write(&mut code, nacre_spirv::ShaderDebugInfo::DebugFunctionDefinition, &operands);
            }
            read_unused(&mut code, body, sample_inputs.get(&function).map_or(&[], Vec::as_slice));
            let mut values = Values::new(code, body, data.float_mode, inferred.values, arguments);
            control::write(&mut values, &signatures, signature.result);
            values.code.finish(&mut words);
        }
        words.instruction(Op::FunctionEnd, &[]);
        module.add_function(function, signature.id, words);
        module.check()?;
        signatures[function] = Some(signature);
    }
    Ok(())
}

/// Writes the `OpFunction`.
fn declare(
    module: &mut ModuleWriter<'_>,
    data: &FunctionData,
    inferred: &Inferred,
    words: &mut Writer,
) -> Signature {
    let classes = data.parameters.iter().zip(&inferred.parameters);
    let parameters: Vec<Carrier> =
        classes.map(|(parameter, class)| module.carrier(parameter.ty, *class)).collect();
    let result = (data.result != ValueType::Void).then(|| module.carrier(data.result, inferred.result));
    let result_type = module.result_type(result);
    let types: Words = [result_type].into_iter().chain(parameters.iter().map(|carrier| carrier.ty)).collect();
    let function_type = module.intern_type(Op::TypeFunction, &types);

    let id = module.fresh();
    module.name(&[id], data.name.as_deref());
    module.link(id, data.name.as_deref(), data.linkage);
    let control = match data.inline {
        Hint::Always => FunctionControl::Inline,
        Hint::Never => FunctionControl::DontInline,
        _ => FunctionControl::None,
    };
    words.instruction(Op::Function, &[result_type, id, control.0, function_type]);
    Signature { id, parameters, result }
}

fn parameters(
    module: &mut ModuleWriter<'_>,
    data: &FunctionData,
    carriers: &[Carrier],
    words: &mut Writer,
) -> Vec<Held> {
    let mut arguments = Vec::new();
    for (parameter, &carrier) in data.parameters.iter().zip(carriers) {
        let id = module.fresh();
        words.instruction(Op::FunctionParameter, &[carrier.ty, id]);
        module.name(&[id], parameter.name.as_deref());
        module.decorate_all(&[id], &parameter.decorations);
        let said =
            [Decoration::Aliased, Decoration::Restrict].iter().any(|each| parameter.decorations.has(*each));
        if carrier.is_physical_pointer() && !said {
            module.decorate(&[id], Decoration::Aliased, &[]);
        }
        arguments.push(Held::of(carrier, id));
    }
    arguments
}

/// Drivers look for a load of the inputs that ask for per-sample shading, so unused ones get one.
fn read_unused(code: &mut Code<'_, '_>, body: &Body, inputs: &[Variable]) {
    for &variable in inputs.iter().filter(|input| body.variables().all(|(used, _)| used != **input)) {
        let ty = code.module.type_in(AddressSpace::Input, code.module.ir.globals()[variable].ty);
        let pointer = code.module.global(variable).id;
        code.op(Op::Load, ty, &[pointer]);
    }
}
