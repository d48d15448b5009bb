//! The declared read.

use super::absent::absent;
use super::call::Call;
use super::routes::Routed;
use crate::http::Paging;
use crate::json::reply;
use crate::planning::inputs;
use crate::schema::meaning::same;
use crate::{Context, ErrorKind, Found, Result, Value};

/// Reads the object. It is gone if the API answers 404, or if its list no longer has it.
///
/// An id field that the reply lacks is taken from `id`.
pub async fn read<R: Routed>(cx: &Context<R::Api>, id: &R::Id) -> Result<Found<R>> {
    let call = Call::of::<R>(cx)?;
    let object = call.read(&call.identified(id)?).await?;
    let decoded = object.as_ref().map(R::from_value).transpose();
    let unknown = |why: &str| format!("the provider cannot use the API's value, which {why}");
    Ok(decoded.map_err(|error| error.reworded(unknown).mismatch())?.into())
}

impl Call<'_> {
    /// The object that has the id of `known`, if there is one.
    pub(super) async fn read(self, known: &Value) -> Result<Option<Value>> {
        let found = if self.routes.is_listed {
            self.find(known).await
        } else {
            self.get(known).await.map(Some)
        };
        let json = match found {
            Ok(Some(json)) => json,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => return Ok(None),
        };
        self.operation.remark_not_returned(|| absent(self.schema, &json));
        let object = reply::object(self.schema, &json, known)?;
        // What a read shows of these is a mask, or nothing.
        Ok(Some(inputs::without(self.schema, &object, &|field| field.once)))
    }

    async fn get(self, known: &Value) -> Result<Value> {
        let reply = self.request(self.routes.read, known)?.send().await?;
        match self.unwrap(&reply)? {
            json @ Value::Map(_) => Ok(json),
            // An API may say no more than that an object exists, if that is all there is to it.
            Value::Null if self.schema.fields.iter().all(|it| it.id || it.is_carried()) => {
                Ok(Value::Null)
            }
            _ => Err(reply.unexpected(
                "it has no object. For the provider's author: say where that is with `reply_in`.",
            ).mismatch()),
        }
    }

    /// A delete elsewhere can move an item to a page that has been read, so a long list is searched
    /// twice before the object counts as gone.
    async fn find(self, known: &Value) -> Result<Option<Value>> {
        for _ in 0..2 {
            let request = self.request(self.routes.read, known)?;
            let mut pages = request.paging(self.paging()).pages::<Value>();
            let mut requests = 0;
            while let Some(items) = pages.next().await? {
                requests += 1;
                for item in items {
                    if self.has_id(&item, known)? {
                        return Ok(Some(item));
                    }
                }
            }
            if requests == 1 {
                break;
            }
        }
        Ok(None)
    }

    fn paging(self) -> Paging {
        let paging = self.routes.paging.map_or_else(|| self.client.paging(), |own| own());
        if self.routes.items_at.is_empty() { paging } else { paging.items_at(self.routes.items_at) }
    }

    /// Only the ids that the list's own path does not settle are compared, and `item` must have them.
    fn has_id(self, item: &Value, known: &Value) -> Result<bool> {
        for field in self.schema.ids().filter(|field| !self.routes.read.names(&field.name)) {
            let id = reply::member(field, item, &Value::Null)?;
            if !same(&field.shape, &id, known.get(&field.name)) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
