//! Objects that pass from the wrapped half to ours.
//!
//! The wrapped provider still knows the old forms of a type that we have taken over. So it brings
//! an object to its own latest form, and our half needs to read only that.

use trueform_contract::{Imported, MoveRequest, Object, Reply, Stored, StoredAttributes, Terms};
use trueform_value::{Code, Diagnostic, Diagnostics, Value as Raw, json};

use super::halves::Halves;

impl Halves {
    /// Decodes a state of one of our types.
    pub(super) async fn upgrade_own(&self, name: &str, stored: Stored) -> Reply<Raw> {
        if !self.needs_wrapped_upgrade(name, &stored) {
            return self.own.provider.upgrade(name, stored).await;
        }
        let mut diagnostics = Diagnostics::new();
        let upgraded = self.wrapped.provider.upgrade(name, stored).await;
        let Some(value) = upgraded.report(&mut diagnostics) else { return diagnostics.into() };
        Reply::new(self.convert(name, &value, &mut diagnostics).await, diagnostics)
    }

    fn needs_wrapped_upgrade(&self, name: &str, stored: &Stored) -> bool {
        let Some(Ok(wrapped)) = self.wrapped.schema.resources.get(name) else { return false };
        let own = self.definition.resources.get(name);
        let has_upgrade = own.is_some_and(|own| own.schema.upgrades.contains_key(&stored.version));
        match stored.attributes {
            StoredAttributes::Flat(_) => true,
            StoredAttributes::Json(_) => stored.version < wrapped.version && !has_upgrade,
        }
    }

    pub(super) async fn move_state(&self, terms: &Terms, request: MoveRequest) -> Reply<Object> {
        let source = request.source_type.clone();
        let target = request.target_type.clone();
        let is_from_own = self.definition.resources.contains_key(&*source);
        let wrapped = &self.wrapped.schema;
        let wrapped_may_take = wrapped.capabilities.move_state
            && wrapped.resources.get(&target).is_some()
            && !is_from_own;
        let Some(own_target) = self.definition.resources.get(&*target) else {
            if wrapped_may_take {
                return self.wrapped_under(terms).move_state(request).await;
            }
            let detail = format!(
                "{target} cannot take over an object of {source}. Use a `removed` block and an \
                 import instead."
            );
            return Diagnostic::error(Code::Unsupported, "Unsupported move", detail).into();
        };
        let has_move = own_target.schema.moves.keys().any(|(name, _)| **name == *source);
        if has_move || !wrapped_may_take {
            return self.own_under(terms).move_state(request).await;
        }
        let mut diagnostics = Diagnostics::new();
        let moved = self.wrapped_under(terms).move_state(request).await;
        let Some(object) = moved.report(&mut diagnostics) else { return diagnostics.into() };
        Reply::new(self.adopt(&target, object, &mut diagnostics).await, diagnostics)
    }

    /// The wrapped half's reply to an import, which may hold further objects of other types.
    pub(super) async fn adopt_imported(&self, reply: Reply<Vec<Imported>>) -> Reply<Vec<Imported>> {
        let Reply { value: Some(found), mut diagnostics, .. } = reply else { return reply };
        let mut objects = Vec::new();
        for Imported { type_name, object } in found {
            let object = if self.definition.resources.contains_key(&*type_name) {
                self.adopt(&type_name, object, &mut diagnostics).await
            } else {
                Some(object)
            };
            objects.extend(object.map(|object| Imported { type_name, object }));
        }
        Reply::with(objects, diagnostics)
    }

    /// The read that follows gives the object its identity.
    async fn adopt(
        &self,
        name: &str,
        object: Object,
        diagnostics: &mut Diagnostics,
    ) -> Option<Object> {
        let value = self.convert(name, &object.value, diagnostics).await?;
        Some(Object { value, private: object.private, identity: None })
    }

    /// From the wrapped half's latest form of a type to ours.
    async fn convert(&self, name: &str, value: &Raw, diagnostics: &mut Diagnostics) -> Option<Raw> {
        let schema = diagnostics.take(self.wrapped.schema.resources.get(name)?)?;
        let text = json::encode(value, schema.block.ty()).map_err(|cause| {
            let detail = format!("The wrapped provider's {name} cannot be stored: {cause}.");
            Diagnostic::error(Code::ProviderCallFailed, "Invalid provider message", detail)
        });
        let attributes = StoredAttributes::Json(diagnostics.take(text)?.get().into());
        let stored = Stored { version: schema.version, attributes };
        self.own.provider.upgrade(name, stored).await.report(diagnostics)
    }
}
