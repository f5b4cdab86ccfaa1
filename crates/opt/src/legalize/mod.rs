//! Makes valid for Vulkan what HLSL compilers leave to their optimizer.
//!
//! Most of it is done by then: calls are inlined, and variables that hold resources are promoted like
//! any other. What is left takes the [`STEPS`], in order, and [`check`] names what none could mend.

mod choices;
mod descriptors;
mod indices;
mod interpolation;

use nacre_ir::spirv::{Capability, Decoration, SourceLanguage};
use nacre_ir::{
    AddressSpace, Body, ConstructKind, Hint, Intrinsic, Module, Operation, PassContext, PassError,
    TextureKind, TextureOperand, Type, TypeKind, Types, Value, ValueType, Variable,
};

use crate::memory::chain_root;

/// Changes the module, and tells whether it has. The optimizer cleans up after it.
type Step = fn(&mut Module, &mut PassContext) -> Result<bool, PassError>;

pub(crate) const STEPS: [Step; 6] = [
    unroll_for_offsets,
    indices::spell_out,
    descriptors::split,
    descriptors::remove,
    interpolation::find_inputs,
    choices::spell_out,
];

/// Whether a type has a handle or a logical pointer in it. It looks at a bounded number of parts.
pub(crate) fn holds_resources(types: &Types, ty: Type) -> bool {
    fn search(types: &Types, ty: Type, budget: &mut u32) -> bool {
        let (ty, Some(left)) = (types.without_arrays(ty), budget.checked_sub(1)) else { return false };
        *budget = left;
        types.value_type(ty).is_some_and(|value| !types.may_have_phi(value))
            || types.members(ty).iter().any(|member| search(types, member.ty, budget))
    }
    search(types, ty, &mut 1024)
}

/// What the module's capabilities let it choose, or keep in a variable, while it runs.
#[derive(Clone, Copy)]
struct Freedom {
    handles: bool,
    storage: bool,
    workgroup: bool,
}

impl Freedom {
    fn of(module: &Module) -> Self {
        let has = |capability| module.header().capabilities.contains(&capability);
        let workgroup = has(Capability::VariablePointers);
        Self {
            handles: has(Capability::BindlessTextureNV),
            storage: workgroup || has(Capability::VariablePointersStorageBuffer),
            workgroup,
        }
    }

    fn allows(self, types: &Types, ty: ValueType) -> bool {
        types.may_have_phi(ty)
            || match ty {
                ValueType::Pointer { space: AddressSpace::Storage, pointee } => {
                    let block = &types[types.without_arrays(pointee)];
                    self.storage
                        && !matches!(block, TypeKind::Struct(it) if it.decorations.has(Decoration::BufferBlock))
                }
                ValueType::Pointer { space, .. } => space == AddressSpace::Workgroup && self.workgroup,
                _ => self.handles,
            }
    }

    /// Whether `value` chooses between resources where Vulkan cannot.
    fn forbids_choice(self, types: &Types, body: &Body, value: Value) -> bool {
        matches!(body.operation(value), Operation::Phi | Operation::Intrinsic(Intrinsic::SELECT))
            && !self.allows(types, body.ty(value))
    }

    /// The variables that hold resources where Vulkan cannot.
    fn forbidden_variables(self, module: &Module) -> impl Iterator<Item = Variable> {
        let types = module.globals().types();
        let is_allowed = move |ty| match types.value_type(types.without_arrays(ty)) {
            Some(value) => self.allows(types, value),
            None => self.handles || self.storage || !holds_resources(types, ty),
        };
        let private = module.globals().variables().filter(|(_, data)| data.space.is_private());
        private.filter(move |(_, data)| !is_allowed(data.ty)).map(|(variable, _)| variable)
    }
}

/// Whether a value is a constant once the module is specialized.
fn is_fixed(body: &Body, value: Value) -> bool {
    let is_constant = |value| matches!(body.operation(value), Operation::Constant | Operation::Symbolic(_));
    let gathers =
        matches!(body.operation(value), Operation::Alu(op) if op.is_vec() || op == nacre_ir::AluOp::Imov);
    is_constant(value) || gathers && body.operands(value).iter().all(|operand| is_constant(operand.value))
}

/// Whether `value` has an offset that should be a constant, and is none.
fn offset_varies(module: &Module, body: &Body, value: Value) -> bool {
    let Operation::Texture(texture) = body.operation(value) else { return false };
    let varies =
        |role| body.instruction(value).texture_operand(role).is_some_and(|offset| !is_fixed(body, offset));
    varies(TextureOperand::Offsets)
        || varies(TextureOperand::Offset)
            && !(texture.kind() == TextureKind::Gather && may_vary_offsets(module))
}

/// With this capability an offset may vary: in a gather, and elsewhere with a device feature.
fn may_vary_offsets(module: &Module) -> bool {
    let capabilities = &module.header().capabilities;
    capabilities.is_empty() || capabilities.contains(&Capability::ImageGatherExtended)
}

fn find(module: &Module, test: impl Fn(&Body, Value) -> bool) -> Option<(&Body, Value)> {
    module.functions().bodies().find_map(|body| Some((body, body.values().find(|&value| test(body, value))?)))
}

pub(crate) fn has_varying_offset(module: &Module) -> bool {
    find(module, |body, value| offset_varies(module, body, value)).is_some()
}

/// Whether there is anything to legalize.
pub(crate) fn is_wanted(module: &Module) -> bool {
    let (freedom, types) = (Freedom::of(module), module.globals().types());
    let is_illegal = |body: &Body, value| match body.operation(value) {
        Operation::Alu(_) | Operation::Deref(_) => false,
        _ => {
            freedom.forbids_choice(types, body, value)
                || offset_varies(module, body, value)
                || interpolation::is_of_copy(body, value)
        }
    };
    !types.is_physical()
        && (freedom.forbidden_variables(module).chain(descriptors::structs(module)).next().is_some()
            || find(module, is_illegal).is_some())
}

/// Asks for each loop to be unrolled in which an offset is computed.
fn unroll_for_offsets(module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
    let mut loops = Vec::new();
    for (function, body) in
        module.functions().iter().filter_map(|(function, data)| Some((function, data.body.as_ref()?)))
    {
        let users = body.values().filter(|&value| offset_varies(module, body, value));
        let offsets = users.flat_map(|user| {
            [TextureOperand::Offset, TextureOperand::Offsets]
                .map(|role| body.instruction(user).texture_operand(role))
        });
        let (mut pending, mut seen): (Vec<Value>, _) = (offsets.flatten().collect(), body.value_table(false));
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut seen[value], true) {
                continue;
            }
            pending.extend(body.operands(value).iter().map(|operand| operand.value));
            let repeated = body
                .block(value)
                .filter(|_| body.operation(value) == Operation::Phi)
                .and_then(|block| body.parent(block));
            loops
                .extend(repeated.filter(|&it| body.kind(it) == ConstructKind::Loop).map(|it| (function, it)));
        }
    }
    for &(function, repeated) in &loops {
        module.functions_mut()[function]
            .body
            .iter_mut()
            .for_each(|body| body.set_hint(repeated, Hint::Always));
    }
    Ok(!loops.is_empty())
}

/// The variable that a pointer or a handle comes from, for a message.
fn origin(module: &Module, body: &Body, mut value: Value) -> String {
    for _ in 0..body.value_bound() {
        value = chain_root(body, value).0;
        match (
            body.operation(value),
            body.operands(value).iter().find(|it| !body.ty(it.value).is_number() && it.value != value),
        ) {
            (Operation::Variable(variable), _) => return describe(module, variable),
            (_, Some(operand)) => value = operand.value,
            (_, None) => break,
        }
    }
    "an unknown variable".into()
}

fn describe(module: &Module, variable: Variable) -> String {
    let data = &module.globals()[variable];
    match (&data.name, data.decorations.binding()) {
        (Some(name), _) => format!("the variable {name:?}"),
        (None, Some((set, binding))) => format!("the variable at set {set}, binding {binding}"),
        (None, None) => format!("an unnamed {} variable", data.space),
    }
}

/// Refuses what is still illegal.
pub(crate) fn check(module: &Module, context: &PassContext) -> Result<(), PassError> {
    let is_hlsl = matches!(module.header().source, Some((SourceLanguage::HLSL, _)));
    let fixes_offsets = !may_vary_offsets(module) || context.constant_offsets.unwrap_or(is_hlsl);
    let (freedom, types) = (Freedom::of(module), module.globals().types());
    let cause = if let Some(variable) = freedom.forbidden_variables(module).next() {
        format!("{} holds a resource, and has to stay in memory", describe(module, variable))
    } else if let Some((body, value)) = find(module, interpolation::is_of_copy) {
        format!("{} is interpolated, but is no copy of an input", origin(module, body, value))
    } else if let Some((body, value)) = find(module, |body, value| freedom.forbids_choice(types, body, value))
    {
        format!("{} is one of too many resources that are chosen between", origin(module, body, value))
    } else if let Some((body, value)) =
        find(module, |body, value| fixes_offsets && offset_varies(module, body, value))
    {
        format!("an offset into {} is no constant", origin(module, body, value))
    } else {
        return Ok(());
    };
    Err(refusal(&cause))
}

fn refusal(cause: &str) -> PassError {
    PassError::Unsupported(format!("this cannot be legalized: {cause}"))
}
