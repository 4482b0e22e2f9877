//! The samples that are built into the binary.

use std::fs;
use std::path::{Path, PathBuf};

use crate::input::{Error, Result};

pub struct Sample {
    pub name: &'static str,
    pub about: &'static str,
    files: &'static [(&'static str, &'static str)],
}

/// The first file is the one that `review` opens.
macro_rules! sample {
    ($name:literal, $about:literal, $($file:literal),+) => {
        Sample {
            name: $name,
            about: $about,
            files: &[$(($file, include_str!(concat!("../../samples/", $name, "/", $file))),)+],
        }
    };
}

pub const SAMPLES: [Sample; 6] = [
    sample!("nginx", "a web service, from a real trace", "nginx.yaml", "nginx.strace", "files.txt"),
    sample!(
        "stack",
        "a project of five Compose services, from real traces",
        "security/project.yaml",
        "compose.yaml",
        "security/balancer.yaml",
        "security/balancer.evidence.yaml",
        "security/cache.yaml",
        "security/cache.evidence.yaml",
        "security/feeds.yaml",
        "security/feeds.evidence.yaml",
        "security/shop.yaml",
        "security/shop.evidence.yaml",
        "security/web.yaml",
        "security/web.evidence.yaml"
    ),
    sample!(
        "tight-baseline",
        "a Compose service that forbids some of what nginx needs",
        "tight-baseline.yaml",
        "compose.yaml"
    ),
    sample!("batch-job", "no trace: a profile assumed from the class", "batch-job.yaml"),
    sample!(
        "needs-more-evidence",
        "a stop: nothing shows what the service does",
        "needs-more-evidence.yaml"
    ),
    sample!("needs-agent", "a stop: a tag does not identify an image", "needs-agent.yaml"),
];

impl Sample {
    pub fn named(name: &str) -> Option<&'static Self> {
        SAMPLES.iter().find(|sample| sample.name == name)
    }

    /// Writes the samples under `folder`, since one may use another's trace, and gives this one's
    /// request or project.
    pub fn unpack(&self, folder: &Path) -> Result<PathBuf> {
        for sample in &SAMPLES {
            for (name, text) in sample.files {
                let file = folder.join(sample.name).join(name);
                fs::create_dir_all(file.parent().unwrap_or(folder))
                    .and_then(|()| fs::write(&file, text))
                    .map_err(|error| Error::writing(file.display(), &error))?;
            }
        }
        Ok(folder.join(self.name).join(self.files[0].0))
    }
}
