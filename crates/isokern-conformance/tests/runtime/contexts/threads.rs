//! Ranks as threads, so that their messages are tested with no MPI, and under the checker.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use isokern::ErrorKind;
use isokern_array::Link;
use isokern_runtime::library::error;

use crate::prelude::*;

struct Channels {
    rank: usize,
    to: Vec<Sender<Vec<u8>>>,
    from: Vec<Mutex<Receiver<Vec<u8>>>>,
}

impl Link for Channels {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.to.len()
    }

    fn send(&self, to: usize, message: Vec<u8>) -> isokern::Result<()> {
        self.to[to]
            .send(message)
            .map_err(|_| error(ErrorKind::Driver, format!("rank {to} has ended")))
    }

    fn receive(&self, from: usize) -> isokern::Result<Vec<u8>> {
        let received = self.from[from].lock().unwrap().recv();
        received.map_err(|_| error(ErrorKind::Driver, format!("rank {from} has ended")))
    }

    fn flush(&self) {}
}

fn on_ranks(devices: &[Device], work: impl Fn(&Context) -> Result + Sync) -> Result {
    let mut links = Vec::from_iter((0..devices.len()).map(|rank| Channels {
        rank,
        to: Vec::new(),
        from: Vec::new(),
    }));
    for (from, to) in
        (0..devices.len()).flat_map(|from| (0..devices.len()).map(move |to| (from, to)))
    {
        let (sender, receiver) = channel();
        links[from].to.push(sender);
        links[to].from.push(Mutex::new(receiver));
    }
    std::thread::scope(|scope| {
        let run = |(link, device): (Channels, &Device)| {
            let (device, work) = (device.clone(), &work);
            scope.spawn(move || work(&Context::__linked(Ok(device), Box::new(link))?))
        };
        let ranks = Vec::from_iter(links.into_iter().zip(devices).map(run));
        ranks.into_iter().try_for_each(|rank| rank.join().map_err(|_| "a rank panicked")?)
    })
}

fn messages_are_clean_under_the_checker() -> Result {
    let checkers = [0, 1, 2].map(Device::check);
    on_ranks(&checkers, |context| super::assert_all_agree(context, false))?;
    for checker in checkers {
        assert_eq!(checker.report()?.findings, []);
    }
    Ok(())
}

fn seven_ranks_agree_with_one_device() -> Result {
    on_ranks(&vec![super::cpu()?; 7], |context| super::assert_all_agree(context, true))
}

suite! {
    Once: messages_are_clean_under_the_checker, seven_ranks_agree_with_one_device;
}
