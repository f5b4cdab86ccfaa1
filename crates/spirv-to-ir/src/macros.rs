//! Short ways to make errors. Whoever walks the instructions adds the place.

/// The error for a module that breaks a rule.
macro_rules! invalid {
    ($($cause:tt)*) => { $crate::Error::new($crate::ErrorKind::Invalid, format_args!($($cause)*)) };
}

/// The error for something that may be valid but is not handled. The cause is a noun phrase.
macro_rules! unsupported {
    ($($cause:tt)*) => { $crate::Error::new($crate::ErrorKind::Unsupported, format_args!($($cause)*)) };
}

/// Returns `invalid!` unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($cause:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(invalid!($($cause)*));
        }
    };
}
