//! What the engine is doing: a line for each step and, on a terminal, a live list under them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use terminal_size::{Height, Width, terminal_size};
use trueform_engine::{Event, Operation, Verb};
use trueform_state::ObjectAddress;
use unicode_width::UnicodeWidthChar;

use crate::json;
use crate::render::{self, duration, printable};
use crate::ui::Ui;

const TICK: Duration = Duration::from_millis(100);
/// How often a pipe is told that an operation is still running.
const REMINDER: Duration = Duration::from_secs(10);
const LIVE_ROWS: usize = 12;

/// Clones share one display.
#[derive(Clone)]
pub(crate) struct Progress(Arc<Mutex<Display>>);

struct Display {
    ui: Arc<Ui>,
    has_started: bool,
    running: BTreeMap<ObjectAddress, Running>,
    /// How many creates, updates and deletes have ended.
    done: usize,
    /// How many are planned.
    total: usize,
    /// The live list as it now stands on the screen.
    drawn: String,
    /// The lines about refreshes, which come by the thousand. They wait for a tick or another line.
    buffered: String,
}

struct Running {
    verb: Verb,
    began: Instant,
    reminders: u32,
    message: String,
}

impl Progress {
    pub(crate) fn new(ui: Arc<Ui>) -> Self {
        Self(Arc::new(Mutex::new(Display {
            ui,
            has_started: false,
            running: BTreeMap::new(),
            done: 0,
            total: 0,
            drawn: String::new(),
            buffered: String::new(),
        })))
    }

    /// Starts the thread that keeps the display up to date.
    pub(crate) fn start(&self) {
        let mut display = self.display();
        if display.has_started {
            return;
        }
        display.has_started = true;
        let weak = Arc::downgrade(&self.0);
        std::thread::spawn(move || {
            while let Some(display) = weak.upgrade() {
                Self(display).display().tick();
                std::thread::sleep(TICK);
            }
        });
    }

    /// Sets the number of operations that the apply will run.
    pub(crate) fn expect(&self, total: usize) {
        self.display().total = total;
    }

    /// Prints a line that is about no one object.
    pub(crate) fn notice(&self, text: &str) {
        let mut display = self.display();
        if display.has_started {
            display.report(Event::Notice(text));
        } else {
            display.ui.print_line(text);
        }
    }

    /// Removes the live list, so that something else can be printed.
    pub(crate) fn clear(&self) {
        let mut display = self.display();
        display.running.clear();
        display.print("");
    }

    pub(crate) fn report(&self, event: Event<'_>) {
        self.display().report(event);
    }

    fn display(&self) -> MutexGuard<'_, Display> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Display {
    fn report(&mut self, event: Event<'_>) {
        if !self.ui.options.shows_progress {
            return;
        }
        let deserves_line = self.deserves_line(event);
        self.track(event);
        if !deserves_line {
            return;
        }
        if self.ui.streams_json() {
            self.ui.print(&json::events::step(event));
            return;
        }
        match event {
            Event::Started(Operation { verb: Verb::Refresh, .. }) => {
                self.buffered += &(render::step(event) + "\n");
            }
            Event::Finished(Operation { verb: Verb::Refresh, .. }, _)
            | Event::ProvisionerEnded { .. } => {}
            _ => self.print(&(render::step(event) + "\n")),
        }
    }

    /// A provider's message gets no line if it repeats the last, or if the live list shows it.
    fn deserves_line(&self, event: Event<'_>) -> bool {
        let Event::Progress(address, message) = event else { return true };
        let is_repeat = self.running.get(address).is_some_and(|running| running.message == message);
        !is_repeat && !self.ui.can_redraw
    }

    fn track(&mut self, event: Event<'_>) {
        match event {
            Event::Started(Operation { verb, address, .. }) => {
                let running =
                    Running { verb, began: Instant::now(), reminders: 0, message: String::new() };
                self.running.insert(address.clone(), running);
            }
            Event::Finished(operation, _) | Event::Failed(operation, _) => {
                self.running.remove(operation.address);
                if matches!(operation.verb, Verb::Create | Verb::Update | Verb::Delete) {
                    self.done += 1;
                }
            }
            Event::Progress(address, message) => {
                if let Some(running) = self.running.get_mut(address) {
                    running.message = message.into();
                }
            }
            _ => {}
        }
    }

    /// Prints `text` in place of the live list, which the next tick draws again.
    fn print(&mut self, text: &str) {
        let text = std::mem::take(&mut self.buffered) + text;
        match std::mem::take(&mut self.drawn).lines().count() {
            0 => self.ui.print(&text),
            // The cursor goes up by that many rows, and everything below it is erased.
            rows => self.ui.print(&format!("\r\x1b[{rows}A\x1b[J{text}")),
        }
    }

    fn tick(&mut self) {
        if !self.buffered.is_empty() {
            self.print("");
        }
        if self.ui.can_redraw {
            self.draw_live_list();
        } else {
            self.print_reminders();
        }
    }

    fn print_reminders(&mut self) {
        for (address, running) in &mut self.running {
            let elapsed = running.began.elapsed();
            if elapsed < REMINDER * (running.reminders + 1) {
                continue;
            }
            running.reminders += 1;
            if self.ui.streams_json() {
                let operation = Operation { verb: running.verb, address, id: None };
                self.ui.print(&json::events::reminder(operation, elapsed));
            } else {
                let activity = render::activity(running.verb).to_lowercase();
                let elapsed = duration(elapsed);
                self.ui.print_line(&format!("{address}: Still {activity}... [{elapsed} elapsed]"));
            }
        }
    }

    fn draw_live_list(&mut self) {
        if self.running.is_empty() {
            return;
        }
        let (Width(width), Height(height)) = terminal_size().unwrap_or((Width(80), Height(24)));
        let mut oldest: Vec<_> = self.running.iter().collect();
        oldest.sort_by_key(|(_, running)| running.began);
        oldest.truncate(LIVE_ROWS.min(usize::from(height).saturating_sub(3)));
        let mut rows = vec![String::new()];
        for (address, Running { verb, began, message, .. }) in oldest {
            let elapsed = duration(began.elapsed());
            rows.push(format!("{elapsed:>7}  {} {address}  {message}", render::activity(*verb)));
        }
        if self.total > 0 {
            let done = self.done.min(self.total);
            rows.push(format!("{done} of {} done, {} running", self.total, self.running.len()));
        }
        // A row that wrapped could not be erased by counting rows.
        let columns = usize::from(width).saturating_sub(1);
        let text: String =
            rows.iter().map(|row| self.ui.paint.cyan(&one_row(row, columns)) + "\n").collect();
        if text != self.drawn {
            self.print(&text);
            self.drawn = text;
        }
    }
}

/// As much of `text` as fits in one row of this many columns.
fn one_row(text: &str, columns: usize) -> String {
    let mut row = String::new();
    let mut used = 0;
    for character in printable(text).replace(['\n', '\t'], " ").chars() {
        used += character.width().unwrap_or(0);
        if used > columns {
            break;
        }
        row.push(character);
    }
    row
}
