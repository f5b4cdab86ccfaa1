//! A driver's passes: callbacks that are offered instructions, in their places among Nacre's passes.

use std::collections::HashSet;
use std::ffi::{c_char, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use nacre::ir::{Edit, Extension, Module, Operation, Pass, PassContext, PassError, Shader, rewrite};
use nacre::lower::LowerDescriptors;
use nacre::{Occurrence, Pipeline, Place};

use super::builder::{NacreBuilder, Workshop};
use super::compiler::Compiler;
use super::instruction::{Indices, NacreInstruction};
use super::{UserData, layout};
use crate::boundary::{self, Growing};
use crate::numbers::{NACRE_OP_DRIVER, NacreOp, nacre_op_name};
use crate::status::{NACRE_ERROR_CALLBACK, NacreError, Outcome};
use crate::storage::NacreStorage;

/// A pass of the driver's own. It is needed only during the call, and runs on the caller's thread.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacrePass {
    /// sizeof(NacrePass).
    pub size: usize,
    /// What errors call it, or NULL.
    pub name: *const c_char,
    /// The pass of Nacre's that it follows, such as "lower-addresses"; the first, if that runs several times.
    /// With NULL it comes after all of them. Passes with the same place run in the order given.
    pub after: *const c_char,
    /// The operations that it wants to be offered. With none, it is offered every instruction in a block but the phis.
    pub operations: *const NacreOp,
    /// How many there are.
    pub operation_count: usize,
    /// Called for each such instruction, in program order. What it builds goes before the instruction, which stays
    /// unless it is replaced or removed. The builder, and every value and pointer that comes from it, is good only
    /// until the callback returns.
    pub rewrite: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            builder: *mut NacreBuilder,
            instruction: *const NacreInstruction,
        ),
    >,
    /// What the callback is given.
    pub user_data: *mut c_void,
}

// SAFETY: it has only numbers, raw pointers and an optional function.
unsafe impl Growing for NacrePass {}

/// A [`PassError`] has no room for a status, so the real error waits here.
type Failure = Arc<Mutex<Option<NacreError>>>;

struct DriverPass {
    name: String,
    operations: HashSet<NacreOp>,
    rewrite: unsafe extern "C" fn(*mut c_void, *mut NacreBuilder, *const NacreInstruction),
    user_data: UserData,
    compiler: Arc<Compiler>,
    failure: Failure,
}

impl DriverPass {
    fn wants(&self, operation: Operation) -> bool {
        let number = || self.compiler.operations.number(operation);
        self.operations.is_empty() || number().is_ok_and(|number| self.operations.contains(&number))
    }

    fn apply(&self, module: &mut Module) -> Outcome<bool> {
        let (indices, mut storage) = (Indices::of(module), NacreStorage::default());
        let mut failure = None;
        let changed = rewrite(
            module,
            |_, instruction| self.wants(instruction.operation),
            |builder, instruction| {
                if failure.is_some() {
                    return Edit::Keep;
                }
                storage.clear();
                let workshop =
                    Workshop::new(builder, instruction, &self.compiler.operations, &indices, &storage);
                // SAFETY: the driver's function is called as its type says.
                let outcome = workshop.lend(|builder, described| unsafe {
                    (self.rewrite)(self.user_data.pointer(), builder, described)
                });
                outcome.unwrap_or_else(|error| {
                    failure = Some(error);
                    Edit::Keep
                })
            },
        );
        // Nacre's passes trust what they are given.
        match failure {
            Some(error) => Err(error),
            None if changed => {
                module.validate().map(|()| true).map_err(|cause| NacreError::new(NACRE_ERROR_CALLBACK, cause))
            }
            None => Ok(false),
        }
    }
}

impl Pass for DriverPass {
    fn name(&self) -> &'static str {
        "driver"
    }

    fn run(&mut self, module: &mut Module, _: &mut PassContext) -> Result<bool, PassError> {
        self.apply(module).map_err(|error| {
            let named = NacreError::new(
                error.status,
                format_args!("{}, in the pass `{}`", error.message(), self.name),
            );
            *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(named);
            PassError::Unsupported(String::new())
        })
    }
}

/// A pipeline with the driver's passes in it.
pub(super) struct Run {
    pipeline: Pipeline,
    failure: Failure,
}

impl Run {
    pub(super) unsafe fn new(
        mut pipeline: Pipeline,
        compiler: &Arc<Compiler>,
        passes: &[NacrePass],
    ) -> Outcome<Self> {
        let failure = Failure::default();
        let is_known = |&number: &NacreOp| match number.checked_sub(NACRE_OP_DRIVER) {
            Some(index) => compiler.intrinsics.registry.get(Extension::from_index(index as usize)).is_some(),
            None => !nacre_op_name(number).is_null(),
        };
        let mut placed = Vec::new();
        for given in passes {
            // SAFETY: the crate's contract.
            let (name, after, operations) = unsafe {
                (
                    boundary::optional_text(given.name, "name")?,
                    boundary::optional_text(given.after, "after")?,
                    boundary::array(given.operations, given.operation_count, "operations")?,
                )
            };
            if let Some(number) = operations.iter().find(|number| !is_known(number)) {
                return Err(NacreError::argument(format_args!("there is no operation {number}")));
            }
            let pass = DriverPass {
                name: name.unwrap_or("driver").into(),
                operations: operations.iter().copied().collect(),
                rewrite: given.rewrite.ok_or_else(|| NacreError::argument("`rewrite` is null"))?,
                user_data: UserData(given.user_data),
                compiler: Arc::clone(compiler),
                failure: Arc::clone(&failure),
            };
            match after {
                Some(after) => placed.push((after, pass)),
                None => _ = pipeline.push(pass),
            }
        }
        // Backwards, since each goes before those that already follow the same pass.
        for (after, pass) in placed.into_iter().rev() {
            pipeline.insert(Place::After(after, Occurrence::First), pass)?;
        }
        Ok(Self { pipeline, failure })
    }

    /// Puts the driver's layout in the place of the one that Nacre makes up.
    pub(super) unsafe fn set_layout(&mut self, callback: layout::Callback, user_data: UserData) -> Outcome {
        let failure = Arc::clone(&self.failure);
        let pass = LowerDescriptors::new(move |request| {
            // SAFETY: the crate's contract. With no place, the pass fails.
            unsafe { layout::ask(callback, user_data.pointer(), request) }.unwrap_or_else(|error| {
                *failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
                None
            })
        });
        self.pipeline.replace(pass.name(), Occurrence::Every, pass)?;
        Ok(())
    }

    pub(super) fn on(&mut self, shader: &mut Shader) -> Outcome {
        let outcome = self.pipeline.run(shader);
        let failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
        outcome.map(drop).map_err(|error| failure.unwrap_or_else(|| error.into()))
    }
}
