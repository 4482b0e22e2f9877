//! systemd services.
