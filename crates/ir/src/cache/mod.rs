//! The cache form.
