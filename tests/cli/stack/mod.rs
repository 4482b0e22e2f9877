//! Projects and the recorder.
