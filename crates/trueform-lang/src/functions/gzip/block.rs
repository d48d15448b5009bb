//! Writes a deflate block (RFC 1951) in whichever of the three forms is shortest.

use super::Token;

const END_OF_BLOCK: usize = 256;
const LENGTH_CODE_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A symbol of one of the alphabets, and the plain bits that follow its code.
#[derive(Clone, Copy)]
struct Symbol {
    index: usize,
    extra: usize,
    extra_bits: usize,
}

impl Symbol {
    fn plain(index: usize) -> Self {
        Self { index, extra: 0, extra_bits: 0 }
    }

    /// Lengths and distances are coded by their leading bits, with the rest as extra.
    fn ranged(first: usize, value: usize, leading: u32) -> Self {
        let extra_bits = (value | 1).ilog2().saturating_sub(leading) as usize;
        let index = first + (extra_bits << leading) + (value >> extra_bits);
        Self { index, extra: value & ((1 << extra_bits) - 1), extra_bits }
    }
}

fn symbols(token: Token) -> (Symbol, Option<Symbol>) {
    match token {
        Token::Literal(byte) => (Symbol::plain(byte.into()), None),
        Token::Copy { length, distance } => (
            if length == 258 { Symbol::plain(285) } else { Symbol::ranged(257, length - 3, 2) },
            Some(Symbol::ranged(0, distance - 1, 1)),
        ),
    }
}

/// A canonical Huffman code.
struct Code {
    lengths: Vec<usize>,
    words: Vec<usize>,
}

impl Code {
    fn from_lengths(lengths: Vec<usize>) -> Self {
        let mut words = vec![0; lengths.len()];
        let mut next = 0usize;
        for length in 1..=15 {
            for index in (0..lengths.len()).filter(|&index| lengths[index] == length) {
                words[index] = next.reverse_bits() >> (usize::BITS as usize - length);
                next += 1;
            }
            next <<= 1;
        }
        Self { lengths, words }
    }

    /// The best code of at most `limit` bits, by package-merge. A package wins a tie with a leaf.
    fn optimal(counts: &[usize], limit: usize) -> Self {
        let mut used: Vec<_> = (0..counts.len()).filter(|&index| counts[index] > 0).collect();
        used.sort_by_key(|&index| counts[index]);
        let mut levels: Vec<Vec<(usize, bool)>> = Vec::new();
        for _ in 0..limit.min(used.len().saturating_sub(1)).max(1) {
            let below = levels.last().map(Vec::as_slice).unwrap_or_default();
            let packages = below.chunks_exact(2).map(|pair| (pair[0].0 + pair[1].0, false));
            let mut level: Vec<_> =
                packages.chain(used.iter().map(|&at| (counts[at], true))).collect();
            level.sort_unstable();
            levels.push(level);
        }
        let mut lengths = vec![0; counts.len()];
        let mut wanted = 2 * used.len().max(2) - 2;
        for level in levels.iter().rev() {
            let leaves = level.iter().take(wanted).filter(|(_, is_leaf)| *is_leaf).count();
            used[..leaves].iter().for_each(|&index| lengths[index] += 1);
            wanted = 2 * (wanted - leaves);
        }
        Self::from_lengths(lengths)
    }

    fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, length)| count * length).sum()
    }

    fn used_lengths(&self) -> &[usize] {
        &self.lengths[..self.lengths.iter().rposition(|&length| length > 0).map_or(0, |at| at + 1)]
    }
}

fn tally(size: usize, symbols: impl Iterator<Item = Symbol>) -> (Vec<usize>, usize) {
    let mut counts = vec![0; size];
    let mut extra_bits = 0;
    for symbol in symbols {
        counts[symbol.index] += 1;
        extra_bits += symbol.extra_bits;
    }
    (counts, extra_bits)
}

/// Code lengths, with their runs shortened.
fn run_length_coded(lengths: &[usize]) -> Vec<Symbol> {
    let mut coded = Vec::new();
    for run in lengths.chunk_by(|a, b| a == b) {
        let length = run[0];
        let mut left = run.len();
        if length > 0 {
            coded.push(Symbol::plain(length));
            left -= 1;
        }
        while left >= 3 {
            let (index, least, most, extra_bits) = match (length, left) {
                (0, 11..) => (18, 11, 138, 7),
                (0, _) => (17, 3, 10, 3),
                _ => (16, 3, 6, 2),
            };
            coded.push(Symbol { index, extra: left.min(most) - least, extra_bits });
            left -= left.min(most);
        }
        coded.extend(std::iter::repeat_n(Symbol::plain(length), left));
    }
    coded
}

/// Where a block is in the stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    NotLast,
    Last,
}

pub(super) struct BitWriter {
    bytes: Vec<u8>,
    pending: usize,
    pending_bits: usize,
}

impl BitWriter {
    pub(super) fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, pending: 0, pending_bits: 0 }
    }

    /// The last block must have been a stored one, which ends on a whole byte.
    pub(super) fn finish(self) -> Vec<u8> {
        self.bytes
    }

    fn bits(&mut self, value: usize, count: usize) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += count;
        while self.pending_bits >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_bits -= 8;
        }
    }

    fn symbol(&mut self, code: &Code, symbol: Symbol) {
        self.bits(code.words[symbol.index], code.lengths[symbol.index]);
        self.bits(symbol.extra, symbol.extra_bits);
    }

    pub(super) fn stored(&mut self, raw: &[u8], position: Position) {
        self.bits(usize::from(position == Position::Last), 3);
        self.bits(0, (8 - self.pending_bits) % 8);
        self.bits(raw.len(), 16);
        self.bits(!raw.len() & 0xffff, 16);
        self.bytes.extend_from_slice(raw);
    }

    pub(super) fn block(&mut self, tokens: &[Token], raw: Option<&[u8]>) {
        let end = (Symbol::plain(END_OF_BLOCK), None);
        let content: Vec<_> = tokens.iter().copied().map(symbols).chain([end]).collect();
        let (literal_counts, length_extra) =
            tally(286, content.iter().map(|&(literal, _)| literal));
        let (mut distance_counts, distance_extra) =
            tally(30, content.iter().filter_map(|&(_, distance)| distance));
        if distance_counts.iter().all(|&count| count == 0) {
            distance_counts[0] = 1;
        }
        let cost = |(literals, distances): &(Code, Code)| {
            let coded = literals.cost(&literal_counts) + distances.cost(&distance_counts);
            3 + coded + length_extra + distance_extra
        };
        let fixed_lengths = [vec![8; 144], vec![9; 112], vec![7; 24], vec![8; 8]].concat();
        let fixed = (Code::from_lengths(fixed_lengths), Code::from_lengths(vec![5; 30]));
        let own = (Code::optimal(&literal_counts, 15), Code::optimal(&distance_counts, 15));

        let table = run_length_coded(&[own.0.used_lengths(), own.1.used_lengths()].concat());
        let (table_counts, table_extra) = tally(19, table.iter().copied());
        let table_code = Code::optimal(&table_counts, 7);
        let last_listed = LENGTH_CODE_ORDER.iter().rposition(|&index| table_counts[index] > 0);
        let listed = &LENGTH_CODE_ORDER[..=last_listed.unwrap_or(0).max(3)];
        let own_cost =
            cost(&own) + 14 + 3 * listed.len() + table_code.cost(&table_counts) + table_extra;

        let best = own_cost.min(cost(&fixed));
        if let Some(raw) = raw.filter(|raw| raw.len() <= 0xffff && (raw.len() + 5) * 8 < best) {
            return self.stored(raw, Position::NotLast);
        }
        let (literals, distances) = if own_cost < cost(&fixed) {
            self.bits(0b100, 3);
            self.bits(own.0.used_lengths().len() - 257, 5);
            self.bits(own.1.used_lengths().len() - 1, 5);
            self.bits(listed.len() - 4, 4);
            listed.iter().for_each(|&index| self.bits(table_code.lengths[index], 3));
            table.iter().for_each(|&symbol| self.symbol(&table_code, symbol));
            own
        } else {
            self.bits(0b010, 3);
            fixed
        };
        for (literal, distance) in content {
            self.symbol(&literals, literal);
            if let Some(distance) = distance {
                self.symbol(&distances, distance);
            }
        }
    }
}
