//! Experiments in which the API misbehaves: a survey of an operation's requests, and then each fault
//! at each of them.

use std::collections::BTreeSet;

use trueform_intercept::{Exchange, Fault, FaultKind, Pattern};

use super::Suite;
use super::queue::Experiment;
use super::run::ExperimentRun;
use crate::inputs::{Variation, VariationKind};
use crate::mark::RUN_WORD;
use crate::report::{Kind, Severity};
use crate::term::{Arguments, Member};
use crate::trials::{
    Check, Config, Disturbance, Harm, Operation, Rehearsal, Script, Session, Slot,
};

/// Of a run of like reads, such as polls or pages, this many are tried.
const MAX_REPEATS: usize = 2;
const NO_UPDATE: &str = "faults of the API during an update: no update was surveyed";

/// An operation, and the configurations that it goes between.
#[derive(Clone)]
pub(super) struct Subject {
    operation: Operation,
    /// What the object is made as beforehand, unless the operation is its create.
    from: Option<Arguments>,
    to: Arguments,
}

/// What the surveys of one example have shown.
#[derive(Default)]
pub(super) struct Surveys {
    /// The statuses with which the API answers a read of an object that is gone.
    when_gone: BTreeSet<u16>,
    /// The requests of each update that has had every fault, and whether a read can show its change.
    updates: Vec<(Vec<Pattern>, bool)>,
}

impl Suite {
    /// The delete comes first, since it shows what the API says of an object that is gone.
    pub(super) fn plan_surveys(&mut self) {
        let example = &self.example.arguments;
        for operation in [Operation::Delete, Operation::Create, Operation::Read] {
            let from = if operation == Operation::Create { None } else { Some(example.clone()) };
            let subject = Subject { operation, from, to: example.clone() };
            self.queue.push(0, Experiment::Survey(subject));
        }
        self.coverage.gap(NO_UPDATE);
    }

    /// Surveys an update of an attribute, the first time that a plain one has worked.
    pub(super) fn plan_update_survey(
        &mut self,
        variation: &Variation,
        from: &Arguments,
        to: &Arguments,
    ) {
        let member = Member::find(&self.example.schema.block, &variation.member);
        let (from, to) = match variation.kind {
            _ if self.accepted.contains_key(&variation.path) => return,
            VariationKind::Other => (from, to),
            // A secret of the example's is given no other value, so the update is to set it again.
            VariationKind::Unset if member.is_some_and(Member::is_secret) => (to, from),
            _ => return,
        };
        let operation = Operation::Update(variation.member.clone());
        let subject = Subject { operation, from: Some(from.clone()), to: to.clone() };
        self.queue.push(1, Experiment::Survey(subject));
    }

    /// Finds an operation's requests, and queues the faults for each.
    pub(super) async fn survey(
        &mut self,
        run: &mut ExperimentRun<'_>,
        session: &Session<'_>,
        subject: Subject,
    ) {
        let name = operation_name(&subject.operation);
        let is_update = matches!(subject.operation, Operation::Update(_));
        let rehearsal = run.rehearse_twice(&subject).await;
        let Some(rehearsal) = rehearsal.filter(|it| it.exchanges.len() > it.before) else {
            if !is_update {
                let why = "none of its requests came through the proxy, or it failed";
                self.coverage.gap(&format!("faults of the API during {name}: {why}"));
            }
            return;
        };
        let surveys = &mut run.known.surveys;
        surveys.when_gone.extend(rehearsal.afterwards.iter().filter_map(|read| read.status()));
        let requests = patterns(session, &rehearsal);
        let mut faults = faults(&subject.operation, &rehearsal, &requests, surveys);
        if self.example.is_as_written() {
            // It may be an object that every account has, and that is never new.
            faults.retain(|fault| fault.kind != FaultKind::Missing);
        }
        if let Operation::Update(member) = &subject.operation {
            self.coverage.gaps.remove(NO_UPDATE);
            let is_secret = Member::find(run.schema(), member).is_some_and(Member::is_secret);
            keep_new(&mut faults, requests, !is_secret, &mut run.known.surveys);
        }
        for fault in faults {
            let rank = rank(fault.kind);
            self.queue.push(rank, Experiment::Disturb(subject.clone(), fault));
        }
    }

    pub(super) async fn try_fault(
        &mut self,
        run: &mut ExperimentRun<'_>,
        session: &Session<'_>,
        subject: Subject,
        fault: Fault,
    ) {
        let name = operation_name(&subject.operation);
        let gap = format!("the fault {} at {} during {name}", fault.kind.name(), fault.at);
        // A read may be of something that the write does not touch, and then has nothing to hide.
        let may_miss = matches!(fault.kind, FaultKind::Stale | FaultKind::Missing);
        if run.disturb(subject, fault).await {
            return;
        }
        if session.is_over() {
            self.coverage.untried += 1;
        } else if !may_miss {
            self.coverage.gap(&format!("{gap}: the request did not come, or the call hung"));
        }
    }
}

/// Of the `faults` for an update, those that no update with the same `requests` has had. A refusal
/// stays, since each attribute may be recorded in its own way.
fn keep_new(faults: &mut Vec<Fault>, requests: Vec<Pattern>, is_read: bool, surveys: &mut Surveys) {
    let earlier = || surveys.updates.iter().filter(|(known, _)| *known == requests);
    if earlier().next().is_some() {
        let needs_stale = is_read && !earlier().any(|(_, was_read)| *was_read);
        faults.retain(|fault| match fault.kind {
            FaultKind::Forbidden => fault.at.is_write(),
            FaultKind::Stale => needs_stale,
            _ => false,
        });
    }
    surveys.updates.push((requests, is_read));
}

/// The pattern of each request, which has nothing of the object or of the user's account.
fn patterns(session: &Session<'_>, rehearsal: &Rehearsal) -> Vec<Pattern> {
    let ids: Vec<_> = rehearsal.exchanges.iter().filter_map(|exchange| exchange.id()).collect();
    let is_particular = |segment: &str| {
        RUN_WORD.is_match(segment)
            || ids.iter().any(|id| id == segment)
            || session.interception.is_some_and(|it| it.is_from_settings(segment))
            || session.redact(segment) != segment
    };
    rehearsal.exchanges.iter().map(|it| Pattern::of(&it.request, is_particular)).collect()
}

/// Each fault that suits each request of the operation itself.
fn faults(
    operation: &Operation,
    rehearsal: &Rehearsal,
    requests: &[Pattern],
    surveys: &Surveys,
) -> Vec<Fault> {
    let mut faults = Vec::new();
    let mut since_write = 0;
    for (at, (exchange, request)) in rehearsal.exchanges.iter().zip(requests).enumerate() {
        // Other reads may come and go between runs, so only writes and like reads are counted on.
        let like = Vec::from_iter(requests[since_write..at].iter().filter(|it| *it == request));
        let writes = requests[..at].iter().filter(|earlier| earlier.is_write());
        let after: Vec<_> = writes.chain(like.iter().copied()).cloned().collect();
        let lag = match operation {
            _ if exchange.is_write() || !like.is_empty() => None,
            Operation::Create if rehearsal.create.is_some_and(|create| create < at) => {
                Some(FaultKind::Missing)
            }
            Operation::Update(_) | Operation::Delete if since_write > rehearsal.before => {
                Some(FaultKind::Stale)
            }
            _ => None,
        };
        if at >= rehearsal.before && like.len() < MAX_REPEATS {
            for kind in kinds(exchange, surveys).into_iter().chain(lag) {
                faults.push(Fault { kind, after: after.clone(), at: request.clone() });
            }
        }
        if exchange.is_write() {
            since_write = at + 1;
        }
    }
    faults
}

fn kinds(exchange: &Exchange, surveys: &Surveys) -> Vec<FaultKind> {
    let mut kinds = vec![FaultKind::Throttled, FaultKind::Dropped];
    // A provider is right to take for gone what the API says of an object that is.
    for (status, kind) in [(500, FaultKind::ServerError), (403, FaultKind::Forbidden)] {
        if exchange.is_write() || !surveys.when_gone.contains(&status) {
            kinds.insert(0, kind);
        }
    }
    if exchange.is_write() {
        kinds.push(FaultKind::BadGateway);
    }
    if exchange.reply.as_ref().is_some_and(|it| it.status().is_success() && !it.body().is_empty()) {
        kinds.extend([FaultKind::Garbled, FaultKind::Emptied]);
    }
    kinds
}

/// The faults that most often show what no other has come first.
fn rank(kind: FaultKind) -> u8 {
    match kind {
        FaultKind::Forbidden | FaultKind::Dropped | FaultKind::Stale | FaultKind::Missing => 1,
        FaultKind::Throttled | FaultKind::BadGateway | FaultKind::Emptied => 2,
        FaultKind::ServerError | FaultKind::Garbled => 3,
    }
}

impl ExperimentRun<'_> {
    /// The first time may have requests that a provider makes only once, such as a login.
    async fn rehearse_twice(&mut self, subject: &Subject) -> Option<Rehearsal> {
        let config = Config::from(&subject.to);
        self.prepare(subject).await?;
        self.trial.rehearse(&subject.operation, &config).await?;
        if subject.operation != Operation::Read {
            if !self.trial.discard().await {
                return None;
            }
            self.prepare(subject).await?;
        }
        self.trial.rehearse(&subject.operation, &config).await
    }

    async fn prepare(&mut self, subject: &Subject) -> Option<()> {
        let Some(from) = &subject.from else { return Some(()) };
        self.trial.apply(Slot::Main, &from.into()).await.ok().map(drop)
    }

    /// It is false if the fault did not meet its request, or a call was cut off.
    async fn disturb(&mut self, subject: Subject, fault: Fault) -> bool {
        if self.prepare(&subject).await.is_none() {
            return false;
        }
        let Subject { operation, from, to } = subject;
        let disturbance = Disturbance { operation, config: (&to).into(), fault };
        let Some(outcome) = self.trial.disturb(&disturbance).await else { return false };
        let Some(harm) = outcome.harm else { return true };

        let (kind, severity) = classify(&harm, disturbance.fault.kind);
        let operation = disturbance.operation.clone();
        let what = format!("{}, {}", circumstance(&disturbance), consequence(&harm, &operation));
        let is_of_member = matches!(harm, Harm::RecordsRefusal | Harm::StoresStale(_));
        if is_of_member && let Operation::Update(member) = &operation {
            self.focus = Some(member.to_string());
        }
        let script = Script::after(from.as_slice(), Check::Disturbed(disturbance.into(), harm));
        let symptom = match &outcome.failure {
            Some(failure) => self.note_error(kind, severity, what, failure, |_| script),
            None => self.note_symptom(kind, severity, self.focus.clone(), what + ".", script),
        };
        // The words of an error depend on the fault, and not on the provider's mistake.
        if kind != Kind::Crash {
            symptom.cause = match kind {
                Kind::Throttling | Kind::FailedWriteRecorded => kind.name().into(),
                _ => format!("{} in {}", kind.name(), operation_name(&operation)),
            };
        }
        true
    }
}

fn classify(harm: &Harm, fault: FaultKind) -> (Kind, Severity) {
    let impatience = match fault {
        FaultKind::Throttled => Some(Kind::Throttling),
        FaultKind::Stale | FaultKind::Missing => Some(Kind::ReplyPrecedesEffect),
        _ => None,
    };
    match harm {
        Harm::Crashes => (Kind::Crash, Severity::High),
        Harm::GivesUp => (impatience.unwrap_or(Kind::Throttling), Severity::Medium),
        Harm::Duplicates => (Kind::RetryDuplicates, Severity::High),
        Harm::LosesId => (impatience.unwrap_or(Kind::IdLost), Severity::High),
        Harm::Forgets => (Kind::ObjectLost, Severity::High),
        Harm::HidesRefusal | Harm::RecordsRefusal => (Kind::FailedWriteRecorded, Severity::High),
        Harm::StoresStale(_) => (Kind::ReplyPrecedesEffect, Severity::Low),
        Harm::BlocksPlan => (Kind::PlanBlocked, Severity::High),
    }
}

fn operation_name(operation: &Operation) -> &'static str {
    match operation {
        Operation::Create => "a create",
        Operation::Read => "a read",
        Operation::Update(_) => "an update",
        Operation::Delete => "a delete",
    }
}

/// What went wrong, as the start of a summary.
fn circumstance(Disturbance { operation, fault, .. }: &Disturbance) -> String {
    let what = match fault.kind {
        FaultKind::Forbidden => "gets a 403",
        FaultKind::Throttled => "gets a 429 for a second",
        FaultKind::ServerError => "gets a 500",
        FaultKind::BadGateway => "is carried out but gets a 502",
        FaultKind::Dropped => "is carried out but gets no reply",
        FaultKind::Garbled => "is carried out but gets a reply that is not JSON",
        FaultKind::Emptied => "is carried out but gets the reply {}",
        FaultKind::Stale => "shows the old object for a second",
        FaultKind::Missing => "does not show the new object for a second",
    };
    format!("When {} {what} during {}", fault.at, operation_name(operation))
}

fn consequence(harm: &Harm, operation: &Operation) -> String {
    let command = if *operation == Operation::Read { "the plan" } else { "the apply" };
    match (harm, operation) {
        (Harm::Crashes | Harm::GivesUp, _) => format!("{command} fails"),
        (Harm::Duplicates, _) => "it is sent again, and makes a second object".into(),
        (Harm::LosesId, _) => "the object exists, but the next plan creates another".into(),
        (Harm::Forgets, Operation::Read) => "the plan creates the object again".into(),
        (Harm::Forgets, Operation::Delete) => "the destroy succeeds, but the object stays".into(),
        (Harm::Forgets, _) => "the next plan creates the object again".into(),
        (Harm::HidesRefusal, _) => "the apply succeeds, though the API never got the write".into(),
        (Harm::RecordsRefusal, _) => "the next plan is empty, though the apply fails".into(),
        (Harm::StoresStale(member), _) => format!("the state keeps the old {member}"),
        (Harm::BlocksPlan, _) => "the next plan fails".into(),
    }
}
