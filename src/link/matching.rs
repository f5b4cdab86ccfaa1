//! Whether some shaders are a pipeline: their order, and whether each gives what the next takes.

use nacre_ir::spirv::Decoration;
use nacre_ir::{Shader, Stage};

use super::error::{Error, Mismatch};
use super::side::{Cell, Side};

/// Every graphics stage in the order of the pipeline, with the stages that may come next.
const STAGES: [(Stage, &[Stage]); 7] = [
    (Stage::Vertex, &[Stage::TessellationControl, Stage::Geometry, Stage::Fragment]),
    (Stage::TessellationControl, &[Stage::TessellationEvaluation]),
    (Stage::TessellationEvaluation, &[Stage::Geometry, Stage::Fragment]),
    (Stage::Geometry, &[Stage::Fragment]),
    (Stage::Task, &[Stage::Mesh]),
    (Stage::Mesh, &[Stage::Fragment]),
    (Stage::Fragment, &[]),
];

/// The positions of the shaders, in the order in which they run.
pub(super) fn order(shaders: &[Shader]) -> Result<Vec<usize>, Error> {
    let rank = |(index, shader): (usize, &Shader)| {
        let stage = shader.entry_point().stage;
        Ok((STAGES.iter().position(|it| it.0 == stage).ok_or(Error::NotGraphics(stage))?, index))
    };
    let mut ranked = shaders.iter().enumerate().map(rank).collect::<Result<Vec<_>, Error>>()?;
    ranked.sort_unstable();
    for pair in ranked.windows(2) {
        let ((first, followers), (second, _)) = (STAGES[pair[0].0], STAGES[pair[1].0]);
        if first == second {
            return Err(Error::Twice(first));
        } else if !followers.contains(&second) {
            return Err(Error::NotNeighbours(first, second));
        }
    }
    Ok(ranked.into_iter().map(|it| it.1).collect())
}

/// Checks that each component of each input is an output of the same type. A variable that fails this but
/// is not used only gets a warning.
pub(super) fn check(outputs: &Side, inputs: &Side, warnings: &mut Vec<Mismatch>) -> Result<(), Mismatch> {
    let mut warned = None;
    for (&cell, &(leaf, _)) in inputs.cells.iter().filter(|(cell, _)| !fits(outputs, inputs, **cell)) {
        // The upper half of a 64-bit lane has no cell.
        let lower_half = cell
            .0
            .checked_sub(1)
            .map(Cell)
            .filter(|&it| outputs.leaf_at(it).is_some_and(|leaf| leaf.lane_width() == 2));
        let overlapped = [cell, cell.of_patch(false), cell.of_patch(true)]
            .into_iter()
            .chain(lower_half)
            .find_map(|it| outputs.cells.get(&it));
        let mismatch = Mismatch {
            producer: outputs.stage,
            consumer: inputs.stage,
            location: cell.location(),
            component: cell.component(),
            input: describe(inputs, leaf),
            output: overlapped.map(|it| describe(outputs, it.0)),
        };
        let variable = inputs.leaves[leaf].variable;
        if inputs.usage(variable).is_read {
            return Err(mismatch);
        } else if warned.replace(variable) != Some(variable) {
            warnings.push(mismatch);
        }
    }
    Ok(())
}

/// The marks that both stages have to agree on.
const MARKS: [(Decoration, &str); 2] =
    [(Decoration::Patch, " for each patch"), (Decoration::PerPrimitiveEXT, " for each primitive")];

fn fits(outputs: &Side, inputs: &Side, cell: Cell) -> bool {
    if inputs.is_built_in(cell) {
        return true;
    }
    outputs.leaf_at(cell).zip(inputs.leaf_at(cell)).is_some_and(|(output, input)| {
        output.scalar == input.scalar
            && MARKS.iter().all(|mark| output.decorations.has(mark.0) == input.decorations.has(mark.0))
    })
}

fn describe(side: &Side, leaf: usize) -> String {
    let leaf = &side.leaves[leaf];
    let mut text = leaf.scalar.to_string();
    if leaf.lanes > 1 {
        text += &format!("x{}", leaf.lanes);
    }
    if let Some(name) = &side.usage(leaf.variable).name {
        text += &format!(" {name:?}");
    }
    text.extend(MARKS.iter().filter(|mark| leaf.decorations.has(mark.0)).map(|mark| mark.1));
    text
}
