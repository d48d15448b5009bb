//! The listing of a bucket, which comes in pages.

use serde::Deserialize;

/// Part of a listing.
pub struct Page {
    /// The objects' names.
    pub names: Vec<String>,
    /// The token that asks for the next page, if there is one.
    pub next: Option<String>,
}

/// A server's answer is not a page.
#[derive(Debug, thiserror::Error)]
#[error("the list of objects is malformed: {0}")]
pub struct MalformedPage(String);

impl Page {
    /// Reads an answer to S3's `ListObjectsV2`.
    pub fn of_s3(body: &[u8]) -> Result<Self, MalformedPage> {
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Answer {
            #[serde(default)]
            contents: Vec<Object>,
            #[serde(default)]
            is_truncated: bool,
            next_continuation_token: Option<String>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "PascalCase")]
        struct Object {
            key: String,
        }
        let answer: Answer =
            quick_xml::de::from_reader(body).map_err(|cause| MalformedPage(cause.to_string()))?;
        let next = answer.next_continuation_token.filter(|token| !token.is_empty());
        if answer.is_truncated && next.is_none() {
            return Err(MalformedPage("it is cut short, and names no next page".into()));
        }
        Ok(Self { names: answer.contents.into_iter().map(|object| object.key).collect(), next })
    }

    /// Reads an answer to Cloud Storage's `objects.list`.
    pub fn of_gcs(body: &[u8]) -> Result<Self, MalformedPage> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Answer {
            #[serde(default)]
            items: Vec<Object>,
            next_page_token: Option<String>,
        }
        #[derive(Deserialize)]
        struct Object {
            name: String,
        }
        let answer: Answer =
            serde_json::from_slice(body).map_err(|cause| MalformedPage(cause.to_string()))?;
        let next = answer.next_page_token.filter(|token| !token.is_empty());
        Ok(Self { names: answer.items.into_iter().map(|object| object.name).collect(), next })
    }
}
