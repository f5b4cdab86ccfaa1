//! SPIR-V versions.

use std::fmt;

/// A version of SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The number before the dot.
    pub major: u8,
    /// The number after the dot.
    pub minor: u8,
}

impl Version {
    /// SPIR-V 1.0, of Vulkan 1.0.
    pub const V1_0: Self = Self::new(1, 0);
    /// SPIR-V 1.1.
    pub const V1_1: Self = Self::new(1, 1);
    /// SPIR-V 1.2.
    pub const V1_2: Self = Self::new(1, 2);
    /// SPIR-V 1.3, of Vulkan 1.1.
    pub const V1_3: Self = Self::new(1, 3);
    /// SPIR-V 1.4.
    pub const V1_4: Self = Self::new(1, 4);
    /// SPIR-V 1.5, of Vulkan 1.2.
    pub const V1_5: Self = Self::new(1, 5);
    /// SPIR-V 1.6, of Vulkan 1.3 and 1.4.
    pub const V1_6: Self = Self::new(1, 6);
    /// The newest version that the tables describe.
    pub const LATEST: Self = Self::V1_6;

    /// The version `major.minor`.
    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// Reads the second word of a header; `None` if its reserved bytes are not zero.
    pub const fn from_word(word: u32) -> Option<Self> {
        match word.to_be_bytes() {
            [0, major, minor, 0] => Some(Self { major, minor }),
            _ => None,
        }
    }

    /// The second word of a header.
    pub const fn to_word(self) -> u32 {
        u32::from_be_bytes([0, self.major, self.minor, 0])
    }

    /// The newest version that an environment takes, named as for `spirv-as --target-env`.
    ///
    /// ```
    /// use nacre_spirv::Version;
    /// assert_eq!(Version::from_target_env("vulkan1.2"), Some(Version::V1_5));
    /// ```
    pub fn from_target_env(name: &str) -> Option<Self> {
        Some(match name.strip_suffix("embedded").filter(|_| name.starts_with("opencl")).unwrap_or(name) {
            "spv1.0" | "vulkan1.0" | "opencl1.2" | "opencl2.0" | "opencl2.1" => Self::V1_0,
            "opengl4.0" | "opengl4.1" | "opengl4.2" | "opengl4.3" | "opengl4.5" => Self::V1_0,
            "spv1.1" => Self::V1_1,
            "spv1.2" | "opencl2.2" => Self::V1_2,
            "spv1.3" | "vulkan1.1" => Self::V1_3,
            "spv1.4" | "vulkan1.1spv1.4" => Self::V1_4,
            "spv1.5" | "vulkan1.2" => Self::V1_5,
            "spv1.6" | "vulkan1.3" | "vulkan1.4" => Self::V1_6,
            _ => return None,
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
