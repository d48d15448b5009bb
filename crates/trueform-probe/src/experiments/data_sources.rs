//! The one experiment on a data source, which reads it as it is written.

use super::Suite;
use super::run::ExperimentRun;
use crate::report::{Kind, Severity};
use crate::trials::{Check, Config, Script, Slot};

impl Suite {
    pub(super) async fn read_data_source(&mut self, run: &mut ExperimentRun<'_>) {
        self.queue.clear();
        let config = Config::from(&run.example.arguments);
        let Err(failure) = run.trial.read(&config).await else { return };
        if failure.breach().is_none() {
            let error = run.trial.publishable(&failure.text());
            return self.coverage.gap(&format!("its read failed: {error}"));
        }
        let what = format!("A read of {} fails", run.example.name);
        let script = |pattern| Script::after(&[], Check::PlanFails(Slot::Main, config, pattern));
        run.note_error(Kind::ReplyMisfit, Severity::High, what, &failure, script);
    }
}
