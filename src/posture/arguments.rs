//! Sets of system call arguments, in the only form that a seccomp profile can state:
//! alternatives, each with at most one test per argument.

use std::fmt;

use super::bit_patterns::{Pattern, Values};

const ARGUMENTS: usize = 6;

/// Past this many pieces the algebra gives up, and answers on the strict side.
const MOST_PIECES: usize = 4096;

/// A test on one unsigned 64-bit argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Test {
    Eq(u64),
    Ne(u64),
    Lt(u64),
    Le(u64),
    Gt(u64),
    Ge(u64),
    Masked { mask: u64, value: u64 },
}

impl Test {
    fn values(self) -> Values {
        match self {
            Self::Eq(value) => Values::masked(u64::MAX, value),
            Self::Ne(value) => Values::masked(u64::MAX, value).complement(),
            Self::Lt(value) => Values::below(value),
            Self::Le(value) => Values::above(value).complement(),
            Self::Gt(value) => Values::above(value),
            Self::Ge(value) => Values::below(value).complement(),
            Self::Masked { mask, value } => Values::masked(mask, value),
        }
    }

    fn of_pattern(Pattern { mask, bits }: Pattern) -> Self {
        if mask == u64::MAX { Self::Eq(bits) } else { Self::Masked { mask, value: bits } }
    }

    /// Tests of which any one passes exactly when this one fails.
    fn negated(self) -> Vec<Self> {
        match self {
            Self::Eq(value) => vec![Self::Ne(value)],
            Self::Ne(value) => vec![Self::Eq(value)],
            Self::Lt(value) => vec![Self::Ge(value)],
            Self::Le(value) => vec![Self::Gt(value)],
            Self::Gt(value) => vec![Self::Le(value)],
            Self::Ge(value) => vec![Self::Lt(value)],
            Self::Masked { .. } => Self::covering(&self.values().complement()),
        }
    }

    /// Tests of which any one passes exactly when both do.
    fn and(self, other: Self) -> Vec<Self> {
        let (mine, theirs) = (self.values(), other.values());
        if mine.minus(&theirs).is_empty() {
            vec![self]
        } else if theirs.minus(&mine).is_empty() {
            vec![other]
        } else {
            Self::covering(&mine.intersect(&theirs))
        }
    }

    fn covering(values: &Values) -> Vec<Self> {
        values.patterns().iter().copied().map(Self::of_pattern).collect()
    }
}

/// Tests that must all pass; with none, every call matches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Clause([Option<Test>; ARGUMENTS]);

type Region = [Values; ARGUMENTS];

impl Clause {
    pub const ALWAYS: Self = Self([None; ARGUMENTS]);

    /// Replaces the test on argument `index`. Readers check that `index` is below 6.
    pub fn with(mut self, index: usize, test: Test) -> Self {
        if let Some(slot) = self.0.get_mut(index) {
            *slot = Some(test);
        }
        self
    }

    pub fn on(index: usize, test: Test) -> Self {
        Self::ALWAYS.with(index, test)
    }

    pub fn tests(&self) -> impl Iterator<Item = (usize, Test)> + '_ {
        self.0.iter().enumerate().filter_map(|(index, test)| Some((index, (*test)?)))
    }

    fn region(&self) -> Region {
        self.0.map(|test| test.map_or_else(Values::all, Test::values))
    }

    fn and(self, other: Self) -> Vec<Self> {
        other.tests().fold(vec![self], |clauses, (index, test)| {
            let tests = self.0[index].map_or_else(|| vec![test], |mine| mine.and(test));
            let narrowed = clauses
                .iter()
                .flat_map(|clause| tests.iter().map(|test| clause.with(index, *test)));
            narrowed.take(MOST_PIECES).collect()
        })
    }

    fn within(&self, alternatives: &[Self]) -> bool {
        if alternatives.iter().any(|other| other == self || *other == Self::ALWAYS) {
            return true;
        }
        let mut uncovered = vec![self.region()];
        for other in alternatives.iter().map(Self::region) {
            uncovered =
                uncovered.into_iter().flat_map(|region| region_minus(region, &other)).collect();
            if uncovered.is_empty() || uncovered.len() > MOST_PIECES {
                break;
            }
        }
        uncovered.iter().all(|region| region.iter().any(Values::is_empty))
    }
}

fn region_minus(mut region: Region, other: &Region) -> Vec<Region> {
    let shared: Region = std::array::from_fn(|index| region[index].intersect(&other[index]));
    if shared.iter().any(Values::is_empty) {
        return vec![region];
    }
    let mut pieces = Vec::new();
    for (index, shared) in shared.into_iter().enumerate() {
        let outside = region[index].minus(&other[index]);
        if !outside.is_empty() {
            region[index] = outside;
            pieces.push(region.clone());
        }
        region[index] = shared;
    }
    pieces
}

/// The argument lists that match any of its clauses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArgumentSet(Vec<Clause>);

impl ArgumentSet {
    pub fn any() -> Self {
        Self(vec![Clause::ALWAYS])
    }

    pub fn clauses(&self) -> &[Clause] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it is written without conditions.
    pub fn is_any(&self) -> bool {
        self.0 == [Clause::ALWAYS]
    }

    pub fn within(&self, other: &Self) -> bool {
        self.0.iter().all(|clause| clause.within(&other.0))
    }

    pub fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).copied().collect()
    }

    pub fn intersect(&self, other: &Self) -> Self {
        let narrowed = self.0.iter().flat_map(|clause| {
            if clause.within(&other.0) {
                return vec![*clause];
            }
            other.0.iter().flat_map(|theirs| clause.and(*theirs)).take(MOST_PIECES).collect()
        });
        narrowed.take(MOST_PIECES).collect()
    }

    pub fn minus(&self, other: &Self) -> Self {
        other.0.iter().fold(self.clone(), |left, gone| {
            let failing = |(index, test): (usize, Test)| {
                test.negated().into_iter().map(move |t| Clause::on(index, t))
            };
            left.intersect(&gone.tests().flat_map(failing).collect())
        })
    }
}

impl FromIterator<Clause> for ArgumentSet {
    fn from_iter<I: IntoIterator<Item = Clause>>(clauses: I) -> Self {
        let can_match = |clause: &Clause| clause.tests().all(|(_, test)| !test.values().is_empty());
        let mut clauses: Vec<_> = clauses.into_iter().filter(can_match).collect();
        clauses.sort();
        clauses.dedup();
        if clauses.contains(&Clause::ALWAYS) { Self::any() } else { Self(clauses) }
    }
}

impl fmt::Display for Clause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tests = self.tests().map(|(index, test)| match test {
            Test::Eq(value) => format!("arg{index} == {value}"),
            Test::Ne(value) => format!("arg{index} != {value}"),
            Test::Lt(value) => format!("arg{index} < {value}"),
            Test::Le(value) => format!("arg{index} <= {value}"),
            Test::Gt(value) => format!("arg{index} > {value}"),
            Test::Ge(value) => format!("arg{index} >= {value}"),
            Test::Masked { mask, value } => format!("arg{index} & {mask:#x} == {value}"),
        });
        f.write_str(&tests.collect::<Vec<_>>().join(" and "))
    }
}

impl fmt::Display for ArgumentSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_any() {
            return f.write_str("any arguments");
        }
        f.write_str(&self.0.iter().map(Clause::to_string).collect::<Vec<_>>().join(" or "))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn passes(set: &ArgumentSet, arguments: [u64; 2]) -> bool {
        set.0.iter().any(|clause| {
            clause.tests().all(|(index, test)| match test {
                Test::Eq(value) => arguments[index] == value,
                Test::Ne(value) => arguments[index] != value,
                Test::Lt(value) => arguments[index] < value,
                Test::Le(value) => arguments[index] <= value,
                Test::Gt(value) => arguments[index] > value,
                Test::Ge(value) => arguments[index] >= value,
                Test::Masked { mask, value } => arguments[index] & mask == value & mask,
            })
        })
    }

    fn sets() -> impl Strategy<Value = ArgumentSet> {
        let test = (0..7, 0..8u64, 0..8u64).prop_map(|(kind, a, b)| {
            [Test::Eq(a), Test::Ne(a), Test::Lt(a), Test::Le(a), Test::Gt(a), Test::Ge(a)]
                .get(kind as usize)
                .copied()
                .unwrap_or(Test::Masked { mask: a, value: a & b })
        });
        let clause = (test.clone(), proptest::option::of(test))
            .prop_map(|(first, second)| Clause([Some(first), second, None, None, None, None]));
        proptest::collection::vec(clause, 0..3).prop_map(ArgumentSet::from_iter)
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]

        // Constants stay below 8, so the values below 16 stand for all the rest.
        #[test]
        fn the_algebra_agrees_with_trying_every_value(a in sets(), b in sets()) {
            let (both, only_a) = (a.intersect(&b), a.minus(&b));
            let mut a_within_b = true;
            for arguments in (0..256).map(|n| [n / 16, n % 16]) {
                let (in_a, in_b) = (passes(&a, arguments), passes(&b, arguments));
                prop_assert!(!passes(&both, arguments) || (in_a && in_b));
                prop_assert!(!passes(&only_a, arguments) || (in_a && !in_b));
                prop_assert!(both.0.len() > 1000 || passes(&both, arguments) == (in_a && in_b));
                a_within_b &= !in_a || in_b;
            }
            prop_assert_eq!(a.within(&b), a_within_b);
        }
    }

    #[test]
    fn ranges_that_leave_a_gap_do_not_cover_it() {
        let docker: ArgumentSet = [Test::Lt(38), Test::Eq(39), Test::Gt(40)]
            .map(|t| Clause::on(0, t))
            .into_iter()
            .collect();
        let family = |number| ArgumentSet::from_iter([Clause::on(0, Test::Eq(number))]);
        assert!(family(2).within(&docker) && family(39).within(&docker));
        assert!(!family(38).within(&docker) && !ArgumentSet::any().within(&docker));
        assert!(ArgumentSet::any().within(&docker.union(&family(38)).union(&family(40))));
    }
}
