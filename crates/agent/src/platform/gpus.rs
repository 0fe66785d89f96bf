//! The PCI devices that programs can compute on.

use std::path::Path;

use super::{entries_of, text_of};

const NVIDIA: &str = "0x10de";
const AMD: &str = "0x1002";
const INTEL: &str = "0x8086";
/// Rage XL and ES1000, which drive the consoles of older servers.
const AMD_CONSOLES: [&str; 2] = ["0x4752", "0x515e"];
/// Where Intel's processors have their built-in graphics.
const BUILT_IN_SLOT: &str = "0000:00:02.0";
/// Microsoft's and Virtio's, whose adapters exist only in virtual machines.
const EMULATORS: [&str; 2] = ["0x1414", "0x1af4"];

/// One for each GPU, sorted.
pub(super) fn vendors(root: &Path) -> Vec<String> {
    let devices = entries_of(root.join("sys/bus/pci/devices"));
    let mut vendors = Vec::from_iter(devices.filter_map(|device| vendor_if_gpu(&device)));
    vendors.sort();
    vendors
}

fn vendor_if_gpu(device: &Path) -> Option<String> {
    let class = text_of(device.join("class"));
    // A virtual function is a share of a device that is counted itself.
    if !class.starts_with("0x03") && !class.starts_with("0x12") || device.join("physfn").exists() {
        return None;
    }
    let vendor = text_of(device.join("vendor"));
    let is_display = class.starts_with("0x03");
    let (name, is_gpu) = match vendor.as_str() {
        NVIDIA => ("nvidia", true),
        AMD => (
            "amd",
            !AMD_CONSOLES.contains(&&*text_of(device.join("device"))),
        ),
        INTEL => ("intel", is_display && !device.ends_with(BUILT_IN_SLOT)),
        // Another maker's VGA adapter is a console's, but a 3D controller has no screen.
        other => (
            other,
            class.starts_with("0x0302") && !EMULATORS.contains(&other),
        ),
    };
    is_gpu.then(|| name.to_owned())
}

#[cfg(test)]
mod tests {
    use super::super::tree;
    use super::*;

    #[test]
    fn consoles_and_shares_are_no_gpus() {
        let devices = [
            ("0000:3b:00.0", "0x030200", NVIDIA, "0x20b0"),
            ("0000:3b:00.1", "0x040300", NVIDIA, "0x1aef"),
            ("0000:3b:00.4", "0x030200", NVIDIA, "0x20b0"),
            ("0000:5e:00.0", "0x030000", NVIDIA, "0x2204"),
            ("0000:c1:00.0", "0x120000", AMD, "0x74a1"),
            ("0000:d1:00.0", "0x030200", "0x1ed5", "0x0301"),
            ("0000:01:03.0", "0x030000", AMD, "0x515e"),
            ("0000:00:02.0", "0x030000", INTEL, "0x3e96"),
            ("0000:02:00.0", "0x030000", "0x1a03", "0x2000"),
            ("0000:00:01.0", "0x030000", "0x1234", "0x1111"),
        ];
        let path = |slot, name| format!("sys/bus/pci/devices/{slot}/{name}");
        let mut files = vec![(path("0000:3b:00.4", "physfn"), "")];
        for (slot, class, vendor, device) in devices {
            let fields = [("class", class), ("vendor", vendor), ("device", device)];
            files.extend(fields.map(|(name, text)| (path(slot, name), text)));
        }
        let root = tree(&Vec::from_iter(
            files.iter().map(|it| (it.0.as_str(), it.1)),
        ));
        assert_eq!(vendors(root.path()), ["0x1ed5", "amd", "nvidia", "nvidia"]);
    }
}
