//! gzip through zlib-rs, which is faster than the zlib that Python links.

use std::io::{Read, Write};

use flate2::{Compression, bufread::GzDecoder, write::GzEncoder};

use crate::{Error, Result, Runtime, invalid, memory};

/// Bytes between two looks at the stop flag.
const PIECE: usize = 512 << 10;
/// The usual level, 6, takes several times as long on sequences for files a tenth smaller.
const LEVEL: u32 = 3;
const WHAT: &str = "the unpacked file";

/// The content of every member of a gzip file. Zeros may pad the members, as on tape.
pub fn unpack(mut packed: &[u8], runtime: &Runtime) -> Result<Vec<u8>> {
    let mut content = memory::zeroed(packed.len() * 5, WHAT)?;
    let mut len = 0;
    while let Some(start) = packed.iter().position(|&byte| byte != 0) {
        let mut member = GzDecoder::new(&packed[start..]);
        loop {
            runtime.check()?;
            if len == content.len() {
                let mut larger = memory::zeroed(2 * len, WHAT)?;
                larger[..len].copy_from_slice(&content);
                content = larger;
            }
            let end = content.len().min(len + PIECE);
            match member.read(&mut content[len..end]).map_err(|why| invalid!("{why}"))? {
                0 => break,
                count => len += count,
            }
        }
        packed = member.into_inner();
    }
    content.truncate(len);
    Ok(content)
}

/// The pieces as one gzip member, with no time stamp.
pub fn pack(pieces: &[&[u8]], runtime: &Runtime) -> Result<Vec<u8>> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::new(LEVEL));
    for piece in pieces.iter().flat_map(|piece| piece.chunks(PIECE)) {
        runtime.check()?;
        packer.write_all(piece).map_err(Error::Io)?;
    }
    packer.finish().map_err(Error::Io)
}
