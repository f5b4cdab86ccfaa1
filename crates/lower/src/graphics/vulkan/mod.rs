//! What Vulkan asks of every driver.

pub(crate) mod attachments;
pub(crate) mod barriers;
pub(crate) mod discards;
pub(crate) mod messages;
pub(crate) mod multiview;
pub(crate) mod patches;
pub(crate) mod printf;
pub(crate) mod terminate;
pub(crate) mod varyings;
pub(crate) mod visibility;
pub(crate) mod ycbcr;
