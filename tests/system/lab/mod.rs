//! The virtual machine that runs real engines.
