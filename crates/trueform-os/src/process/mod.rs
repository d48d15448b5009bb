//! This process: its parent, others that it watches, and its limits.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

/// The process that started this one.
#[derive(Debug)]
pub struct Parent(sys::Parent);

impl Parent {
    /// Call this early: a parent that has already ended cannot be found.
    pub fn current() -> Self {
        Self(sys::Parent::current())
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.0.id
    }

    /// Whether it has exited or been killed.
    pub fn has_ended(&self) -> bool {
        self.0.has_ended()
    }
}

/// Any process of this user's.
#[derive(Debug)]
pub struct Watched(sys::Watched);

impl Watched {
    /// The process that has this id now.
    pub fn new(id: u32) -> Self {
        Self(sys::Watched::new(id))
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.0.id
    }

    /// Whether it has exited or been killed.
    pub fn has_ended(&self) -> bool {
        self.0.has_ended()
    }
}

/// Lets this process and its children each have `wanted` files open, as far as the system allows.
pub fn raise_open_file_limit(wanted: u64) {
    sys::raise_open_file_limit(wanted);
}
