//! What `check` asks of a review, its bundle and its deployment.
