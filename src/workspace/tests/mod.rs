//! Properties of the whole job, over generated deployments, traces and verdicts.

mod cases;
mod deployment_files;
mod evaluator;
mod floor;
mod oracle;
mod round_trip;
