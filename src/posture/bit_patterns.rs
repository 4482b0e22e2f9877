//! Exact set algebra on 64-bit values, which is what makes argument conditions comparable.

/// The values whose bits under `mask` equal `bits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub mask: u64,
    pub bits: u64,
}

impl Pattern {
    fn intersect(self, other: Self) -> Option<Self> {
        ((self.bits ^ other.bits) & self.mask & other.mask == 0)
            .then_some(Self { mask: self.mask | other.mask, bits: self.bits | other.bits })
    }

    /// Disjoint pieces: each differs from `other` first at a different bit.
    fn minus(self, other: Self) -> Vec<Self> {
        if self.intersect(other).is_none() {
            return vec![self];
        }
        let mut agreeing = self;
        let mut pieces = Vec::new();
        for bit in bits_from_top(other.mask & !self.mask) {
            agreeing.mask |= bit;
            pieces.push(Self { mask: agreeing.mask, bits: agreeing.bits | (!other.bits & bit) });
            agreeing.bits |= other.bits & bit;
        }
        pieces
    }
}

fn bits_from_top(mask: u64) -> impl Iterator<Item = u64> {
    (0..64).rev().map(|position| 1 << position).filter(move |bit| mask & bit != 0)
}

/// A union of disjoint patterns.
#[derive(Clone, Debug)]
pub struct Values(Vec<Pattern>);

impl Values {
    pub fn all() -> Self {
        Self::masked(0, 0)
    }

    pub fn masked(mask: u64, bits: u64) -> Self {
        Self(vec![Pattern { mask, bits: bits & mask }])
    }

    pub fn below(limit: u64) -> Self {
        let below_at = |bit: u64| {
            let mask = !(bit - 1);
            Pattern { mask, bits: limit & mask & !bit }
        };
        Self(bits_from_top(limit).map(below_at).collect())
    }

    pub fn above(limit: u64) -> Self {
        let mirrored = Self::below(!limit).0.into_iter();
        Self(mirrored.map(|Pattern { mask, bits }| Pattern { mask, bits: !bits & mask }).collect())
    }

    pub fn complement(&self) -> Self {
        Self::all().minus(self)
    }

    pub fn intersect(&self, other: &Self) -> Self {
        Self(self.0.iter().flat_map(|a| other.0.iter().filter_map(|b| a.intersect(*b))).collect())
    }

    pub fn minus(&self, other: &Self) -> Self {
        let remove = |left: Vec<Pattern>, gone: &Pattern| {
            left.into_iter().flat_map(|p| p.minus(*gone)).collect()
        };
        Self(other.0.iter().fold(self.0.clone(), remove))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn patterns(&self) -> &[Pattern] {
        &self.0
    }
}
