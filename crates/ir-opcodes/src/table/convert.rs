//! Conversions.

macro_rules! convert_rows { ($($rest:tt)*) => { collect! { $($rest)*
    /// A boolean as a 1-bit boolean.
    B2b1 b2b1(a: B) -> B1 [CONVERSION] |_| a;
    /// `a != 0`, as a 1-bit boolean.
    I2b1 i2b1(a: I) -> B1 [CONVERSION] |_| a != 0;
    /// `a != 0.0`, as a 1-bit boolean; true on NaN.
    F2b1 f2b1(a: F) -> B1 [CONVERSION] |_| a != 0.0;
    /// A boolean as a 32-bit boolean.
    B2b32 b2b32(a: B) -> B32 [CONVERSION] |_| a;
    /// `a != 0`, as a 32-bit boolean.
    I2b32 i2b32(a: I) -> B32 [CONVERSION] |_| a != 0;
    /// `a != 0.0`, as a 32-bit boolean; true on NaN.
    F2b32 f2b32(a: F) -> B32 [CONVERSION] |_| a != 0.0;
    /// A boolean as the 1-bit integer 0 or 1.
    B2i1 b2i1(a: B) -> I1 [CONVERSION] |_| a.into();
    /// Sign-extends or truncates to 1 bit.
    I2i1 i2i1(a: I) -> I1 [CONVERSION] |_| a;
    /// Zero-extends or truncates to 1 bit.
    U2u1 u2u1(a: U) -> U1 [CONVERSION] |_| a;
    /// Truncates a float to 1-bit signed; out of range it clamps, and NaN is 0.
    F2i1 f2i1(a: F) -> I1 [CONVERSION CORNER] |_| bits::clamp_signed(a as i64, 1);
    /// Truncates a float to 1-bit unsigned; out of range it clamps, and NaN is 0.
    F2u1 f2u1(a: F) -> U1 [CONVERSION CORNER] |_| bits::clamp_unsigned(a as u64, 1);
    /// A boolean as the 8-bit integer 0 or 1.
    B2i8 b2i8(a: B) -> I8 [CONVERSION] |_| a.into();
    /// Sign-extends or truncates to 8 bits.
    I2i8 i2i8(a: I) -> I8 [CONVERSION] |_| a;
    /// Zero-extends or truncates to 8 bits.
    U2u8 u2u8(a: U) -> U8 [CONVERSION] |_| a;
    /// Truncates a float to 8-bit signed; out of range it clamps, and NaN is 0.
    F2i8 f2i8(a: F) -> I8 [CONVERSION CORNER] |_| bits::clamp_signed(a as i64, 8);
    /// `f2i8`, with the clamping promised.
    F2i8Sat f2i8_sat(a: F) -> I8 [CONVERSION] |_| bits::clamp_signed(a as i64, 8);
    /// `f2i8`, rounding to nearest even.
    F2i8Rtne f2i8_rtne(a: F) -> I8 [CONVERSION CORNER] |_| bits::clamp_signed(a.round_ties_even() as i64, 8);
    /// `f2i8_sat`, rounding to nearest even.
    F2i8RtneSat f2i8_rtne_sat(a: F) -> I8 [CONVERSION] |_| bits::clamp_signed(a.round_ties_even() as i64, 8);
    /// `f2i8`, rounding up.
    F2i8Ru f2i8_ru(a: F) -> I8 [CONVERSION CORNER] |_| bits::clamp_signed(a.ceil() as i64, 8);
    /// `f2i8_sat`, rounding up.
    F2i8RuSat f2i8_ru_sat(a: F) -> I8 [CONVERSION] |_| bits::clamp_signed(a.ceil() as i64, 8);
    /// `f2i8`, rounding down.
    F2i8Rd f2i8_rd(a: F) -> I8 [CONVERSION CORNER] |_| bits::clamp_signed(a.floor() as i64, 8);
    /// `f2i8_sat`, rounding down.
    F2i8RdSat f2i8_rd_sat(a: F) -> I8 [CONVERSION] |_| bits::clamp_signed(a.floor() as i64, 8);
    /// Clamps a signed integer to 8-bit signed.
    I2i8Sat i2i8_sat(a: I) -> I8 [CONVERSION] |_| bits::clamp_signed(a, 8);
    /// Clamps an unsigned integer to 8-bit signed.
    U2i8Sat u2i8_sat(a: U) -> I8 [CONVERSION] |_| bits::clamp_signed(i64::try_from(a).unwrap_or(i64::MAX), 8);
    /// Truncates a float to 8-bit unsigned; out of range it clamps, and NaN is 0.
    F2u8 f2u8(a: F) -> U8 [CONVERSION CORNER] |_| bits::clamp_unsigned(a as u64, 8);
    /// `f2u8`, with the clamping promised.
    F2u8Sat f2u8_sat(a: F) -> U8 [CONVERSION] |_| bits::clamp_unsigned(a as u64, 8);
    /// `f2u8`, rounding to nearest even.
    F2u8Rtne f2u8_rtne(a: F) -> U8 [CONVERSION CORNER]
        |_| bits::clamp_unsigned(a.round_ties_even() as u64, 8);
    /// `f2u8_sat`, rounding to nearest even.
    F2u8RtneSat f2u8_rtne_sat(a: F) -> U8 [CONVERSION]
        |_| bits::clamp_unsigned(a.round_ties_even() as u64, 8);
    /// `f2u8`, rounding up.
    F2u8Ru f2u8_ru(a: F) -> U8 [CONVERSION CORNER] |_| bits::clamp_unsigned(a.ceil() as u64, 8);
    /// `f2u8_sat`, rounding up.
    F2u8RuSat f2u8_ru_sat(a: F) -> U8 [CONVERSION] |_| bits::clamp_unsigned(a.ceil() as u64, 8);
    /// `f2u8`, rounding down.
    F2u8Rd f2u8_rd(a: F) -> U8 [CONVERSION CORNER] |_| bits::clamp_unsigned(a.floor() as u64, 8);
    /// `f2u8_sat`, rounding down.
    F2u8RdSat f2u8_rd_sat(a: F) -> U8 [CONVERSION] |_| bits::clamp_unsigned(a.floor() as u64, 8);
    /// Clamps a signed integer to 8-bit unsigned.
    I2u8Sat i2u8_sat(a: I) -> U8 [CONVERSION] |_| bits::clamp_unsigned(a.max(0) as u64, 8);
    /// Clamps an unsigned integer to 8-bit unsigned.
    U2u8Sat u2u8_sat(a: U) -> U8 [CONVERSION] |_| bits::clamp_unsigned(a, 8);
    /// A boolean as the 16-bit integer 0 or 1.
    B2i16 b2i16(a: B) -> I16 [CONVERSION] |_| a.into();
    /// Sign-extends or truncates to 16 bits.
    I2i16 i2i16(a: I) -> I16 [CONVERSION] |_| a;
    /// Zero-extends or truncates to 16 bits.
    U2u16 u2u16(a: U) -> U16 [CONVERSION] |_| a;
    /// Truncates a float to 16-bit signed; out of range it clamps, and NaN is 0.
    F2i16 f2i16(a: F) -> I16 [CONVERSION CORNER] |_| bits::clamp_signed(a as i64, 16);
    /// `f2i16`, with the clamping promised.
    F2i16Sat f2i16_sat(a: F) -> I16 [CONVERSION] |_| bits::clamp_signed(a as i64, 16);
    /// `f2i16`, rounding to nearest even.
    F2i16Rtne f2i16_rtne(a: F) -> I16 [CONVERSION CORNER]
        |_| bits::clamp_signed(a.round_ties_even() as i64, 16);
    /// `f2i16_sat`, rounding to nearest even.
    F2i16RtneSat f2i16_rtne_sat(a: F) -> I16 [CONVERSION]
        |_| bits::clamp_signed(a.round_ties_even() as i64, 16);
    /// `f2i16`, rounding up.
    F2i16Ru f2i16_ru(a: F) -> I16 [CONVERSION CORNER] |_| bits::clamp_signed(a.ceil() as i64, 16);
    /// `f2i16_sat`, rounding up.
    F2i16RuSat f2i16_ru_sat(a: F) -> I16 [CONVERSION] |_| bits::clamp_signed(a.ceil() as i64, 16);
    /// `f2i16`, rounding down.
    F2i16Rd f2i16_rd(a: F) -> I16 [CONVERSION CORNER] |_| bits::clamp_signed(a.floor() as i64, 16);
    /// `f2i16_sat`, rounding down.
    F2i16RdSat f2i16_rd_sat(a: F) -> I16 [CONVERSION] |_| bits::clamp_signed(a.floor() as i64, 16);
    /// Clamps a signed integer to 16-bit signed.
    I2i16Sat i2i16_sat(a: I) -> I16 [CONVERSION] |_| bits::clamp_signed(a, 16);
    /// Clamps an unsigned integer to 16-bit signed.
    U2i16Sat u2i16_sat(a: U) -> I16 [CONVERSION]
        |_| bits::clamp_signed(i64::try_from(a).unwrap_or(i64::MAX), 16);
    /// Truncates a float to 16-bit unsigned; out of range it clamps, and NaN is 0.
    F2u16 f2u16(a: F) -> U16 [CONVERSION CORNER] |_| bits::clamp_unsigned(a as u64, 16);
    /// `f2u16`, with the clamping promised.
    F2u16Sat f2u16_sat(a: F) -> U16 [CONVERSION] |_| bits::clamp_unsigned(a as u64, 16);
    /// `f2u16`, rounding to nearest even.
    F2u16Rtne f2u16_rtne(a: F) -> U16 [CONVERSION CORNER]
        |_| bits::clamp_unsigned(a.round_ties_even() as u64, 16);
    /// `f2u16_sat`, rounding to nearest even.
    F2u16RtneSat f2u16_rtne_sat(a: F) -> U16 [CONVERSION]
        |_| bits::clamp_unsigned(a.round_ties_even() as u64, 16);
    /// `f2u16`, rounding up.
    F2u16Ru f2u16_ru(a: F) -> U16 [CONVERSION CORNER] |_| bits::clamp_unsigned(a.ceil() as u64, 16);
    /// `f2u16_sat`, rounding up.
    F2u16RuSat f2u16_ru_sat(a: F) -> U16 [CONVERSION] |_| bits::clamp_unsigned(a.ceil() as u64, 16);
    /// `f2u16`, rounding down.
    F2u16Rd f2u16_rd(a: F) -> U16 [CONVERSION CORNER] |_| bits::clamp_unsigned(a.floor() as u64, 16);
    /// `f2u16_sat`, rounding down.
    F2u16RdSat f2u16_rd_sat(a: F) -> U16 [CONVERSION] |_| bits::clamp_unsigned(a.floor() as u64, 16);
    /// Clamps a signed integer to 16-bit unsigned.
    I2u16Sat i2u16_sat(a: I) -> U16 [CONVERSION] |_| bits::clamp_unsigned(a.max(0) as u64, 16);
    /// Clamps an unsigned integer to 16-bit unsigned.
    U2u16Sat u2u16_sat(a: U) -> U16 [CONVERSION] |_| bits::clamp_unsigned(a, 16);
    /// A boolean as the 32-bit integer 0 or 1.
    B2i32 b2i32(a: B) -> I32 [CONVERSION] |_| a.into();
    /// Sign-extends or truncates to 32 bits.
    I2i32 i2i32(a: I) -> I32 [CONVERSION] |_| a;
    /// Zero-extends or truncates to 32 bits.
    U2u32 u2u32(a: U) -> U32 [CONVERSION] |_| a;
    /// Truncates a float to 32-bit signed; out of range it clamps, and NaN is 0.
    F2i32 f2i32(a: F) -> I32 [CONVERSION CORNER] |_| bits::clamp_signed(a as i64, 32);
    /// `f2i32`, with the clamping promised.
    F2i32Sat f2i32_sat(a: F) -> I32 [CONVERSION] |_| bits::clamp_signed(a as i64, 32);
    /// `f2i32`, rounding to nearest even.
    F2i32Rtne f2i32_rtne(a: F) -> I32 [CONVERSION CORNER]
        |_| bits::clamp_signed(a.round_ties_even() as i64, 32);
    /// `f2i32_sat`, rounding to nearest even.
    F2i32RtneSat f2i32_rtne_sat(a: F) -> I32 [CONVERSION]
        |_| bits::clamp_signed(a.round_ties_even() as i64, 32);
    /// `f2i32`, rounding up.
    F2i32Ru f2i32_ru(a: F) -> I32 [CONVERSION CORNER] |_| bits::clamp_signed(a.ceil() as i64, 32);
    /// `f2i32_sat`, rounding up.
    F2i32RuSat f2i32_ru_sat(a: F) -> I32 [CONVERSION] |_| bits::clamp_signed(a.ceil() as i64, 32);
    /// `f2i32`, rounding down.
    F2i32Rd f2i32_rd(a: F) -> I32 [CONVERSION CORNER] |_| bits::clamp_signed(a.floor() as i64, 32);
    /// `f2i32_sat`, rounding down.
    F2i32RdSat f2i32_rd_sat(a: F) -> I32 [CONVERSION] |_| bits::clamp_signed(a.floor() as i64, 32);
    /// Clamps a signed integer to 32-bit signed.
    I2i32Sat i2i32_sat(a: I) -> I32 [CONVERSION] |_| bits::clamp_signed(a, 32);
    /// Clamps an unsigned integer to 32-bit signed.
    U2i32Sat u2i32_sat(a: U) -> I32 [CONVERSION]
        |_| bits::clamp_signed(i64::try_from(a).unwrap_or(i64::MAX), 32);
    /// Truncates a float to 32-bit unsigned; out of range it clamps, and NaN is 0.
    F2u32 f2u32(a: F) -> U32 [CONVERSION CORNER] |_| bits::clamp_unsigned(a as u64, 32);
    /// `f2u32`, with the clamping promised.
    F2u32Sat f2u32_sat(a: F) -> U32 [CONVERSION] |_| bits::clamp_unsigned(a as u64, 32);
    /// `f2u32`, rounding to nearest even.
    F2u32Rtne f2u32_rtne(a: F) -> U32 [CONVERSION CORNER]
        |_| bits::clamp_unsigned(a.round_ties_even() as u64, 32);
    /// `f2u32_sat`, rounding to nearest even.
    F2u32RtneSat f2u32_rtne_sat(a: F) -> U32 [CONVERSION]
        |_| bits::clamp_unsigned(a.round_ties_even() as u64, 32);
    /// `f2u32`, rounding up.
    F2u32Ru f2u32_ru(a: F) -> U32 [CONVERSION CORNER] |_| bits::clamp_unsigned(a.ceil() as u64, 32);
    /// `f2u32_sat`, rounding up.
    F2u32RuSat f2u32_ru_sat(a: F) -> U32 [CONVERSION] |_| bits::clamp_unsigned(a.ceil() as u64, 32);
    /// `f2u32`, rounding down.
    F2u32Rd f2u32_rd(a: F) -> U32 [CONVERSION CORNER] |_| bits::clamp_unsigned(a.floor() as u64, 32);
    /// `f2u32_sat`, rounding down.
    F2u32RdSat f2u32_rd_sat(a: F) -> U32 [CONVERSION] |_| bits::clamp_unsigned(a.floor() as u64, 32);
    /// Clamps a signed integer to 32-bit unsigned.
    I2u32Sat i2u32_sat(a: I) -> U32 [CONVERSION] |_| bits::clamp_unsigned(a.max(0) as u64, 32);
    /// Clamps an unsigned integer to 32-bit unsigned.
    U2u32Sat u2u32_sat(a: U) -> U32 [CONVERSION] |_| bits::clamp_unsigned(a, 32);
    /// A boolean as the 64-bit integer 0 or 1.
    B2i64 b2i64(a: B) -> I64 [CONVERSION] |_| a.into();
    /// Sign-extends or truncates to 64 bits.
    I2i64 i2i64(a: I) -> I64 [CONVERSION] |_| a;
    /// Zero-extends or truncates to 64 bits.
    U2u64 u2u64(a: U) -> U64 [CONVERSION] |_| a;
    /// Truncates a float to 64-bit signed; out of range it clamps, and NaN is 0.
    F2i64 f2i64(a: F) -> I64 [CONVERSION CORNER] |_| bits::clamp_signed(a as i64, 64);
    /// `f2i64`, with the clamping promised.
    F2i64Sat f2i64_sat(a: F) -> I64 [CONVERSION] |_| bits::clamp_signed(a as i64, 64);
    /// `f2i64`, rounding to nearest even.
    F2i64Rtne f2i64_rtne(a: F) -> I64 [CONVERSION CORNER]
        |_| bits::clamp_signed(a.round_ties_even() as i64, 64);
    /// `f2i64_sat`, rounding to nearest even.
    F2i64RtneSat f2i64_rtne_sat(a: F) -> I64 [CONVERSION]
        |_| bits::clamp_signed(a.round_ties_even() as i64, 64);
    /// `f2i64`, rounding up.
    F2i64Ru f2i64_ru(a: F) -> I64 [CONVERSION CORNER] |_| bits::clamp_signed(a.ceil() as i64, 64);
    /// `f2i64_sat`, rounding up.
    F2i64RuSat f2i64_ru_sat(a: F) -> I64 [CONVERSION] |_| bits::clamp_signed(a.ceil() as i64, 64);
    /// `f2i64`, rounding down.
    F2i64Rd f2i64_rd(a: F) -> I64 [CONVERSION CORNER] |_| bits::clamp_signed(a.floor() as i64, 64);
    /// `f2i64_sat`, rounding down.
    F2i64RdSat f2i64_rd_sat(a: F) -> I64 [CONVERSION] |_| bits::clamp_signed(a.floor() as i64, 64);
    /// Clamps a signed integer to 64-bit signed.
    I2i64Sat i2i64_sat(a: I) -> I64 [CONVERSION] |_| bits::clamp_signed(a, 64);
    /// Clamps an unsigned integer to 64-bit signed.
    U2i64Sat u2i64_sat(a: U) -> I64 [CONVERSION]
        |_| bits::clamp_signed(i64::try_from(a).unwrap_or(i64::MAX), 64);
    /// Truncates a float to 64-bit unsigned; out of range it clamps, and NaN is 0.
    F2u64 f2u64(a: F) -> U64 [CONVERSION CORNER] |_| bits::clamp_unsigned(a as u64, 64);
    /// `f2u64`, with the clamping promised.
    F2u64Sat f2u64_sat(a: F) -> U64 [CONVERSION] |_| bits::clamp_unsigned(a as u64, 64);
    /// `f2u64`, rounding to nearest even.
    F2u64Rtne f2u64_rtne(a: F) -> U64 [CONVERSION CORNER]
        |_| bits::clamp_unsigned(a.round_ties_even() as u64, 64);
    /// `f2u64_sat`, rounding to nearest even.
    F2u64RtneSat f2u64_rtne_sat(a: F) -> U64 [CONVERSION]
        |_| bits::clamp_unsigned(a.round_ties_even() as u64, 64);
    /// `f2u64`, rounding up.
    F2u64Ru f2u64_ru(a: F) -> U64 [CONVERSION CORNER] |_| bits::clamp_unsigned(a.ceil() as u64, 64);
    /// `f2u64_sat`, rounding up.
    F2u64RuSat f2u64_ru_sat(a: F) -> U64 [CONVERSION] |_| bits::clamp_unsigned(a.ceil() as u64, 64);
    /// `f2u64`, rounding down.
    F2u64Rd f2u64_rd(a: F) -> U64 [CONVERSION CORNER] |_| bits::clamp_unsigned(a.floor() as u64, 64);
    /// `f2u64_sat`, rounding down.
    F2u64RdSat f2u64_rd_sat(a: F) -> U64 [CONVERSION] |_| bits::clamp_unsigned(a.floor() as u64, 64);
    /// Clamps a signed integer to 64-bit unsigned.
    I2u64Sat i2u64_sat(a: I) -> U64 [CONVERSION] |_| bits::clamp_unsigned(a.max(0) as u64, 64);
    /// Clamps an unsigned integer to 64-bit unsigned.
    U2u64Sat u2u64_sat(a: U) -> U64 [CONVERSION] |_| bits::clamp_unsigned(a, 64);
    /// A boolean as the 16-bit float 0.0 or 1.0.
    B2f16 b2f16(a: B) -> F16 [CONVERSION] |_| a.into();
    /// A float as a 16-bit float, in the rounding mode of that width.
    F2f16 f2f16(a: F) -> F16 [CONVERSION] |_| a;
    /// `f2f16`, rounding to nearest even.
    F2f16Rtne f2f16_rtne(a: F) -> F16 [CONVERSION] |w| w.at(16).rounding(Rounding::NearestEven).round(a);
    /// `f2f16`, rounding toward zero.
    F2f16Rtz f2f16_rtz(a: F) -> F16 [CONVERSION] |w| w.at(16).rounding(Rounding::TowardZero).round(a);
    /// `f2f16`, rounding up.
    F2f16Ru f2f16_ru(a: F) -> F16 [CONVERSION] |w| w.at(16).rounding(Rounding::Up).round(a);
    /// `f2f16`, rounding down.
    F2f16Rd f2f16_rd(a: F) -> F16 [CONVERSION] |w| w.at(16).rounding(Rounding::Down).round(a);
    /// A signed integer as a 16-bit float, in the rounding mode of that width.
    I2f16 i2f16(a: I) -> F16 [CONVERSION] |w| w.at(16).integer(a.into());
    /// `i2f16`, rounding to nearest even.
    I2f16Rtne i2f16_rtne(a: I) -> F16 [CONVERSION]
        |w| w.at(16).rounding(Rounding::NearestEven).integer(a.into());
    /// `i2f16`, rounding toward zero.
    I2f16Rtz i2f16_rtz(a: I) -> F16 [CONVERSION]
        |w| w.at(16).rounding(Rounding::TowardZero).integer(a.into());
    /// `i2f16`, rounding up.
    I2f16Ru i2f16_ru(a: I) -> F16 [CONVERSION] |w| w.at(16).rounding(Rounding::Up).integer(a.into());
    /// `i2f16`, rounding down.
    I2f16Rd i2f16_rd(a: I) -> F16 [CONVERSION] |w| w.at(16).rounding(Rounding::Down).integer(a.into());
    /// An unsigned integer as a 16-bit float, in the rounding mode of that width.
    U2f16 u2f16(a: U) -> F16 [CONVERSION] |w| w.at(16).integer(a.into());
    /// `u2f16`, rounding to nearest even.
    U2f16Rtne u2f16_rtne(a: U) -> F16 [CONVERSION]
        |w| w.at(16).rounding(Rounding::NearestEven).integer(a.into());
    /// `u2f16`, rounding toward zero.
    U2f16Rtz u2f16_rtz(a: U) -> F16 [CONVERSION]
        |w| w.at(16).rounding(Rounding::TowardZero).integer(a.into());
    /// `u2f16`, rounding up.
    U2f16Ru u2f16_ru(a: U) -> F16 [CONVERSION] |w| w.at(16).rounding(Rounding::Up).integer(a.into());
    /// `u2f16`, rounding down.
    U2f16Rd u2f16_rd(a: U) -> F16 [CONVERSION] |w| w.at(16).rounding(Rounding::Down).integer(a.into());
    /// A boolean as the 32-bit float 0.0 or 1.0.
    B2f32 b2f32(a: B) -> F32 [CONVERSION] |_| a.into();
    /// A float as a 32-bit float, in the rounding mode of that width.
    F2f32 f2f32(a: F) -> F32 [CONVERSION] |_| a;
    /// `f2f32`, rounding to nearest even.
    F2f32Rtne f2f32_rtne(a: F) -> F32 [CONVERSION] |w| w.at(32).rounding(Rounding::NearestEven).round(a);
    /// `f2f32`, rounding toward zero.
    F2f32Rtz f2f32_rtz(a: F) -> F32 [CONVERSION] |w| w.at(32).rounding(Rounding::TowardZero).round(a);
    /// `f2f32`, rounding up.
    F2f32Ru f2f32_ru(a: F) -> F32 [CONVERSION] |w| w.at(32).rounding(Rounding::Up).round(a);
    /// `f2f32`, rounding down.
    F2f32Rd f2f32_rd(a: F) -> F32 [CONVERSION] |w| w.at(32).rounding(Rounding::Down).round(a);
    /// A signed integer as a 32-bit float, in the rounding mode of that width.
    I2f32 i2f32(a: I) -> F32 [CONVERSION] |w| w.at(32).integer(a.into());
    /// `i2f32`, rounding to nearest even.
    I2f32Rtne i2f32_rtne(a: I) -> F32 [CONVERSION]
        |w| w.at(32).rounding(Rounding::NearestEven).integer(a.into());
    /// `i2f32`, rounding toward zero.
    I2f32Rtz i2f32_rtz(a: I) -> F32 [CONVERSION]
        |w| w.at(32).rounding(Rounding::TowardZero).integer(a.into());
    /// `i2f32`, rounding up.
    I2f32Ru i2f32_ru(a: I) -> F32 [CONVERSION] |w| w.at(32).rounding(Rounding::Up).integer(a.into());
    /// `i2f32`, rounding down.
    I2f32Rd i2f32_rd(a: I) -> F32 [CONVERSION] |w| w.at(32).rounding(Rounding::Down).integer(a.into());
    /// An unsigned integer as a 32-bit float, in the rounding mode of that width.
    U2f32 u2f32(a: U) -> F32 [CONVERSION] |w| w.at(32).integer(a.into());
    /// `u2f32`, rounding to nearest even.
    U2f32Rtne u2f32_rtne(a: U) -> F32 [CONVERSION]
        |w| w.at(32).rounding(Rounding::NearestEven).integer(a.into());
    /// `u2f32`, rounding toward zero.
    U2f32Rtz u2f32_rtz(a: U) -> F32 [CONVERSION]
        |w| w.at(32).rounding(Rounding::TowardZero).integer(a.into());
    /// `u2f32`, rounding up.
    U2f32Ru u2f32_ru(a: U) -> F32 [CONVERSION] |w| w.at(32).rounding(Rounding::Up).integer(a.into());
    /// `u2f32`, rounding down.
    U2f32Rd u2f32_rd(a: U) -> F32 [CONVERSION] |w| w.at(32).rounding(Rounding::Down).integer(a.into());
    /// A boolean as the 64-bit float 0.0 or 1.0.
    B2f64 b2f64(a: B) -> F64 [CONVERSION] |_| a.into();
    /// A float as a 64-bit float, in the rounding mode of that width.
    F2f64 f2f64(a: F) -> F64 [CONVERSION] |_| a;
    /// A signed integer as a 64-bit float, in the rounding mode of that width.
    I2f64 i2f64(a: I) -> F64 [CONVERSION] |w| w.at(64).integer(a.into());
    /// `i2f64`, rounding to nearest even.
    I2f64Rtne i2f64_rtne(a: I) -> F64 [CONVERSION]
        |w| w.at(64).rounding(Rounding::NearestEven).integer(a.into());
    /// `i2f64`, rounding toward zero.
    I2f64Rtz i2f64_rtz(a: I) -> F64 [CONVERSION]
        |w| w.at(64).rounding(Rounding::TowardZero).integer(a.into());
    /// `i2f64`, rounding up.
    I2f64Ru i2f64_ru(a: I) -> F64 [CONVERSION] |w| w.at(64).rounding(Rounding::Up).integer(a.into());
    /// `i2f64`, rounding down.
    I2f64Rd i2f64_rd(a: I) -> F64 [CONVERSION] |w| w.at(64).rounding(Rounding::Down).integer(a.into());
    /// An unsigned integer as a 64-bit float, in the rounding mode of that width.
    U2f64 u2f64(a: U) -> F64 [CONVERSION] |w| w.at(64).integer(a.into());
    /// `u2f64`, rounding to nearest even.
    U2f64Rtne u2f64_rtne(a: U) -> F64 [CONVERSION]
        |w| w.at(64).rounding(Rounding::NearestEven).integer(a.into());
    /// `u2f64`, rounding toward zero.
    U2f64Rtz u2f64_rtz(a: U) -> F64 [CONVERSION]
        |w| w.at(64).rounding(Rounding::TowardZero).integer(a.into());
    /// `u2f64`, rounding up.
    U2f64Ru u2f64_ru(a: U) -> F64 [CONVERSION] |w| w.at(64).rounding(Rounding::Up).integer(a.into());
    /// `u2f64`, rounding down.
    U2f64Rd u2f64_rd(a: U) -> F64 [CONVERSION] |w| w.at(64).rounding(Rounding::Down).integer(a.into());
    /// A float as the nearest bfloat16.
    F2bf f2bf(a: F) -> U16 [] |_| BFLOAT.nearest(a);
    /// `f2bf`, rounding toward zero.
    F2bfRtz f2bf_rtz(a: F) -> U16 [] |_| BFLOAT.encode(a, Rounding::TowardZero);
    /// `f2bf`, rounding up.
    F2bfRu f2bf_ru(a: F) -> U16 [] |_| BFLOAT.encode(a, Rounding::Up);
    /// `f2bf`, rounding down.
    F2bfRd f2bf_rd(a: F) -> U16 [] |_| BFLOAT.encode(a, Rounding::Down);
    /// A bfloat16 as a 32-bit float.
    Bf2f bf2f(a: U16) -> F32 [] |_| BFLOAT.decode(a);
    /// A float as the nearest 8-bit E4M3 float; too large a one is NaN.
    F2e4m3 f2e4m3(a: F) -> U8 [] |_| E4M3.nearest(a);
    /// `f2e4m3`, clamping to the largest finite value.
    F2e4m3Sat f2e4m3_sat(a: F) -> U8 [] |_| E4M3.nearest(a.clamp(-448.0, 448.0));
    /// An 8-bit E4M3 float as a 32-bit float.
    E4m3ToF32 e4m3_to_f32(a: U8) -> F32 [] |_| E4M3.decode(a);
    /// A float as the nearest 8-bit E5M2 float; too large a one is infinite.
    F2e5m2 f2e5m2(a: F) -> U8 [] |_| E5M2.nearest(a);
    /// `f2e5m2`, clamping to the largest finite value.
    F2e5m2Sat f2e5m2_sat(a: F) -> U8 [] |_| E5M2.nearest(a.clamp(-57344.0, 57344.0));
    /// An 8-bit E5M2 float as a 32-bit float.
    E5m2ToF32 e5m2_to_f32(a: U8) -> F32 [] |_| E5M2.decode(a);
} } }
