//! Building a string that may turn out to be past the limit on size.

use crate::limits::{self, Exceeded};

/// Text that never takes more memory than the limit. Past that, it drops all that it is given.
#[derive(Default)]
pub(crate) struct BoundedText {
    text: String,
    is_too_long: bool,
}

impl BoundedText {
    pub(crate) fn push_str(&mut self, more: &str) {
        if self.make_room(more.len()) {
            self.text.push_str(more);
        }
    }

    pub(crate) fn push(&mut self, c: char) {
        if self.make_room(c.len_utf8()) {
            self.text.push(c);
        }
    }

    /// Fails if the text is past the limit, so that a writer can stop early.
    pub(crate) fn check(&self) -> Result<(), Exceeded> {
        if self.is_too_long { Err(Exceeded::Size) } else { Ok(()) }
    }

    pub(crate) fn finish(self) -> Result<String, Exceeded> {
        self.check()?;
        Ok(self.text)
    }

    fn make_room(&mut self, bytes: usize) -> bool {
        let length = self.text.len();
        let capacity = self.text.capacity();
        if self.is_too_long || limits::check_size(length + bytes).is_err() {
            *self = Self { text: String::new(), is_too_long: true };
            return false;
        }
        if length + bytes > capacity {
            let wanted = (2 * capacity).clamp(64, limits::VALUE_SIZE as usize).max(length + bytes);
            self.text.reserve_exact(wanted - length);
        }
        true
    }
}
