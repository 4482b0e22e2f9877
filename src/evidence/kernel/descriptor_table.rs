//! A process's descriptors. A child shares its parent's until one of them changes something, and
//! then copies only that part, so `fork` and `execve` cost the same however many are open.

use std::cell::Cell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::socket::Socket;
use crate::evidence::tree::NodeId;

const DIGIT_BITS: u32 = 4;
const FAN: usize = 1 << DIGIT_BITS;
const MOST_DESCRIPTORS: usize = 1 << 16;
/// In all the tables of a run: about 80 MB.
const MOST_BLOCKS: usize = 200_000;
const MOST_MARKED_RANGES: usize = 16;

/// Every block holds a clone of this, so its reference count tracks the number of blocks.
#[derive(Clone, Default)]
pub struct Budget(Rc<Cell<bool>>);

impl Budget {
    /// Whether some descriptor had to be forgotten.
    pub fn was_exceeded(&self) -> bool {
        self.0.get()
    }
}

#[derive(Clone)]
struct Descriptor {
    opened: Opened,
    /// For one that closes on exec, the number of the program that it belongs to.
    only_for: Option<u32>,
}

/// A node of a trie over the digits of descriptor numbers.
#[derive(Clone)]
struct Block {
    slots: Slots,
    /// The descriptors under it, those that an exec has closed included.
    count: usize,
    _budget: Budget,
}

#[derive(Clone)]
#[expect(
    clippy::large_enum_variant,
    reason = "a block is on the heap already, and nearly all are leaves"
)]
enum Slots {
    Leaf([Option<Descriptor>; FAN]),
    Branch([Option<Rc<Block>>; FAN]),
}

#[derive(Clone)]
pub struct DescriptorTable {
    root: Option<Rc<Block>>,
    /// The levels above the leaves.
    height: u32,
    programs_run: u32,
    /// What `close_range` has marked to close on exec.
    marked: Vec<RangeInclusive<u32>>,
    budget: Budget,
}

impl DescriptorTable {
    pub fn new(budget: Budget) -> Self {
        Self { root: None, height: 0, programs_run: 0, marked: Vec::new(), budget }
    }

    #[inline]
    pub fn get(&self, number: u32) -> Option<&Opened> {
        let (mut block, mut level) =
            (self.root.as_deref().filter(|_| self.reaches(number))?, self.height);
        loop {
            match &block.slots {
                Slots::Branch(blocks) => block = blocks[digit(number, level)].as_deref()?,
                Slots::Leaf(leaves) => {
                    let found = leaves[digit(number, 0)].as_ref()?;
                    let is_open = found.only_for.is_none_or(|program| program == self.programs_run);
                    return is_open.then_some(&found.opened);
                }
            }
            level -= 1;
        }
    }

    pub fn open(&mut self, number: u32, opened: Opened, closes_on_exec: bool) {
        self.keep_within_budget();
        if self.root.as_ref().is_some_and(|root| root.count >= MOST_DESCRIPTORS)
            && self.get(number).is_none()
        {
            return self.budget.0.set(true);
        }
        while !self.reaches(number) {
            self.height += 1;
            self.root = self.root.take().map(|lower| {
                let (count, mut blocks) = (lower.count, <[_; FAN]>::default());
                blocks[0] = Some(lower);
                Rc::new(Block { slots: Slots::Branch(blocks), count, _budget: self.budget.clone() })
            });
        }
        self.unmark(number);
        let descriptor =
            Descriptor { opened, only_for: closes_on_exec.then_some(self.programs_run) };
        set(&mut self.root, self.height, number, Some(descriptor), &self.budget);
    }

    pub fn close(&mut self, number: u32) {
        if self.get(number).is_some() {
            set(&mut self.root, self.height, number, None, &self.budget);
            self.keep_within_budget();
        }
    }

    pub fn close_range(&mut self, range: &RangeInclusive<u32>) {
        let range = u64::from(*range.start())..=u64::from(*range.end());
        remove(&mut self.root, self.height, 0, &range);
        self.keep_within_budget();
    }

    pub fn close_on_exec(&mut self, number: u32, closes: bool) {
        if let Some(opened) = self.get(number).cloned() {
            self.open(number, opened, closes);
        }
    }

    pub fn close_range_on_exec(&mut self, range: RangeInclusive<u32>) {
        if self.marked.contains(&range) {
            return;
        }
        self.marked.push(range);
        self.keep_within_budget();
    }

    pub fn exec(&mut self) {
        self.programs_run = self.programs_run.wrapping_add(1);
        std::mem::take(&mut self.marked).iter().for_each(|range| self.close_range(range));
    }

    fn reaches(&self, number: u32) -> bool {
        u64::from(number) < span(self.height + 1)
    }

    fn unmark(&mut self, number: u32) {
        if self.marked.iter().any(|range| range.contains(&number)) {
            let around = |range: RangeInclusive<u32>| {
                let (first, last) = range.into_inner();
                let below = number.checked_sub(1).map(|end| first..=last.min(end));
                let above = number.checked_add(1).map(|start| first.max(start)..=last);
                below.into_iter().chain(above).filter(|part| !part.is_empty())
            };
            self.marked = self.marked.drain(..).flat_map(around).collect();
        }
    }

    fn keep_within_budget(&mut self) {
        if Rc::strong_count(&self.budget.0) > MOST_BLOCKS {
            self.root = None;
            self.budget.0.set(true);
        }
        // A descriptor that wrongly outlives an exec is replaced when its number is used again.
        self.marked.truncate(MOST_MARKED_RANGES);
    }
}

fn digit(number: u32, level: u32) -> usize {
    (number >> (DIGIT_BITS * level)) as usize % FAN
}

/// How many numbers one slot at this level stands for.
fn span(level: u32) -> u64 {
    1 << (DIGIT_BITS * level)
}

/// Returns whether the number was in use.
fn set(
    block: &mut Option<Rc<Block>>,
    level: u32,
    number: u32,
    new: Option<Descriptor>,
    budget: &Budget,
) -> bool {
    let block = Rc::make_mut(block.get_or_insert_with(|| {
        let slots = if level == 0 {
            Slots::Leaf(Default::default())
        } else {
            Slots::Branch(Default::default())
        };
        Rc::new(Block { slots, count: 0, _budget: budget.clone() })
    }));
    let (index, is_used) = (digit(number, level), new.is_some());
    let was_used = match &mut block.slots {
        Slots::Leaf(leaves) => std::mem::replace(&mut leaves[index], new).is_some(),
        Slots::Branch(blocks) => set(&mut blocks[index], level - 1, number, new, budget),
    };
    block.count = block.count + usize::from(is_used) - usize::from(was_used);
    was_used
}

/// `first` is the least number that the block stands for.
fn remove(block: &mut Option<Rc<Block>>, level: u32, first: u64, range: &RangeInclusive<u64>) {
    let last = first + span(level + 1) - 1;
    if range.contains(&first) && range.contains(&last) {
        *block = None;
    }
    let Some(block) = block.as_mut().filter(|_| first <= *range.end() && last >= *range.start())
    else {
        return;
    };
    let block = Rc::make_mut(block);
    block.count = match &mut block.slots {
        Slots::Leaf(leaves) => {
            let closed =
                leaves.iter_mut().zip(first..).filter(|(_, number)| range.contains(number));
            closed.for_each(|(leaf, _)| *leaf = None);
            leaves.iter().flatten().count()
        }
        Slots::Branch(blocks) => {
            for (lower, index) in blocks.iter_mut().zip(0..) {
                remove(lower, level - 1, first + index * span(level), range);
            }
            blocks.iter().flatten().map(|lower| lower.count).sum()
        }
    };
}

#[derive(Clone)]
pub enum Opened {
    File(NodeId),
    Socket(Rc<Cell<Socket>>),
    Process(u32),
    /// A signalfd.
    Signals,
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    fn pid_at(table: &DescriptorTable, number: u32) -> Option<u32> {
        if let Opened::Process(pid) = table.get(number)? { Some(*pid) } else { None }
    }

    proptest! {
        /// Against a plain map, with a copy left behind at each step as a fork would.
        #[test]
        fn it_answers_as_a_map_does(steps in prop::collection::vec((0..7_u8, 0..9_usize, 0..9_usize), 1..14)) {
            const NUMBERS: [u32; 9] = [0, 3, 15, 16, 17, 255, 256, 70_000, u32::MAX];
            let (mut table, mut map) = (DescriptorTable::new(Budget::default()), BTreeMap::new());
            let mut copies = Vec::new();
            for (pid, (step, first, last)) in (0..).zip(steps) {
                let (number, range) = (NUMBERS[first], NUMBERS[first]..=NUMBERS[last]);
                match step {
                    0..=2 => {
                        table.open(number, Opened::Process(pid), step == 0);
                        map.insert(number, (pid, step == 0));
                    }
                    3 => {
                        table.close(number);
                        map.remove(&number);
                    }
                    4 => {
                        table.close_range(&range);
                        map.retain(|number, _| !range.contains(number));
                    }
                    5 => {
                        map.iter_mut().for_each(|(number, open)| open.1 |= range.contains(number));
                        table.close_range_on_exec(range);
                    }
                    _ => {
                        table.exec();
                        map.retain(|_, open| !open.1);
                    }
                }
                copies.push((table.clone(), map.clone()));
            }
            for (table, map) in copies {
                prop_assert_eq!(NUMBERS.map(|n| pid_at(&table, n)), NUMBERS.map(|n| Some(map.get(&n)?.0)));
            }
        }
    }

    #[test]
    fn a_child_costs_a_few_blocks_however_many_descriptors_are_open() {
        let budget = Budget::default();
        let mut parent = DescriptorTable::new(budget.clone());
        (0..15_000).for_each(|number| parent.open(number, Opened::Process(1), number % 2 == 0));
        let before = Rc::strong_count(&budget.0);
        let mut children = vec![parent; 1000];
        for child in &mut children {
            child.close(10);
            child.exec();
        }
        assert!(Rc::strong_count(&budget.0) - before <= 5 * children.len());
        assert_eq!([9, 10, 12].map(|number| pid_at(&children[0], number)), [Some(1), None, None]);
    }
}
