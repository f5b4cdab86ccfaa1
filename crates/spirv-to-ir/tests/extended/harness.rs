//! Runs one instruction on given operands, through the frontend and the interpreter.

use std::fmt::Write;

use nacre_interp::Interpreter;
use nacre_ir_opcodes::{float_from_bits, float_to_bits};
use nacre_spirv_to_ir::{Options, lower};

/// A scalar or a vector: the name of its scalar type, such as `f32`, and the bits of its lanes.
#[derive(Clone)]
pub(crate) struct Number(pub(crate) &'static str, pub(crate) Vec<u64>);

fn bits(scalar: &str) -> u8 {
    scalar[1..].parse().unwrap()
}

pub(crate) fn floats(scalar: &'static str, lanes: &[f64]) -> Number {
    Number(scalar, lanes.iter().map(|&lane| float_to_bits(lane, bits(scalar))).collect())
}

pub(crate) fn integers(scalar: &'static str, lanes: &[i64]) -> Number {
    Number(scalar, lanes.iter().map(|&lane| lane as u64 & u64::MAX >> (64 - bits(scalar))).collect())
}

impl Number {
    pub(crate) fn floats(&self) -> Vec<f64> {
        self.1.iter().map(|&lane| float_from_bits(lane, bits(self.0))).collect()
    }

    pub(crate) fn signed(&self) -> Vec<i64> {
        let unused = 64 - bits(self.0);
        self.1.iter().map(|&lane| (lane << unused) as i64 >> unused).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Shader,
    Kernel,
}

fn type_name(scalar: &str, lanes: usize) -> String {
    if lanes == 1 { format!("%{scalar}") } else { format!("%{scalar}x{lanes}") }
}

/// Runs `code`, which makes `%result` from the operands `%0`, `%1` and so on, and may use the
/// instruction set `%set`. `%T` stands for the result's type.
pub(crate) fn run(
    kind: Kind,
    code: &str,
    (scalar, lanes): (&'static str, usize),
    operands: &[Number],
) -> Number {
    let result = type_name(scalar, lanes);
    let (mut constants, mut casts) = (String::new(), String::new());
    let mut code = code.replace("%T", &result);
    for (index, Number(scalar, lanes)) in operands.iter().enumerate() {
        let (raw, name) = (format!("u{}", bits(scalar)), format!("%operand{index}"));
        let mut parts = String::new();
        for (lane, bits) in lanes.iter().enumerate() {
            writeln!(constants, "{name}_{lane} = OpConstant %{raw} {bits}").unwrap();
            write!(parts, " {name}_{lane}").unwrap();
        }
        if lanes.len() > 1 {
            writeln!(constants, "{name}_all = OpConstantComposite {}{parts}", type_name(&raw, lanes.len()))
                .unwrap();
            parts = format!(" {name}_all");
        }
        writeln!(casts, "{name} = OpBitcast {}{parts}", type_name(scalar, lanes.len())).unwrap();
        code = code.replace(&format!("%{index}"), &name);
    }
    let mut types = String::from("%void = OpTypeVoid\n");
    for name in ["u8", "u16", "u32", "u64", "f16", "f32", "f64"] {
        let (op, sign) = if name.starts_with('f') { ("Float", "") } else { ("Int", " 0") };
        writeln!(types, "%{name} = OpType{op} {}{sign}", bits(name)).unwrap();
        for count in [2, 3, 4].into_iter().chain((kind == Kind::Kernel).then_some(8)) {
            writeln!(types, "%{name}x{count} = OpTypeVector %{name} {count}").unwrap();
        }
    }
    let common =
        "OpCapability Int8 OpCapability Int16 OpCapability Int64 OpCapability Float16 OpCapability Float64
        OpCapability DotProduct OpCapability DotProductInputAll OpCapability DotProductInput4x8BitPacked";
    let text = match kind {
        Kind::Shader => format!(
            r#"{common} OpCapability Shader OpCapability StorageBuffer8BitAccess OpCapability StorageBuffer16BitAccess
            %set = OpExtInstImport "GLSL.std.450" OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main "main" %buffer OpExecutionMode %main LocalSize 1 1 1
            OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0
            OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
            {types} {constants} %zero = OpConstantNull %u32
            %mat2 = OpTypeMatrix %f32x2 2 %mat3 = OpTypeMatrix %f32x3 3 %mat4 = OpTypeMatrix %f32x4 4
            %half2 = OpTypeMatrix %f16x2 2
            %Block = OpTypeStruct {result} %block = OpTypePointer StorageBuffer %Block
            %pointer = OpTypePointer StorageBuffer {result} %buffer = OpVariable %block StorageBuffer
            %signature = OpTypeFunction %void %main = OpFunction %void None %signature %start = OpLabel
            %out = OpAccessChain %pointer %buffer %zero"#
        ),
        Kind::Kernel => format!(
            r#"{common} OpCapability Kernel OpCapability Addresses OpCapability Vector16
            %set = OpExtInstImport "OpenCL.std" OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %main "main"
            {types} {constants} %pointer = OpTypePointer CrossWorkgroup {result}
            %halves = OpTypePointer CrossWorkgroup %f16 %signature = OpTypeFunction %void %pointer
            %main = OpFunction %void None %signature %out = OpFunctionParameter %pointer %start = OpLabel"#
        ),
    };
    let text = format!("{text}\n{casts}{code}\nOpStore %out %result OpReturn OpFunctionEnd");
    let module = lower(&nacre_spirv::assemble(&text).unwrap(), &Options::default());
    let module = module.unwrap_or_else(|error| panic!("{code}: {error}"));
    let mut interpreter = Interpreter::new(&module, 0).unwrap();
    interpreter.set_buffer(0, 0, vec![0; 64]);
    interpreter.dispatch([1, 1, 1]).unwrap();
    let chunks = interpreter.buffer(0, 0).unwrap().chunks(usize::from(bits(scalar) / 8)).take(lanes);
    Number(
        scalar,
        chunks.map(|bytes| bytes.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte))).collect(),
    )
}

/// An extended instruction whose result has the given type.
pub(crate) fn call_as(kind: Kind, name: &str, result: (&'static str, usize), operands: &[Number]) -> Number {
    let list: Vec<_> = (0..operands.len()).map(|index| format!("%{index}")).collect();
    run(kind, &format!("%result = OpExtInst %T %set {name} {}", list.join(" ")), result, operands)
}

/// An extended instruction whose result has the type of its first operand.
pub(crate) fn call(kind: Kind, name: &str, operands: &[Number]) -> Number {
    call_as(kind, name, (operands[0].0, operands[0].1.len()), operands)
}

/// The same, on 32-bit floats.
pub(crate) fn on_floats(kind: Kind, name: &str, operands: &[&[f64]]) -> Vec<f64> {
    call(kind, name, &operands.iter().map(|lanes| floats("f32", lanes)).collect::<Vec<_>>()).floats()
}

#[track_caller]
pub(crate) fn assert_close(actual: &[f64], expected: &[f64], relative: f64, absolute: f64, what: &str) {
    let close =
        |(actual, expected): (&f64, &f64)| (actual - expected).abs() <= relative * expected.abs() + absolute;
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(close),
        "{what} gives {actual:?}, not {expected:?}"
    );
}

/// Zeroes must agree in sign, and a NaN equals any other.
#[track_caller]
pub(crate) fn assert_same(actual: &[f64], expected: &[f64]) {
    assert_eq!(format!("{actual:?}"), format!("{expected:?}"));
}
