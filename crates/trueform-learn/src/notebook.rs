//! What has been tried on the source, what has helped, and what is to be probed next.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use trueform_probe::{Behaviour, Clue, Finding, Report};
use trueform_value::Diagnostic;

use crate::declarations::{Declaration, Proof, Seen, Subject, rank};
use crate::lesson::{Lesson, LessonId, Round, Scope, Standing, is_about_same};
use crate::safeguards;
use crate::source::{Change, Index, ItemId, Place, Sources};

/// One declaration, and why it was made.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The field's file and line.
    pub location: String,
    /// The resource type and the attribute's path.
    pub attribute: String,
    /// As a sentence would name it.
    pub declaration: String,
    /// What the probe saw.
    pub evidence: String,
    /// A later round has shown that it helps.
    pub is_confirmed: bool,
}

/// What a round has done to the source.
#[derive(Clone, Debug)]
pub enum Step {
    /// The edit has been made, and the next round tests it.
    Tried(Edit),
    /// It has been taken out again, for this reason.
    Withdrawn(Edit, &'static str),
}

/// A finding that is left.
pub struct Unexplained {
    /// As the last round had it.
    pub finding: Finding,
    /// What was tried in vain, or why nothing could be.
    pub notes: Vec<String>,
}

/// What is known of one resource type.
#[derive(Default)]
struct Topic {
    /// It is absent once there is nothing more to learn.
    next: Option<Scope>,
    seen: Seen,
    clues: Vec<Clue>,
    /// What has been found since the last round that tried everything.
    findings: Vec<Finding>,
    /// Its example has been applied, or has met a fault, in some round.
    has_run: bool,
    /// A block that its example needs has failed, which an edit to that block's type may mend.
    is_blocked: bool,
}

/// The learning on one provider's source.
pub struct Notebook {
    provider: String,
    sources: Sources,
    topics: BTreeMap<String, Topic>,
    lessons: Vec<Lesson>,
}

impl Notebook {
    /// Reads the source in `folder`, of the provider with this name and these resource types.
    pub fn open(folder: &Path, provider: &str, types: &[String]) -> Result<Self, Diagnostic> {
        let sources = Sources::read(folder)?;
        sources.index()?;
        let topic =
            |name: &String| (name.clone(), Topic { next: Some(Scope::Whole), ..Topic::default() });
        let topics = types.iter().map(topic).collect();
        Ok(Self { provider: provider.into(), sources, topics, lessons: Vec::new() })
    }

    /// The types that the next round is to probe. With none, the learning has ended.
    pub fn next_round(&self) -> BTreeMap<String, Scope> {
        let next = |(name, topic): (&String, &Topic)| Some((name.clone(), topic.next.clone()?));
        self.topics.iter().filter_map(next).collect()
    }

    /// Takes the report on each type of a round, and edits the source.
    pub fn take(&mut self, reports: &BTreeMap<String, Report>) -> Result<Vec<Step>, Diagnostic> {
        let before: Vec<_> = self.lessons.iter().map(|lesson| lesson.standing).collect();
        let mut open = Vec::new();
        for (type_name, report) in reports {
            open.extend(self.review(type_name, report));
        }
        self.withdraw_stranded();
        self.rewrite()?;
        let index = self.sources.index()?;
        open.sort_by_key(|clue| rank(&clue.behaviour));
        for clue in open {
            let is_same_attribute = |lesson: &Lesson| is_about_same(&lesson.clue, &clue);
            if !self.lessons[before.len()..].iter().any(is_same_attribute)
                && let Ok(lesson) = self.lesson_for(&index, clue)
            {
                self.lessons.push(lesson);
            }
        }
        self.steps_since(&before)
    }

    /// Takes out each edit on trial with which the provider does not compile. `builds` says whether
    /// it does, as the source then is.
    pub fn withdraw_what_breaks(
        &mut self,
        builds: &mut dyn FnMut() -> Result<bool, Diagnostic>,
    ) -> Result<Vec<Step>, Diagnostic> {
        let before: Vec<_> = self.lessons.iter().map(|lesson| lesson.standing).collect();
        let suspects: Vec<_> =
            (0..before.len()).filter(|at| before[*at] == Standing::OnTrial).collect();
        let broken = Standing::Withdrawn("the provider does not compile with it");
        self.set_standing(&suspects, broken);
        // Most edits compile, so they go back in by halves.
        let mut groups = vec![&suspects[..]];
        while let Some(group) = groups.pop() {
            self.set_standing(group, Standing::OnTrial);
            self.rewrite()?;
            if group.len() < suspects.len() && builds()? {
                continue;
            }
            self.set_standing(group, broken);
            if group.len() > 1 {
                let (first, second) = group.split_at(group.len() / 2);
                groups.extend([second, first]);
            }
        }
        self.steps_since(&before)
    }

    /// Takes out the edits that no round has tested, for a run that ends early.
    pub fn withdraw_untested(&mut self) -> Result<Vec<Step>, Diagnostic> {
        let before: Vec<_> = self.lessons.iter().map(|lesson| lesson.standing).collect();
        for lesson in self.lessons.iter_mut().filter(|lesson| lesson.standing == Standing::OnTrial)
        {
            lesson.standing = Standing::Withdrawn("the run ended before it was tested");
        }
        self.steps_since(&before)
    }

    /// The edits that are in the source.
    pub fn edits(&self) -> Result<Vec<Edit>, Diagnostic> {
        let index = self.sources.index()?;
        let mut lessons: Vec<_> =
            self.lessons.iter().filter(|lesson| lesson.is_in_force()).collect();
        lessons.sort_by_key(|lesson| (lesson.place.owner, lesson.place.field));
        Ok(lessons.into_iter().map(|lesson| self.edit(&index, lesson)).collect())
    }

    /// The findings that remain.
    pub fn unexplained(&self) -> Result<Vec<Unexplained>, Diagnostic> {
        let index = self.sources.index()?;
        let mut left = Vec::new();
        for finding in self.topics.values().flat_map(|topic| &topic.findings) {
            if self.is_explained(finding) {
                continue;
            }
            let mut notes = Vec::new();
            for clue in &finding.clues {
                let attribute = &clue.attribute;
                for lesson in self.lessons.iter().filter(|lesson| lesson.answers(clue)) {
                    let fate = match lesson.standing {
                        Standing::Kept => continue,
                        Standing::Withdrawn(why) => format!("was tried, but {why}"),
                        Standing::OnTrial | Standing::Unconfirmed => {
                            "is declared, but no round could confirm that it helps".to_owned()
                        }
                    };
                    notes.push(format!("{attribute}: {} {fate}.", lesson.declaration));
                }
                if let Err(Some(why)) = self.lesson_for(&index, clue.clone()) {
                    notes.push(format!("{attribute}: {why}."));
                }
            }
            left.push(Unexplained { finding: finding.clone(), notes });
        }
        left.sort_by_key(|unexplained| unexplained.finding.severity);
        Ok(left)
    }

    /// Whether confirmed edits answer all that `finding` has shown.
    fn is_explained(&self, finding: &Finding) -> bool {
        let kept = || self.lessons.iter().filter(|lesson| lesson.standing == Standing::Kept);
        !finding.clues.is_empty()
            && finding.clues.iter().all(|clue| kept().any(|lesson| lesson.answers(clue)))
    }

    /// Judges the edits to one type by its report, and gives the clues that are to be acted on.
    fn review(&mut self, type_name: &str, report: &Report) -> Vec<Clue> {
        let Some(topic) = self.topics.get_mut(type_name) else { return Vec::new() };
        topic.is_blocked = report.coverage.iter().any(|coverage| coverage.lacks_fixture);
        if topic.is_blocked && report.coverage.iter().all(|coverage| coverage.experiments == 0) {
            topic.next = None;
            return Vec::new();
        }
        let clues: Vec<_> = report.findings.iter().flat_map(|it| it.clues.clone()).collect();
        let round =
            Round::of(report, topic.next.clone().unwrap_or(Scope::Arguments(BTreeSet::new())));
        topic.seen.read_back.extend(round.seen.read_back.iter().cloned());
        topic.seen.updated.extend(round.seen.updated.iter().cloned());
        topic.clues.extend(clues.iter().cloned());
        let was_whole = round.scope == Scope::Whole;
        // A round that did not try everything has not shown that an earlier finding is gone.
        let is_outdated = |old: &Finding| {
            was_whole && round.is_complete
                || report.findings.iter().any(|new| new.heading() == old.heading())
        };
        topic.findings.retain(|old| !is_outdated(old));
        topic.findings.extend(report.findings.iter().cloned());
        topic.next = if was_whole { None } else { Some(Scope::Whole) };
        let is_refused = !round.works && report.findings.is_empty();
        let is_newly_refused = is_refused && topic.has_run;
        topic.has_run |= !is_refused;

        let mut again = Vec::new();
        let mut were_requests_wrong = false;
        let of_type = |lesson: &&mut Lesson| lesson.clue.resource_type == type_name;
        for lesson in self.lessons.iter_mut().filter(of_type).filter(|it| it.is_in_force()) {
            lesson.standing = lesson.judged(&clues, &round, is_newly_refused);
            if !lesson.is_in_force() {
                again.push(lesson.clue.clone());
                were_requests_wrong |= lesson.declaration.proof != Proof::Works;
            }
        }
        // What else the round saw may have been the doing of the requests that were wrong.
        if !were_requests_wrong {
            again.extend(clues);
        }
        again
    }

    /// The next declaration to try. The error may say why none can be.
    fn lesson_for(&self, index: &Index, clue: Clue) -> Result<Lesson, Option<String>> {
        let no_field = || Some("no field in `src` is known to declare it".to_owned());
        let place = self.place_of(index, &clue).ok_or_else(no_field)?;
        let subject = self.subject(index, place, &clue);
        let is_new = |declaration: &Declaration| {
            // On top of another prerequisite, it is another trial.
            let prerequisite = self.prerequisite(place, declaration);
            let is_tried = |old: &Lesson| {
                declaration.repeats(&old.declaration)
                    && is_about_same(&old.clue, &clue)
                    && old.prerequisite == prerequisite
            };
            !self.lessons.iter().any(is_tried)
        };
        let declaration =
            subject.candidates(&clue.behaviour).into_iter().find(is_new).ok_or(None)?;
        if declaration.changes_field()
            && let Some((user, path)) = self.use_without(index, place, &clue.behaviour)
        {
            let (user, owner) = (&index.item(user).ident, &index.item(place.owner).ident);
            return Err(Some(format!(
                "{declaration} may fit, but `{user}` also has `{owner}`, and has not shown the same \
                 for {path}"
            )));
        }
        let prerequisite = self.prerequisite(place, &declaration);
        let (standing, safeguards) = (Standing::OnTrial, Vec::new());
        Ok(Lesson { clue, place, declaration, standing, prerequisite, safeguards })
    }

    fn prerequisite(&self, place: Place, declaration: &Declaration) -> Option<LessonId> {
        let is_needed = |lesson: &Lesson| {
            lesson.is_in_force()
                && lesson.place.is_same_field(place)
                && declaration.builds_on(&lesson.declaration)
        };
        self.lessons.iter().rposition(is_needed).map(LessonId)
    }

    fn withdraw_stranded(&mut self) {
        for at in 0..self.lessons.len() {
            if self.lessons[at].is_in_force() && self.lessons[at].is_stranded(&self.lessons) {
                self.lessons[at].standing =
                    Standing::Withdrawn("an edit that it needs was taken out");
            }
        }
    }

    /// The field at `place`, with what has been seen of it at every path of every type.
    fn subject<'a>(&self, index: &'a Index, place: Place, clue: &'a Clue) -> Subject<'a> {
        let (mut is_read_back, mut is_updated) = (false, false);
        let mut uses = index.uses(place);
        uses.push((place.resource, clue.attribute.clone()));
        for (user, path) in uses {
            if let Some(topic) = self.topics.get(&self.type_name(index, user)) {
                is_read_back |= topic.seen.read_back.contains(&path);
                is_updated |= topic.seen.has_updated(&path);
            }
        }
        Subject { index, place, attribute: &clue.attribute, is_read_back, is_updated }
    }

    /// A resource and a path that have the field at `place`, and have not shown `behaviour`.
    fn use_without(
        &self,
        index: &Index,
        place: Place,
        behaviour: &Behaviour,
    ) -> Option<(ItemId, String)> {
        index.uses(place).into_iter().find(|(user, path)| {
            let is_same = |clue: &Clue| clue.attribute == *path && clue.behaviour == *behaviour;
            let topic = self.topics.get(&self.type_name(index, *user));
            topic.is_none_or(|topic| !topic.clues.iter().any(is_same))
        })
    }

    fn type_name(&self, index: &Index, resource: ItemId) -> String {
        format!("{}_{}", self.provider, index.item(resource).name())
    }

    fn place_of(&self, index: &Index, clue: &Clue) -> Option<Place> {
        let name = clue.resource_type.strip_prefix(&self.provider)?.strip_prefix('_')?;
        index.place(index.resource(name)?, &clue.attribute)
    }

    /// Writes the source, and has the next round test whatever differs from `before`.
    fn steps_since(&mut self, before: &[Standing]) -> Result<Vec<Step>, Diagnostic> {
        self.withdraw_stranded();
        self.rewrite()?;
        let index = self.sources.index()?;
        let mut steps = Vec::new();
        let mut changed = Vec::new();
        for (at, lesson) in self.lessons.iter().enumerate() {
            let edit = self.edit(&index, lesson);
            match (before.get(at), lesson.standing) {
                (None, _) => steps.push(Step::Tried(edit)),
                (
                    Some(Standing::OnTrial | Standing::Unconfirmed | Standing::Kept),
                    Standing::Withdrawn(why),
                ) => {
                    steps.push(Step::Withdrawn(edit, why));
                }
                _ => continue,
            }
            changed.push(at);
        }
        if !steps.is_empty() {
            for topic in self.topics.values_mut().filter(|topic| topic.is_blocked) {
                topic.next.get_or_insert(Scope::Whole);
            }
        }
        for at in changed {
            self.reopen(&index, at);
        }
        Ok(steps)
    }

    /// Has the next round test the lesson at `at`, wherever a type has its field.
    fn reopen(&mut self, index: &Index, at: usize) {
        let Lesson { clue, place, .. } = &self.lessons[at];
        let own = (place.resource, clue.attribute.clone());
        for (user, path) in index.uses(*place).into_iter().chain([own]) {
            let type_name = self.type_name(index, user);
            let Some(topic) = self.topics.get_mut(&type_name) else { continue };
            let mut arguments = match topic.next.take() {
                Some(Scope::Arguments(arguments)) => arguments,
                _ => BTreeSet::new(),
            };
            arguments.extend(path.split('.').next().map(String::from));
            if let Behaviour::ChangesWith(input) = &clue.behaviour {
                arguments.insert(input.clone());
            }
            topic.next = Some(Scope::Arguments(arguments));
        }
    }

    fn set_standing(&mut self, lessons: &[usize], standing: Standing) {
        for at in lessons {
            self.lessons[*at].standing = standing;
        }
    }

    fn rewrite(&mut self) -> Result<(), Diagnostic> {
        // While edits are sifted for one that does not compile, a prerequisite may be out for a time.
        let is_written =
            |lesson: &Lesson| lesson.is_in_force() && !lesson.is_stranded(&self.lessons);
        let written: Vec<_> =
            (0..self.lessons.len()).filter(|at| is_written(&self.lessons[*at])).collect();
        let index =
            self.sources.index_with(written.iter().flat_map(|at| self.lessons[*at].changes()))?;
        for at in &written {
            let lesson = &mut self.lessons[*at];
            lesson.safeguards = safeguards::needed(&index, lesson.place, &lesson.declaration);
        }
        let always_send = Change::set("always_send");
        let lessons = || written.iter().map(|at| &self.lessons[*at]);
        let safeguards = lessons().flat_map(|it| &it.safeguards).map(|it| (*it, &always_send));
        self.sources.rewrite(lessons().flat_map(Lesson::changes).chain(safeguards))
    }

    fn edit(&self, index: &Index, lesson: &Lesson) -> Edit {
        Edit {
            location: self.sources.location(index, lesson.place),
            attribute: format!("{}.{}", lesson.clue.resource_type, lesson.clue.attribute),
            declaration: lesson.describe(index),
            evidence: lesson.clue.evidence.clone(),
            is_confirmed: lesson.standing == Standing::Kept,
        }
    }
}
