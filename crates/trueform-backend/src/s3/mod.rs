//! The `s3` backend: an object for each workspace, locked by a second object, DynamoDB, or both.

mod aws;
mod bucket;
mod digest;
mod lock;
mod options;
mod store;
mod table;

use std::collections::BTreeSet;
use std::sync::Arc;

use trueform_state::{StateStore, StoreError};
use trueform_value::Diagnostic;

use aws::Aws;
use bucket::Bucket;
use digest::DigestItem;
use store::S3Store;
use table::Table;

use crate::backend::{Backend, DEFAULT_WORKSPACE, LocalFiles};
use crate::kind::{Kind, Shape};
use crate::reader::Reader;
use crate::remote;

#[rustfmt::skip]
pub(crate) const KIND: Kind = Kind {
    name: "s3",
    settings: &[
        (Shape::Text, &[
            "bucket", "key", "region", "workspace_key_prefix", "dynamodb_table", "acl", "kms_key_id",
            "sse_customer_key", "access_key", "secret_key", "token", "profile", "retry_mode",
            "shared_credentials_file", "custom_ca_bundle", "http_proxy", "https_proxy", "no_proxy",
            "endpoint", "dynamodb_endpoint", "iam_endpoint", "sts_endpoint", "sts_region",
            "endpoints.dynamodb", "endpoints.iam", "endpoints.s3", "endpoints.sso", "endpoints.sts",
            "ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode",
            "assume_role.role_arn", "assume_role.duration", "assume_role.external_id",
            "assume_role.policy", "assume_role.session_name", "assume_role.source_identity",
            "assume_role_with_web_identity.role_arn", "assume_role_with_web_identity.duration",
            "assume_role_with_web_identity.policy", "assume_role_with_web_identity.session_name",
            "assume_role_with_web_identity.web_identity_token",
            "assume_role_with_web_identity.web_identity_token_file",
        ]),
        (Shape::Flag, &[
            "use_lockfile", "encrypt", "use_path_style", "force_path_style", "insecure",
            "skip_credentials_validation", "skip_metadata_api_check", "skip_region_validation",
            "skip_requesting_account_id", "skip_s3_checksum", "use_dualstack_endpoint",
            "use_fips_endpoint",
        ]),
        (Shape::Set, &[
            "allowed_account_ids", "forbidden_account_ids", "shared_config_files",
            "shared_credentials_files", "assume_role.policy_arns", "assume_role.transitive_tag_keys",
            "assume_role_with_web_identity.policy_arns",
        ]),
        (Shape::Number, &["max_retries"]),
        (Shape::Map, &["assume_role.tags"]),
    ],
    only_in_opentofu: &[],
    unsupported: &[],
    open: |settings| Ok(Arc::new(S3::new(settings)?)),
};

struct S3 {
    bucket: Bucket,
    table: Option<Table>,
    key: String,
    /// Empty, or ending in a slash.
    workspace_prefix: String,
    uses_lock_file: bool,
}

impl S3 {
    fn new(settings: &Reader<'_>) -> Result<Self, Diagnostic> {
        let name = settings.required("bucket", &[])?;
        let key = settings.required("key", &[])?;
        let prefix = settings.get("workspace_key_prefix").as_str().unwrap_or("env:");
        if key.split('/').any(str::is_empty) || prefix.starts_with('/') || prefix.ends_with('/') {
            let cause = "key and workspace_key_prefix must not start or end with /, or hold //";
            return Err(settings.invalid(cause));
        }
        let aws = Aws::new(settings)?;
        Ok(Self {
            bucket: Bucket::new(&aws, settings, name)?,
            table: settings.text("dynamodb_table", &[]).map(|name| Table::new(&aws, name)),
            key,
            workspace_prefix: if prefix.is_empty() { String::new() } else { format!("{prefix}/") },
            uses_lock_file: settings.is_on("use_lockfile"),
        })
    }

    fn key(&self, workspace: &str) -> String {
        match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            _ => format!("{}{workspace}/{}", self.workspace_prefix, self.key),
        }
    }

    /// Where the digest of the state at `key` is, if there is a table.
    fn digest_item(&self, key: &str) -> Option<DigestItem> {
        Some(DigestItem::new(self.table.clone()?, &self.bucket.path(key)))
    }
}

impl Backend for S3 {
    fn store(
        &self,
        workspace: &str,
        files: &LocalFiles,
    ) -> Result<Arc<dyn StateStore>, StoreError> {
        let key = self.key(workspace);
        let cleaned = remote::cleaned(&key);
        let cleaned = cleaned.trim_end_matches('/');
        if workspace != DEFAULT_WORKSPACE && key != cleaned {
            return Err(StoreError::Other(format!(
                "the workspace {workspace:?} could be at {key:?}, as written, or at {cleaned:?}, \
                 where Terraform keeps it. Take ./ and ../ out of key and workspace_key_prefix, \
                 move each state to its new key, and run `init -reconfigure`"
            )));
        }
        let placement = remote::placement(&self.bucket.identity(&key), files);
        Ok(Arc::new(S3Store::new(self, key, placement)))
    }

    fn named_workspaces(&self) -> Result<Vec<String>, StoreError> {
        // Both spellings are looked for, so that a migration stops at what `store` refuses.
        let cleaned_key = remote::cleaned(&self.key);
        let keys = [&self.key, cleaned_key.trim_end_matches('/')];
        let mut names = BTreeSet::new();
        for prefix in
            BTreeSet::from([&self.workspace_prefix, &remote::cleaned(&self.workspace_prefix)])
        {
            let listed = self.bucket.list(prefix)?;
            let parts = listed.iter().filter_map(|it| it.strip_prefix(prefix)?.split_once('/'));
            names.extend(parts.filter(|(_, key)| keys.contains(key)).map(|(name, _)| name.into()));
        }
        Ok(names.into_iter().collect())
    }

    fn delete_workspace(&self, workspace: &str) -> Result<(), StoreError> {
        let key = self.key(workspace);
        if let Some(item) = self.digest_item(&key) {
            item.delete()?;
        }
        self.bucket.delete(&key)
    }
}
