use trueform_contract::{normalize_legacy, propose, propose_unknown_read};

use crate::{object, raw, schema};

#[test]
fn computed_values_follow_their_objects() {
    let a1 = "{'k':'a','c':'1'}";
    let c3 = "{'k':'c','c':'3'}";
    let cases = [
        ["null", "{'name':'a'}", "{'name':'a'}"],
        ["{'id':'1'}", "null", "null"],
        ["{'id':'1','name':'a','size':5}", "{}", "{'id':'1','size':5}"],
        ["{'size':5}", "{'size':6,'name':'?'}", "{'size':6,'name':'?'}"],
        [&format!("{{'one':{a1}}}"), "{'one':{'k':'b'}}", "{'one':{'k':'b','c':'1'}}"],
        [&format!("{{'one':{a1}}}"), "{}", "{}"],
        ["{'one':{'c':'1'}}", "{}", "{'one':{'c':'1'}}"],
        [
            &format!("{{'list':[{a1},{c3}]}}"),
            "{'list':[{'k':'a'},{'k':'b'},{'k':'c'}]}",
            &format!("{{'list':[{a1},{{'k':'b','c':'3'}},{{'k':'c'}}]}}"),
        ],
        [
            &format!("{{'set':[{a1},{c3}]}}"),
            "{'set':[{'k':'a'},{'k':'b'},{'k':'c'}]}",
            &format!("{{'set':[{a1},{{'k':'b'}},{c3}]}}"),
        ],
        [&format!("{{'set':[{a1}]}}"), "{'set':[{'k':'?'}]}", "{'set':[{'k':'?'}]}"],
        [
            &format!("{{'set':[{a1}]}}"),
            "{'set':[{'k':'a','c':'2'}]}",
            "{'set':[{'k':'a','c':'2'}]}",
        ],
        [
            &format!("{{'map':{{'x':{a1}}}}}"),
            "{'map':{'w':{},'x':{}}}",
            "{'map':{'w':{},'x':{'c':'1'}}}",
        ],
    ];
    for [prior, config, expected] in cases {
        assert_eq!(
            propose(&schema(), &object(prior), &object(config)),
            object(expected),
            "{config}"
        );
    }
}

#[test]
fn a_large_set_keeps_every_computed_value() {
    let set = |element: fn(usize) -> String| {
        object(&format!("{{'set':[{}]}}", (0..5000).map(element).collect::<Vec<_>>().join(",")))
    };
    let prior = set(|n| format!("{{'k':'{n}','c':'{}'}}", n * 7 % 5000));
    assert!(propose(&schema(), &prior, &set(|n| format!("{{'k':'{n}'}}"))) == prior);
}

#[test]
fn a_deferred_read_knows_only_its_configuration() {
    let read = propose_unknown_read(&schema(), &object("{'size':1,'list':[{'k':'a'}]}"));
    let unknown = read.children().filter(|(_, member)| member.is_unknown());
    assert_eq!(unknown.map(|(step, _)| step.to_string()).collect::<String>(), ".id.map.one");
    assert_eq!(read.get("list"), object("{'list':[{'k':'a','c':'?'}]}").get("list"));
}

#[test]
fn null_blocks_from_legacy_providers_become_empty() {
    assert_eq!(normalize_legacy(&schema(), &raw("{}")), raw("{'list':[],'set':[]}"));
}
