//! `VK_LAYER_NACRE_optimizer`: a Vulkan layer that optimizes each shader when its pipeline is made.
//!
//! `docs/layer.md` is the manual. `vulkan` holds all that touches the application's pointers, and
//! turns them into the plain values of `shader`. The rest is safe code that knows no handles.

mod features;
mod log;
mod optimizer;
mod settings;
mod shader;
mod vulkan;

pub use vulkan::{Negotiation, vkNegotiateLoaderLayerInterfaceVersion};
