//! Values that depend on nothing but an item's place in its group, and so are known for each item.

use isokern_ir::{Builtin, Constant, Function, Op, SUB_GROUP_SIZE, Type, Value, Values, eval};
use rustc_hash::FxHashMap;

/// How many operations may lead to one. That bounds the time that it takes to find out.
const MAX_COST: u32 = 48;

pub struct Ids {
    group_size: [u32; 3],
    /// With the cost, in which a shared operand counts each time.
    made: FxHashMap<Value, (Op, Values, Type, u32)>,
}

impl Ids {
    pub fn new(function: &Function, group_size: [u32; 3]) -> Self {
        let mut made = FxHashMap::<_, (_, _, _, u32)>::default();
        function.body.walk(&mut |inst| {
            let is_source = matches!(inst.op, Op::Const(_) | Op::Builtin(Builtin::LocalId(_)));
            if is_source || inst.op.is_pure() && !inst.args.is_empty() {
                let cost = inst.args.iter().try_fold(1, |sum, arg| Some(sum + made.get(arg)?.3));
                let (result, ty) = (inst.results[0], function.ty(inst.results[0]));
                if let Some(cost) = cost.filter(|&cost| cost <= MAX_COST && !ty.is_float()) {
                    made.insert(result, (inst.op, inst.args.clone(), ty, cost));
                }
            }
        });
        Self { group_size, made }
    }

    fn of_item(&self, value: Value, item: u32) -> Option<Constant> {
        let &(op, ref args, ty, _) = self.made.get(&value)?;
        match op {
            Op::Const(constant) => Some(constant),
            Op::Builtin(Builtin::LocalId(axis)) => {
                let (faster, own) = self.group_size.split_at(axis as usize);
                Some(Constant::new(ty, (item / faster.iter().product::<u32>() % own[0]).into()))
            }
            _ => eval::fold(op, args, ty, |arg| self.of_item(arg, item)),
        }
    }

    fn of_all(&self, value: Value) -> Option<Vec<u64>> {
        let items = 0..self.group_size.iter().product();
        items.map(|item| Some(self.of_item(value, item)?.bits())).collect()
    }

    /// How many items at the start of the group give a condition one value, and that value. The others
    /// give it the opposite.
    pub fn first_items(&self, condition: Value) -> Option<(u32, bool)> {
        let truths = self.of_all(condition)?;
        let first = truths.iter().take_while(|&&truth| truth == truths[0]).count();
        (!truths[first..].contains(&truths[0])).then_some((first as u32, truths[0] != 0))
    }

    /// Whether it is known to differ within most runs of a sub-group's length.
    pub fn mostly_varies(&self, value: Value) -> bool {
        self.of_all(value).is_some_and(|all| {
            let runs = all.chunks(SUB_GROUP_SIZE as usize);
            2 * runs.clone().filter(|run| run.iter().any(|it| *it != run[0])).count() > runs.len()
        })
    }

    /// Its value in each lane, if all the vectors of this width are whole and alike in that.
    pub fn by_lane(&self, value: Value, width: u32) -> Option<Vec<u64>> {
        let (all, lanes) = (self.of_all(value)?, width as usize);
        let first = all.get(..lanes)?;
        all.chunks(lanes).all(|other| other == first).then(|| first.to_vec())
    }
}
