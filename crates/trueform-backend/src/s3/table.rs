//! The items of a DynamoDB table whose key is the string `LockID`.

use serde_json::{Value as Json, json};
use trueform_cloud::aws::{Fault, Service};
use trueform_state::StoreError;

use super::aws::{Aws, Call, refusal};

/// For a request that a state is waiting on, and can do without.
const BRIEF_RETRIES: u32 = 2;

#[derive(Clone)]
pub(super) struct Table {
    aws: Aws,
    pub(super) name: String,
}

impl Table {
    pub(super) fn new(aws: &Aws, name: String) -> Self {
        Self { aws: aws.clone(), name }
    }

    /// The same table, which soon gives up on a request.
    pub(super) fn briefly(&self) -> Self {
        Self::new(&self.aws.with_retries(BRIEF_RETRIES), self.name.clone())
    }

    /// The answer, or `None` if the request's condition did not hold.
    fn call(&self, action: &str, mut request: Json) -> Result<Option<Json>, StoreError> {
        request["TableName"] = self.name.as_str().into();
        let headers = [
            ("Content-Type", "application/x-amz-json-1.0".into()),
            ("X-Amz-Target", format!("DynamoDB_20120810.{action}")),
        ];
        let body = request.to_string().into_bytes();
        let url = self.aws.session.endpoint(Service::DynamoDb).url + "/";
        let call = Call { method: "POST", url: &url, headers: &headers, body: &body };
        let reply = self.aws.call(Service::DynamoDb, &call)?;
        let server = format!("the DynamoDB table {}", self.name);
        match Fault::of(&reply) {
            Some(fault) if fault.code == "ConditionalCheckFailedException" => Ok(None),
            Some(fault) => Err(refusal(&server, &fault)),
            None => serde_json::from_slice(reply.body())
                .map(Some)
                .map_err(|_| StoreError::Other(format!("{server} did not answer in JSON"))),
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

    /// Deletes an item only if its attribute still has this value.
    pub(super) fn delete_if(
        &self,
        id: &str,
        attribute: &str,
        value: &str,
    ) -> Result<(), StoreError> {
        let request = json!({
            "Key": { "LockID": { "S": id } },
            "ConditionExpression": "#attribute = :value",
            "ExpressionAttributeNames": { "#attribute": attribute },
            "ExpressionAttributeValues": { ":value": { "S": value } },
        });
        self.call("DeleteItem", request).map(drop)
    }
}

fn item(id: &str, attribute: &str, value: &str) -> Json {
    json!({ "Item": { "LockID": { "S": id }, attribute: { "S": value } } })
}
