//! Records a service through a drop-in.

use crate::recorder::Runner;

pub const SYSTEMD: Runner = Runner {
    scripts: &[
        ("exec-lines.awk", include_str!("exec-lines.awk")),
        ("put-away.sh", include_str!("put-away.sh")),
    ],
    collector: &[("collector.sh", include_str!("collector.sh"))],
    needs_an_image: false,
    settings: |name, baseline| {
        vec![("subject", format!("{}.service", baseline.name.as_deref().unwrap_or(name)))]
    },
    start: "sudo sh {}",
    stop: "sudo sh {}",
    ..Runner::new("systemd", include_str!("systemd.sh"))
};
