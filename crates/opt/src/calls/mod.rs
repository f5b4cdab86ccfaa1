//! Calls that stay: which ones, how they take their arguments, and what they may do.

mod arguments;
mod decision;
mod summary;

pub(crate) use self::arguments::pass_by_value;
pub(crate) use self::decision::decide;
pub(crate) use self::summary::summarize;
