//! Functions.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use nacre_ir_opcodes::FloatMode;
use nacre_spirv::{GlslStd450, Op};
use slotmap::{DefaultKey, SlotMap};
use smallvec::SmallVec;

use crate::named::named_enum;
use crate::{Body, DebugNode, Decorations, Function, Hint, ValueType};

named_enum! {
    /// How other modules see a function or a variable.
    Linkage {
        /// They do not.
        Internal "internal",
        /// They may import it.
        Export "export",
        /// One of them defines it.
        Import "import",
        /// They may import it, or define the same thing again.
        LinkOnce "link_once",
    }
}

/// A function's parameter. A composite is passed as several, or through a pointer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name in the source.
    pub name: Option<Box<str>>,
    /// Its type.
    pub ty: ValueType,
    /// `Restrict`, `Alignment` and the like.
    pub decorations: Decorations,
}

impl Parameter {
    /// A parameter with no name or decoration.
    pub fn new(ty: ValueType) -> Self {
        Self { name: None, ty, decorations: Decorations::default() }
    }
}

/// A function. None may call itself, directly or not.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionData {
    /// Its name in the source, or the one that it is linked by.
    pub name: Option<Box<str>>,
    /// What it takes.
    pub parameters: Vec<Parameter>,
    /// What it returns. A composite is returned through a pointer parameter instead.
    pub result: ValueType,
    /// How other modules see it.
    pub linkage: Linkage,
    /// Whether the source asks for it to be inlined.
    pub inline: Hint,
    /// The rounding and denormal modes of the entry points that reach it.
    pub float_mode: FloatMode,
    /// Its code, which an import lacks.
    pub body: Option<Body>,
    /// The one SPIR-V instruction that does all that its body does. The stored forms leave it out.
    #[doc(hidden)]
    pub native: Option<Native>,
    /// The `DebugFunction` that describes it.
    pub debug: Option<DebugNode>,
}

impl Default for FunctionData {
    fn default() -> Self {
        Self {
            name: None,
            parameters: Vec::new(),
            result: ValueType::Void,
            linkage: Linkage::Internal,
            inline: Hint::Unspecified,
            float_mode: FloatMode::default(),
            body: None,
            native: None,
            debug: None,
        }
    }
}

/// A SPIR-V instruction on floats that the IR has only an expansion of. As a function, it takes a
/// parameter for each column of a matrix, and gives a matrix as 16 lanes, a column at every fourth.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Native {
    /// The instruction; `OpExtInst` for one of `GLSL.std.450`.
    pub op: Op,
    /// Which one of those.
    pub extended: GlslStd450,
    /// How many columns each operand has; 0 if it is no matrix.
    pub columns: [u8; 3],
    /// The columns and rows of the result, if that is a matrix.
    pub matrix: Option<[u8; 2]>,
}

/// The functions of a module.
#[derive(Clone, Debug, Default)]
pub struct Functions(SlotMap<DefaultKey, FunctionData>);

impl Functions {
    /// Adds a function.
    pub fn add(&mut self, function: FunctionData) -> Function {
        Function(self.0.insert(function))
    }

    /// Makes room for `count` more.
    #[doc(hidden)]
    pub fn reserve(&mut self, count: usize) {
        self.0.reserve(count);
    }

    /// The function, unless it has been removed.
    pub fn get(&self, function: Function) -> Option<&FunctionData> {
        self.0.get(function.0)
    }

    /// Every function.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Function, &FunctionData)> {
        self.0.iter().map(|(key, data)| (Function(key), data))
    }

    /// Every function, to change it.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Function, &mut FunctionData)> {
        self.0.iter_mut().map(|(key, data)| (Function(key), data))
    }

    /// The body of every function that has one.
    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.0.values().filter_map(|function| function.body.as_ref())
    }

    /// The body of every function that has one, to change it.
    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Body> {
        self.0.values_mut().filter_map(|function| function.body.as_mut())
    }

    /// `root` and the functions that it calls, directly or not, the nearest first.
    #[doc(hidden)]
    pub fn reached_from(&self, root: Function) -> SmallVec<[Function; 4]> {
        let (mut reached, mut seen) = (SmallVec::from_slice(&[root]), BTreeSet::new());
        let mut done = 0;
        while let Some(&function) = reached.get(done) {
            let callees = self[function].body.iter().flat_map(Body::callees);
            reached.extend(callees.filter(|&callee| callee != root && seen.insert(callee)));
            done += 1;
        }
        reached
    }

    /// A number above the [`index`](Function::index) of every function.
    pub fn bound(&self) -> usize {
        self.0.capacity() + 1
    }

    /// Removes the functions that `keep` refuses, which nothing may call any longer.
    pub fn retain(&mut self, mut keep: impl FnMut(Function, &FunctionData) -> bool) {
        self.0.retain(|key, data| keep(Function(key), data));
    }
}

impl Index<Function> for Functions {
    type Output = FunctionData;

    #[inline]
    fn index(&self, function: Function) -> &FunctionData {
        &self.0[function.0]
    }
}

impl IndexMut<Function> for Functions {
    #[inline]
    fn index_mut(&mut self, function: Function) -> &mut FunctionData {
        &mut self.0[function.0]
    }
}
