//! NVIDIA's GPUs, through the NVML library that comes with the driver.

use std::ffi::OsStr;

use nvml_wrapper::enum_wrappers::device::TemperatureSensor;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use super::sample::{Sample, mib, percent};
use crate::{Error, Result};

pub(super) struct Gpus {
    nvml: Nvml,
    /// In the order in which CUDA numbers them for this process.
    visible: Vec<Gpu>,
}

struct Gpu {
    address: Address,
    /// The model and the UUID.
    description: String,
}

/// How to ask NVML for a device.
#[derive(Clone, Debug, PartialEq)]
enum Address {
    Index(u32),
    /// A slice of a card in multi-instance mode, by its UUID.
    Slice(String),
}

impl Gpus {
    /// Takes the value of `CUDA_VISIBLE_DEVICES`. Gives `None` if there is no driver, and a warning
    /// if there is one that does not work.
    pub(super) fn find(visible_list: Option<&OsStr>) -> Result<Option<Self>> {
        let broken = |error| {
            Error::warning(format_args!(
                "cannot use NVIDIA's driver, so GPUs are not logged: {error}"
            ))
        };
        let nvml = match Nvml::init() {
            Ok(nvml) => nvml,
            Err(
                NvmlError::LibloadingError(_)
                | NvmlError::LibraryNotFound
                | NvmlError::DriverNotLoaded,
            ) => return Ok(None),
            Err(error) => return Err(broken(error)),
        };
        // NVML also counts the cards that the process may not open. CUDA does not number those.
        let cards = (0..nvml.device_count().map_err(broken)?).filter_map(|index| {
            Some((index, nvml.device_by_index(index).ok()?.uuid().unwrap_or_default()))
        });
        let cards: Vec<_> = cards.collect();
        let addresses = match visible_list {
            Some(list) => visible(&list.to_string_lossy(), &cards),
            None => cards.iter().map(|&(index, _)| Address::Index(index)).collect(),
        };
        let visible = addresses.into_iter().map_while(|address| {
            let device = address.open(&nvml)?;
            let words: Vec<_> = [device.name(), device.uuid()].into_iter().flatten().collect();
            Some(Gpu { address, description: words.join(", ") })
        });
        let visible: Vec<_> = visible.collect();
        Ok((!visible.is_empty()).then_some(Self { nvml, visible }))
    }

    /// Any figure that a card does not give is left out.
    pub(super) fn read(&self, sample: &mut Sample) {
        for (number, gpu) in self.visible.iter().enumerate() {
            let Some(device) = gpu.address.open(&self.nvml) else { continue };
            let mut add = |name: &str, value: Option<f64>| {
                sample.add(&format!("gpu{number}/{name}"), &gpu.description, value);
            };
            let memory = device.memory_info().ok();
            add("utilization_percent", device.utilization_rates().ok().map(|it| it.gpu.into()));
            add("memory_mib", memory.as_ref().map(|it| mib(it.used)));
            add("memory_percent", memory.map(|it| percent(it.used, it.total)));
            add(
                "power_watts",
                device.power_usage().ok().map(|milliwatts| f64::from(milliwatts) / 1e3),
            );
            add(
                "temperature_celsius",
                device.temperature(TemperatureSensor::Gpu).ok().map(f64::from),
            );
        }
    }
}

impl Address {
    fn open<'a>(&self, nvml: &'a Nvml) -> Option<Device<'a>> {
        match self {
            Self::Index(index) => nvml.device_by_index(*index).ok(),
            Self::Slice(uuid) => nvml.device_by_uuid(uuid.as_str()).ok(),
        }
    }
}

/// Applies `CUDA_VISIBLE_DEVICES` to the index and UUID of each card, as CUDA does.
///
/// An entry is a position or the start of a UUID. The list ends at the first entry that names no
/// card, and a card that is named twice makes the whole list invalid.
fn visible(list: &str, cards: &[(u32, String)]) -> Vec<Address> {
    let by_uuid = |start: &str| {
        let mut matches = cards.iter().filter(|(_, uuid)| uuid.starts_with(start));
        matches.next().filter(|_| matches.next().is_none())
    };
    let address = |entry: &str| {
        let card = match entry.strip_prefix("MIG-") {
            // The older form, `MIG-GPU-<UUID>/<instance>/<instance>`, is shown as its whole card.
            Some(card) if card.starts_with("GPU-") => by_uuid(card.split('/').next()?),
            Some(_) => return Some(Address::Slice(entry.to_owned())),
            None if entry.starts_with("GPU-") => by_uuid(entry),
            None => cards.get(entry.parse::<usize>().ok()?),
        };
        card.map(|&(index, _)| Address::Index(index))
    };
    let mut addresses = Vec::new();
    for address in list.split(',').map(str::trim).map_while(address) {
        if addresses.contains(&address) {
            return Vec::new();
        }
        addresses.push(address);
    }
    addresses
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_of_visible_devices_is_read_as_cuda_reads_it() {
        // The process may not open card 1.
        let cards =
            [(0, "GPU-aa11"), (2, "GPU-aa22"), (3, "GPU-bb33")].map(|(n, id)| (n, id.into()));
        let cases: [(&str, &[u32]); 12] = [
            ("", &[]),
            ("-1", &[]),
            ("NoDevFiles", &[]),
            ("2,0", &[3, 0]),
            (" 0, 1 ,", &[0, 2]),
            ("0,2,-1,1", &[0, 3]),
            ("0,3,1", &[0]),
            ("1,1", &[]),
            ("GPU-b,GPU-aa22", &[3, 2]),
            ("GPU-aa", &[]),
            ("GPU-cc,0", &[]),
            ("MIG-GPU-bb33/1/0", &[3]),
        ];
        for (list, indices) in cases {
            let expected: Vec<_> = indices.iter().copied().map(Address::Index).collect();
            assert_eq!(visible(list, &cards), expected, "{list:?}");
        }
        assert_eq!(visible("MIG-cc44", &cards), [Address::Slice("MIG-cc44".into())]);
    }
}
