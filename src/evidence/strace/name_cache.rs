//! Call names to calls. Every line needs one, and a trace uses few.

use crate::catalog::Syscall;

const SLOT_BITS: u32 = 10;

/// A name's length and its first and last eight bytes, which are all of a name of up to sixteen.
type Key = (usize, u64, u64);

pub struct NameCache(Vec<Option<(Key, Syscall)>>);

impl Default for NameCache {
    fn default() -> Self {
        Self(vec![None; 1 << SLOT_BITS])
    }
}

impl NameCache {
    #[inline]
    pub fn call(&mut self, name: &[u8]) -> Option<Syscall> {
        let Some(key) = key(name) else { return Syscall::named(name) };
        let hash = (key.1 ^ key.2.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = &mut self.0[(hash >> (u64::BITS - SLOT_BITS)) as usize];
        match *slot {
            Some((known, call)) if known == key => Some(call),
            _ => Syscall::named(name).inspect(|call| *slot = Some((key, *call))),
        }
    }
}

#[inline]
fn key(name: &[u8]) -> Option<Key> {
    let (first, last) = match name.len() {
        4..8 => {
            let word = |bytes: &[u8; 4]| u64::from(u32::from_le_bytes(*bytes));
            (word(name.first_chunk()?), word(name.last_chunk()?))
        }
        8..=16 => {
            (u64::from_le_bytes(*name.first_chunk()?), u64::from_le_bytes(*name.last_chunk()?))
        }
        _ => return None,
    };
    Some((name.len(), first, last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_finds_its_own_call_the_second_time_too() {
        let mut cache = NameCache::default();
        for call in Syscall::all().chain(Syscall::all()) {
            assert_eq!(cache.call(call.name().as_bytes()), Some(call));
        }
        assert_eq!(cache.call(b"readread"), None);
    }
}
