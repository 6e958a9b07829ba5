//! Turns a list of commands into an `Opcode`.

/// A command of either table, as the register that it sets.
#[cfg_attr(not(feature = "std"), allow(dead_code))]
pub(crate) trait Register: Copy {
    fn code(self) -> u16;
    fn name(self) -> &'static str;
}

macro_rules! opcodes {
    ($($code:literal $variant:ident $name:literal $fields:path,)*) => {
        /// A command's kind. A `Set` command's register keeps its value until it is set again.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode {
            $(#[doc = concat!("`NPU_", $name, "`")] $variant,)*
        }

        impl Opcode {
            /// Every opcode; `opcode as usize` is its index here.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The opcode that a command's low half-word stands for.
            pub fn from_code(code: u16) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The inverse of [`Opcode::from_code`].
            pub fn code(self) -> u16 {
                [$($code,)*][self as usize]
            }

            /// Arm's name, less its `NPU_` prefix.
            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            pub(super) fn fields(self) -> &'static [super::field::Field] {
                [$($fields,)*][self as usize]
            }
        }

        impl super::Register for Opcode {
            fn code(self) -> u16 {
                self.code()
            }

            fn name(self) -> &'static str {
                self.name()
            }
        }
    };
}

pub(super) use opcodes;
