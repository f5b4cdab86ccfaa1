//! Random pipelines, as IR text. Their arithmetic is exact, so that results can be compared bit for bit.

use std::fmt::Write;

use fastrand::Rng;
use nacre::ir::{Shader, Stage};

/// How many pipelines a test tries: `NACRE_CASES`, or else `usual`.
pub(crate) fn cases(usual: u64) -> u64 {
    std::env::var("NACRE_CASES").map_or(usual, |count| count.parse().expect("a number"))
}

/// One variable between two stages.
#[derive(Clone)]
struct Declared {
    scalar: &'static str,
    lanes: u32,
    /// How many vectors it has, and whether they are the members of a struct or else elements.
    parts: Option<(u32, bool)>,
    /// The decorations of both sides.
    shared: String,
    interpolation: &'static str,
    /// Those of the output alone.
    own: String,
    is_patch: bool,
}

impl Declared {
    fn bits(&self) -> &'static str {
        &self.scalar[1..]
    }

    fn declare(&self, name: &str, space: &str, vertices: Option<u32>, marks: &str) -> String {
        let vector =
            if self.lanes == 1 { self.scalar.into() } else { format!("{}x{}", self.scalar, self.lanes) };
        let (mut text, mut ty) = (String::new(), vector.clone());
        match self.parts {
            Some((count, true)) => {
                let members: String = (0..count).map(|index| format!("m{index}: {vector}\n")).collect();
                (text, ty) = (format!("struct ${name} {{\n{members}}}\n"), format!("${name}"));
            }
            Some((count, false)) => ty = format!("array<{vector}, {count}>"),
            None => {}
        }
        if let Some(count) = vertices.filter(|_| !self.is_patch) {
            ty = format!("array<{ty}, {count}>");
        }
        text + &format!("var @{name}: {space} {ty} [{}{marks}]\n", self.shared)
    }
}

fn interface(
    random: &mut Rng,
    producer: Option<Stage>,
    consumer: Option<Stage>,
    captures: bool,
) -> Vec<Declared> {
    let is_fixed = producer.is_none() || consumer.is_none();
    let (mut all, mut location) = (Vec::new(), 0);
    for index in 0..if is_fixed { 2 } else { random.u32(1..7) } {
        let scalars = ["f32", "f32", "f32", "f32", "u32", "i32", "f16", "f64"];
        let scalar = if is_fixed { "u32" } else { scalars[random.usize(..scalars.len())] };
        let lanes = if is_fixed { 4 } else { random.u32(1..5) };
        let parts = (!is_fixed && random.u8(..4) == 0).then(|| (random.u32(2..4), random.bool()));
        let component = if scalar == "f64" || parts.is_some() { 0 } else { random.u32(..=4 - lanes) };
        let mut shared = format!("Location {location}")
            + &if component > 0 { format!(", Component {component}") } else { String::new() };
        let is_patch = producer == Some(Stage::TessellationControl) && random.u8(..3) == 0;
        let is_per_primitive = producer == Some(Stage::Mesh) && random.u8(..3) == 0;
        shared += if is_patch {
            ", Patch"
        } else if is_per_primitive {
            ", PerPrimitiveEXT"
        } else {
            ""
        };
        let ways = ["", "", "", ", Flat", ", NoPerspective", ", Centroid", ", Sample"];
        let interpolation = match scalar {
            _ if consumer != Some(Stage::Fragment) => "",
            "f32" | "f16" => ways[random.usize(..ways.len())],
            _ => ", Flat",
        };
        let own = match random.u8(..10) {
            0 if !is_fixed => ", Invariant".into(),
            1..4 if captures && scalar == "f32" && parts.is_none() => {
                format!(", XfbBuffer 0, XfbStride 128, Offset {}", index * 16)
            }
            _ => String::new(),
        };
        location += parts.map_or(1, |it| it.0) * if scalar == "f64" && lanes > 2 { 2 } else { 1 }
            + u32::from(!is_fixed && random.u8(..4) == 0);
        all.push(Declared { scalar, lanes, parts, shared, interpolation, own, is_patch });
    }
    all
}

/// Writes the code of one stage.
struct Writer<'a> {
    random: &'a mut Rng,
    stage: Stage,
    code: String,
    names: u32,
    /// Words that differ between invocations, and are defined here.
    words: Vec<String>,
    /// Lanes that have been stored, by their type.
    stored: Vec<(&'static str, String)>,
}

impl Writer<'_> {
    fn line(&mut self, instruction: &str) {
        writeln!(self.code, "{instruction}").unwrap();
    }

    fn value(&mut self, instruction: &str) -> String {
        self.names += 1;
        writeln!(self.code, "%v{} = {instruction}", self.names).unwrap();
        format!("%v{}", self.names)
    }

    fn word(&mut self) -> String {
        self.words[self.random.usize(..self.words.len())].clone()
    }

    fn uniform(&mut self) -> String {
        let (block, member) = (["@uniforms", "@push"][self.random.usize(..2)], self.random.u8(..3));
        let pointer = self.value(&format!("member {block}, {member}"));
        self.value(&format!("load {pointer}")) + [".x", ".y", ".z", ".w"][self.random.usize(..4)]
    }

    fn lane(&mut self, scalar: &'static str) -> String {
        let alike: Vec<String> =
            self.stored.iter().filter(|it| it.0 == scalar).map(|it| it.1.clone()).collect();
        let word = match self.random.u8(..8) {
            0 | 1 if !alike.is_empty() => return alike[self.random.usize(..alike.len())].clone(),
            2 => self.random.u8(..4).to_string(),
            3 => self.uniform(),
            _ => {
                let (one, other) = (self.word(), self.word());
                let factor = self.random.u8(1..9);
                let scaled = self.value(&format!("imul {one}, {factor}"));
                self.value(&format!("iadd {scaled}, {other}"))
            }
        };
        let lane = if scalar.starts_with('f') {
            let small = self.value(&format!("umod {word}, 61"));
            self.value(&format!("u2{scalar} {small}"))
        } else {
            self.value(&format!("imov {word}"))
        };
        self.stored.push((scalar, lane.clone()));
        lane
    }

    /// A pointer to one of a variable's vectors. Without a `part`, one is chosen, perhaps at run time.
    fn pointer(
        &mut self,
        name: &str,
        declared: &Declared,
        vertex: Option<String>,
        part: Option<u32>,
    ) -> String {
        let mut pointer = format!("@{name}");
        if let Some(vertex) = vertex.filter(|_| !declared.is_patch) {
            pointer = self.value(&format!("element {pointer}, {vertex}"));
        }
        let Some((count, is_struct)) = declared.parts else { return pointer };
        let mut index = part.unwrap_or(self.random.u32(..count)).to_string();
        if part.is_none() && !is_struct && self.random.u8(..4) == 0 {
            let word = self.word();
            index = self.value(&format!("umod {word}, {count}"));
        }
        self.value(&format!("{} {pointer}, {index}", if is_struct { "member" } else { "element" }))
    }

    fn read(&mut self, name: &str, declared: &Declared, vertex: Option<String>) {
        let mut pointer = self.pointer(name, declared, vertex, None);
        let (mut lanes, mut lane) = (declared.lanes, self.random.u32(..declared.lanes));
        if lanes > 1 && self.random.u8(..4) == 0 {
            (pointer, lanes, lane) = (self.value(&format!("element {pointer}, {lane}")), 1, 0);
        }
        let is_smooth = self.stage == Stage::Fragment
            && name.starts_with("in")
            && declared.scalar == "f32"
            && declared.interpolation.is_empty()
            && !declared.shared.contains("PerPrimitive");
        let loaded = if is_smooth && self.random.u8(..3) == 0 {
            self.names += 1;
            self.line(
                &format!("%v{}: 32x{lanes} = interpolate_at_offset {pointer}, (0.25, 0.5)", self.names)
                    .replace("x1 ", " "),
            );
            format!("%v{}", self.names)
        } else {
            self.value(&format!("load {pointer}"))
        };
        let lane = format!("{loaded}.{}", ["x", "y", "z", "w"][lane as usize]);
        let word = match declared.bits() {
            "32" => self.value(&format!("imov {lane}")),
            _ => self.value(&format!("f2f32 {lane}")),
        };
        self.words.push(word);
        if self.stage != Stage::Fragment {
            self.stored.push((declared.scalar, lane));
        }
    }

    fn write(&mut self, name: &str, declared: &Declared, vertex: Option<String>, part: Option<u32>) {
        let pointer = self.pointer(name, declared, vertex, part);
        let lanes: Vec<String> = (0..declared.lanes).map(|_| self.lane(declared.scalar)).collect();
        if declared.lanes > 1 && self.random.u8(..4) > 0 {
            let vector = self.value(&format!("vec{} {}", declared.lanes, lanes.join(", ")));
            return self.line(&format!("store {pointer}, {vector}"));
        }
        for (index, lane) in lanes.iter().enumerate().filter(|it| part.is_some() || it.0 % 2 == 0) {
            let pointer = if declared.lanes > 1 {
                self.value(&format!("element {pointer}, {index}"))
            } else {
                pointer.clone()
            };
            self.line(&format!("store {pointer}, {lane}"));
        }
    }

    fn only_if(&mut self, condition: &str, body: impl FnOnce(&mut Self)) {
        let (words, stored) = (self.words.len(), self.stored.len());
        self.line(&format!("if {condition} {{"));
        body(self);
        self.line("}");
        self.words.truncate(words);
        self.stored.truncate(stored);
    }

    /// Gives every output a value, and then some of them another.
    fn write_outputs(&mut self, outputs: &[Declared]) {
        let own = matches!(self.stage, Stage::TessellationControl | Stage::Mesh).then(|| "%who".to_owned());
        let mut order: Vec<(String, &Declared)> =
            (0..).zip(outputs).map(|(index, it)| (format!("out{index}"), it)).collect();
        self.random.shuffle(&mut order);
        for (name, declared) in &order {
            let whole = |this: &mut Self| {
                (0..declared.parts.map_or(1, |it| it.0))
                    .for_each(|part| this.write(name, declared, own.clone(), Some(part)))
            };
            if declared.is_patch {
                self.only_if("%is_first", whole)
            } else {
                whole(self)
            }
            if !declared.is_patch && self.random.u8(..4) == 0 {
                let word = self.word();
                let bit = self.value(&format!("iand {word}, 1"));
                let condition = self.value(&format!("ine {bit}, 0"));
                self.only_if(&condition, |this| this.write(name, declared, own.clone(), None));
            }
            if !declared.is_patch && self.stage != Stage::Mesh && self.random.u8(..5) == 0 {
                self.read(name, declared, own.clone());
            }
        }
    }
}

fn stage(random: &mut Rng, stage: Stage, inputs: &[Declared], outputs: &[Declared]) -> String {
    let (modes, capability, who) = match stage {
        Stage::Vertex => ("", "", "VertexIndex"),
        Stage::TessellationControl => ("OutputVertices 3", ", Tessellation", "InvocationId"),
        Stage::TessellationEvaluation => ("Triangles", ", Tessellation", "PrimitiveId"),
        Stage::Geometry => {
            ("Triangles, Invocations 1, OutputTriangleStrip, OutputVertices 3", ", Geometry", "InvocationId")
        }
        Stage::Mesh => (
            "LocalSize 3 1 1, OutputVertices 3, OutputPrimitivesEXT 3, OutputPoints",
            "",
            "LocalInvocationIndex",
        ),
        _ => ("OriginUpperLeft", ", Geometry, SampleRateShading, InterpolationFunction", "PrimitiveId, Flat"),
    };
    let captures = outputs.iter().any(|output| output.own.contains("Xfb"));
    let modes = [modes, if captures { "Xfb" } else { "" }]
        .into_iter()
        .filter(|it| !it.is_empty())
        .collect::<Vec<_>>()
        .join(", ");
    let mut text = format!(
        "nacre 1\nspirv 1.4
        capability Shader, Float16, Float64, StorageInputOutput16, TransformFeedback, MeshShadingEXT{capability}
        extension \"SPV_EXT_mesh_shader\"
        struct $Block [Block] {{\n a: u32x4 offset 0\n b: u32x4 offset 16\n c: u32x4 offset 32\n }}
        var @uniforms: uniform $Block [Binding 0, DescriptorSet 0]
        var @push: push_constant $Block
        var @who: input u32 [BuiltIn {who}]\n"
    );
    let takes_vertices =
        matches!(stage, Stage::TessellationControl | Stage::TessellationEvaluation | Stage::Geometry);
    let mut names = vec!["@who".to_owned()];
    let mut writer = Writer {
        random,
        stage,
        code: String::new(),
        names: 0,
        words: vec!["%who".into()],
        stored: Vec::new(),
    };
    writer.line("%who = load @who\n%is_first = ieq %who, 0");
    if stage == Stage::Mesh {
        writer.line("set_mesh_outputs 3, 3");
    }
    let uniform = writer.uniform();
    writer.words.push(uniform);
    for (index, input) in inputs.iter().enumerate() {
        if writer.random.u8(..8) == 0 {
            continue;
        }
        text +=
            &input.declare(&format!("in{index}"), "input", takes_vertices.then_some(3), input.interpolation);
        names.push(format!("@in{index}"));
        for _ in 0..writer.random.u8(..5) {
            let vertex = takes_vertices.then(|| writer.random.u8(..3).to_string());
            writer.read(&format!("in{index}"), input, vertex);
        }
    }
    if stage == Stage::Fragment {
        // Whatever has been read shows in the picture.
        let sum = writer.words.clone().into_iter().reduce(|sum, word| {
            let scaled = writer.value(&format!("imul {sum}, 31"));
            writer.value(&format!("iadd {scaled}, {word}"))
        });
        writer.words = vec![sum.unwrap()];
    }
    for (index, output) in outputs.iter().enumerate() {
        let vertices = matches!(stage, Stage::TessellationControl | Stage::Mesh).then_some(3);
        text += &output.declare(&format!("out{index}"), "output", vertices, &output.own);
        names.push(format!("@out{index}"));
    }
    for _ in 0..if stage == Stage::Geometry { 3 } else { 1 } {
        writer.write_outputs(outputs);
        if stage == Stage::Geometry {
            writer.line("emit_vertex");
        }
    }
    let modes = if modes.is_empty() { modes } else { format!("[{modes}]") };
    format!("{text}entry {stage} @main ({}) {modes}\nfn @main() {{\n{}}}", names.join(", "), writer.code)
}

/// The stages of the pipeline that `seed` stands for, in order.
pub(crate) fn pipeline(seed: u64) -> Vec<Shader> {
    use Stage::{
        Fragment, Geometry, Mesh, TessellationControl as Control, TessellationEvaluation as Evaluation,
        Vertex,
    };
    let random = &mut Rng::with_seed(seed);
    let shapes: [&[Stage]; 6] = [
        &[Vertex, Fragment],
        &[Vertex, Fragment],
        &[Vertex, Geometry, Fragment],
        &[Vertex, Control, Evaluation, Fragment],
        &[Vertex, Control, Evaluation, Geometry, Fragment],
        &[Mesh, Fragment],
    ];
    let stages = shapes[random.usize(..shapes.len())];
    let mut inputs =
        if stages[0] == Mesh { Vec::new() } else { interface(random, None, Some(Vertex), false) };
    let mut shaders = Vec::new();
    for (index, &own) in stages.iter().enumerate() {
        let next = stages.get(index + 1).copied();
        let captures = next == Some(Fragment) && own != Mesh && random.u8(..4) == 0;
        let outputs = interface(random, Some(own), next, captures);
        shaders.push(crate::shader(&stage(random, own, &inputs, &outputs)));
        inputs = outputs;
    }
    shaders
}
