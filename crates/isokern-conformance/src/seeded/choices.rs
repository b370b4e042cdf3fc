//! The decisions that a generator takes: first from a seed, and then again from an edited record.
//!
//! Any record gives a valid program, so shrinking edits records and never programs. A missing
//! number reads as zero, and generators make zero their simplest choice.

/// The numbers that one part of a program drew, and the records of its own parts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub draws: Vec<u64>,
    pub parts: Vec<Record>,
}

/// SplitMix64. It is spelled out so that a seed means the same program in every build.
pub struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }
}

pub struct Choices {
    random: Option<Random>,
    /// For each open part, the record to follow and the one made so far.
    open: Vec<(Record, Record)>,
}

impl Choices {
    pub fn seeded(seed: u64) -> Self {
        Self { random: Some(Random(seed)), open: vec![Default::default()] }
    }

    pub fn replaying(record: Record) -> Self {
        Self { random: None, open: vec![(record, Record::default())] }
    }

    /// What was really chosen, without whatever was left unread.
    pub fn into_record(mut self) -> Record {
        self.open.swap_remove(0).1
    }

    fn innermost(&mut self) -> &mut (Record, Record) {
        self.open.last_mut().expect("the whole program is a part")
    }
}

impl Choose for Choices {
    fn choices(&mut self) -> &mut Choices {
        self
    }
}

pub trait Choose: Sized {
    fn choices(&mut self) -> &mut Choices;

    fn below(&mut self, count: u64) -> u64 {
        let random = self.choices().random.as_mut().map(Random::word);
        let (given, made) = self.choices().innermost();
        let draw = random.or(given.draws.get(made.draws.len()).copied()).unwrap_or(0) % count;
        made.draws.push(draw);
        draw
    }

    fn word(&mut self) -> u64 {
        self.below(u64::MAX)
    }

    fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == count - 1
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u64) as usize].clone()
    }

    /// Makes a part that shrinking can empty, remove or replace as a whole.
    fn part<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let (given, made) = self.choices().innermost();
        let part = given.parts.get_mut(made.parts.len()).map(std::mem::take).unwrap_or_default();
        self.choices().open.push((part, Record::default()));
        let result = make(self);
        let (_, made) = self.choices().open.pop().expect("the part is still open");
        self.choices().innermost().1.parts.push(made);
        result
    }

    /// Makes a number of parts, which only shrinking takes below `least`.
    fn list(&mut self, least: u64, most: u64, mut make: impl FnMut(&mut Self)) {
        self.part(|this| {
            let count = match &mut this.choices().random {
                Some(random) => least + random.word() % (most - least + 1),
                None => this.choices().innermost().0.parts.len() as u64,
            };
            (0..count).for_each(|_| this.part(&mut make));
        });
    }
}
