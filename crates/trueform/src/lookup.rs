//! A data source that is derived from a resource.

use std::marker::PhantomData;

use crate::schema::{Field, Schema, Shape};
use crate::untyped::Lookup;
use crate::wire::id::id_of;
use crate::{Context, Data, Error, Found, Lifecycle, Provider, Result, Value};

impl<C: Send + Sync + 'static> Provider<C> {
    /// Adds a data source with the name of the resource `R`, which finds one object with its `read`.
    ///
    /// The id fields are its arguments. Every other field that a read shows is an output.
    pub fn data_source_of<R: Lifecycle<Client = C>>(self) -> Self {
        let schema = readable(&R::schema(), &|field| field.id);
        let resource = R::schema();
        self.untyped_data_source(schema, ById::<R> { resource, lifecycle: PhantomData })
    }
}

/// The fields of `schema` that a read shows, with nothing that only a write needs.
fn readable(schema: &Schema, is_argument: &dyn Fn(&Field) -> bool) -> Schema {
    let fields = schema.fields.iter().filter(|field| !field.is_carried() && !field.once);
    let fields = fields.map(|field| {
        let plain = if is_argument(field) {
            Field::input(&field.name, field.shape.clone())
        } else {
            Field::output(&field.name, shown(&field.shape))
        };
        Field { doc: field.doc.clone(), deprecation: field.deprecation.clone(), ..plain }
    });
    Schema {
        doc: schema.doc.clone(),
        deprecation: schema.deprecation.clone(),
        fields: fields.collect(),
        ..Schema::new(&schema.name)
    }
}

fn shown(shape: &Shape) -> Shape {
    let mut shape = shape.clone().keyed(&[]);
    if let Some(schema) = shape.leaf_schema_mut() {
        *schema = readable(schema, &|_| false);
    }
    shape
}

struct ById<R> {
    resource: Schema,
    lifecycle: PhantomData<fn() -> R>,
}

impl<R: Lifecycle> Lookup for ById<R> {
    type Client = R::Client;

    async fn read(&self, cx: &Context<R::Client>, query: Value) -> Result<Value> {
        let shown = id_of(&self.resource, &query);
        let id = R::Id::from_value(&shown)?;
        let read = || async {
            match R::read(cx, &id).await? {
                Found::Ready(object) => Ok(Some(object.to_value())),
                Found::Pending => Ok(None),
                Found::Failed(why) => Err(Error::new(format!("{shown} has failed: {why}"))),
                Found::Gone => Err(Error::new(format!("the API cannot find {shown}"))),
            }
        };
        match read().await? {
            Some(object) => Ok(object),
            None => cx.wait_for(&format!("{shown} to become ready"), read).await,
        }
    }
}
