//! The validator, which is the IR's specification.
//!
//! Passes, the interpreter and the back end may rely on everything that is checked here, and on
//! nothing else. The checks go from the ground up (types, constants, variables, signatures,
//! bodies, calls, entry points), and each relies only on those before it, so none can panic.

/// Fails with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::validate::fault(format_args!($($message)+)));
        }
    };
}

mod body;
mod debug;
mod globals;
mod intrinsic;
mod operation;
mod texture;

use std::fmt;

use hashbrown::HashSet;
use nacre_spirv::ExecutionMode;

use crate::{
    AddressSpace, Block, EntryPoint, Function, FunctionData, Globals, Linkage, Module, SideTable, Stage,
    Value, ValueType,
};

/// What is wrong, before it is known where.
type Fault = Box<str>;
type Check<T = ()> = Result<T, Fault>;

#[cold]
#[inline(never)]
fn fault(message: fmt::Arguments<'_>) -> Fault {
    message.to_string().into()
}

/// The first rule of the IR that a module breaks, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValidationError(Box<Details>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Details {
    message: Box<str>,
    /// The function, variable, type or entry point, in words.
    place: String,
    kind: &'static str,
    index: usize,
    function: Option<Function>,
    block: Option<Block>,
    instruction: Option<Value>,
    text: Option<String>,
}

impl ValidationError {
    #[cold]
    fn new(message: Fault, kind: &'static str, name: Option<&str>, index: usize) -> Self {
        let place = match name {
            Some(name) => format!("{kind} {name:?}"),
            None => format!("{kind} {index}"),
        };
        Self(Box::new(Details { message, place, kind, index, ..Details::default() }))
    }

    #[cold]
    fn in_function(message: Fault, function: Function, data: &FunctionData) -> Self {
        let mut error = Self::new(message, "function", data.name.as_deref(), function.index());
        error.0.function = Some(function);
        error
    }

    /// The kind of item at fault, as messages call it, and its index.
    pub(crate) fn item(&self) -> (&str, usize) {
        (self.0.kind, self.0.index)
    }

    /// What is wrong, without where.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The function at fault, unless the fault is in the globals or an entry point.
    pub fn function(&self) -> Option<Function> {
        self.0.function
    }

    /// The block of the instruction, or the block whose end is at fault.
    pub fn block(&self) -> Option<Block> {
        self.0.block
    }

    /// The instruction at fault.
    pub fn instruction(&self) -> Option<Value> {
        self.0.instruction
    }
}

impl fmt::Display for ValidationError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "invalid IR in {}", self.0.place)?;
        if let Some(block) = self.0.block {
            write!(formatter, ", block {}", block.index())?;
        }
        write!(formatter, ": {}", self.0.message)?;
        self.0.text.iter().try_for_each(|text| write!(formatter, "\n    {text}"))
    }
}

impl std::error::Error for ValidationError {}

impl Module {
    /// Checks every rule of the IR, in time that grows in step with the module.
    ///
    /// ```
    /// use nacre_ir::{Build, Builder, FunctionData, Module};
    ///
    /// let mut module = Module::default();
    /// let mut builder = Builder::new(module.globals_mut());
    /// let (narrow, wide) = (builder.integer(16, 1), builder.integer(32, 2));
    /// let sum = builder.iadd(narrow, wide);
    /// let mut function = FunctionData::default();
    /// function.body = Some(builder.finish());
    /// module.functions_mut().add(function);
    ///
    /// assert_eq!(module.validate().unwrap_err().instruction(), Some(sum.value));
    /// ```
    ///
    /// # Errors
    /// The first broken rule.
    pub fn validate(&self) -> Result<(), ValidationError> {
        globals::check(self.globals())?;
        for (function, data) in self.functions().iter() {
            signature(self.globals(), data)
                .map_err(|fault| ValidationError::in_function(fault, function, data))?;
        }
        let mut checker = body::Checker::new(self);
        for (function, data) in self.functions().iter() {
            checker.function(function, data)?;
        }
        debug::check(self)?;
        let calls = checker.into_calls();
        let called = self.check_call_graph(&calls)?;
        let mut names = HashSet::new();
        for (index, entry) in self.entry_points().iter().enumerate() {
            let unique = self.entry_points().len() == 1 || names.insert((&entry.name, entry.stage));
            self.check_entry_point(entry, unique, &called)
                .map_err(|fault| ValidationError::new(fault, "entry point", Some(&entry.name), index))?;
        }
        Ok(())
    }

    /// Refuses recursion, given each `(caller, callee)` in order of the callers. Says of each
    /// function whether it is called.
    fn check_call_graph(
        &self,
        calls: &[(Function, Function)],
    ) -> Result<SideTable<Function, bool>, ValidationError> {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            New,
            Open,
            Done,
        }

        if calls.is_empty() {
            return Ok(SideTable::new());
        }
        let bound = self.functions().bound();
        let (mut called, mut visits) =
            (SideTable::filled(bound, false), SideTable::filled(bound, Visit::New));
        let mut first_call = SideTable::filled(bound, calls.len());
        for (position, &(caller, callee)) in calls.iter().enumerate().rev() {
            first_call[caller] = position;
            called[callee] = true;
        }
        let mut stack = Vec::new();
        for &(root, _) in calls {
            if visits[root] == Visit::New {
                stack.push((root, first_call[root]));
            }
            while let Some((function, position)) = stack.pop() {
                let Some(&(_, callee)) = calls.get(position).filter(|call| call.0 == function) else {
                    visits[function] = Visit::Done;
                    continue;
                };
                visits[function] = Visit::Open;
                stack.push((function, position + 1));
                match visits[callee] {
                    Visit::New => stack.push((callee, first_call[callee])),
                    Visit::Open => {
                        let message = "it calls itself, directly or not".into();
                        return Err(ValidationError::in_function(message, callee, &self.functions()[callee]));
                    }
                    Visit::Done => {}
                }
            }
        }
        Ok(called)
    }

    fn check_entry_point(
        &self,
        entry: &EntryPoint,
        unique: bool,
        called: &SideTable<Function, bool>,
    ) -> Check {
        require!(unique, "another {} entry point has the same name", entry.stage);
        let function = self.functions().get(entry.function).ok_or("its function has been removed")?;
        require!(function.body.is_some(), "its function has no body");
        require!(function.result == ValueType::Void, "its function returns a value");
        require!(
            function.parameters.is_empty() || entry.stage == Stage::Kernel,
            "only a kernel has parameters"
        );
        require!(called.get(entry.function) != Some(&true), "its function is also called");
        for &variable in &entry.interface {
            let data = self.globals().variable(variable).ok_or("its interface has a removed variable")?;
            require!(data.space != AddressSpace::Function, "its interface has a function's variable");
        }
        if let Some(size) = entry.symbolic_size {
            let fits = |&constant| globals::is_scalar_of(self.globals(), constant, 32);
            require!(size.sizes.iter().all(fits), "its workgroup size is not three 32-bit constants");
            require!(entry.workgroup_size().is_none(), "it has two workgroup sizes");
        }
        for (mode, operands) in entry.modes.iter() {
            require!(mode != ExecutionMode::LocalSize || operands.len() == 3, "LocalSize needs three sizes");
            require!(mode != ExecutionMode::LocalSizeId, "LocalSizeId is held as LocalSize");
        }
        Ok(())
    }
}

fn signature(globals: &Globals, function: &FunctionData) -> Check {
    let imported = function.linkage == Linkage::Import;
    require!(!imported || function.body.is_none(), "an import has no body");
    require!(imported || function.body.is_some(), "only an import may lack a body");
    require!(function.linkage == Linkage::Internal || function.name.is_some(), "linking needs a name");
    for (index, parameter) in function.parameters.iter().enumerate() {
        require!(parameter.ty != ValueType::Void, "parameter {index} is void");
        globals::value_type(globals.types(), parameter.ty)?;
    }
    globals::value_type(globals.types(), function.result)
}

/// A value's type in a message.
struct Shown(ValueType);

impl fmt::Display for Shown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ValueType::Void => formatter.write_str("void"),
            ValueType::Number { bits, lanes: 1 } => write!(formatter, "a {bits}-bit scalar"),
            ValueType::Number { bits, lanes } => write!(formatter, "a {bits}-bit vector of {lanes}"),
            ValueType::Pointer { space, pointee } => {
                write!(formatter, "a {space} pointer to type {}", pointee.index())
            }
            ValueType::Opaque(ty) => write!(formatter, "a handle of type {}", ty.index()),
        }
    }
}

#[inline]
fn same(what: &str, actual: ValueType, wanted: ValueType) -> Check {
    require!(actual == wanted, "{what} is {}, but must be {}", Shown(actual), Shown(wanted));
    Ok(())
}

/// Whether `ty` can be an index or a count.
#[inline]
fn is_index(ty: ValueType) -> bool {
    ty.lanes() == 1 && ty.bits() > 1
}
