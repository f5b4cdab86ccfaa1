//! Errors, as a code and a message.

use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use nacre::frontend::ErrorKind;
use nacre::ir::PassError;
use nacre::ir::cache::CacheError;
use nacre::{Error, backend, link};

use crate::boundary;

/// What a call came to: NACRE_OK, or an error. Later releases may add errors.
pub type NacreStatus = i32;

/// It worked.
pub const NACRE_OK: NacreStatus = 0;
/// The call is wrong: a null pointer, a wrong size, an unknown number or name.
pub const NACRE_ERROR_ARGUMENT: NacreStatus = 1;
/// The shader is not valid, or stages do not fit each other.
pub const NACRE_ERROR_INVALID: NacreStatus = 2;
/// The shader may be valid, but is beyond Nacre or the target.
pub const NACRE_ERROR_UNSUPPORTED: NacreStatus = 3;
/// The shader is past one of Nacre's limits.
pub const NACRE_ERROR_LIMIT: NacreStatus = 4;
/// A callback gave up, or built something that is not valid.
pub const NACRE_ERROR_CALLBACK: NacreStatus = 5;
/// A fault in Nacre. Please report it.
pub const NACRE_ERROR_INTERNAL: NacreStatus = 6;

/// Why a call failed.
#[derive(Debug)]
pub struct NacreError {
    pub(crate) status: NacreStatus,
    message: CString,
}

pub(crate) type Outcome<T = ()> = Result<T, NacreError>;

impl NacreError {
    pub(crate) fn new(status: NacreStatus, message: impl Display) -> Self {
        Self { status, message: CString::new(message.to_string().replace('\0', "\\0")).unwrap_or_default() }
    }

    pub(crate) fn argument(message: impl Display) -> Self {
        Self::new(NACRE_ERROR_ARGUMENT, message)
    }

    pub(crate) fn unsupported(what: impl Display) -> Self {
        Self::new(NACRE_ERROR_UNSUPPORTED, format_args!("unsupported: {what}"))
    }

    pub(crate) fn in_shader(self, index: usize) -> Self {
        Self::new(self.status, format_args!("shader {index} of the pipeline: {}", self.message()))
    }

    pub(crate) fn of_linking(error: link::Error) -> Self {
        match error {
            link::Error::Shader { index, cause, .. } => Self::from(*cause).in_shader(index),
            _ => Self::new(NACRE_ERROR_INVALID, error),
        }
    }

    pub(crate) fn message(&self) -> impl Display {
        self.message.to_string_lossy()
    }
}

impl<E: Into<Error>> From<E> for NacreError {
    fn from(error: E) -> Self {
        let error = error.into();
        let status = match &error {
            Error::Frontend(cause) => match cause.kind() {
                ErrorKind::Unsupported | ErrorKind::Unavailable => NACRE_ERROR_UNSUPPORTED,
                ErrorKind::Limit { .. } => NACRE_ERROR_LIMIT,
                ErrorKind::Request => NACRE_ERROR_ARGUMENT,
                _ => NACRE_ERROR_INVALID,
            },
            Error::Backend(backend::Error::Limit { .. })
            | Error::Pass { cause: PassError::Limit { .. }, .. } => NACRE_ERROR_LIMIT,
            Error::Backend(_) | Error::Pass { .. } | Error::Cache(CacheError::Version(_)) => {
                NACRE_ERROR_UNSUPPORTED
            }
            Error::NoEntryPoint { .. }
            | Error::UnknownPass(_)
            | Error::NoOccurrence { .. }
            | Error::Order { .. } => NACRE_ERROR_ARGUMENT,
            _ => NACRE_ERROR_INVALID,
        };
        Self::new(status, error)
    }
}

/// Turns a panic into an error. Whatever `work` was changing must not be trusted afterwards.
pub(crate) fn caught<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(NacreError::new(
            NACRE_ERROR_INTERNAL,
            format_args!("Nacre panicked: {}", text.unwrap_or("no message")),
        ))
    })
}

/// The body of every function that can fail.
pub(crate) unsafe fn guard(error: *mut *mut NacreError, work: impl FnOnce() -> Outcome) -> NacreStatus {
    let failure = caught(work).err();
    let status = failure.as_ref().map_or(NACRE_OK, |failure| failure.status);
    if !error.is_null() {
        // SAFETY: the crate's contract.
        unsafe {
            error.write_unaligned(
                failure.map_or(std::ptr::null_mut(), |failure| Box::into_raw(failure.into())),
            )
        };
    }
    status
}

/// A sentence in UTF-8 that names the cause, and lives as long as the error. It is empty for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_error_message(error: *const NacreError) -> *const c_char {
    // SAFETY: the crate's contract.
    unsafe { error.as_ref() }.map_or(c"", |error| &error.message).as_ptr()
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_error_destroy(error: *mut NacreError) {
    // SAFETY: the crate's contract.
    unsafe { boundary::destroy(error) }
}
