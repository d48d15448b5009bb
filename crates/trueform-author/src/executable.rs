//! What the header of a program says about its platform.

/// Whether `program` may run on `platform`, such as `linux_amd64`. A file that is not an ELF, a
/// 64-bit Mach-O or a PE program, such as a script or a universal binary, may run on any.
pub(crate) fn may_run_on(program: &[u8], platform: &str) -> bool {
    let Some((systems, architecture)) = built_for(program) else { return true };
    systems.iter().any(|system| platform == format!("{system}_{architecture}"))
}

/// The systems that use the format of `program`, and its architecture.
fn built_for(program: &[u8]) -> Option<(&'static [&'static str], &'static str)> {
    let u16_at = |at: usize| Some(u16::from_le_bytes(*program.get(at..)?.first_chunk()?));
    if program.starts_with(b"\x7fELF") {
        let machines = [(0x03, "386"), (0x28, "arm"), (0x3e, "amd64"), (0xb7, "arm64")];
        return Some((&["freebsd", "linux", "openbsd", "solaris"], named(u16_at(18)?, &machines)));
    }
    if program.starts_with(&0xfeed_facf_u32.to_le_bytes()) {
        return Some((&["darwin"], named(u16_at(4)?, &[(0x07, "amd64"), (0x0c, "arm64")])));
    }
    if program.starts_with(b"MZ") {
        let machines = [(0x14c, "386"), (0x1c4, "arm"), (0x8664, "amd64"), (0xaa64, "arm64")];
        let header = usize::from(u16_at(0x3c)?);
        return Some((&["windows"], named(u16_at(header + b"PE\0\0".len())?, &machines)));
    }
    None
}

fn named(machine: u16, names: &[(u16, &'static str)]) -> &'static str {
    names.iter().find(|(code, _)| *code == machine).map_or("unknown", |(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::may_run_on;

    fn header(parts: &[(usize, &[u8])]) -> Vec<u8> {
        let mut header = vec![0; 256];
        for (at, bytes) in parts {
            header[*at..][..bytes.len()].copy_from_slice(bytes);
        }
        header
    }

    #[test]
    fn a_program_runs_only_on_its_own_platform() {
        let programs = [
            ("linux_amd64", header(&[(0, b"\x7fELF"), (18, b"\x3e")])),
            ("linux_arm64", header(&[(0, b"\x7fELF"), (18, b"\xb7")])),
            ("darwin_arm64", header(&[(0, b"\xcf\xfa\xed\xfe\x0c\0\0\x01")])),
            ("windows_amd64", header(&[(0, b"MZ"), (0x3c, b"\x80"), (0x80, b"PE\0\0\x64\x86")])),
        ];
        for (own, program) in &programs {
            for (platform, _) in &programs {
                assert_eq!(may_run_on(program, platform), own == platform, "{own} on {platform}");
            }
            assert!(may_run_on(b"#!/bin/sh", own));
        }
    }
}
