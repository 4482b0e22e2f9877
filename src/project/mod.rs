//! A folder of requests that are reviewed, exported and checked as one.
