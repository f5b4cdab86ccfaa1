//! Operations across a quad, a subgroup or a workgroup.

use nacre_ir::attribute::{CLUSTER, EXECUTION, GROUP, OPERATION, SCOPE};
use nacre_ir::spirv::{GroupOperation, Scope};
use nacre_ir::{AddressSpace, AluOp, Instruction, Intrinsic, Operation, Value};
use nacre_ir_opcodes::float_to_bits;
use smallvec::SmallVec;

use crate::alu;
use crate::datum::{Datum, mask};
use crate::error::{Result, fail};
use crate::machine::{Code, Machine};

/// Whether `intrinsic` is one whose results [`Group::results`] gives.
fn is_collective(intrinsic: Intrinsic) -> bool {
    matches!(
        intrinsic,
        Intrinsic::ELECT
            | Intrinsic::VOTE_ALL
            | Intrinsic::VOTE_ANY
            | Intrinsic::QUAD_ALL
            | Intrinsic::QUAD_ANY
            | Intrinsic::VOTE_EQUAL
            | Intrinsic::VOTE_FLOAT_EQUAL
            | Intrinsic::PARTITION
            | Intrinsic::PARTITION_FLOAT
            | Intrinsic::COMBINE_PART
            | Intrinsic::BALLOT
            | Intrinsic::SHORT_BALLOT
            | Intrinsic::INVERSE_BALLOT
            | Intrinsic::BALLOT_BIT
            | Intrinsic::BALLOT_COUNT
            | Intrinsic::BALLOT_FIND_LSB
            | Intrinsic::BALLOT_FIND_MSB
            | Intrinsic::COUNT_BELOW
            | Intrinsic::WRITE_INVOCATION
            | Intrinsic::BROADCAST_FIRST
            | Intrinsic::BROADCAST
            | Intrinsic::SHUFFLE
            | Intrinsic::SHUFFLE_XOR
            | Intrinsic::SHUFFLE_UP
            | Intrinsic::SHUFFLE_DOWN
            | Intrinsic::ROTATE
            | Intrinsic::QUAD_BROADCAST
            | Intrinsic::QUAD_SWAP
            | Intrinsic::QUAD_SWIZZLE
            | Intrinsic::MASKED_SWIZZLE
            | Intrinsic::REDUCE
            | Intrinsic::INCLUSIVE_SCAN
            | Intrinsic::EXCLUSIVE_SCAN
    )
}

/// The value that `op` leaves others unchanged with.
fn identity(op: AluOp, bits: u8) -> Result<u64> {
    Ok(match op {
        AluOp::Iadd | AluOp::Ior | AluOp::Ixor | AluOp::Umax | AluOp::Fadd => 0,
        AluOp::Imul => 1,
        AluOp::Iand | AluOp::Umin => mask(bits),
        AluOp::Imin => mask(bits) >> 1,
        AluOp::Imax => 1 << (bits - 1),
        AluOp::Fmul => float_to_bits(1.0, bits),
        AluOp::Fmin => float_to_bits(f64::INFINITY, bits),
        AluOp::Fmax => float_to_bits(f64::NEG_INFINITY, bits),
        _ => fail!(Unsupported, "an exclusive scan by {op}"),
    })
}

/// The bits of a ballot below bit `count`.
fn ballot_bits(ballot: &Datum, count: usize) -> u128 {
    let all = ballot.lanes().iter().rev().fold(0, |all, &word| all << 32 | u128::from(word));
    all & below(count)
}

pub(crate) fn below(count: usize) -> u128 {
    1u128.checked_shl(count as u32).map_or(u128::MAX, |bit| bit - 1)
}

pub(crate) fn ballot(bits: u128) -> Datum {
    Datum::new(&[0, 32, 64, 96].map(|shift| u64::from((bits >> shift) as u32)))
}

/// An active invocation, with its operands.
struct Member {
    who: usize,
    /// Its index in the scope.
    id: usize,
    operands: SmallVec<[Datum; 2]>,
}

/// The active invocations of a scope, in order, at one instruction.
struct Group<'a> {
    code: Code<'a>,
    instruction: Instruction<'a>,
    members: Vec<Member>,
    /// How many invocations the scope has room for.
    size: usize,
    /// The result of reading from an inactive invocation.
    undefined: Datum,
}

impl Group<'_> {
    /// The first operand in invocation `id`, if that is active.
    fn value_in(&self, id: u64) -> Option<Datum> {
        let position = self.members.binary_search_by_key(&id, |member| member.id as u64).ok()?;
        Some(self.members[position].operands[0])
    }

    /// Gives each member the first operand of the invocation that `source` names, from the
    /// member's own index and its second operand.
    fn shuffle(&self, inactive: Datum, source: impl Fn(u64, &Datum) -> u64) -> Vec<Datum> {
        self.each(|member| {
            let selector = member.operands.get(1).unwrap_or(&Datum::VOID);
            self.value_in(source(member.id as u64, selector))
                .unwrap_or(inactive)
                .tainted(selector.is_undefined())
        })
    }

    fn each(&self, result: impl Fn(&Member) -> Datum) -> Vec<Datum> {
        self.members.iter().map(result).collect()
    }

    /// Gives each member a result that depends on its own operands.
    fn own(&self, result: impl Fn(usize, &[Datum]) -> Datum) -> Vec<Datum> {
        self.each(|member| {
            result(member.id, &member.operands).tainted(member.operands.iter().any(Datum::is_undefined))
        })
    }

    /// Gives the members of each cluster one result; a size of 0 is the whole scope.
    fn clusters(&self, size: usize, result: impl Fn(&[Member]) -> Datum) -> Vec<Datum> {
        let clusters =
            self.members.chunk_by(|left, right| left.id.checked_div(size) == right.id.checked_div(size));
        clusters.flat_map(|cluster| std::iter::repeat_n(result(cluster), cluster.len())).collect()
    }

    fn vote(&self, size: usize, result: impl Fn(&[Member]) -> Datum) -> Vec<Datum> {
        self.clusters(size, |all| {
            result(all).tainted(all.iter().any(|member| member.operands[0].is_undefined()))
        })
    }

    fn are_equal(&self, members: [&Member; 2], as_floats: bool) -> bool {
        let (op, ty) =
            (if as_floats { AluOp::Feq } else { AluOp::Ieq }, self.code.body.ty(self.instruction.operand(0)));
        let pair = members.map(|member| member.operands[0]);
        !alu::apply(op, ty.bits(), &pair, ty.lanes(), self.code.mode).lanes().contains(&0)
    }

    /// How many invocations, from the first, a group operation takes in for invocation `id`.
    fn reach(&self, group: GroupOperation, id: usize) -> usize {
        match group {
            GroupOperation::InclusiveScan => id + 1,
            GroupOperation::ExclusiveScan => id,
            _ => self.size,
        }
    }

    /// The combination of the first operands up to each member.
    fn scan<'m>(&self, members: impl IntoIterator<Item = &'m Member>) -> Vec<Datum> {
        let (op, ty) = (self.instruction.attribute(OPERATION), self.instruction.ty);
        let mut totals: Vec<Datum> = Vec::new();
        for Member { operands, .. } in members {
            let combine =
                |&total| alu::apply(op, ty.bits(), &[total, operands[0]], ty.lanes(), self.code.mode);
            totals.push(totals.last().map_or(operands[0], combine));
        }
        totals
    }

    fn results(&self, intrinsic: Intrinsic, workgroup_size: [u32; 3]) -> Result<Option<Vec<Datum>>> {
        let (instruction, ty) = (self.instruction, self.instruction.ty);
        let (undefined, size, first) = (self.undefined, self.size, &self.members[0]);
        let truth = |member: &Member| member.operands[0].first() != 0;
        let all = |members: &[Member]| Datum::boolean(members.iter().all(truth));
        let any = |members: &[Member]| Datum::boolean(members.iter().any(truth));
        let bit =
            |ballot: &Datum, id: u64| Datum::boolean(id < 128 && ballot_bits(ballot, size) >> id & 1 != 0);
        let found =
            |position: Option<u32>| position.map_or(undefined, |position| Datum::scalar(position.into()));
        Ok(Some(match intrinsic {
            Intrinsic::ELECT => self.each(|member| Datum::boolean(member.id == first.id)),
            Intrinsic::VOTE_ALL => self.vote(0, all),
            Intrinsic::VOTE_ANY => self.vote(0, any),
            Intrinsic::QUAD_ALL => self.vote(4, all),
            Intrinsic::QUAD_ANY => self.vote(4, any),
            Intrinsic::VOTE_EQUAL | Intrinsic::VOTE_FLOAT_EQUAL => {
                let agrees =
                    |member| self.are_equal([first, member], intrinsic == Intrinsic::VOTE_FLOAT_EQUAL);
                self.vote(0, |_| Datum::boolean(self.members.iter().all(agrees)))
            }
            Intrinsic::PARTITION | Intrinsic::PARTITION_FLOAT => self.each(|member| {
                let alike = self.members.iter().filter(|other| {
                    other.id == member.id
                        || self.are_equal([member, other], intrinsic == Intrinsic::PARTITION_FLOAT)
                });
                ballot(alike.filter(|other| other.id < 128).fold(0, |bits, other| bits | 1 << other.id))
                    .tainted(self.members.iter().any(|other| other.operands[0].is_undefined()))
            }),
            Intrinsic::COMBINE_PART => {
                let identity = Datum::new(&[identity(instruction.attribute(OPERATION), ty.bits())?; 16]);
                self.each(|Member { id, operands, .. }| {
                    let part = ballot_bits(&operands[1], self.reach(instruction.attribute(GROUP), *id));
                    let members =
                        self.members.iter().filter(|other| other.id < 128 && part >> other.id & 1 != 0);
                    self.scan(members).pop().unwrap_or(identity).tainted(operands[1].is_undefined())
                })
            }
            Intrinsic::BALLOT | Intrinsic::SHORT_BALLOT => self.vote(0, |members| {
                let set = members.iter().filter(|member| truth(member) && member.id < 128);
                ballot(set.fold(0, |bits, member| bits | 1 << member.id))
            }),
            Intrinsic::INVERSE_BALLOT => self.own(|id, operands| bit(&operands[0], id as u64)),
            Intrinsic::BALLOT_BIT => self.own(|_, operands| bit(&operands[0], operands[1].first())),
            Intrinsic::BALLOT_COUNT => self.own(|id, operands| {
                Datum::scalar(
                    ballot_bits(&operands[0], self.reach(instruction.attribute(GROUP), id))
                        .count_ones()
                        .into(),
                )
            }),
            Intrinsic::BALLOT_FIND_LSB => self.own(|_, operands| {
                found(
                    Some(ballot_bits(&operands[0], size).trailing_zeros()).filter(|&position| position < 128),
                )
            }),
            Intrinsic::BALLOT_FIND_MSB => {
                self.own(|_, operands| found(ballot_bits(&operands[0], size).checked_ilog2()))
            }
            Intrinsic::COUNT_BELOW => {
                self.own(|id, operands| Datum::scalar(ballot_bits(&operands[0], id).count_ones().into()))
            }
            Intrinsic::WRITE_INVOCATION => self.each(|Member { id, operands, .. }| {
                operands[usize::from(operands[2].first() == *id as u64)].tainted(operands[2].is_undefined())
            }),
            Intrinsic::BROADCAST_FIRST => self.each(|_| first.operands[0]),
            // A kernel names an invocation by up to three coordinates.
            Intrinsic::BROADCAST => self.shuffle(undefined, |_, id| {
                let coordinates = id.lanes().iter().zip(workgroup_size).rev();
                coordinates
                    .fold(0, |index: u64, (&at, size)| index.saturating_mul(size.into()).saturating_add(at))
            }),
            Intrinsic::SHUFFLE => self.shuffle(undefined, |_, other| other.first()),
            Intrinsic::SHUFFLE_XOR => self.shuffle(undefined, |id, bits| id ^ bits.first()),
            Intrinsic::SHUFFLE_UP => {
                self.shuffle(undefined, |id, delta| id.checked_sub(delta.first()).unwrap_or(u64::MAX))
            }
            Intrinsic::SHUFFLE_DOWN => self.shuffle(undefined, |id, delta| id.saturating_add(delta.first())),
            Intrinsic::ROTATE => {
                let cluster = match instruction.attribute(CLUSTER) {
                    0 => size as u64,
                    cluster => cluster.into(),
                };
                self.shuffle(undefined, |id, delta| {
                    id - id % cluster + id.wrapping_add(delta.first()) % cluster
                })
            }
            Intrinsic::QUAD_BROADCAST => {
                self.shuffle(undefined, |id, at| if at.first() < 4 { id & !3 | at.first() } else { u64::MAX })
            }
            Intrinsic::QUAD_SWAP => {
                self.shuffle(
                    undefined,
                    |id, way| if way.first() < 3 { id ^ (way.first() + 1) } else { u64::MAX },
                )
            }
            Intrinsic::QUAD_SWIZZLE => self
                .shuffle(Datum::zero(ty.lanes()), |id, offsets| id & !3 | offsets.lanes[id as usize & 3] & 3),
            Intrinsic::MASKED_SWIZZLE => self.shuffle(Datum::zero(ty.lanes()), |id, masks| {
                id & !31 | ((id & masks.lanes[0] | masks.lanes[1]) ^ masks.lanes[2]) & 31
            }),
            Intrinsic::REDUCE => self.clusters(instruction.attribute(CLUSTER) as usize, |members| {
                self.scan(members)[members.len() - 1]
            }),
            Intrinsic::INCLUSIVE_SCAN => self.scan(&self.members),
            Intrinsic::EXCLUSIVE_SCAN => {
                let identity = identity(instruction.attribute(OPERATION), ty.bits())?;
                let mut totals = self.scan(&self.members[..self.members.len() - 1]);
                totals.insert(0, Datum::new(&[identity; 16]));
                totals
            }
            _ => return Ok(None),
        }))
    }
}

impl<'a> Machine<'a> {
    /// Whether a subgroup must wait for the rest of its workgroup before `value`.
    pub(crate) fn needs_workgroup(&self, code: Code<'_>, value: Value) -> bool {
        let scope = match code.body.operation(value) {
            Operation::Intrinsic(
                Intrinsic::CONTROL_BARRIER | Intrinsic::BARRIER_ARRIVE | Intrinsic::BARRIER_WAIT,
            ) => Some(code.body.attribute(value, EXECUTION)),
            Operation::Intrinsic(it)
                if is_collective(it) || matches!(it, Intrinsic::ASYNC_COPY | Intrinsic::WAIT_EVENTS) =>
            {
                code.body.instruction(value).find_attribute(SCOPE)
            }
            _ => self.matrix_scope(code, value),
        };
        scope.is_some_and(|scope| !matches!(scope, Scope::Subgroup | Scope::Invocation))
    }

    /// Carries out `value` if it is one that invocations do together, and says whether it is.
    pub(crate) fn execute_together(
        &mut self,
        code: Code<'a>,
        value: Value,
        active: &[usize],
    ) -> Result<bool> {
        let instruction = code.body.instruction(value);
        let intrinsic = match instruction.operation {
            Operation::Intrinsic(it) if is_collective(it) || it == Intrinsic::ASYNC_COPY => it,
            _ => return Ok(false),
        };
        let is_workgroup = self.needs_workgroup(code, value);
        let size = if is_workgroup { self.invocations.len() } else { self.settings.subgroup_size as usize };
        let member = |&who: &usize| Member {
            who,
            id: if is_workgroup { who } else { self.invocations[who].place },
            operands: instruction.operands.iter().map(|&operand| self.read(code, who, operand)).collect(),
        };
        let mut members: Vec<Member> = active.iter().map(member).collect();
        members.sort_by_key(|member| member.id);
        let group = Group { code, instruction, members, size, undefined: self.undefined(instruction.ty) };
        let results = if intrinsic == Intrinsic::ASYNC_COPY {
            self.async_copy(&group, active[0])?;
            Some(group.each(|member| Datum::scalar(member.operands[4].first().max(1))))
        } else {
            group.results(intrinsic, self.workgroup_size)?
        };
        let Some(results) = results else { return Ok(false) };
        for (member, result) in group.members.iter().zip(results) {
            self.write(code, member.who, value, &result.fit(instruction.ty));
        }
        Ok(true)
    }

    /// Copies at once, so there is never anything to wait for.
    fn async_copy(&mut self, group: &Group<'_>, who: usize) -> Result {
        let operands = &group.members[0].operands;
        let Some((space, pointee)) = group.code.body.ty(group.instruction.operand(0)).pointer() else {
            return Ok(());
        };
        let (target, source) = (self.follow(&operands[0]), self.follow(&operands[1]));
        let size = self.types.size(pointee);
        let spread = size.wrapping_mul(operands[3].first());
        let (to, from) = if space == AddressSpace::Workgroup { (size, spread) } else { (spread, size) };
        for index in 0..operands[2].first() {
            self.spend(1 + size / 256)?;
            self.memory.copy(
                who,
                target.plus(index.wrapping_mul(to)),
                source.plus(index.wrapping_mul(from)),
                size,
            )?;
        }
        Ok(())
    }
}
