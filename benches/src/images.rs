//! What a 3x224x224 image costs its caller.

use std::hint::black_box;
use std::time::Duration;

use tensorlog::Image;

use crate::loggers::{Logger, Ours, TensorBoardRs};
use crate::measure::{compare, medians, nanoseconds, scratch, spin};

const SIDE: usize = 224;

pub fn run() {
    // A gradient with some noise, which compresses about as well as a photograph.
    let mut random = fastrand::Rng::with_seed(0);
    let bytes: Vec<u8> =
        (0..3 * SIDE * SIDE).map(|index| (index / 3 % SIDE) as u8 + random.u8(..24)).collect();
    let floats: Vec<f32> = bytes.iter().map(|&byte| f32::from(byte) / 255.0).collect();

    let [hwc, chw, copy, float_copy, rs] = medians(5, || {
        let dir = scratch();
        let (writer, mut peer) =
            (Ours::open(dir.path()), TensorBoardRs::open(dir.path()).0.unwrap());
        [
            paced(|step| writer.add_image("x", Image::hwc(&bytes, [SIDE, SIDE, 3]), step).unwrap()),
            paced(|step| {
                writer.add_image("y", Image::chw(&floats, [3, SIDE, SIDE]), step).unwrap()
            }),
            paced(|_| drop(black_box(black_box(&bytes).clone()))),
            paced(|_| drop(black_box(black_box(&floats).clone()))),
            paced(|step| peer.add_image("x", &bytes, &[3, SIDE, SIDE], step)),
        ]
    });
    println!("microseconds an image");
    compare("u8 HWC", hwc, &[("tensorboard-rs", rs)]);
    compare("f32 CHW", chw, &[]);
    println!("u8 HWC takes {:.2} times a plain copy of its input ({copy:.2})", hwc / copy);
    println!(
        "f32 CHW takes {:.2} times a plain copy of its input ({float_copy:.2})",
        chw / float_copy
    );
}

/// The mean time of a call that is made once in each 2 ms training step.
fn paced(mut call: impl FnMut(usize)) -> f64 {
    const STEPS: usize = 300;
    let step = |step| {
        spin(Duration::from_millis(2));
        nanoseconds(|| call(step))
    };
    (0..STEPS).map(step).sum::<f64>() / STEPS as f64 / 1e3
}
