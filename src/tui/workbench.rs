//! The workbench's state, which the outer loop acts on.

use super::app::App;
use super::workloads::Workloads;

/// The screen's state with the files behind it: the whole workbench but the terminal.
pub struct Workbench {
    pub app: App,
    pub workloads: Workloads,
}
