//! Sharing evidence between the channels of a colour halftone.
//!
//! A photograph's fine detail is nearly the same in its three channels, and the errors of their
//! estimates are not. So each channel takes its fine detail from the mean of the three.

use fearless_simd::{Level, dispatch};

use super::plane::{Blur, Plane};

/// The deviation of the blur of each channel's difference from the mean.
const CHROMA_BLUR: f32 = 1.4;

/// Smooths the hue and keeps the brightness. The two `spares` are overwritten.
pub fn share_detail(
    level: Level,
    channels: &mut [Plane; 3],
    blur: &mut Blur,
    [mean, chroma]: &mut [Plane; 2],
) {
    let size = channels[0].size;
    mean.reset(size);
    chroma.reset(size);
    for row in 0..size.height {
        let [red, green, blue] = channels.each_ref().map(|channel| channel.row(row));
        for (column, mean) in mean.row_mut(row).iter_mut().enumerate() {
            *mean = (red[column] + green[column] + blue[column]) / 3.0;
        }
    }
    for channel in channels {
        for row in 0..size.height {
            let pairs = channel.row(row).iter().zip(mean.row(row));
            chroma
                .row_mut(row)
                .iter_mut()
                .zip(pairs)
                .for_each(|(out, (own, mean))| *out = own - mean);
        }
        dispatch!(level, simd => blur.apply(simd, CHROMA_BLUR, chroma, channel));
        for row in 0..size.height {
            channel.row_mut(row).iter_mut().zip(mean.row(row)).for_each(|(own, mean)| *own += mean);
        }
    }
}
