use super::*;

/// Two rows of eight, as in a group of 8 by 8.
const TILE: Lanes = Lanes {
    rows: 2,
    columns: 8,
    ids: [Shape::Linear(1), Shape::Linear(0), Shape::Uniform],
    sub_group: false,
};

/// The shapes of the values that a body stores, and the flows of its constructs.
fn analyse(body: &str, guessing: bool) -> (Vec<Shape>, Vec<Flow>) {
    let text = format!(
        "func @f \"f\" (%out: ptr, %n: i64) {{\n%x: i64 = local_id.x\n%y: i64 = local_id.y\n\
         {}\nreturn\n}}",
        body.replace(';', "\n")
    );
    let module = crate::parse(&text).unwrap();
    crate::verify(&module).unwrap();
    let function = &module.functions[0];
    let definitions = function.definitions();
    let constant = |value: Value| match definitions[value.index()]?.op {
        Op::Const(constant) => Some(constant),
        _ => None,
    };
    let (types, may_guess) = (&function.types, &|_: &Inst| guessing);
    let question = Question { lanes: TILE, types, constant: &constant, params: &[], may_guess };
    let uniformity = Uniformity::new(&function.body, &question);
    let (mut shapes, mut flows) = (Vec::new(), Vec::new());
    function.body.walk(&mut |inst| match inst.op {
        Op::Store { .. } => shapes.push(uniformity.shape(inst.args[1])),
        _ => flows.extend(inst.regions.first().map(|_| uniformity.flow(inst))),
    });
    (shapes, flows)
}

const SPLIT: Flow = Flow { split_exit: true, split_repeat: false, thins: false };

#[test]
fn strides_follow_arithmetic() {
    let body = "%row: i64 = mul %y, %n; %i: i64 = sub %row, %x; %bytes: i64 = shl %i, 2i64
        %column: i64 = mul %x, %n
        store %out, %row; store %out, %bytes; store %out, %column";
    assert_eq!(analyse(body, false).0, [Shape::Linear(0), Shape::Linear(-4), Shape::Varying]);
}

#[test]
fn what_holds_for_most_vectors_is_only_likely_without_a_way_out() {
    let body = "%short: i32 = truncate %x; %long: i64 = zero_extend %short
        %column: i64 = urem %x, %n; %odd: i64 = and %x, 1i64
        store %out, %long; store %out, %column; store %out, %odd";
    assert_eq!(analyse(body, false).0, [Shape::Likely(1), Shape::Likely(1), Shape::Varying]);
    assert_eq!(analyse(body, true).0, [Shape::Linear(1), Shape::Linear(1), Shape::Varying]);
}

#[test]
fn a_counter_is_uniform_in_a_loop_that_lanes_leave_apart_but_not_after_it() {
    let body = "%last: i64 = loop 'l (%k: i64 = 0i64) {
          %done: bool = ule %x, %k; if %done {; break 'l %k; }
          store %out, %k; %next: i64 = add %k, 1i64; continue 'l %next
        }
        store %out, %last";
    let (shapes, flows) = analyse(body, false);
    assert_eq!(shapes, [Shape::Uniform, Shape::Varying]);
    assert_eq!(flows, [SPLIT, Flow { thins: true, ..SPLIT }]);
}

#[test]
fn lanes_that_continue_apart_agree_only_on_what_all_pass() {
    let body = "loop 'l (%k: i64 = 0i64, %skips: i64 = 0i64) {
          store %out, %k; store %out, %skips
          %done: bool = ule %n, %k; if %done {; break 'l; }
          %next: i64 = add %k, 1i64; %more: i64 = add %skips, 1i64
          %skip: bool = eq %x, %k; if %skip {; continue 'l %next, %more; }
          continue 'l %next, %skips
        }";
    let (shapes, flows) = analyse(body, false);
    assert_eq!(shapes, [Shape::Uniform, Shape::Varying]);
    assert_eq!(flows[0], Flow { split_repeat: true, ..SPLIT });
}

#[test]
fn returning_thins_a_loop_without_splitting_it() {
    let body = "%last: i64 = loop 'l (%k: i64 = 0i64) {
          %done: bool = ule %n, %k; if %done {; break 'l %k; }
          %quit: bool = eq %x, %k; if %quit {; return; }
          %next: i64 = add %k, 1i64; continue 'l %next
        }
        store %out, %last";
    let (shapes, flows) = analyse(body, false);
    assert_eq!(shapes, [Shape::Uniform]);
    assert_eq!(flows[0], Flow { thins: true, ..Flow::default() });
}
