//! The meanings of integer and boolean operations, on bit vectors.

use nacre_ir_opcodes::AluOp::*;
use nacre_ir_opcodes::{BaseType, Conversion};

use super::{Call, boolean, constant};

fn resize(term: &str, from: u8, to: u8, signed: bool) -> String {
    if to <= from {
        format!("((_ extract {} 0) {term})", to - 1)
    } else {
        format!("((_ {}_extend {}) {term})", if signed { "sign" } else { "zero" }, to - from)
    }
}

pub(super) fn meaning(call: &Call<'_>) -> Option<String> {
    let &Call { op, bits, result_bits, .. } = call;
    let [a, b, c, d] = [0, 1, 2, 3].map(|index| call.inputs.get(index).map_or("", String::as_str));
    let signed = op.info().inputs()[0].base() == BaseType::Int;
    let number = |value: u64| constant(value, bits);
    let (zero, one, ones) = (number(0), number(1), number(u64::MAX));
    let binary = |name: &str| format!("({name} {a} {b})");
    let test = |name: &str| boolean(&binary(name), result_bits);
    let less = if signed { "bvslt" } else { "bvult" };
    let min = |x: &str, y: &str| format!("(ite ({less} {x} {y}) {x} {y})");
    let max = |x: &str, y: &str| format!("(ite ({less} {x} {y}) {y} {x})");
    let divide = |name: &str| format!("(ite (= {b} {zero}) {zero} ({name} {a} {b}))");
    let modulo =
        |count: &str| format!("(bvand {} {})", resize(count, 32, bits, false), number(u64::from(bits) - 1));
    let wide = |term: &str, extra: u8| resize(term, bits, bits + extra, signed);
    let bit = |index: u8| format!("((_ extract {index} {index}) {a})");
    let position = |order: &mut dyn Iterator<Item = u8>,
                    none: u64,
                    differs: &str,
                    result: &dyn Fn(u8) -> u8| {
        order.fold(constant(none, 32), |rest, index| {
            format!("(ite (distinct {} {differs}) {} {rest})", bit(index), constant(result(index).into(), 32))
        })
    };
    let saturate = |name: &str| {
        let exact = format!("({name} {} {})", wide(a, 1), wide(b, 1));
        let limit =
            format!("(ite (bvslt {a} {zero}) {} {})", number(1 << (bits - 1)), number((1 << (bits - 1)) - 1));
        format!("(ite (= {exact} {}) {} {limit})", wide(&binary(name), 1), binary(name))
    };
    let low_bits = |count: &str| format!("(bvsub (bvshl {one} {count}) {one})");
    let extend = |field: &str, count: &str| {
        let unused = format!("(bvsub {} {count})", number(32));
        format!("({} (bvshl {field} {unused}) {unused})", if signed { "bvashr" } else { "bvlshr" })
    };
    let within = |offset: &str, count: &str, term: String| {
        let limit = number(32);
        format!("(ite (and (bvule {offset} {limit}) (bvule {count} (bvsub {limit} {offset}))) {term} {zero})")
    };
    Some(match op {
        Imov => a.into(),
        Iadd => binary("bvadd"),
        Isub => binary("bvsub"),
        Imul => binary("bvmul"),
        Iand => binary("bvand"),
        Ior => binary("bvor"),
        Ixor => binary("bvxor"),
        Inot => format!("(bvnot {a})"),
        Ineg => format!("(bvneg {a})"),
        Iabs => format!("(ite (bvslt {a} {zero}) (bvneg {a}) {a})"),
        Isign => format!("(ite (bvslt {a} {zero}) {ones} (ite (= {a} {zero}) {zero} {one}))"),
        Imin | Umin => min(a, b),
        Imax | Umax => max(a, b),
        Imin3 | Umin3 => min(&min(a, b), c),
        Imax3 | Umax3 => max(&max(a, b), c),
        Imed3 | Umed3 => max(&min(&max(a, b), c), &min(a, b)),
        Idiv => divide("bvsdiv"),
        Udiv => divide("bvudiv"),
        Irem => divide("bvsrem"),
        Imod => divide("bvsmod"),
        Umod => divide("bvurem"),
        Ishl => format!("(bvshl {a} {})", modulo(b)),
        Ishr => format!("(bvashr {a} {})", modulo(b)),
        Ushr => format!("(bvlshr {a} {})", modulo(b)),
        Urol => format!("(bvor (bvshl {a} {}) (bvlshr {a} {}))", modulo(b), modulo(&format!("(bvneg {b})"))),
        Uror => format!("(bvor (bvlshr {a} {}) (bvshl {a} {}))", modulo(b), modulo(&format!("(bvneg {b})"))),
        Ieq | Ieq32 => test("="),
        Ine | Ine32 => test("distinct"),
        Ilt | Ilt32 | Ult | Ult32 => test(less),
        Ige | Ige32 => test("bvsge"),
        Uge | Uge32 => test("bvuge"),
        B32csel => format!("(ite (= {a} {zero}) {c} {b})"),
        I2b1 | I2b32 | B2b1 | B2b32 => boolean(&format!("(distinct {a} {zero})"), result_bits),
        B2i1 | B2i8 | B2i16 | B2i32 | B2i64 => {
            format!("(ite (= {a} {zero}) {} {})", constant(0, result_bits), constant(1, result_bits))
        }
        UaddCarry => format!("(ite (bvult (bvadd {a} {b}) {a}) {one} {zero})"),
        UsubBorrow => format!("(ite (bvult {a} {b}) {one} {zero})"),
        UaddSat => format!("(ite (bvult (bvadd {a} {b}) {a}) {ones} (bvadd {a} {b}))"),
        UsubSat => format!("(ite (bvult {a} {b}) {zero} (bvsub {a} {b}))"),
        IaddSat => saturate("bvadd"),
        IsubSat => saturate("bvsub"),
        Ihadd | Uhadd | Irhadd | Urhadd => {
            let carry = u8::from(matches!(op, Irhadd | Urhadd));
            format!("((_ extract {bits} 1) (bvadd {} {} (_ bv{carry} {})))", wide(a, 1), wide(b, 1), bits + 1)
        }
        ImulHigh | UmulHigh => {
            format!("((_ extract {} {bits}) (bvmul {} {}))", 2 * bits - 1, wide(a, bits), wide(b, bits))
        }
        Imul2x32_64 | Umul2x32_64 => format!("(bvmul {} {})", wide(a, 32), wide(b, 32)),
        BitCount => (0..bits).fold(constant(0, 32), |sum, index| {
            format!("(bvadd {sum} {})", resize(&bit(index), 1, 32, false))
        }),
        FindLsb => position(&mut (0..bits).rev(), u64::MAX, "#b0", &|index| index),
        UfindMsb => position(&mut (0..bits), u64::MAX, "#b0", &|index| index),
        IfindMsb => position(&mut (0..bits), u64::MAX, &bit(31), &|index| index),
        Uclz => position(&mut (0..bits), bits.into(), "#b0", &|index| bits - 1 - index),
        BitfieldReverse => (1..32).fold(bit(0), |high, index| format!("(concat {high} {})", bit(index))),
        Bfm => format!("(bvshl {} {})", low_bits(&modulo(a)), modulo(b)),
        Bfi => format!("(bvor (bvand (bvmul {b} (bvand {a} (bvneg {a}))) {a}) (bvand {c} (bvnot {a})))"),
        Ubfe => extend(&format!("(bvlshr {a} {})", modulo(b)), &modulo(c)),
        Ibfe => extend(&format!("(bvashr {a} {})", modulo(b)), &modulo(c)),
        UbitfieldExtract | IbitfieldExtract => within(b, c, extend(&format!("(bvlshr {a} {b})"), c)),
        BitfieldInsert => {
            let field = format!("(bvshl {} {c})", low_bits(d));
            within(c, d, format!("(bvor (bvand (bvshl {b} {c}) {field}) (bvand {a} (bvnot {field})))"))
        }
        ExtractU8 | ExtractI8 | ExtractU16 | ExtractI16 => {
            let size = if matches!(op, ExtractU8 | ExtractI8) { 8 } else { 16 };
            let shift =
                format!("(bvand (bvmul {b} {}) {})", number(size.into()), number(u64::from(bits) - 1));
            resize(&resize(&format!("(bvlshr {a} {shift})"), bits, size, false), size, bits, signed)
        }
        Pack32_2x16Split | Pack64_2x32Split => format!("(concat {b} {a})"),
        Unpack32_2x16SplitX | Unpack64_2x32SplitX => resize(a, bits, result_bits, false),
        Unpack32_2x16SplitY | Unpack64_2x32SplitY => format!("((_ extract {} {result_bits}) {a})", bits - 1),
        _ => {
            let conversion = Conversion::of(op, bits).filter(|conversion| !conversion.saturates())?;
            let is_integer = |base| matches!(base, BaseType::Int | BaseType::Uint);
            let integers =
                is_integer(conversion.source().base()) && is_integer(conversion.destination().base());
            integers.then(|| resize(a, bits, result_bits, signed))?
        }
    })
}
