//! Reads log directories back.
