//! Lifecycle tests for providers that are written with [`trueform`].
//!
//! A [`Test`] runs the provider in this process, under trueform's engine. Its steps are HCL, and
//! each panics if it does not go as the test says.
//!
//! ```
//! use trueform_test::{Action, Test};
//!
//! let queue = |limit: i64| format!(r#"
//!     resource "sandbox_queue" "jobs" {{
//!       name  = "jobs"
//!       limit = {limit}
//!     }}"#);
//!
//! let mut test = Test::new(terraform_provider_sandbox::provider)
//!     .with(r#"provider "sandbox" { dir = "${path.cwd}/cloud" }"#);
//! test.apply(&queue(5));
//! test.plan(&queue(9)).expect(&[("sandbox_queue.jobs", Action::Update)]);
//! test.apply(&queue(9));
//! test.check("sandbox_queue.jobs.limit == 9");
//! test.import("sandbox_queue.jobs", "sandbox_queue.jobs.id").expect(&[]);
//! ```
//!
//! After each apply the kit checks that a second plan is empty. When the test is dropped it
//! destroys everything, and fails unless `read` comes to say that each object is gone.
//!
//! With `TRUEFORM_TEST_CLI` set to a Terraform or OpenTofu program, the same tests run through it.

mod clock;
mod driver;
mod external;
mod failure;
mod host;
mod plan;
mod probe;
mod test;

pub use plan::{Action, Plan};
pub use test::Test;
