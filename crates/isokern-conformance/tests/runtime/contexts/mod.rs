//! Arrays that are spread over several devices.

mod mistakes;
mod operations;
mod programs;
mod sorts;
mod threads;

use operations::{OPERATIONS, Operation, Record, assert_transforms_agree};

use crate::prelude::*;

/// Every variation runs everywhere if this is set, which takes a software driver many minutes.
fn is_a_soak() -> bool {
    std::env::var_os("ISOKERN_TEST_SOAK").is_some()
}

fn cpu() -> Result<Device> {
    Ok(Device::select("cpu")?)
}

fn expected(operation: Operation) -> Result<Record> {
    Ok(Record::of(operation, &cpu()?.queue()?, true)?)
}

fn assert_all_agree(context: &Context, is_thorough: bool) -> Result {
    for (name, operation) in OPERATIONS {
        let found =
            Record::of(operation, context, is_thorough).map_err(|why| format!("{name}: {why}"))?;
        expected(operation)?.assert_agrees_with(&found, &format!("{context:?}"));
    }
    Ok(())
}

fn the_answer_does_not_depend_on_the_partition() -> Result {
    for weights in [&[1.0][..], &[1.0; 2], &[3.0, 0.0, 1.0], &[1.0; 5]] {
        let context = Context::new(vec![cpu()?; weights.len()])?.with_weights(weights)?;
        assert_all_agree(&context, true)?;
        assert_transforms_agree(&context, &cpu()?.queue()?)?;
    }
    Ok(())
}

fn sums_and_scans_of_several_levels_do_not_either() -> Result {
    let results = |queue: &Queue| {
        let noise =
            Expr::<f32>::uniform(queue, 15_000_001, isokern::random::Philox::new(1)).eval()?;
        let digest = (noise.cumsum()?.reinterpret::<u32>().cast::<u64>()).sum()?;
        let columns = noise.slice(s![1..]).reshape([3_000_000, 5]).sum_axis(0)?.to_vec()?;
        Ok::<_, isokern::Error>((noise.sum()?, digest, columns))
    };
    let context = Context::new(vec![cpu()?; 3])?.with_weights(&[1.0, 0.001, 2.0])?;
    assert_eq!(results(&context)?, results(&cpu()?.queue()?)?);
    Ok(())
}

fn seeded_programs_do_not_either() -> Result {
    let checker = Device::check(0);
    for seed in 0..if is_a_soak() { 1000 } else { 12 } {
        let context = Context::new(vec![checker.clone(); 2 + seed as usize % 4])?;
        programs::assert_agrees(&context, &checker.queue()?, seed)?;
    }
    Ok(())
}

fn mixed(terms: &[&str], is_thorough: bool) -> Result {
    match terms.iter().map(|term| Device::select(term)).collect::<isokern::Result<Vec<_>>>() {
        Ok(devices) => assert_all_agree(&Context::new(devices)?, is_thorough),
        Err(why) => cannot_run(why.to_string()),
    }
}

fn cpu_vulkan_and_opencl_agree_with_one_device() -> Result {
    mixed(&["vulkan", "cpu", "opencl"], is_a_soak())
}

fn cpu_and_cuda_agree_with_one_device() -> Result {
    mixed(&["cpu", "cuda"], true)
}

/// Two handles of one GPU take the route of two GPUs that reach each other.
fn copies_between_gpus_stay_off_the_host() -> Result {
    let Ok(gpu) = Device::select("cuda") else { cannot_run("there is no CUDA device") };
    let twins = [(); 2].map(|()| isokern_runtime::testing::restricted(&gpu, &[]));
    let (context, queues) = (Context::new(twins.clone())?, [twins[0].queue()?, twins[1].queue()?]);
    let (mut from, mut to) = (queues[0].zeros::<u32>(1 << 22)?, queues[1].zeros(1 << 22)?);
    queues[0].fill(&mut from, 7)?;
    queues[1].copy(&from, &mut to)?.wait()?;
    assert_eq!(twins.map(|it| it.memory_usage(MemoryKind::Host).peak_in_use), [0; 2]);
    assert!(queues[1].download(&to)? == [7].repeat(1 << 22));
    assert_all_agree(&context, true)?;
    Ok(assert_transforms_agree(&context, &cpu()?.queue()?)?)
}

fn the_exchange_is_clean_under_the_checker() -> Result {
    let checkers = [0, 0, 1].map(Device::check);
    let context = Context::new(checkers.clone())?;
    assert_all_agree(&context, true)?;
    assert_transforms_agree(&context, &cpu()?.queue()?)?;
    for checker in checkers {
        assert_eq!(checker.report()?.findings, []);
    }
    Ok(())
}

fn weights_and_terms_choose_the_parts() -> Result {
    let context = Context::select("cpu, check")?;
    assert_eq!(context.own_devices(), [cpu()?, Device::select("check")?]);
    let uneven = context.with_weights(&[1.0, 3.0])?;
    assert_eq!(uneven.partition([8, 5])?, [0..2, 2..8]);
    let array = Expr::arange(&uneven, [8, 5]).eval()?;
    let parts = array.parts()?;
    assert_eq!((parts[1].offset(), parts[1].queue().device()), (2, &context.own_devices()[1]));
    assert_eq!((parts[0].to_vec()?, parts[1].shape()), (Vec::from_iter(0..10), &[6, 5][..]));
    let measured = context.with_bandwidth_weights()?;
    assert!(measured.weights().iter().all(|&it| it > 0.0) && measured.weights() != [1.0; 2]);
    Ok(())
}

fn arrays_move_between_queues_contexts_and_files() -> Result {
    let (queue, two) = (cpu()?.queue()?, Context::select("cpu,check")?);
    let (three, folder) = (Context::new(vec![cpu()?; 3])?, tempfile::tempdir()?);
    let plain = Expr::arange(&queue, [71, 97]).eval()?;
    let uneven = three.with_weights(&[1.0, 0.0, 9.0])?;
    let moved = plain.to_queue(&two)?.to_queue(&uneven)?.to_queue(&three)?;
    assert_eq!(moved.to_queue(&queue)?.to_vec()?, plain.to_vec()?);
    let paths = ["plain.npy", "spread.npy"].map(|name| folder.path().join(name));
    plain.save_npy(&paths[0])?;
    moved.save_npy(&paths[1])?;
    assert_eq!(std::fs::read(&paths[0])?, std::fs::read(&paths[1])?);
    assert_eq!(Array::<usize>::load_npy(&two, &paths[0])?.to_vec()?, plain.to_vec()?);

    let mut bytes = std::fs::read(&paths[0])?;
    let flag = bytes.windows(5).position(|it| it == b"False").ok_or("it has no order")?;
    bytes[flag..flag + 5].copy_from_slice(b"True ");
    std::fs::write(&paths[0], bytes)?;
    let [spread, alone] =
        [&*three, &queue].map(|on| Array::<usize>::load_npy(on, &paths[0])?.to_vec());
    assert_eq!(spread?, alone?);
    Ok(())
}

pub fn suite() -> Vec<crate::suite::Entry> {
    suite! {
        Once: the_answer_does_not_depend_on_the_partition, sums_and_scans_of_several_levels_do_not_either,
            seeded_programs_do_not_either, cpu_vulkan_and_opencl_agree_with_one_device, cpu_and_cuda_agree_with_one_device,
            copies_between_gpus_stay_off_the_host, the_exchange_is_clean_under_the_checker,
            weights_and_terms_choose_the_parts, arrays_move_between_queues_contexts_and_files;
    }
    [suite, mistakes::suite, sorts::suite, threads::suite]
        .iter()
        .flat_map(|suite| suite())
        .collect()
}
