//! From a file's bytes to its text, and back. Comments may hold bytes that are not UTF-8.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use trueform_value::{Code, Diagnostic, Source};

use super::lexer::lex_code;
use super::token::TokenKind;
use super::too_large;
use crate::limits;

/// Stands for a byte that is not UTF-8. It is one byte too, so no place in the file moves.
const SUBSTITUTE: u8 = 0x1a;
const UTF_16_MARKS: [&[u8]; 2] = [b"\xff\xfe", b"\xfe\xff"];

/// A configuration or variables file.
pub struct SourceFile {
    /// Its text, with ASCII's substitute character for each byte that is not UTF-8.
    pub source: Arc<Source>,
    /// The byte behind each substitute in the text. It is empty if the file is all UTF-8.
    originals: Vec<u8>,
}

impl SourceFile {
    /// Reads the file at `path`. Messages call it `name`.
    pub fn read(path: &Path, name: &str) -> Result<Self, Diagnostic> {
        let file = File::open(path).map_err(|cause| unreadable(name, &cause))?;
        Self::from_reader(file, name)
    }

    /// Reads `input` to its end. Messages call it `name`.
    pub fn from_reader(input: impl Read, name: &str) -> Result<Self, Diagnostic> {
        let mut bytes = Vec::new();
        let read = input.take(limits::SOURCE_BYTES + 1).read_to_end(&mut bytes);
        if read.map_err(|cause| unreadable(name, &cause))? as u64 > limits::SOURCE_BYTES {
            return Err(too_large(name));
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self { source: Source::new(name, text), originals: Vec::new() }),
            Err(cause) => Self::with_substitutes(cause.as_bytes(), name),
        }
    }

    fn with_substitutes(bytes: &[u8], name: &str) -> Result<Self, Diagnostic> {
        if UTF_16_MARKS.iter().any(|mark| bytes.starts_with(mark)) {
            return Err(misencoded(&format!("{name} is in UTF-16.")));
        }
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text += chunk.valid();
            text.extend(chunk.invalid().iter().map(|_| char::from(SUBSTITUTE)));
        }
        let source = Source::new(name, text);
        if let Some(at) = first_change_outside_comments(&source, bytes) {
            let line = source.position(at).line;
            let fault = format!("Line {line} of {name} is not valid UTF-8 outside a comment.");
            return Err(misencoded(&fault));
        }
        let pairs = source.text().bytes().zip(bytes);
        let originals = pairs.filter(|(now, _)| *now == SUBSTITUTE).map(|(_, was)| *was).collect();
        Ok(Self { source, originals })
    }

    /// The bytes for `text`, which is this file's text laid out anew, with its comments as they
    /// were saved.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>, Diagnostic> {
        let mut bytes = Vec::from(text);
        if self.originals.is_empty() {
            return Ok(bytes);
        }
        let substitutes: Vec<_> = bytes.iter_mut().filter(|byte| **byte == SUBSTITUTE).collect();
        if substitutes.len() != self.originals.len() {
            let name = self.source.name();
            let fault = format!("Formatting {name} would drop a comment that is not valid UTF-8.");
            return Err(misencoded(&fault));
        }
        for (substitute, original) in substitutes.into_iter().zip(&self.originals) {
            *substitute = *original;
        }
        Ok(bytes)
    }
}

/// Where `source` first differs from `bytes`, other than in a comment. JSON has no comments.
fn first_change_outside_comments(source: &Source, bytes: &[u8]) -> Option<usize> {
    let text = source.text();
    let mut tokens = if source.name().ends_with(".json") { Vec::new() } else { lex_code(text) };
    tokens.retain(|token| matches!(token.kind, TokenKind::LineComment | TokenKind::BlockComment));
    let is_in_comment = |at: usize| {
        let next = tokens.partition_point(|comment| comment.end() <= at);
        tokens.get(next).is_some_and(|comment| comment.start() <= at)
    };
    (0..bytes.len()).find(|&at| text.as_bytes()[at] != bytes[at] && !is_in_comment(at))
}

fn unreadable(name: &str, cause: &std::io::Error) -> Diagnostic {
    Diagnostic::error(Code::File, "Cannot read a file", format!("{name}: {cause}."))
}

fn misencoded(fault: &str) -> Diagnostic {
    let detail = format!("{fault} Save the file as UTF-8.");
    Diagnostic::error(Code::Syntax, "Invalid character encoding", detail)
}
