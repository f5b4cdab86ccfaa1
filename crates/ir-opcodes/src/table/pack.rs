//! Packing, unpacking and vector construction.

macro_rules! pack_rows { ($($rest:tt)*) => { collect! { $($rest)*
    /// A vector of 2 scalars.
    Vec2 vec2(a: [U; 1], b: [U; 1]) -> [U; 2] [] |_| [a[0], b[0]];
    /// A vector of 3 scalars.
    Vec3 vec3(a: [U; 1], b: [U; 1], c: [U; 1]) -> [U; 3] [] |_| [a[0], b[0], c[0]];
    /// A vector of 4 scalars.
    Vec4 vec4(a: [U; 1], b: [U; 1], c: [U; 1], d: [U; 1]) -> [U; 4] [] |_| [a[0], b[0], c[0], d[0]];
    /// Joins 2 lanes of 16 bits, lane 0 lowest.
    Pack32_2x16 pack_32_2x16(a: [U16; 2]) -> [U32; 1] [] |_| [bits::pack(a, 16)];
    /// Splits into 2 lanes of 16 bits, the lowest first.
    Unpack32_2x16 unpack_32_2x16(a: [U32; 1]) -> [U16; 2] [] |_| bits::unpack(a[0], 16);
    /// Joins the low half `a` and the high half `b`.
    Pack32_2x16Split pack_32_2x16_split(a: U16, b: U16) -> U32 [] |_| a | b << 16;
    /// The low 16 bits.
    Unpack32_2x16SplitX unpack_32_2x16_split_x(a: U32) -> U16 [] |_| a;
    /// The high 16 bits.
    Unpack32_2x16SplitY unpack_32_2x16_split_y(a: U32) -> U16 [] |_| a >> 16;
    /// Joins 4 lanes of 8 bits, lane 0 lowest.
    Pack32_4x8 pack_32_4x8(a: [U8; 4]) -> [U32; 1] [] |_| [bits::pack(a, 8)];
    /// Splits into 4 lanes of 8 bits, the lowest first.
    Unpack32_4x8 unpack_32_4x8(a: [U32; 1]) -> [U8; 4] [] |_| bits::unpack(a[0], 8);
    /// Joins 2 lanes of 32 bits, lane 0 lowest.
    Pack64_2x32 pack_64_2x32(a: [U32; 2]) -> [U64; 1] [] |_| [bits::pack(a, 32)];
    /// Splits into 2 lanes of 32 bits, the lowest first.
    Unpack64_2x32 unpack_64_2x32(a: [U64; 1]) -> [U32; 2] [] |_| bits::unpack(a[0], 32);
    /// Joins the low half `a` and the high half `b`.
    Pack64_2x32Split pack_64_2x32_split(a: U32, b: U32) -> U64 [] |_| a | b << 32;
    /// The low 32 bits.
    Unpack64_2x32SplitX unpack_64_2x32_split_x(a: U64) -> U32 [] |_| a;
    /// The high 32 bits.
    Unpack64_2x32SplitY unpack_64_2x32_split_y(a: U64) -> U32 [] |_| a >> 32;
    /// Joins 4 lanes of 16 bits, lane 0 lowest.
    Pack64_4x16 pack_64_4x16(a: [U16; 4]) -> [U64; 1] [] |_| [bits::pack(a, 16)];
    /// Splits into 4 lanes of 16 bits, the lowest first.
    Unpack64_4x16 unpack_64_4x16(a: [U64; 1]) -> [U16; 4] [] |_| bits::unpack(a[0], 16);
    /// Joins the low 16 bits of each lane, lane 0 lowest.
    PackUvec2ToUint pack_uvec2_to_uint(a: [U32; 2]) -> [U32; 1] [] |_| [bits::pack(a, 16)];
    /// Joins the low 8 bits of each lane, lane 0 lowest.
    PackUvec4ToUint pack_uvec4_to_uint(a: [U32; 4]) -> [U32; 1] [] |_| [bits::pack(a, 8)];
    /// Rounds two lanes to the nearest half floats and joins them.
    PackHalf2x16 pack_half_2x16(a: [F32; 2]) -> [U32; 1] [] |_| [bits::pack(a.map(|x| HALF.nearest(x)), 16)];
    /// `pack_half_2x16` of two scalars.
    PackHalf2x16Split pack_half_2x16_split(a: [F32; 1], b: [F32; 1]) -> [U32; 1] []
        |_| [HALF.nearest(a[0]) | HALF.nearest(b[0]) << 16];
    /// Widens the two half floats of a word, the low one first.
    UnpackHalf2x16 unpack_half_2x16(a: [U32; 1]) -> [F32; 2] []
        |_| bits::unpack(a[0], 16).map(|x| HALF.decode(x));
    /// Widens the low half float.
    UnpackHalf2x16SplitX unpack_half_2x16_split_x(a: U32) -> F32 [] |_| HALF.decode(a & 0xffff);
    /// Widens the high half float.
    UnpackHalf2x16SplitY unpack_half_2x16_split_y(a: U32) -> F32 [] |_| HALF.decode(a >> 16);
    /// Clamps 2 lanes to -1..1, scales them to 16 bits, rounds to even and joins them.
    PackSnorm2x16 pack_snorm_2x16(a: [F32; 2]) -> [U32; 1] []
        |_| [bits::pack(a.map(|x| real::to_snorm(x, 16)), 16)];
    /// Splits into 2 lanes of 16 bits and scales them to -1..1.
    UnpackSnorm2x16 unpack_snorm_2x16(a: [U32; 1]) -> [F32; 2] []
        |_| bits::unpack(a[0], 16).map(|x| real::from_snorm(x, 16));
    /// Clamps 2 lanes to 0..1, scales them to 16 bits, rounds to even and joins them.
    PackUnorm2x16 pack_unorm_2x16(a: [F32; 2]) -> [U32; 1] []
        |_| [bits::pack(a.map(|x| real::to_unorm(x, 16)), 16)];
    /// Splits into 2 lanes of 16 bits and scales them to 0..1.
    UnpackUnorm2x16 unpack_unorm_2x16(a: [U32; 1]) -> [F32; 2] []
        |_| bits::unpack(a[0], 16).map(|x| real::from_unorm(x, 16));
    /// Clamps 4 lanes to -1..1, scales them to 8 bits, rounds to even and joins them.
    PackSnorm4x8 pack_snorm_4x8(a: [F32; 4]) -> [U32; 1] []
        |_| [bits::pack(a.map(|x| real::to_snorm(x, 8)), 8)];
    /// Splits into 4 lanes of 8 bits and scales them to -1..1.
    UnpackSnorm4x8 unpack_snorm_4x8(a: [U32; 1]) -> [F32; 4] []
        |_| bits::unpack(a[0], 8).map(|x| real::from_snorm(x, 8));
    /// Clamps 4 lanes to 0..1, scales them to 8 bits, rounds to even and joins them.
    PackUnorm4x8 pack_unorm_4x8(a: [F32; 4]) -> [U32; 1] []
        |_| [bits::pack(a.map(|x| real::to_unorm(x, 8)), 8)];
    /// Splits into 4 lanes of 8 bits and scales them to 0..1.
    UnpackUnorm4x8 unpack_unorm_4x8(a: [U32; 1]) -> [F32; 4] []
        |_| bits::unpack(a[0], 8).map(|x| real::from_unorm(x, 8));
} } }
