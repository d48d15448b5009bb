//! Applies in which a provider can plan or refresh only after an earlier round.

mod continuity;
mod kubernetes;
mod postgres;
mod settings;

use crate::harness::{Cli, Output, Project};

impl Output {
    /// An apply finished after planning this many times. The last plan may have had no changes.
    #[track_caller]
    pub(crate) fn took_rounds(&self, rounds: usize) -> &Self {
        let finished = self.0.lines().filter(|line| line.contains("complete. Resources:")).count();
        assert_eq!(finished + 1, rounds, "the number of rounds in:\n{}", self.0);
        self.has("Apply complete!")
    }
}

impl Project {
    /// What Terraform says as it fails to plan.
    #[track_caller]
    pub(crate) fn terraform_refuses(&self) -> Output {
        self.terraform_plan(1)
    }

    /// Neither trueform nor Terraform finds anything left to do.
    #[track_caller]
    pub(crate) fn has_converged(&self) {
        self.plans_nothing();
        self.terraform_plan(0);
    }

    /// Terraform's plan, whichever CLI has the project. The exit code is 2 if it has changes.
    #[track_caller]
    fn terraform_plan(&self, exit_code: i32) -> Output {
        let args = ["plan", "-detailed-exitcode"];
        self.spawn_program(&Cli::Terraform.program(), &args).finish(exit_code)
    }
}
