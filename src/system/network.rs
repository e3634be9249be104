//! The machine's network traffic.

use std::path::Path;
use std::time::Duration;

use sysinfo::{NetworkData, Networks};

use super::sample::{Sample, mib_per_second};

pub(super) struct Network(Networks);

impl Network {
    pub(super) fn new() -> Self {
        Self(Networks::new_with_refreshed_list())
    }

    pub(super) fn read_rates(&mut self, period: Duration, sample: &mut Sample) {
        self.0.refresh(true);
        sample.add(
            "machine/network_in_mib_per_second",
            "What the machine or container receives.",
            mib_per_second(self.total(NetworkData::received), period),
        );
        sample.add(
            "machine/network_out_mib_per_second",
            "What the machine or container sends.",
            mib_per_second(self.total(NetworkData::transmitted), period),
        );
    }

    /// Bridges, bonds and tunnels count the same bytes again, so only real cards are added up. A
    /// container may see no real card, and then its busiest interface has the right number.
    fn total(&self, bytes: fn(&NetworkData) -> u64) -> u64 {
        let (mut real_cards, mut busiest) = (0, 0);
        for (name, interface) in &self.0 {
            if interface.ip_networks().iter().any(|network| network.addr.is_loopback()) {
                continue;
            }
            busiest = busiest.max(bytes(interface));
            if Path::new("/sys/class/net").join(name).join("device").exists() {
                real_cards += bytes(interface);
            }
        }
        real_cards.max(busiest)
    }
}
