//! `gitea_webhook`.

use std::collections::BTreeSet;

use trueform::rest::Rest;
use trueform::{Enum, Object, Resource, Secret, Unreadable};

use crate::repository::InRepository;

/// A request that Gitea makes when something happens in a repository.
#[derive(Resource)]
// Gitea's PATCH clears the filter and the header, and resets the events, unless it is sent them.
#[tf(rest = "/repos/{owner}/{repository}/hooks/{id}", send_all, cleared = empty)]
pub(crate) struct Webhook {
    #[tf(flatten, id, parent)]
    place: InRepository,
    #[tf(output, id, unique)]
    id: u64,
    /// Where the request goes.
    #[tf(api = "config.url", pattern = "https?://.+")]
    url: String,
    #[tf(api = "config.content_type", default = ContentType::Json)]
    content_type: ContentType,
    #[tf(flatten)]
    format: Format,
    #[tf(size = 1..)]
    events: BTreeSet<Event>,
    /// A glob for the branches whose events count.
    branch_filter: Option<String>,
    #[tf(default = true)]
    active: bool,
    /// The key that requests are signed with. Gitea takes it only for a new webhook.
    #[tf(replace, api = "config.secret")]
    secret: Unreadable<Option<Secret<String>>>,
    /// The `Authorization` header of the requests.
    authorization_header: Option<Secret<String>>,
}

impl Rest for Webhook {}

#[derive(Clone, Debug, PartialEq, Enum)]
pub(crate) enum ContentType {
    Json,
    Form,
}

#[derive(Object)]
#[tf(tag = "type", content = "config", replace_on_switch, cleared = empty)]
pub(crate) enum Format {
    /// Sends Gitea's own payload. Write `gitea = {}`.
    Gitea,
    /// Sends a message to Discord. Write `discord = {}`.
    Discord,
    /// Sends a message to Slack.
    Slack {
        #[tf(compare_by = |channel: &str| channel.trim().to_owned())]
        channel: String,
        /// Who the message is from.
        username: Option<String>,
        icon_url: Option<String>,
    },
}

/// Gitea takes the plain names of two of these for whole families, but gives them for one event.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Enum)]
pub(crate) enum Event {
    Create,
    Delete,
    Fork,
    IssueAssign,
    IssueComment,
    IssueLabel,
    IssueMilestone,
    #[tf(send_as = "issues_only")]
    Issues,
    Package,
    #[tf(send_as = "pull_request_only")]
    PullRequest,
    PullRequestAssign,
    PullRequestComment,
    PullRequestLabel,
    PullRequestMilestone,
    PullRequestReview,
    PullRequestReviewRequest,
    PullRequestSync,
    Push,
    Release,
    Repository,
    Status,
    Wiki,
    WorkflowJob,
    WorkflowRun,
}
