//! Resolving a module's imports against a library, and copying functions between modules.

mod importer;
mod math;

use hashbrown::HashMap;

use crate::{Build, Builder, Function, Linkage, Module, Source, ValueType, Variable};

pub use self::importer::Importer;

/// Why a module and a library cannot be linked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// They have different addressing models.
    #[error("the module and the library have different addressing models")]
    Addressing,
    /// The import of this name has another type than the export.
    #[error("`{0}` is imported with another type than it is exported with")]
    Mismatch(String),
    /// The library uses this operation of a driver's, which the module's registry lacks.
    #[error("the library uses the operation `{0}`, which the module does not know")]
    UnknownOperation(String),
    /// The result breaks a rule of the IR, as when the two call each other in a cycle.
    #[error("the linked module is invalid: {0}")]
    Invalid(String),
}

/// Defines the imports of `module` that `library` exports, by copying them and all that they reach.
///
/// What the library itself imports is resolved against the exports of `module`. Any other import
/// stays one, for another library to define. After an error, `module` is as it was.
///
/// ```
/// use nacre_ir::link::link;
/// use nacre_ir::{Linkage, Module};
///
/// let mut module: Module = "nacre 1
///     import fn @twice(%x: 32) -> 32
///     export fn @four() -> 32 { %y = call @twice, 2; return %y }"
///     .parse()?;
/// let library = "nacre 1; export fn @twice(%x: 32) -> 32 { %y = iadd %x, %x; return %y }".parse()?;
/// link(&mut module, &library)?;
/// assert!(module.functions().iter().all(|(_, function)| function.linkage != Linkage::Import));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the two do not fit each other.
pub fn link(module: &mut Module, library: &Module) -> Result<(), LinkError> {
    transact(module, library, |importer, exports| {
        let is_import = |linkage| linkage == Linkage::Import;
        let variables = importer.module.globals().variables().filter(|(_, data)| is_import(data.linkage));
        let variables: Vec<_> = variables
            .filter_map(|(import, data)| Some((import, *exports.variables.get(data.name.as_deref()?)?)))
            .collect();
        for (import, export) in variables {
            importer.define_variable(import, export)?;
        }
        let functions = importer.module.functions().iter().filter(|(_, data)| is_import(data.linkage));
        let functions: Vec<_> = functions
            .filter_map(|(import, data)| Some((import, *exports.functions.get(data.name.as_deref()?)?)))
            .collect();
        for (import, export) in functions {
            let definition = importer.function(export)?;
            forward(importer.module, import, definition)?;
        }
        importer.finish()
    })
}

/// Replaces the `cl_*` operations of `module` with calls into `library`, such as libclc, wherever
/// that exports the OpenCL C function for scalars under its mangled name (`_Z3sinf`).
///
/// # Errors
/// If the two do not fit each other. Then `module` is as it was.
pub fn link_math(module: &mut Module, library: &Module) -> Result<(), LinkError> {
    transact(module, library, math::replace_operations)
}

/// Lets `work` change a copy of `module`, which takes its place if all goes well.
fn transact(
    module: &mut Module,
    library: &Module,
    work: impl FnOnce(&mut Importer<'_>, &Exports) -> Result<(), LinkError>,
) -> Result<(), LinkError> {
    let mut linked = module.clone();
    work(&mut Importer::new(&mut linked, library)?, &Exports::of(library))?;
    linked.validate().map_err(|error| LinkError::Invalid(error.to_string()))?;
    *module = linked;
    Ok(())
}

/// What a module offers, by name.
#[derive(Debug)]
struct Exports {
    functions: HashMap<Box<str>, Function>,
    variables: HashMap<Box<str>, Variable>,
}

impl Exports {
    fn of(module: &Module) -> Self {
        let name = |name: &Option<Box<str>>, linkage| {
            name.as_ref().filter(|_| matches!(linkage, Linkage::Export | Linkage::LinkOnce)).cloned()
        };
        let (functions, variables) = (module.functions().iter(), module.globals().variables());
        Self {
            functions: functions
                .filter_map(|(key, data)| Some((name(&data.name, data.linkage)?, key)))
                .collect(),
            variables: variables
                .filter_map(|(key, data)| Some((name(&data.name, data.linkage)?, key)))
                .collect(),
        }
    }
}

fn mismatch(name: Option<&str>) -> LinkError {
    LinkError::Mismatch(name.unwrap_or_default().to_owned())
}

/// Makes `import` call `definition`. Two modules need not describe a pointee alike, so pointers are cast.
fn forward(module: &mut Module, import: Function, definition: Function) -> Result<(), LinkError> {
    let (globals, functions) = module.parts_mut();
    let (declared, defined) = (&functions[import], &functions[definition]);
    let refusal = || mismatch(declared.name.as_deref());
    let adapt = |builder: &mut Builder<'_>, value, wanted: ValueType| match (builder.ty(value), wanted) {
        (actual, _) if actual == wanted => Ok(Source::from(value)),
        (ValueType::Pointer { space: actual, .. }, ValueType::Pointer { space, pointee })
            if actual == space =>
        {
            Ok(builder.cast(value, space, pointee, 0).into())
        }
        _ => Err(refusal()),
    };
    if declared.parameters.len() != defined.parameters.len() {
        return Err(refusal());
    }
    let mut builder = Builder::new(globals);
    let mut arguments = Vec::new();
    for (index, (given, wanted)) in (0..).zip(declared.parameters.iter().zip(&defined.parameters)) {
        let parameter = builder.parameter(index, given.ty);
        arguments.push(adapt(&mut builder, parameter, wanted.ty)?);
    }
    let result = builder.call(definition, defined.result, &arguments);
    let result = adapt(&mut builder, result, declared.result)?;
    if declared.result != ValueType::Void {
        builder.return_value(result);
    }
    functions[import].body = Some(builder.finish());
    functions[import].linkage = Linkage::Internal;
    Ok(())
}
