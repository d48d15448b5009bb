//! Source text, and places in it.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// A named piece of text that diagnostics can point into.
pub struct Source {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
    /// How many characters start before each multiple of [`STRIDE`] bytes.
    character_counts: OnceLock<Vec<usize>>,
    blocks: OnceLock<Vec<BlockExtent>>,
}

/// Where one of a file's outermost blocks lies.
pub struct BlockExtent {
    /// Its type and labels.
    pub header: Range<usize>,
    /// Just past its body.
    pub end: usize,
}

/// Finding a column reads at most twice this many bytes, however long the line is.
const STRIDE: usize = 256;

impl Source {
    /// `name` is what a message shows: usually a path relative to the working directory.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            text: text.into(),
            line_starts: OnceLock::new(),
            character_counts: OnceLock::new(),
            blocks: OnceLock::new(),
        })
    }

    /// The name that messages show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Notes the outermost blocks, in order, for [`Span::block_header`].
    pub fn note_blocks(&self, blocks: impl Iterator<Item = BlockExtent>) {
        self.blocks.get_or_init(|| blocks.collect());
    }

    /// The line and column of a byte offset.
    pub fn position(&self, byte: usize) -> Position {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0).chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= byte);
        let column = self.characters_before(byte) - self.characters_before(starts[line - 1]) + 1;
        Position { line, column, byte }
    }

    fn characters_before(&self, byte: usize) -> usize {
        let count = |start: usize, end: usize| {
            (start..end.min(self.text.len())).filter(|&at| self.text.is_char_boundary(at)).count()
        };
        let counts = self.character_counts.get_or_init(|| {
            let mut counts = vec![0];
            for stride in 0..self.text.len() / STRIDE {
                counts.push(counts[stride] + count(stride * STRIDE, (stride + 1) * STRIDE));
            }
            counts
        });
        let stride = byte.min(self.text.len()) / STRIDE;
        counts[stride] + count(stride * STRIDE, byte)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// A place in a [`Source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// Counted from 0.
    pub byte: usize,
}

/// A range of a [`Source`]. It holds its source, so a diagnostic can be shown with nothing else.
#[derive(Clone)]
pub struct Span {
    source: Arc<Source>,
    start: u32,
    end: u32,
}

impl Span {
    /// The bytes `range` of `source`, which must be under 4 GiB.
    pub fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        let narrow = |offset: usize| u32::try_from(offset).unwrap_or(u32::MAX);
        Self { source: Arc::clone(source), start: narrow(range.start), end: narrow(range.end) }
    }

    /// The source that this is a part of.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The byte offsets.
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The text that is covered.
    pub fn text(&self) -> &str {
        self.source.text.get(self.range()).unwrap_or_default()
    }

    /// Where the span begins.
    pub fn start(&self) -> Position {
        self.source.position(self.start as usize)
    }

    /// Just past where the span ends.
    pub fn end(&self) -> Position {
        self.source.position(self.end as usize)
    }

    /// The type and labels of the outermost block that the span starts in, if that has been noted.
    pub fn block_header(&self) -> Option<&str> {
        let start = self.start as usize;
        let blocks = self.source.blocks.get()?;
        let block = blocks.get(blocks.partition_point(|block| block.end <= start))?;
        if start < block.header.start { None } else { self.source.text.get(block.header.clone()) }
    }

    /// The smallest span that covers both. They must be in the same source.
    pub fn to(&self, other: &Span) -> Span {
        let start = self.start.min(other.start);
        let end = self.end.max(other.end);
        Span { source: Arc::clone(&self.source), start, end }
    }
}

impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.range() == other.range() && self.source.name == other.source.name
    }
}

impl Eq for Span {}

/// `FILE:LINE`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.source.name, self.start().line)
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}..{}", self.source.name, self.start, self.end)
    }
}
