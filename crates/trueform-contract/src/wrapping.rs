//! The layout of a provider that wraps another, on which the SDK and the packager agree.

/// The folder, beside a wrapping provider's binary, that holds the other's unpacked release.
pub const FOLDER: &str = "wrapped";

/// Text that is in the binary of a provider only if it wraps another. The packager cannot run
/// another platform's binary to ask it.
pub const MARK: &str = "trueform: this provider needs the folder `wrapped` beside it";

/// Whether a file of this name is a provider's binary, and not its licence or the like.
pub fn is_binary(file_name: &str) -> bool {
    file_name.starts_with("terraform-provider-")
}
