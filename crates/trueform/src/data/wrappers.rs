//! Types that say something about the value inside them.

use std::fmt;
use std::marker::PhantomData;

use super::{Data, Uses};
use crate::schema::Shape;
use crate::{Result, Value};

/// A value that plans, logs and errors do not show. The state still holds it.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Secret<T>(T);

impl<T> Secret<T> {
    /// Hides `value`.
    pub fn new(value: T) -> Self {
        Self(value)
    }

    /// The value.
    pub fn expose(&self) -> &T {
        &self.0
    }

    /// The value.
    pub fn into_exposed(self) -> T {
        self.0
    }
}

impl<T> From<T> for Secret<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl<T> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(crate::secrets::MASK)
    }
}

impl<T: Data> Data for Secret<T> {
    type Input = Secret<T::Input>;

    const USES: Uses = T::USES;

    fn shape() -> Shape {
        T::shape().sensitive()
    }

    fn to_value(&self) -> Value {
        self.0.to_value()
    }

    fn from_value(value: &Value) -> Result<Self> {
        T::from_value(value).map(Self)
    }
}

/// Declares a type that holds nothing, for an input that `read` has no value for.
macro_rules! stand_in {
    ($(#[$doc:meta])* $name:ident => $shape:ident, $uses:ident) => {
        $(#[$doc])*
        pub struct $name<T>(PhantomData<fn() -> T>);

        impl<T> $name<T> {
            /// Stands in for the value.
            pub const fn new() -> Self {
                Self(PhantomData)
            }
        }

        impl<T> Default for $name<T> {
            fn default() -> Self {
                Self::new()
            }
        }

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $name<T> {}

        impl<T> PartialEq for $name<T> {
            fn eq(&self, _: &Self) -> bool {
                true
            }
        }

        impl<T> Eq for $name<T> {}

        impl<T> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(stringify!($name))
            }
        }

        impl<T: Data> Data for $name<T> {
            type Input = T::Input;

            const USES: Uses = T::USES.and(Uses::$uses);

            fn shape() -> Shape {
                T::shape().$shape()
            }

            fn to_value(&self) -> Value {
                Value::Null
            }

            fn from_value(_: &Value) -> Result<Self> {
                Ok(Self::new())
            }
        }
    };
}

stand_in! {
    /// An input that the API takes and never returns, such as a password.
    ///
    /// Create and update are given a plain `T`. `read` returns `Unreadable::new()`, which holds
    /// nothing, and the state keeps what was last written. After an import the state has no
    /// value, so the next apply sends the configured one. That never replaces the object: where no
    /// update could send it, the apply only records it.
    Unreadable => unreadable, NONE
}

stand_in! {
    /// An input that reaches no plan or state, and so can be given an ephemeral value.
    ///
    /// Create and update are given a plain `T`, which logs and errors mask. Nothing is kept to
    /// compare it with, so it counts as changed only when an input that it `follows` does:
    ///
    /// ```
    /// # use trueform::{Object, Secret, Unreadable, WriteOnly};
    /// # #[derive(Object)] struct User {
    /// #[tf(follows(password_version))]
    /// password: WriteOnly<Secret<String>>,
    /// password_version: Unreadable<Option<u32>>,
    /// # }
    /// ```
    WriteOnly => write_only, WRITE_ONLY
}

stand_in! {
    /// A resource's input that steers the provider and that the API does not hold, such as
    /// `force_destroy`.
    ///
    /// A change to it updates the state and calls nothing, and an import gives it its default.
    /// Create and update are given a plain `T`; `read` and `delete` ask
    /// [`Context::stored`](crate::Context::stored).
    Local => local, LOCAL
}
