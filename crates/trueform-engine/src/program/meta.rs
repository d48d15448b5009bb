//! `provider_meta` blocks: constants that a module sends to a provider with each of its objects.

use trueform_config::Module;
use trueform_lang::Constant;
use trueform_state::ProviderSource;
use trueform_value::{Code, Diagnostic, Diagnostics, Value};

use super::Template;
use crate::pool::Pool;

/// What `module` says to each provider that has been started. Any other has no objects.
pub(super) fn evaluate(
    module: &Module,
    pool: &Pool,
    diagnostics: &mut Diagnostics,
) -> Vec<(ProviderSource, Value)> {
    let mut metas = Vec::new();
    for (local, block) in &module.metas {
        let source = module.source_of(local);
        let Some(started) = pool.get(&source) else { continue };
        let Some(schema) = &started.schema.meta else {
            if has_resource_of(module, &source) {
                let summary = "Provider does not take provider_meta";
                let detail = format!("Remove this block, or use a release of {source} that does.");
                let error = Diagnostic::error(Code::InvalidConfiguration, summary, detail);
                diagnostics.push(error.at(&block.header));
            }
            continue;
        };
        let template = Template::new(&block.body, &block.header, &schema.block, diagnostics);
        if let Some(meta) = diagnostics.take(template.evaluate(&Constant::default())) {
            metas.push((source, meta));
        }
    }
    metas
}

fn has_resource_of(module: &Module, source: &ProviderSource) -> bool {
    module.resources.values().any(|resource| module.source_of(&resource.provider.local) == *source)
}
