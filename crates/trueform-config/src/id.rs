//! Typed positions in lists.

/// Declares a position in one kind of list, such as a `TiVec`, so that it cannot be used in
/// another kind by mistake.
#[macro_export]
macro_rules! id_type {
    ($(#[$docs:meta])* $visibility:vis struct $name:ident;) => {
        $(#[$docs])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(usize);

        impl From<usize> for $name {
            fn from(position: usize) -> Self {
                Self(position)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> usize {
                id.0
            }
        }
    };
}
