//! What several passes need.

use nacre_ir::{
    AluOp, Body, Build, Builder, Deref, Edit, Flags, Function, Globals, Instruction, Intrinsic, Module,
    Operation, PassError, Rebuild, Rebuilder, Relaxation, SideTable, Source, Value, ValueType, Variable,
};
use smallvec::SmallVec;

/// One lane of `source`, seen through moves and vector constructions.
pub(crate) fn lane_of(body: &Body, source: Source, lane: u8) -> Source {
    let mut source = source.lane(lane);
    for _ in 0..4 {
        let lane = source.swizzle.get(0);
        source = match body.operation(source.value) {
            Operation::Alu(AluOp::Imov) => body.operands(source.value)[0].lane(lane),
            Operation::Alu(op) if op.is_vec() => body.operands(source.value)[usize::from(lane)].lane(0),
            _ => break,
        };
    }
    source
}

/// `count` lanes of `source`, from `first` on.
pub(crate) fn slice(builder: &mut impl Build, source: Source, first: u8, count: u8) -> Source {
    let lanes: SmallVec<[Source; 4]> =
        (first..first + count).map(|lane| lane_of(builder.body(), source, lane)).collect();
    if lanes.iter().all(|lane| lane.value == lanes[0].value) {
        return builder.vector(&lanes);
    }
    builder.swizzle(source, &(first..first + count).collect::<SmallVec<[u8; 16]>>())
}

/// Cuts `lanes` lanes into vectors of at most `most`: the first lane and the count of each.
pub(crate) fn pieces(lanes: u8, most: u8) -> impl Iterator<Item = (u8, u8)> {
    let mut first = 0;
    std::iter::from_fn(move || {
        let count = (1..=most.min(lanes - first)).rev().find(|&count| ValueType::is_lane_count(count))?;
        first += count;
        Some((first - count, count))
    })
}

/// Whether `value` is part of the code. A floating value stays in its body when its last use goes.
pub(crate) fn is_in_use(body: &Body, value: Value) -> bool {
    body.block(value).is_some() || body.use_count(value) > 0
}

/// False if no body has any of these intrinsics. It looks at no instruction.
#[inline(always)]
pub(crate) fn may_have(module: &Module, intrinsics: &[Intrinsic]) -> bool {
    module.functions().bodies().any(|body| body.may_have_intrinsic(intrinsics))
}

/// Whether it is what most passes are about.
#[inline(always)]
pub(crate) fn is_intrinsic_or_texture(operation: Operation) -> bool {
    matches!(operation, Operation::Intrinsic(_) | Operation::Texture(_))
}

/// Removes what a pass has left unused.
pub(crate) fn sweep(globals: &Globals, body: &mut Body) {
    globals.remove_unused(body);
}

/// Like [`nacre_ir::rewrite`], for an edit of intrinsics and texture instructions that can fail. What
/// it leaves unused is removed, and a body in which it keeps everything stays as it was.
pub(crate) fn try_rewrite(
    module: &mut Module,
    wanted: impl Fn(&Globals, &Body, &Instruction<'_>) -> bool,
    mut edit: impl FnMut(&mut Builder<'_>, Function, Instruction<'_>) -> Result<Edit, PassError>,
) -> Result<bool, PassError> {
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for (function, data) in functions.iter_mut() {
        let Some(body) = &mut data.body else { continue };
        let mut picked = SideTable::new();
        for value in body.values_with(is_intrinsic_or_texture) {
            if wanted(globals, body, &body.instruction(value)) {
                *picked.entry(value) = true;
            }
        }
        if picked.bound() == 0 {
            continue;
        }
        let mut editor = Editor { picked, function, edit: &mut edit, has_edited: false };
        let new = Rebuilder::new(globals, body).run(&mut editor)?;
        if editor.has_edited {
            *body = new;
            sweep(globals, body);
            changed = true;
        }
    }
    Ok(changed)
}

/// An edit of one instruction of a function.
type EditFn<'a> = dyn FnMut(&mut Builder<'_>, Function, Instruction<'_>) -> Result<Edit, PassError> + 'a;

struct Editor<'a> {
    picked: SideTable<Value, bool>,
    function: Function,
    edit: &'a mut EditFn<'a>,
    has_edited: bool,
}

impl Rebuild for Editor<'_> {
    type Error = PassError;

    fn edits_arithmetic(&self) -> bool {
        false
    }

    #[inline]
    fn instruction(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        value: Value,
        instruction: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        if self.picked.get(value) != Some(&true) {
            return Ok(Edit::Keep);
        }
        let edit = (self.edit)(rebuilder, self.function, instruction)?;
        self.has_edited |= edit != Edit::Keep;
        Ok(edit)
    }
}

/// Builds the step of an expansion that gives the very value of `original`, and so may be
/// relaxed like it. The other steps get only the flags that restrict.
pub(crate) fn in_place_of<B: Build, T>(
    builder: &mut B,
    original: &Instruction<'_>,
    build: impl FnOnce(&mut B) -> T,
) -> T {
    let flags = builder.flags();
    builder.set_flags(flags | original.relaxation().map_or(Flags::NONE, Relaxation::flags));
    let result = build(builder);
    builder.set_flags(flags);
    result
}

/// The variable that `pointer` leads into by members and elements alone, and those steps in order.
pub(crate) fn path_of(body: &Body, mut pointer: Value) -> Option<(Variable, SmallVec<[Value; 4]>)> {
    let mut steps = SmallVec::new();
    loop {
        match body.operation(pointer) {
            Operation::Variable(variable) => {
                steps.reverse();
                return Some((variable, steps));
            }
            Operation::Deref(Deref::Member(_) | Deref::Element) => steps.push(pointer),
            _ => return None,
        }
        pointer = body.operand(pointer, 0);
    }
}

/// For each function, the size of its workgroup, if all the entry points that reach it fix the same.
pub(crate) fn workgroup_sizes(module: &Module) -> SideTable<Function, Option<[u32; 3]>> {
    let (mut sizes, mut is_reached) = (module.functions().table(None), module.functions().table(false));
    for entry in module.entry_points() {
        for function in module.functions().reached_from(entry.function) {
            let is_first = !std::mem::replace(&mut is_reached[function], true);
            sizes[function] = entry.workgroup_size().filter(|&own| is_first || sizes[function] == Some(own));
        }
    }
    sizes
}

/// An integer with another size; a constant stays one.
pub(crate) fn resize(builder: &mut impl Build, source: Source, signed: bool, bits: u8) -> Source {
    let body = builder.body();
    let constant =
        if signed { body.constant_signed(source) } else { body.constant_splat(source).map(|it| it as i64) };
    let op = match (constant, signed && bits > builder.ty(source).bits(), bits) {
        _ if builder.ty(source).bits() == bits => return source,
        (Some(constant), ..) if builder.ty(source).lanes() == 1 => {
            return builder.integer(bits, constant).into();
        }
        (_, false, 8) => AluOp::U2u8,
        (_, false, 16) => AluOp::U2u16,
        (_, false, 32) => AluOp::U2u32,
        (_, false, _) => AluOp::U2u64,
        (_, true, 8) => AluOp::I2i8,
        (_, true, 16) => AluOp::I2i16,
        (_, true, 32) => AluOp::I2i32,
        (_, true, _) => AluOp::I2i64,
    };
    builder.alu(op, &[source])
}

/// `source + constant`, in as few instructions as it takes.
pub(crate) fn add_constant(builder: &mut impl Build, source: Source, constant: i64) -> Source {
    let bits = builder.ty(source).bits();
    match builder.body().constant_signed(source) {
        _ if constant == 0 => source,
        Some(known) => builder.integer(bits, known.wrapping_add(constant)).into(),
        None => {
            let constant = builder.integer(bits, constant);
            builder.iadd(source, constant)
        }
    }
}

/// `base + index * stride`, for a signed index of any size.
pub(crate) fn add_scaled(builder: &mut impl Build, base: Source, index: Source, stride: u64) -> Source {
    if let Some(index) = builder.body().constant_signed(index) {
        return add_constant(builder, base, index.wrapping_mul(stride as i64));
    }
    let bits = builder.ty(base).bits();
    let (mut scaled, factor) = (resize(builder, index, true, bits), builder.integer(bits, stride as i64));
    if stride != 1 {
        scaled = builder.imul(scaled, factor);
    }
    if builder.body().constant_splat(base) == Some(0) { scaled } else { builder.iadd(base, scaled) }
}

/// The greatest power of two that divides both `alignment`, itself one, and `offset`.
pub(crate) fn aligned_after(alignment: u32, offset: u64) -> u32 {
    1 << (u64::from(alignment) | offset).trailing_zeros().min(31)
}

/// Builds a loop that runs `body` for `start`, `start + step` and so on, below `end`.
pub(crate) fn count_up<'a>(
    builder: &mut Builder<'a>,
    (start, step, end): (Source, i64, Source),
    body: impl FnOnce(&mut Builder<'a>, Source) -> Result<(), PassError>,
) -> Result<(), PassError> {
    let counter = builder.add_slot(builder.ty(start));
    builder.write_slot(counter, start);
    let repeat = builder.open_loop();
    let index = builder.read_slot(counter);
    let done = builder.uge(index, end);
    builder.open_if(done);
    builder.break_from(repeat);
    builder.close();
    let outcome = body(builder, index);
    let next = add_constant(builder, index, step);
    builder.write_slot(counter, next);
    builder.close();
    outcome
}

pub(crate) fn unsupported<T>(what: impl Into<String>) -> Result<T, PassError> {
    Err(PassError::Unsupported(what.into()))
}

/// Counts the instructions that a pass makes from types, which can be vast though they are short.
pub(crate) struct Budget {
    pub(crate) left: u64,
}

impl Budget {
    const LIMIT: u64 = 1 << 20;

    pub(crate) fn new() -> Self {
        Self { left: Self::LIMIT }
    }

    pub(crate) fn spend(&mut self) -> Result<(), PassError> {
        let error = PassError::Limit {
            what: "the number of parts that are copied or initialized",
            limit: Self::LIMIT,
        };
        self.left = self.left.checked_sub(1).ok_or(error)?;
        Ok(())
    }
}
