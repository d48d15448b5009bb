//! Modules that are kept in S3 or in Cloud Storage, as an archive or as a folder of objects.

mod client;
mod source;

use std::fs;
use std::path::Path;

use trueform_value::{Code, Diagnostic};

use self::client::{BucketClient, Outcome};
pub(super) use self::source::{BucketSource, spelt_out};
use crate::Network;
use crate::paths::names;

impl BucketSource {
    /// Saves the object as the file `to`.
    pub(super) fn save_object(&self, network: &Network<'_>, to: &Path) -> Result<(), Diagnostic> {
        self.with_client(network, |client| {
            Ok(fs::write(to, client.object(&self.name, self.version.as_deref())?)?)
        })
    }

    /// Saves the objects under it in the new folder `to`.
    pub(super) fn save_folder(&self, network: &Network<'_>, to: &Path) -> Result<(), Diagnostic> {
        let prefix = format!("{}/", self.name.trim_end_matches('/'));
        let prefix = prefix.trim_start_matches('/');
        self.with_client(network, |client| {
            if self.version.is_some() {
                return Err("only an archive can have a version".into());
            }
            let mut objects = client.list(prefix)?;
            // Consoles make an empty object to stand for a folder.
            objects.retain(|name| !name.ends_with('/'));
            if objects.is_empty() {
                return Err("no objects are under it. If it is an archive, add ?archive=zip or \
                            the like"
                    .into());
            }
            for name in objects {
                let within =
                    name.strip_prefix(prefix).and_then(|it| names(Path::new(it).components()));
                let path = to.join(within.ok_or(format!("{name:?} leads out of the folder"))?);
                fs::create_dir_all(path.parent().unwrap_or(to))?;
                fs::write(path, client.object(&name, None)?)?;
            }
            Ok(())
        })
    }

    fn with_client(
        &self,
        network: &Network<'_>,
        work: impl FnOnce(&BucketClient<'_>) -> Outcome<()>,
    ) -> Result<(), Diagnostic> {
        BucketClient::new(network, self).and_then(|client| work(&client)).map_err(|cause| {
            Diagnostic::error(Code::Download, "Download failed", format!("{self}: {cause}."))
        })
    }
}
