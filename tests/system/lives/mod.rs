//! Real programs' whole lives, under the profile from a short recording.
