//! The backend that the last `init` set up.
//!
//! The file is the one that Terraform keeps, so either tool's `init` serves both.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value as Json, json};
use trueform_backend::{Declaration, Settings};
use trueform_value::{Diagnostic, file_error};

use crate::folder::{Folder, read_data_file, write_data_file};

pub(super) struct Record {
    pub(super) settings: Settings,
    /// Of the `backend` block alone, while the settings include those from the command line.
    hash: Option<u64>,
}

impl Record {
    pub(super) fn path(folder: &Folder) -> PathBuf {
        folder.data_dir().join("terraform.tfstate")
    }

    pub(super) fn read(folder: &Folder) -> Result<Option<Self>, Diagnostic> {
        let path = Self::path(folder);
        let Some(text) = read_data_file(&path)? else { return Ok(None) };
        let file: Json = serde_json::from_str(&text).map_err(|cause| file_error(&path, cause))?;
        if !file["state_store"].is_null() {
            return Err(file_error(&path, "it names a state_store, which is not supported"));
        }
        let backend = &file["backend"];
        let kind = backend["type"].as_str().unwrap_or_default();
        if kind.is_empty() {
            return Ok(None);
        }
        let settings = Settings::from_json(kind, &backend["config"]).map_err(|mut error| {
            error.detail += &format!(" An earlier `init` recorded it in {}.", path.display());
            error
        })?;
        Ok(Some(Self { settings, hash: backend["hash"].as_u64() }))
    }

    pub(super) fn write(
        folder: &Folder,
        settings: &Settings,
        declared: &Declaration,
    ) -> Result<(), Diagnostic> {
        let file = json!({
            "version": 3,
            "backend": {
                "type": settings.kind(),
                "config": settings.as_json(),
                "hash": declared.hash(),
            },
        });
        write_data_file(&Self::path(folder), format!("{file:#}\n"))
    }

    pub(super) fn remove(folder: &Folder) -> Result<(), Diagnostic> {
        let path = Self::path(folder);
        if path.exists() {
            fs::remove_file(&path).map_err(|cause| file_error(&path, cause))?;
        }
        Ok(())
    }

    /// Whether this was recorded for a block like `declared`.
    pub(super) fn matches(&self, declared: &Declaration) -> Result<bool, Diagnostic> {
        Ok(self.hash == Some(declared.hash().into()) || self.settings == declared.settings()?)
    }
}
