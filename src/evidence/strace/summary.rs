//! The table that `strace -c` prints.

use crate::catalog::Syscall;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Row {
    pub syscall: Syscall,
    pub calls: u64,
    pub errors: u64,
}

impl Row {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let mut columns: Vec<_> = str::from_utf8(line).ok()?.split_whitespace().take(12).collect();
        let name = columns.iter().position(|column| !is_number(column))?;
        let syscall = Syscall::named(columns.remove(name))?;
        if columns.is_empty() || !columns.iter().all(|column| is_number(column)) {
            return None;
        }
        // `-U` picks other columns; then the name alone is sure.
        let count = |column: usize| columns.get(column).and_then(|count| count.parse().ok());
        Some(Self { syscall, calls: count(3).unwrap_or(1), errors: count(4).unwrap_or(0) })
    }
}

fn is_number(column: &str) -> bool {
    column.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte))
}

pub fn is_heading(line: &[u8]) -> bool {
    let words = || line.split(u8::is_ascii_whitespace);
    words().any(|word| word == b"syscall") && words().any(|word| matches!(word, b"calls" | b"time"))
}

/// Any line of the table.
pub fn belongs(line: &[u8]) -> bool {
    is_heading(line)
        || line.starts_with(b"------")
        || line.ends_with(b" total")
        || line.starts_with(b"System call usage summary")
        || Row::parse(line).is_some()
}
