//! Finds repeats, by hash chains and lazy matching.

use super::Token;

const WINDOW: usize = 1 << 15;
const SHORTEST: usize = 4;
const LONGEST: usize = 258;
/// A match this long is taken without a look at the next position.
const GOOD_ENOUGH_TO_TAKE: usize = 16;
/// A match this long ends the search of a chain.
const GOOD_ENOUGH_TO_STOP: usize = 128;
const CHAIN_STEPS: usize = 128;
/// A match of the shortest length is worth having only this near.
const NEAR: usize = 4096;
const HASH_BITS: u32 = 17;
const BLOCK_TOKENS: usize = 1 << 14;

/// Calls `emit` with the tokens of each block, and with its bytes if they are still buffered.
pub(super) fn find_blocks(data: &[u8], mut emit: impl FnMut(&[Token], Option<&[u8]>)) {
    let mut chains = Chains { data, heads: vec![0; 1 << HASH_BITS], earlier: vec![0; WINDOW] };
    let mut tokens = Vec::new();
    let mut at = 0;
    let mut block_start = 0;
    let mut buffer_start = 0;
    // Whether the byte before `at` is still undecided.
    let mut waiting = false;
    // The length and distance of the match that starts at that byte.
    let mut held: Option<(usize, usize)> = None;
    while at < data.len() {
        // Terraform buffers two windows, and drops the older when it nears their end.
        let buffer_end = buffer_start + 2 * WINDOW;
        if buffer_end < data.len() && buffer_end - at < SHORTEST + LONGEST {
            buffer_start += WINDOW;
        }
        let held_length = held.map_or(SHORTEST - 1, |(length, _)| length);
        let may_improve = held_length < GOOD_ENOUGH_TO_TAKE.min(data.len() - at);
        let found = match chains.insert(at) {
            Some(from) if may_improve => {
                chains.longest(at, from, at.saturating_sub(WINDOW).max(buffer_start))
            }
            _ => None,
        };
        let is_better = found.is_some_and(|(length, _)| length > held_length);
        if let Some((length, distance)) = held
            && !is_better
        {
            tokens.push(Token::Copy { length, distance });
            for covered in at + 1..at + length - 1 {
                chains.insert(covered);
            }
            at += length - 1;
            waiting = false;
            held = None;
        } else {
            if waiting {
                tokens.push(Token::Literal(data[at - 1]));
            }
            at += 1;
            waiting = true;
            held = found;
        }
        if tokens.len() == BLOCK_TOKENS {
            let end = at - usize::from(waiting);
            emit(&tokens, if_buffered(&data[..end], block_start, buffer_start));
            tokens.clear();
            block_start = end;
        }
    }
    if waiting {
        tokens.push(Token::Literal(data[at - 1]));
    }
    if !tokens.is_empty() {
        emit(&tokens, if_buffered(data, block_start, buffer_start));
    }
}

/// The bytes from `start` on, unless the buffer has dropped some of them.
fn if_buffered(data: &[u8], start: usize, buffer_start: usize) -> Option<&[u8]> {
    if start >= buffer_start { Some(&data[start..]) } else { None }
}

/// Positions are stored plus one, so that zero is none.
struct Chains<'a> {
    data: &'a [u8],
    heads: Vec<u32>,
    earlier: Vec<u32>,
}

impl Chains<'_> {
    /// Records a position, and returns the last one that had the same hash.
    fn insert(&mut self, at: usize) -> Option<usize> {
        let word = u32::from_be_bytes(*self.data[at..].first_chunk()?);
        let hash = word.wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
        let last = std::mem::replace(&mut self.heads[hash as usize], at as u32 + 1);
        self.earlier[at % WINDOW] = last;
        (last as usize).checked_sub(1)
    }

    /// The length and distance of the best match for `at`, on the chain that starts at `from`.
    fn longest(&self, at: usize, from: usize, floor: usize) -> Option<(usize, usize)> {
        let ahead = &self.data[at..self.data.len().min(at + LONGEST)];
        let next = |&place: &usize| {
            if at - place >= WINDOW {
                return None;
            }
            (self.earlier[place % WINDOW] as usize).checked_sub(1)
        };
        let chain = std::iter::successors(Some(from), next).take_while(|&place| place >= floor);
        let mut best = None;
        for place in chain.take(CHAIN_STEPS) {
            let length = ahead.iter().zip(&self.data[place..]).take_while(|(a, b)| a == b).count();
            let to_beat = best.map_or(SHORTEST - 1, |(length, _)| length);
            if length > to_beat && (length > SHORTEST || at - place <= NEAR) {
                best = Some((length, at - place));
                if length >= GOOD_ENOUGH_TO_STOP.min(ahead.len()) {
                    break;
                }
            }
        }
        best
    }
}
