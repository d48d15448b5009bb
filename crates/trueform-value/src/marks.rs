//! Marks, which restrict where a value may go and follow it through expressions.

use std::ops::{BitOr, BitOrAssign};

use crate::{MASK, Path, Step, Value};

/// A set of marks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks(u8);

impl Marks {
    /// No mark.
    pub const NONE: Marks = Marks(0);
    /// Never shown.
    pub const SENSITIVE: Marks = Marks(1);
    /// Never shown or stored.
    pub const EPHEMERAL: Marks = Marks(2);
    /// Never shown, but allowed wherever a plain value is. It is for a secret that Terraform no
    /// longer takes for sensitive.
    pub const CONCEALED: Marks = Marks(4);
    /// Every mark.
    pub const ALL: Marks = Marks(7);

    /// Whether there is no mark.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether any mark of `other` is in this set.
    pub fn intersects(self, other: Marks) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether [`Marks::SENSITIVE`] is in this set.
    pub fn is_sensitive(self) -> bool {
        self.intersects(Marks::SENSITIVE)
    }

    /// Whether [`Marks::EPHEMERAL`] is in this set.
    pub fn is_ephemeral(self) -> bool {
        self.intersects(Marks::EPHEMERAL)
    }

    /// Whether [`Marks::CONCEALED`] is in this set.
    pub fn is_concealed(self) -> bool {
        self.intersects(Marks::CONCEALED)
    }

    /// Whether this set limits where a value may be used, and not only where it is shown.
    pub fn restricts_use(self) -> bool {
        self.intersects(Marks::SENSITIVE | Marks::EPHEMERAL)
    }

    /// What is shown in place of a value with these marks, if it is hidden.
    pub fn placeholder(self) -> Option<&'static str> {
        if self.intersects(Marks::SENSITIVE | Marks::CONCEALED) {
            Some(MASK)
        } else if self.is_ephemeral() {
            Some("(ephemeral value)")
        } else {
            None
        }
    }

    /// This set less `other`.
    pub fn without(self, other: Marks) -> Marks {
        Marks(self.0 & !other.0)
    }
}

impl BitOr for Marks {
    type Output = Marks;

    fn bitor(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}

impl BitOrAssign for Marks {
    fn bitor_assign(&mut self, other: Marks) {
        self.0 |= other.0;
    }
}

impl Value {
    /// This value with no mark at any depth. O(1) when it has none.
    pub fn unmarked(&self) -> Value {
        self.without_marks_deep(Marks::ALL)
    }

    /// This value with `marks` removed at every depth.
    pub fn without_marks_deep(&self, marks: Marks) -> Value {
        #[derive(PartialEq)]
        struct Without(Marks);
        if !self.summary_inside().marks.intersects(marks) {
            return self.clone().without_marks(marks);
        }
        self.derive(Without(marks), || {
            self.map_children(|_, child| child.without_marks_deep(marks)).without_marks(marks)
        })
    }

    /// The path of every part that carries `mark` itself, outermost first.
    pub fn marked_paths(&self, mark: Marks) -> Vec<Path> {
        fn collect(value: &Value, mark: Marks, at: &mut Vec<Step>, found: &mut Vec<Path>) {
            if value.marks().intersects(mark) {
                found.push(at.iter().cloned().collect());
            }
            for (step, child) in value.children() {
                if child.deep_marks().intersects(mark) {
                    at.push(step);
                    collect(child, mark, at, found);
                    at.pop();
                }
            }
        }
        let mut found = Vec::new();
        if self.deep_marks().intersects(mark) {
            collect(self, mark, &mut Vec::new(), &mut found);
        }
        found
    }

    /// This value with `mark` added at each path. A path that leads nowhere is skipped, but one
    /// that passes through an unknown marks the unknown, since the secret will be inside it.
    pub fn mark_paths(&self, paths: &[Path], mark: Marks) -> Value {
        fn apply(value: &Value, paths: &[&[Step]], mark: Marks) -> Value {
            let here = paths.iter().take_while(|path| path.is_empty()).count();
            let deeper = &paths[here..];
            let marked = if deeper.is_empty() {
                value.clone()
            } else {
                value.map_children(|step, child| {
                    let start = deeper.partition_point(|path| path[0].order(step).is_lt());
                    let below = deeper[start..].iter().take_while(|p| p[0].order(step).is_eq());
                    apply(child, &below.map(|path| &path[1..]).collect::<Vec<_>>(), mark)
                })
            };
            let hidden_inside = !deeper.is_empty() && value.is_unknown();
            if here > 0 || hidden_inside { marked.with_marks(mark) } else { marked }
        }
        let mut sorted: Vec<&Path> = paths.iter().collect();
        sorted.sort_by(|a, b| a.order(b));
        apply(self, &sorted.iter().map(|path| path.steps()).collect::<Vec<_>>(), mark)
    }
}
