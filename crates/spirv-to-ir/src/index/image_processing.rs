//! Moves the decorations of QCOM's image processing to the variables that they are about.
//!
//! ```text
//! OpDecorate %second BlockMatchTextureQCOM          OpDecorate %frames BlockMatchTextureQCOM
//! %second = OpAccessChain %frames 1           =>
//! ```
//!
//! Compilers put them on whichever pointer the texture is loaded through: an access chain, or a
//! parameter. Only a variable's decorations outlast inlining and the merging of equal pointers.

use hashbrown::{HashMap, HashSet};
use nacre_spirv::Op;

use super::{Indexer, Kind};
use crate::error::Result;

impl Indexer<'_, '_> {
    /// The arguments that the module's calls give to each parameter.
    fn arguments_by_parameter(&self) -> Result<HashMap<u32, Vec<u32>>> {
        let mut arguments = HashMap::<u32, Vec<u32>>::new();
        for &(callee, offset) in &self.calls {
            let words = self.index.words_at(offset);
            if Op(words[0] as u16) == Op::FunctionCall {
                let parameters = self.index.parameters(self.index.function(callee)?);
                for (&argument, (parameter, _)) in words[4..].iter().zip(parameters) {
                    arguments.entry(parameter).or_default().push(argument);
                }
            }
        }
        Ok(arguments)
    }

    pub(super) fn move_image_processing_decorations(&mut self) -> Result<()> {
        if self.image_processing.is_empty() {
            return Ok(());
        }
        let mut pending = std::mem::take(&mut self.image_processing);
        let (arguments, mut seen) = (self.arguments_by_parameter()?, HashSet::new());
        while let Some((id, note)) = pending.pop() {
            if !seen.insert((id, note.decoration)) {
                continue;
            }
            match self.index.definitions[id as usize].kind {
                Kind::Variable => self.add_note(id, note)?,
                Kind::Local => {
                    let words = self.index.words_of(id);
                    let sources = match self.index.op_of(id) {
                        Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject | Op::Load => &words[3..4],
                        Op::FunctionParameter => arguments.get(&id).map_or(&[][..], Vec::as_slice),
                        op => return Err(unsupported!("the decoration {} on an {op}", note.decoration)),
                    };
                    pending.extend(sources.iter().map(|&source| (source, note)));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
