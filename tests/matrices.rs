//! The optimizer regroups products of matrices in the shapes that the frontend gives them.

use std::fmt::Write;

use nacre::interp::Interpreter;
use nacre::ir::{AluOp, Module, Operation, Target};

/// A matrix, or a vector if it has one column.
#[derive(Clone, Copy)]
struct Matrix {
    id: usize,
    rows: usize,
    columns: usize,
}

impl Matrix {
    fn ty(self) -> String {
        if self.columns == 1 {
            format!("%v{}", self.rows)
        } else {
            format!("%m{}x{}", self.columns, self.rows)
        }
    }
}

/// A compute shader that takes its matrices from the start of a buffer, and writes its results after them.
#[derive(Default)]
struct Program {
    code: String,
    decorations: String,
    ids: usize,
    loaded: usize,
    stored: usize,
}

const INPUTS: usize = 128;
const WORDS: usize = 256;

impl Program {
    fn define(&mut self, op: &str, ty: &str, operands: &str) -> usize {
        self.ids += 1;
        writeln!(self.code, "%x{} = {op} {ty} {operands}", self.ids).unwrap();
        self.ids
    }

    fn word(&mut self, position: usize) -> usize {
        self.define("OpAccessChain", "%word", &format!("%buffer %c0 %c{position}"))
    }

    fn load(&mut self, rows: usize, columns: usize) -> Matrix {
        let mut part = |_| {
            if columns > 1 {
                return format!(" %x{}", self.load(rows, 1).id);
            }
            self.loaded += 1;
            let word = self.word(self.loaded % INPUTS);
            format!(" %x{}", self.define("OpLoad", "%f32", &format!("%x{word}")))
        };
        let parts: String = (0..if columns > 1 { columns } else { rows }).map(&mut part).collect();
        let shape = Matrix { id: 0, rows, columns };
        Matrix { id: self.define("OpCompositeConstruct", &shape.ty(), &parts), ..shape }
    }

    fn multiply(&mut self, left: Matrix, right: Matrix) -> Matrix {
        let (op, rows, columns) = match (left.columns, right.columns) {
            (1, _) => ("OpVectorTimesMatrix", right.columns, 1),
            (_, 1) => ("OpMatrixTimesVector", left.rows, 1),
            _ => ("OpMatrixTimesMatrix", left.rows, right.columns),
        };
        let shape = Matrix { id: 0, rows, columns };
        Matrix { id: self.define(op, &shape.ty(), &format!("%x{} %x{}", left.id, right.id)), ..shape }
    }

    /// Writes a vector, or a matrix's first column.
    fn store(&mut self, value: Matrix) {
        for row in 0..value.rows {
            let column = if value.columns > 1 { "0" } else { "" };
            let scalar = self.define("OpCompositeExtract", "%f32", &format!("%x{} {column} {row}", value.id));
            let word = self.word(INPUTS + self.stored);
            self.stored += 1;
            writeln!(self.code, "OpStore %x{word} %x{scalar}").unwrap();
        }
    }

    fn words(&self) -> Vec<u32> {
        let mut types = String::new();
        for rows in 2..=4 {
            writeln!(types, "%v{rows} = OpTypeVector %f32 {rows}").unwrap();
            (2..=4).for_each(|columns| {
                writeln!(types, "%m{columns}x{rows} = OpTypeMatrix %v{rows} {columns}").unwrap()
            });
        }
        (0..WORDS).for_each(|number| writeln!(types, "%c{number} = OpConstant %u32 {number}").unwrap());
        let Self { code, decorations, .. } = self;
        let text = format!(
            r#"OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main" %buffer
            OpExecutionMode %main LocalSize 1 1 1 {decorations}
            OpDecorate %words ArrayStride 4 OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0
            OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
            %void = OpTypeVoid %type = OpTypeFunction %void %f32 = OpTypeFloat 32 %u32 = OpTypeInt 32 0 {types}
            %words = OpTypeRuntimeArray %f32 %Block = OpTypeStruct %words %word = OpTypePointer StorageBuffer %f32
            %block = OpTypePointer StorageBuffer %Block %buffer = OpVariable %block StorageBuffer
            %main = OpFunction %void None %type %top = OpLabel {code} OpReturn OpFunctionEnd"#
        );
        nacre::spirv::assemble(&text).unwrap()
    }

    /// The multiplications before and after optimizing, which must not change the results.
    fn multiplications(&self) -> [usize; 2] {
        let words = self.words();
        let before = nacre::frontend::lower(&words, &Default::default()).unwrap();
        let after = nacre::compile(&words, "main", Target::generic()).unwrap().into_module();
        after.validate().unwrap();
        assert_eq!(results(&before), results(&after), "{before}\n{after}");
        [&before, &after].map(multiplications)
    }
}

/// The inputs are so small that every product and sum is exact.
fn results(module: &Module) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut interpreter = Interpreter::new(module, 0).unwrap();
    let input: Vec<u8> = (0..WORDS).flat_map(|_| f32::from(random.i8(-1..=1)).to_le_bytes()).collect();
    interpreter.set_buffer(0, 0, input);
    interpreter.dispatch([1, 1, 1]).unwrap();
    interpreter.buffer(0, 0).unwrap().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

fn multiplications(module: &Module) -> usize {
    let body = module.functions().bodies().next().unwrap();
    let count = |value| match body.operation(value) {
        Operation::Alu(AluOp::Fmul | AluOp::Ffma | AluOp::Fdot2 | AluOp::Fdot3 | AluOp::Fdot4) => {
            usize::from(body.source_type(body.operands(value)[0]).lanes())
        }
        _ => 0,
    };
    body.values().map(count).sum()
}

/// `vectors` vectors, each times the product of three 4 by 4 matrices, of which the first has `decoration`.
fn chain(vectors: usize, is_vector_first: bool, decoration: Option<&str>) -> [usize; 2] {
    let mut program = Program::default();
    let [a, b, c] = [(); 3].map(|()| program.load(4, 4));
    let first = program.multiply(a, b);
    let product = program.multiply(first, c);
    if let Some(decoration) = decoration {
        program.decorations = format!("OpDecorate %x{} {decoration}", first.id);
    }
    for _ in 0..vectors {
        let vector = program.load(4, 1);
        let result = if is_vector_first {
            program.multiply(vector, product)
        } else {
            program.multiply(product, vector)
        };
        program.store(result);
    }
    program.multiplications()
}

#[test]
fn a_few_vectors_go_through_the_factors_and_many_through_the_product() {
    for is_vector_first in [false, true] {
        assert_eq!(chain(1, is_vector_first, None), [144, 48]);
        assert_eq!(chain(2, is_vector_first, None), [160, 96]);
        assert_eq!(chain(5, is_vector_first, None), [208, 208]);
    }
}

#[test]
fn a_precise_or_relaxed_product_stays_and_only_that_one() {
    for decoration in ["NoContraction", "RelaxedPrecision"] {
        assert_eq!(chain(1, false, Some(decoration)), [144, 64 + 32]);
        assert_eq!(chain(1, true, Some(decoration)), [144, 64 + 32]);
    }
}

#[test]
fn products_of_any_shapes_keep_their_values() {
    let (mut random, mut totals) = (fastrand::Rng::with_seed(5), [0; 2]);
    for _ in 0..150 {
        let mut program = Program::default();
        let mut matrices = vec![program.load(random.usize(2..=4), random.usize(2..=4))];
        for _ in 0..random.usize(1..=4) {
            let (old, size) = (matrices[random.usize(..matrices.len())], random.usize(2..=4));
            let [left, right] = if random.bool() {
                [old, program.load(old.columns, size)]
            } else {
                [program.load(size, old.rows), old]
            };
            matrices.push(program.multiply(left, right));
        }
        let mut vectors: Vec<Matrix> = Vec::new();
        for _ in 0..random.usize(1..=3) {
            let (matrix, is_vector_first) = (matrices[random.usize(1..matrices.len())], random.bool());
            let size = if is_vector_first { matrix.rows } else { matrix.columns };
            let earlier = vectors.first().copied().filter(|vector| vector.rows == size);
            let vector = earlier.unwrap_or_else(|| program.load(size, 1));
            vectors.push(if is_vector_first {
                program.multiply(vector, matrix)
            } else {
                program.multiply(matrix, vector)
            });
        }
        vectors.extend(matrices.get(random.usize(..12)));
        vectors.into_iter().for_each(|value| program.store(value));
        let counts = program.multiplications();
        totals = [0, 1].map(|side| totals[side] + counts[side]);
    }
    assert!(totals[1] * 5 < totals[0] * 3, "{totals:?}");
}
