//! All that a driver says once.

use std::hash::Hash;
use std::sync::Arc;

use nacre::Pipeline;
use nacre::ir::{Extension, Target};
use siphasher::sip128::{Hasher128, SipHasher13};

use super::intrinsics::{Intrinsics, NacreIntrinsic};
use super::target::{self, NacreTarget};
use crate::boundary;
use crate::numbers::Operations;
use crate::status::{NacreError, NacreStatus, guard};

/// A target and the driver's own operations. It never changes, so any number of threads may use it at once.
#[derive(Debug)]
pub struct NacreCompiler {
    pub(super) shared: Arc<Compiler>,
}

/// Each shader shares this, so the handle may be destroyed before them.
#[derive(Debug)]
pub(super) struct Compiler {
    pub(super) target: Target,
    pub(super) intrinsics: Intrinsics,
    pub(super) operations: Arc<Operations>,
}

/// Makes a compiler. Intrinsic `i` becomes the operation NACRE_OP_DRIVER + i. Of the arguments, only the target's
/// callbacks and their `user_data` are needed after the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_compiler_create(
    target: *const NacreTarget,
    intrinsics: *const NacreIntrinsic,
    intrinsic_count: usize,
    compiler: *mut *mut NacreCompiler,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        let make = || {
            let operations = Arc::new(Operations::new());
            let target = target::read(target, &operations)?;
            let intrinsics =
                Intrinsics::new(&boundary::read_all(intrinsics, intrinsic_count, "intrinsics")?)?;
            Ok(NacreCompiler { shared: Arc::new(Compiler { target, intrinsics, operations }) })
        };
        guard(error, || boundary::create(compiler, "compiler", make))
    }
}

/// The bytes of a key from nacre_compiler_key.
pub const NACRE_KEY_SIZE: usize = 16;

/// Writes NACRE_KEY_SIZE bytes that stand for the build, the target with its callbacks' answers, and the
/// intrinsics. They are the same in every process. It takes milliseconds, so call it once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_compiler_key(
    compiler: *const NacreCompiler,
    key: *mut u8,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        guard(error, || {
            let compiler = &boundary::reference(compiler, "compiler")?.shared;
            let mut hasher = SipHasher13::new();
            (env!("NACRE_BUILD_ID"), Pipeline::for_target(compiler.target.clone()).fingerprint())
                .hash(&mut hasher);
            // None has an evaluator, so no address is printed.
            let intrinsics =
                (0..).map_while(|index| compiler.intrinsics.registry.get(Extension::from_index(index)));
            intrinsics.for_each(|info| format!("{info:?}").hash(&mut hasher));
            boundary::put(key.cast::<[u8; NACRE_KEY_SIZE]>(), "key", hasher.finish128().as_bytes())
        })
    }
}

/// Frees a compiler. Its shaders stay usable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_compiler_destroy(compiler: *mut NacreCompiler) {
    // SAFETY: the crate's contract.
    unsafe { boundary::destroy(compiler) }
}
