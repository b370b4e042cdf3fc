//! Closures, and what the code around one may do while it lives.

use crate::scope::{Variable, Writer};
use crate::types::Ty;

/// How `$` is made from the value `@`, and closures that leave it free to be assigned again: they
/// take it, or borrow only what it refers to. Each closure gives a `#`.
const RELEASING: &[(&str, &[&str])] = &[
    ("&@", &["*$", "$.clone()", "read::<#>($)", "$.fetch()"]),
    ("&@", &["{ let &q = $; q }", "match $ { &q => q }", "{ let inner = || *$; inner() }"]),
    ("&mut @", &["*$", "std::mem::replace($, spare)", "{ $.put(spare); *$ }"]),
    ("(&@, 0u8)", &["*$.0", "$.0.fetch()"]),
    ("(Owned(@), 0u8)", &["$.0.into_inner()"]),
    ("Owned(@)", &["{ let q = $; q.0 }", "$.into_inner()"]),
];

impl Writer {
    /// Declares a closure and calls it twice, with a statement in between.
    pub fn closure(&mut self, ty: &Ty, depth: u32) -> String {
        let (moves, parameter, name) = (self.one_in(2), self.scalar(), self.common_name());
        let traces = !moves && self.one_in(2);
        let each = self.scope.variables.clone().into_iter();
        let captured: Vec<_> = each
            .map(|variable| if moves { !variable.is_reference } else { !self.one_in(3) })
            .collect();
        let body = self.scoped(|this| {
            this.scope.targets.clear();
            this.scope.result = ty.clone();
            this.scope.traced &= traces;
            this.hide(|index| !captured[index]);
            this.declare(Variable::constant(&name, &parameter));
            this.block(Some((ty, true)), depth)
        });
        let (closure, keyword) = (self.unique_name("f"), if moves { "move " } else { "" });
        self.scoped(|this| {
            this.scope.traced &= !traces;
            this.hide(|index| !moves && captured[index]);
            let first = this.closure_call(&closure, &parameter, depth);
            let between = this.statement(0);
            format!(
                "({{\nlet mut {closure} = {keyword}|{name}: {parameter}| -> {ty} {body};\n\
                 {first};\n{between}{}\n}})",
                this.closure_call(&closure, &parameter, depth)
            )
        })
    }

    fn closure_call(&mut self, closure: &str, parameter: &Ty, depth: u32) -> String {
        let argument = self.expression(parameter, true, depth);
        match self.below(4) {
            0 => format!("call(&mut {closure}, {argument})"),
            1 => format!("(&mut {closure})({argument})"),
            _ => format!("{closure}({argument})"),
        }
    }

    /// Assigns to a captured variable before the closure is called.
    pub fn reassigned_capture(&mut self) -> String {
        let ty = self.any_type();
        let values = [(); 3].map(|()| self.expression(&ty, true, 1)).join(", ");
        let (making, bodies) = self.pick(RELEASING);
        let body = self.pick(bodies).replace('#', &ty.to_string()).replace('$', "held");
        let [first, second] = ["first", "second"].map(|value| making.replace('@', value));
        format!(
            "{{\nlet [mut first, mut second, spare]: [{ty}; 3] = [{values}];\n\
             let mut held = {first};\nlet mut get = {}|| {body};\nheld = {second};\n\
             note(get(), t);\nnote((first, second), t);\n}}",
            self.pick(&["", "", "", "move "])
        )
    }
}
