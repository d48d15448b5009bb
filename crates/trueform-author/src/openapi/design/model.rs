//! A provider as it is to be written. Its text is still as the document has it.

use serde_json::Value as Json;

pub(in crate::openapi) struct Design {
    pub(in crate::openapi) title: String,
    pub(in crate::openapi) connection: Connection,
    pub(in crate::openapi) resources: Vec<Resource>,
    /// What was left out of the provider as a whole, or assumed for it.
    pub(in crate::openapi) notes: Vec<Note>,
    /// The operations that no resource makes.
    pub(in crate::openapi) unused: Vec<Note>,
}

pub(in crate::openapi) struct Note {
    /// The attribute, property or operation that it is about.
    pub(in crate::openapi) subject: String,
    pub(in crate::openapi) text: String,
}

impl Note {
    pub(super) fn new(subject: impl ToString, text: impl Into<String>) -> Self {
        Self { subject: subject.to_string(), text: text.into() }
    }
}

pub(in crate::openapi) struct Connection {
    /// What every path follows on the server, such as `/api/v1`.
    pub(in crate::openapi) base_path: String,
    pub(in crate::openapi) sign_in: SignIn,
    pub(in crate::openapi) confirm_with: Option<String>,
    pub(in crate::openapi) envelope: Option<&'static str>,
}

/// How the token is sent.
pub(in crate::openapi) enum SignIn {
    /// As a bearer token if there is one, since the document names no way that can be used.
    Unstated,
    Bearer,
    Basic,
    Header {
        name: String,
        prefix: String,
    },
}

pub(in crate::openapi) struct Resource {
    /// Its type, less the provider's name.
    pub(in crate::openapi) name: String,
    pub(in crate::openapi) doc: String,
    /// The path of one object, with attributes in its placeholders.
    pub(in crate::openapi) path: String,
    /// The settings of `rest`, besides `path`.
    pub(in crate::openapi) settings: Vec<Declaration>,
    pub(in crate::openapi) declarations: Vec<Declaration>,
    /// Its ids come first, in the order of its path.
    pub(in crate::openapi) attributes: Vec<Attribute>,
    pub(in crate::openapi) parents: Vec<Parent>,
    pub(in crate::openapi) notes: Vec<Note>,
}

/// An attribute that is in the path of a create, and names what the object belongs to.
pub(in crate::openapi) struct Parent {
    pub(in crate::openapi) attribute: String,
    /// The shapes of the paths at which that may be, best first, and which placeholder it is there.
    pub(super) places: Vec<(String, usize)>,
    /// The name of its resource, if the provider has one, and of the attribute there.
    pub(in crate::openapi) target: Option<(String, String)>,
}

pub(in crate::openapi) struct Attribute {
    pub(in crate::openapi) name: String,
    pub(in crate::openapi) doc: String,
    pub(in crate::openapi) ty: Type,
    pub(in crate::openapi) is_optional: bool,
    pub(in crate::openapi) is_secret: bool,
    pub(in crate::openapi) is_unreadable: bool,
    pub(in crate::openapi) declarations: Vec<Declaration>,
    /// A plain value that the document allows, for the example.
    pub(in crate::openapi) sample: Option<Json>,
}

impl Attribute {
    pub(super) fn new(name: String, doc: &str, ty: Type) -> Self {
        Self {
            name,
            doc: excerpt(doc),
            ty,
            is_optional: false,
            is_secret: false,
            is_unreadable: false,
            declarations: Vec::new(),
            sample: None,
        }
    }

    pub(in crate::openapi) fn has(&self, flag: &'static str) -> bool {
        self.declarations.contains(&Declaration::Flag(flag))
    }

    pub(super) fn declare(&mut self, flag: &'static str) {
        self.declarations.push(Declaration::Flag(flag));
    }
}

pub(in crate::openapi) enum Type {
    /// A type of Rust's or the SDK's, by its name.
    Plain(&'static str),
    /// Any JSON.
    Dynamic,
    List(Box<Type>),
    Map(Box<Type>),
    Object(Vec<Attribute>),
}

impl Type {
    /// Whether it is a list, or a collection of them.
    pub(super) fn has_list(&self) -> bool {
        match self {
            Self::List(_) => true,
            Self::Map(element) => element.has_list(),
            Self::Plain(_) | Self::Dynamic | Self::Object(_) => false,
        }
    }

    /// Whether `test` holds for this type, or any inside it.
    pub(super) fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Plain(_) | Self::Dynamic => false,
                Self::List(element) | Self::Map(element) => element.contains(test),
                Self::Object(attributes) => attributes.iter().any(|it| it.ty.contains(test)),
            }
    }
}

/// One option of `#[tf(...)]`, or one setting of `rest`.
#[derive(PartialEq)]
pub(in crate::openapi) enum Declaration {
    Flag(&'static str),
    /// Its value is a string, a whole number or a bool.
    Literal(&'static str, Json),
    OneOf(Vec<Json>),
    /// Its value is Rust, which holds no text from the document.
    Expression(&'static str, String),
}

/// The first paragraph of `text`, or as much of that as suits a doc comment.
pub(super) fn excerpt(text: &str) -> String {
    const MAX_CHARACTERS: usize = 500;
    let start: String = text.chars().take(MAX_CHARACTERS).collect();
    let lines = start.trim().lines();
    let paragraph: Vec<_> = lines.clone().take_while(|line| !line.trim().is_empty()).collect();
    let is_cut = start.len() < text.len() && paragraph.len() == lines.count();
    paragraph.join(" ") + if is_cut { "..." } else { "" }
}
