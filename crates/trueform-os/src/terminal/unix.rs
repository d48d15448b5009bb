use std::os::fd::AsFd;

pub(super) fn enable_escapes(_terminal: &impl AsFd) -> bool {
    true
}
