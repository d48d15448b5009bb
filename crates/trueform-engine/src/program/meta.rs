//! `provider_meta` blocks: constants that a module sends to a provider with each of its objects.

use trueform_lang::Constant;
use trueform_value::{Code, Diagnostic};

use super::Template;
use super::build::Builder;
use crate::config::ModuleUse;

impl Builder<'_, '_> {
    pub(super) fn add_metas(&mut self, used: &ModuleUse) {
        for (local, block) in &used.module.metas {
            let source = used.module.source_of(local);
            // A provider that was not started has no objects to send it with.
            let Some(started) = self.pool.get(&source) else { continue };
            let said = &mut self.diagnostics;
            let Some(schema) = &started.schema.meta else {
                let mut users = used.module.resources.values();
                if users.any(|user| used.module.source_of(&user.provider.local) == source) {
                    let detail =
                        format!("Remove this block, or use a release of {source} that does.");
                    let error = Diagnostic::error(
                        Code::InvalidConfiguration,
                        "Provider does not take provider_meta",
                        detail,
                    );
                    said.push(error.at(&block.header));
                }
                continue;
            };
            let template = Template::new(&block.body, &block.header, &schema.block, said);
            if let Some(meta) = said.take(template.evaluate(&Constant::default())) {
                self.program.metas.entry(source).or_default().insert(used.path.clone(), meta);
            }
        }
    }
}
