//! Group 4 compression (ITU-T T.6), as TIFF files hold black and white.
//!
//! A row is coded by its changes of colour, relative to those of the row above. A halftone changes
//! at nearly every second pixel, so each change is found by counting zeros in a bitmap of changes.
//! The names a0, a1, a2, b1 and b2 are the standard's, and its "white" is a pixel of 0.

use fax::Bits;
use fax::maps::{EDFB_HALF, Mode, black, mode, white};

use super::Packing;
use crate::{Result, Runtime, ensure, memory};

/// The longest run that one code stands for.
const LONGEST_RUN: usize = 2560;

/// Bits that a word read from any bit of a byte on is sure to hold.
const WINDOW: usize = 56;

/// Codes each strip of `rows_each` rows by itself. A pixel is a byte: 0, or 1 or 255.
pub fn group4_strips(
    pixels: &[u8],
    width: usize,
    rows_each: usize,
    runtime: &Runtime,
) -> Result<Vec<Vec<u8>>> {
    ensure!(width > 0 && rows_each > 0, "a strip must hold pixels");
    let packing = Packing { bits: 1, invert: false, low_first: true, align: 8, blank: 0 };
    let words = width.div_ceil(64);
    let cost = 2.0 * (width * rows_each).min(pixels.len()) as f64;
    runtime.map(pixels.chunks(width * rows_each), cost, |pixels| {
        let mut rows: Vec<u64> = memory::zeroed(pixels.len() / width * words, "a strip")?;
        packing.pack(pixels, width, bytemuck::cast_slice_mut(&mut rows), runtime)?;
        let (mut above, mut changes) = (Changes::new(width)?, Changes::new(width)?);
        let mut writer = Writer::default();
        for row in rows.chunks(words) {
            changes.find_in(row, width);
            writer.code_row(&changes, &above, width);
            std::mem::swap(&mut changes, &mut above);
        }
        Ok(writer.finish())
    })
}

/// For each colour, one bit for each column where a row turns to it, and one at the row's end.
struct Changes([Vec<u64>; 2]);

impl Changes {
    /// Those of a white row.
    fn new(width: usize) -> Result<Self> {
        let bitmap = || memory::zeroed(width / 64 + 2, "a row");
        let mut changes = Self([bitmap()?, bitmap()?]);
        changes.find_in(&[], width);
        Ok(changes)
    }

    fn find_in(&mut self, row: &[u64], width: usize) {
        let ([to_white, to_black], mut carry) = (&mut self.0, 0);
        for ((to_white, to_black), &word) in to_white.iter_mut().zip(to_black).zip(row) {
            let before = word << 1 | carry;
            (*to_white, *to_black, carry) = (before & !word, word & !before, word >> 63);
        }
        for bitmap in &mut self.0 {
            bitmap[width / 64] |= 1 << (width % 64);
        }
    }

    /// The first change to this colour at or after a column.
    #[inline(always)]
    fn next(&self, colour: usize, mut column: usize) -> usize {
        let bytes: &[u8] = bytemuck::cast_slice(&self.0[colour]);
        loop {
            let word = bytemuck::pod_read_unaligned::<u64>(&bytes[column / 8..][..8]);
            match word >> (column % 8) {
                0 => column += WINDOW,
                ahead => return column + ahead.trailing_zeros() as usize,
            }
        }
    }
}

/// Codes, with the first bit in the highest place of a byte.
#[derive(Default)]
struct Writer {
    bytes: Vec<u8>,
    /// The last `count` bits of this are not in `bytes` yet.
    pending: u64,
    count: u32,
}

impl Writer {
    fn code_row(&mut self, changes: &Changes, above: &Changes, width: usize) {
        let code = |mode| mode::encode(mode).expect("every mode has a code");
        let vertical = [-3, -2, -1, 0, 1, 2, 3].map(|offset| code(Mode::Vertical(offset)));
        // At first a0 lies before the row, so a change at column 0 counts.
        let (mut a0, mut after_a0, mut colour) = (0, 0, 0);
        while a0 < width {
            let (a1, b1) = (changes.next(colour ^ 1, after_a0), above.next(colour ^ 1, after_a0));
            let b2 = above.next(colour, b1);
            if b2 < a1 {
                self.put(code(Mode::Pass));
                a0 = b2;
            } else if let Some(&code) = vertical.get((a1 + 3).wrapping_sub(b1)) {
                self.put(code);
                (a0, colour) = (a1, colour ^ 1);
            } else {
                let a2 = changes.next(colour, a1);
                self.put(code(Mode::Horizontal));
                self.put_run(colour, a1 - a0);
                self.put_run(colour ^ 1, a2 - a1);
                a0 = a2;
            }
            after_a0 = a0 + 1;
        }
    }

    /// The tables hold the runs from 0 to 63, then the multiples of 64.
    #[inline(always)]
    fn put_run(&mut self, colour: usize, mut length: usize) {
        let codes = [&white::ENTRIES, &black::ENTRIES][colour];
        while length >= 64 {
            let multiple = length.min(LONGEST_RUN) / 64;
            self.put(codes[63 + multiple].1);
            length -= 64 * multiple;
        }
        self.put(codes[length].1);
    }

    #[inline(always)]
    fn put(&mut self, Bits { data, len }: Bits) {
        self.pending = self.pending << len | u64::from(data);
        self.count += u32::from(len);
        if self.count >= 48 {
            self.count -= 48;
            self.bytes.extend_from_slice(&(self.pending >> self.count).to_be_bytes()[2..]);
        }
    }

    fn finish(mut self) -> Vec<u8> {
        self.put(EDFB_HALF);
        self.put(EDFB_HALF);
        let rest = self.pending.unbounded_shl(u64::BITS - self.count).to_be_bytes();
        self.bytes.extend_from_slice(&rest[..self.count.div_ceil(8) as usize]);
        self.bytes
    }
}
