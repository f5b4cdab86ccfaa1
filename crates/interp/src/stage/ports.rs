//! What passes between stages, as plain data.

use std::collections::BTreeMap;

use nacre_ir::spirv::BuiltIn;

/// Where a stage's input comes from or its output goes, however variables divide it up.
///
/// A port holds 32-bit words. A narrower scalar takes a word of its own, and a 64-bit one takes
/// two, the low one first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Port {
    /// The four components of a location.
    Location(u32),
    /// The same for the second colour of dual-source blending.
    SecondColor(u32),
    /// The scalars of a built-in, in order.
    BuiltIn(BuiltIn),
}

/// The words at some ports, with `None` for an undefined one. One stage's outputs have this form,
/// and so have the next one's inputs.
///
/// In outputs, undefined words at the end of a port are left off, and so is a port with no others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ports(BTreeMap<Port, Vec<Option<u32>>>);

impl Ports {
    /// The words of a port, if it has been set.
    pub fn get(&self, port: Port) -> Option<&[Option<u32>]> {
        self.0.get(&port).map(Vec::as_slice)
    }

    /// Replaces the words of a port.
    pub fn set(&mut self, port: Port, words: &[u32]) {
        self.0.insert(port, words.iter().copied().map(Some).collect());
    }

    /// Each port with its words, in order.
    pub fn iter(&self) -> impl Iterator<Item = (Port, &[Option<u32>])> {
        self.0.iter().map(|(port, words)| (*port, words.as_slice()))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn word(&self, port: Port, index: u32) -> Option<u32> {
        *self.get(port)?.get(index as usize)?
    }

    pub(crate) fn set_word(&mut self, port: Port, index: u32, word: Option<u32>) {
        let words = self.0.entry(port).or_default();
        words.resize(words.len().max(index as usize + 1), None);
        words[index as usize] = word;
    }

    /// Moves the chosen ports out.
    pub(crate) fn extract(&mut self, is_chosen: impl Fn(Port) -> bool) -> Self {
        Self(self.0.extract_if(.., |port, _| is_chosen(*port)).collect())
    }

    pub(crate) fn trim(&mut self) {
        self.0.retain(|_, words| {
            trim(words);
            !words.is_empty()
        });
    }
}

/// Leaves off what is undefined at the end.
pub(crate) fn trim<T>(items: &mut Vec<Option<T>>) {
    items.truncate(items.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
}

impl<'a> FromIterator<(Port, &'a [Option<u32>])> for Ports {
    fn from_iter<I: IntoIterator<Item = (Port, &'a [Option<u32>])>>(ports: I) -> Self {
        Self(ports.into_iter().map(|(port, words)| (port, words.to_vec())).collect())
    }
}

/// How an invocation ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Ending {
    /// In the ordinary way. An any-hit shader that does so accepts its hit.
    #[default]
    Returned,
    /// It was killed, or ended as a helper.
    Discarded,
    /// An any-hit shader rejected its hit.
    IgnoredIntersection,
    /// An any-hit shader accepted its hit and stopped the ray.
    TerminatedRay,
}

/// What one invocation leaves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct InvocationOutputs {
    /// The outputs of a vertex, a tessellated vertex or a fragment that was not discarded.
    pub ports: Ports,
    /// How it ended.
    pub ending: Ending,
    /// The bytes of a ray-tracing shader's incoming payload or callable data, as it hands them back.
    pub payload: Vec<Option<u8>>,
    /// The part of a split shader that is to go on, if this one ended in a call.
    pub resume: Option<u32>,
    /// The bytes of a split shader's frame of the stack. Give them to the next part as the payload of the
    /// `function` space.
    pub stack: Vec<Option<u8>>,
}

/// The vertices that a geometry shader emitted to one stream, up to the end of a primitive.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Strip {
    /// The invocation that emitted them.
    pub invocation: u32,
    /// The stream.
    pub stream: u32,
    /// The outputs of each vertex that belong to the stream.
    pub vertices: Vec<Ports>,
}

/// What the invocations that run together leave: a workgroup's, a patch's or a quad's, say.
/// A field that the stage has no use for is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outputs {
    /// One for each invocation.
    pub invocations: Vec<InvocationOutputs>,
    /// The outputs of a whole patch or mesh, such as the tessellation levels.
    pub shared: Ports,
    /// The outputs for each vertex of a patch or a mesh.
    pub vertices: Vec<Ports>,
    /// The outputs for each primitive of a mesh, its indices included.
    pub primitives: Vec<Ports>,
    /// What a geometry shader emitted, in order of invocation, then of stream, then of time.
    pub strips: Vec<Strip>,
    /// How many mesh workgroups a task shader launched.
    pub mesh_tasks: Option<[u32; 3]>,
    /// The bytes that a task shader handed to them.
    pub payload: Vec<Option<u8>>,
}
