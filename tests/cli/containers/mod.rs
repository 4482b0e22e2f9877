//! Docker, Podman and Compose.
