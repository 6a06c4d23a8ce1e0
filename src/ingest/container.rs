//! What GStreamer does not tell of a file, or gets wrong.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

const TS_PACKET: u64 = 188;
const TS_SYNC: u8 = 0x47;
const ASF: [u8; 4] = [0x30, 0x26, 0xb2, 0x75];
const MATROSKA: [u8; 4] = [0x1a, 0x45, 0xdf, 0xa3];

/// Whether an MP4, Matroska, AVI, WMV, FLV or MPEG-TS file is shorter than it says. Their demuxers just end early.
pub fn is_cut_off(path: &Path) -> bool {
    let check = || {
        let file = File::open(path).ok()?;
        let length = file.metadata().ok()?.len();
        let bytes_at = |offset: u64| {
            let mut bytes = [0; 16];
            file.read_at(&mut bytes, offset).ok().map(|_| bytes)
        };
        match bytes_at(0)? {
            [b'R', b'I', b'F', b'F', a, b, c, d, ..] => Some(8 + u64::from(u32::from_le_bytes([a, b, c, d])) > length),
            [_, _, _, _, b'f', b't', b'y', b'p', ..] => {
                let mut end = 0u64;
                while end < length {
                    end = end.checked_add(mp4_box_length(bytes_at(end)?)?)?;
                }
                Some(end > length)
            }
            head if head.starts_with(&MATROSKA) => {
                let segment = ebml_element_length(head)?;
                Some(segment + ebml_element_length(bytes_at(segment)?)? > length)
            }
            head if head.starts_with(&ASF) => {
                let object_end = |start: u64| {
                    start.checked_add(u64::from_le_bytes(*bytes_at(start.checked_add(16)?)?.first_chunk()?))
                };
                Some(object_end(object_end(0)?)? > length)
            }
            // Each tag is followed by its own length.
            [b'F', b'L', b'V', ..] => {
                let last = u32::from_be_bytes(*bytes_at(length.checked_sub(4)?)?.first_chunk()?);
                let tag = length.checked_sub(4 + u64::from(last)).and_then(bytes_at);
                Some(tag.is_none_or(|[_, a, b, c, ..]| 11 + u32::from_be_bytes([0, a, b, c]) != last))
            }
            [TS_SYNC, ..] if bytes_at(TS_PACKET)?[0] == TS_SYNC => Some(length % TS_PACKET != 0),
            _ => None,
        }
    };
    check().unwrap_or(false)
}

/// `None` for one that runs to the end of the file, and for the trailers that some phones add.
fn mp4_box_length(head: [u8; 16]) -> Option<u64> {
    let [short, kind, ..] = head.as_chunks::<4>().0 else { return None };
    let length = match u32::from_be_bytes(*short) {
        1 => u64::from_be_bytes(*head.last_chunk()?),
        length => length.into(),
    };
    (length >= 8 && kind.iter().all(u8::is_ascii_alphanumeric)).then_some(length)
}

/// Of one with a four-byte id. `None` if it was written as a stream, and so does not say.
fn ebml_element_length(head: [u8; 16]) -> Option<u64> {
    let width = Some(head[4].leading_zeros() as usize + 1).filter(|&width| width <= 8)?;
    let unknown = (1 << (7 * width)) - 1;
    let size = head[4..4 + width].iter().fold(0, |size, &byte| size << 8 | u64::from(byte)) & unknown;
    (size != unknown).then_some(4 + width as u64 + size)
}

/// Where an MP4's `moov` box has the movie's duration, if that is what these bytes are.
pub fn movie_duration_in(moov: &[u8]) -> Option<std::ops::Range<usize>> {
    if moov.get(4..8)? != b"moov" || moov.get(12..16)? != b"mvhd" {
        return None;
    }
    Some(if *moov.get(16)? == 0 { 32..36 } else { 40..48 }).filter(|place| place.end <= moov.len())
}
