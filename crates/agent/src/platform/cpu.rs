//! The processor, as `/proc/cpuinfo` describes it on x86 and on ARM.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use howdah_model::Cpu;

/// By x86's `vendor_id`, or ARM's `CPU implementer`.
const VENDORS: [(&str, &str); 13] = [
    ("GenuineIntel", "Intel"),
    ("AuthenticAMD", "AMD"),
    ("HygonGenuine", "Hygon"),
    ("0x41", "ARM"),
    ("0x43", "Cavium"),
    ("0x46", "Fujitsu"),
    ("0x48", "HiSilicon"),
    ("0x4e", "NVIDIA"),
    ("0x50", "APM"),
    ("0x51", "Qualcomm"),
    ("0x61", "Apple"),
    ("0x70", "Phytium"),
    ("0xc0", "Ampere"),
];
/// By `CPU implementer` and `CPU part`.
const ARM_MODELS: [((&str, &str), &str); 11] = [
    (("0x41", "0xd03"), "Cortex-A53"),
    (("0x41", "0xd07"), "Cortex-A57"),
    (("0x41", "0xd08"), "Cortex-A72"),
    (("0x41", "0xd0b"), "Cortex-A76"),
    (("0x41", "0xd0c"), "Neoverse-N1"),
    (("0x41", "0xd40"), "Neoverse-V1"),
    (("0x41", "0xd49"), "Neoverse-N2"),
    (("0x41", "0xd4f"), "Neoverse-V2"),
    (("0x46", "0x001"), "A64FX"),
    (("0x48", "0xd01"), "Kunpeng-920"),
    (("0xc0", "0xac3"), "Ampere-1"),
];

pub(super) fn read(root: &Path) -> Cpu {
    // The first processor stands for all, since the kernel is slow to describe hundreds.
    let file = File::open(root.join("proc/cpuinfo")).map(BufReader::new);
    let lines = file
        .into_iter()
        .flat_map(|it| it.lines().map_while(Result::ok));
    let lines = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let field = |name: &str| {
        let mut fields = lines.iter().filter_map(|line| line.split_once(':'));
        Some(fields.find(|(key, _)| key.trim() == name)?.1.trim())
    };
    let vendor = field("vendor_id").or(field("CPU implementer"));
    let vendor = vendor.unwrap_or_default();
    let part = field("CPU part");
    let model = part.and_then(|part| name_in(&ARM_MODELS, (vendor, part)));
    let model = model.or(field("model name")).or(part);
    let features = field("flags").or(field("Features"));
    Cpu {
        arch: rustix::system::uname()
            .machine()
            .to_string_lossy()
            .into_owned(),
        vendor: name_in(&VENDORS, vendor).unwrap_or(vendor).to_owned(),
        model: model.unwrap_or_default().to_owned(),
        features: features.unwrap_or_default().to_owned(),
    }
}

fn name_in<Id: PartialEq>(names: &[(Id, &'static str)], id: Id) -> Option<&'static str> {
    names.iter().find(|it| it.0 == id).map(|it| it.1)
}

#[cfg(test)]
mod tests {
    use super::super::tree;
    use super::*;

    #[test]
    fn x86_and_arm_are_named_alike() {
        for (cpuinfo, expected) in [
            (
                "processor\t: 0\nvendor_id\t: GenuineIntel\nmodel\t\t: 85\n\
                 model name\t: Intel(R) Xeon(R) Gold 6230\nvmx flags\t: ept\nflags\t\t: fpu sse4_2\n\
                 power management:\n\nprocessor\t: 1\nCPU part\t: 0xd0c",
                ["Intel", "Intel(R) Xeon(R) Gold 6230", "fpu sse4_2"],
            ),
            (
                "processor\t: 0\nFeatures\t: fp asimd aes\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c",
                ["ARM", "Neoverse-N1", "fp asimd aes"],
            ),
            (
                "Features\t: fp\nCPU implementer\t: 0x99\nCPU part\t: 0xd0c",
                ["0x99", "0xd0c", "fp"],
            ),
        ] {
            let cpu = read(tree(&[("proc/cpuinfo", cpuinfo)]).path());
            assert_eq!([cpu.vendor, cpu.model, cpu.features], expected);
        }
    }
}
