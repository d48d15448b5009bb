//! What trueform does not support is refused by name, and never passed over.

use crate::project::Project;

#[test]
fn each_unsupported_feature_is_named() {
    let in_resource = |body: &str| format!("resource \"terraform_data\" \"a\" {{\n{body}\n}}");
    let deep = format!("{}1{}", "[".repeat(60), "]".repeat(60));
    for (text, word) in [
        ("terraform {\nencryption {}\n}".into(), "\"encryption\""),
        ("action \"a\" \"b\" {}".into(), "\"action\""),
        ("provider \"cloud\" {\nalias = \"a\"\nfor_each = {}\n}".into(), "\"for_each\""),
        ("module \"a\" { source = \"./\" }".into(), "Endless module calls"),
        (in_resource("provider = cloud.a[\"k\"]"), "provider instances"),
        (in_resource("lifecycle { destroy = false }"), "\"destroy\""),
        (in_resource("lifecycle { enabled = false }"), "\"enabled\""),
        (in_resource("lifecycle {\naction_trigger {}\n}"), "\"action_trigger\""),
        (in_resource("provisioner \"remote-exec\" {}"), "\"remote-exec\""),
        (in_resource("connection {}"), "\"connection\""),
        (in_resource("count = 1e9"), "from 0 to 1000000"),
        (in_resource("input = 1 / 0"), "infinite"),
        (in_resource(&format!("input = {deep}")), "values nested at most 50 levels"),
        (in_resource(&format!("input = true ? null : {deep}")), "types nested at most 50"),
        (format!("output \"a\" {{ value = [true ? null : {deep}] }}"), "types nested at most 50"),
    ] {
        Project::default().plan(&text).fails(&[word]);
    }
}
