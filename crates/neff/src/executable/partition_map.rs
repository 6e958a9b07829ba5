//! A set of partitions for each offset of a memory on the chip.

use std::ops::Range;

const BLOCK_OFFSETS: usize = 32;

/// Each set has a bit for each partition. An instruction treats its partitions alike, and mostly
/// its neighbouring offsets too, so following it takes a small share of the work of running it.
///
/// The caller keeps each offset within a partition's stride.
#[derive(Default)]
pub struct PartitionMap {
    /// The offsets after the last have no partition.
    blocks: Vec<Block>,
}

#[derive(Clone)]
enum Block {
    Alike(u128),
    Mixed(Box<[u128; BLOCK_OFFSETS]>),
}

impl PartitionMap {
    pub fn insert(&mut self, run: Range<i64>, partitions: u128) {
        self.update(run, |own| own | partitions);
    }

    pub fn remove(&mut self, run: Range<i64>, partitions: u128) {
        self.update(run, |own| own & !partitions);
    }

    fn update(&mut self, run: Range<i64>, change: impl Fn(u128) -> u128) {
        for (index, within) in by_block(run) {
            if self.blocks.len() <= index {
                self.blocks.resize(index + 1, Block::Alike(0));
            }
            self.blocks[index].update(within, &change);
        }
    }

    /// Calls `visit` with each longest part of a run whose offsets have the same set, in order.
    pub fn each_stretch(&self, run: Range<i64>, mut visit: impl FnMut(Range<i64>, u128)) {
        let mut stretch = run.start..run.start;
        let mut current = 0;
        let mut extend = |length: usize, partitions: u128| {
            if partitions != current && !stretch.is_empty() {
                visit(stretch.clone(), current);
                stretch.start = stretch.end;
            }
            stretch.end += length as i64;
            current = partitions;
        };
        for (index, within) in by_block(run) {
            match self.blocks.get(index).unwrap_or(&Block::Alike(0)) {
                Block::Alike(partitions) => extend(within.len(), *partitions),
                Block::Mixed(each) => each[within].iter().for_each(|&own| extend(1, own)),
            }
        }
        if !stretch.is_empty() {
            visit(stretch, current);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.iter().all(|block| match block {
            Block::Alike(partitions) => *partitions == 0,
            Block::Mixed(each) => each.iter().all(|&partitions| partitions == 0),
        })
    }
}

impl Block {
    fn update(&mut self, within: Range<usize>, change: impl Fn(u128) -> u128) {
        let is_whole = within.len() == BLOCK_OFFSETS;
        match self {
            Self::Alike(all) if is_whole || change(*all) == *all => *all = change(*all),
            Self::Alike(all) => {
                let mut each = Box::new([*all; _]);
                each[within].fill(change(*all));
                *self = Self::Mixed(each);
            }
            Self::Mixed(each) => {
                each[within].iter_mut().for_each(|own| *own = change(*own));
                if is_whole && each.iter().all(|&own| own == each[0]) {
                    *self = Self::Alike(each[0]);
                }
            }
        }
    }
}

/// The index of each block that a run touches, and the run's part of it.
fn by_block(run: Range<i64>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let (start, end) = (run.start as usize, run.end.max(run.start) as usize);
    (start / BLOCK_OFFSETS..end.div_ceil(BLOCK_OFFSETS)).map(move |index| {
        let first = index * BLOCK_OFFSETS;
        (index, start.saturating_sub(first)..(end - first).min(BLOCK_OFFSETS))
    })
}

#[test]
fn it_agrees_with_a_flat_array() {
    const OFFSETS: i64 = 7 * BLOCK_OFFSETS as i64;
    let mut random = fastrand::Rng::with_seed(1);
    let mut map = PartitionMap::default();
    let mut flat = [0_u128; OFFSETS as usize];
    for _ in 0..2000 {
        let [changed, read] = [(); 2].map(|()| {
            let start = random.i64(0..OFFSETS);
            start..random.i64(start..=OFFSETS)
        });
        let partitions = random.u128(..4) << 126;
        let offsets = flat[changed.start as usize..changed.end as usize].iter_mut();
        if random.bool() {
            map.insert(changed, partitions);
            offsets.for_each(|own| *own |= partitions);
        } else {
            map.remove(changed, partitions);
            offsets.for_each(|own| *own &= !partitions);
        }

        let mut stretches = Vec::new();
        map.each_stretch(read.clone(), |run, own| stretches.push(vec![own; run.count()]));
        assert!(flat[read.start as usize..read.end as usize].chunk_by(u128::eq).eq(&stretches));
        assert_eq!(map.is_empty(), flat == [0; _]);
    }
}
