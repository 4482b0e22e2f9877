//! Approvals and the gate.
