//! Comparisons and selection.

macro_rules! compare_rows { ($($rest:tt)*) => { collect! { $($rest)*
    /// `a == b`; false on NaN.
    Feq feq(a: F, b: F) -> B1 [COMMUTATIVE] |_| a == b;
    /// `feq` as 0 or all ones.
    Feq32 feq32(a: F, b: F) -> B32 [COMMUTATIVE] |_| a == b;
    /// `a != b`; true on NaN.
    Fne fne(a: F, b: F) -> B1 [COMMUTATIVE] |_| a != b;
    /// `fne` as 0 or all ones.
    Fne32 fne32(a: F, b: F) -> B32 [COMMUTATIVE] |_| a != b;
    /// `a < b`; false on NaN.
    Flt flt(a: F, b: F) -> B1 [] |_| a < b;
    /// `flt` as 0 or all ones.
    Flt32 flt32(a: F, b: F) -> B32 [] |_| a < b;
    /// `a >= b`; false on NaN.
    Fge fge(a: F, b: F) -> B1 [] |_| a >= b;
    /// `fge` as 0 or all ones.
    Fge32 fge32(a: F, b: F) -> B32 [] |_| a >= b;
    /// `a == b`.
    Ieq ieq(a: I, b: I) -> B1 [COMMUTATIVE] |_| a == b;
    /// `ieq` as 0 or all ones.
    Ieq32 ieq32(a: I, b: I) -> B32 [COMMUTATIVE] |_| a == b;
    /// `a != b`.
    Ine ine(a: I, b: I) -> B1 [COMMUTATIVE] |_| a != b;
    /// `ine` as 0 or all ones.
    Ine32 ine32(a: I, b: I) -> B32 [COMMUTATIVE] |_| a != b;
    /// `a < b`, signed.
    Ilt ilt(a: I, b: I) -> B1 [] |_| a < b;
    /// `ilt` as 0 or all ones.
    Ilt32 ilt32(a: I, b: I) -> B32 [] |_| a < b;
    /// `a >= b`, signed.
    Ige ige(a: I, b: I) -> B1 [] |_| a >= b;
    /// `ige` as 0 or all ones.
    Ige32 ige32(a: I, b: I) -> B32 [] |_| a >= b;
    /// `a < b`, unsigned.
    Ult ult(a: U, b: U) -> B1 [] |_| a < b;
    /// `ult` as 0 or all ones.
    Ult32 ult32(a: U, b: U) -> B32 [] |_| a < b;
    /// `a >= b`, unsigned.
    Uge uge(a: U, b: U) -> B1 [] |_| a >= b;
    /// `uge` as 0 or all ones.
    Uge32 uge32(a: U, b: U) -> B32 [] |_| a >= b;
    /// `a != b`; false on NaN.
    Fneo fneo(a: F, b: F) -> B1 [COMMUTATIVE] |_| a.partial_cmp(&b).is_some_and(Ordering::is_ne);
    /// `a == b`; true on NaN.
    Fequ fequ(a: F, b: F) -> B1 [COMMUTATIVE] |_| a == b || a.is_nan() || b.is_nan();
    /// `a < b`; true on NaN.
    Fltu fltu(a: F, b: F) -> B1 [] |_| a < b || a.is_nan() || b.is_nan();
    /// `a >= b`; true on NaN.
    Fgeu fgeu(a: F, b: F) -> B1 [] |_| a >= b || a.is_nan() || b.is_nan();
    /// Neither operand is NaN.
    Ford ford(a: F, b: F) -> B1 [COMMUTATIVE] |_| !a.is_nan() && !b.is_nan();
    /// An operand is NaN.
    Funord funord(a: F, b: F) -> B1 [COMMUTATIVE] |_| a.is_nan() || b.is_nan();
    /// `feq` as 0.0 or 1.0.
    Seq seq(a: F32, b: F32) -> F32 [COMMUTATIVE] |_| (a == b).into();
    /// `fne` as 0.0 or 1.0.
    Sne sne(a: F32, b: F32) -> F32 [COMMUTATIVE] |_| (a != b).into();
    /// `flt` as 0.0 or 1.0.
    Slt slt(a: F32, b: F32) -> F32 [] |_| (a < b).into();
    /// `fge` as 0.0 or 1.0.
    Sge sge(a: F, b: F) -> F [] |_| (a >= b).into();
    /// 1.0 if `a` is zero, else 0.0.
    Fnot fnot(a: F) -> F [] |_| (a == 0.0).into();
    /// 1.0 if both operands are other than zero, else 0.0.
    Fand fand(a: F32, b: F32) -> F32 [COMMUTATIVE ASSOCIATES] |_| (a != 0.0 && b != 0.0).into();
    /// 1.0 if an operand is other than zero, else 0.0.
    For r#for(a: F32, b: F32) -> F32 [COMMUTATIVE ASSOCIATES] |_| (a != 0.0 || b != 0.0).into();
    /// 1.0 if exactly one operand is other than zero, else 0.0.
    Fxor fxor(a: F32, b: F32) -> F32 [COMMUTATIVE ASSOCIATES] |_| ((a != 0.0) != (b != 0.0)).into();
    /// `feq` holds in all 2 lanes.
    BallFequal2 ball_fequal2(a: [F; 2], b: [F; 2]) -> [B1; 1] [COMMUTATIVE] |_| [a == b];
    /// `fne` holds in any of 2 lanes.
    BanyFnequal2 bany_fnequal2(a: [F; 2], b: [F; 2]) -> [B1; 1] [COMMUTATIVE] |_| [a != b];
    /// `ieq` holds in all 2 lanes.
    BallIequal2 ball_iequal2(a: [I; 2], b: [I; 2]) -> [B1; 1] [COMMUTATIVE] |_| [a == b];
    /// `ine` holds in any of 2 lanes.
    BanyInequal2 bany_inequal2(a: [I; 2], b: [I; 2]) -> [B1; 1] [COMMUTATIVE] |_| [a != b];
    /// `feq` holds in all 2 lanes, as 0 or all ones.
    B32allFequal2 b32all_fequal2(a: [F; 2], b: [F; 2]) -> [B32; 1] [COMMUTATIVE] |_| [a == b];
    /// `fne` holds in any of 2 lanes, as 0 or all ones.
    B32anyFnequal2 b32any_fnequal2(a: [F; 2], b: [F; 2]) -> [B32; 1] [COMMUTATIVE] |_| [a != b];
    /// `ieq` holds in all 2 lanes, as 0 or all ones.
    B32allIequal2 b32all_iequal2(a: [I; 2], b: [I; 2]) -> [B32; 1] [COMMUTATIVE] |_| [a == b];
    /// `ine` holds in any of 2 lanes, as 0 or all ones.
    B32anyInequal2 b32any_inequal2(a: [I; 2], b: [I; 2]) -> [B32; 1] [COMMUTATIVE] |_| [a != b];
    /// `feq` holds in all 2 lanes, as 0.0 or 1.0.
    FallEqual2 fall_equal2(a: [F32; 2], b: [F32; 2]) -> [F32; 1] [COMMUTATIVE] |_| [(a == b).into()];
    /// `fne` holds in any of 2 lanes, as 0.0 or 1.0.
    FanyNequal2 fany_nequal2(a: [F32; 2], b: [F32; 2]) -> [F32; 1] [COMMUTATIVE] |_| [(a != b).into()];
    /// `feq` holds in all 3 lanes.
    BallFequal3 ball_fequal3(a: [F; 3], b: [F; 3]) -> [B1; 1] [COMMUTATIVE] |_| [a == b];
    /// `fne` holds in any of 3 lanes.
    BanyFnequal3 bany_fnequal3(a: [F; 3], b: [F; 3]) -> [B1; 1] [COMMUTATIVE] |_| [a != b];
    /// `ieq` holds in all 3 lanes.
    BallIequal3 ball_iequal3(a: [I; 3], b: [I; 3]) -> [B1; 1] [COMMUTATIVE] |_| [a == b];
    /// `ine` holds in any of 3 lanes.
    BanyInequal3 bany_inequal3(a: [I; 3], b: [I; 3]) -> [B1; 1] [COMMUTATIVE] |_| [a != b];
    /// `feq` holds in all 3 lanes, as 0 or all ones.
    B32allFequal3 b32all_fequal3(a: [F; 3], b: [F; 3]) -> [B32; 1] [COMMUTATIVE] |_| [a == b];
    /// `fne` holds in any of 3 lanes, as 0 or all ones.
    B32anyFnequal3 b32any_fnequal3(a: [F; 3], b: [F; 3]) -> [B32; 1] [COMMUTATIVE] |_| [a != b];
    /// `ieq` holds in all 3 lanes, as 0 or all ones.
    B32allIequal3 b32all_iequal3(a: [I; 3], b: [I; 3]) -> [B32; 1] [COMMUTATIVE] |_| [a == b];
    /// `ine` holds in any of 3 lanes, as 0 or all ones.
    B32anyInequal3 b32any_inequal3(a: [I; 3], b: [I; 3]) -> [B32; 1] [COMMUTATIVE] |_| [a != b];
    /// `feq` holds in all 3 lanes, as 0.0 or 1.0.
    FallEqual3 fall_equal3(a: [F32; 3], b: [F32; 3]) -> [F32; 1] [COMMUTATIVE] |_| [(a == b).into()];
    /// `fne` holds in any of 3 lanes, as 0.0 or 1.0.
    FanyNequal3 fany_nequal3(a: [F32; 3], b: [F32; 3]) -> [F32; 1] [COMMUTATIVE] |_| [(a != b).into()];
    /// `feq` holds in all 4 lanes.
    BallFequal4 ball_fequal4(a: [F; 4], b: [F; 4]) -> [B1; 1] [COMMUTATIVE] |_| [a == b];
    /// `fne` holds in any of 4 lanes.
    BanyFnequal4 bany_fnequal4(a: [F; 4], b: [F; 4]) -> [B1; 1] [COMMUTATIVE] |_| [a != b];
    /// `ieq` holds in all 4 lanes.
    BallIequal4 ball_iequal4(a: [I; 4], b: [I; 4]) -> [B1; 1] [COMMUTATIVE] |_| [a == b];
    /// `ine` holds in any of 4 lanes.
    BanyInequal4 bany_inequal4(a: [I; 4], b: [I; 4]) -> [B1; 1] [COMMUTATIVE] |_| [a != b];
    /// `feq` holds in all 4 lanes, as 0 or all ones.
    B32allFequal4 b32all_fequal4(a: [F; 4], b: [F; 4]) -> [B32; 1] [COMMUTATIVE] |_| [a == b];
    /// `fne` holds in any of 4 lanes, as 0 or all ones.
    B32anyFnequal4 b32any_fnequal4(a: [F; 4], b: [F; 4]) -> [B32; 1] [COMMUTATIVE] |_| [a != b];
    /// `ieq` holds in all 4 lanes, as 0 or all ones.
    B32allIequal4 b32all_iequal4(a: [I; 4], b: [I; 4]) -> [B32; 1] [COMMUTATIVE] |_| [a == b];
    /// `ine` holds in any of 4 lanes, as 0 or all ones.
    B32anyInequal4 b32any_inequal4(a: [I; 4], b: [I; 4]) -> [B32; 1] [COMMUTATIVE] |_| [a != b];
    /// `feq` holds in all 4 lanes, as 0.0 or 1.0.
    FallEqual4 fall_equal4(a: [F32; 4], b: [F32; 4]) -> [F32; 1] [COMMUTATIVE] |_| [(a == b).into()];
    /// `fne` holds in any of 4 lanes, as 0.0 or 1.0.
    FanyNequal4 fany_nequal4(a: [F32; 4], b: [F32; 4]) -> [F32; 1] [COMMUTATIVE] |_| [(a != b).into()];
    /// `b` if `a` is true, else `c`.
    Bcsel bcsel(a: B1, b: U, c: U) -> U [] |_| if a { b } else { c };
    /// `b` if `a` is not 0, else `c`.
    B32csel b32csel(a: B32, b: U, c: U) -> U [] |_| if a { b } else { c };
    /// `b` if `a` is not zero, else `c`.
    Fcsel fcsel(a: F32, b: F32, c: F32) -> F32 [] |_| if a != 0.0 { b } else { c };
} } }
