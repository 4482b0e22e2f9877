//! What every platform's exports share, and the formats that only describe a profile.

pub mod bundle;
mod format;
pub mod limits;
pub mod manifest;
mod marks;
pub mod mounts;
pub mod privileges;
pub mod reasons;
mod report;
pub mod seccomp;
mod subject;
pub mod text;
pub mod yaml_writer;

pub use self::format::Format;
pub use self::marks::is_an_export;
pub use self::report::html::render_project as html_of_project;
pub use self::report::markdown::render_project as markdown_of_project;
pub use self::report::markup;
pub use self::report::posture_diff::sides_for_diff;
pub use self::report::receipt::enforcement as enforcement_json;
pub use self::subject::{Departure, Mode, Rendered, Subject};
pub use self::text::pretty_json;
pub use self::yaml_writer::scalar as yaml_scalar;
