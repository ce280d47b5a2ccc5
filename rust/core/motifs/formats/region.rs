//! Where a sequence lies in its genome, as far as its FASTA header settles that.

/// The place of a sequence. A reverse one reads from its far end back to `start`.
#[derive(Debug, PartialEq, Eq)]
pub struct Region<'a> {
    pub chromosome: &'a str,
    /// Counted from 0.
    pub start: i64,
    pub is_reverse: bool,
}

/// A range as it is written, in either convention.
struct Written<'a> {
    name: &'a str,
    first: i64,
    last: i64,
    is_reverse: bool,
}

/// The range in a header, if it is as long as the sequence.
///
/// Ranges are written either 0-based and half-open or 1-based and inclusive. The two differ in
/// length by one, so the sequence's length tells which this is.
///
/// ```
/// use spinsift::motifs::formats::region::{Region, region_of};
/// let expected = Region { chromosome: "chr2", start: 1000, is_reverse: true };
/// assert_eq!(region_of("peak::chr2:1,001-1,200(-)", 200), Some(expected));
/// ```
pub fn region_of(header: &str, length: i64) -> Option<Region<'_>> {
    let Written { name, first, last, is_reverse } = with_a_colon(header)
        .or_else(|| with_underscores(header))
        .or_else(|| header.split([' ', '\t', '|', ',', ';']).find_map(as_in_ensembl))?;
    let fits = [length, length - 1].contains(&(last - first)) && last >= length;
    fits.then(|| Region { chromosome: without_prefix(name), start: last - length, is_reverse })
}

/// `chr2:1000-1200` anywhere, as bedtools, samtools and UCSC write it, or NCBI's `:c1200-1001`.
fn with_a_colon(header: &str) -> Option<Written<'_>> {
    header.match_indices(':').find_map(|(at, _)| {
        let is_in_a_name = |letter: char| is_in_a_word(letter) || matches!(letter, '.' | '-');
        let name = &header[header[..at].trim_end_matches(is_in_a_name).len()..at];
        let complement = header[at + 1..].strip_prefix('c');
        let (one, rest) = leading_number(complement.unwrap_or(&header[at + 1..]))?;
        let (other, rest) = leading_number(rest.strip_prefix('-')?)?;
        let (first, last) = if complement.is_some() { (other, one) } else { (one, other) };
        let is_reverse = complement.is_some() || says_reverse(rest);
        (!name.is_empty()).then_some(Written { name, first, last, is_reverse })
    })
}

/// `mm9_chr2_1000_1200_-` as the first word, as Galaxy and RSAT write it.
fn with_underscores(header: &str) -> Option<Written<'_>> {
    let word = header.split_whitespace().next()?;
    let mut fields = word.rsplitn(4, '_');
    let strand = fields.next().filter(|strand| matches!(*strand, "+" | "-"))?;
    let (last, first) = (number(fields.next()?)?, number(fields.next()?)?);
    let name = fields.next().filter(|name| without_prefix(name).starts_with("chr"))?;
    Some(Written { name, first, last, is_reverse: strand == "-" })
}

/// The word `chromosome:GRCh38:2:1001:1200:-1`.
fn as_in_ensembl(word: &str) -> Option<Written<'_>> {
    let mut fields = word.rsplit(':');
    let strand = fields.next()?;
    let (last, first) = (number(fields.next()?)?, number(fields.next()?)?);
    let name = fields.next().filter(|name| !name.is_empty())?;
    let is_whole = matches!(strand, "1" | "-1") && fields.count() >= 2;
    is_whole.then_some(Written { name, first, last, is_reverse: strand == "-1" })
}

/// Whether what follows a range is `-` or `-1`, or holds `(-)`, `/rc` or `strand=-`.
fn says_reverse(rest: &str) -> bool {
    let is_separator = |letter: char| letter.is_whitespace() || "_|:".contains(letter);
    let fields = rest.strip_prefix(is_separator).unwrap_or(rest);
    let first_field = fields.split(|letter| is_separator(letter) || ";,".contains(letter)).next();
    let is_a_mark = |(at, mark): (usize, &str)| {
        let (before, after) = (&rest[..at], &rest[at + 1..]);
        let key = before.trim_end().strip_suffix(['=', ':']).unwrap_or_default().trim_end();
        match mark {
            "-" => key.ends_with("strand") || (before.ends_with('(') && after.starts_with(')')),
            _ => after.strip_prefix("rc").is_some_and(|after| !after.starts_with(is_in_a_word)),
        }
    };
    matches!(first_field, Some("-" | "-1")) || rest.match_indices(['-', '/']).any(is_a_mark)
}

/// A gene or an assembly may be joined to the front of a chromosome, as in `hg38_chr1`.
fn without_prefix(name: &str) -> &str {
    let mut suffixes = name.match_indices(['_', '.', '-']).map(|(at, _)| &name[at + 1..]);
    match name.starts_with("chr") {
        true => name,
        false => suffixes.find(|suffix| suffix.starts_with("chr")).unwrap_or(name),
    }
}

/// The number that a text begins with, which may have commas in it, and what follows.
fn leading_number(text: &str) -> Option<(i64, &str)> {
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ',');
    Some((number(&text[..text.len() - rest.len()])?, rest))
}

fn number(word: &str) -> Option<i64> {
    let mut digits = word.chars().filter(|&letter| letter != ',').map(|letter| letter.to_digit(10));
    let is_short = (1..=18).contains(&word.len());
    is_short.then(|| digits.try_fold(0, |number, digit| Some(number * 10 + i64::from(digit?))))?
}

fn is_in_a_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}
