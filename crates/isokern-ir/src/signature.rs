//! What a kernel takes, as its callers see it: whole values, buffers and fields, not their scalars.

use std::fmt;

use crate::Shown;

/// The numbers of a value, where C would put them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Element {
    pub bytes: u64,
    /// By offset. None continues the one before it.
    pub runs: Vec<Run>,
    /// For a value that is passed, its alignment if that is more than its numbers have. Otherwise 0.
    pub over_aligned: u64,
    /// For a value that is passed, its Rust type in full if that has an enum, an option or a struct.
    /// Such a type may not allow all numbers, so no other serves for it.
    pub spelling: String,
}

/// Numbers of one type, with no gap between them. A half is a float of 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Run {
    pub offset: u64,
    pub number: Shown,
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub name: String,
    pub takes: Takes,
    pub is_written: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Takes {
    Value(Element),
    /// A slice, or with axes a view. Only a graph's may leave its elements open.
    Buffer {
        element: Option<Element>,
        axes: u8,
    },
    /// A raw pointer, for which the start of any buffer serves.
    Pointer,
    Field {
        element: Element,
        axes: u8,
    },
    /// Only a graph's may leave its axes open, as 0.
    Level {
        axes: u8,
    },
}

/// Where a launch gets one parameter of the kernel's function. An index is that of a [`Parameter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The bytes at an offset in a value.
    Bytes {
        index: u64,
        offset: u64,
    },
    /// The pointer to a buffer's first element.
    Start(u64),
    Length(u64),
    Extent {
        index: u64,
        axis: u64,
    },
    Handle(u64),
    /// A pointer to one of the module's variables.
    Variable(u64),
    /// What C++'s `clock` starts from, which rises with each launch.
    Clock,
    /// Null, since no such launch is cooperative.
    GridBarrier,
}

impl Element {
    /// Numbers with no gap between them.
    pub fn packed(numbers: impl IntoIterator<Item = Shown>) -> Self {
        let mut element = Self::default();
        for number in numbers {
            element.push(Run { offset: element.bytes, number, count: 1 });
            element.bytes += number.ty().bytes();
        }
        element
    }

    /// It leaves the size as it is.
    pub fn push(&mut self, run: Run) {
        match self.runs.last_mut() {
            _ if run.count == 0 => {}
            Some(last) if last.number == run.number && last.end() == run.offset => {
                last.count += run.count;
            }
            _ => self.runs.push(run),
        }
    }

    pub fn align(&self) -> u64 {
        self.runs.iter().map(|run| run.number.ty().bytes()).fold(self.over_aligned.max(1), u64::max)
    }

    pub fn align_to(&mut self, align: u64) {
        if align > self.align() {
            self.over_aligned = align;
        }
    }

    /// The type of all its numbers, if they have one and there is no gap.
    pub fn uniform(&self) -> Option<Shown> {
        let [run] = self.runs[..] else { return None };
        (run.offset == 0 && run.end() == self.bytes).then_some(run.number)
    }
}

impl Run {
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.count.saturating_mul(self.number.ty().bytes()))
    }
}

/// As Rust spells it.
pub fn name_of(number: Shown) -> String {
    match number {
        Shown::Bool => "bool".into(),
        Shown::Signed(ty) => format!("i{}", ty.bits()),
        Shown::Unsigned(ty) => format!("u{}", ty.bits()),
        Shown::Float(ty) => format!("f{}", ty.bits()),
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |run: &Run| match run.count {
            1 => name_of(run.number),
            count => format!("[{}; {count}]", name_of(run.number)),
        };
        match &self.runs[..] {
            _ if !self.spelling.is_empty() => f.write_str(&self.spelling),
            [only] => f.write_str(&show(only)),
            runs => write!(f, "({})", Vec::from_iter(runs.iter().map(show)).join(", ")),
        }?;
        if self.over_aligned > 0 { write!(f, " aligned to {}", self.over_aligned) } else { Ok(()) }
    }
}

impl Parameter {
    /// Its type, much as a kernel spells it.
    pub fn type_name(&self) -> String {
        let (borrow, suffix) = if self.is_written { ("&mut ", "Mut") } else { ("&", "") };
        let open =
            |element: &Option<Element>| element.as_ref().map_or("_".into(), Element::to_string);
        match &self.takes {
            Takes::Value(element) => element.to_string(),
            Takes::Buffer { element, axes: 0 } => format!("{borrow}[{}]", open(element)),
            Takes::Buffer { element, axes } => format!("View{suffix}<{}, {axes}>", open(element)),
            Takes::Pointer => if self.is_written { "*mut _" } else { "*const _" }.into(),
            Takes::Field { element, axes } => format!("Field{suffix}<{element}, {axes}>"),
            Takes::Level { axes: 0 } => format!("Level{suffix}<_>"),
            Takes::Level { axes } => format!("Level{suffix}<{axes}>"),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.type_name())
    }
}
