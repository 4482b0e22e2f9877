//! Profiles that hold for a workload's whole life.
