//! Looking up the targets that enclose an address finds what asking every target would.

use trueform_state::Target;

#[test]
fn the_enclosing_targets_are_those_that_contain_or_touch() {
    let outer = ["", "module.a.", "module.a[0].", "module.a[\"0\"].", "module.b."];
    let resources = ["", "t.a", "t.a[0]", "t.a[1]", "t.b", "data.t.a"];
    let mut targets: Vec<Target> = Vec::new();
    for first in outer {
        for second in outer {
            let texts = resources.map(|resource| format!("{first}{second}{resource}"));
            let texts = texts.iter().filter(|text| !text.is_empty());
            targets.extend(texts.map(|text| text.trim_end_matches('.').parse::<Target>().unwrap()));
        }
    }
    for instance in targets.iter().filter_map(Target::instance) {
        let block = instance.block();
        let of_instance = instance.enclosing();
        let of_block = block.enclosing();
        for target in &targets {
            let contains = target.contains(&instance);
            let touches = target.touches(&block);
            assert_eq!(of_instance.contains(target), contains, "{target}, {instance}");
            assert_eq!(of_block.contains(&target.without_keys()), touches, "{target}, {block}");
        }
    }
}
