//! How a method takes `self`.
//!
//! `Self` may itself be a reference, and for a type without bounds only `type_name` can tell. Rust
//! does not promise its format, so the reading is tried on known types before anything trusts it.

use std::any::type_name;
use std::sync::LazyLock;

use super::probe::Slot;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Receiver {
    /// The number of references around it.
    pub(crate) depth: usize,
    /// Whether the outermost is `&mut`.
    pub(crate) mutable: bool,
}

impl Receiver {
    pub fn of<T>(_: Slot<T>) -> Self {
        Self::read(type_name::<T>())
    }

    fn read(mut name: &str) -> Self {
        let mut receiver = Self::default();
        while let Some(mut rest) = name.strip_prefix('&') {
            if rest.starts_with('\'') {
                rest = rest.split_once(' ').map_or("", |(_lifetime, target)| target);
            }
            name = rest.strip_prefix("mut ").unwrap_or(rest);
            receiver.mutable |= receiver.depth == 0 && name.len() < rest.len();
            receiver.depth += 1;
        }
        receiver
    }

    /// Whether this version of Rust names types as [`Receiver::of`] expects.
    pub(crate) fn is_reliable() -> bool {
        static ANSWER: LazyLock<bool> = LazyLock::new(|| Receiver::understands(|name| name.into()));
        *ANSWER
    }

    fn understands(spell: fn(&str) -> String) -> bool {
        [
            (type_name::<u32>(), 0, false),
            (type_name::<(&u8,)>(), 0, false),
            (type_name::<Option<&mut u8>>(), 0, false),
            (type_name::<&Self>(), 1, false),
            (type_name::<&mut [Self]>(), 1, true),
            (type_name::<&mut &[u8; 2]>(), 2, true),
            (type_name::<&&mut &f32>(), 3, false),
        ]
        .into_iter()
        .all(|(name, depth, mutable)| Self::read(&spell(name)) == Self { depth, mutable })
    }
}

#[cfg(test)]
mod tests {
    use super::Receiver;

    #[test]
    fn names_are_understood_with_or_without_lifetimes() {
        assert!(Receiver::is_reliable());
        assert_eq!(Receiver::read("&'a mut &'_ mutex::Lock"), Receiver { depth: 2, mutable: true });
        assert_eq!(Receiver::read("&mutex::Lock"), Receiver { depth: 1, mutable: false });
    }

    #[test]
    fn another_format_is_noticed() {
        assert!(!Receiver::understands(|name| name.replace('&', "ref ")));
        assert!(!Receiver::understands(|name| name.replace('&', "& ")));
        assert!(!Receiver::understands(|name| name.replace("mut ", "")));
    }
}
