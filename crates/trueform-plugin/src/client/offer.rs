//! What a provider offers, and keeping that on disk: a large provider takes seconds to say it.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs};

use bytes::Bytes;
use prost::Message;
use trueform_contract::ProviderSchema;
use trueform_os::atomic;
use trueform_os::file::Access;
use trueform_value::Diagnostics;

use crate::wire::values::{decode_diagnostics, malformed};
use crate::wire::{messages as pb, schema_in};

const SETTING: &str = "TRUEFORM_SCHEMA_CACHE";
/// A smaller schema is quick to ask for, and is more likely to be made up at run time.
const MIN_SCHEMA_SIZE: usize = 1 << 20;
/// Some providers change their schemas for variables with such names.
const SWITCHES: [&str; 3] = ["BETA", "EXPERIMENT", "TF_X_"];

/// What every process of one binary offers.
pub(super) struct Offer {
    pub(super) schema: Arc<ProviderSchema>,
    pub(super) warnings: Diagnostics,
    pub(super) has_extensions: bool,
    /// It sees for itself when the engine behind its wrapper ends.
    pub(super) watches_engine: bool,
    /// Without this, each process must be asked for its schema before anything else.
    pub(super) schema_optional: bool,
}

/// A provider's answers about itself, as it sent them.
#[derive(Clone, Message)]
pub(super) struct Answers {
    #[prost(uint32, tag = 1)]
    pub(super) protocol: u32,
    #[prost(bytes = "bytes", tag = 2)]
    pub(super) schema: Bytes,
    #[prost(bytes = "bytes", optional, tag = 3)]
    pub(super) identities: Option<Bytes>,
    #[prost(bytes = "bytes", optional, tag = 4)]
    pub(super) extensions: Option<Bytes>,
}

impl Answers {
    pub(super) fn decode_offer(self) -> Result<Offer, Diagnostics> {
        let has_extensions = self.extensions.is_some();
        let protocol = self.protocol.to_string().parse().map_err(malformed)?;
        let mut reply = pb::SchemaReply::decode(self.schema).map_err(malformed)?;
        let identities = pb::IdentitySchemasReply::decode(self.identities.unwrap_or_default());
        let extensions = pb::Description::decode(self.extensions.unwrap_or_default());
        let identities = identities.map_err(malformed)?;
        let extensions = extensions.map_err(malformed)?;

        let mut warnings = decode_diagnostics(std::mem::take(&mut reply.diagnostics));
        warnings.extend(decode_diagnostics(identities.diagnostics));
        if warnings.has_errors() {
            return Err(warnings);
        }
        let schema_optional = reply.capabilities.as_ref().is_some_and(|can| can.schema_optional);
        let schema = schema_in::provider(reply, identities.schemas, &extensions, protocol)?;
        let schema = Arc::new(schema);
        let watches_engine = extensions.watches_engine;
        Ok(Offer { schema, warnings, has_extensions, watches_engine, schema_optional })
    }
}

/// A file that holds a line with the package's checksum, a CRC-32 of the [`SWITCHES`] that are set
/// and of the rest, and then [`Answers`]. One that does not match is passed over.
pub(super) struct Cache {
    file: PathBuf,
    /// The CRC-32 of the switches, to be continued.
    switches_crc: crc32fast::Hasher,
    checksum: String,
    min_schema_size: usize,
}

impl Cache {
    /// Nothing, if the environment turns the cache off.
    pub(super) fn new(file: PathBuf, checksum: &str) -> Option<Self> {
        let min_schema_size = match env::var(SETTING).as_deref() {
            Ok("off") => return None,
            Ok("all") => 0,
            _ => MIN_SCHEMA_SIZE,
        };
        let mut switches: Vec<_> = env::vars_os().collect();
        switches.retain(|(name, _)| {
            SWITCHES.iter().any(|switch| name.to_string_lossy().contains(switch))
        });
        switches.sort();
        let mut switches_crc = crc32fast::Hasher::new();
        switches_crc.update(format!("{switches:?}").as_bytes());
        Some(Self { file, switches_crc, checksum: format!("{checksum}\n"), min_schema_size })
    }

    pub(super) fn read(&self) -> Option<Offer> {
        let file = Bytes::from(fs::read(&self.file).ok()?);
        let (crc, answers) = file.strip_prefix(self.checksum.as_bytes())?.split_first_chunk()?;
        if self.crc(answers) != *crc {
            return None;
        }
        Answers::decode(file.slice_ref(answers)).ok()?.decode_offer().ok()
    }

    pub(super) fn write(&self, answers: &Answers) -> io::Result<()> {
        if answers.schema.len() < self.min_schema_size {
            return Ok(());
        }
        let answers = answers.encode_to_vec();
        let contents = [self.checksum.as_bytes(), &self.crc(&answers), &answers].concat();
        atomic::write(&self.file, &contents, Access::Private)
    }

    fn crc(&self, answers: &[u8]) -> [u8; 4] {
        let mut crc = self.switches_crc.clone();
        crc.update(answers);
        crc.finalize().to_be_bytes()
    }
}
