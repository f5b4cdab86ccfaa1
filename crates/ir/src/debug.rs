//! Debug information: the source's text, types and scopes, where calls were inlined, and the values
//! of local variables.
//!
//! All of it lies beside the code. It uses no value and no pass looks at it, so it never changes
//! what a shader compiles to. An instruction's [`Location`] leads to its [`Globals::inlining_stack`],
//! and [`Body::debug_values`](crate::Body::debug_values) says what the variables hold.

use hashbrown::HashMap;
use nacre_spirv::{Op, ShaderDebugInfo};
use smallvec::SmallVec;

use crate::{Constant, DebugContext, DebugNode, Globals, Location, Module, Scalar, Source, Text, Variable};

/// A file of the source, or a remark on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceRecord {
    /// `OpSource`, `OpSourceExtension` or `OpModuleProcessed`.
    pub op: Op,
    /// The file's name.
    pub file: Option<Text>,
    /// The file's text, or the remark.
    pub text: Option<Text>,
}

impl SourceRecord {
    /// A record of this kind.
    #[doc(hidden)]
    pub fn new(op: Op, file: Option<Text>, text: Option<Text>) -> Self {
        Self { op, file, text }
    }
}

/// An operand of a [`Node`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operand {
    /// Nothing, or something that is gone.
    None,
    /// The type `void`.
    Void,
    /// Another node, which may come later.
    Node(DebugNode),
    /// A string.
    Text(Text),
    /// A number's type and bits.
    Number(Scalar, u64),
    /// A number that is, or was, symbolic.
    Constant(Scalar, Constant),
    /// A global variable. It keeps none, and counts as `None` once that is removed.
    Variable(Variable),
}

/// A type, a scope, a variable or a file, as `NonSemantic.Shader.DebugInfo` describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Node {
    /// What it describes.
    pub instruction: ShaderDebugInfo,
    /// The operands that the specification lists for that.
    pub operands: Vec<Operand>,
}

impl Node {
    /// A node with these operands.
    #[doc(hidden)]
    pub fn new(instruction: ShaderDebugInfo, operands: Vec<Operand>) -> Self {
        Self { instruction, operands }
    }
}

/// Where code is, beyond its line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Context {
    /// The name of the function that it was written in.
    pub function: Option<Text>,
    /// Its lexical scope: a `DebugFunction` or a `DebugLexicalBlock`.
    pub scope: Option<DebugNode>,
    /// The call that this copy of the function stands for. Its context is an earlier one.
    pub inlined_at: Option<Location>,
}

/// What a module knows of its source.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DebugInfo {
    /// Its files, in order.
    pub sources: Vec<SourceRecord>,
    /// Each at the [`index`](DebugNode::index) of its handle.
    pub nodes: Vec<Node>,
    /// The version of `NonSemantic.Shader.DebugInfo` that the nodes follow, such as 100.
    pub version: u32,
    contexts: Vec<Context>,
    /// The contexts that inlining has made, so that each trip of an unrolled loop finds the same.
    inlined: HashMap<Context, DebugContext>,
}

impl DebugInfo {
    /// Adds a context.
    #[doc(hidden)]
    pub fn add_context(&mut self, context: Context) -> DebugContext {
        self.contexts.push(context);
        DebugContext::from_index(self.contexts.len() - 1)
    }

    /// Each context, at the [`index`](DebugContext::index) of its handle.
    pub fn contexts(&self) -> &[Context] {
        &self.contexts
    }

    /// A location, and then each call that it was inlined at.
    fn stack(&self, location: Location) -> impl Iterator<Item = Location> {
        std::iter::successors(Some(location), |inner| self.contexts[inner.context?.index()].inlined_at)
    }

    /// What `location` becomes in a copy of its function that takes the place of the call at `call`.
    #[doc(hidden)]
    pub fn inline(&mut self, location: Location, call: Location) -> Location {
        let stack: SmallVec<[Location; 4]> = self.stack(location).collect();
        stack.into_iter().rev().fold(call, |call, location| {
            let context =
                location.context.map_or_else(Context::default, |context| self.contexts[context.index()]);
            let context = Context { inlined_at: Some(call), ..context };
            let copy = self.inlined.get(&context).copied().unwrap_or_else(|| self.add_context(context));
            self.inlined.insert(context, copy);
            Location { context: Some(copy), ..location }
        })
    }
}

/// One level of an [inlining stack](Globals::inlining_stack).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame<'a> {
    /// The function, if its name is known.
    pub function: Option<&'a str>,
    /// The file's name.
    pub file: &'a str,
    /// The line; 0 if it is not known.
    pub line: u32,
    /// The column.
    pub column: u32,
}

impl Globals {
    /// The place where an instruction was written, and then each call that it was inlined at.
    ///
    /// ```
    /// let module: nacre_ir::Module = r#"nacre 1
    ///     context 0 = function "main"
    ///     context 1 = function "shade" inlined at "a.frag":20:0 in 0
    ///     export fn @main(%x: 32) -> 32 { %y = fneg %x at "a.frag":3:0 in 1; return %y }"#
    ///     .parse()?;
    /// let body = module.functions().bodies().next().unwrap();
    /// let location = body.values().find_map(|value| body.location(value)).unwrap();
    /// let stack = module.globals().inlining_stack(location).map(|frame| (frame.function, frame.line));
    /// assert!(stack.eq([(Some("shade"), 3), (Some("main"), 20)]));
    /// # Ok::<(), nacre_ir::text::ParseError>(())
    /// ```
    pub fn inlining_stack(&self, location: Location) -> impl Iterator<Item = Frame<'_>> {
        let context = |location: &Location| Some(self.debug()?.contexts[location.context?.index()]);
        std::iter::successors(Some(location), move |inner| context(inner)?.inlined_at).map(move |location| {
            Frame {
                function: context(&location).and_then(|context| context.function).map(|name| &self[name]),
                file: &self[location.file],
                line: location.line,
                column: location.column,
            }
        })
    }
}

impl Module {
    /// Removes all that `NonSemantic.Shader.DebugInfo` holds: nodes, scopes and the values of variables.
    /// Files, lines and the inlining stacks stay.
    pub fn strip_debug_nodes(&mut self) {
        if self.globals().debug().is_some() {
            let debug = self.globals_mut().debug_mut();
            (debug.nodes, debug.version, debug.inlined) = (Vec::new(), 0, HashMap::new());
            debug.contexts.iter_mut().for_each(|context| context.scope = None);
        }
        for (_, data) in self.functions_mut().iter_mut() {
            data.debug = None;
            data.body.iter_mut().for_each(crate::Body::clear_debug_values);
        }
    }
}

/// What a variable holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// A value that the code no longer computes, or not here.
    Gone,
    /// Lanes of a value of the body.
    Value(Source),
    /// The lanes of a constant.
    Constant(Box<[u64]>),
}

/// Says that from where control passes it, until it passes another for the same part, a part of a
/// local variable holds this.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugValue {
    /// The `DebugLocalVariable`.
    pub variable: DebugNode,
    /// The members, elements and lanes that lead to the part; none for all of the variable.
    pub path: Box<[u32]>,
    /// The type of the part's lanes.
    pub scalar: Scalar,
    /// What it holds.
    pub content: Content,
    /// Where it is assigned. The context tells the copies of an inlined function's variable apart.
    pub location: Location,
}

impl DebugValue {
    /// Says that all of a variable is gone.
    #[doc(hidden)]
    pub fn gone(variable: DebugNode, location: Location) -> Self {
        Self { variable, path: Box::default(), scalar: Scalar::U32, content: Content::Gone, location }
    }
}
