//! Nacre's SSA IR.
//!
//! A [`Module`] holds [`Globals`] (types, variables, constants), functions and entry points. A
//! function's code is a [`Body`]: a tree of blocks and constructs, holding instructions.
//!
//! - Make a body with a [`Builder`], whose instructions come from the [`Build`] trait.
//! - Replace its instructions with [`rewrite`], or change anything in it with a [`Rebuilder`]. To
//!   edit straight-line code in place, use a [`Cursor`] and the methods of [`Body`].
//! - Add operations of your own to a [`Registry`], and passes by implementing [`Pass`].

#![forbid(unsafe_code)]

pub mod analysis;
pub mod attribute;
mod body;
mod builder;
pub mod cache;
pub mod debug;
mod decorations;
mod effects;
mod function;
mod globals;
mod handle;
mod instruction;
mod intrinsic;
pub mod link;
mod module;
mod named;
mod pass;
mod reach;
mod rebuilder;
mod registry;

mod rewriter;
mod source;
mod space;
mod specialization;
mod table;
mod target;
pub mod text;
mod texture;
mod types;
mod validate;

pub use body::{Body, Case, ConstructKind, Hint, Role, Terminator};
pub use builder::{Build, Builder, Cursor};
pub use decorations::{Decorations, ExecutionModes};
pub use effects::{Access, Effects, Motion};
pub use function::{FunctionData, Functions, Linkage, Native, Parameter};
pub use globals::{ConstantData, Globals, VariableData};
pub use handle::{
    Block, Constant, Construct, DebugContext, DebugNode, Extension, Function, Slot, Text, Type, Value,
    Variable,
};
pub use instruction::{Deref, Flags, Instruction, Location, Operation, Relaxation};
pub use intrinsic::{
    Attribute, AttributeKind, Class, Divergence, Evaluation, Evaluator, Intrinsic, IntrinsicInfo, Shape,
};
pub use module::{EntryPoint, Header, Module, Shader, Stage};
pub use nacre_ir_opcodes::{AluOp, FloatMode};
pub use nacre_spirv as spirv;
pub use pass::{Pass, PassContext, PassError};
pub use rebuilder::{Edit, Rebuild, Rebuilder, rebuild, rewrite};
pub use registry::Registry;
pub use rewriter::{Rewriter, matcher};
pub use source::{Source, Swizzle};
pub use space::AddressSpace;
pub use specialization::{OpenConstant, Specialization, SpecializeError, SymbolicSize};
pub use table::{DenseHandle, Handle, SideTable};
pub use target::*;
pub use texture::{Texture, TextureKind, TextureOperand, TextureOptions};
pub use types::{Extent, Image, Length, Member, Scalar, Struct, TypeKind, Types, ValueType};
pub use validate::ValidationError;

const _: () = {
    const fn can_be_shared<T: Send + Sync + Clone + 'static>() {}
    can_be_shared::<Shader>();
};
