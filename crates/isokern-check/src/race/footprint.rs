//! Which bytes of an allocation a whole operation used, to find races between queues.

use std::ops::Range;

use isokern_findings::{Code, Finding, Place, Site};
use isokern_ir::{Geometry, Item};
use rustc_hash::FxHashMap;

use super::{Kind, Packing, Shadow, explain};
use crate::describe;
use crate::launch::Launch;
use crate::order::Distance;

/// Between launches, an atomic with a narrower scope than the device's is as a plain access.
const KINDS: [Kind; 4] = [
    Kind::READ,
    Kind::WRITE,
    Kind::new(false, Distance::Device),
    Kind::new(true, Distance::Device),
];

/// What one launch, copy or fill did to one allocation.
#[derive(Default, PartialEq)]
pub struct Footprint {
    /// For each of [`KINDS`], in order and apart.
    runs: [Vec<Run>; 4],
    /// For a launch, their labels lack the item.
    sites: Vec<Site>,
    geometry: Option<Geometry>,
    synchronises: bool,
}

#[derive(PartialEq)]
struct Run {
    addresses: Range<u64>,
    site: usize,
    /// The first one's number in the launch.
    item: u64,
    /// The next item takes over after this many bytes, unless that is 0.
    bytes_each: u64,
}

impl Footprint {
    /// That of a copy or a fill. The ranges are in order and apart.
    pub fn of_transfer(site: Site, writes: bool, ranges: impl Iterator<Item = Range<u64>>) -> Self {
        let mut footprint = Self { sites: vec![site], ..Self::default() };
        let run = |addresses| Run { addresses, site: 0, item: 0, bytes_each: 0 };
        footprint.runs[usize::from(writes)] = ranges.map(run).collect();
        footprint
    }

    /// `start` is the address of the shadow's first byte.
    pub(crate) fn of_launch(
        launch: &Launch<'_>,
        packing: Packing,
        shadow: &Shadow,
        start: u64,
    ) -> Self {
        let habits = launch.program.habits;
        let (geometry, synchronises) = (Some(*launch.geometry), habits.acquires || habits.releases);
        let mut footprint = Self { geometry, synchronises, ..Self::default() };
        let mut sites = FxHashMap::default();
        shadow.for_each(|offset, bytes, stamp| {
            let (kind, item) = (stamp.kind(), packing.moment(stamp).item);
            let step = launch.program.step_of(packing, stamp);
            let site = *sites.entry((step, kind.writes())).or_insert_with(|| {
                let deed = explain::deed(
                    kind,
                    launch.program.steps[step].bytes(),
                    launch.program.habits.cxx,
                );
                footprint.sites.push(launch.site_of_any_item(step, deed));
                footprint.sites.len() - 1
            });
            let list =
                usize::from(kind.writes()) + 2 * usize::from(kind.scope() == Distance::Device);
            let item = item.group * launch.width as u64 + u64::from(item.local);
            extend(&mut footprint.runs[list], start + offset..start + offset + bytes, site, item);
        });
        footprint
    }

    pub fn is_empty(&self) -> bool {
        self.runs.iter().all(Vec::is_empty)
    }

    /// Whether the launches may have ordered themselves, by atomics that both use.
    pub fn may_synchronise_with(&self, other: &Self) -> bool {
        let pairs = [(2, 3), (3, 2), (3, 3)].into_iter();
        self.synchronises
            && other.synchronises
            && pairs.flat_map(|(a, b)| overlaps(&self.runs[a], &other.runs[b])).next().is_some()
    }

    /// The races with an operation that nothing orders with this one, one for each pair of sites.
    /// The allocation has this name, and starts at this address.
    pub fn races_with(&self, other: &Self, name: &str, start: u64) -> Vec<Finding> {
        let (mut found, mut places) = (Vec::<Finding>::new(), FxHashMap::default());
        let pairs = (0..KINDS.len()).flat_map(|ours| (0..KINDS.len()).map(move |it| (ours, it)));
        for (a, b) in pairs.filter(|&(a, b)| KINDS[a].conflicts(KINDS[b], Distance::Device)) {
            for (ours, theirs) in overlaps(&self.runs[a], &other.runs[b]) {
                let place = *places.entry((ours.site, theirs.site)).or_insert(found.len());
                if let Some(finding) = found.get_mut(place) {
                    finding.count += 1;
                    continue;
                }
                let address = ours.addresses.start.max(theirs.addresses.start);
                let sites = vec![self.site(ours, address), other.site(theirs, address)];
                found.push(between_queues(sites, Place::new(name, (address - start) as i64)));
            }
        }
        found
    }

    fn site(&self, run: &Run, address: u64) -> Site {
        let site = self.sites[run.site].clone();
        let Some(geometry) = &self.geometry else { return site };
        let width: u64 = geometry.group_size.iter().map(|&size| u64::from(size)).product();
        let number =
            run.item + (address - run.addresses.start).checked_div(run.bytes_each).unwrap_or(0);
        describe::with_item(
            site,
            geometry,
            Item { group: number / width, local: (number % width) as u32 },
        )
    }
}

fn extend(runs: &mut Vec<Run>, addresses: Range<u64>, site: usize, item: u64) {
    if let Some(last) = runs.last_mut() {
        let so_far = last.addresses.end - last.addresses.start;
        let bytes_each =
            if last.bytes_each == 0 && item != last.item { so_far } else { last.bytes_each };
        if last.addresses.end > addresses.start {
            return;
        }
        if (last.addresses.end, last.site) == (addresses.start, site)
            && item == last.item + so_far.checked_div(bytes_each).unwrap_or(0)
        {
            (last.addresses.end, last.bytes_each) = (addresses.end, bytes_each);
            return;
        }
    }
    runs.push(Run { addresses, site, item, bytes_each: 0 });
}

fn overlaps<'a>(
    mut ours: &'a [Run],
    mut theirs: &'a [Run],
) -> impl Iterator<Item = (&'a Run, &'a Run)> {
    let pairs = std::iter::from_fn(move || {
        let (a, b) = (ours.first()?, theirs.first()?);
        match a.addresses.end <= b.addresses.end {
            true => ours = &ours[1..],
            false => theirs = &theirs[1..],
        }
        Some((a, b))
    });
    pairs
        .filter(|(a, b)| a.addresses.start < b.addresses.end && b.addresses.start < a.addresses.end)
}

fn between_queues(sites: Vec<Site>, place: Place) -> Finding {
    let message = format!(
        "two queues use the same bytes of {}, with nothing to order them",
        place.allocation
    );
    let mut finding = Finding::new(Code::DataRace, message, sites);
    finding.place = Some(place);
    finding.notes.push(
        "no event and no wait lies between the two, and a pointer that a kernel loads from memory \
         does not order its launch as an argument does"
            .into(),
    );
    finding.help = Some("use `Queue::wait_for`, or pass the allocation as an argument too".into());
    finding
}
