//! Merging the `lifecycle` blocks of a resource and of its overrides, as Terraform does.

use trueform_lang::{Block, Expect, Expr};
use trueform_value::{Code, Diagnostic, Diagnostics};

const IGNORE_CHANGES: &str = "ignore_changes";
const TRIGGERS: &str = "replace_triggered_by";

/// Merges two `lifecycle` blocks argument by argument. But an override cannot set triggers, narrow
/// `ignore_changes` from `all`, or empty it. Letting it would replace objects that Terraform leaves
/// alone.
pub(super) fn merge(base: Option<Block>, mut over: Block, diagnostics: &mut Diagnostics) -> Block {
    let ignored_before = base.as_ref().and_then(|base| argument(base, IGNORE_CHANGES));
    for name in [IGNORE_CHANGES, TRIGGERS] {
        let Some(expr) = argument(&over, name) else { continue };
        let has_no_effect = match &ignored_before {
            _ if name == TRIGGERS => true,
            Some(before) if is_all(before) => !is_all(&expr),
            Some(_) => expr.as_list().is_some_and(|paths| paths.is_empty()),
            None => false,
        };
        if has_no_effect {
            let detail =
                format!("Terraform passes over this {name}. Set it in the original block.");
            let summary = "Override has no effect";
            let warning = Diagnostic::warning(Code::InvalidConfiguration, summary, detail);
            diagnostics.push(warning.at(expr.span()));
            over.body = over.body.without(&[name]);
        }
    }
    match base {
        Some(base) => Block { body: base.body.overlay(&over.body), ..over },
        None => over,
    }
}

fn argument(lifecycle: &Block, name: &str) -> Option<Expr> {
    // The merged block is read in full later, and its errors are reported then.
    let content = lifecycle.body.content(&|_| Expect::Attribute, &mut Diagnostics::new());
    content.attributes.into_iter().find(|it| &*it.name == name).map(|it| it.value)
}

fn is_all(ignore_changes: &Expr) -> bool {
    ignore_changes.as_keyword().as_deref() == Some("all")
}
