use super::*;

#[test]
fn items_leave_nested_loops_with_their_own_values() {
    let body = "
        %found: i64 = loop 'rows (%i: i64 = 1i64) {
          %next_i: i64 = add %i, 1i64
          loop 'columns (%j: i64 = 0i64) {
            %row_done: bool = eq %j, %i
            if %row_done {
              continue 'rows %next_i
            }
            %product: i64 = mul %i, %j
            %enough: bool = ult %id, %product
            if %enough {
              break 'rows %product
            }
            %next_j: i64 = add %j, 1i64
            continue 'columns %next_j
          }
          stop
        }
        store %own, %found";
    let first_product_above =
        |id| (1..).flat_map(|i| (0..i).map(move |j| i * j)).find(|&product| product > id).unwrap();
    assert_eq!(output(body, groups(7, 100)), each(700, first_product_above));
}

#[test]
fn a_continue_passes_all_its_values_at_once() {
    let body = "
        %last: i64 = loop 'turn (%a: i64 = 1i64, %b: i64 = 2i64, %c: i64 = 3i64, %n: i64 = %id) {
          %done: bool = eq %n, 0i64
          if %done {
            break 'turn %a
          }
          %fewer: i64 = sub %n, 1i64
          continue 'turn %b, %c, %a, %fewer
        }
        store %own, %last";
    assert_eq!(output(body, groups(1, 40)), each(40, |id| 1 + id % 3));
}

#[test]
fn the_spare_items_of_a_ragged_grid_never_start() {
    let body = "
        %y: i64 = global_id.y
        %row_bytes: i64 = mul %y, 40i64
        %at: ptr = offset %own, %row_bytes
        %old: i64 = atomic add relaxed device %at, 1i64";
    let geometry = Geometry { group_size: [4, 2, 1], items: [5, 3, 1], shared_bytes: 0 };
    assert_eq!(output(body, geometry), [1; 15]);
}

#[test]
fn the_lowest_item_is_reported_even_if_it_faults_last() {
    let body = "
        %early: bool = ne %id, 9i64
        check #0 %early, %id at #1
        %late: bool = ne %id, 3i64
        check #0 %late, %id at #2
        store %own, 1i64";
    let (result, output) = run(body, groups(2, 16));
    let fault = result.unwrap().fault.unwrap();
    assert_eq!((fault.item.local, fault.location.0, fault.values), (3, 2, vec![3]));
    assert_eq!(output, each(32, |id| (id != 3 && id != 9).into()));
}

#[test]
fn a_function_that_tracks_its_caller_faults_at_the_call() {
    let helper = r#"
        func @fail "fail" (%n: i64) {
          check #0 false, %n at #1
          return
        }"#;
    let mut module = module(helper, "call @fail %id at #2");
    for (track_caller, location) in [(false, 1), (true, 2)] {
        let fail = module.functions.iter_mut().find(|function| function.name == "fail");
        fail.unwrap().track_caller = track_caller;
        let fault = run_module(&module, groups(1, 1)).0.unwrap().fault.unwrap();
        assert_eq!(fault.location.0, location);
    }
}

#[test]
fn text_is_ordered_by_item() {
    let body = "
        print #1 %id
        %later: i64 = add %id, 10i64
        print #1 %later";
    let printed = run(body, groups(2, 2)).0.unwrap().printed;
    let values: Vec<_> = printed.iter().map(|text| text.values[0]).collect();
    assert_eq!(values, [0, 10, 1, 11, 2, 12, 3, 13]);
}
