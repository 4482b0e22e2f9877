//! The samples that are built into the binary.

use std::fs;
use std::path::{Path, PathBuf};

use crate::input::{Error, Result};

pub struct Sample {
    pub name: &'static str,
    pub about: &'static str,
    /// The request first.
    files: &'static [(&'static str, &'static str)],
}

macro_rules! sample {
    ($name:literal, $about:literal $(, $file:literal)*) => {
        Sample {
            name: $name,
            about: $about,
            files: &[
                (concat!($name, ".yaml"), include_str!(concat!("../../samples/", $name, "/", $name, ".yaml"))),
                $(($file, include_str!(concat!("../../samples/", $name, "/", $file))),)*
            ],
        }
    };
}

pub const SAMPLES: [Sample; 5] = [
    sample!("nginx", "a web service, from a real trace", "nginx.strace", "files.txt"),
    sample!(
        "tight-baseline",
        "a Compose service that forbids some of what nginx needs",
        "compose.yaml"
    ),
    sample!("batch-job", "no trace: a profile assumed from the class"),
    sample!("needs-more-evidence", "a stop: nothing shows what the service does"),
    sample!("needs-agent", "a stop: a tag does not identify an image"),
];

impl Sample {
    pub fn named(name: &str) -> Option<&'static Self> {
        SAMPLES.iter().find(|sample| sample.name == name)
    }

    /// Writes the samples under `folder`, since one may use another's trace, and gives this one's request.
    pub fn unpack(&self, folder: &Path) -> Result<PathBuf> {
        for sample in &SAMPLES {
            let home = folder.join(sample.name);
            let write = |(name, text): &(&str, &str)| {
                fs::create_dir_all(&home).and_then(|()| fs::write(home.join(name), text))
            };
            sample
                .files
                .iter()
                .try_for_each(write)
                .map_err(|error| Error::writing(home.display(), &error))?;
        }
        Ok(folder.join(self.name).join(format!("{}.yaml", self.name)))
    }
}
