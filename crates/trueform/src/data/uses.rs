//! The options that suit only some uses of a struct, so that rustc can refuse the others.

/// Which of those options a type has, at any depth.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Uses(u8);

#[doc(hidden)]
impl Uses {
    pub const NONE: Self = Self(0);
    /// Also `server_default`.
    pub const OUTPUT: Self = Self(1);
    pub const ENV: Self = Self(2);
    pub const VARIADIC: Self = Self(4);
    pub(crate) const WRITE_ONLY: Self = Self(8);
    pub(super) const LOCAL: Self = Self(16);
    /// `sticky` or `parent`.
    pub const OWN_INPUT: Self = Self(32);

    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// What is left of these in an output, where the options for a resource's own inputs do no harm.
    #[must_use]
    pub const fn in_output(self) -> Self {
        Self(self.0 & !Self::OWN_INPUT.0)
    }

    /// For a struct that a field holds.
    #[track_caller]
    pub const fn check_nested(self) {
        self.allow(Self::OUTPUT.and(Self::ENV).and(Self::WRITE_ONLY));
    }

    /// For a struct that an output holds.
    #[track_caller]
    pub const fn check_output(self) {
        self.allow(Self(!Self::WRITE_ONLY.0));
    }

    #[track_caller]
    pub const fn check_resource(self) {
        self.allow(Self(!Self::ENV.and(Self::VARIADIC).0));
    }

    /// Panics if there is any option but those `allowed`. It is called only in constants.
    #[track_caller]
    pub(crate) const fn allow(self, allowed: Self) {
        let others = self.0 & !allowed.0;
        assert!(
            others & Self::OUTPUT.0 == 0,
            "this struct has an `output` or a `server_default`, which only a resource, a data \
             source or an ephemeral resource can; give this use a struct of its own"
        );
        assert!(
            others & Self::ENV.0 == 0,
            "this struct has an `env`, which only a provider's configuration can; give this use a \
             struct of its own"
        );
        assert!(
            others & Self::VARIADIC.0 == 0,
            "this struct has a `variadic`, which only a function's own parameter can be; give this \
             use a struct of its own"
        );
        assert!(
            others & Self::WRITE_ONLY.0 == 0,
            "this struct has a `WriteOnly`, which only an input of a resource or an action can be; \
             give this use a struct of its own"
        );
        assert!(
            others & Self::LOCAL.0 == 0,
            "this struct has a `Local`, which only a resource's own input can be; `flatten` it into \
             a resource, or give this use a struct of its own"
        );
        assert!(
            others & Self::OWN_INPUT.0 == 0,
            "this struct has a `sticky` or a `parent`, which only a resource's own input can; give \
             this use a struct of its own"
        );
    }
}
