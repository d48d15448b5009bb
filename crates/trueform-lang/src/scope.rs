//! What an expression is evaluated in.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use trueform_value::Marks;
use trueform_value::{Code, Diagnostics, Span, Value};

use crate::eval::Reuse;
use crate::functions::locate;
use crate::reads::{Origin, ReadLog};
use crate::{FileAnswer, FileRead, Traversal, error};

/// The names and providers that an expression can use.
pub trait Scope {
    /// The value of a prefix of `reference`, and how many of its steps that prefix has. The
    /// evaluator applies the rest.
    ///
    /// An error here is a fault in the configuration, which `try` and `can` do not catch. For an
    /// instance or attribute that may be absent, return what would hold it.
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics>;

    /// What functions need to know about the run.
    fn environment(&self) -> &Environment;

    /// Calls `provider::PROVIDER::FUNCTION`. The arguments are as written: not converted, and with
    /// their marks and unknowns.
    fn call_provider(
        &self,
        provider: &str,
        function: &str,
        arguments: Vec<Value>,
        span: &Span,
    ) -> Result<Value, Diagnostics> {
        drop(arguments);
        let detail = format!("provider::{provider}::{function} cannot be called here.");
        Err(error(Code::InvalidReference, "Provider function not available", detail, span).into())
    }
}

/// The stage of a run, which decides what impure functions return.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Impure functions are unknown.
    Validate,
    /// Impure functions are unknown.
    Plan,
    /// Impure functions run.
    Apply,
    /// Impure functions run.
    Console,
    /// The console, on a plan. Impure functions are unknown.
    PlanConsole,
}

/// What functions need to know about the run, and the results that its evaluations share.
#[derive(Clone, Debug)]
pub struct Environment {
    base_dir: PathBuf,
    /// `None` where only constants are allowed.
    pub(crate) phase: Option<Phase>,
    pub(crate) plan_time: Option<SystemTime>,
    pub(crate) reuse: RefCell<Reuse>,
    reads: RefCell<ReadLog>,
}

/// When a read that a plan notes is made.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ReadAt {
    Plan,
    Apply,
}

impl Environment {
    /// Relative paths start at `base_dir`. With no `plan_time`, `plantimestamp()` is unknown.
    pub fn new(base_dir: PathBuf, phase: Phase, plan_time: Option<SystemTime>) -> Self {
        Self {
            base_dir,
            phase: Some(phase),
            plan_time,
            reuse: RefCell::default(),
            reads: RefCell::default(),
        }
    }

    /// The reads of files that a plan has made since the last call.
    pub fn take_reads(&self) -> Vec<FileRead> {
        std::mem::take(&mut self.reads.borrow_mut().recent)
    }

    /// The first answer to each read that a plan has made.
    pub fn file_answers(&self) -> BTreeMap<FileRead, FileAnswer> {
        let log = self.reads.borrow();
        let mut answers = log.answers.clone();
        for (read, answer) in &mut answers {
            answer.other_paths = read.other_paths(&self.base_dir, &log.origins);
        }
        answers
    }

    /// Notes that any absolute path in this run may have been made from `origin`.
    pub fn note_origin(&self, origin: Origin) {
        self.reads.borrow_mut().origins.insert(origin);
    }

    /// Has an apply fail any of these reads whose answer has changed.
    pub fn hold_to(&self, answers: BTreeMap<FileRead, FileAnswer>) {
        self.reads.borrow_mut().answers = answers;
    }

    /// Notes a read that is about to be made. False if an apply finds it changed since the plan.
    pub(crate) fn admit_read(&self, read: FileRead, marks: Marks) -> bool {
        match self.phase {
            Some(Phase::Plan) if self.is_looking_ahead() => {
                self.note_later_read(read, marks);
                true
            }
            Some(Phase::Plan) => {
                self.note(read, marks, ReadAt::Plan);
                true
            }
            Some(Phase::Apply) => {
                let log = self.reads.borrow();
                let planned = log.answers.get(&read).filter(|answer| !answer.is_put_off);
                planned.is_none_or(|answer| answer.digest == read.digest(&self.base_dir, &[]))
            }
            _ => true,
        }
    }

    /// Notes a read that the plan leaves to the apply. A file that is missing may be made by then.
    pub(crate) fn note_later_read(&self, read: FileRead, marks: Marks) {
        if locate(&self.base_dir, read.path()).is_some_and(|path| path.exists()) {
            self.note(read, marks, ReadAt::Apply);
        }
    }

    /// Runs `evaluate`, and notes each of its reads as one that the plan leaves to the apply.
    pub(crate) fn look_ahead(&self, evaluate: impl FnOnce()) {
        let before = std::mem::replace(&mut self.reads.borrow_mut().is_looking_ahead, true);
        evaluate();
        self.reads.borrow_mut().is_looking_ahead = before;
    }

    pub(crate) fn is_looking_ahead(&self) -> bool {
        self.reads.borrow().is_looking_ahead
    }

    /// `marks` are those of the path.
    fn note(&self, read: FileRead, marks: Marks, when: ReadAt) {
        let is_sensitive = !marks.is_empty();
        let is_put_off = when == ReadAt::Apply;
        let log = &mut *self.reads.borrow_mut();
        let answer = log.answers.entry(read.clone()).or_insert_with(|| FileAnswer {
            digest: read.digest(&self.base_dir, &[]),
            other_paths: Vec::new(),
            is_sensitive,
            is_put_off,
        });
        answer.is_sensitive |= is_sensitive;
        answer.is_put_off &= is_put_off;
        log.recent.push(read);
    }

    pub(crate) fn base_dir(&self) -> &Path {
        &self.base_dir
    }
}

/// The scope of `.tfvars` files and of settings that are read before anything is evaluated. It
/// refuses references and function calls, and takes a JSON string as plain text.
#[derive(Clone, Debug)]
pub struct Constant(Environment);

impl Default for Constant {
    fn default() -> Self {
        Self(Environment {
            base_dir: PathBuf::new(),
            phase: None,
            plan_time: None,
            reuse: RefCell::default(),
            reads: RefCell::default(),
        })
    }
}

impl Scope for Constant {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        let detail = "Only a constant value can be used here. If this is text, put it in quotes.";
        Err(error(Code::InvalidReference, "Variables not allowed", detail, &reference.span).into())
    }

    fn environment(&self) -> &Environment {
        &self.0
    }
}
