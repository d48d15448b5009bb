//! How the conditions of each block stand, in a JSON plan or state.

use serde::Serialize;
use trueform_state::{
    BlockAddress, CheckKind, CheckResult, CheckStatus, CheckedObject, InstanceAddress, InstanceKey,
    Mode,
};
use trueform_value::Text;

#[derive(Serialize)]
pub(super) struct Check<'a> {
    address: CheckAddress<'a>,
    status: CheckStatus,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    instances: Vec<CheckInstance<'a>>,
}

#[derive(Serialize)]
struct CheckAddress<'a> {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<Mode>,
    #[serde(skip_serializing_if = "String::is_empty")]
    module: String,
    name: &'a str,
    to_display: &'a str,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    type_name: Option<Text>,
}

#[derive(Serialize)]
struct CheckInstance<'a> {
    address: CheckInstanceAddress<'a>,
    status: CheckStatus,
    /// In the order of their messages.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Problem<'a>>,
}

#[derive(Serialize)]
struct CheckInstanceAddress<'a> {
    #[serde(skip_serializing_if = "InstanceKey::is_none")]
    instance_key: InstanceKey,
    #[serde(skip_serializing_if = "String::is_empty")]
    module: String,
    to_display: &'a str,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Problem<'a> {
    message: &'a str,
}

pub(super) fn check(result: &CheckResult) -> Check<'_> {
    let objects = result.objects.iter().flatten();
    let mut instances: Vec<_> = objects.map(|object| instance(result.kind, object)).collect();
    instances.sort_by_key(|instance| instance.address.to_display);
    Check { address: address(result), status: result.status, instances }
}

/// A check in a plan to destroy, which reports on no condition. Terraform gives a root output its
/// one instance there, and no other block any.
pub(super) fn unjudged(result: &CheckResult) -> Check<'_> {
    let status = CheckStatus::Unknown;
    let mut check = Check { address: address(result), status, instances: Vec::new() };
    if result.kind == CheckKind::Output && check.address.module.is_empty() {
        let address = instance_address(result.kind, &result.block);
        check.instances.push(CheckInstance { address, status, problems: Vec::new() });
    }
    check
}

fn address(result: &CheckResult) -> CheckAddress<'_> {
    let to_display = result.block.as_str();
    let mut address = CheckAddress {
        kind: match result.kind {
            CheckKind::Check => "check",
            CheckKind::Output => "output_value",
            CheckKind::Resource => "resource",
            CheckKind::Var => "var",
        },
        mode: None,
        module: module_of(to_display),
        name: to_display.rsplit('.').next().unwrap_or_default(),
        to_display,
        type_name: None,
    };
    if result.kind == CheckKind::Resource
        && let Ok(BlockAddress { module, resource }) = to_display.parse()
    {
        address.mode = Some(resource.mode);
        address.module = module.to_string();
        address.type_name = Some(resource.type_name);
    }
    address
}

fn instance(kind: CheckKind, object: &CheckedObject) -> CheckInstance<'_> {
    let mut problems: Vec<_> = object.failures.iter().map(|message| Problem { message }).collect();
    problems.sort();
    let address = instance_address(kind, &object.address);
    CheckInstance { address, status: object.status, problems }
}

fn instance_address(kind: CheckKind, to_display: &str) -> CheckInstanceAddress<'_> {
    if kind == CheckKind::Resource
        && let Ok(InstanceAddress { module, key, .. }) = to_display.parse()
    {
        return CheckInstanceAddress { instance_key: key, module: module.to_string(), to_display };
    }
    let module = module_of(to_display);
    CheckInstanceAddress { instance_key: InstanceKey::None, module, to_display }
}

/// The module in an address that ends with two names, such as `var.size`.
fn module_of(address: &str) -> String {
    address.rsplitn(3, '.').nth(2).unwrap_or_default().to_owned()
}
