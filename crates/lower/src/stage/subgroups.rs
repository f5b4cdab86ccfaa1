//! Builds the subgroup operations that the target lacks from `ballot` and `shuffle`.
//!
//! ```text
//! %r = shuffle_xor %x, 1    =>    %id = load_system_value [SubgroupLocalInvocationId]
//!                                 %r = shuffle %x, (ixor %id, 1)
//! ```
//!
//! A scan takes a step for each bit of the subgroup's size, whichever invocations are active: each
//! follows a link to the active one before it, and then takes over that one's link. On a scalar
//! target, values move 32 bits at a time.

use nacre_ir::attribute::{ACCESS, Attributes, BUILT_IN, CLUSTER, GROUP, OPERATION, SCOPE};
use nacre_ir::spirv::{BuiltIn, GroupOperation, Scope};
use nacre_ir::{
    Access, AluOp, Body, Build, Edit, Flags, FloatMode, Instruction, Intrinsic, Module, Operation, PassError,
    Stage, Target, ValueType,
};

use crate::common::{may_have, try_rewrite};
use crate::formula::{Formula, Term};

/// Word `word` of the mask of the invocations below `count`.
pub(super) fn bits_below(count: Term<'_>, word: i64) -> Term<'_> {
    let count = count - word * 32;
    count.ige(32).select(count.like(-1), (count.like(1) << count.imax(0)) - 1)
}

/// The invocation's index in its subgroup, and that subgroup's size.
///
/// If the stage `may_regroup`, a shader call can change both. A driver may read a system value once and
/// for all, so they are then read as inputs, which nothing moves past such a call.
pub(crate) fn place_in_subgroup<'a>(
    builder: &mut impl Build,
    formula: &'a Formula<'a>,
    may_regroup: bool,
) -> [Term<'a>; 2] {
    [BuiltIn::SubgroupLocalInvocationId, BuiltIn::SubgroupSize].map(|built_in| {
        if !may_regroup {
            return formula.intrinsic(Intrinsic::LOAD_SYSTEM_VALUE, ValueType::WORD, &[], built_in.0)[0];
        }
        let attributes = Attributes::new(Intrinsic::LOAD_BUILT_IN_INPUT)
            .with(ACCESS, Access::NONE)
            .with(BUILT_IN, built_in);
        let element = builder.integer(32, 0).into();
        let read =
            builder.intrinsic(Intrinsic::LOAD_BUILT_IN_INPUT, ValueType::WORD, &[element], &attributes);
        formula.input(builder, read.into())
    })
}

/// Whether values go between invocations one word at a time.
fn moves_words(target: &Target) -> bool {
    target.scalar || target.short_ballots && target.phi_lanes(32) == 1
}

/// False if nothing in the module can be a subgroup operation that these passes know.
pub(crate) fn may_have_any(module: &Module) -> bool {
    may_have(module, &EXPANDED) || may_have(module, &[Intrinsic::BALLOT, Intrinsic::SHUFFLE])
}

fn is_wanted(target: &Target, instruction: &Instruction<'_>) -> bool {
    let Operation::Intrinsic(intrinsic) = instruction.operation else { return false };
    match intrinsic {
        _ if instruction.find_attribute(SCOPE).is_some_and(|scope| scope != Scope::Subgroup) => false,
        Intrinsic::BALLOT => target.short_ballots,
        Intrinsic::SHUFFLE | Intrinsic::BROADCAST_FIRST
            if moves_words(target) && instruction.ty != ValueType::WORD =>
        {
            true
        }
        _ => EXPANDED.contains(&intrinsic) && !target.has_subgroup_operation(intrinsic),
    }
}

pub(crate) const EXPANDED: [Intrinsic; 27] = {
    use Intrinsic as I;
    [
        I::ELECT,
        I::VOTE_ALL,
        I::VOTE_ANY,
        I::VOTE_EQUAL,
        I::VOTE_FLOAT_EQUAL,
        I::BROADCAST,
        I::BROADCAST_FIRST,
        I::INVERSE_BALLOT,
        I::BALLOT_BIT,
        I::BALLOT_COUNT,
        I::BALLOT_FIND_LSB,
        I::BALLOT_FIND_MSB,
        I::SHUFFLE_XOR,
        I::SHUFFLE_UP,
        I::SHUFFLE_DOWN,
        I::ROTATE,
        I::REDUCE,
        I::INCLUSIVE_SCAN,
        I::EXCLUSIVE_SCAN,
        I::QUAD_BROADCAST,
        I::QUAD_SWAP,
        I::QUAD_ALL,
        I::QUAD_ANY,
        I::QUAD_SWIZZLE,
        I::MASKED_SWIZZLE,
        I::WRITE_INVOCATION,
        I::COUNT_BELOW,
    ]
};

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    if !may_have_any(module) {
        return Ok(false);
    }
    let anything = Target::generic();
    let may_regroup = module.entry_points().iter().any(|entry| {
        matches!(
            entry.stage,
            Stage::RayGeneration | Stage::ClosestHit | Stage::Miss | Stage::Intersection | Stage::Callable
        )
    });
    try_rewrite(
        module,
        |_, _: &Body, instruction| is_wanted(target, instruction),
        |builder, _, instruction| {
            let formula = Formula::new(&anything, FloatMode::default());
            let operands: Vec<Vec<Term<'_>>> =
                instruction.operands.iter().map(|&it| formula.lanes(builder, it)).collect();
            let [id, mut size] = place_in_subgroup(builder, &formula, may_regroup);
            if let Some(exact) = target.subgroup_size.filter(|_| !builder.globals().types().is_physical()) {
                size = size.like(i64::from(exact));
            }
            let group = Group { target, formula: &formula, id, size };
            let Some(lanes) = group.expand(&instruction, &operands) else { return Ok(Edit::Keep) };
            builder.set_flags(instruction.flags & Flags::NON_UNIFORM | Flags::EXACT);
            Ok(formula.build_vector(builder, &lanes).into())
        },
    )
}

struct Group<'a> {
    target: &'a Target,
    formula: &'a Formula<'a>,
    id: Term<'a>,
    size: Term<'a>,
}

impl<'a> Group<'a> {
    fn call(&self, intrinsic: Intrinsic, ty: ValueType, operands: &[Term<'a>]) -> Vec<Term<'a>> {
        self.formula.intrinsic(intrinsic, ty, operands, Scope::Subgroup.0)
    }

    /// The words of a ballot that can have a bit set.
    fn words(&self) -> usize {
        self.target.subgroup_bound().div_ceil(32).clamp(1, 4) as usize
    }

    fn ballot(&self, truth: Term<'a>) -> Vec<Term<'a>> {
        if self.target.short_ballots {
            return self.formula.bare_intrinsic(
                Intrinsic::SHORT_BALLOT,
                ValueType::number(32, self.words() as u8),
                &[truth],
            );
        }
        self.call(Intrinsic::BALLOT, ValueType::number(32, 4), &[truth])[..self.words()].to_vec()
    }

    fn active(&self) -> Vec<Term<'a>> {
        self.ballot(self.id.formula.constant(1, 1))
    }

    fn any(&self, truth: Term<'a>) -> Term<'a> {
        self.ballot(truth).into_iter().fold(self.id.like(0), |all, word| all | word).ine(0)
    }

    /// The bits of `ballot` from `start` up to `end`.
    fn between(&self, ballot: &[Term<'a>], start: Term<'a>, end: Term<'a>) -> Vec<Term<'a>> {
        (0..)
            .zip(&ballot[..self.words()])
            .map(|(at, &word)| word & bits_below(end, at) & !bits_below(start, at))
            .collect()
    }

    fn lowest(&self, ballot: &[Term<'a>]) -> Term<'a> {
        let positions = (0..).zip(ballot).map(|(at, word): (i64, _)| word.then(AluOp::FindLsb) | (at * 32));
        positions.reduce(Term::umin).unwrap_or(self.id)
    }

    fn highest(&self, ballot: &[Term<'a>]) -> Term<'a> {
        let positions = (0..).zip(ballot).map(|(at, word): (i64, _)| word.then(AluOp::UfindMsb) | (at * 32));
        positions.reduce(Term::imax).unwrap_or(self.id)
    }

    fn count(&self, ballot: &[Term<'a>]) -> Term<'a> {
        ballot.iter().fold(self.id.like(0), |sum, word| sum + word.then(AluOp::BitCount))
    }

    /// The word of `ballot` that holds bit `index`, shifted down to it.
    fn shifted_to(&self, ballot: &[Term<'a>], index: Term<'a>) -> Term<'a> {
        let words = (1..).zip(&ballot[1..self.words()]);
        words.fold(ballot[0], |found, (at, &word): (i64, _)| index.uge(at * 32).select(word, found)) >> index
    }

    /// Moves a scalar of any size by an operation on words.
    fn moved(value: Term<'a>, by: &dyn Fn(Term<'a>) -> Term<'a>) -> Term<'a> {
        match value.bits {
            1 => by(value.count(32)).ine(0),
            64 => by(value.halves().0).join(by(value.halves().1)),
            bits => by(value.unsigned(32)).unsigned(bits),
        }
    }

    fn shuffle(&self, value: Term<'a>, from: Term<'a>) -> Term<'a> {
        Self::moved(value, &|word| self.call(Intrinsic::SHUFFLE, ValueType::WORD, &[word, from])[0])
    }

    fn first(&self, value: Term<'a>) -> Term<'a> {
        if !self.target.has_subgroup_operation(Intrinsic::BROADCAST_FIRST) {
            return self.shuffle(value, self.lowest(&self.active()));
        }
        Self::moved(value, &|word| self.call(Intrinsic::BROADCAST_FIRST, ValueType::WORD, &[word])[0])
    }

    fn expand(&self, instruction: &Instruction<'_>, operands: &[Vec<Term<'a>>]) -> Option<Vec<Term<'a>>> {
        let Operation::Intrinsic(intrinsic) = instruction.operation else { return None };
        let (id, zero) = (self.id, self.id.like(0));
        let value = operands.first().map_or(&[][..], |lanes| lanes);
        let index = || operands[1][0].unsigned(32);
        let from = |source: Term<'a>| Some(value.iter().map(|&lane| self.shuffle(lane, source)).collect());
        let from_active = |source: Term<'a>| {
            let is_active = (self.shifted_to(&self.active(), source) & 1).ine(0);
            let source = is_active.select(source, id);
            Some(value.iter().map(|&lane| is_active.select(self.shuffle(lane, source), 0)).collect())
        };
        let differs =
            |op| value.iter().map(|&lane| lane.with(op, self.first(lane))).reduce(|any, one| any | one);
        let quad = |truth: Term<'a>| self.shifted_to(&self.ballot(truth), id & !3) & 15;
        let scalar = match intrinsic {
            Intrinsic::ELECT => self.lowest(&self.active()).ieq(id),
            Intrinsic::VOTE_ANY => self.any(value[0]),
            Intrinsic::VOTE_ALL => !self.any(!value[0]),
            Intrinsic::VOTE_EQUAL => !self.any(differs(AluOp::Ine)?),
            Intrinsic::VOTE_FLOAT_EQUAL => !self.any(differs(AluOp::Fne)?),
            Intrinsic::QUAD_ANY => quad(value[0]).ine(0),
            Intrinsic::QUAD_ALL => quad(!value[0]).ieq(0),
            Intrinsic::INVERSE_BALLOT => (self.shifted_to(value, id) & 1).ine(0),
            Intrinsic::BALLOT_BIT => (self.shifted_to(value, index()) & 1).ine(0),
            Intrinsic::BALLOT_FIND_LSB => self.lowest(&self.between(value, zero, self.size)),
            Intrinsic::BALLOT_FIND_MSB => self.highest(&self.between(value, zero, self.size)),
            Intrinsic::BALLOT_COUNT => {
                let end = match instruction.attribute(GROUP) {
                    GroupOperation::InclusiveScan => id + 1,
                    GroupOperation::ExclusiveScan => id,
                    _ => self.size,
                };
                self.count(&self.between(value, zero, end))
            }
            Intrinsic::COUNT_BELOW => {
                let (low, high) = value[0].unsigned(64).halves();
                self.count(&self.between(&[low, high, zero, zero], zero, id))
            }
            Intrinsic::BALLOT => {
                return Some(self.ballot(value[0]).into_iter().chain([zero; 3]).take(4).collect());
            }
            Intrinsic::BROADCAST_FIRST => return Some(value.iter().map(|&lane| self.first(lane)).collect()),
            Intrinsic::BROADCAST | Intrinsic::SHUFFLE => return from(index()),
            Intrinsic::SHUFFLE_XOR => return from(id ^ index()),
            Intrinsic::SHUFFLE_UP => return from(id - index()),
            Intrinsic::SHUFFLE_DOWN => return from(id + index()),
            Intrinsic::QUAD_BROADCAST => return from(id & !3 | index()),
            Intrinsic::QUAD_SWAP => return from(id ^ (index() + 1)),
            Intrinsic::ROTATE => {
                let within = self.cluster(instruction.attribute(CLUSTER)) - 1;
                return from(id & !within | (id + index()) & within);
            }
            Intrinsic::QUAD_SWIZZLE => {
                let offsets =
                    (0..).zip(&operands[1]).fold(zero, |all, (at, &it): (i64, _)| all | (it & 3) << (2 * at));
                return from_active(id & !3 | (offsets >> ((id & 3) << 1)) & 3);
            }
            Intrinsic::MASKED_SWIZZLE => {
                return from_active(
                    id & !31 | ((id & operands[1][0] | operands[1][1]) ^ operands[1][2]) & 31,
                );
            }
            Intrinsic::WRITE_INVOCATION => {
                let is_named = id.ieq(operands[2][0]);
                return Some(
                    value.iter().zip(&operands[1]).map(|(&own, &new)| is_named.select(new, own)).collect(),
                );
            }
            _ => return self.scan(intrinsic, instruction, value),
        };
        Some(vec![scalar.resize(true, instruction.ty.bits())])
    }

    fn cluster(&self, size: u32) -> Term<'a> {
        if size == 0 { self.size } else { self.id.like(i64::from(size)) }
    }

    fn scan(
        &self,
        intrinsic: Intrinsic,
        instruction: &Instruction<'_>,
        value: &[Term<'a>],
    ) -> Option<Vec<Term<'a>>> {
        let (op, cluster) =
            (instruction.find_attribute(OPERATION)?, instruction.find_attribute(CLUSTER).unwrap_or(0));
        let (id, active, most) = (self.id, self.active(), self.target.subgroup_bound());
        let width = if cluster == 0 { most } else { cluster.min(most) };
        let start = if width == most { id.like(0) } else { id & -i64::from(width) };
        let before = self.highest(&self.between(&active, start, id));
        let (mut link, mut totals) = (before, value.to_vec());
        for _ in 0..width.next_power_of_two().ilog2() {
            let (is_linked, source) = (link.ige(0), link.ige(0).select(link, id));
            totals
                .iter_mut()
                .for_each(|it| *it = is_linked.select(self.shuffle(*it, source).with(op, *it), *it));
            link = self.shuffle(link, source);
        }
        let last = self.highest(&self.between(&active, start, start + i64::from(width)));
        let finish = |total: Term<'a>| match intrinsic {
            Intrinsic::REDUCE => Some(self.shuffle(total, last)),
            Intrinsic::EXCLUSIVE_SCAN => Some(
                before
                    .ige(0)
                    .select(self.shuffle(total, before.ige(0).select(before, id)), identity(op, total)?),
            ),
            _ => Some(total),
        };
        totals.into_iter().map(finish).collect()
    }
}

pub(crate) fn identity(op: AluOp, like: Term<'_>) -> Option<Term<'_>> {
    Some(match op {
        AluOp::Iadd | AluOp::Fadd | AluOp::Ior | AluOp::Ixor | AluOp::Umax => like.like(0),
        AluOp::Iand | AluOp::Umin => like.like(-1),
        AluOp::Imul => like.like(1),
        AluOp::Imax => like.sign_bit(),
        AluOp::Imin => !like.sign_bit(),
        AluOp::Fmul => like.like(1.0),
        AluOp::Fmin => like.like(f64::INFINITY),
        AluOp::Fmax => like.like(f64::NEG_INFINITY),
        _ => return None,
    })
}
