//! The optimizer's steps as a set, so that each can be run alone or left out.

use nacre_ir::PassContext;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(crate) struct Features: u64 {
        // What the walk does.
        const INLINE = 1 << 0;
        const PROMOTE = 1 << 1;
        const FOLD = 1 << 2;
        const RULES = 1 << 3;
        const COPIES = 1 << 4;
        const NUMBER = 1 << 5;
        const PRUNE = 1 << 6;
        const PHIS = 1 << 7;
        const FACTS = 1 << 8;
        const FLATTEN = 1 << 9;
        const UNROLL = 1 << 10;
        const FORWARD = 1 << 11;
        const DEAD_STORES = 1 << 12;
        const HOIST = 1 << 13;
        /// Splits what the target wants on one lane.
        const SCALARIZE = 1 << 14;
        /// Splits everything, whatever the target.
        const SCALARIZE_ALL = 1 << 15;
        const NARROW = 1 << 16;
        const LATE_RULES = 1 << 17;
        const THREAD = 1 << 18;
        /// Multiplies in place of a division by a constant, if the target lacks division.
        const DIVIDE = 1 << 19;

        // What is done between walks.
        const PRECISE = 1 << 32;
        const FACTOR = 1 << 33;
        const SPLIT_VARIABLES = 1 << 34;
        const SHRINK_VARIABLES = 1 << 35;
        const REMOVE_COPIES = 1 << 36;
        const CONSTANT_TABLES = 1 << 37;
        const DEAD_CODE = 1 << 38;
        const NEGATIONS = 1 << 39;
        const REASSOCIATE = 1 << 40;
        const SINK = 1 << 41;
        const SCHEDULE = 1 << 42;
        const REMATERIALIZE = 1 << 43;

        // What the context asks for. These are no steps.
        const SMALL = 1 << 60;
        const KEEP_CALLS = 1 << 61;
        /// Promotes variables that hold handles and logical pointers too.
        const LEGALIZE = 1 << 62;
    }
}

impl Features {
    const MODES: Self = Self::SMALL.union(Self::KEEP_CALLS).union(Self::LEGALIZE);

    /// These, and the modes that `context` asks for.
    pub(crate) fn in_context(mut self, context: &PassContext) -> Self {
        self.set(Self::SMALL, context.prefers_size);
        self.set(Self::KEEP_CALLS, context.has_calls);
        self.set(Self::LEGALIZE, context.legalizes);
        self
    }

    /// What brings a module to one function in SSA form, and leaves its arithmetic alone.
    pub(crate) const PREPARE: Self = Self::INLINE.union(Self::PROMOTE).union(Self::COPIES);

    /// A round of the optimizer.
    pub(crate) const MAIN: Self =
        Self::all().difference(Self::SCALARIZE_ALL).difference(Self::LATE_RULES).difference(Self::MODES);

    /// The last step.
    pub(crate) const PLACE: Self = Self::SINK.union(Self::SCHEDULE).union(Self::REMATERIALIZE);

    /// The last walk, which must expose nothing new.
    pub(crate) const LATE: Self = Self::FOLD
        .union(Self::COPIES)
        .union(Self::NUMBER)
        .union(Self::PRUNE)
        .union(Self::PHIS)
        .union(Self::SCALARIZE)
        .union(Self::NARROW)
        .union(Self::LATE_RULES);
}
