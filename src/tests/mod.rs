//! Tests of the whole writer against a store that misbehaves on cue.

mod callbacks;
mod faults;
mod model;
mod scripted;
mod stalls;
mod stress;
