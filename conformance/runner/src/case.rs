//! The case file: steps of files to write, commands to run and checks on their output.

use std::path::Path;
use std::{fs, io};

use crate::error::Error;
use crate::exceptions::{Lasts, documented};

pub(crate) struct Case {
    pub(crate) steps: Vec<Vec<Item>>,
}

pub(crate) enum Item {
    File(File),
    Command(Box<Command>),
}

#[derive(Default)]
pub(crate) struct File {
    name: String,
    delete: bool,
    crlf: bool,
    bom: bool,
    text: String,
}

#[derive(Default)]
pub(crate) struct Command {
    /// The command as the case writes it.
    pub(crate) line: String,
    pub(crate) must_fail: bool,
    pub(crate) environment: Vec<(String, String)>,
    /// Never empty.
    pub(crate) arguments: Vec<String>,
    /// The file that receives the standard output.
    pub(crate) redirect: Option<String>,
    /// Whether `show -json` follows it. That goes for the last `plan+apply` that must succeed.
    pub(crate) shows_state: bool,
    pub(crate) checks: Checks,
}

/// The `?` lines below a command.
#[derive(Default)]
pub(crate) struct Checks {
    pub(crate) error: Vec<String>,
    pub(crate) prints: Vec<String>,
    pub(crate) hides: Vec<String>,
    pub(crate) files: Vec<String>,
    /// Pairs of operations, of which the first must end before the second starts.
    pub(crate) order: Vec<(String, String)>,
    /// Pairs of lines, of which the first must be logged before the second.
    pub(crate) log: Vec<(String, String)>,
    /// The places in the result where trueform differs on purpose.
    differs: Vec<(String, Lasts)>,
}

impl Case {
    pub(crate) fn parse(source: &str) -> Result<Self, Error> {
        let mut case = Self { steps: Vec::new() };
        // The first line states the purpose.
        for (index, line) in source.lines().enumerate().skip(1) {
            if case.add_line(line).is_none() {
                return Err(Error::Syntax { number: index + 1, line: line.to_owned() });
            }
        }
        if case.commands().next().is_none() {
            return Err(Error::NoCommand);
        }
        if let Some(command) = case.last_apply() {
            command.shows_state = true;
        }
        Ok(case)
    }

    pub(crate) fn commands(&self) -> impl Iterator<Item = &Command> {
        self.steps.iter().flatten().filter_map(|item| match item {
            Item::Command(command) => Some(command.as_ref()),
            Item::File(_) => None,
        })
    }

    fn last_apply(&mut self) -> Option<&mut Command> {
        self.steps.iter_mut().flatten().rev().find_map(|item| match item {
            Item::Command(it) if it.arguments[0] == "plan+apply" && !it.must_fail => {
                Some(it.as_mut())
            }
            _ => None,
        })
    }

    /// Returns `None` if the line means nothing where it stands.
    fn add_line(&mut self, line: &str) -> Option<()> {
        let last_item = self.steps.last_mut().and_then(|step| step.last_mut());
        match (line.split_once(' '), last_item) {
            (Some(("===", _)), _) => self.steps.push(Vec::new()),
            (Some(("--", header)), _) => {
                self.steps.last_mut()?.push(Item::File(File::parse(header)?));
            }
            (Some(("$", command)), _) => {
                self.steps.last_mut()?.push(Item::Command(Box::new(Command::parse(command)?)));
            }
            (Some(("?", check)), Some(Item::Command(command))) => command.checks.add(check)?,
            (Some(("?", _)), _) => return None,
            (_, Some(Item::File(file))) => file.text += &format!("{line}\n"),
            _ if line.is_empty() || line.starts_with('#') => {}
            _ => return None,
        }
        Some(())
    }
}

impl File {
    fn parse(header: &str) -> Option<Self> {
        let mut words = header.strip_suffix(" --")?.split(' ');
        let mut file = Self { name: words.next()?.to_owned(), ..Self::default() };
        for word in words {
            match word {
                "delete" => file.delete = true,
                "crlf" => file.crlf = true,
                "bom" => file.bom = true,
                _ => return None,
            }
        }
        Some(file)
    }

    pub(crate) fn write(&self, folder: &Path) -> io::Result<()> {
        let path = folder.join(&self.name);
        if self.delete {
            return remove_if_present(&path);
        }
        let mut text = format!("{}\n", self.text.trim_end_matches('\n'));
        if self.crlf {
            text = text.replace('\n', "\r\n");
        }
        if self.bom {
            text.insert(0, '\u{feff}');
        }
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)
    }
}

pub(crate) fn remove_if_present(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

impl Command {
    fn parse(line: &str) -> Option<Self> {
        let mut command = Self { line: line.to_owned(), ..Self::default() };
        let words = shlex::split(line)?;
        let mut words = words.as_slice();
        if words.first()? == "!" {
            command.must_fail = true;
            words = &words[1..];
        }
        if let [rest @ .., arrow, file] = words
            && arrow == ">"
        {
            command.redirect = Some(file.clone());
            words = rest;
        }
        while let Some((name, value)) = words.first()?.split_once('=')
            && !name.starts_with('-')
        {
            command.environment.push((name.to_owned(), value.to_owned()));
            words = &words[1..];
        }
        command.arguments = words.to_vec();
        Some(command)
    }

    pub(crate) fn has_flag(&self, flag: &str) -> bool {
        self.arguments.iter().any(|argument| argument == flag)
    }

    /// The position of the word that names the command, after any `-chdir`.
    pub(crate) fn name_position(&self) -> usize {
        self.arguments.iter().position(|word| !word.starts_with('-')).unwrap_or_default()
    }

    /// Whether it gives a stream of events, when it is run with `-json`.
    pub(crate) fn streams(&self) -> bool {
        let is_kept_as_text = self.redirect.is_some() && !self.has_flag("-json");
        let arguments = &self.arguments[self.name_position()..];
        let can_stream = match arguments[0].as_str() {
            "plan" | "plan+apply" | "refresh" => true,
            // With `-json`, Terraform refuses to ask for approval.
            "apply" | "destroy" => {
                let has_plan = arguments[1..].last().is_some_and(|last| !last.starts_with('-'));
                has_plan || self.has_flag("-auto-approve") || self.has_flag("-json")
            }
            _ => false,
        };
        can_stream && !is_kept_as_text
    }
}

impl Checks {
    /// The places in the result that are not compared.
    pub(crate) fn excused(&self, as_terraform: bool) -> Vec<String> {
        let lasting = self.differs.iter().filter(|(_, it)| !as_terraform || *it == Lasts::Always);
        lasting.map(|(place, _)| place.clone()).collect()
    }

    pub(crate) fn are_on_words(&self) -> bool {
        !(self.error.is_empty() && self.prints.is_empty() && self.hides.is_empty())
    }

    fn add(&mut self, line: &str) -> Option<()> {
        let (kind, text) = line.split_once(' ')?;
        match kind {
            "error" => self.error.extend(shlex::split(text)?),
            "prints" => self.prints.extend(shlex::split(text)?),
            "hides" => self.hides.extend(shlex::split(text)?),
            "file" => self.files.extend(shlex::split(text)?),
            "order" => self.order.extend(neighbours(text)),
            "log" => self.log.extend(neighbours(text)),
            "differs" => {
                let words = shlex::split(text)?;
                let (subject, places) = words.split_first()?;
                let lasts = documented(subject)?;
                self.differs.extend(places.iter().map(|place| (place.clone(), lasts)));
            }
            _ => return None,
        }
        Some(())
    }
}

/// The pairs `(a, b)` and `(b, c)` of the chain `a < b < c`.
fn neighbours(chain: &str) -> Vec<(String, String)> {
    let links: Vec<&str> = chain.split(" < ").collect();
    links.windows(2).map(|pair| (pair[0].to_owned(), pair[1].to_owned())).collect()
}
