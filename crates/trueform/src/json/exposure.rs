//! Letting secrets be serialised for a request, and for nothing else.

use std::cell::Cell;
use std::fmt;

use serde::de::Error as _;
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Secret;
use crate::secrets::MASK;

/// Sending a mask in place of a secret would go unnoticed, so this is an error.
pub(super) const REFUSAL: &str =
    "a secret is serialised only for a request; wrap the body in `trueform::Exposed`";

/// What serialising a secret does.
#[derive(Clone, Copy)]
pub(crate) enum Exposure {
    Refused,
    Shown,
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only the client logs bodies"))]
    Masked,
}

thread_local! {
    static CURRENT: Cell<Exposure> = const { Cell::new(Exposure::Refused) };
}

impl Exposure {
    pub(super) fn current() -> Self {
        CURRENT.get()
    }

    pub(crate) fn during<T>(self, serialise: impl FnOnce() -> T) -> T {
        struct Restore(Exposure);
        impl Drop for Restore {
            fn drop(&mut self) {
                CURRENT.set(self.0);
            }
        }
        let _restore = Restore(CURRENT.replace(self));
        serialise()
    }
}

/// A request's body, which is serialised with its secrets.
///
/// Anywhere else, serialising a [`Secret`] or a [`WriteOnly`](crate::WriteOnly) input is an error,
/// so that none reaches a log by accident. The SDK's HTTP client wraps bodies itself.
///
/// ```
/// use trueform::{Exposed, Secret};
///
/// let body = [Secret::new("hunter2")];
/// assert!(serde_json::to_string(&body).is_err());
/// assert_eq!(serde_json::to_string(&Exposed(&body)).unwrap(), r#"["hunter2"]"#);
/// ```
pub struct Exposed<T>(pub T);

impl<T: Serialize> Serialize for Exposed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match Exposure::current() {
            Exposure::Masked => self.0.serialize(serializer),
            _ => Exposure::Shown.during(|| self.0.serialize(serializer)),
        }
    }
}

impl<T> fmt::Debug for Exposed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

/// It fails unless it is within an [`Exposed`].
impl<T: Serialize> Serialize for Secret<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match Exposure::current() {
            Exposure::Refused => Err(S::Error::custom(REFUSAL)),
            Exposure::Shown => self.expose().serialize(serializer),
            Exposure::Masked => MASK.serialize(serializer),
        }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Secret<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The cause may quote the value.
        let hide = |_| D::Error::custom("a secret is missing, or is not of the expected type");
        T::deserialize(deserializer).map(Self::new).map_err(hide)
    }
}
