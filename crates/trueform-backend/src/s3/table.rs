//! The items of a DynamoDB table whose key is the string `LockID`.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use trueform_state::StoreError;
use trueform_value::Diagnostic;

use super::aws::{Aws, Call};
use crate::reader::Reader;
use crate::web;

pub(super) struct Table {
    aws: Arc<Aws>,
    url: String,
    name: String,
}

impl Table {
    pub(super) fn new(
        aws: &Arc<Aws>,
        settings: &Reader<'_>,
        name: String,
    ) -> Result<Self, Diagnostic> {
        Ok(Self { aws: aws.clone(), url: aws.endpoint(settings, "dynamodb")?.url + "/", name })
    }

    /// The answer, or `None` if the request's condition did not hold.
    fn call(&self, action: &str, mut request: Json) -> Result<Option<Json>, StoreError> {
        request["TableName"] = self.name.as_str().into();
        let headers = [
            ("Content-Type", "application/x-amz-json-1.0".into()),
            ("X-Amz-Target", format!("DynamoDB_20120810.{action}")),
        ];
        let body = request.to_string().into_bytes();
        let call = Call { method: "POST", url: &self.url, headers: &headers, body: &body };
        let reply = self.aws.call("dynamodb", &call)?;
        let answer: Json = serde_json::from_slice(reply.body()).unwrap_or_default();
        let kind =
            answer["__type"].as_str().and_then(|it| it.rsplit('#').next()).unwrap_or_default();
        match kind {
            _ if reply.status().is_success() && answer.is_object() => Ok(Some(answer)),
            "ConditionalCheckFailedException" => Ok(None),
            _ => {
                let message = answer["message"].as_str().or(answer["Message"].as_str());
                let message = message.unwrap_or_default();
                let status = reply.status();
                let table = &self.name;
                let account =
                    format!("DynamoDB answered {status} for the table {table}: {kind} {message}");
                Err(web::refusal(status, account))
            }
        }
    }

    /// One attribute of an item, if the item exists.
    pub(super) fn get(&self, id: &str, attribute: &str) -> Result<Option<String>, StoreError> {
        let request = json!({ "Key": { "LockID": { "S": id } }, "ConsistentRead": true });
        let answer = self.call("GetItem", request)?.unwrap_or_default();
        Ok(answer.get("Item").map(|item| item[attribute]["S"].as_str().unwrap_or_default().into()))
    }

    pub(super) fn put(&self, id: &str, attribute: &str, value: &str) -> Result<(), StoreError> {
        self.call("PutItem", item(id, attribute, value)).map(drop)
    }

    /// Writes an item unless it exists, and says whether it did.
    pub(super) fn create(
        &self,
        id: &str,
        attribute: &str,
        value: &str,
    ) -> Result<bool, StoreError> {
        let mut request = item(id, attribute, value);
        request["ConditionExpression"] = "attribute_not_exists(LockID)".into();
        Ok(self.call("PutItem", request)?.is_some())
    }

    pub(super) fn delete(&self, id: &str) -> Result<(), StoreError> {
        self.call("DeleteItem", json!({ "Key": { "LockID": { "S": id } } })).map(drop)
    }
}

fn item(id: &str, attribute: &str, value: &str) -> Json {
    json!({ "Item": { "LockID": { "S": id }, attribute: { "S": value } } })
}
