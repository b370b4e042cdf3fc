//! References that rustc adjusts with no trace in the syntax: coercions, reborrows and auto-ref.

use crate::scope::{Variable, Writer};
use crate::types::Ty;

/// Ways to copy the `#` that `$` refers to. Each coerces `$` to `&#`.
const READS: &[&str] = &[
    "read::<#>($)",
    "*pass::<#>($)",
    "<#>::clone($)",
    "{ let q: &# = $; *q }",
    "{ let q: &# = $; q.clone() }",
    "{ let &q: &# = $; q }",
    "{ let q: (&#, bool) = ($, true); *q.0 }",
    "{ let q: [&#; 1] = [$]; *q[0] }",
    "*Some::<&#>($).unwrap()",
    "*Borrowed::<#> { target: $ }.target",
    "(|q: &#| *q)($)",
];

/// The same for the variable `$`, a `&mut #`.
const READS_OF_VARIABLE: &[&str] = &[
    "*narrow(&$)",
    "$.clone()",
    "(&$).fetch()",
    "(&mut &$).fetch()",
    "{ let q: &#; q = &$; *q }",
    "visit(&*$, |q| *q)",
    "{ let q = &&$; ***q }",
    "{ let q = &&$; let q: &# = q; *q }",
    "{ let q = || -> &# { &$ }; *q() }",
];

impl Writer {
    /// Something that coerces to a reference, from a variable that holds a `&mut`.
    fn coercible(&mut self, name: &str, mutable: bool) -> String {
        let ways = ["", "&mut *", "&mut ", "&mut &mut ", "&mut &mut *", "&*", "&", "&&", "&&*"];
        format!("{}{name}", self.pick(&ways[..if mutable { 5 } else { ways.len() }]))
    }

    fn read_through(&mut self, name: &str, ty: &Ty) -> String {
        let (template, reference) = match self.one_in(3) {
            true => (self.pick(READS_OF_VARIABLE), name.into()),
            false => (self.pick(READS), self.coercible(name, false)),
        };
        template.replace('#', &ty.to_string()).replace('$', &reference)
    }

    /// Writes the variable `value` to what `name` refers to. It may get the old value in return.
    fn write_through(&mut self, name: &str, value: &str, ty: &Ty) -> String {
        let reference = self.coercible(name, true);
        match self.below(7) {
            0 => format!("exchange::<{ty}>({reference}, &mut {value});"),
            1 => format!("std::mem::swap::<{ty}>({reference}, &mut {value});"),
            2 => format!("{value} = std::mem::replace::<{ty}>({reference}, {value});"),
            3 => format!("{{ let q: &mut {ty} = {reference}; *q = {value}; }}"),
            4 => format!("(|q: &mut {ty}| *q = {value})({reference});"),
            5 => format!("({reference}).put({value});"),
            _ => format!("{{ let q = &mut {name}; **q = {value}; }}"),
        }
    }

    /// Copies a place through a reference and then changes both, which shows an alias for a copy.
    pub fn copy_and_change(&mut self, depth: u32) -> Option<String> {
        let [name, old, new] = ["r", "v", "v"].map(|start| self.unique_name(start));
        let (place, holder, ty) = self.any_place(false, 0)?;
        let value = self.expression(&ty, true, 1);
        let (read, write) = (self.read_through(&name, &ty), self.write_through(&name, &new, &ty));
        self.scoped(|this| {
            this.scope.variables[holder].hidden = true;
            let first = this.scope.variables.len();
            this.declare(Variable::borrowed(&name, &ty, true));
            this.declare(Variable::owned(&new, &ty));
            let mutable = this.one_in(2);
            this.declare(Variable { mutable, ..Variable::owned(&old, &ty) });
            let (keyword, rest) = (if mutable { "mut " } else { "" }, this.statement(depth));
            Some(format!(
                "{{\nlet mut {new}: {ty} = {value};\nlet mut {name} = &mut {place};\n\
                 let {keyword}{old} = {read};\n{write}\n{rest}{}}}",
                this.notes(first)
            ))
        })
    }
}
