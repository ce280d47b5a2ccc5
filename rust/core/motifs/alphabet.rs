//! The letters of DNA, RNA and protein, and their codes.
//!
//! A letter's code is its place in [`Alphabet::letters`]. Every ambiguity code and the stop sign
//! share one more code, [`Alphabet::unknown`], which no site may contain.

use crate::{Result, invalid};

/// Bytes that take up no place in a sequence: alignment gaps and white space.
pub(super) const GAP: u8 = 0xFE;
/// Bytes that mean nothing in the alphabet.
pub(super) const FOREIGN: u8 = 0xFF;

/// Detection reads about this many letters, spread over the sequences.
const DETECTION_SAMPLE: usize = 1 << 14;

/// A kind of sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alphabet {
    Dna,
    Rna,
    Protein,
}

/// The strand that a site lies on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Strand {
    Forward,
    Reverse,
}

impl Alphabet {
    /// The alphabet whose [`letters`](Self::letters) these are.
    pub fn from_letters(letters: &str) -> Result<Self> {
        [Self::Dna, Self::Rna, Self::Protein]
            .into_iter()
            .find(|alphabet| alphabet.letters() == letters)
            .ok_or_else(|| invalid!("{letters:?} are not the letters of DNA, RNA or protein"))
    }

    /// The letters in the order of their codes.
    pub const fn letters(self) -> &'static str {
        match self {
            Self::Dna => "ACGT",
            Self::Rna => "ACGU",
            Self::Protein => "ACDEFGHIKLMNPQRSTVWY",
        }
    }

    /// The number of letters.
    pub const fn size(self) -> usize {
        self.letters().len()
    }

    /// The code of an ambiguous or masked position, one past the last letter's.
    pub const fn unknown(self) -> u8 {
        self.size() as u8
    }

    /// Whether the letters have complements.
    pub const fn is_nucleic(self) -> bool {
        !matches!(self, Self::Protein)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Dna => "DNA",
            Self::Rna => "RNA",
            Self::Protein => "protein",
        }
    }

    /// The code of every byte. Nucleic alphabets read T and U alike.
    pub(super) fn codes(self, mask_lowercase: bool) -> [u8; 256] {
        let mut codes = [FOREIGN; 256];
        let ambiguous: &[u8] = if self.is_nucleic() { b"BDHKMNRSVWXY*?" } else { b"BJOUXZ*?" };
        for &letter in ambiguous {
            codes[usize::from(letter)] = self.unknown();
        }
        for (code, letter) in (0..).zip(self.letters().bytes()) {
            codes[usize::from(letter)] = code;
        }
        if self.is_nucleic() {
            codes[usize::from(b'T')..=usize::from(b'U')].fill(3);
        }
        for lower in b'a'..=b'z' {
            let code = codes[usize::from(lower.to_ascii_uppercase())];
            let masked = mask_lowercase && code != FOREIGN;
            codes[usize::from(lower)] = if masked { self.unknown() } else { code };
        }
        for &gap in b"-.~ \t\r\n" {
            codes[usize::from(gap)] = GAP;
        }
        codes
    }

    /// The alphabet that these sequences are written in, judged from a sample of their letters.
    ///
    /// They are nucleic if nine in ten letters other than N and X are A, C, G, T or U, or if half
    /// are and the rest are ambiguity codes of nucleotides.
    pub fn detect<'a>(texts: impl ExactSizeIterator<Item = &'a [u8]>) -> Self {
        let mut counts = [0_usize; 32];
        let share = DETECTION_SAMPLE / texts.len().max(1) + 1;
        for text in texts {
            let telling =
                |byte: &&u8| matches!(**byte | 0x20, b'a'..=b'm' | b'o'..=b'w' | b'y' | b'z');
            for letter in text.iter().filter(telling).take(share) {
                counts[usize::from(letter % 32)] += 1;
            }
        }
        let count = |letters: &[u8]| letters.iter().map(|l| counts[usize::from(l % 32)]).sum();
        let (total, bases): (usize, usize) = (counts.iter().sum(), count(b"ACGTU"));
        let only_nucleotides = bases + count(b"BDHKMRSVWY") == total;
        if bases * 10 < total * if only_nucleotides { 5 } else { 9 } {
            Self::Protein
        } else if count(b"U") > count(b"T") {
            Self::Rna
        } else {
            Self::Dna
        }
    }
}

/// The code of the complementary base. The unknown code is its own complement.
#[inline(always)]
pub const fn complement(code: u8) -> u8 {
    if code < 4 { 3 - code } else { code }
}

impl Strand {
    /// The codes of `window` in the order that this strand reads them.
    #[inline]
    pub fn read(self, window: &[u8]) -> impl ExactSizeIterator<Item = u8> {
        (0..window.len()).map(move |at| match self {
            Self::Forward => window[at],
            Self::Reverse => complement(window[window.len() - 1 - at]),
        })
    }
}
