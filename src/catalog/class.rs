//! The four workload classes.

use std::str::FromStr;

use strum::Display;

use super::{CallSet, Invalid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum WorkloadClass {
    #[strum(to_string = "web service")]
    WebService,
    #[strum(to_string = "batch job")]
    BatchJob,
    #[strum(to_string = "cli")]
    Cli,
    #[strum(to_string = "language runtime")]
    LanguageRuntime,
}

impl WorkloadClass {
    /// The calls that recorded programs of this class made.
    pub fn assumed_calls(self) -> CallSet {
        match self {
            Self::WebService => CallSet::WebService,
            Self::BatchJob => CallSet::BatchJob,
            Self::Cli => CallSet::Cli,
            Self::LanguageRuntime => CallSet::LanguageRuntime,
        }
    }
}

impl FromStr for WorkloadClass {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let letters: String = text.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
        match letters.as_str() {
            "webservice" | "web" | "webserver" | "service" => Ok(Self::WebService),
            "batchjob" | "batch" | "job" => Ok(Self::BatchJob),
            "cli" | "clitool" | "commandline" | "commandlinetool" => Ok(Self::Cli),
            "languageruntime" | "runtime" => Ok(Self::LanguageRuntime),
            _ => Err(Invalid::new(
                format!("`{text}` is not a workload class"),
                "use web service, batch job, cli or language runtime",
            )),
        }
    }
}
