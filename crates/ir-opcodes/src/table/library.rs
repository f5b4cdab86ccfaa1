//! The OpenCL functions that need a precise math library.

macro_rules! library_rows { ($($rest:tt)*) => { collect! { $($rest)*
    /// The arc cosine.
    ClAcos cl_acos(a: F) -> F [LIBRARY] |_| libm::acos(a);
    /// The inverse hyperbolic cosine.
    ClAcosh cl_acosh(a: F) -> F [LIBRARY] |_| libm::acosh(a);
    /// The arc sine.
    ClAsin cl_asin(a: F) -> F [LIBRARY] |_| libm::asin(a);
    /// The inverse hyperbolic sine.
    ClAsinh cl_asinh(a: F) -> F [LIBRARY] |_| libm::asinh(a);
    /// The arc tangent.
    ClAtan cl_atan(a: F) -> F [LIBRARY] |_| libm::atan(a);
    /// The inverse hyperbolic tangent.
    ClAtanh cl_atanh(a: F) -> F [LIBRARY] |_| libm::atanh(a);
    /// The cube root.
    ClCbrt cl_cbrt(a: F) -> F [LIBRARY] |_| libm::cbrt(a);
    /// The cosine.
    ClCos cl_cos(a: F) -> F [LIBRARY] |_| libm::cos(a);
    /// The hyperbolic cosine.
    ClCosh cl_cosh(a: F) -> F [LIBRARY] |_| libm::cosh(a);
    /// The error function.
    ClErf cl_erf(a: F) -> F [LIBRARY] |_| libm::erf(a);
    /// The complementary error function.
    ClErfc cl_erfc(a: F) -> F [LIBRARY] |_| libm::erfc(a);
    /// The exponential to base e.
    ClExp cl_exp(a: F) -> F [LIBRARY] |_| libm::exp(a);
    /// The exponential to base 2.
    ClExp2 cl_exp2(a: F) -> F [LIBRARY] |_| libm::exp2(a);
    /// The exponential to base 10.
    ClExp10 cl_exp10(a: F) -> F [LIBRARY] |_| libm::exp10(a);
    /// The exponential to base e less 1.
    ClExpm1 cl_expm1(a: F) -> F [LIBRARY] |_| libm::expm1(a);
    /// The logarithm of the gamma function's magnitude.
    ClLgamma cl_lgamma(a: F) -> F [LIBRARY] |_| libm::lgamma(a);
    /// The natural logarithm.
    ClLog cl_log(a: F) -> F [LIBRARY] |_| libm::log(a);
    /// The logarithm to base 2.
    ClLog2 cl_log2(a: F) -> F [LIBRARY] |_| libm::log2(a);
    /// The logarithm to base 10.
    ClLog10 cl_log10(a: F) -> F [LIBRARY] |_| libm::log10(a);
    /// The natural logarithm of `1 + a`.
    ClLog1p cl_log1p(a: F) -> F [LIBRARY] |_| libm::log1p(a);
    /// The sine.
    ClSin cl_sin(a: F) -> F [LIBRARY] |_| libm::sin(a);
    /// The hyperbolic sine.
    ClSinh cl_sinh(a: F) -> F [LIBRARY] |_| libm::sinh(a);
    /// The tangent.
    ClTan cl_tan(a: F) -> F [LIBRARY] |_| libm::tan(a);
    /// The hyperbolic tangent.
    ClTanh cl_tanh(a: F) -> F [LIBRARY] |_| libm::tanh(a);
    /// The gamma function.
    ClTgamma cl_tgamma(a: F) -> F [LIBRARY] |_| libm::tgamma(a);
    /// `cl_acos` divided by pi.
    ClAcospi cl_acospi(a: F) -> F [LIBRARY] |_| libm::acos(a) / PI;
    /// `cl_asin` divided by pi.
    ClAsinpi cl_asinpi(a: F) -> F [LIBRARY] |_| libm::asin(a) / PI;
    /// `cl_atan` divided by pi.
    ClAtanpi cl_atanpi(a: F) -> F [LIBRARY] |_| libm::atan(a) / PI;
    /// `cl_cos` of pi times `a`.
    ClCospi cl_cospi(a: F) -> F [LIBRARY] |_| real::cos_pi(a);
    /// `cl_sin` of pi times `a`.
    ClSinpi cl_sinpi(a: F) -> F [LIBRARY] |_| real::sin_pi(a);
    /// `cl_tan` of pi times `a`.
    ClTanpi cl_tanpi(a: F) -> F [LIBRARY] |_| real::tan_pi(a);
    /// The angle of the point (`b`, `a`).
    ClAtan2 cl_atan2(a: F, b: F) -> F [LIBRARY] |_| libm::atan2(a, b);
    /// `cl_atan2` divided by pi.
    ClAtan2pi cl_atan2pi(a: F, b: F) -> F [LIBRARY] |_| libm::atan2(a, b) / PI;
    /// The exact remainder with the sign of the dividend.
    ClFmod cl_fmod(a: F, b: F) -> F [LIBRARY] |_| libm::fmod(a, b);
    /// The exact remainder with the sign of the divisor, rounded once: a kernel's `OpFMod`.
    ClMod cl_mod(a: F, b: F) -> F [LIBRARY] |w| real::modulo(w, a, b);
    /// The exact remainder of the quotient rounded to nearest even.
    ClRemainder cl_remainder(a: F, b: F) -> F [LIBRARY] |_| libm::remainder(a, b);
    /// The sign and low seven bits of the quotient of `cl_remainder`.
    ClRemquo cl_remquo(a: F, b: F) -> I32 [LIBRARY] |_| i64::from(libm::remquo(a, b).1) % 128;
    /// The length of (`a`, `b`), without overflow on the way.
    ClHypot cl_hypot(a: F, b: F) -> F [LIBRARY] |_| libm::hypot(a, b);
    /// The exponent; the least integer for zero, the greatest for infinity and NaN.
    ClIlogb cl_ilogb(a: F) -> I32 [LIBRARY] |_| if a.is_nan() { i32::MAX } else { libm::ilogb(a) }.into();
    /// The exponent, as a float.
    ClLogb cl_logb(a: F) -> F [LIBRARY] |_| real::logb(a);
    /// The sign of the gamma function, 1 or -1.
    ClLgammaSign cl_lgamma_sign(a: F) -> I32 [LIBRARY] |_| libm::lgamma_r(a).1.into();
    /// The next float after `a` toward `b`.
    ClNextafter cl_nextafter(a: F, b: F) -> F [LIBRARY] |w| w.next_after(a, b);
    /// `a` to the power `b`, with the special cases of C.
    ClPow cl_pow(a: F, b: F) -> F [LIBRARY] |_| libm::pow(a, b);
    /// `a` to the integer power `b`.
    ClPown cl_pown(a: F, b: I32) -> F [LIBRARY] |_| libm::pow(a, b as f64);
    /// `a` to the power `b`; NaN if `a` is negative or the limit is ambiguous.
    ClPowr cl_powr(a: F, b: F) -> F [LIBRARY] |_| real::powr(a, b);
    /// The root of `a` of the integer degree `b`.
    ClRootn cl_rootn(a: F, b: I32) -> F [LIBRARY] |_| real::rootn(a, b);
    /// Rounds to the nearest integer, ties away from zero.
    ClRound cl_round(a: F) -> F [LIBRARY] |_| a.round();
} } }
