//! Writes each debug message as a record in a storage buffer, which [`DebugFormats`] reads.
//!
//! ```text
//! debug_printf %x [format="x is %f"]    =>    %at = atomic (member @log, count), 2 [operation=iadd]
//!                                             if the record fits {
//!                                               store words[%at], the format's number
//!                                               store words[%at + 1], %x
//!                                             }
//! ```

use nacre_ir::attribute::{Attributes, MEMBER, OPERATION, SCOPE};
use nacre_ir::spirv::{Decoration, Scope};
use nacre_ir::{
    AddressSpace, AluOp, Build, Builder, Edit, Extent, Globals, Intrinsic, Member, Module, Operation,
    PassError, Scalar, Source, Stage, StageOptions, Struct, TypeKind, ValueType, Variable, VariableData,
};

use super::messages::{DebugFormats, Format};
use crate::common::{add_constant, resize, try_rewrite, unsupported};
use crate::graphics::common::{Owners, is_intrinsic};

pub(crate) fn run(module: &mut Module, options: &StageOptions) -> Result<bool, PassError> {
    let prints =
        |body: &nacre_ir::Body| body.values().any(|value| is_intrinsic(body, value, Intrinsic::DEBUG_PRINTF));
    let Some(binding) = options.printf_buffer.filter(|_| module.functions().bodies().any(prints)) else {
        return Ok(false);
    };
    DebugFormats::default().add(module)?;
    if module.globals().variables().any(|(_, data)| data.decorations.binding() == Some(binding)) {
        return unsupported(format!(
            "a resource at {}:{}, where the target has its debug messages",
            binding.0, binding.1
        ));
    }
    let (owners, buffer) = (Owners::of(module), add_buffer(module.globals_mut(), binding));
    try_rewrite(
        module,
        |_, _, it| it.operation == Operation::Intrinsic(Intrinsic::DEBUG_PRINTF),
        |builder, function, print| {
            let number = Format::of(builder.globals(), builder.body(), &print)?.number();
            let mut words = vec![builder.integer(32, number.into()).into()];
            print.operands.iter().for_each(|&argument| add_words(builder, argument, &mut words));
            // A helper's atomic has no effect, and gives no place.
            let is_fragment = owners.get(function)?.is_some_and(|(_, entry)| entry.stage == Stage::Fragment);
            if is_fragment {
                let is_helper = builder.intrinsic(Intrinsic::IS_HELPER, ValueType::BOOL, &[], &[]);
                builder.open_if(is_helper);
                builder.open_else();
            }
            append(builder, buffer, &words);
            if is_fragment {
                builder.close();
            }
            Ok(Edit::Remove)
        },
    )
}

fn add_buffer(globals: &mut Globals, (set, binding): (u32, u32)) -> Variable {
    let types = globals.types_mut();
    let word = types.vector(Scalar::U32, 1);
    let words = types.add(TypeKind::Array { element: word, length: None, stride: Extent::Bytes(4) });
    let mut block = Struct::default();
    block.decorations.set(Decoration::Block, 0);
    for (name, ty, offset) in [("count", word, 0), ("words", words, 4)] {
        let mut member = Member::new(ty);
        (member.name, member.offset) = (Some(name.into()), Extent::Bytes(offset));
        block.members.push(member);
    }
    let mut data = VariableData::new(AddressSpace::Storage, types.add(TypeKind::Struct(block.into())));
    data.name = Some("log".into());
    data.decorations =
        [(Decoration::DescriptorSet, set), (Decoration::Binding, binding)].into_iter().collect();
    globals.add_variable(data)
}

fn add_words(builder: &mut Builder<'_>, argument: Source, words: &mut Vec<Source>) {
    let ty = builder.ty(argument);
    for lane in (0..ty.lanes()).map(|lane| argument.lane(lane)) {
        match ty.bits() {
            1 => words.push(builder.b2i32(lane)),
            64 => words.extend([builder.unpack_64_2x32_split_x(lane), builder.unpack_64_2x32_split_y(lane)]),
            _ => words.push(resize(builder, lane, false, 32)),
        }
    }
}

fn append(builder: &mut Builder<'_>, buffer: Variable, words: &[Source]) {
    let (block, size) = (builder.variable(buffer), builder.integer(32, words.len() as i64));
    let (count, array) = (builder.member(block, 0), builder.member(block, 1));
    let add = Attributes::new(Intrinsic::ATOMIC).with(SCOPE, Scope::Device).with(OPERATION, AluOp::Iadd);
    let start = builder.intrinsic(Intrinsic::ATOMIC, ValueType::WORD, &[count.into(), size.into()], &add);
    let length = Attributes::new(Intrinsic::ARRAY_LENGTH).with(MEMBER, 1);
    let length = builder.intrinsic(Intrinsic::ARRAY_LENGTH, ValueType::WORD, &[block.into()], &length);
    let room = builder.usub_sat(length, start);
    let fits = builder.uge(room, size);
    builder.open_if(fits);
    for (position, &word) in (0..).zip(words) {
        let index = add_constant(builder, start.into(), position);
        let place = builder.element(array, index);
        builder.store(place, word);
    }
    builder.close();
}
