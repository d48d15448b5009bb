//! A folder to work in, and a frontend that refuses every question.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;
use trueform_config::Variable;
use trueform_engine::{ApplyOptions, PlanOptions};
use trueform_project::{Environment, Event, Frontend, Options, Project, Question, plan, state};
use trueform_value::Diagnostics;

pub(crate) struct Fixture {
    pub(crate) options: Options,
    environment: Environment,
    /// Relative to the environment's directory.
    folder: PathBuf,
    frontend: Arc<Refusing>,
    root: TempDir,
}

impl Fixture {
    pub(crate) fn new(main_tf: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let fixture = Self {
            options: Options::default(),
            environment: Environment { working_dir: root.path().into(), variables: Vec::new() },
            folder: "project".into(),
            frontend: Arc::default(),
            root,
        };
        fixture.write("main.tf", main_tf);
        fixture
    }

    pub(crate) fn project(&self) -> Project {
        let environment = self.environment.clone();
        Project::new(&self.folder, environment, self.options.clone(), self.frontend.clone())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(&self.folder).join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn set_variable(&mut self, name: &str, value: &str) {
        self.environment.variables.push((name.into(), value.into()));
    }

    pub(crate) fn move_folder(&mut self) {
        fs::rename(self.root.path().join(&self.folder), self.root.path().join("moved")).unwrap();
        self.folder = "moved".into();
    }

    /// The questions that have been asked so far.
    pub(crate) fn questions(&self) -> Vec<Question> {
        self.frontend.questions.lock().unwrap().clone()
    }
}

#[derive(Default)]
struct Refusing {
    questions: Mutex<Vec<Question>>,
}

impl Frontend for Refusing {
    fn report(&self, _: Event<'_>) {}

    fn warn(&self, _: Diagnostics) {}

    fn ask_variable(&self, variable: &Variable) -> Option<String> {
        Some(format!("an answer for {}", variable.name))
    }

    fn confirm(&self, question: &Question) -> Result<bool, Diagnostics> {
        self.questions.lock().unwrap().push(question.clone());
        Ok(false)
    }
}

pub(crate) fn apply(project: &Project) {
    let pending = plan::prepare(project, &PlanOptions::default()).unwrap();
    pending.apply(&ApplyOptions::default()).unwrap();
}

pub(crate) fn output(project: &Project, name: &str) -> String {
    state::read(project).unwrap().outputs[name].value.as_str().unwrap().to_owned()
}
