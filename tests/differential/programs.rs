//! Small random programs as IR text, each kind dense in what one group of lowering passes looks for.

use std::fmt::Write;

use crate::recipe::Choices;

/// A compute shader that appends its results to buffer 0, in a row for each invocation.
struct Text<'a> {
    choices: &'a mut Choices,
    declarations: String,
    code: String,
    names: usize,
    results: usize,
}

impl<'a> Text<'a> {
    fn new(choices: &'a mut Choices, invocations: u32, declarations: &str) -> Self {
        let declarations = format!(
            "nacre 1
            struct $Words [Block] {{ words: array<u32, stride 4> offset 0 }}
            var @out: storage $Words [Binding 0, Restrict]
            var @in: storage $Words [Binding 1, Restrict]
            var @index: input u32 [BuiltIn LocalInvocationIndex]
            {declarations}
            entry compute @main (@index) [LocalSize {invocations} 1 1]"
        );
        let code = "%who = load @index; %row = imul %who, 256; %outs = member @out, words; %ins = member @in, words\n".into();
        Self { choices, declarations, code, names: 0, results: 0 }
    }

    /// Adds an instruction, with a stated type if `ty` is not empty, and gives its name.
    fn typed(&mut self, ty: &str, instruction: &str) -> String {
        self.names += 1;
        let colon = if ty.is_empty() { "" } else { ": " };
        writeln!(self.code, "%v{}{colon}{ty} = {instruction}", self.names).unwrap();
        format!("%v{}", self.names)
    }

    fn value(&mut self, instruction: &str) -> String {
        self.typed("", instruction)
    }

    fn line(&mut self, line: &str) {
        writeln!(self.code, "{line}").unwrap();
    }

    fn keep(&mut self, word: &str) {
        self.results += 1;
        let index = self.value(&format!("iadd %row, {}", self.results % 256));
        let place = self.value(&format!("element %outs, {index}"));
        self.line(&format!("store {place}, {word}"));
    }

    fn keep_lanes(&mut self, vector: &str, lanes: usize) {
        ["x", "y", "z", "w"][..lanes].iter().for_each(|lane| self.keep(&format!("{vector}.{lane}")));
    }

    /// A number that the compiler does not know, and all invocations agree on.
    fn unknown(&mut self, number: i64) -> String {
        // The first word of the input is 0.
        let place = self.value("element %ins, 0");
        let zero = self.value(&format!("load {place}"));
        // A sum would be seen through.
        self.value(&format!("ixor {zero}, {}", number as u32))
    }

    /// A number from `least` on, below `least + span`, that differs between invocations.
    fn varying(&mut self, least: i64, span: u32) -> String {
        let mixed = self.value(&format!("imul %who, {}", 1 + 2 * self.choices.clone().below(4)));
        let start = self.choices.below(9) as i64;
        let start = self.unknown(start);
        let sum = self.value(&format!("iadd {mixed}, {start}"));
        let rest = self.value(&format!("umod {sum}, {span}"));
        self.value(&format!("iadd {rest}, {}", least as u32))
    }

    fn pick(&mut self, items: &[String]) -> String {
        items[items.len() - 1 - self.choices.below(items.len().min(5))].clone()
    }

    fn finish(self) -> String {
        format!("{}\nfn @main() {{\n{}}}", self.declarations, self.code)
    }
}

/// Neighbouring accesses around both ends of two 64-byte buffers.
pub(crate) fn stray_accesses(choices: &mut Choices) -> String {
    let shapes = [
        ("u32", 32, 1),
        ("u32", 32, 1),
        ("u32x2", 32, 2),
        ("u32x4", 32, 4),
        ("u16", 16, 1),
        ("u8", 8, 1),
        ("u64", 64, 1),
    ];
    let (element, bits, lanes) = choices.pick(&shapes);
    let (stride, start) = (bits / 8 * lanes, choices.pick(&[0, 16]));
    let declarations = format!(
        "struct $B [Block] {{ head: array<u32, 4, stride 4> offset 0; items: array<{element}, stride {stride}> offset {start} }}
        var @b: storage $B [Binding 20]
        var @u: uniform $B [Binding 21]"
    );
    let declarations = if start == 0 {
        declarations.replace("head: array<u32, 4, stride 4> offset 0; ", "")
    } else {
        declarations
    };
    let mut text = Text::new(choices, 1, &declarations);
    for _ in 0..3 {
        let edge = text.choices.pick(&[0, -start / stride, (64 - start) / stride, (1 << 32) / stride]);
        let near = edge + text.choices.below(5) as i64 - 3;
        let (base, buffer) = (text.unknown(near), text.choices.pick(&["@b", "@b", "@u"]));
        let (items, writes) =
            (text.value(&format!("member {buffer}, items")), buffer == "@b" && text.choices.chance(40));
        let mut loaded = Vec::new();
        for step in 0..2 + text.choices.below(4) as i64 {
            let index = text.value(&format!("iadd {base}, {}", (step - 1) as u32));
            let mut place = text.value(&format!("element {items}, {index}"));
            let is_whole = lanes == 1 || text.choices.chance(50);
            if !is_whole {
                let lane = text.choices.below(lanes as usize);
                place = text.value(&format!("element {place}, {lane}"));
            }
            if writes {
                let numbers =
                    vec![(step + 7).to_string(); if is_whole { lanes as usize } else { 1 }].join(", ");
                let numbers = if numbers.contains(',') { format!("({numbers})") } else { numbers };
                let stored = text.value(&format!("u2u{bits} {numbers}"));
                text.line(&format!("store {place}, {stored}"));
            }
            if !writes || text.choices.chance(25) {
                loaded.push(text.value(&format!("load {place}")));
            }
        }
        if start > 0 {
            let head = text.value(&format!("member {buffer}, head"));
            let place = text.value(&format!("element {head}, 3"));
            loaded.push(text.value(&format!("load {place}")));
        }
        for value in loaded {
            let word = text.value(&format!("u2u32 {value}.x"));
            text.keep(&word);
        }
    }
    text.finish()
}

/// Loads in loops that may make no trip, of which some would fault or go stale if they moved.
pub(crate) fn loads_in_loops(choices: &mut Choices) -> String {
    let declarations = "struct $U [Block] { words: array<u32, 64, stride 4> offset 0 }
        var @u: uniform $U [Binding 20]
        var @s: storage $U [Binding 21]
        var @p: push_constant $U";
    let mut text = Text::new(choices, 1, declarations);
    let depth = 1 + text.choices.below(2);
    let mut has_trips = true;
    let access = |text: &mut Text<'_>, may_fault: bool| {
        let buffer = text.choices.pick(&["@u", "@u", "@s", "@p"]);
        let is_outside = may_fault && buffer != "@p" && text.choices.chance(40);
        let index = text.choices.below(8) as i64 + if is_outside { 40 } else { 0 };
        let index = if text.choices.chance(25) { text.unknown(index) } else { index.to_string() };
        let words = text.value(&format!("member {buffer}, words"));
        let place = text.value(&format!("element {words}, {index}"));
        let word = text.value(&format!("load {place}"));
        if buffer == "@s" && text.choices.chance(40) {
            let next = text.value(&format!("iadd {word}, 1"));
            text.line(&format!("store {place}, {next}"));
        }
        text.keep(&word);
    };
    for level in 0..depth {
        let trips = text.choices.below(3) as i64;
        let limit = text.unknown(trips);
        text.line(&format!("loop {{ %i{level} = phi entry: 0, back: %next{level}"));
        (0..text.choices.below(3)).for_each(|_| access(&mut text, !has_trips));
        let done = text.value(&format!("uge %i{level}, {limit}"));
        text.line(&format!("if {done} {{ break }}"));
        has_trips &= trips > 0;
        (0..1 + text.choices.below(3)).for_each(|_| access(&mut text, !has_trips));
    }
    (0..depth).rev().for_each(|level| text.line(&format!("%next{level} = iadd %i{level}, 1 }}")));
    text.finish()
}

/// Subgroup operations and atomics, on uniform values and others, with some invocations missing.
pub(crate) fn uniform_operations(choices: &mut Choices) -> String {
    let mut text = Text::new(
        choices,
        6,
        "var @counters: storage $Words [Binding 20]; var @group: input u32x3 [BuiltIn WorkgroupId]",
    );
    let group = text.value("load @group");
    text.keep_lanes(&group, 1);
    for round in 0..4 {
        let (lot, number) = (text.varying(0, 4), text.choices.integer(32) as i64);
        let takes_part = text.value(&format!("ine {lot}, 0"));
        text.line(&format!("if {takes_part} {{"));
        let value = if text.choices.chance(70) { text.unknown(number) } else { text.varying(number, 7) };
        let op = text.choices.pick(&["iadd", "iadd", "ixor", "iand", "ior", "umin", "imax"]);
        let result = match text.choices.pick(&[
            "atomic",
            "atomic",
            "reduce",
            "inclusive_scan",
            "exclusive_scan",
            "broadcast_first",
        ]) {
            "atomic" => {
                let counters = text.value("member @counters, words");
                let place = text.value(&format!("element {counters}, {round}"));
                text.value(&format!("atomic {place}, {value} [scope=Device, operation={op}]"))
            }
            "broadcast_first" => text.value(&format!("broadcast_first {value} [scope=Subgroup]")),
            name => text.value(&format!("{name} {value} [scope=Subgroup, operation={op}]")),
        };
        if text.choices.chance(80) {
            text.keep(&result);
        }
        text.line("}");
    }
    text.finish()
}

/// Arithmetic on vectors of small whole numbers, in 16 bits or relaxed, and samples with 16-bit ends.
pub(crate) fn halves(choices: &mut Choices) -> String {
    let mut text = Text::new(choices, 2, "var @t: resource sampled<image<f32, 2D>> [Binding 20]");
    let (is_float, is_relaxed) = (text.choices.chance(60), text.choices.chance(50));
    let (mark, narrow, widen) = match (is_float, is_relaxed) {
        (true, true) => (" [exact, relaxed]", "i2f32", "f2i32"),
        (true, false) => (" [exact]", "i2f16", "f2i32"),
        (false, true) => (" [relaxed, as_signed]", "imov", "imov"),
        (false, false) => ("", "u2u16", "i2i32"),
    };
    let mut values = Vec::new();
    for _ in 0..2 {
        let lanes = [(); 4].map(|()| text.varying(-2, 5)).join(", ");
        let vector = text.value(&format!("vec4 {lanes}"));
        values.push(text.value(&format!("{narrow} {vector}")));
    }
    let limit = text.unknown(2);
    let phi_mark = if is_float && is_relaxed {
        " [relaxed, as_float]"
    } else if is_relaxed {
        mark
    } else {
        ""
    };
    text.line(&format!(
        "loop {{ %i = phi entry: 0, back: %next; %sum = phi entry: {}, back: %new{phi_mark}",
        values[0]
    ));
    let done = text.value(&format!("uge %i, {limit}"));
    text.line(&format!("if {done} {{ break }}"));
    for step in 0..2 + text.choices.below(5) {
        // Only a first product stays small enough to be exact.
        let op = text.choices.pick(&["mul", "add", "sub", "min", "max"][usize::from(step > 0)..]);
        let (left, right, lanes) = (
            text.pick(&values),
            text.pick(&values),
            text.choices.pick(&["xyzw", "xyzw", "yxwz", "xxzz", "wxyz"]),
        );
        values.push(
            text.value(&format!("{}{op} {left}, {right}.{lanes}{mark}", if is_float { "f" } else { "i" })),
        );
    }
    text.line(&format!(
        "%new = {}add %sum, {}{mark}; %next = iadd %i, 1 }}",
        if is_float { "f" } else { "i" },
        values[values.len() - 1]
    ));
    let words = text.value(&format!("{widen} %sum"));
    text.keep_lanes(&words, 4);
    if is_float && !is_relaxed {
        let place = text.value("fmul %sum.xy, 0.0625 [exact]");
        let (place, handle) = (text.value(&format!("f2f32 {place}")), text.value("load @t"));
        let texel =
            text.typed("32x4", &format!("texture sample image: {handle}, coordinate: {place}, lod: 1.0"));
        let half = text.value(&format!("f2f16 {texel}"));
        let words = text.value(&format!("u2u32 {half}"));
        text.keep_lanes(&words, 4);
    }
    text.finish()
}

/// Queries, fetches, writes and atomics in and out of bounds, and samples of cubes.
pub(crate) fn textures(choices: &mut Choices) -> String {
    let declarations = "var @cubes: resource sampled<image<f32, Cube, arrayed>> [Binding 20]
        var @layers: resource image<u32, 2D, arrayed> [Binding 21]
        var @samples: resource image<i32, 2D, multisampled> [Binding 22]
        var @storage: resource image<u32, 2D, storage, format R32ui> [Binding 23]";
    let mut text = Text::new(choices, 4, declarations);
    let vector = |text: &mut Text<'_>, spans: &[(i64, u32)]| {
        let lanes: Vec<String> = spans.iter().map(|&(least, span)| text.varying(least, span)).collect();
        text.value(&format!("vec{} {}", lanes.len(), lanes.join(", ")))
    };
    for _ in 0..3 {
        let choice = text.choices.below(9);
        let handle = text.value(&format!(
            "load @{}",
            ["cubes", "cubes", "cubes", "layers", "layers", "samples", "samples", "storage", "storage"]
                [choice]
        ));
        let (level, any_level) = (text.varying(0, 3), text.varying(-1, 6));
        let (result, lanes) = match choice {
            0 | 1 => {
                // The longest lane is a power of two, so that the projection is exact.
                let mut spans = [(-3, 7), (-3, 7), (-3, 7), (-1, 4)];
                spans[text.choices.below(3)] = (text.choices.pick(&[4, -4]), 1);
                let direction = vector(&mut text, &spans);
                let direction = text.value(&format!("i2f32 {direction}"));
                let rest = ["gradient_x: (1.0, 0.0, 0.5), gradient_y: (0.0, 4.0, 1.0)", "lod: 1.0"][choice];
                (
                    text.typed(
                        "32x4",
                        &format!("texture sample image: {handle}, coordinate: {direction}, {rest}"),
                    ),
                    4,
                )
            }
            2 | 3 => (text.typed("32x3", &format!("texture size image: {handle}, lod: {level}")), 3),
            4 => {
                let place = vector(&mut text, &[(-1, 6), (-1, 5), (0, 3)]);
                (text.typed("32x4", &format!("texture fetch image: {handle}, coordinate: {place}, lod: {any_level}, offset: (1, 0)")), 4)
            }
            5 => (text.typed("32x2", &format!("texture size image: {handle}")), 2),
            6 => {
                let place = vector(&mut text, &[(-1, 10), (0, 5)]);
                (
                    text.typed(
                        "32x4",
                        &format!("texture fetch image: {handle}, coordinate: {place}, sample: {any_level}"),
                    ),
                    4,
                )
            }
            _ => {
                // Each invocation has a row of its own.
                let column = text.varying(-2, 12);
                let place = text.value(&format!("vec2 {column}, %who"));
                if choice == 7 {
                    text.line(&format!(
                        "texture write image: {handle}, coordinate: {place}, texel: (5, 6, 7, 8)"
                    ));
                } else {
                    let texel = text.typed("ptr<image, u32>", &format!("texel_pointer @storage, {place}, 0"));
                    text.value(&format!("atomic {texel}, 3 [scope=Device, operation=iadd]"));
                }
                (text.typed("32x4", &format!("texture read image: {handle}, coordinate: {place}")), 4)
            }
        };
        text.keep_lanes(&result, lanes);
    }
    text.finish()
}

/// A product of matrices of any shape and layout, with what may be done to them before and after.
pub(crate) fn matrices(choices: &mut Choices) -> String {
    let mut text = Text::new(choices, 4, "");
    let sizes = [(); 3].map(|()| text.choices.pick(&[1, 2, 3, 4, 8]));
    let [rows, columns, depth] = if text.choices.chance(50) { [4; 3] } else { sizes };
    let (factor, sum) = text.choices.pick(&[
        ("f16", "f32"),
        ("f16", "f32"),
        ("f16", "f16"),
        ("i8", "i32"),
        ("bf16", "f32"),
        ("u32", "u32"),
    ]);
    let ty = |element: &str, (rows, columns): (u32, u32), usage: &str| {
        format!("cooperative_matrix<{element}, Subgroup, {rows}, {columns}, Matrix{usage}KHR>")
    };
    let place = |text: &mut Text<'_>, index: usize| {
        let (pointer, stride) = (text.value(&format!("element %outs, {index}")), text.choices.pick(&[8, 12]));
        (pointer, text.unknown(stride), text.choices.pick(&["RowMajorKHR", "ColumnMajorKHR"]))
    };
    let load = |text: &mut Text<'_>, element: &str, shape: (u32, u32), usage: &str| {
        // An accumulator may be turned into a right matrix.
        let is_turned = usage == "B" && text.choices.chance(40);
        let (first_shape, first_usage) =
            if is_turned { ((shape.1, shape.0), "Accumulator") } else { (shape, usage) };
        let start = 4 * text.choices.below(100);
        let ((pointer, stride, layout), words) = (place(text, start), ty("u32", first_shape, first_usage));
        let loaded = text.typed(&words, &format!("matrix_load {pointer}, {stride} [layout={layout}]"));
        let five = text.typed(&words, "matrix_splat 5");
        let small = text.typed(&words, &format!("matrix_binary {loaded}, {five} [operation=umod]"));
        let converted = text.typed(
            &ty(element, first_shape, first_usage),
            &format!("matrix_convert {small} [from=u32, to={element}]"),
        );
        if is_turned {
            text.typed(&ty(element, shape, usage), &format!("matrix_transpose {converted}"))
        } else {
            converted
        }
    };
    let (left, right) =
        (load(&mut text, factor, (rows, depth), "A"), load(&mut text, factor, (depth, columns), "B"));
    let (start, result) =
        (load(&mut text, sum, (rows, columns), "Accumulator"), ty(sum, (rows, columns), "Accumulator"));
    let trips = text.unknown(2);
    text.line(&format!(
        "loop {{ %i = phi entry: 0, back: %next; %sum: {result} = phi entry: {start}, back: %new"
    ));
    text.line(&format!("%done = uge %i, {trips}; if %done {{ break }}"));
    text.line(&format!("%new: {result} = matrix_multiply_add {left}, {right}, %sum; %next = iadd %i, 1 }}"));
    let words = ty("u32", (rows, columns), "Accumulator");
    let mut total = text.typed(&words, &format!("matrix_convert %sum [from={sum}, to=u32]"));
    total = match text.choices.pick(&["Row", "Column", "Row|Column", "map", "scale"]) {
        "map" => text.typed(&words, &format!("matrix_map @mix, {total}")),
        "scale" => text.typed(&words, &format!("matrix_scale {total}, {trips}")),
        over => text.typed(&words, &format!("matrix_reduce @add, {total} [over={over}]")),
    };
    let (pointer, stride, layout) = place(&mut text, 1024);
    text.line(&format!("matrix_store {pointer}, {total}, {stride} [layout={layout}]"));
    text.finish()
        + "
        fn @add(%a: 32, %b: 32) -> 32 { %c = iadd %a, %b; return %c }
        fn @mix(%row: 32, %column: 32, %x: 32) -> 32 { %a = ishl %row, 20; %b = imul %column, %x; %c = iadd %a, %b; return %c }"
}
