//! What is particular to one stage.

use nacre_spirv::{BuiltIn, Decoration, ExecutionMode};

use super::usage::Usage;
use super::{Resource, ResourceKind, innermost};
use crate::{AddressSpace, Decorations, EntryPoint, Globals};

fn one_of(entry: &EntryPoint, modes: &[ExecutionMode]) -> Option<ExecutionMode> {
    modes.iter().copied().find(|&mode| entry.modes.has(mode))
}

fn operand(entry: &EntryPoint, mode: ExecutionMode) -> Option<u32> {
    entry.modes.get(mode)?.first().copied()
}

/// What a fragment shader asks of the fixed stages around it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FragmentInfo {
    /// Whether it may discard the fragment, in any way.
    pub discards: bool,
    /// Whether it may go on as a helper after discarding.
    pub demotes: bool,
    /// Whether it writes the depth.
    pub writes_depth: bool,
    /// What it promises of that depth: `DepthGreater`, `DepthLess` or `DepthUnchanged`.
    pub depth_promise: Option<ExecutionMode>,
    /// Whether it writes the stencil reference.
    pub writes_stencil: bool,
    /// Whether it writes the sample mask.
    pub writes_sample_mask: bool,
    /// Whether the depth and stencil tests come before it.
    pub early_fragment_tests: bool,
    /// Whether its sample mask is the one after those tests.
    pub post_depth_coverage: bool,
    /// Whether it runs for each sample. Declaring such an input is enough, read or not.
    pub per_sample: bool,
    /// Whether it reads an input attachment or tile memory.
    pub reads_attachments: bool,
    /// The mode of its critical section, such as `PixelInterlockOrderedEXT`.
    pub interlock: Option<ExecutionMode>,
}

fn asks_for_samples(decorations: &Decorations) -> bool {
    decorations.has(Decoration::Sample)
        || matches!(decorations.built_in(), Some(BuiltIn::SampleId | BuiltIn::SamplePosition))
}

impl FragmentInfo {
    pub(super) fn new(globals: &Globals, entry: &EntryPoint, usage: &Usage, resources: &[Resource]) -> Self {
        use ExecutionMode as Mode;
        let types = globals.types();
        let used = usage.used(globals);
        let declared =
            entry.interface.iter().map(|&variable| &globals[variable]).chain(used.map(|(_, data)| data));
        let declares_sample = declared.filter(|data| data.space == AddressSpace::Input).any(|data| {
            let members = types.members(innermost(types, data.ty).0);
            asks_for_samples(&data.decorations)
                || members.iter().any(|member| asks_for_samples(&member.decorations))
        });
        let reads_sample = usage.inputs.has_built_in(BuiltIn::SampleId)
            || usage.inputs.has_built_in(BuiltIn::SamplePosition);
        Self {
            discards: usage.discards,
            demotes: usage.demotes,
            writes_depth: usage.outputs.has_built_in(BuiltIn::FragDepth),
            depth_promise: one_of(entry, &[Mode::DepthGreater, Mode::DepthLess, Mode::DepthUnchanged]),
            writes_stencil: usage.outputs.has_built_in(BuiltIn::FragStencilRefEXT),
            writes_sample_mask: usage.outputs.has_built_in(BuiltIn::SampleMask),
            early_fragment_tests: entry.modes.has(Mode::EarlyFragmentTests),
            post_depth_coverage: entry.modes.has(Mode::PostDepthCoverage),
            per_sample: declares_sample || reads_sample || usage.interpolates_at_own_sample,
            reads_attachments: usage.reads_tile
                || resources.iter().any(|resource| resource.kind == ResourceKind::InputAttachment),
            interlock: one_of(
                entry,
                &[
                    Mode::PixelInterlockOrderedEXT,
                    Mode::PixelInterlockUnorderedEXT,
                    Mode::SampleInterlockOrderedEXT,
                    Mode::SampleInterlockUnorderedEXT,
                    Mode::ShadingRateInterlockOrderedEXT,
                    Mode::ShadingRateInterlockUnorderedEXT,
                ],
            ),
        }
    }
}

/// What a geometry shader takes and makes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GeometryInfo {
    /// The primitive that it takes, such as `Triangles`.
    pub input: Option<ExecutionMode>,
    /// What it makes, such as `OutputTriangleStrip`.
    pub output: Option<ExecutionMode>,
    /// The most vertices that it emits.
    pub max_vertices: Option<u32>,
    /// How often it runs for each primitive.
    pub invocations: u32,
    /// The streams that it emits vertices to, in order.
    pub streams: Vec<u32>,
}

impl GeometryInfo {
    pub(super) fn new(entry: &EntryPoint, usage: &Usage) -> Self {
        use ExecutionMode as Mode;
        let inputs = [
            Mode::InputPoints,
            Mode::InputLines,
            Mode::InputLinesAdjacency,
            Mode::Triangles,
            Mode::InputTrianglesAdjacency,
        ];
        Self {
            input: one_of(entry, &inputs),
            output: one_of(entry, &[Mode::OutputPoints, Mode::OutputLineStrip, Mode::OutputTriangleStrip]),
            max_vertices: operand(entry, Mode::OutputVertices),
            invocations: operand(entry, Mode::Invocations).unwrap_or(1),
            streams: usage.streams.iter().copied().collect(),
        }
    }
}

/// How a patch is tessellated. Either of the two stages may state each part.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TessellationInfo {
    /// `Triangles`, `Quads` or `Isolines`.
    pub domain: Option<ExecutionMode>,
    /// `SpacingEqual`, `SpacingFractionalEven` or `SpacingFractionalOdd`.
    pub spacing: Option<ExecutionMode>,
    /// `VertexOrderCw` or `VertexOrderCcw`.
    pub order: Option<ExecutionMode>,
    /// Whether points are made.
    pub point_mode: bool,
    /// The vertices of an output patch.
    pub patch_vertices: Option<u32>,
}

impl TessellationInfo {
    pub(super) fn new(entry: &EntryPoint) -> Self {
        use ExecutionMode as Mode;
        Self {
            domain: one_of(entry, &[Mode::Triangles, Mode::Quads, Mode::Isolines]),
            spacing: one_of(
                entry,
                &[Mode::SpacingEqual, Mode::SpacingFractionalEven, Mode::SpacingFractionalOdd],
            ),
            order: one_of(entry, &[Mode::VertexOrderCw, Mode::VertexOrderCcw]),
            point_mode: entry.modes.has(Mode::PointMode),
            patch_vertices: operand(entry, Mode::OutputVertices),
        }
    }
}

/// What a mesh shader makes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MeshInfo {
    /// `OutputPoints`, `OutputLinesEXT` or `OutputTrianglesEXT`.
    pub output: Option<ExecutionMode>,
    /// The most vertices.
    pub max_vertices: Option<u32>,
    /// The most primitives.
    pub max_primitives: Option<u32>,
}

impl MeshInfo {
    pub(super) fn new(entry: &EntryPoint) -> Self {
        use ExecutionMode as Mode;
        Self {
            output: one_of(entry, &[Mode::OutputPoints, Mode::OutputLinesEXT, Mode::OutputTrianglesEXT]),
            max_vertices: operand(entry, Mode::OutputVertices),
            max_primitives: operand(entry, Mode::OutputPrimitivesEXT),
        }
    }
}
